"""Shows which NamespacedCleaners wait for other runs to end, in their status and in the metrics.

It has a thread of its own, since a Cleaner that waits is not reconciled.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from math import inf

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from cleaner.api.errors import CleanerError
from cleaner.api.names import RUN_NOW
from cleaner.api.objects import Obj
from cleaner.api.parsing import parse_status
from cleaner.api.times import format_time
from cleaner.kube.cluster import Cluster
from cleaner.operator.metrics import PREFIX
from cleaner.operator.scheduler import Scheduler
from cleaner.policy.key import CleanerKey
from cleaner.policy.namespace_limits import NOT_ENABLED, QUEUED
from cleaner.run.outcome import readiness

SHOWN_AFTER = 5.0  # Seconds. Shorter waits are usual, and not worth two writes.
LOOK_AGAIN_AFTER = 30.0
MOST_IN_A_ROUND = 20
log = logging.getLogger(__name__)


class WaitingRuns(Collector):
    def __init__(
        self,
        cluster: Cluster,
        scheduler: Scheduler,
        within_cap: Callable[[CleanerKey], bool],
        leading: Callable[[], bool],
    ) -> None:
        self._cluster, self._scheduler, self._within_cap, self._leading = cluster, scheduler, within_cap, leading
        # For each wait, by its Cleaner and its start: when to look at it next, which is never once it is shown.
        self._next_look: dict[tuple[CleanerKey, float], float] = {}

    def serve(self, stopping: threading.Event) -> None:
        while not stopping.wait(1):
            if self._leading():
                self.show(time.time())

    def show(self, now: float) -> None:
        waits = [(key, since) for key, since in self._scheduler.waiting().items() if key.namespace]
        looks = self._next_look = {wait: self._next_look.get(wait, wait[1] + SHOWN_AFTER) for wait in waits}
        due = sorted((wait for wait in waits if looks[wait] <= now), key=lambda wait: not self._within_cap(wait[0]))
        for key, since in due[:MOST_IN_A_ROUND]:
            looks[key, since] = now + LOOK_AGAIN_AFTER
            try:
                if self._write(key, since, datetime.fromtimestamp(int(now), UTC)):
                    looks[key, since] = inf
            except CleanerError as error:
                log.debug("Cleaner %s: cannot note that it waits: %s", key, error)

    def collect(self) -> Iterator[Metric]:
        if not self._leading():
            return
        waits = (wait for wait in self._scheduler.waiting().items() if self._next_look.get(wait) == inf)
        starts, now = [since for key, since in waits if self._within_cap(key)], time.time()
        name = f"{PREFIX}namespaced"
        yield GaugeMetricFamily(f"{name}_waiting_runs", "NamespacedCleaners that wait for other runs.", len(starts))
        longest = now - min(starts, default=now)
        yield GaugeMetricFamily(f"{name}_longest_wait_seconds", "How long the first of those has waited.", longest)

    def _write(self, key: CleanerKey, since: float, now: datetime) -> bool:
        """False if it has nothing to wait for: after a run, each Cleaner queues again just to be scheduled."""
        cluster = self._cluster.working_for(key.namespace).impatient(5)
        if (manifest := cluster.get(key.kind, *key)) is None or not _has_work(manifest, now):
            return False
        status: Obj = {"waitingSince": format_time(datetime.fromtimestamp(int(since), UTC))}
        if not parse_status(manifest).conditions:
            status |= readiness(manifest, True, QUEUED, "it is checked and scheduled once other runs have ended", now)
            status["conditions"][0]["status"] = "Unknown"
        version = {"resourceVersion": manifest["metadata"]["resourceVersion"]}
        cluster.patch(key.kind, *key, {"metadata": version, "status": status}, subresource="status")
        if key not in self._scheduler.waiting():  # It began meanwhile, and may have read its status before the write.
            cluster.patch(key.kind, *key, {"status": {"waitingSince": None}}, subresource="status")
        return True


def _has_work(manifest: Obj, now: datetime) -> bool:
    status, metadata = parse_status(manifest), manifest["metadata"]
    request = (metadata.get("annotations") or {}).get(RUN_NOW)
    return bool(
        status.reason in (None, QUEUED, NOT_ENABLED)
        or status.observed_generation != metadata.get("generation")
        or (status.next_schedule_time and status.next_schedule_time <= now)
        or (request and request != status.last_run_now)
    )
