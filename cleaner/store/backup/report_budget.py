"""Limits how much of etcd `rollback` backups take, for each Cleaner and in all."""

from collections.abc import Iterable, Iterator

from cleaner.api.catalog import NAMESPACED_REPORT, REPORT
from cleaner.api.cleaner import Cleaner
from cleaner.api.objects import Meta, meta_of
from cleaner.api.quantity import bytes_in, format_quantity
from cleaner.api.selectors import Requirement
from cleaner.kube.source import Source
from cleaner.policy.key import CleanerKey
from cleaner.store.backup.report_parts import BACKUP_LABEL, Part, as_part, size_of

_ELSE = "shorten backupRetention, or set storeResourcePath in place of rollback"


def stored_parts(source: Source, namespace: str | None = None) -> Iterator[Meta]:
    """Of all the cluster's Cleaners, or of all the NamespacedCleaners of one namespace."""
    kind = NAMESPACED_REPORT if namespace else REPORT
    for page in source.pages(kind, namespace, labels=(Requirement(BACKUP_LABEL, "exists"),), metadata_only=True):
        yield from map(meta_of, page)


class Budget:
    def __init__(self, cluster: Source, cleaner: Cleaner, in_all: int) -> None:
        assert cleaner.spec.rollback is not None
        self._cluster, self._key = cluster, CleanerKey.of(cleaner)
        self._own_limit, self._limit = bytes_in(cleaner.spec.rollback.max_size), in_all
        self._own = self._all = 0

    def measure(self, unwritten: int = 0) -> list[Part]:
        """Returns this Cleaner's parts. `unwritten` is what was taken, and is not in the cluster yet."""
        return self.count(stored_parts(self._cluster, self._key.namespace), unwritten)

    def count(self, parts: Iterable[Meta], unwritten: int = 0) -> list[Part]:
        own, total = [], unwritten
        for meta in parts:
            total += size_of(meta)
            if part := as_part(meta, self._key):
                own.append(part)
        self._own, self._all = unwritten + sum(size_of(part.meta) for part in own), total
        return own

    def lack(self, size: int) -> str | None:
        """Why there is no room for this many bytes, with the way out."""
        otherwise = "or shorten backupRetention" if self._key.namespace else _ELSE
        if self._own + size > self._own_limit:
            limit = format_quantity(self._own_limit)
            return f"this Cleaner's rollback copies would pass rollback.maxSize, {limit}; raise it, {otherwise}"
        if self._all + size > self._limit:
            limit = format_quantity(self._limit)
            whose, flag = ("this namespace's", "--namespace-") if self._key.namespace else ("all Cleaners'", "--")
            return f"{whose} rollback copies would pass {flag}rollback-budget, {limit}; have it raised, {otherwise}"
        return None

    @property
    def for_spares(self) -> int:
        """How many bytes this Cleaner may leave in copies that only save its next run some writes."""
        return 0 if self._all > self._limit * 3 // 4 else self._limit // 10

    def take(self, size: int) -> None:
        self._own += size
        self._all += size
