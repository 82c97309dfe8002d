"""Warns about windows that probably do not do what their author meant, or that are closed during a Scan."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import Problem
from cleaner.api.windows import parse_weekly
from cleaner.policy.brakes import Brakes

_TICK = timedelta(microseconds=1)


def window_problems(cleaner: Cleaner, now: datetime) -> Iterator[Problem]:
    if (windows := cleaner.spec.windows) is None:
        return
    for index, (first, second) in enumerate(pairwise(map(parse_weekly, windows.allow))):
        # Unquoted, YAML reads [Sat,Sun 09:00-16:00] as two entries, and the first opens all of Saturday.
        if first.days and not first.minutes and second.minutes and (len(first.days) == 1 or not second.days):
            days, following = (text.strip() for text in windows.allow[index : index + 2])
            advice = f"put it in one quoted entry with {following}, or write {days} 00:00-24:00"
            yield Problem(("spec", "windows", "allow", index), f"{days} is open all day; {advice}")
    if never := _never_acts(cleaner, now):
        yield Problem(("spec", "windows"), never)


def run_window_warnings(cleaner: Cleaner, now: datetime, *, scan: bool) -> list[str]:
    """A Scan's due entries stay Due outside the windows, so it warns that a run would not act on them."""
    closed = Brakes(cleaner, {}).hold(now) if scan else None
    notes = [f"a run at this time would act on nothing: {closed}"] if closed else []
    return [*notes, *map(str, window_problems(cleaner, now))]


def first_run_in_window(cleaner: Cleaner, now: datetime, anchor: datetime) -> datetime | None:
    return Brakes(cleaner, {}).first_open_run(lambda time: cleaner.schedule.next(time - _TICK, anchor), now + _TICK)


def _never_acts(cleaner: Cleaner, now: datetime) -> str | None:
    brakes = Brakes(cleaner, {})
    if brakes.opens(now) is None:
        return "they never open again, so no run acts; check deny"
    if cleaner.schedule.every and cleaner.metadata.creation_timestamp is None:
        closes = brakes.closes(now) or now
        anchors = (closes + timedelta(hours=hours) for hours in range(24))
        if any(first_run_in_window(cleaner, now, anchor) is None for anchor in anchors):
            return "@every counts from the Cleaner's creation, so it may be that no run falls in a window; use cron"
    elif first_run_in_window(cleaner, now, cleaner.anchor(now)) is None:
        return "no scheduled run falls in a window, so only a run that is asked for can act; change either"
    return None
