"""Compares what the forecast says of each object with what the test expects of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial

from cleaner.api.cleaner import Cleaner
from cleaner.api.documents import Document
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Ref
from cleaner.api.times import format_time
from cleaner.forecast.fates import Fate
from cleaner.testing.case import Case, Expected
from cleaner.testing.causes import how, why_not
from cleaner.testing.cautions import cautions
from cleaner.testing.doubts import doubts
from cleaner.testing.playing import Playing
from cleaner.testing.result import Code, Course, Failure, Result

_Differences = Iterator[tuple[Code, str]]


def check(document: Document, case: Case, cleaners: list[Cleaner]) -> Result:
    playing = Playing(case, cleaners)
    try:
        _play(playing)
        failures, warnings = list(_failures(playing)), list(dict.fromkeys(cautions(playing)))
    except CleanerError as error:
        message = f"nothing was checked: {error}"
        failures, warnings = [Failure(code="NotPlayed", location=document.locate(("cleaners",)), message=message)], []
    return Result(
        file=document.file,
        name=case.test.metadata.name if case.test.metadata else None,
        result="Failed" if failures else "Passed",
        expectations=len(case.expected),
        failures=failures,
        warnings=warnings,
    )


def _play(playing: Playing) -> None:
    """Raises unless every Cleaner can be played, since any of them could change any object's fate."""
    for name, cleaner in playing.cleaners.items():
        if any(selector.metric_source for selector in cleaner.spec.resource_policy_set.resource_selectors):
            raise CleanerError(f"Cleaner {name} has a metricSource, and a test asks no server; try it with scan")
    if errors := playing.forecast.errors | playing.forecast.invalid:
        raise CleanerError("; ".join(f"Cleaner {name} could not be played: {why}" for name, why in errors.items()))


def _failures(playing: Playing) -> Iterator[Failure]:
    case, forecast, doubted = playing.case, playing.forecast, doubts(playing)
    changes = defaultdict[str, list[Fate]](list)
    for change in (fate for fate in forecast.transforms if not fate.hold):
        changes[change.resource.key].append(change)
    for key in case.expected | case.subjects:
        subject, expected = case.subjects[key], case.expected.get(key)
        ref, location = subject.ref, (expected or subject).location
        failure = partial(Failure, resource=ref, expected=_course(expected) if expected else None)
        if doubt := doubted.get(key):
            location = subject.location if doubt.code == "NoCreationTimestamp" else location
            yield failure(code=doubt.code, location=location, message=f"{ref}: {doubt.text}")
            continue
        fate, actual = forecast.deletion_of(ref), Course(transformed_at=_times(changes[key]) or None)
        if fate:
            actual.goes_at, actual.goes_with = fate.at, fate.goes_with
        for code, text in (*_deletion(playing, ref, expected, fate), *_changes(playing, ref, expected, changes[key])):
            yield failure(code=code, location=location, message=f"{ref} {text}", actual=actual)


def _course(expected: Expected) -> Course:
    one = expected.expectation
    along = next(iter(expected.goes_with), None)
    return Course(goes_at=one.deletion, goes_with=along, transformed_at=one.transforms or None)


def _deletion(playing: Playing, ref: Ref, expected: Expected | None, fate: Fate | None) -> _Differences:
    wanted, along = (expected.expectation.deletion, expected.goes_with) if expected else (None, ())
    if wanted is None:
        if fate:
            yield "Goes", f"{'should stay' if expected else 'is not listed'}, but goes {how(playing, fate)}"
        return
    should = f"should go at {format_time(wanted)}" + (f" with {along[0]}" if along else "")
    if fate is None:
        yield "Stays", f"{should}, but stays: {why_not(playing, ref, deletes=True)}{_leader(playing, along)}"
    elif fate.at != wanted:
        yield "WrongTime", f"{should}, but goes {how(playing, fate)}"
    elif along and (fate.goes_with and fate.goes_with.key) not in {one.key for one in along}:
        yield "WrongOwner", f"{should}, but goes {'' if fate.goes_with else 'by itself '}{how(playing, fate)}"


def _leader(playing: Playing, along: Sequence[Ref]) -> str:
    """What becomes of the object that it should have gone with."""
    if not along:
        return ""
    if fate := playing.forecast.deletion_of(along[0]):
        advice = "check its ownerReferences and the propagation policy"
        return f". {along[0]} goes at {format_time(fate.at)} and leaves it behind; {advice}"
    return f". {along[0]} stays too: {why_not(playing, along[0], deletes=True)}"


def _changes(playing: Playing, ref: Ref, expected: Expected | None, fates: list[Fate]) -> _Differences:
    wanted = expected.expectation.transforms if expected else []
    if wanted == _times(fates):
        return
    should = f"should be transformed at {' and '.join(map(format_time, wanted))}"
    actual = " and ".join(how(playing, fate) for fate in fates)
    if not wanted:
        yield "Transformed", f"{'has no transformedAt' if expected else 'is not listed'}, but is transformed {actual}"
    elif fates:
        yield "WrongTime", f"{should}, but is transformed {actual}"
    else:
        yield "NotTransformed", f"{should}, but is not: {why_not(playing, ref, deletes=False)}"


def _times(fates: list[Fate]) -> list[datetime]:
    return sorted({fate.at for fate in fates})
