"""The operator's Prometheus metrics. A Cleaner's series are stored together, so that they are removed with it.

Gauges come from the Cleaners' status, so a new leader has them at once. A standby leaves them out, so that sums over
replicas are right.
"""

import threading
from collections import Counter as Tally
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from cleaner.api.objects import Obj
from cleaner.api.parsing import parse_status
from cleaner.api.status import Summary
from cleaner.api.times import server_time
from cleaner.policy.freed import Freed
from cleaner.policy.key import CleanerKey
from cleaner.run.outcome import Outcome

PREFIX = "k8s_cleaner_"
DURATIONS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600)
_STATES = list(Summary().by_state())
_COUNTED_AS = {
    "Deleted": "deleted_resources",
    "Transformed": "updated_resources",
    "Failed": "error_resources",
    "Unknown": "error_resources",
}
# k8s-cleaner's four gauges end in _count, which promtool allows only when no type is declared.
FAMILIES = {
    "deleted_resources": ("counter", "Objects deleted."),
    "updated_resources": ("counter", "Objects transformed."),
    "scan_resources": ("counter", "Objects that Scans matched, once in each run."),
    "error_resources": ("counter", "Objects that ended a run as Failed or Unknown."),
    "freed_cpu_cores": ("counter", "CPU requests of the running Pods that went."),
    "freed_memory_bytes": ("counter", "Memory requests of the running Pods that went."),
    "freed_storage_bytes": ("counter", "Storage of the PVCs that went."),
    "runs": ("counter", "Runs, by how they ended."),
    "current_resources_count": ("unknown", "Objects that the last run matched."),
    "current_deleted_resources_count": ("unknown", "Objects that the last run deleted."),
    "current_updated_resources_count": ("unknown", "Objects that the last run transformed."),
    "current_error_resources_count": ("unknown", "Objects that ended the last run as Failed or Unknown."),
    "entries": ("gauge", "Entries of the last Report, by state."),
    "terminating_resources": ("gauge", "Objects that earlier runs deleted, and that the last run found still there."),
    "longest_terminating_seconds": ("gauge", "How long the oldest of those had been terminating at the last run."),
    "unreached_owners": ("gauge", "Owners whose own channel failed in the last run, added up over the notifications."),
    "ready": ("gauge", "1 if the Cleaner's Ready condition is true, else 0."),
    "last_run_duration_seconds": ("gauge", "How long the last run took."),
    "last_success_timestamp_seconds": ("gauge", "When the last run that succeeded started."),
    "next_run_timestamp_seconds": ("gauge", "When the next run is due."),
}
# In the order of `Freed`, each with how many of its units make one of the metric's.
_FREED = {"freed_cpu_cores": 1000, "freed_memory_bytes": 1, "freed_storage_bytes": 1}
# Namespaces of previews never come back, so a Cleaner's series for them would grow without end.
MOST_NAMESPACES, OTHER_NAMESPACES = 200, "(other)"
_Sample = tuple[str, tuple[tuple[str, str], ...]]  # A family, and the labels besides those of the Cleaner.


@dataclass(slots=True)
class _Series:
    counters: Tally[_Sample] = field(default_factory=Tally)
    status: Obj = field(default_factory=dict)
    ready: bool | None = None
    last_success: datetime | None = None
    last_duration: float | None = None
    namespaces: set[str] = field(default_factory=set)

    def count_freed(self, namespace: str, freed: Freed) -> None:
        if len(self.namespaces) < MOST_NAMESPACES:
            self.namespaces.add(namespace)
        labels = (("resource_namespace", namespace if namespace in self.namespaces else OTHER_NAMESPACES),)
        self.counters.update({(family, labels): amount for family, amount in zip(_FREED, freed, strict=True)})

    def gauges(self) -> Iterator[tuple[_Sample, float]]:
        if summary := self.status.get("summary"):
            counts = Tally[str](summary)
            yield ("current_resources_count", ()), counts["matched"]
            yield ("current_deleted_resources_count", ()), counts["deleted"]
            yield ("current_updated_resources_count", ()), counts["transformed"]
            yield ("current_error_resources_count", ()), counts["failed"] + counts["unknown"]
            yield from ((("entries", (("state", state.title()),)), counts[state]) for state in _STATES)
            since, ran = (server_time(self.status.get(key)) for key in ("terminatingSince", "lastRunTime"))
            yield ("terminating_resources", ()), counts["terminating"]
            yield ("longest_terminating_seconds", ()), max(0, (ran - since).total_seconds()) if ran and since else 0
        if (unreached := self.status.get("unreachedOwners")) is not None:
            yield ("unreached_owners", ()), unreached
        due = server_time(self.status.get("nextScheduleTime"))
        optional = {
            "ready": self.ready,
            "last_run_duration_seconds": self.last_duration,
            "last_success_timestamp_seconds": self.last_success.timestamp() if self.last_success else None,
            "next_run_timestamp_seconds": due.timestamp() if due else None,
        }
        yield from (((family, ()), float(value)) for family, value in optional.items() if value is not None)


