"""Warns of what makes a test prove less than it seems to."""

from collections.abc import Iterator

from cleaner.api.objects import meta_of
from cleaner.selection.offline import offline_warnings
from cleaner.testing.case import Case
from cleaner.testing.causes import why_idle
from cleaner.testing.doubts import PROBES, follows_the_clock
from cleaner.testing.playing import Playing


def cautions(playing: Playing) -> Iterator[str]:
    case = playing.case
    if all(cleaner.spec.action == "Scan" for cleaner in playing.cleaners.values()):
        yield "every Cleaner is a Scan, which deletes nothing, so stays cannot fail; add playScans: true"
    for name, cleaner in playing.cleaners.items():
        if idle := why_idle(playing, name):
            yield f"Cleaner {name} acts on nothing in this test: {idle}"
        if name in playing.forecast.blind and follows_the_clock(cleaner):
            yield f"Cleaner {name}: {playing.forecast.blind[name]}; its rule was asked again in at most {PROBES} runs"
        warnings = (*playing.first_scan(name).warnings, *offline_warnings(cleaner, case.manifests, None))
        yield from (f"Cleaner {name}: {warning}" for warning in warnings)
    yield from _untied_owners(case)


def _untied_owners(case: Case) -> Iterator[str]:
    """An owner with a UID is found only by that UID."""
    by_place = {one.ref.place: one.ref for one in case.subjects.values()}
    for one in case.subjects.values():
        for owner in meta_of(one.obj).owners:
            found = by_place.get(owner.place) or by_place.get((*owner.group_kind, "", owner.name))
            if found and found.uid and found.uid != owner.uid:
                yield f"{one.location} {one.ref} does not go with {found}, whose uid is not in its ownerReference"
