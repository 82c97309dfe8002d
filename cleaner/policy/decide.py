"""Gives an entry its state and its reason."""

from cleaner.api.report import Entry, State
from cleaner.api.text import plain
from cleaner.policy.conditions import ConditionChecker
from cleaner.policy.keeping import Keeping
from cleaner.policy.match import Match

NO_CHANGE = "the Transform would change nothing"


def decide(entry: Entry, match: Match, gate: ConditionChecker, keeping: Keeping) -> bool:
    """Whether the object is due, as far as it alone is concerned: what goes with it is the cascade's to judge."""
    transforms = keeping.spec.transforms
    if match.error:
        settle(entry, "Unknown", match.error)
    elif reason := keeping.reason(match, deleting=not transforms):
        settle(entry, "Kept", reason)
    elif match.doubt:
        settle(entry, "Kept", match.doubt)
        entry.code = "MayBeInUse"
    elif failing := [check for check in gate.checks(entry, match.meta.created) if not check.passes]:
        settle(entry, "Pending", "; ".join(f"{check.name}: {check.words}" for check in failing))
        entry.delete_after = gate.forecast(failing)
    elif transforms and match.wanted == match.obj:
        settle(entry, "Eligible", NO_CHANGE)
    else:
        settle(entry, "Eligible", "every condition passes and nothing keeps it")
        return True
    return False


def settle(entry: Entry, state: State, reason: str) -> None:
    entry.state, entry.reason, entry.delete_after = state, plain(reason), None
