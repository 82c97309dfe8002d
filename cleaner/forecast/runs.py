"""The times of a Cleaner's coming runs."""

from datetime import datetime, timedelta
from itertools import islice, takewhile

from cleaner.api.cleaner import Cleaner
from cleaner.forecast.fates import Hold
from cleaner.policy.brakes import Brakes
from cleaner.policy.trigger import Trigger

SECOND = timedelta(seconds=1)
_TICK = timedelta(microseconds=1)
_LAST_YEAR = 8000
MOST_COUNTED = 20_000


class Runs:
    def __init__(self, cleaner: Cleaner, now: datetime, brakes: Brakes, waiting: Trigger | None = None) -> None:
        """`waiting` is a run that is overdue or was asked for. It is taken to happen now."""
        self.now, self.brakes, self.waiting = now, brakes, waiting
        self._schedule, self._anchor = cleaner.schedule, cleaner.anchor(now)
        spec = cleaner.spec
        self._enough = min(MOST_COUNTED, max((spec.conditions.occurrences or 0) + 1, spec.occurrence_threshold or 0))
        self._firsts: dict[datetime, datetime | None] = {}
        self._counts: dict[tuple[datetime, datetime], int] = {}

    def first(self, at: datetime) -> datetime | None:
        """The first run at or after `at`."""
        if at not in self._firsts:
            self._firsts[at] = self._first(at)
        return self._firsts[at]

    def _first(self, at: datetime) -> datetime | None:
        if at <= self.now:
            return self.now if self.waiting else self._schedule.next(self.now, self._anchor)
        return self._schedule.next(at - _TICK, self._anchor) if at.year <= _LAST_YEAR else None

    def first_open(self, at: datetime) -> datetime | None:
        """The first of them that no window, freeze or pause holds back."""
        return self.brakes.first_open_run(self.first, at)

    def closed_for_good(self, at: datetime) -> Hold:
        """Why `first_open` gives None."""
        stopped = self.brakes.hold(at)
        if stopped and stopped.reason == "Paused":
            return Hold("Paused", str(stopped))
        return Hold("OutsideWindow", "none of its coming runs falls in a window")

    def trigger(self, at: datetime) -> Trigger:
        return self.waiting if self.waiting and at == self.now else Trigger(at)

    def between(self, after: datetime, until: datetime) -> int:
        """How many runs there are in (after, until], up to the most that a condition asks for."""
        if (after, until) not in self._counts:
            coming = takewhile(lambda time: time <= until, self._schedule.times(after, self._anchor))
            self._counts[after, until] = sum(1 for _ in islice(coming, self._enough))
        return self._counts[after, until]
