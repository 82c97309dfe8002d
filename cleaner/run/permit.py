"""Says whether a run may still act. It is asked before every write, and before every retry of one."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from math import inf

from cleaner.api.catalog import NAMESPACE
from cleaner.api.errors import CleanerError
from cleaner.kube.cluster import Cluster
from cleaner.plan.context import RunContext
from cleaner.plan.plan import Plan
from cleaner.policy.brakes import Brakes
from cleaner.policy.pause import annotations_of
from cleaner.policy.stopped import Stopped
from cleaner.run.lock import RunLock
from cleaner.store.reports import ReportStore

# A read is reused for FRESH_FOR seconds. While one thread refreshes it, the others may use it until USABLE_FOR.
FRESH_FOR = 0.2
USABLE_FOR = 1.0


class WritePermit:
    def __init__(self, context: RunContext[Cluster], lock: RunLock, reports: ReportStore) -> None:
        self._context, self._lock, self._reports = context, lock, reports
        self.stopped: Stopped | None = None
        self.unconfirmed: str | None = None  # Why a run that was asked for on the dashboard may not act.
        self._brakes = Brakes(context.cleaner, {})  # Replaced each time the Namespaces are read.
        self._read_at: dict[str, float] = {}
        self._reading: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def check(self) -> None:
        """Raises Stopped if the run may not act, and from then on always does."""
        try:
            if self.stopped is None and not self.out_of_time():
                self.refresh("", self._check_cluster)
                self._lock.check()
                self._context.ensure_active()
                self._check_brakes()
                self.out_of_time()
        except Stopped as stopped:
            self.stop(stopped)
        except CleanerError as error:
            self.out_of_time()
            message = f"cannot check whether it may go on: {error}"
            self.stop(Stopped("Interrupted", message, transient=error.transient))
        if self.stopped:
            raise Stopped(self.stopped.reason, str(self.stopped), transient=self.stopped.transient)

    def out_of_time(self) -> bool:
        """Whether the deadline has passed. If so, the run is stopped."""
        if passed := self._context.deadline.passed:
            self.stop(
                Stopped(
                    "TimedOut", f"{self._context.deadline}; the next run goes on. To do more in one, raise spec.timeout"
                )
            )
        return passed

    def applied_to(self, plan: Plan) -> Plan:
        """The plan with nothing due, if the run may not act."""
        try:
            self.check()
        except Stopped as stopped:
            return plan.held(stopped.for_entries)
        return plan

    def stop(self, stopped: Stopped) -> Stopped:
        """Gives the first cause, which is the one that the run reports."""
        self.stopped = self.stopped or stopped
        return self.stopped

    def forget(self) -> None:
        self._read_at.clear()

    def refresh(self, key: str, read: Callable[[], None]) -> None:
        """Calls `read` unless its last answer is fresh. An answer is dated from when its request was sent."""
        asked = time.monotonic()

        def age() -> float:
            return asked - self._read_at.get(key, -inf)

        if age() < FRESH_FOR or not self._reading[key].acquire(blocking=age() >= USABLE_FOR):
            return
        try:
            if age() >= FRESH_FOR and self.stopped is None:
                started = time.monotonic()
                read()
                self._read_at[key] = started
        finally:
            self._reading[key].release()

    def _check_brakes(self) -> None:
        """A run acts only in the window in which it started. One that starts just before an opening acts on nothing."""
        brakes, started = self._brakes, self._context.now
        closes = brakes.closes(started)
        if closes and closes <= max(started, self._context.clock()) and (held := brakes.hold(closes)):
            raise held

    def _check_cluster(self) -> None:
        ran, cluster = self._context.cleaner.metadata, self._context.operator_client
        live = cluster.get(self._context.key.kind, *self._context.key)
        if live is None or live["metadata"]["uid"] != ran.uid or live["metadata"].get("deletionTimestamp"):
            raise Stopped("Deleted", "the Cleaner was deleted")
        if live["spec"].get("suspend"):
            raise Stopped("Suspended", "the Cleaner is suspended; set spec.suspend to false")
        if live["metadata"]["generation"] != ran.generation:
            raise Stopped("Edited", "the Cleaner was edited during the run; the next run goes by the new version")
        homes = {name: annotations_of(cluster.get(NAMESPACE, None, name)) for name in self._context.operator_namespaces}
        self._brakes = Brakes(self._context.cleaner, homes)
        self._check_brakes()
        if self.unconfirmed:
            raise Stopped("Unconfirmed", self.unconfirmed)
        if self._reports.changed_since_saved():
            raise Stopped("Interrupted", "its Report was deleted or edited during the run; the next run goes on")
