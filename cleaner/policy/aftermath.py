"""Works out what goes with the objects that a run removes."""

from collections.abc import Container, Iterator, Sequence, Set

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
            meta = decision.match.meta
            lingers = bool(meta.finalizers) or meta.ref.kind in ("Pod", "Namespace")
            yield Result(decision, Reason("WithOwner", f"deleted with {owner}", lingers=lingers))


def surely_taken(spec: CleanerSpec, decisions: Sequence[Decision]) -> dict[str, Ref]:
    """Maps the key of each dependent that went to the match that took it.

    The garbage collector may not have got to them yet, but nothing can stop it.
    """
    scaled = (one for one in decisions if one.reason.code == "Transformed" and one.fallout.removal.scale_down)
    along = taken_along(spec, [*(one for one in decisions if one.reason.code in _REMOVED), *scaled])
    return {key: root for key, (_, root) in along.items()}


def taken_along(
    spec: CleanerSpec, acted: Sequence[Decision], also_gone: Container[str] = ()
) -> dict[str, tuple[Ref, Ref]]:
    """Returns, by key, each object that surely goes, and the one of `acted` that it goes with."""
    waiting = [
        (meta.ref, one.fallout.causes[meta.ref.key], one.match.meta.ref) for one in acted for meta in one.fallout.taken
    ]
    if not waiting:
        return {}
    collected = (one for one in acted if not one.fallout.removal.scale_down and not _leaves_dependents(spec, one))
    gone, along = {one.match.key for one in collected}, dict[str, tuple[Ref, Ref]]()
    while waiting:
        left = []
        for ref, causes, root in waiting:
            if all(cause in gone or cause in also_gone for cause in causes):
                along.setdefault(ref.key, (ref, root))
                gone.add(ref.key)
            else:
                left.append((ref, causes, root))
        waiting = left if len(left) < len(waiting) else []
    return along


def perhaps_taken(spec: CleanerSpec, acted: Sequence[Decision], also_gone: Set[str]) -> dict[str, tuple[Ref, Ref]]:
    """Also returns those with one owner that orphans them and one that does not. The order of the deletes decides."""
    collecting = [one for one in acted if one.fallout.taken and not _leaves_dependents(spec, one)]
    return taken_along(spec, collecting, also_gone | {one.match.key for one in acted}) if collecting else {}


def _leaves_dependents(spec: CleanerSpec, decision: Decision) -> bool:
    if decision.fallout.removal is not REQUEST:
        return False
    meta: Meta = decision.match.meta
    if policy := propagation_policy(spec, meta):
        return policy == "Orphan"
    by_kind = meta.ref.group_kind in _ORPHANING and "foregroundDeletion" not in meta.finalizers
    return by_kind or "orphan" in meta.finalizers
