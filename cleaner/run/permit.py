"""Whether a run may still act. Asked before every write, and before every retry of one."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from math import inf

from cleaner.api.catalog import CLEANER, NAMESPACE
from cleaner.api.errors import CleanerError
from cleaner.api.names import PAUSED
from cleaner.kube.cluster import Cluster
from cleaner.policy.markers import pauses
from cleaner.run.lock import RunLock, Stopped
from cleaner.run.plan import Plan
from cleaner.store.reports import ReportStore

# What was read this recently is not read again. While one thread reads, others go on until it is too old.
FRESH_FOR = 0.2
USABLE_FOR = 1.0


class WritePermit:
    def __init__(self, plan: Plan, cluster: Cluster, lock: RunLock, ensure_active: Callable[[], None]) -> None:
        self._plan, self._cluster, self._lock, self._ensure_active = plan, cluster, lock, ensure_active
        self.stopped: Stopped | None = None
        self.record: ReportStore | None = None  # Once it is set, the Report must stay as it was stored.
        self._read_at: dict[str, float] = {}
        self._reading: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def check(self) -> None:
        """Raises Stopped, and once it has, always does."""
        try:
            if self.stopped is None:
                self._refresh("", self._check_cluster)
                self._lock.check()
                self._ensure_active()
        except Stopped as stopped:
            self.stop(stopped)
        except CleanerError as error:
            message = f"cannot check whether it may go on: {error}"
            self.stop(Stopped("Interrupted", message, transient=error.transient))
        if self.stopped:
            raise Stopped(self.stopped.reason, str(self.stopped), transient=self.stopped.transient)

    def stop(self, stopped: Stopped) -> None:
        self.stopped = self.stopped or stopped

    def refresh_namespace(self, name: str) -> None:
        """A marker on a Namespace does not change the resourceVersion of what is in it."""
        self._refresh(name, lambda: self._plan.guards.read_namespace(name))

    def forget(self) -> None:
        self._read_at.clear()

    def _refresh(self, key: str, read: Callable[[], None]) -> None:
        """A read is as old as its question, however late the answer comes."""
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

    def _check_cluster(self) -> None:
        ran = self._plan.cleaner.metadata
        live = self._cluster.get(CLEANER, None, ran.name)
        if live is None or live["metadata"]["uid"] != ran.uid or live["metadata"].get("deletionTimestamp"):
            raise Stopped("Deleted", "the Cleaner was deleted")
        if live["spec"].get("suspend"):
            raise Stopped("Suspended", "the Cleaner is suspended; set spec.suspend to false")
        if live["metadata"]["generation"] != ran.generation:
            raise Stopped("Edited", "the Cleaner was edited during the run; the next run goes by the new version")
        for name in self._plan.operator_namespaces:
            if pauses(self._cluster.get(NAMESPACE, None, name)):
                raise Stopped("Paused", f"cleaning is paused; remove the annotation {PAUSED} from Namespace {name}")
        if self.record and not self.record.stands():
            raise Stopped("Interrupted", "its Report was deleted or edited during the run; the next run goes on")
