"""Parses a Cleaner's schedule and computes its run times. cronsim does the work, adapted here to CronJob syntax."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from heapq import merge
from itertools import groupby
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from cleaner.api.errors import did_you_mean
from cleaner.api.times import parse_duration

DESCRIPTORS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_ZONE_PREFIX = re.compile(r"(?:CRON_)?TZ=(\S*)\s*")
_LEAP_YEAR = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Schedule:
    zone: ZoneInfo
    fields: tuple[str, ...] = ()
    every: timedelta | None = None

    def times(self, after: datetime, anchor: datetime) -> Iterator[datetime]:
        """The run times later than `after`. `@every` counts from `anchor`, the Cleaner's creation."""
        if self.every:
            time = after - (after - anchor) % self.every
            while (time := time + self.every).year < 9000:
                yield time
            return
        local = after.astimezone(self.zone)
        streams = [(time.astimezone(UTC) for time in CronSim(line, local)) for line in self.lines()]
        yield from (time for time, _ in groupby(merge(*streams)) if time > after)

    def next(self, after: datetime, anchor: datetime) -> datetime | None:
        return next(self.times(after, anchor), None)

    def latest(self, after: datetime, now: datetime, anchor: datetime) -> datetime | None:
        """The last run time in (after, now], so that missed times collapse into one."""
        window = self.every or timedelta(minutes=1)
        while True:
            start, found = max(after, now - window), None
            for time in self.times(start, anchor):
                if time > now:
                    break
                found = time
            if found or start == after:
                return found
            window *= 8

    def lines(self) -> list[str]:
        """Returns cron lines for cronsim.

        When both day fields are restricted, even by `*/2`, Kubernetes runs if either matches. cronsim would require
        both, so it gets one line for each.
        """
        minute, hour, day, month, weekday = self.fields
        if {day, weekday} & {"*", "*/1"}:
            return [" ".join(self.fields)]
        return [f"{minute} {hour} {day} {month} *", f"{minute} {hour} * {month} {weekday}"]


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones()) or "; write one such as Europe/Berlin"
        raise ValueError(f"{name!r} is not a time zone{hint}") from None


def parse_schedule(text: str, time_zone: str | None = None) -> Schedule:
    line = text.strip()
    if prefix := _ZONE_PREFIX.match(line):
        if time_zone and time_zone != prefix[1]:
            raise ValueError(f"it names the zone {prefix[1]} but timeZone is {time_zone}; keep one of them")
        time_zone, line = prefix[1], line[prefix.end() :]
    zone = parse_zone("UTC" if time_zone is None else time_zone)
    if line.startswith("@every"):
        every = parse_duration(line.removeprefix("@every"))
        if every < timedelta(seconds=1):
            raise ValueError("@every needs at least 1s")
        return Schedule(zone, every=timedelta(seconds=int(every.total_seconds())))
    fields = tuple(DESCRIPTORS.get(line.lower(), line).replace("?", "*").split())
    if len(fields) != 5:
        hint = did_you_mean(line, DESCRIPTORS) or "; write five fields (0 3 * * *), @daily or @every 90s"
        raise ValueError(f"{text!r} is not a schedule{hint}")
    schedule = Schedule(zone, fields)
    try:
        first = schedule.next(_LEAP_YEAR, _LEAP_YEAR)
    except CronSimError as error:
        raise ValueError(f"{text!r}: {str(error).lower()}; the fields are minute, hour, day, month, weekday") from None
    if first is None:
        raise ValueError(f"{text!r} never comes; check its day and month")
    return schedule
