"""Computes when entries are due, and the chart of deletions by day. Days are UTC, like every time on the pages."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from cleaner.api.report import State
from cleaner.installed import Listed
from cleaner.policy.reviewed_rule import lapsed_approval
from cleaner.web.store import Loaded

DAYS = 28


class Forecast:
    """The Report's forecasts, brought up to date with its Cleaner."""

    def __init__(self, listed: Listed, now: datetime) -> None:
        cleaner = listed.cleaner
        lapsed = lapsed_approval(cleaner) if cleaner else None
        self._next_run = cleaner.next_run(now) if cleaner and not (cleaner.spec.suspend or lapsed) else None
        self.deletes = listed.action is not None and listed.action.removes
        self.firm = listed.restraint is None

    def due(self, state: State, delete_after: datetime | None) -> datetime | None:
        if self._next_run and state == "Pending" and delete_after:
            return max(delete_after, self._next_run)
        # After a Transform, Eligible means that there was nothing to change.
        return self._next_run if state == "Failed" or (state == "Eligible" and self.deletes) else None


@dataclass
class Day:
    date: date
    firm: int = 0
    held: int = 0  # They would go, but their Cleaner only reports or is paused.

    @property
    def total(self) -> int:
        return self.firm + self.held


class Chart:
    def __init__(self, cleaners: list[Listed], reports: Mapping[str, Loaded], now: datetime) -> None:
        self.days = [Day(now.date() + timedelta(days=number)) for number in range(DAYS)]
        self.later = self.within_day = self.within_week = 0
        for listed in cleaners:
            forecast = Forecast(listed, now)
            if forecast.deletes and listed.name in reports:
                for key, count in reports[listed.name].forecasts.items():
                    if due := forecast.due(*key):
                        self._add(due, count, forecast.firm, now)
        self.tallest = max(day.total for day in self.days)

    def _add(self, due: datetime, count: int, firm: bool, now: datetime) -> None:
        number = (due.date() - now.date()).days
        if number >= DAYS:
            self.later += count
        elif firm:
            self.days[number].firm += count
            self.within_day += count * (due - now <= timedelta(days=1))
            self.within_week += count * (due - now <= timedelta(days=7))
        else:
            self.days[number].held += count

    def height(self, count: int) -> float:
        """In percent. One object beside thousands still shows."""
        return round(max(2.0, 98 * count / self.tallest), 2) if count else 0
