"""A Source that caches each list in memory, for many scans in a row.

The cache grows stale, so it must never be the basis for deleting or changing anything.
"""

import hashlib
import secrets
import threading
from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial

from cleaner.api.catalog import Catalog
from cleaner.api.errors import CleanerError
from cleaner.api.objects import VALUE_FIELDS, Kind, Obj, is_secret, redacted
from cleaner.api.selectors import labels_match
from cleaner.api.times import server_time
from cleaner.kube.paging import starting_over
from cleaner.kube.schema import Schema
from cleaner.kube.source import Selector, Source

Pages = list[list[Obj]]
_List = tuple[str, str, str | None]  # API version, kind and namespace.


class Snapshot:
    """A failed list is remembered too, and fails again without a request."""

    def __init__(self, source: Source) -> None:
        self._source, self._catalog = source, source.catalog()
        self._lists: dict[tuple[_List, bool], Pages | CleanerError] = {}
        self._locks: dict[_List, threading.Lock] = {}
        self._digest_key = secrets.token_bytes(16)
        self._schema, self._get = cache(source.schema), cache(source.get)

    @property
    def live(self) -> bool:
        return self._source.live

    def as_account(self, namespace: str, name: str, *, confined: bool = False) -> Source:
        return self._source.as_account(namespace, name, confined=confined)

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
        if fields:
            yield from self._source.pages(kind, namespace, labels=labels, fields=fields, metadata_only=metadata_only)
            return
        for page in self._listed(kind, namespace, metadata_only):
            yield [obj for obj in page if labels_match(labels, obj["metadata"].get("labels") or {})] if labels else page

    def created_after(self, time: datetime) -> set[str]:
        """The UIDs of listed objects that are younger than `time`."""
        listed = (pages for pages in self._lists.values() if isinstance(pages, list))
        metadata = (obj["metadata"] for pages in listed for page in pages for obj in page)
        return {one.get("uid") for one in metadata if (server_time(one.get("creationTimestamp")) or time) > time}

    def _listed(self, kind: Kind, namespace: str | None, metadata_only: bool) -> Pages:
        name = kind.api_version, kind.kind, namespace  # Discovery and our constants describe one kind differently.
        with self._locks.setdefault(name, threading.Lock()):
            key = name, metadata_only and (name, False) not in self._lists
            if key not in self._lists:
                try:
                    pages = partial(self._source.pages, kind, namespace, metadata_only=metadata_only)
                    self._lists[key] = starting_over(
                        lambda: [list(map(self._without_values, page)) for page in pages()]
                    )
                except CleanerError as error:
                    self._lists[key] = error
            if isinstance(found := self._lists[key], CleanerError):
                raise found
            return found

    def _without_values(self, obj: Obj) -> Obj:
        """A Secret's values can be most of a cluster's bytes. A keyed digest is enough to tell which are equal."""
        if not is_secret(obj):
            return obj
        return redacted(obj) | {
            field: {key: self._digest(value) for key, value in obj[field].items()}
            for field in VALUE_FIELDS
            if isinstance(obj.get(field), dict)
        }

    def _digest(self, value: object) -> str:
        return hashlib.blake2b(ascii(value).encode(), key=self._digest_key, digest_size=16).hexdigest()
