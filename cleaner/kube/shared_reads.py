"""Lets runs that are due together use each other's lists and discovery, in place of asking the API server again.

A run gets an answer only if it was read with the same identity, and if that read began after the run was due, so that
the run sees nothing that it could not have seen by starting on time. Nothing is shared across a time in which any run
of this process acts. `run/sharing.py` says in which stages a run takes part.
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple, cast

from cleaner.api.catalog import Catalog
from cleaner.api.objects import Obj
from cleaner.api.times import utc_now
from cleaner.kube.read_ahead import Packed, read_ahead
from cleaner.kube.source import Source

GOOD_FOR = 60.0
WAITS_FOR = 10.0  # For another run's read. After that, a run reads for itself.
LINGERS_FOR = 2.0  # After the last run has ended, for those that have not started yet.
# Compressed.
MOST_BYTES = 32 * 2**20
LIST_BYTES = 4 * 2**20
_OVERHEAD = 500
Pages = Iterator[list[Obj]]


class ListKey(NamedTuple):
    impersonate: str | None
    path: str
    labels: str | None
    fields: str | None
    metadata_only: bool


@dataclass(eq=False)
class _Read:
    stage: object  # Who made it.
    began: datetime = field(default_factory=utc_now)
    started: float = field(default_factory=time.monotonic)
    ended: threading.Event = field(default_factory=threading.Event)
    answer: Packed | Catalog | None = None  # None if it is under way, failed, or is too large to hold.
    size: int = 0


class SharedReads:
    """One for each connection's credentials. No lock is held during a request."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reads: dict[Hashable, _Read] = {}
        self._bytes = self._acting = self._runs = 0
        self._sweeper: threading.Timer | None = None

    @contextmanager
    def run(self) -> Iterator[None]:
        """What was read, Secrets too, is not held for long after the last run."""
        with self._lock:
            self._runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._runs -= 1
                if not self._runs and self._reads:
                    if self._sweeper:
                        self._sweeper.cancel()
                    self._sweeper = threading.Timer(LINGERS_FOR, self._sweep)
                    self._sweeper.daemon = True
                    self._sweeper.start()

    @contextmanager
    def acting(self) -> Iterator[None]:
        """A deletion can take objects of any kind with it, so everything is dropped, reads under way too."""
        with self._lock:
            self._acting += 1
            self._clear()
        try:
            yield
        finally:
            with self._lock:
                self._acting -= 1

    def find(self, keys: list[Hashable], stage: object, due: datetime) -> tuple[Hashable, _Read] | None:
        """Another's read under one of the keys, or else a new one under the last, which the caller must make."""
        with self._lock:
            while self._reads and time.monotonic() - next(iter(self._reads.values())).started > GOOD_FOR:
                self._drop(next(iter(self._reads)))
            for key in keys:
                read = self._reads.get(key)
                if read is None or read.stage is stage or read.began < due:
                    continue
                if read.answer or key == keys[-1] or not read.ended.is_set():
                    return key, read
            if self._acting:
                return None
            self._drop(keys[-1])
            read = self._reads[keys[-1]] = _Read(stage)
            return keys[-1], read

    def holds(self, key: Hashable, read: _Read) -> bool:
        with self._lock:
            return self._reads.get(key) is read

    def keep(self, key: Hashable, read: _Read, answer: Packed | Catalog) -> None:
        size = _OVERHEAD + (answer.size if isinstance(answer, Packed) else 0)
        with self._lock:
            if self._reads.get(key) is read and self._bytes + size <= MOST_BYTES:
                read.answer, read.size = answer, size
                self._bytes += size

    def failed(self, key: Hashable, read: _Read | None) -> None:
        """Each run meets a failure itself. Its cause may be a kind that is gone, so discovery is dropped too."""
        with self._lock:
            if read and self._reads.get(key) is read:
                self._drop(key)
            self._drop(Catalog)

    def _drop(self, key: Hashable) -> None:
        if read := self._reads.pop(key, None):
            self._bytes -= read.size

    def _clear(self) -> None:
        self._reads, self._bytes = {}, 0

    def _sweep(self) -> None:
        with self._lock:
            if not self._runs:
                self._clear()


class Share:
    """One run's part in the shared reads. Outside `stage`, it neither takes nor gives."""

    def __init__(self, reads: SharedReads, due: datetime | None) -> None:
        """Without `due`, the run only tells the others when it acts."""
        self.reads = reads
        # No read that the run is given began before this.
        self.since = due and max(due, utc_now() - timedelta(seconds=GOOD_FOR))
        self.oldest: datetime | None = None  # When the first of the others' reads that it has used began.
        self._stage: object | None = None
        self._lock = threading.Lock()

    @contextmanager
    def stage(self, *, sharing: bool = True) -> Iterator[None]:
        """Within one stage, a run never gets its own read back, since it may read twice on purpose."""
        self._stage = object() if sharing and self.since else None
        try:
            yield
        finally:
            self._stage = None

    def catalog(self, ask: Callable[[], Catalog]) -> Catalog:
        found, own = self._borrow([Catalog])
        if found:
            return cast(Catalog, found[1])
        with self._making(Catalog, own):
            catalog = ask()
            if own and not catalog.unavailable:
                self.reads.keep(Catalog, own, catalog)
        return catalog

    def one(self, key: ListKey, ask: Callable[[], Obj | None]) -> Obj | None:
        def as_list() -> Pages:
            yield [obj] if (obj := ask()) else []

        (page,) = self.pages(key, as_list())
        return page[0] if page else None

    def pages(self, key: ListKey, pages: Pages) -> Pages:
        """`pages` has asked for nothing yet. A list of whole objects also serves for their metadata."""
        found, own = self._borrow([key._replace(metadata_only=False), key] if key.metadata_only else [key])
        if found:
            packed = cast(Packed, found[1])
            yield from packed if found[0] == key else (list(map(_metadata, page)) for page in packed)
            return
        if own:
            # Read before the caller works on it, so that nobody waits for another's script.
            with self._making(key, own):
                packed = read_ahead(pages, LIST_BYTES)
                if packed.complete:
                    self.reads.keep(key, own, packed)
            yield from packed
        with self._making(key, None):
            yield from pages

    def _borrow(self, keys: list[Hashable]) -> tuple[tuple[Hashable, Packed | Catalog] | None, _Read | None]:
        """Another run's answer with its key, or a read to make for all, or neither."""
        stage = self._stage
        if not (stage and self.since and (found := self.reads.find(keys, stage, self.since))):
            return None, None
        key, read = found
        if read.stage is stage:
            return None, read
        if not (read.ended.wait(WAITS_FOR) and read.answer and self.reads.holds(key, read)):
            return None, None
        with self._lock:
            self.oldest = min(self.oldest or read.began, read.began)
        return (key, read.answer), None

    @contextmanager
    def _making(self, key: Hashable, own: _Read | None) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.reads.failed(key, own)
            raise
        finally:
            if own:
                own.ended.set()


def borrowed_since(source: Source) -> datetime | None:
    """When the oldest read began that this client's run has had from another run."""
    share: Share | None = getattr(source, "share", None)
    return share.oldest if share else None


def unshared(source: Source) -> Source:
    """The same client, reading everything itself."""
    alone: Callable[[None], Source] | None = getattr(source, "sharing", None)
    return alone(None) if alone else source


def _metadata(obj: Obj) -> Obj:
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": obj["metadata"]}
