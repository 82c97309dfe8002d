"""Reads Namespaces for their markers and labels, which apply to every object in them."""

import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress

from cleaner.api.catalog import CONFIG_MAP, NAMESPACE, PROJECT
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta, Obj, meta_of
from cleaner.kube.source import Source, objects
from cleaner.policy.keepers import KEEPERS, is_keeper

FEW_NAMESPACES = 5  # Up to this many are read one by one, and more with one list.


def read_keepers(source: Source, namespace: str | None, *, metadata_only: bool = True) -> list[Obj]:
    """The ConfigMaps whose markers keep this Namespace, or with None any Namespace."""
    pages = source.pages(CONFIG_MAP, namespace, labels=KEEPERS, metadata_only=metadata_only)
    return [obj for page in pages for obj in page if is_keeper(obj["metadata"])]


class NamespaceReader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._known: dict[str, Meta | str | None] = {}
        self._keepers: dict[str | None, dict[str | None, list[Meta]] | None] = {}  # By what was listed.
        self._lock = threading.Lock()
        if not source.live:
            self.read("default")  # Manifests without a namespace count as being there.

    @property
    def known(self) -> Mapping[str, Meta | str | None]:
        """Each Namespace as last read: None if it does not exist, and the error's text if it could not be read."""
        return self._known

    def keepers(self, name: str) -> list[Meta]:
        """Read once, with one list if that is allowed.

        A list that fails gives none. That is safe, since the cascade guard lists all that is in a Namespace just before
        it is deleted, and holds it if that fails.
        """
        with self._lock:
            everywhere = self._listed_keepers(None)
            return ((self._listed_keepers(name) if everywhere is None else everywhere) or {}).get(name, [])

    def _listed_keepers(self, scope: str | None) -> dict[str | None, list[Meta]] | None:
        if scope not in self._keepers:
            found: dict[str | None, list[Meta]] = {}
            try:
                for meta in map(meta_of, read_keepers(self._source, scope)):
                    found.setdefault(meta.ref.namespace, []).append(meta)
                self._keepers[scope] = found
            except CleanerError as error:
                self._keepers[scope] = None if getattr(error, "code", None) == 403 else {}
        return self._keepers[scope]

    def remember(self, namespaces: Iterable[Meta]) -> None:
        self._known.update((meta.ref.name, meta) for meta in namespaces)

    def read_missing(self, names: set[str]) -> None:
        if len(names - self._known.keys()) > FEW_NAMESPACES:
            with suppress(CleanerError):
                self.remember(list(map(meta_of, objects(self._source, NAMESPACE, metadata_only=True))))
        for name in names - set(self._known):
            self.read(name)

    def read_again(self, names: set[str]) -> None:
        listed: dict[str, Meta] = {}
        if len(names) > FEW_NAMESPACES:
            with suppress(CleanerError):
                listed = {
                    meta.ref.name: meta for meta in map(meta_of, objects(self._source, NAMESPACE, metadata_only=True))
                }
        self.remember(listed[name] for name in names & set(listed))
        for name in names - set(listed):
            self.read(name)

    def read(self, name: str) -> None:
        try:
            found = self._source.get(NAMESPACE, None, name)
            if found is None and not self._source.live:  # A dump from OpenShift may have only the Project.
                found = self._source.get(PROJECT, None, name)
            self._known[name] = meta_of(found) if found else None
        except CleanerError as error:
            if error.transient:
                raise
            self._known[name] = self._unreadable(name, error)

    def _unreadable(self, name: str, error: CleanerError) -> str | None:
        return str(error)
