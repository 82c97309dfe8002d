"""Finds records, for `cleaner history`, the dashboard and `explain`. It writes nothing."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from cleaner.api.catalog import UnknownKind, split_target
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import GroupKind, Obj
from cleaner.api.times import parse_duration, parse_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.paging import starting_over
from cleaner.policy.key import CleanerKey
from cleaner.store.history import chunks
from cleaner.store.history.chunks import time_of
from cleaner.store.history.evidence import as_uncertain
from cleaner.store.history.items import Record
from cleaner.store.history.ledger import read_ledger
from cleaner.store.history.overlaps import each_once
from cleaner.store.history.records import FORMAT, Damaged, group_kind, home_of, records_of
from cleaner.store.history.recovery import Recovery

_CLEANER = re.compile(r"([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?/)?[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")


@dataclass(frozen=True)
class Target:
    """KIND/NAME. A kind that is no longer served is known by its name alone."""

    name: str
    served: GroupKind | None = None
    word: str = ""

    @classmethod
    def parse(cls, cluster: Cluster, text: str) -> Self:
        word, name = split_target(text)
        with suppress(UnknownKind):
            return cls(name, cluster.catalog().named(word).group_kind, word.lower())
        return cls(name, None, word.lower())

    def means(self, stored: Obj) -> bool:
        if stored["name"] != self.name:
            return False
        (group, kind), (word, _, its_group) = group_kind(stored), self.word.partition(".")
        kind_names = (name := kind.lower(), f"{name}s", f"{name}es", f"{name.removesuffix('y')}ies")
        return (group, kind) == self.served or (word in kind_names and its_group in ("", group))


@dataclass(frozen=True)
class Query:
    """The namespace, the target and the words may be those of an object that went with the record's own."""

    cleaner: CleanerKey | None = None
    namespace: str | None = None
    since: datetime | None = None
    target: Target | None = None
    words: tuple[str, ...] = ()  # In lower case.

    @property
    def cleaners(self) -> list[CleanerKey | None]:
        """With a namespace, a name means its NamespacedCleaner of that name too. Each record says whose it is."""
        key = self.cleaner
        return [key, *([CleanerKey(self.namespace, key.name)] if key and self.namespace and not key.namespace else [])]

    def fits(self, record: Record) -> bool:
        fields, namespace, target = record.fields, self.namespace, self.target
        refs = record.objects
        if target:
            if not any(target.means(ref) and (not namespace or home_of(ref) in ("", namespace)) for ref in refs):
                return False
        elif namespace and namespace not in fields.get("freedIn", ()) and namespace not in map(home_of, refs):
            return False
        if not self.words:
            return True
        names = (f"{ref['kind']}/{ref['name']} {ref.get('namespace', '')}" for ref in refs)
        said = [fields["action"], fields.get("message"), record.batch.get("actor"), record.batch.get("approvedBy")]
        text = " ".join(filter(None, [str(record.cleaner), *names, *said])).lower()
        return all(word in text for word in self.words)


@dataclass
class Found:
    records: list[Record] = field(default_factory=list)  # Oldest first.
    warnings: list[str] = field(default_factory=list)  # Why records may be missing.


def parse_cleaner(text: str) -> CleanerKey:
    """The name goes into a label selector, which must not be given other meanings."""
    if not _CLEANER.fullmatch(text):
        raise BadInput(f"cleaner: {text!r} is not a Cleaner's name; use lower-case letters, digits, '-' and '.'")
    return CleanerKey.parse(text)


def parse_since(text: str, now: datetime) -> datetime:
    with suppress(ValueError, OverflowError):
        return now - parse_duration(text)
    with suppress(ValueError):
        return parse_time(text)
    raise BadInput(f"since: {text!r} is neither a duration, such as 30d, nor a time, such as 2027-04-30")


def search(cluster: Cluster, query: Query, now: datetime) -> Found:
    def read() -> Found:
        found = Found()
        stored = sorted(matching(cluster, query, found.warnings), key=lambda record: record.batch["time"])
        found.records = list(filter(query.fits, each_once(stored)))
        return found

    found = starting_over(read)
    found.warnings += gaps(cluster, query, now)
    return found


def gaps(cluster: Cluster, query: Query, now: datetime) -> list[str]:
    """Warns of records that the query could have found, had they not been dropped early."""
    try:
        ledger = read_ledger(cluster)
    except ApiError as error:
        return [f"whether records were dropped early is not known: {error}"]
    return list(filter(None, [ledger.gap(query.since or now - ledger.limits.retention)]))


def matching(cluster: Cluster, query: Query, warnings: list[str]) -> Iterator[Record]:
    """Yields records as they are read, and adds to `warnings`. An open batch shows as its recovery would leave it."""
    clue = query.target.name if query.target else query.namespace or ""
    still_open, recovery = list[tuple[CleanerKey, Obj]](), Recovery(cluster)
    for key, batch in _batches(cluster, query, warnings):
        try:
            records = records_of(batch, clue)
        except Damaged as error:
            warnings.append(f"records of Cleaner {key} are left out: {error}")
            continue
        if not batch.get("open"):
            yield from filter(query.fits, (Record(key, batch, fields) for fields in records))
        elif any(query.fits(Record(key, batch, fields)) for fields in records):
            still_open.append((key, batch))
    for key, batch in sorted(still_open, key=lambda pair: time_of(pair[1]), reverse=True):
        yield from filter(query.fits, (Record(key, batch, one) for one in as_uncertain(*recovery.outcome(batch))))


def _batches(cluster: Cluster, query: Query, warnings: list[str]) -> Iterable[tuple[CleanerKey, Obj]]:
    try:
        for chunk in (chunk for key in query.cleaners for chunk in chunks.whole_chunks(cluster, key)):
            if (version := chunk["spec"]["format"]) != FORMAT:
                name = chunk["metadata"]["name"]
                warnings.append(f"HistoryChunk {name} is left out, since it has format {version}; upgrade cleaner")
                continue
            recent = (one for one in chunks.batches_of(chunk) if query.since is None or time_of(one) >= query.since)
            yield from ((chunks.owner_of(chunk), batch) for batch in recent)
    except ApiError as error:
        raise (CleanerError(f"nothing is recorded: {chunks.NOT_INSTALLED}") if error.code == 404 else error) from None
