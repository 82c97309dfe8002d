"""Works out when weekly windows open and close.

A moment is inside a window if the wall clock shows a day and time inside it. So an hour that daylight saving skips
never opens, and one that it repeats opens twice. A recurrence rule would give times that do not exist on such days.
"""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from typing import TypeVar

from cleaner.api.windows import DAY, Weekly

WEEK = 7 * DAY
_SECOND = timedelta(seconds=1)
T = TypeVar("T", int, datetime)


def edges(intervals: Iterable[tuple[T, T]]) -> list[T]:
    """The starts and ends of the intervals' union, in turn. A value is inside if it sorts after an odd number."""
    found: list[T] = []
    for start, end in sorted(intervals):
        if found and start <= found[-1]:
            found[-1] = max(found[-1], end)
        else:
            found += (start, end)
    return found


class Week:
    def __init__(self, windows: Iterable[Weekly], zone: tzinfo) -> None:
        """With no windows, it is always open."""
        spans = [
            (day * DAY + start, day * DAY + end)
            for window in windows
            for start, end in [window.minutes or (0, DAY)]
            for day in window.days or range(7)
        ] or [(0, WEEK)]
        # With the weeks on either side, a window that runs from Sunday into Monday needs no special case.
        self._edges = edges((start + shift, end + shift) for start, end in spans for shift in (-WEEK, 0, WEEK))
        self._zone, self._always = zone, len(self._edges) == 2

    def is_open(self, at: datetime) -> bool:
        return self._always or bisect_right(self._edges, _minute_of_week(at.astimezone(self._zone))) % 2 == 1

    def opens(self, at: datetime) -> datetime:
        while not self.is_open(at):
            at = self._next_edge(at)
        return at

    def closes(self, at: datetime) -> datetime | None:
        if self._always:
            return None
        while self.is_open(at):
            at = self._next_edge(at)
        return at

    def _next_edge(self, at: datetime) -> datetime:
        """When the wall clock next shows the start or the end of a window, or when it is changed before that."""
        local = at.astimezone(self._zone)
        minute = _minute_of_week(local)
        ahead = self._edges[bisect_right(self._edges, minute)] - minute
        at = at.replace(microsecond=0)
        seconds = ahead * 60 - local.second

        def changed(second: int) -> bool:
            return (at + second * _SECOND).astimezone(self._zone).utcoffset() != local.utcoffset()

        return at + _SECOND * (bisect_right(range(seconds), False, key=changed) if changed(seconds) else seconds)


def _minute_of_week(local: datetime) -> int:
    return local.weekday() * DAY + local.hour * 60 + local.minute
