"""The overview's counts of deletions, and its chart of them by day."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from cleaner.web.due import Due

DAYS = 28


@dataclass
class Day:
    date: date
    firm: int = 0
    held: int = 0  # They are due, but something holds them back or makes the date unsure.

    @property
    def total(self) -> int:
        return self.firm + self.held


class Chart:
    def __init__(self, due: Due, now: datetime) -> None:
        today = due.day_of(now)
        self.days = [Day(today + timedelta(days=number)) for number in range(DAYS)]
        self.later = self.within_day = self.within_week = 0
        for (time, firm), count in due.times.items():
            number = (due.day_of(time) - today).days
            if number >= DAYS:
                self.later += count * firm
            elif firm:
                self.days[number].firm += count
                self.within_day += count * (time - now <= timedelta(days=1))
                self.within_week += count * (time - now <= timedelta(days=7))
            else:
                self.days[number].held += count
        self.tallest = max(day.total for day in self.days)

    def length(self, count: int) -> float:
        """In percent. One object beside thousands still shows."""
        return round(max(2.0, 98 * count / self.tallest), 2) if count else 0
