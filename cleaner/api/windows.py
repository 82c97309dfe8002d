"""The Cleaner's `windows`, and the parsers for weekly windows and for periods such as a freeze."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, NamedTuple

from pydantic import Field

from cleaner.api.model import Written, readable_by
from cleaner.api.text import plain

DAY = 24 * 60  # In minutes.
# Periods are cut to these limits, so that no time zone takes a time out of the range of datetime.
ALWAYS = datetime(1970, 1, 1, tzinfo=UTC)
FOREVER = datetime(9000, 1, 1, tzinfo=UTC)

_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DASH = r"\s*[-\u2013]\s*"  # Text copied from a document often has an en dash.
_WINDOW = re.compile(rf"(?P<days>\D*?)\s*(?:(?P<start>[0-9]+:[0-9]{{2}}){_DASH}(?P<end>[0-9]+:[0-9]{{2}}))?")
_BOUND = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:?\d\d)?)?", re.ASCII)
_LONGEST_WINDOW = 200


class Weekly(NamedTuple):
    days: frozenset[int] | None  # The days on which it starts, with Monday as 0. None for every day.
    minutes: tuple[int, int] | None  # From that day's midnight, so the end may exceed a day. None for all day.


class Period(NamedTuple):
    start: datetime
    end: datetime  # The first moment after it.


def parse_weekly(text: str) -> Weekly:
    found = _WINDOW.fullmatch(text.strip()) if len(text) <= _LONGEST_WINDOW else None
    if not found or not (found["days"] or found["start"]):
        raise ValueError(f"{plain(text, 100)!r} is not a window; write days, times or both, as in Mon-Fri 09:00-16:00")
    days = frozenset(day for term in found["days"].split(",") for day in _days(term)) if found["days"] else None
    return Weekly(days, _minutes(found["start"], found["end"]) if found["start"] else None)


def _days(term: str) -> list[int]:
    first, last = (_day(name) for name in (re.split(_DASH, term, maxsplit=1) * 2)[:2])
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]


def _day(text: str) -> int:
    name = text.strip().lower()
    for number, full in enumerate(_DAY_NAMES):
        if len(name) >= 3 and full.startswith(name):
            return number
    raise ValueError(f"{text.strip()!r} is not a day; write Mon, Tue, Wed, Thu, Fri, Sat or Sun, as in Mon-Wed,Fri")


def _minutes(start_text: str, end_text: str) -> tuple[int, int]:
    start, end = _minute(start_text), _minute(end_text)
    if start == DAY:
        raise ValueError("a window cannot start at 24:00; write 00:00 of the next day")
    if start == end:
        raise ValueError(f"it starts and ends at {start_text}; for a whole day write 00:00-24:00")
    if end < start < 13 * 60 and len(end_text) < len("00:00"):
        # 9:00-5:00 nearly always means an afternoon, and would open the night.
        raise ValueError(f"{start_text}-{end_text} ends the next morning; use the 24-hour clock, or write 0{end_text}")
    return start, end if end > start else end + DAY


def _minute(text: str) -> int:
    hours, minutes = map(int, text.split(":"))
    if minutes > 59 or hours * 60 + minutes > DAY:
        raise ValueError(f"{text!r} is not a time of day; write one from 00:00 to 24:00")
    return hours * 60 + minutes


def parse_period(start: str, end: str, zone: tzinfo) -> Period:
    """A date at the end is included. A time that daylight saving repeats or skips gives the longer period."""
    period = Period(min(_readings(start, zone)), max(_readings(end, zone, days_after_a_date=1)))
    if period.end <= period.start:
        raise ValueError(f"it ends ({end.strip()}) before it has begun ({start.strip()}); check both")
    return period


def _readings(text: str, zone: tzinfo = UTC, days_after_a_date: int = 0) -> list[datetime]:
    spelt = text.strip().upper()
    try:
        if not (found := _BOUND.fullmatch(spelt)):
            raise ValueError
        time = datetime.fromisoformat(spelt)
    except ValueError:
        raise ValueError(
            f"{plain(text, 100)!r} is not a time; write 2027-12-20, 2027-12-20T18:00 or 2027-12-20T18:00:00Z"
        ) from None
    if not ALWAYS.year <= time.year < FOREVER.year:
        return [ALWAYS if time.year < ALWAYS.year else FOREVER]
    if not found["time"]:
        time += timedelta(days=days_after_a_date)
    return [time.replace(tzinfo=time.tzinfo or zone, fold=fold).astimezone(UTC) for fold in (0, 1)]


def parse_freeze(text: str) -> list[Period]:
    """Reads START/END, START/END and so on. Dates, and times without a zone, are in UTC."""
    terms = [term.strip() for term in re.split(r"[,\n]", text) if term.strip()]
    periods = []
    for term in terms or [""]:
        start, slash, end = term.partition("/")
        if not slash:
            raise ValueError(f"{plain(term, 100)!r} is not a period; write one such as 2027-12-20/2028-01-03")
        periods.append(parse_period(start, end, UTC))
    return periods


Bound = Annotated[str, readable_by(_readings)]


class Denial(Written):
    start: Bound = Field(alias="from")
    """When it begins: a date or a time such as 2027-12-20T18:00, in the Cleaner's time zone, or an RFC 3339 time."""
    until: Bound
    """When it ends, written likewise. A date includes that whole day."""
    reason: str | None = None
    """Why, for Reports and messages."""

    def period(self, zone: tzinfo) -> Period:
        return parse_period(self.start, self.until, zone)


class Windows(Written):
    allow: list[Annotated[str, readable_by(parse_weekly)]] = Field(default=[], max_length=50)
    """Act only in these: days, times or both, as in Mon-Fri 09:00-16:00, Sat,Sun or 22:00-06:00. Default: any time."""
    deny: list[Denial] = Field(default=[], max_length=100)
    """Never act in these periods, whatever allow says."""
