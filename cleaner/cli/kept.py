"""Prints what markers have kept longest, for `cleaner report --kept`."""

from collections.abc import Sequence
from datetime import datetime

from cleaner.api.objects import Obj
from cleaner.api.text import counted
from cleaner.api.times import format_duration, format_time
from cleaner.cli.forecasts import dump_ref, print_rows, ref_cells
from cleaner.cli.options import Format
from cleaner.cli.show import print_data
from cleaner.policy.kept_since import KeptEntry

_HEADER = ("KEPT FOR", "KIND", "NAMESPACE", "NAME", "CLEANER", "OWNER", "MARKER", "ON", "UNTIL", "REASON")


def print_kept(kept: Sequence[KeptEntry], now: datetime, output: Format) -> None:
    if output != Format.table:
        print_data({"items": list(map(_dump, kept))}, output)
    elif kept:
        print_rows(f"Markers keep {counted(len(kept), 'match', 'matches')}:", _HEADER, [_row(one, now) for one in kept])
    else:
        print("No marker keeps anything that these Reports list.")


def _row(one: KeptEntry, now: datetime) -> tuple[str, ...]:
    entry, since, by = one.entry, one.since, one.entry.kept_by
    span = "at least " * since.at_least + format_duration(now - min(since.time, now)) if since else "not known"
    until = format_time(entry.kept_until) if entry.kept_until else ""
    marker = (by.marker, str(by.resource or "itself"), until, "") if by else ("", "", until, entry.reason or "")
    return span, *ref_cells(entry.resource), one.cleaner, entry.owner or "", *marker


def _dump(one: KeptEntry) -> Obj:
    entry, since, by = one.entry, one.since, one.entry.kept_by
    return {
        "resource": dump_ref(entry.resource),
        "cleaner": one.cleaner,
        "owner": entry.owner,
        "keptSince": since and format_time(since.time),
        "keptEarlier": since is None or since.at_least,
        "keptUntil": entry.kept_until and format_time(entry.kept_until),
        "marker": by and by.marker,
        "markedObject": by and dump_ref(by.resource or entry.resource),
        "reason": entry.reason,
    }
