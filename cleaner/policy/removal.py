"""Describes how an action removes objects: by a delete request, or by an update that Kubernetes answers by deleting.

A Transform with such an effect is a deletion in disguise, and passes the same checks as a Delete.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from cleaner.api.catalog import STATEFUL_SET, VOLUME
from cleaner.api.objects import Obj, Ref, meta_of, ref_of


@dataclass(frozen=True)
class ScaleDown:
    """The StatefulSet stays, and loses the PVCs whose ordinals are not in `after`."""

    claim_names: re.Pattern[str]
    before: range
    after: range


@dataclass(frozen=True)
class Removal:
    doing: str  # The subject of a reason, such as "deleting it".
    already_deleted: bool = False  # Someone has deleted it, so its kind needs no allowProtectedKinds.
    orphaning: bool = False  # That someone asked to keep its dependents.
    unless_owned_by: tuple[Ref, ...] = ()  # Nothing is removed while one of these stays.
    scale_down: ScaleDown | None = None


REQUEST = Removal("deleting it")


def claim_names(stateful_set: Obj) -> re.Pattern[str]:
    """Matches the names of a StatefulSet's PVCs. The group is the ordinal."""
    templates = _spec(stateful_set).get("volumeClaimTemplates")
    names = (re.escape(str(_map(_map(each).get("metadata")).get("name") or "")) for each in _items(templates))
    return re.compile(rf"(?:{'|'.join(names)})-{re.escape(stateful_set['metadata']['name'])}-(\d+)")


def deletes_claims(stateful_set: Obj, when: str) -> bool:
    return _map(_spec(stateful_set).get("persistentVolumeClaimRetentionPolicy")).get(when) == "Delete"


def _finalizer_removed(old: Obj, new: Obj) -> Removal | None:
    """Any finalizer counts, since the others may be ones that Kubernetes takes off at once."""
    left = _items(new["metadata"].get("finalizers"))
    removed = [name for name in _items(old["metadata"].get("finalizers")) if name not in left]
    if removed and old["metadata"].get("deletionTimestamp"):
        return Removal("taking a finalizer off while it is terminating", True, "orphan" in removed)
    return None


def _owners_replaced(old: Obj, new: Obj) -> Removal | None:
    listed = [
        _map(each) | {"uid": str(_map(each).get("uid"))} for each in _items(new["metadata"].get("ownerReferences"))
    ]
    if new["metadata"].get("ownerReferences") == old["metadata"].get("ownerReferences"):
        return None
    owners = meta_of(old | {"metadata": old["metadata"] | {"ownerReferences": listed}}).owners
    before = meta_of(old).owners
    if owners and not (before and all(owner in owners for owner in before)):
        return Removal("leaving it without a living owner", unless_owned_by=owners)
    return None


def _scaled_down(old: Obj, new: Obj) -> Removal | None:
    if ref_of(old).group_kind != STATEFUL_SET.group_kind or not deletes_claims(new, "whenScaled"):
        return None
    before, after = _ordinals(old), _ordinals(new)
    # Turning the policy on reaches the Pods that an earlier scale-down has not removed yet.
    if (before and not (before[0] in after and before[-1] in after)) or not deletes_claims(old, "whenScaled"):
        return Removal(
            "scaling it down under whenScaled: Delete", scale_down=ScaleDown(claim_names(old), before, after)
        )
    return None


def _volume_reclaimed(old: Obj, new: Obj) -> Removal | None:
    if ref_of(old).group_kind != VOLUME.group_kind or _map(old.get("status")).get("phase") in ("Bound", "Available"):
        return None
    before, after = (_spec(obj).get("persistentVolumeReclaimPolicy") for obj in (old, new))
    if after != before and after in ("Delete", "Recycle") and _spec(new).get("claimRef"):
        return Removal(f"setting the reclaim policy of a released volume to {after}")
    return None


def _job_expired(old: Obj, new: Obj) -> Removal | None:
    before, after = (_spec(obj).get("ttlSecondsAfterFinished") for obj in (old, new))
    if ref_of(old).group_kind != ("batch", "Job") or not isinstance(after, int | float):
        return None
    return None if isinstance(before, int) and before <= after else Removal("setting its ttlSecondsAfterFinished")


# Each gets the object before and after a Transform. Those that remove the object itself come first.
_DISGUISES: tuple[Callable[[Obj, Obj], Removal | None], ...] = (
    _finalizer_removed,
    _volume_reclaimed,
    _job_expired,
    _owners_replaced,
    _scaled_down,
)


def removals_by_update(old: Obj, new: Obj) -> list[Removal]:
    """`new` comes from a user's script or patch, so any of its fields may have the wrong type."""
    return [removal for disguise in _DISGUISES if (removal := disguise(old, new))]


def _ordinals(stateful_set: Obj) -> range:
    spec = _spec(stateful_set)
    start = _number(_map(spec.get("ordinals")).get("start"), 0)
    return range(start, start + _number(spec.get("replicas"), 1))


def _number(value: object, default: int) -> int:
    return int(value) if isinstance(value, int | float) and abs(value) < 2**31 else default


def _spec(obj: Obj) -> Obj:
    return _map(obj.get("spec"))


def _map(value: object) -> Obj:
    return value if isinstance(value, dict) else {}


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []
