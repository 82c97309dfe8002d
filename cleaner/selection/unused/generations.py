"""Recognises the ConfigMaps and Secrets that a generator, such as Kustomize's, leaves behind at each change.

Their names end in a hash of their contents, so no program has such a name in its code.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import DATA, Place

# Kustomize and `kubectl create --append-hash` write ten hex digits, with g, h, k, m and t for 0, 1, 3, a and e. One of
# those five letters is required, because operators make lasting names with numbers and hashes that fit the rest.
_KUSTOMIZE_HASH = re.compile(r"(?=.*[ghkmt])[2456789bcdfghkmt]{10}")
_HASH = re.compile(r"[2456789bcdfghkmt]{10}|(?=.*[a-f])(?=.*[0-9])[0-9a-f]{7,64}")


class Generations:
    def __init__(self, index: Index) -> None:
        self._index = index

    def is_superseded(self, place: Place, labels: Mapping[str, str]) -> bool:
        stem, _, suffix = place.name.rpartition("-")
        if place.kind not in DATA or not stem or suffix.isdecimal() or not _HASH.fullmatch(suffix):
            return False
        created = self._index.census.created.get(place, "")
        newest, newest_named = self._newest.get(place._replace(name=stem), ("", None))
        if newest_named is not None and newest_named >= created:
            return True
        # A program can still find the current generation by its labels, as sidecars that load dashboards do.
        return bool(_KUSTOMIZE_HASH.fullmatch(suffix)) and (newest > created or not labels)

    @cached_property
    def _newest(self) -> dict[Place, tuple[str, str | None]]:
        """For each name without its hash: when the newest generation was created, and the newest that is named."""
        families: dict[Place, list[Place]] = defaultdict(list)
        created = self._index.census.created
        for place in created:
            stem, _, suffix = place.name.rpartition("-")
            if place.kind in DATA and _HASH.fullmatch(suffix):
                families[place._replace(name=stem)].append(place)
        return {
            family: (
                max(created[place] for place in places),
                max((created[place] for place in places if self._index.refers_to(place, {})), default=None),
            )
            for family, places in families.items()
        }
