"""`cleaner scan --library`: prints what the ready-made Cleaners find."""

from collections import Counter, defaultdict
from datetime import datetime
from itertools import islice

from cleaner.api.errors import CleanerError
from cleaner.api.quantity import format_quantity
from cleaner.api.text import counted, plain
from cleaner.cli import terminal
from cleaner.cli.options import Format
from cleaner.cli.show import print_reports
from cleaner.cli.tables import print_table
from cleaner.kube.source import Source
from cleaner.library.sweep import Sweep, sweep
from cleaner.library.waste import Heap, Waste, tally

NAMES_SHOWN = 2
REASONS_SHOWN = 5
CAUSE_LENGTH = 250
_FORBIDDEN = "listing their kinds across namespaces is forbidden to you; see kubectl auth can-i --list"


def scan_library(
    source: Source, now: datetime, output: Format, operator_namespace: str | None, namespace: str | None = None
) -> None:
    with terminal.progress() as progress:
        found = sweep(source, now, operator_namespace, progress, namespace)
        waste = tally(found)
    _warn(found, waste)
    if not found.scanned:
        raise CleanerError("no Cleaner of the library could run; they need the right to list across namespaces")
    if output == Format.table:
        _print_waste(found, waste)
    else:
        print_reports([report for _, report in found.scanned], output, as_list=True)


def _warn(found: Sweep, waste: Waste) -> None:
    """With few rights nearly everything has a complaint, so like ones share a line."""
    skipped, unknown = defaultdict(list), defaultdict(list)
    for name, error in found.failed.items():
        skipped[_FORBIDDEN if getattr(error, "code", None) == 403 else str(error)].append(name)
    for cause, names in skipped.items():
        terminal.complain("warning", f"skipped {', '.join(names)}: {cause}")
    for warning in dict.fromkeys(found.warnings):
        terminal.complain("warning", plain(warning, CAUSE_LENGTH))
    for entry in waste.unknown:
        unknown[plain(entry.reason or "", CAUSE_LENGTH)].append(entry.resource)
    for reason, (first, *others) in islice(unknown.items(), REASONS_SHOWN):
        subject = f"{first} and {len(others):,} more are" if others else f"{first} is"
        terminal.complain("warning", f"{subject} Unknown: {reason}")
    if len(unknown) > REASONS_SHOWN:
        terminal.complain("warning", "more objects are Unknown for other reasons; -o yaml shows them all")


def _print_waste(found: Sweep, waste: Waste) -> None:
    ran = counted(len(found.scanned), "Cleaner")
    if waste.heaps:
        print_table(("NAMESPACE", "KIND", "OBJECTS", "STORAGE", "FOUND BY", "NAMES"), list(map(_row, waste.heaps)))
        count, storage = sum(len(heap.names) for heap in waste.heaps), sum(heap.storage for heap in waste.heaps)
        holding = f", holding {format_quantity(storage)} of storage" if storage else ""
        print(f"\n{ran} found {counted(count, 'wasted object')}{holding}. Nothing was changed.")
    else:
        print(f"{ran} found no waste. Nothing was changed.")
    if waste.kept:
        print(f"Not counted: {counted(waste.kept, 'object')} that a marker or a protection keeps.")
    if waste.unknown:
        print(f"Not counted: {counted(len(waste.unknown), 'object')} that could not be judged.")
    if found.failed:
        print(f"Skipped: {counted(len(found.failed), 'Cleaner')} that could not read the cluster; see the warnings.")
    if waste.heaps:
        finds = Counter(name for heap in waste.heaps for name in sorted(heap.cleaners) for _ in heap.names)
        scan = "cleaner scan -f -" if found.source.live else "cleaner scan -f - --objects PATH"
        print(f"To see each object and why: cleaner library {finds.most_common(1)[0][0]} | {scan}")


def _row(heap: Heap) -> tuple[str, ...]:
    names = [plain(name, 40) for name in sorted(heap.names)[:NAMES_SHOWN]] + ["…"] * (len(heap.names) > NAMES_SHOWN)
    storage = format_quantity(heap.storage) if heap.storage else "-"
    found_by = ", ".join(sorted(heap.cleaners))
    return heap.namespace or "(cluster)", heap.kind, f"{len(heap.names):,}", storage, found_by, ", ".join(names)
