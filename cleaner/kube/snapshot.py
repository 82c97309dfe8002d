"""A Source that lists each kind once and answers from memory, for many scans in a row. Never act on what it says."""

import threading
from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial

from cleaner.api.catalog import Catalog
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Obj, redacted
from cleaner.api.selectors import labels_match
from cleaner.api.times import server_time
from cleaner.kube.paging import starting_over
from cleaner.kube.schema import Schema
from cleaner.kube.source import Selector, Source

Pages = list[list[Obj]]


class Snapshot:
    """A refusal is remembered like an answer. Secrets lose their values, which can be most of a cluster's bytes."""

    def __init__(self, source: Source) -> None:
        self._source, self._catalog = source, source.catalog()
        self._lists: dict[tuple[tuple[str, str], bool], Pages | CleanerError] = {}
        self._locks: dict[tuple[str, str], threading.Lock] = {}
        self._schema, self._get = cache(source.schema), cache(source.get)

    @property
    def live(self) -> bool:
        return self._source.live

    def as_account(self, namespace: str, name: str) -> Source:
        return self._source.as_account(namespace, name)

    def catalog(self) -> Catalog:
        return self._catalog

    def kind(self, group: str, kind: str, version: str | None = None) -> Kind:
        return self._catalog.get(group, kind, version) or self._source.kind(group, kind, version)

    def schema(self, kind: Kind) -> Schema | None:
        return self._schema(kind)

    def get(self, kind: Kind, namespace: str | None, name: str) -> Obj | None:
        return self._get(kind, namespace, name)

    def log(self, namespace: str, pod: str, container: str, *, tail_lines: int, previous: bool) -> str:
        return self._source.log(namespace, pod, container, tail_lines=tail_lines, previous=previous)

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = (),
        fields: Selector = (),
        metadata_only: bool = False,
    ) -> Iterator[list[Obj]]:
        if namespace or fields:
            yield from self._source.pages(kind, namespace, labels=labels, fields=fields, metadata_only=metadata_only)
            return
        for page in self._listed(kind, metadata_only):
            yield [obj for obj in page if labels_match(labels, obj["metadata"].get("labels") or {})] if labels else page

    def created_after(self, time: datetime) -> set[str]:
        """The UIDs of listed objects that are younger than `time`."""
        listed = (pages for pages in self._lists.values() if isinstance(pages, list))
        metadata = (obj["metadata"] for pages in listed for page in pages for obj in page)
        return {one.get("uid") for one in metadata if (server_time(one.get("creationTimestamp")) or time) > time}

    def _listed(self, kind: Kind, metadata_only: bool) -> Pages:
        name = kind.api_version, kind.kind  # Discovery and our constants describe one kind differently.
        with self._locks.setdefault(name, threading.Lock()):
            key = name, metadata_only and (name, False) not in self._lists
            if key not in self._lists:
                try:
                    pages = partial(self._source.pages, kind, metadata_only=metadata_only)
                    self._lists[key] = starting_over(lambda: [list(map(redacted, page)) for page in pages()])
                except CleanerError as error:
                    self._lists[key] = error
            if isinstance(found := self._lists[key], CleanerError):
                raise found
            return found
