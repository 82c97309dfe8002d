"""Judges one object by itself. Judging its dependents needs the cluster, so `plan/decide.py` does that."""

from math import inf

from cleaner.api.catalog import NAMESPACED_CLEANER, RELEASE
from cleaner.api.text import counted
from cleaner.policy.conditions import NOTIFIED_FOR, ConditionChecker
from cleaner.policy.decision import Decision
from cleaner.policy.history import Candidate
from cleaner.policy.keeping import Keeping
from cleaner.policy.managed import in_words
from cleaner.policy.reasons import Reason
from cleaner.policy.releases import in_operation, record_hold

DUE = Reason("Due", "every condition passes and nothing keeps it")
NO_CHANGE = Reason("NoChange", "the Transform would change nothing")


def judge(candidate: Candidate, conditions: ConditionChecker, keeping: Keeping, *, deleting: bool) -> Decision:
    match = candidate.match
    if match.error:
        return Decision(candidate, Reason("RuleFailed", match.error))
    if reason := keeping.reason(match, deleting=deleting):
        return Decision(candidate, reason)
    if deleting and match.kind.group_kind == NAMESPACED_CLEANER.group_kind:
        return Decision(candidate, Reason("Protected", "a NamespacedCleaner is deleted only with what holds it"))
    if deleting and match.in_passing and (reason := record_hold(match.meta)):
        return Decision(candidate, reason)
    if match.kind is RELEASE and (reason := in_operation(match.meta)):
        return Decision(candidate, reason)
    if deleting and candidate.recreated >= (keeping.spec.max_recreations or inf):
        came_back = f"it has come back {counted(candidate.recreated, 'time')} after this Cleaner deleted it"
        maker = f"remove it from {in_words(by)}" if (by := candidate.managed_by) else "find what creates it"
        return Decision(candidate, Reason("Recreated", f"kept, since {came_back}; {maker}, or raise maxRecreations"))
    if match.doubt:
        return Decision(candidate, Reason("MayBeInUse", match.doubt))
    if failing := [check for check in conditions.checks(candidate, match.meta.created) if not check.passes]:
        text = "; ".join(f"{check.name}: {check.words}" for check in failing)
        unwarned = next((check.time for check in failing if check.name == NOTIFIED_FOR), None)
        expected = conditions.forecast(failing)
        return Decision(candidate, Reason("Waiting", text), expected=expected, warned_enough_from=unwarned)
    return Decision(candidate, NO_CHANGE if match.changes_nothing else DUE)
