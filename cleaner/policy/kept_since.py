"""Carries the time since which each entry has been Kept from one Report to the next, and orders entries by it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from cleaner.api.report import Entry, Report, ReportSpec


class Since(NamedTuple):
    time: datetime
    at_least: bool  # It may have been Kept for longer, under a release that did not record the time.


class KeptEntry(NamedTuple):
    cleaner: str
    entry: Entry
    since: Since | None  # None if the Report does not even say when it ran.


KeptBefore = Mapping[str, Since]  # By `Ref.key`.


def kept_before(before: ReportSpec) -> KeptBefore:
    return {entry.resource.key: since for entry in before.resource_info if (since := _since(entry, before.run_time))}


def set_kept_since(entries: Iterable[Entry], before: KeptBefore, now: datetime | None) -> None:
    """A run in which the rule fails on a kept object does not start the count again."""
    for entry in entries:
        if entry.state in ("Kept", "Unknown") and (since := before.get(entry.resource.key)):
            entry.kept_since, entry.kept_earlier = since.time, since.at_least or None
        elif entry.state == "Kept":
            entry.kept_since = now


def kept_longest(reports: Iterable[tuple[str, Report]]) -> list[KeptEntry]:
    """What markers keep, from each Report with its Cleaner's name. An object is listed for each Cleaner."""
    found = [
        KeptEntry(name, entry, _since(entry, report.spec.run_time))
        for name, report in reports
        for entry in report.entries
        if entry.state == "Kept" and _may_be_marked(entry)
    ]
    return sorted(found, key=_order)


def _may_be_marked(entry: Entry) -> bool:
    """An entry from before `keptSince` has no `keptBy` either, so only its code can tell."""
    return bool(entry.kept_by) or (not entry.kept_since and entry.code in ("Marker", "Dependent", None))


def _since(entry: Entry, run_time: datetime | None) -> Since | None:
    if entry.kept_since and entry.state in ("Kept", "Unknown"):
        return Since(entry.kept_since, bool(entry.kept_earlier))
    return Since(run_time, at_least=True) if entry.state == "Kept" and run_time else None


def _order(one: KeptEntry) -> tuple[object, ...]:
    since = (one.since.time.timestamp(), not one.since.at_least) if one.since else (0, False)
    return *since, one.entry.resource.place, one.cleaner
