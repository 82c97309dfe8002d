"""Tells whether one of the platform's objects may be the original that the others are copied from.

A copy comes back when it is deleted. The original does not, and its copies may go with it.
"""

from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple

from cleaner.api.objects import Obj
from cleaner.selection.unused.conventions import is_conventional
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import DATA, Place
from cleaner.selection.unused.paths import each

# A part of the metadata, a key in it, and its value. With no value, it says only that the key is there.
_Trait = tuple[str, str, str | None]


class _Family(NamedTuple):
    """The objects of one kind and name."""

    usual: set[_Trait]  # What more than half of them have.
    first: str | None  # When the oldest was created, unless all are of one age.


class Originals:
    def __init__(self, index: Index) -> None:
        self._index = index

    def sign(self, place: Place, obj: Obj) -> str | None:
        """What suggests that this is more than a copy."""
        family, traits = self._families[place.kind, place.name], _traits(obj)
        # Each copy can have a value of its own, such as the time of copying, but not a key of its own.
        differences = (family.usual - traits) | {trait for trait in traits - family.usual if trait[2] is None}
        if differences:
            return f"its {min(part for part, _, _ in differences)} differ from those of the others"
        if is_conventional(place, obj):
            return "a tool uses it by its name, labels or annotations"
        if place.kind in DATA and _created(obj) == family.first:
            return "none of the others is older"
        return None

    @cached_property
    def _families(self) -> dict[tuple[str, str], _Family]:
        members: dict[tuple[str, str], list[Obj]] = defaultdict(list)
        for occupants in self._index.occupants.values():
            for place, obj in occupants.items():
                members[place.kind, place.name].append(obj)
        return {key: _family(objects) for key, objects in members.items()}


def _family(objects: list[Obj]) -> _Family:
    counts = Counter(trait for obj in objects for trait in _traits(obj))
    times = set(map(_created, objects)) - {""}
    usual = {trait for trait, count in counts.items() if 2 * count > len(objects)}
    return _Family(usual, min(times) if len(times) > 1 else None)


def _created(obj: Obj) -> str:
    return str(obj["metadata"].get("creationTimestamp") or "")


def _traits(obj: Obj) -> set[_Trait]:
    metadata = obj["metadata"]
    parts = {
        "annotations": (metadata.get("annotations") or {}).items(),
        "labels": (metadata.get("labels") or {}).items(),
        "owners": [(owner.get("kind"), owner.get("name")) for owner in each(metadata, "ownerReferences")],
        "field managers": [(manager, "") for manager in each(metadata, "managedFields.manager")],
    }
    return {(part, str(key), v) for part, pairs in parts.items() for key, value in pairs for v in (str(value), None)}
