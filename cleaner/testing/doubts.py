"""Finds the objects whose fate the forecast cannot tell. No expectation about them passes."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, islice, takewhile
from random import Random
from typing import Literal, NamedTuple

from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.api.report import Entry
from cleaner.api.times import format_time
from cleaner.forecast.future import Changes, Future
from cleaner.kube.manifests import Manifests
from cleaner.plan.candidates import select
from cleaner.testing.playing import Playing

# A rule that reads the clock in a way that the forecast cannot follow is asked in up to this many of its runs.
PROBES = 60
MOST_RUNS = 100_000
_LONG_AGO = "1970-01-01T00:00:00Z"


class Doubt(NamedTuple):
    code: Literal["NoCreationTimestamp", "RuleFailed", "Uncertain"]
    text: str


def doubts(playing: Playing) -> dict[str, Doubt]:
    """By key, the first doubt about each object."""
    found: dict[str, Doubt] = {}
    for key, doubt in chain(_undated(playing), _uncertain_holds(playing), _unforeseen(playing)):
        found.setdefault(key, doubt)
    return found


def follows_the_clock(cleaner: Cleaner) -> bool:
    """Of a Cleaner whose later matches the forecast does not know: whether time alone may change them."""
    policy = cleaner.spec.resource_policy_set
    scripts = [policy.aggregated_selection, *(one.evaluate for one in policy.resource_selectors)]
    return any(re.search(r"\bos\b", text or "") for text in scripts) or any(
        re.search(r"\bage\b", one.where or "") for one in policy.resource_selectors
    )


def _undated(playing: Playing) -> Iterator[tuple[str, Doubt]]:
    """An object needs a creationTimestamp if it is judged differently when it is given a very old or a new one."""
    case = playing.case
    lacking = [key for key, one in case.subjects.items() if not one.obj["metadata"].get("creationTimestamp")]
    for time in (_LONG_AGO, format_time(case.now)) if lacking else ():
        dated = Manifests(_created(one.obj, time) for one in case.subjects.values())
        for name in playing.cleaners:
            before, after = playing.entries(name), playing.entries(name, source=dated)
            text = f"it has no metadata.creationTimestamp, which Cleaner {name} needs to judge it; add one"
            changed = (key for key in lacking if _verdict(before.get(key)) != _verdict(after.get(key)))
            yield from ((key, Doubt("NoCreationTimestamp", text)) for key in changed)


def _created(obj: Obj, time: str) -> Obj:
    return obj | {"metadata": obj["metadata"] | {"creationTimestamp": obj["metadata"].get("creationTimestamp") or time}}


def _verdict(entry: Entry | None) -> object:
    return entry and (entry.code, entry.reason)


def _uncertain_holds(playing: Playing) -> Iterator[tuple[str, Doubt]]:
    forecast = playing.forecast
    for fate in chain(*(fates.values() for fates in forecast.by_cleaner.values()), forecast.maybe.values()):
        gone = forecast.deletion_of(fate.resource)
        if fate.hold and fate.hold.code == "RuleFailed":
            yield fate.resource.key, Doubt("RuleFailed", f"Cleaner {fate.cleaner} cannot judge it: {fate.hold.text}")
        elif fate.hold and fate.hold.uncertain and not (gone and gone.at <= fate.at):
            text = f"Cleaner {fate.cleaner} may delete it from {format_time(fate.at)} on: {fate.hold.text}"
            yield fate.resource.key, Doubt("Uncertain", text)
    # The forecast records one fate for each object and Cleaner, so a deletion with an owner hides a failed rule.
    for name in playing.cleaners:
        for key, entry in playing.entries(name).items():
            if entry.code == "RuleFailed":
                yield key, Doubt("RuleFailed", f"Cleaner {name} cannot judge it: the rule fails on it: {entry.reason}")


def _unforeseen(playing: Playing) -> Iterator[tuple[str, Doubt]]:
    """The forecast takes a script's first answer to last. This asks again later, without the objects gone by then."""
    case, forecast = playing.case, playing.forecast
    for name, why in forecast.blind.items():
        with playing.context(name) as context:
            cause = select(context).unforeseeable
        if not cause or cause not in why:  # The forecast gave up on it part of the way.
            raise CleanerError(f"Cleaner {name} could not be played to the end: {why}")
        first, fates = playing.entries(name), forecast.by_cleaner.get(name, {})
        cleaner = playing.cleaners[name]
        for time in _probed_runs(cleaner, case.now, case.until) if follows_the_clock(cleaner) else [case.until]:
            gone = {key for key, fate in forecast.going.items() if fate.at < time}
            later = playing.entries(name, time, Future(case.manifests, Changes(gone)))
            for key, entry in later.items():
                if entry.state != "Kept" and key not in fates and (key not in first or entry.code == "RuleFailed"):
                    yield key, _changes(name, cause, "does not match it at first, but may", time)
            for key in first.keys() - later.keys() - gone:
                if (fate := fates.get(key)) and not fate.goes_with and time <= fate.at:
                    yield key, _changes(name, cause, "matches it at first, but does not", time)


def _probed_runs(cleaner: Cleaner, now: datetime, until: datetime) -> list[datetime]:
    """With too many runs it takes some at random, since even steps can all fall on one time of day."""
    runs = list(
        takewhile(lambda time: time <= until, islice(cleaner.schedule.times(now, cleaner.anchor(now)), MOST_RUNS))
    )
    return runs if len(runs) <= PROBES else sorted({runs[0], runs[-1], *Random(0).sample(runs, PROBES - 2)})


def _changes(name: str, cause: str, words: str, time: datetime) -> Doubt:
    advice = "the forecast cannot follow that, so test each answer with its own now and fewer days"
    return Doubt("Uncertain", f"Cleaner {name} selects by {cause} that {words} at {format_time(time)}; {advice}")
