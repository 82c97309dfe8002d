"""Gives the pages their forecast. One that reads the live objects costs about a scan, so it is shared and reused."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from datetime import datetime
from functools import partial

from cleaner.api.errors import CleanerError
from cleaner.api.names import RUN_NOW
from cleaner.api.report import Report
from cleaner.forecast.cleaners import Question, forecast
from cleaner.installed import Listed
from cleaner.kube.cluster import Cluster
from cleaner.policy.timing import timing
from cleaner.web.background import in_background
from cleaner.web.due import Due
from cleaner.web.rows import Loaded

REUSED_FOR = 60.0
WAITED_FOR = 3.0
# While no objects may be read, the forecast from the Reports is the same work again, and would only slow both down.
WAITED_FOR_UNREAD = 15.0
_NOT_READY = "the forecast on the live objects is not ready yet; reload in a moment"
log = logging.getLogger(__name__)


class _Job:
    def __init__(self, work: Callable[[], Due], basis: object, cleaners: list[Listed], now: datetime) -> None:
        running = [one.cleaner for one in cleaners if one.cleaner and not one.cleaner.spec.suspend]
        self._basis, self._next_run = basis, min(filter(None, (one.next_run(now) for one in running)), default=None)
        self._run_waits = any(timing(one, now).due for one in running)
        self._began, self._ended = time.monotonic(), float("inf")
        self.future = in_background(partial(self._run, work))

    def _run(self, work: Callable[[], Due]) -> Due:
        try:
            return work()
        except Exception as error:
            log.warning("a forecast failed: %s", _why(error))
            raise
        finally:
            self._ended = time.monotonic()

    def serves(self, basis: object, now: datetime, *, from_reports: bool = False) -> bool:
        """A forecast from the Reports does not age, unless it takes a run that is due to happen at its own time."""
        no_run_since = self._next_run is None or now < self._next_run
        fresh = time.monotonic() - self._ended < REUSED_FOR or (from_reports and not self._run_waits)
        return basis == self._basis and no_run_since and fresh

    def wait(self, since: float, seconds: float) -> bool:
        """The wait counts from the job's start too, so that a slow one holds up only the first pages."""
        return bool(wait([self.future], max(0, min(since, self._began) + seconds - time.monotonic())).done)

    @property
    def read_nothing(self) -> bool:
        """Whether it has ended, and could read the objects of no Cleaner that acts, as with the chart's rights."""
        if not self.future.done() or self.failure:
            return False
        found, cleaners = self.future.result().forecast, self.future.result().cleaners.values()
        specs = {one.name: one.cleaner.spec for one in cleaners if one.cleaner}
        acting = {name for name, spec in specs.items() if spec.action != "Scan" and not spec.suspend}
        return bool(found.from_reports) and acting <= found.from_reports.keys() | found.errors.keys()

    @property
    def failure(self) -> BaseException | None:
        return self.future.exception() if self.future.done() else None


class Forecasts:
    def __init__(self, cluster: Cluster, operator_namespace: str | None) -> None:
        self._cluster, self._operator_namespace = cluster, operator_namespace
        self._lock, self._changes = threading.Lock(), 0
        self._live: _Job | None = None
        self._unread: _Job | None = None  # The live one before it, if that read nothing.
        self._reported: _Job | None = None

    def outdate(self) -> None:
        """Call it after a change to the cluster. No forecast that began before is used again."""
        with self._lock:
            self._changes += 1

    def get(self, cleaners: list[Listed], reports: Mapping[str, Loaded], now: datetime) -> tuple[Due, str | None]:
        """If the forecast is from the Reports alone, the text says why."""
        asked = time.monotonic()
        basis = self._changes, now.date(), {one.name: _basis(one, reports.get(one.name), now) for one in cleaners}

        def start(*, reports_only: bool) -> _Job:
            work = partial(self._work_out, cleaners, reports, now, reports_only=reports_only)
            return _Job(work, basis, cleaners, now)

        why = _NOT_READY
        for _ in range(2):  # An outdated one that is still running has to end first.
            with self._lock:
                current = self._live is not None and self._live.serves(basis, now)
                if self._live is None or (self._live.future.done() and not current):
                    self._unread = self._live if self._live and self._live.read_nothing else None
                    self._live, current = start(reports_only=False), True
                live, unread = self._live, self._unread
            if unread and not live.future.done() and unread.serves(basis, now, from_reports=True):
                return unread.future.result(), None
            if live.wait(asked, WAITED_FOR_UNREAD if unread else WAITED_FOR) and current:
                if live.failure is None:
                    return live.future.result(), None
                why = f"the forecast on the live objects failed: {_why(live.failure)}"
                break
        with self._lock:
            reported = self._reported
            if reported is None or reported.failure or not reported.serves(basis, now, from_reports=True):
                reported = self._reported = start(reports_only=True)
        return reported.future.result(), why

    def _work_out(
        self, cleaners: list[Listed], reports: Mapping[str, Loaded], now: datetime, *, reports_only: bool
    ) -> Due:
        def report(listed: Listed) -> Report | None:
            return reports[listed.name].report if listed.name in reports else None

        question = Question(
            now,
            operator_namespace=self._operator_namespace,
            others_from_reports=True,
            reports_only=reports_only,
            vetted_only=True,
        )
        return Due(forecast(self._cluster, cleaners, report, question), cleaners, reports)


def _basis(listed: Listed, loaded: Loaded | None, now: datetime) -> object:
    """What a forecast reads of a Cleaner. Its resourceVersion would not do, since a run keeps renewing its lock."""
    metadata, status, brakes = listed.manifest["metadata"], listed.status, listed.brakes
    return (
        (metadata["uid"], metadata["generation"], (metadata.get("annotations") or {}).get(RUN_NOW)),
        (listed.ready_reason, status.failure_message, status.next_schedule_time, status.last_run_now),
        status.active_run is None,
        brakes and (brakes.basis, brakes.hold(now) is None),
        loaded,
    )


def _why(error: BaseException) -> str:
    """The message of an internal error could quote a Secret."""
    return str(error) if isinstance(error, CleanerError) else f"an internal error ({type(error).__name__})"
