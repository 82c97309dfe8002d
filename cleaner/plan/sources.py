"""Reads the owners from which matches have copies of keep markers. A copy holds only while its source is kept."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta, Ref, meta_of
from cleaner.kube.source import Source


class SourceReader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._known: dict[Ref, Meta | None] = {}

    @property
    def known(self) -> Mapping[Ref, Meta | None]:
        """Each owner as last read, by its reference. None if it is gone or cannot be read, so that the copy holds."""
        return self._known

    def read(self, metas: Iterable[Meta], marker_keys: frozenset[str]) -> None:
        for owner in {meta.owners[0] for meta in metas if not meta.copied.isdisjoint(marker_keys)}:
            found = None
            with suppress(CleanerError):
                found = self._source.get(self._source.kind(*owner.group_kind), owner.namespace, owner.name)
            self._known[owner] = meta_of(found) if found and found["metadata"].get("uid") == owner.uid else None
