"""Looks after the whole history: settles what dead processes left, archives, and enforces the limits."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from cleaner.api.catalog import HISTORY_CHUNK
from cleaner.api.errors import CleanerError
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.store.backup.places import Place
from cleaner.store.history import chunks
from cleaner.store.history.archive import archive
from cleaner.store.history.chunks import Head
from cleaner.store.history.ledger import Ledger, Limits, edit_ledger
from cleaner.store.history.recovery import Recovery


@dataclass
class Tended:
    """The history after one round of upkeep."""

    ledger: Ledger = field(default_factory=Ledger)
    size: int = 0
    records: int = 0
    dropped: int = 0  # Early, in this round.
    archive_failed: bool = False
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Upkeep:
    limits: Limits | None = None  # None for a command, which goes by the ledger.
    place: Place | None = None  # The archive.

    def after_run(self, cluster: Cluster, now: datetime, *, recorded: bool) -> list[str]:
        """For a process that makes one run. Returns warnings. The run itself says so if there is no history here."""
        try:
            return self.tend(cluster, now).warnings
        except CleanerError as error:
            return [] if chunks.unavailable(error) and not recorded else [f"old records stay in the history: {error}"]

    def tend(self, cluster: Cluster, now: datetime) -> Tended:
        """A step that fails does not stop the limits from being enforced."""
        heads = chunks.heads(cluster)
        found = Tended(edit_ledger(cluster, lambda old: replace(old, limits=self.limits or old.limits)))
        if any(head.open for head in heads):
            with _or_warn(found, "the records of an interrupted run stay open"):
                Recovery(cluster).settle(heads, now)
            heads = chunks.heads(cluster)
        if self.place and (waiting := [head for head in heads if head.unarchived]):
            found.archive_failed = True
            with _or_warn(found, "the history was not archived, which is tried again later"):
                archive(cluster, self.place, waiting)
                found.archive_failed = False
            heads = chunks.heads(cluster)
        limits = replace(found.ledger.limits, archived=found.ledger.limits.archived or self.place is not None)
        _trim_namespaces(cluster, [head for head in heads if head.owner[0]], limits, now, found)
        heads = [head for head in heads if not head.owner[0]]
        expired, early = to_drop(heads, limits, now)
        gone = {head.name for head in (*expired, *early) if _remove(cluster, head)}
        if lost := [head for head in early if head.name in gone]:
            found.dropped = sum(head.records for head in lost)
            found.ledger = edit_ledger(cluster, partial(_count, found.dropped, lost))
            found.warnings += filter(None, [found.ledger.gap(lost[0].until)])
        kept = [head for head in heads if head.name not in gone]
        found.size = sum(head.size for head in kept)  # What counts toward `max_bytes`.
        found.records += sum(head.records for head in kept)
        return found


def to_drop(heads: Sequence[Head], limits: Limits, now: datetime) -> tuple[list[Head], list[Head]]:
    """Returns the chunks that have expired, and those that must go early. `heads` are oldest first.

    Room is made at the cost of whichever Cleaner takes the most, so that a busy one does not push out the others.
    """
    expired, early = list[Head](), list[Head]()
    sizes, queues = Counter[object](), defaultdict[object, deque[Head]](deque)
    for head in heads:
        if now - head.until > limits.retention and not (head.open or (limits.archived and head.unarchived)):
            expired.append(head)
            continue
        sizes[head.owner] += head.size
        if not head.open:
            queues[head.owner].append(head)
    excess = sizes.total() - limits.max_bytes
    while excess > 0 and queues:
        owner = max(queues, key=lambda owner: (sizes[owner], now - queues[owner][0].until))
        if max(sizes.values()) - sizes[owner] >= excess:
            break  # The excess is in the open batches of a larger Cleaner, which pays once they are closed.
        early.append(head := queues[owner].popleft())
        sizes[owner] -= head.size
        excess -= head.size
        if not queues[owner]:
            del queues[owner]
    return expired, early


def to_drop_in_namespaces(heads: Sequence[Head], limits: Limits, now: datetime) -> tuple[list[Head], list[Head]]:
    """The same for NamespacedCleaners. Each namespace has a limit, and together they have `max_bytes` more."""
    by_namespace, early = defaultdict[object, list[Head]](list), list[Head]()
    for head in heads:
        by_namespace[head.owner[0]].append(head)
    for some in by_namespace.values():
        early += to_drop(some, replace(limits, max_bytes=limits.namespace_bytes), now)[1]
    going = {head.name for head in early}
    expired, more = to_drop([head for head in heads if head.name not in going], limits, now)
    return expired, early + more


def _trim_namespaces(cluster: Cluster, heads: Sequence[Head], limits: Limits, now: datetime, found: Tended) -> None:
    """The ledger does not count the records that are dropped here, so that no team raises an alert."""
    expired, early = to_drop_in_namespaces(heads, limits, now)
    gone = {head.name for head in (*expired, *early) if _remove(cluster, head)}
    full = sorted({str(head.owner[0]) for head in early if head.name in gone})
    advice = "raise --namespace-history-size or --history-max-size"
    found.warnings += (
        f"the history of namespace {name} is full, so its oldest records went; {advice}" for name in full
    )
    found.records += sum(head.records for head in heads if head.name not in gone)


def _count(records: int, lost: Sequence[Head], ledger: Ledger) -> Ledger:
    until = max(filter(None, [ledger.dropped_until, *(head.until for head in lost)]))
    return replace(ledger, dropped=ledger.dropped + records, dropped_until=until)


def _remove(cluster: Cluster, head: Head) -> bool:
    """False if it has changed since it was listed, or another process has removed it."""
    try:
        cluster.delete(HISTORY_CHUNK, head.meta)
    except ApiError as error:
        if error.code not in (404, 409):
            raise
        return error.code == 404 and error.maybe_done
    return True


@contextmanager
def _or_warn(found: Tended, otherwise: str) -> Iterator[None]:
    try:
        yield
    except CleanerError as error:
        found.warnings.append(f"{otherwise}: {error}")
