"""Works out which entries of a Report went with another object that the run removed."""

from collections.abc import Iterator, Sequence

from cleaner.api.cleaner import CleanerSpec
from cleaner.api.objects import Meta, Ref
from cleaner.policy.decision import Decision, Result
from cleaner.policy.propagation import propagation_policy
from cleaner.policy.reasons import Reason
from cleaner.policy.removal import REQUEST

_REMOVED = ("Deleted", "Replaced", "ReplaceLost")
# With no propagation policy, the API server leaves the Pods of these behind.
_ORPHANING = (("batch", "Job"), ("", "ReplicationController"))


def with_owners(spec: CleanerSpec, decisions: Sequence[Decision]) -> Iterator[Result]:
    taken_by = surely_taken(spec, decisions)
    for decision in decisions if taken_by else ():
        if decision.reason.code not in _REMOVED and (owner := taken_by.get(decision.match.key)):
            yield Result(decision, Reason("WithOwner", f"deleted with {owner}"))


def surely_taken(spec: CleanerSpec, decisions: Sequence[Decision]) -> dict[str, Ref]:
    """Maps the key of each dependent that went to the match that took it.

    The garbage collector may not have got to them yet, but nothing can stop it.
    """
    acted = [one for one in decisions if one.reason.code in _REMOVED or _scaled_down(one)]
    if not any(one.fallout.taken for one in acted):
        return {}
    gone = {one.match.key for one in acted if not _scaled_down(one) and not _leaves_dependents(spec, one)}
    taken_by: dict[str, Ref] = {}
    waiting = [(key, causes, one.match.meta.ref) for one in acted for key, causes in one.fallout.causes.items()]
    while waiting:
        left = []
        for key, causes, root in waiting:
            if gone.issuperset(causes):
                taken_by.setdefault(key, root)
                gone.add(key)
            else:
                left.append((key, causes, root))
        waiting = left if len(left) < len(waiting) else []
    return taken_by


def _scaled_down(decision: Decision) -> bool:
    return decision.reason.code == "Transformed" and decision.fallout.removal.scale_down is not None


def _leaves_dependents(spec: CleanerSpec, decision: Decision) -> bool:
    if decision.fallout.removal is not REQUEST:
        return False
    meta: Meta = decision.match.meta
    if policy := propagation_policy(spec, meta):
        return policy == "Orphan"
    by_kind = meta.ref.group_kind in _ORPHANING and "foregroundDeletion" not in meta.finalizers
    return by_kind or "orphan" in meta.finalizers
