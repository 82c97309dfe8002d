"""Prints Reports."""

import sys
from collections.abc import Mapping, Sequence
from difflib import unified_diff
from typing import Any

import orjson

from cleaner.api.documents import to_yaml
from cleaner.api.objects import Obj
from cleaner.api.report import Entry, Report, summarise
from cleaner.api.text import plain
from cleaner.api.times import format_time
from cleaner.cli import terminal
from cleaner.cli.options import Format
from cleaner.cli.tables import print_table
from cleaner.policy.key import CleanerKey
from cleaner.run.outcome import describe

_HEADER = ("KIND", "NAMESPACE", "NAME", "STATE", "SEEN", "DUE", "REASON", "MESSAGE")


def print_data(value: Any, output: Format) -> None:
    if output == Format.json:
        sys.stdout.flush()
        sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    else:
        print(to_yaml([value]), end="")


def print_reports(reports: Sequence[Report], output: Format) -> None:
    if output == Format.table:
        for number, report in enumerate(reports):
            print("\n" * bool(number), end="")
            _print_report(report)
    elif len(reports) == 1:
        print_data(reports[0].dump(), output)
    else:
        print_data({"apiVersion": "v1", "kind": "List", "items": [report.dump() for report in reports]}, output)


def print_differences(report: Report, originals: Mapping[str, Obj]) -> None:
    for entry in report.entries:
        if entry.transformed:
            before, after = (to_yaml([obj]).splitlines() for obj in (originals[entry.resource.key], entry.transformed))
            lines = list(unified_diff(before, after, str(entry.resource), "after the Transform", lineterm=""))
            if lines:
                print("", *map(plain, lines), sep="\n")


def _print_report(report: Report) -> None:
    spec = report.spec
    when = f" at {format_time(spec.run_time)}" if spec.run_time else ""
    print(
        f"{CleanerKey.of_report(report)} ({spec.action}{when}): {describe(spec.summary or summarise(report.entries))}"
    )
    if report.entries:
        columns = zip(_HEADER, *map(_row, report.entries), strict=True)
        header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
        print_table(header, [[cell or "-" for cell in row] for row in rows])
    if spec.terminating:
        print()
        waiting = [(str(one.resource), format_time(one.since), one.reason) for one in spec.terminating]
        print_table(("STILL TERMINATING", "SINCE", "REASON"), waiting)
    if others := spec.also_selected_by:
        terminal.complain(
            "note", f"{report.name}: these Cleaners select the same kinds, and may delete sooner: {', '.join(others)}"
        )


def _row(entry: Entry) -> tuple[str, ...]:
    ref, due = entry.resource, format_time(entry.delete_after) if entry.delete_after else ""
    due += f" with {entry.goes_with}" if entry.goes_with else ""
    due += f" by {entry.deleted_by}" if entry.deleted_by else ""
    due += f" if {entry.assumes}" if entry.assumes else ""
    names = ref.kind, ref.namespace or "", ref.name
    return *names, entry.state, str(entry.occurrences), due, entry.reason or "", entry.message or ""
