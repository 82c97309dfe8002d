"""Runs each Cleaner when it is due, in its own thread, and never twice at the same time."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable

from cleaner.api.names import MAX_CONCURRENT_RUNS
from cleaner.policy.key import CleanerKey

# At most AT_ONCE runs count as running. A run that takes longer than SLOW stops counting, so that it cannot hold up the
# rest. While other runs keep finishing, it counts until VERY_SLOW: then all runs are slow, and starting more would only
# overload the API server. However slow they are, no more than `most` runs are under way.
AT_ONCE = 6
SLOW = 2.0
VERY_SLOW = 15.0
LONGEST_BACKOFF = 30.0
LONGEST_SLEEP = 0.5
REMEMBERED_NAMESPACES = 10_000
log = logging.getLogger(__name__)


class TryAgain(Exception):
    """The work failed with a transient error."""


class Scheduler:
    def __init__(
        self,
        work: Callable[[CleanerKey], float | None],
        active: Callable[[], bool] = lambda: True,
        most: int = MAX_CONCURRENT_RUNS,
        most_in_namespace: int = MAX_CONCURRENT_RUNS,
    ) -> None:
        """`work` gets a Cleaner's key, and gives the Unix time at which to call it again, if any.

        Nothing starts unless `active`.
        """
        self._work, self._active, self._most = work, active, most
        self._most_in_namespace = most_in_namespace
        self._changed = threading.Condition()
        self._wake_at: dict[CleanerKey, float] = {}
        self._waiting: dict[CleanerKey, float] = {}  # Those that are due and since when, in that order.
        self._last_start: dict[str | None, float] = {}  # By namespace.
        self._started: dict[CleanerKey, float] = {}
        self._failures: dict[CleanerKey, int] = {}
        self._counted: set[CleanerKey] = set()
        self._last_end = -SLOW
        self._stopping = False
        self.last_turn = time.monotonic()

    def wake(self, key: CleanerKey, at: float = 0.0) -> None:
        with self._changed:
            self._wake_at[key] = min(at, self._wake_at.get(key, at))
            self._changed.notify_all()

    def forget(self, key: CleanerKey) -> None:
        with self._changed:
            self._wake_at.pop(key, None)
            self._waiting.pop(key, None)
            self._failures.pop(key, None)

    def waiting(self) -> dict[CleanerKey, float]:
        """Those that are due and have not started, each with the Unix time since which that is so."""
        with self._changed:
            return dict(self._waiting)

    def serve(self) -> None:
        with self._changed:
            while not self._stopping:
                self.last_turn = time.monotonic()
                self._changed.wait(self._start_due() if self._active() else LONGEST_SLEEP)

    def stop(self, patience: float) -> bool:
        """Starts nothing more. True if all work ended in time."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
            return self._changed.wait_for(lambda: not self._started, patience)

    def _start_due(self) -> float:
        """Starts the work that is due, and returns how long to sleep. That is short, since the wall clock may jump."""
        now = time.time()
        self._queue_due(now)
        clock = time.monotonic()
        counts_for = VERY_SLOW if clock - self._last_end < SLOW else SLOW
        self._counted = {key for key in self._counted if clock - self._started[key] < counts_for}
        while len(self._counted) < AT_ONCE and len(self._started) < self._most and (key := self._next()):
            del self._waiting[key]
            self._started[key] = clock
            self._counted.add(key)
            self._note_start(key.namespace, clock)
            threading.Thread(target=self._call, args=(key,), name=str(key), daemon=True).start()
        return min([LONGEST_SLEEP, *(at - now for at in self._wake_at.values() if at > now)])

    def _note_start(self, namespace: str | None, clock: float) -> None:
        if namespace:
            self._last_start.pop(namespace, None)
            self._last_start[namespace] = clock
        if len(self._last_start) > REMEMBERED_NAMESPACES:
            del self._last_start[next(iter(self._last_start))]

    def _queue_due(self, now: float) -> None:
        due = [key for key, at in self._wake_at.items() if at <= now and key not in self._started]
        for key in sorted(due, key=lambda key: (self._wake_at[key], str(key))):
            del self._wake_at[key]
            self._waiting.setdefault(key, now)

    def _next(self) -> CleanerKey | None:
        """Whoever has waited longest, of the namespaces with the fewest runs. Cluster-scoped Cleaners count as one.

        All NamespacedCleaners together get half of the runs at most, so that the cluster's always have room. Their
        namespaces take turns, so that one with many Cleaners does not make another wait for each of them.
        """
        running = Counter(key.namespace for key in self._started)
        room = self._most_in_namespace if running.total() - running[None] < max(1, self._most // 2) else 0
        ready = (key for key in self._waiting if key.namespace is None or running[key.namespace] < room)
        return min(
            ready, key=lambda key: (running[key.namespace], self._last_start.get(key.namespace, 0)), default=None
        )

    def _call(self, key: CleanerKey) -> None:
        try:
            again = self._work(key)
            self._failures.pop(key, None)
        except Exception as error:
            if isinstance(error, TryAgain):
                log.warning("Cleaner %s is tried again: %s", key, error)
            else:
                log.exception("Cleaner %s is tried again after an internal error", key)
            self._failures[key] = failures = self._failures.get(key, 0) + 1
            again = time.time() + min(LONGEST_BACKOFF, 2 ** min(failures - 1, 10))
        with self._changed:
            self._queue_due(time.time())  # If it is due again, it goes behind those that fell due during its run.
            del self._started[key]
            self._counted.discard(key)
            self._last_end = time.monotonic()
            if again is not None:
                self.wake(key, again)
            self._changed.notify_all()
