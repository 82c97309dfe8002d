"""Says in plain words what a Transform does to an object. It claims only what the object before and after shows."""

from cleaner.api.objects import Obj
from cleaner.api.text import counted
from cleaner.policy.removal import removals_by_update

CHANGED = "changed"
_NOTES = ("labels", "annotations")


def change_in_words(before: Obj, after: Obj) -> str:
    """Completes "it will be" and "it was"."""
    words, removals = _words(before, after), removals_by_update(before, after)
    if not removals:
        return words
    return f"{words} (which can delete {'its PVCs' if all(one.scale_down for one in removals) else 'it'})"


def _words(before: Obj, after: Obj) -> str:
    fields, metadata = _differing(before, after) - {"metadata"}, _differing(before["metadata"], after["metadata"])
    old, new = before.get("spec"), after.get("spec")
    if not metadata.issubset(_NOTES):
        return CHANGED
    if not fields:
        return f"given other {' and '.join(name for name in _NOTES if name in metadata)}" if metadata else CHANGED
    if fields != {"spec"} or not isinstance(old, dict) or not isinstance(new, dict):
        return CHANGED
    if (in_spec := _differing(old, new)) == {"replicas"} and type(replicas := new.get("replicas")) is int:
        return f"scaled to {counted(replicas, 'replica') if replicas else 'zero'}"
    if in_spec == {"suspend"} and type(suspend := new.get("suspend")) is bool and suspend != bool(old.get("suspend")):
        return "suspended" if suspend else "resumed"
    return CHANGED


def _differing(before: Obj, after: Obj) -> set[str]:
    return {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}
