"""Recognises what the platform puts into nearly every namespace, such as a CA bundle, a pull secret or a quota.

Such an object is not waste, since the platform would put it back, and it does not keep its Namespace from being empty.
"""

from collections import defaultdict
from functools import cached_property

import orjson

from cleaner.api.names import SYSTEM_NAMESPACES
from cleaner.api.objects import Obj
from cleaner.selection.unused.index import Census
from cleaner.selection.unused.kinds import ACCOUNT, DATA, NAMESPACE, ROLE, Place, built_in_kind, place_of
from cleaner.selection.unused.lookup import Lookup, Unreadable
from cleaner.selection.unused.paths import one

# Tenants can all have a workload or a PVC of the same name, so only kinds that run and store nothing are listed.
KINDS = frozenset({*DATA, ACCOUNT, ROLE, "RoleBinding", "NetworkPolicy", "LimitRange", "ResourceQuota"})
MIN_NAMESPACES = 4
MIN_SHARE = 0.8
_NOT_COUNTED = SYSTEM_NAMESPACES | {"", "default"}  # Platforms often leave these out.


def is_candidate(census: Census, place: Place, obj: Obj) -> bool:
    """A quick first test that needs no request. Helm's release records are excluded, since each one is different."""
    if place.kind not in KINDS or len(census.homes(place)) < MIN_NAMESPACES:
        return False
    return bool(one(obj, "metadata.labels", {}).get("owner") != "helm")


class Ubiquity:
    def __init__(self, census: Census, lookup: Lookup) -> None:
        self._census, self._lookup = census, lookup
        self._homes: dict[tuple[str, str], set[str]] = {}
        self._copies: dict[str, dict[str, set[str]] | Unreadable] = {}

    def covers(self, place: Place) -> bool:
        key = place.kind, place.name
        if key not in self._homes:
            homes = self._census.homes(place)
            # A tenant's own password has the same name everywhere, but not the same value.
            if place.kind in DATA and self._suffice(homes):
                homes = self._identical(place.kind).get(place.name, set())
            self._homes[key] = homes if self._suffice(homes) else set()
        return place.namespace in self._homes[key]

    def _suffice(self, homes: set[str]) -> bool:
        if len(homes) < MIN_NAMESPACES:
            return False
        return len(homes - _NOT_COUNTED) >= MIN_SHARE * len(self._namespaces) > 0

    @cached_property
    def _namespaces(self) -> set[str]:
        """Manifests can have objects in a namespace without having the Namespace."""
        return (self._lookup.names("", NAMESPACE) | self._census.namespaces) - _NOT_COUNTED

    def _identical(self, name: str) -> dict[str, set[str]]:
        """For each name, the largest set of namespaces that have the same contents under it."""
        if name not in self._copies:
            try:
                self._copies[name] = self._compare(name)
            except Unreadable as error:
                self._copies[name] = error
        if isinstance(found := self._copies[name], Unreadable):
            raise found.with_traceback(None)
        return found

    def _compare(self, name: str) -> dict[str, set[str]]:
        kind = built_in_kind(name)
        copies: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for page in self._lookup.lister.pages(kind, metadata_only=False):
            for obj in page:
                place = place_of(kind, obj)
                if len(self._census.homes(place)) >= MIN_NAMESPACES:
                    contents = [obj.get(field) for field in ("data", "stringData", "binaryData")]
                    text = orjson.dumps(contents, default=str, option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)
                    copies[place.name][hash(text)].add(place.namespace)
        return {name: max(groups.values(), key=len) for name, groups in copies.items()}
