"""One Cleaner as it enters a forecast: when it runs, and whether it can act at all."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from cleaner.api.cleaner import Cleaner
from cleaner.api.names import RUN_NOW
from cleaner.api.report import Report
from cleaner.api.text import plain
from cleaner.forecast.fates import Hold
from cleaner.forecast.runs import Runs
from cleaner.installed import Listed
from cleaner.policy.confirmation import why_unconfirmed
from cleaner.policy.namespace_limits import SWITCHED_OFF
from cleaner.policy.timing import timing
from cleaner.policy.trigger import Trigger

Reports = Callable[[Listed], Report | None]
# A scheduled run that has not begun by then shows that no operator is running the Cleaner.
OVERDUE_AFTER = timedelta(minutes=2)


@dataclass(frozen=True)
class Entrant:
    listed: Listed
    cleaner: Cleaner
    reports: Reports
    now: datetime
    # Whether `now` is the real time. If not, the runs that would have come before it are not taken for missed.
    real_time: bool = True
    too_slow: str | None = None  # What ran out of time when it was evaluated just now.

    @property
    def name(self) -> str:
        return self.listed.name

    @cached_property
    def report(self) -> Report | None:
        return self.reports(self.listed)

    @property
    def refused(self) -> bool:
        """Whether the operator refuses to run it, so that its scripts and queries must not be run here either."""
        return self.listed.ready_reason == "InvalidSpec"

    @property
    def hold(self) -> Hold | None:
        spec = self.cleaner.spec
        if spec.action == "Scan":
            return Hold("Scan", "its action is Scan, which only reports")
        if self.listed.switched_off:
            return Hold("NotEnabled", SWITCHED_OFF)
        if spec.suspend:
            return Hold("Suspended", "it is suspended")
        if self.listed.ready_reason in ("RunFailed", "InvalidSpec") or self._times_out_before_acting:
            return Hold(
                "CleanerFailing", f"its runs are failing: {plain(self.listed.status.failure_message or '', 300)}"
            )
        return Hold("CleanerFailing", f"it cannot be evaluated in time: {self.too_slow}") if self.too_slow else None

    @property
    def _times_out_before_acting(self) -> bool:
        if self.listed.ready_reason != "TimedOut":
            return False
        return not (self.report and any(entry.code in ("Stopped", "AnswerLost") for entry in self.report.entries))

    @cached_property
    def runs(self) -> Runs:
        assert self.listed.brakes is not None
        return Runs(self.cleaner, self.now, self.listed.brakes, self._waiting())

    @property
    def overdue(self) -> datetime | None:
        """The first scheduled run that the operator has missed."""
        status = self.listed.status
        if (
            not self.real_time
            or self.listed.running(self.now)
            or self.cleaner.spec.suspend
            or not timing(self.cleaner, self.now).due
        ):
            return None
        missed = status.next_schedule_time or self.cleaner.next_run(self.cleaner.anchor(self.now))
        return missed if missed and self.now - missed > OVERDUE_AFTER else None

    @cached_property
    def failed(self) -> dict[str, Hold]:
        """By key, the objects that the last run could not act on. After an edit, the next one is given a chance."""
        report = self.report
        if report is None or report.spec.cleaner_generation not in (None, self.cleaner.metadata.generation):
            return {}
        troubled = (
            entry for entry in report.entries if entry.state == "Failed" or entry.code in ("NoBackup", "Postponed")
        )
        return {entry.resource.key: failure(entry.reason) for entry in troubled}

    def _waiting(self) -> Trigger | None:
        cleaner = self.cleaner
        if not self.real_time:
            return None
        due = timing(cleaner, self.now)
        if cleaner.metadata.uid and due.due and not due.late:
            return Trigger(due.due)
        request = cleaner.metadata.annotations.get(RUN_NOW)
        if request and request != cleaner.status.last_run_now and not why_unconfirmed(request, cleaner, self.report):
            return Trigger(run_now=request)
        return None


def failure(reason: str | None) -> Hold:
    return Hold("Failed", f"the last attempt failed, and each run tries again: {reason}")
