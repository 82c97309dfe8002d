"""Tells whether a CRD with no objects may still be needed. Many controllers refuse to start without all of theirs."""

from collections import defaultdict
from functools import cached_property

from cleaner.api.objects import Obj
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import ANY, CRD, Place
from cleaner.selection.unused.lookup import Lookup
from cleaner.selection.unused.paths import one
from cleaner.selection.unused.rights import Account
from cleaner.selection.unused.ties import apps_of, domain_of


class Definitions:
    def __init__(self, index: Index, lookup: Lookup) -> None:
        self._index, self._lookup = index, lookup
        self._used: dict[str, str | None] = {}

    def doubt(self, place: Place, obj: Obj) -> str | None:
        domain = _domain(place.name)
        if domain not in self._used:
            self._used[domain] = next(filter(self._is_used, self._by_domain[domain]), None)
        if sibling := self._used[domain]:
            return f"the CRD {sibling} is in use, and its controller may need every CRD of {domain}"
        apps, names = apps_of(one(obj, "metadata.labels", {})), self._index.wildcard_names
        # Skip a workload that is known to control other CRDs, such as a GitOps tool.
        for account, domains in self._wildcard_holders.items():
            if domain in domains or not domains or not names[account].isdisjoint(apps):
                workload = self._index.rights.workload(account)
                return f"{workload} may be its controller, and has a role that grants it by a wildcard"
        return None

    def _is_used(self, name: str) -> bool:
        plural, _, group = name.partition(".")
        kind = self._kinds.get(name, "")
        return (
            any((group, resource) in self._index.granted for resource in (plural, kind, ANY))
            or self._index.refers_to(Place(CRD, "", name), {})
            or bool(kind and self._lookup.any_of(group, kind))
        )

    @cached_property
    def _kinds(self) -> dict[str, str]:
        return {f"{kind.plural}.{kind.group}": kind.kind for kind in self._lookup.catalog.preferred()}

    @cached_property
    def _by_domain(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in sorted(place.name for place in self._index.census.versions if place.kind == CRD):
            names[_domain(name)].append(name)
        return names

    @cached_property
    def _wildcard_holders(self) -> dict[Account, set[str]]:
        """Each account that may read every group, with the domains that its roles or its names point to."""
        return {
            account: self._index.reach[account][1]
            | {domain for domain in self._by_domain if any(domain.partition(".")[0] in name for name in names)}
            for account, names in sorted(self._index.wildcard_names.items())
        }


def _domain(crd_name: str) -> str:
    return domain_of(crd_name.partition(".")[2])
