"""Says why an object is deleted or transformed when it is, or why it is not."""

from collections.abc import Iterator

from cleaner.api.objects import Ref
from cleaner.api.times import format_time, parse_time
from cleaner.forecast.fates import Fate
from cleaner.selection.one_object import match_or_why_not
from cleaner.testing.playing import Playing


def how(playing: Playing, fate: Fate) -> str:
    """The run, with the settings that decide its time, and what the object matched."""
    spec = playing.cleaners[fate.cleaner].spec
    settings = {"schedule": f'"{spec.schedule}"', "timeZone": spec.time_zone, **spec.conditions.dump()}
    settings |= {"occurrenceThreshold": spec.occurrence_threshold, "windows": spec.windows and "set"}
    listed = ", ".join(f"{name}: {value}" for name, value in settings.items() if value is not None)
    entry = playing.entries(fate.cleaner).get(fate.resource.key)
    matched = f"; it matches: {entry.message}" if entry and entry.message and not fate.goes_with else ""
    return f"{_when(fate)}, by Cleaner {fate.cleaner} ({listed}){matched}"


def why_not(playing: Playing, ref: Ref, *, deletes: bool) -> str:
    """What each Cleaner that could delete it, or else transform it, does instead."""
    return "; ".join(_causes(playing, ref, deletes)) or "no Cleaner selects its kind"


def why_idle(playing: Playing, name: str) -> str | None:
    """Why that Cleaner can act on no object at all, if it cannot."""
    case, cleaner = playing.case, playing.cleaners[name]
    first, reviewed = cleaner.next_run(case.now), cleaner.spec.conditions.reviewed_at
    if cleaner.spec.suspend:
        return "it is suspended"
    if first is None or first > case.until:
        return f"it has no run by {format_time(case.until)}; raise days"
    if reviewed and parse_time(reviewed) < first:
        return f"it acts only on what it saw by reviewedAt, {reviewed}; set now so that its first run is no later"
    return None


def _when(fate: Fate) -> str:
    return f"at {format_time(fate.at)}" + (f" with {fate.goes_with}" if fate.goes_with else "")


def _causes(playing: Playing, ref: Ref, deletes: bool) -> Iterator[str]:
    for name in playing.cleaners:
        fate = playing.forecast.by_cleaner.get(name, {}).get(ref.key)
        if fate := fate or playing.longer_forecast.by_cleaner.get(name, {}).get(ref.key):
            yield _instead(playing, fate, deletes)
        elif kept := playing.longer_forecast.kept.get(name, {}).get(ref.key):
            yield f"Cleaner {name} keeps it: {kept.text}"
        elif cause := _by_itself(playing, name, ref):
            yield cause


def _instead(playing: Playing, fate: Fate, deletes: bool) -> str:
    verb, late = "delete" if fate.deletes else "transform", fate.at > playing.case.until
    after_end = f", which is after the test ends at {format_time(playing.case.until)} (raise days)" * late
    if fate.hold is None:
        expect = f", so expect {'goesAt' if fate.deletes else 'transformedAt'}" * (fate.deletes != deletes)
        return f"Cleaner {fate.cleaner} {verb}s it {_when(fate)}{after_end}{expect}"
    hint = "; to play it as if it acted, add playScans: true to the test" * (fate.hold.code == "Scan")
    return f"Cleaner {fate.cleaner} would {verb} it {_when(fate)}{after_end}, but {fate.hold.text}{hint}"


def _by_itself(playing: Playing, name: str, ref: Ref) -> str | None:
    if ref.key in playing.longer_forecast.overtaken.get(name, ()):
        return f"Cleaner {name} matches it, but another deletes it first"
    if entry := playing.entries(name).get(ref.key) or playing.entries(name, playing.case.until).get(ref.key):
        if entry.state == "Kept":
            return f"Cleaner {name} keeps it: {entry.reason}"
        return f"Cleaner {name} matches it, but does not act: {why_idle(playing, name) or entry.reason}"
    subject = playing.case.subjects[ref.key]
    with playing.context(name) as context:
        found = match_or_why_not(context.reading, subject.kind, subject.obj)
    return f"Cleaner {name} does not match it: {found}" if found and isinstance(found, str) else None
