"""Checks an entry against the Cleaner's conditions, says what is missing, and forecasts when all will pass."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from cleaner.api.cleaner import Cleaner
from cleaner.api.report import Entry
from cleaner.api.text import counted
from cleaner.api.times import format_duration, format_time, parse_duration, parse_time
from cleaner.policy.brakes import Brakes
from cleaner.policy.history import Candidate
from cleaner.policy.key import CleanerKey
from cleaner.policy.notice import Notice, Terms, delivery_time, in_words
from cleaner.policy.reviewed_rule import lapsed_approval

NOTIFIED_FOR = "notifiedFor"
FORECAST_RUNS = 20_000
FORECAST_YEARS = 200
_TICK = timedelta(microseconds=1)
_LAST_YEAR = 8000


class Check(NamedTuple):
    """One condition, applied to one entry."""

    name: str
    passes: bool
    words: str
    progress: float  # From 0 to 1.
    runs: int = 0  # How many more runs it needs.
    time: datetime | None = None  # When it will pass. With neither this nor `runs`, waiting does not help.


class ConditionChecker:
    """A Cleaner's conditions at one moment."""

    def __init__(self, cleaner: Cleaner, now: datetime, done: str, scheduled: datetime | None = None) -> None:
        """`done` is the action's word, such as "deleted". `scheduled` is the time for which this run was planned.

        `duration` counts from an earlier run's start, so it often ends within a second of a scheduled time. It is
        judged at that time, or a run that starts late would act a whole period before the announced date.
        """
        self._cleaner, self._now, self._done = cleaner, now, done
        self._planned = min(now, scheduled or now)
        conditions = cleaner.spec.conditions
        self._occurrences, self._threshold = conditions.occurrences, cleaner.spec.occurrence_threshold
        self._duration = parse_duration(conditions.duration) if conditions.duration else None
        self._age = parse_duration(conditions.object_age) if conditions.object_age else None
        self._period = parse_duration(conditions.notified_for) if conditions.notified_for else None
        self._timestamp = parse_time(conditions.timestamp) if conditions.timestamp else None
        self._reviewed = parse_time(conditions.reviewed_at) if conditions.reviewed_at else None
        self._reviewed_rule, self._lapsed = conditions.reviewed_rule, lapsed_approval(cleaner)
        coming = cleaner.schedule.times(now, cleaner.anchor(now))
        self._coming = takewhile(lambda time: time.year <= now.year + FORECAST_YEARS, coming)
        self._runs: list[datetime] = []
        self._first_run_from: dict[datetime, datetime | None] = {}

    @cached_property
    def terms(self) -> Terms | None:
        """What a warning would announce now. None without notifiedFor."""
        return None if self._period is None else Terms.of(self._cleaner.spec)

    def checks(self, entry: Entry | Candidate, created: datetime | None) -> Iterator[Check]:
        seen, first, now = entry.occurrences, entry.first_occurrence, self._now
        if self._occurrences is not None:
            yield self._count("occurrences", seen, self._occurrences + 1, f"{self._done} after {self._occurrences}")
        if self._threshold is not None:
            yield self._count("occurrenceThreshold", seen, self._threshold, f"{self._done} at {self._threshold}")
        if self._duration is not None:
            unknown = timedelta(seconds=entry.unknown_seconds or 0)
            aside = f" besides {format_duration(unknown)} as Unknown" if unknown else ""
            since = first + unknown if first and first.year <= _LAST_YEAR else None
            yield self._wait("duration", since, self._duration, f"in the Report for {{}}{aside}", self._planned)
        if self._age is not None:
            yield self._wait("objectAge", created, self._age, "{} old", now)
        if self._timestamp is not None:
            passes = now >= self._timestamp
            words = f"not {self._done} before {format_time(self._timestamp)}"
            yield Check("timestamp", passes, words, float(passes), time=self._timestamp)
        if self._period is not None and isinstance(entry, Entry):
            yield self._notified(entry, Notice.stored_in(entry), self._period)
        elif self._period is not None and isinstance(entry, Candidate) and not entry.match.changes_nothing:
            yield self._notified(entry, entry.notice, self._period)
        if self._reviewed is not None:
            passes = first is not None and first <= self._reviewed
            words = f"{'in' if passes else 'not in'} the Report reviewed at {format_time(self._reviewed)}"
            arguments = CleanerKey.of(self._cleaner).arguments
            advice = "" if passes or self._lapsed else f", so it needs `cleaner approve {arguments}`"
            yield Check("reviewedAt", passes, words + advice, float(passes))
        if self._reviewed_rule is not None:
            passes = self._lapsed is None
            yield Check("reviewedRule", passes, self._lapsed or "the rule is as it was approved", float(passes))

    def forecast(self, failing: list[Check]) -> datetime | None:
        """The first scheduled run in which all will pass, if the object goes on matching."""
        if self._cleaner.spec.suspend:
            return None
        times = [self._nth_run(check.runs) if check.runs else self._first_run(check.time) for check in failing]
        known = [time for time in times if time]
        return max(known) if known and len(known) == len(times) else None

    def date_if_unannounced(self, candidate: Candidate) -> datetime | None:
        """The run that would act on a warned object by this Cleaner's fields, if no message had named a date."""
        assert candidate.notice is not None
        assert self._period is not None
        checks = self.checks(candidate, candidate.match.meta.created)
        failing = [check for check in checks if not check.passes and check.name != NOTIFIED_FOR]
        waited = candidate.notice.at + delivery_time(self._period) + self._period
        run = self.forecast([*failing, Check(NOTIFIED_FOR, False, "", 0, time=max(waited, self._planned))])
        return run and self._windows.first_open_run(self._first_run, run)

    @cached_property
    def _windows(self) -> Brakes:
        return Brakes(self._cleaner, {})

    def _notified(self, candidate: Entry | Candidate, notice: Notice | None, period: timedelta) -> Check:
        who, goal = in_words(candidate.owner), f"{self._done} {format_duration(period)} after"
        if notice is None:
            words = f"{who} has not been warned yet"
            if self._cleaner.spec.action == "Scan":
                words = f"{who} has not been warned, since a Scan warns nobody"
            elif candidate.undelivered:
                words = f"{who} has not been reached ({candidate.undelivered})"
            time = self._now + delivery_time(period) + period
            return Check(NOTIFIED_FOR, False, f"{words}, {goal} a warning", 0, time=time)
        time = max(notice.at + period, notice.date)
        words = f"{who} was warned at {format_time(notice.at)}, {goal} that and not before {format_time(time)}"
        progress = (self._planned - notice.at) / (time - notice.at) if time > notice.at else 1
        return Check(NOTIFIED_FOR, self._planned >= time, words, max(0, min(1, progress)), time=time)

    def _count(self, name: str, seen: int, needed: int, goal: str) -> Check:
        words = f"seen {counted(seen, 'time')}, {goal}"
        return Check(name, seen >= needed, words, min(1, seen / max(1, needed)), runs=max(0, needed - seen))

    def _wait(self, name: str, since: datetime | None, needed: timedelta, so_far: str, at: datetime) -> Check:
        if since is None or since.year > _LAST_YEAR:
            return Check(name, False, "the time to count from is not known", 0)
        elapsed = max(at, min(since, self._now)) - since
        words = f"{so_far.format(format_duration(elapsed))}, {self._done} after {format_duration(needed)}"
        progress = max(0, min(1, elapsed / needed)) if needed else 1
        return Check(name, elapsed >= needed, words, progress, time=since + needed)

    def _nth_run(self, count: int) -> datetime | None:
        if len(self._runs) < count <= FORECAST_RUNS:
            self._runs += islice(self._coming, count - len(self._runs))
        return self._runs[count - 1] if count <= len(self._runs) else None

    def _first_run(self, time: datetime | None) -> datetime | None:
        if time is None or time.year > _LAST_YEAR:
            return None
        if time not in self._first_run_from:
            cleaner = self._cleaner
            self._first_run_from[time] = cleaner.schedule.next(time - _TICK, cleaner.anchor(self._now))
        return self._first_run_from[time]
