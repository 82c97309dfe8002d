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
_FAMILIES: dict[str, tuple[Callable[[str, str, float | None], Metric], str]] = {
    "up": (GaugeMetricFamily, "1 if the history can be read and kept within its limits, else 0."),
    "records": (GaugeMetricFamily, "Records in the history."),
    "bytes": (GaugeMetricFamily, "What the history takes in etcd."),
    "max_bytes": (GaugeMetricFamily, "The most that the history may take in etcd."),
    "archive_failing": (GaugeMetricFamily, "1 while records cannot be written to the archive, else 0."),
    "dropped_records": (CounterMetricFamily, "Records that were dropped early, since the history was full."),
}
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
        """A standby gives no values, so that sums over replicas are right."""
        values: dict[str, float] = {}
        if self._leading() and self._working is not None:
            values["up"] = self._working
        if values and (last := self._last):
            values |= {"records": last.records, "bytes": last.size, "max_bytes": last.ledger.limits.max_bytes}
            values |= {"archive_failing": last.archive_failed, "dropped_records": last.ledger.dropped}
        for name, (family, text) in _FAMILIES.items():
            yield family(f"{PREFIX}history_{name}", text, values.get(name))
