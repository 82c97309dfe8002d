"""Lists kinds, and tells whether owners, targets and other named objects exist.

A kind is listed when it is first asked about, and only once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cleaner.api.catalog import CRD, Catalog
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Obj
from cleaner.api.selectors import name_is
from cleaner.kube.source import Selector, Source
from cleaner.selection.unused.kinds import place_of

# The server as a whole is out of reach or overloaded, and may be back for the next attempt.
_TRANSIENT = (0, 401, 410, 429)


class Unreadable(Exception):
    """Something that is needed to tell whether an object is in use cannot be read."""

    def __init__(self, reason: str, *, forbidden: str = "", read_namespace: str | None = None) -> None:
        super().__init__(reason)
        self.forbidden = forbidden  # What the user may not list, if a missing right is the cause.
        self.read_namespace = read_namespace  # The one namespace that could be listed all the same.

    def spares(self, namespace: str) -> bool:
        return namespace == self.read_namespace


@dataclass(frozen=True)
class Lister:
    source: Source
    namespace: str | None  # With `scan -n`: where to list if listing across namespaces is forbidden.

    def pages(self, kind: Kind, *, metadata_only: bool, labels: Selector = ()) -> Iterator[list[Obj]]:
        """Yields what can be read, and then raises Unreadable if that was not everything."""
        try:
            yield from self._pages(kind, None, metadata_only, labels)
        except Unreadable as error:
            if not (error.forbidden and self.namespace and kind.namespaced):
                raise
            yield from self._pages(kind, self.namespace, metadata_only, labels)
            hidden = f"{kind.plural} of other namespaces"
            raise Unreadable(str(error), forbidden=hidden, read_namespace=self.namespace) from None

    def named(self, kind: Kind, namespace: str, name: str) -> Obj | None:
        """One whole object. It is listed by name, which needs no further right and which no Snapshot keeps."""
        pages = self._pages(kind, namespace, False, (), (name_is(name),))
        return next(iter([obj for page in pages for obj in page]), None)

    def _pages(
        self, kind: Kind, namespace: str | None, metadata_only: bool, labels: Selector, fields: Selector = ()
    ) -> Iterator[list[Obj]]:
        """A transient fault fails the run. Any other is Unreadable, so that kinds that do not depend on it go on."""
        try:
            yield from self.source.pages(kind, namespace, labels=labels, fields=fields, metadata_only=metadata_only)
        except CleanerError as error:
            code = getattr(error, "code", None)
            if code in _TRANSIENT:
                raise
            if code != 404 or not _withdrawn(self.source.catalog(), kind):
                raise Unreadable(str(error), forbidden=kind.plural if code == 403 else "") from None


def _withdrawn(catalog: Catalog, kind: Kind) -> bool:
    return not catalog.get(*kind.group_kind) and not outages(catalog, kind.group)


def outages(catalog: Catalog, group: str) -> list[str]:
    return [f"the API {api} is not answering" for api in catalog.unavailable if api.partition("/")[0] == group]


class Lookup:
    def __init__(self, lister: Lister, catalog: Catalog) -> None:
        self.lister, self.catalog, self._source = lister, catalog, lister.source
        self._listed: dict[Kind, dict[tuple[str, str], str | None]] = {}
        self._failed: dict[Kind, Unreadable] = {}

    def exists(self, group: str, kind: str, namespace: str, name: str, uid: str | None = None) -> bool:
        found = self._kind(group, kind)
        if found is None:
            # Manifests need not have the kind at all, and a CRD can hold objects that it does not serve.
            return not self._source.live or group in self._unserved_groups
        uids, key = self._uids(found, namespace), (namespace if found.namespaced else "", name)
        if key not in uids and not self._source.live:  # Manifests imply each namespace's default ServiceAccount.
            return self._source.get(found, key[0], name) is not None
        return key in uids and (not uid or uids[key] in (uid, None))

    def owner_lives(self, namespace: str, owner: Obj) -> bool:
        group, kind = owner.get("apiVersion", "").rpartition("/")[0], owner.get("kind", "")
        if not self._source.live and not self.any_of(group, kind):
            return True
        return self.target_exists(namespace, owner)

    def target_exists(self, namespace: str, target: Obj) -> bool:
        """A reference can lack its group, or have one that the kind has left, such as `extensions`."""
        group, kind = target.get("apiVersion", "").rpartition("/")[0], target.get("kind", "")
        groups = [group]
        if group in ("", "extensions") and not self.catalog.get(group, kind):
            groups = [found.group for found in self.catalog.preferred() if found.kind == kind] or groups
        return any(self.exists(group, kind, namespace, target.get("name", ""), target.get("uid")) for group in groups)

    def any_of(self, group: str, kind: str) -> bool:
        found = self._kind(group, kind)
        return bool(found and self._uids(found))

    def names(self, group: str, kind: str) -> set[str]:
        found = self._kind(group, kind)
        return {name for _, name in self._uids(found)} if found else set()

    def serves(self, group: str, kind: str) -> bool:
        return self._kind(group, kind) is not None

    def _kind(self, group: str, kind: str) -> Kind | None:
        found = self.catalog.get(group, kind)
        if found is None and (down := outages(self.catalog, group)):
            raise Unreadable(down[0])
        return found

    @cached_property
    def _unserved_groups(self) -> set[str]:
        served = {f"{kind.plural}.{kind.group}" for kind in self.catalog.preferred()}
        return {name.partition(".")[2] for _, name in self._uids(CRD) if name not in served}

    def _uids(self, kind: Kind, namespace: str = "") -> dict[tuple[str, str], str | None]:
        """With a namespace, the answer need be complete only for that one."""
        if kind not in self._listed:
            uids: dict[tuple[str, str], str | None] = {}
            try:
                for page in self.lister.pages(kind, metadata_only=True):
                    uids.update((place_of(kind, obj)[1:], obj["metadata"].get("uid")) for obj in page)
            except Unreadable as error:
                self._failed[kind] = error
            self._listed[kind] = uids
        if (failure := self._failed.get(kind)) and not failure.spares(namespace):
            raise failure.with_traceback(None)
        return self._listed[kind]
