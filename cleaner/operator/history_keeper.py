"""Keeps the history within its limits while this replica leads, archives it, and gives its metrics."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from math import inf

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from cleaner.api.errors import CleanerError
from cleaner.api.times import utc_now
from cleaner.kube.cluster import Cluster
from cleaner.operator.metrics import PREFIX
from cleaner.run.outcome import as_cleaner_error
from cleaner.store.history.chunks import unavailable
from cleaner.store.history.upkeep import Tended, Upkeep

# In seconds. A round comes soon after a run that stored records, and otherwise this often.
EVERY = 60.0
_POLL = 1.0
# A round lists every chunk, so the pause after it is this many times as long as it took.
_REST = 20
log = logging.getLogger(__name__)


class HistoryKeeper(Collector):
    def __init__(self, cluster: Cluster, upkeep: Upkeep, leading: Callable[[], bool]) -> None:
        self._cluster, self._upkeep, self._leading = cluster, upkeep, leading
        self._woken = threading.Event()
        self._last: Tended | None = None
        self._working: bool | None = None
        self._logged: list[str] = []

    def wake(self) -> None:
        self._woken.set()

    def serve(self, stopping: threading.Event) -> None:
        ended, pause = -inf, _POLL
        while not stopping.wait(pause):
            began, pause = time.monotonic(), _POLL
            if self._leading() and (self._woken.is_set() or began - ended >= EVERY):
                self._woken.clear()
                self.tend()
                ended = time.monotonic()
                pause = min(EVERY, max(_POLL, _REST * (ended - began)))

    def tend(self) -> None:
        try:
            self._last = self._upkeep.tend(self._cluster, utc_now())
            self._working, warnings = True, self._last.warnings
        except Exception as error:
            why = unavailable(error) if isinstance(error, CleanerError) else None
            failure = why or as_cleaner_error(error, "the upkeep of the history")
            self._working, warnings = False, [f"the history cannot be kept: {failure}"]
        for warning in warnings:
            if warning not in self._logged:
                log.warning("%s", warning)
        self._logged = warnings

    def collect(self) -> Iterator[Metric]:
        name, last = f"{PREFIX}history", self._last
        if not self._leading() or self._working is None:
            return
        yield GaugeMetricFamily(f"{name}_up", "1 if the history could be read and kept, else 0.", self._working)
        if last is None:
            return
        yield GaugeMetricFamily(f"{name}_records", "Records in the history.", last.records)
        yield GaugeMetricFamily(f"{name}_bytes", "What the history takes in etcd.", last.size)
        yield GaugeMetricFamily(f"{name}_max_bytes", "The most that it may take.", last.ledger.limits.max_bytes)
        yield GaugeMetricFamily(f"{name}_archive_failing", "1 while records cannot be archived.", last.archive_failed)
        yield CounterMetricFamily(f"{name}_dropped_records", "Records dropped early, for size.", last.ledger.dropped)
