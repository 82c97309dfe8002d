"""The metric for a pause or a freeze. It reads the operator's Namespace when scraped, so it does not wait for a run."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import inf

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from cleaner.api.catalog import NAMESPACE
from cleaner.api.errors import CleanerError
from cleaner.api.times import utc_now
from cleaner.kube.cluster import Cluster
from cleaner.operator.metrics import PREFIX
from cleaner.policy.pause import Pause, annotations_of

# In seconds. However often it is scraped, the API server gets one request in REUSED_FOR.
REUSED_FOR = 1.0
PATIENCE = 2.0


class PauseGauge(Collector):
    def __init__(self, cluster: Cluster, namespace: str, leading: Callable[[], bool]) -> None:
        self._cluster, self._namespace, self._leading = cluster.impatient(PATIENCE), namespace, leading
        self._pause: Pause | None = None
        self._read_at = -inf
        self._lock = threading.Lock()

    def collect(self) -> Iterator[Metric]:
        gauge = GaugeMetricFamily(f"{PREFIX}paused", "1 while this cause stops all acting, else 0.", labels=["cause"])
        if self._leading() and (pause := self._read()):
            for cause, holds in pause.causes(utc_now()).items():
                gauge.add_metric([cause], float(holds))
        yield gauge

    def _read(self) -> Pause | None:
        """The last answer serves while the API server gives none."""
        with self._lock:
            if time.monotonic() - self._read_at >= REUSED_FOR:
                with suppress(CleanerError):
                    namespace = self._cluster.get(NAMESPACE, None, self._namespace)
                    self._pause = Pause.read(self._namespace, annotations_of(namespace))
                self._read_at = time.monotonic()
            return self._pause
