"""Reads Namespaces for their markers and labels, which apply to every object in them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from cleaner.api.catalog import NAMESPACE, PROJECT
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta, meta_of
from cleaner.kube.source import Source, objects

FEW_NAMESPACES = 5  # Up to this many are read one by one, and more with one list.


class NamespaceReader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._known: dict[str, Meta | str | None] = {}
        if not source.live:
            self.read("default")  # Manifests without a namespace count as being there.

    @property
    def known(self) -> Mapping[str, Meta | str | None]:
        """Each Namespace as last read: None if it does not exist, and the error's text if it could not be read."""
        return self._known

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
