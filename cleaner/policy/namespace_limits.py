"""How much of the operator and of etcd the NamespacedCleaners of one namespace may take."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import Problem
from cleaner.api.names import NAMESPACE_LIMITS as DEFAULTS
from cleaner.api.quantity import parse_size
from cleaner.api.schedule import Schedule
from cleaner.api.times import format_duration, parse_duration
from cleaner.policy.time_limit import time_limit

# The reasons of the Ready condition that only a NamespacedCleaner has.
TOO_MANY, NOT_ENABLED, QUEUED, RUNNING = "TooManyCleaners", "NotEnabled", "Queued", "Running"
SWITCHED_OFF = "it is not being run, since NamespacedCleaners are turned off in the operator"
_ORIGIN = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class NamespaceLimits:
    """Each is a flag of the operator, with `--namespace-` before its name."""

    max_cleaners: int = int(DEFAULTS["max-cleaners"])
    min_interval: timedelta = field(default=parse_duration(DEFAULTS["min-interval"]))
    max_runs: int = int(DEFAULTS["max-runs"])
    max_timeout: timedelta = field(default=parse_duration(DEFAULTS["max-timeout"]))
    max_matches: int = int(DEFAULTS["max-matches"])
    max_memory: int = field(default=parse_size(DEFAULTS["max-memory"]))
    rollback_budget: int = field(default=parse_size(DEFAULTS["rollback-budget"]))
    history_size: int = field(default=parse_size(DEFAULTS["history-size"]))

    def problems(self, cleaner: Cleaner) -> Iterator[Problem]:
        if (gap := shortest_gap(cleaner.schedule)) < self.min_interval:
            least = f"the operator's --namespace-min-interval is {format_duration(self.min_interval)}"
            yield Problem(("spec", "schedule"), f"has runs {format_duration(gap)} apart, and {least}; run less often")
        if cleaner.spec.timeout and parse_duration(cleaner.spec.timeout) > self.max_timeout:
            most = format_duration(self.max_timeout)
            yield Problem(("spec", "timeout"), f"is more than the operator's --namespace-max-timeout, {most}; lower it")

    def timed(self, cleaner: Cleaner) -> Cleaner:
        """With the longest timeout that is allowed, if its default is longer."""
        if time_limit(cleaner.spec) <= (seconds := self.max_timeout.total_seconds()):
            return cleaner
        return cleaner.model_copy(update={"spec": cleaner.spec.model_copy(update={"timeout": f"{seconds:.0f}s"})})

    @property
    def too_many(self) -> str:
        return (
            f"only the oldest {self.max_cleaners} NamespacedCleaners of a namespace run, by the operator's "
            "--namespace-max-cleaners; delete another, or merge their selectors"
        )


@lru_cache(maxsize=1024)
def shortest_gap(schedule: Schedule) -> timedelta:
    """Every day that has runs has the same ones, so 400 runs show all gaps that can be short.

    They are taken in UTC, since a change of the clocks must not make a schedule invalid.
    """
    times = islice(Schedule(ZoneInfo("UTC"), schedule.fields, schedule.every).times(_ORIGIN, _ORIGIN), 400)
    return min((later - earlier for earlier, later in pairwise(times)), default=timedelta.max)
