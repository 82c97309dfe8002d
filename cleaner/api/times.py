"""Parses and formats times and durations as users write them. Every time is an aware datetime in UTC."""

import re
from datetime import UTC, datetime, timedelta

from dateutil.parser import isoparse

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SECONDS |= {"d": 86_400, "w": 604_800}
_TERM = re.compile(rf"(\d+\.?\d*|\.\d+)({'|'.join(sorted(_SECONDS, key=len, reverse=True))})", re.ASCII)
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d))?", re.ASCII)
LONGEST = timedelta(days=365 * 290)  # Go's own limit, near enough.


def parse_duration(text: str) -> timedelta:
    """A Go duration, with `d` and `w` as further units."""
    rest = text.strip().removeprefix("+")
    if rest.startswith("-"):
        raise ValueError(f"{text!r} is negative; write a duration such as 90s, 1h30m or 7d")
    if not rest or len(rest) > 100 or _TERM.sub("", rest):
        raise ValueError(f"{text!r} is not a duration; give each number a unit (s, m, h, d, w), as in 1h30m or 7d")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _TERM.findall(rest))
    if seconds > LONGEST.total_seconds():
        raise ValueError(f"{text!r} is too long; the limit is 290 years")
    return timedelta(seconds=seconds)


def format_duration(span: timedelta) -> str:
    """The two largest units, rounded down: 3d4h, 1m30s."""
    left, terms = max(0, int(span.total_seconds())), list[str]()
    for unit in "dhms":
        number, left = divmod(left, int(_SECONDS[unit]))
        if number or terms:
            terms.append(f"{number}{unit}" if number else "")
    return "".join(terms[:2]) or "0s"


def parse_time(text: str) -> datetime:
    """An RFC 3339 time, or a date, which means 00:00 UTC."""
    spelt = text.strip().upper()
    try:
        if not _TIME.fullmatch(spelt):
            raise ValueError
        time = isoparse(spelt)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a time; write a date (2027-04-30) or a time with its zone (2027-04-30T15:00:00Z)"
        ) from None


def server_time(text: object) -> datetime | None:
    """Parses a time that the API server wrote, or returns None. It is many times faster than `parse_time`."""
    try:
        time = datetime.fromisoformat(text)  # type: ignore[arg-type]
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def creation_time(text: object) -> datetime | None:
    """None also for a year in which nothing was created. Go writes year 1 for "not set", which would pass any age."""
    time = server_time(text)
    return time if time and 1970 <= time.year <= 8000 else None


def format_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")[:-6] + "Z"


def utc_now() -> datetime:
    """Now, in whole seconds like the API server's times."""
    return datetime.now(UTC).replace(microsecond=0)