class Metrics(Collector):
    def __init__(self, leading: Callable[[], bool]) -> None:
        self._leading = leading
        self._series: dict[CleanerKey, _Series] = {}
        self._lock = threading.Lock()
        self.registry = registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        self._durations = Histogram(
            f"{PREFIX}run_duration_seconds", "How long runs take.", buckets=DURATIONS, registry=registry
        )
        self._requests = Counter(
            f"{PREFIX}api_requests",
            "Requests to the API server. Code 0: no answer.",
            ["method", "code"],
            registry=registry,
        )
        self._namespaced_requests = Counter(
            f"{PREFIX}namespaced_api_requests",
            "The same for NamespacedCleaners, which are counted apart.",
            ["method", "code"],
            registry=registry,
        )

    def requested_for_namespace(self, method: str, code: int) -> None:
        self._namespaced_requests.labels(method, code).inc()

    def requested(self, method: str, code: int) -> None:
        self._requests.labels(method, code).inc()

    def saw(self, manifest: Obj) -> None:
        status = manifest.get("status") or {}
        ready: Obj = next((item for item in status.get("conditions") or () if item.get("type") == "Ready"), {})
        with self._lock:
            series = self._series.setdefault(CleanerKey.of(manifest), _Series())
            series.status = {
                key: status.get(key) for key in ("summary", "nextScheduleTime", "lastRunTime", "terminatingSince")
            }
            if deliveries := parse_status(manifest).notifications:
                series.status["unreachedOwners"] = sum(one.unreached_owners or 0 for one in deliveries)
            series.ready = ready.get("status") == "True" if ready else None
            if ready.get("reason") in ("Succeeded", "OutsideWindow"):
                series.last_success = server_time(status.get("lastRunTime"))

    def ran(self, key: CleanerKey, outcome: Outcome, seconds: float) -> None:
        result = "interrupted" if outcome.unfinished else "failed" if outcome.failure else "succeeded"
        counts = Tally[_Sample]({("runs", (("result", result),)): 1})
        if report := outcome.report:
            tally = Tally((entry.resource.api_version, entry.resource.kind, entry.state) for entry in report.entries)
            for (api_version, kind, state), count in tally.items():
                labels = (("resource_apiversion", api_version), ("resource_type", kind))
                if report.spec.action == "Scan":
                    counts["scan_resources", labels] += count
                else:
                    # A counter that starts at 0 lets increase() see the first deletion.
                    counts[_COUNTED_AS["Deleted" if report.spec.action == "Delete" else "Transformed"], labels] += 0
                if state in _COUNTED_AS:
                    counts[_COUNTED_AS[state], labels] += count
        self._durations.observe(seconds)
        with self._lock:
            if series := self._series.get(key):
                series.counters.update(counts)
                series.last_duration = seconds
                for namespace, freed in outcome.recording.freed.items():
                    series.count_freed(namespace, freed)

    def forget(self, key: CleanerKey) -> None:
        with self._lock:
            self._series.pop(key, None)

    def collect(self) -> Iterator[Metric]:
        leading = self._leading()
        leader = Metric(f"{PREFIX}leader", "1 if this replica is the one that acts, else 0.", "gauge")
        leader.add_sample(leader.name, {}, float(leading))
        families = {name: Metric(PREFIX + name, text, kind) for name, (kind, text) in FAMILIES.items()}
        with self._lock:
            for cleaner, series in self._series.items():
                whose = {"cleaner_instance": str(cleaner)}
                whose |= {"cleaner_namespace": cleaner.namespace} if cleaner.namespace else {}
                for (key, labels), value in (*series.counters.items(), *(series.gauges() if leading else ())):
                    family = families[key]
                    sample = family.name + ("_total" if family.type == "counter" else "")
                    amount = value / _FREED.get(key, 1)
                    family.add_sample(sample, whose | dict(labels), amount)
        yield from (leader, *families.values())
