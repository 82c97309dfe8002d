"""`cleaner scan --library`: prints what the ready-made Cleaners find."""

from collections import Counter, defaultdict
from datetime import datetime
from itertools import islice

from cleaner.api.catalog import NAMESPACE
from cleaner.api.errors import CleanerError
from cleaner.api.quantity import format_quantity
from cleaner.api.text import counted, plain
from cleaner.cli import terminal
from cleaner.cli.options import Format
from cleaner.cli.show import print_data
from cleaner.cli.tables import print_table
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source
from cleaner.library.sweep import Sweep, sweep
from cleaner.library.waste import Heap, Waste, tally, totals

NAMES_SHOWN = 2
DOUBTS_SHOWN = 10
REASONS_SHOWN = 5
CAUSE_LENGTH = 250
_FORBIDDEN = "listing their kinds {} is forbidden to you; see kubectl auth can-i --list"


def scan_library(
    source: Source, now: datetime, output: Format, operator_namespace: str | None, namespace: str | None = None
) -> None:
    with terminal.progress() as progress:
        found = sweep(source, now, operator_namespace, progress, namespace)
        waste = tally(found)
    _warn(found, waste)
    if not found.saw_anything:
        hint = "" if namespace else ", or -n with a namespace where you have it"
        raise CleanerError(f"no Cleaner of the library could run; they need the right to list {_where(found)}{hint}")
    if output == Format.table:
        _print_waste(found, waste)
    else:
        reports = [report.dump() for _, report in found.scanned]
        print_data({"apiVersion": "v1", "kind": "List", "items": reports, "summary": _summary(waste)}, output)


def _where(found: Sweep) -> str:
    return f"in {found.namespace}" if found.namespace else "across namespaces"


def _summary(waste: Waste) -> dict[str, int]:
    (wasted, wasted_bytes), (doubted, doubted_bytes) = totals(waste.heaps), totals(waste.doubts)
    return {
        "wasted": wasted,
        "wastedBytes": wasted_bytes,
        "mayBeInUse": doubted,
        "mayBeInUseBytes": doubted_bytes,
        "kept": waste.kept,
        "unknown": len(waste.unknown),
    }


def _cause(found: Sweep, error: CleanerError) -> str:
    if not isinstance(error, ApiError) or error.code != 403:
        return str(error)
    # A namespaceSelector lists Namespaces, whatever kinds the Cleaner selects.
    if error.resource == NAMESPACE.plural:
        return "they need to list Namespaces, which is forbidden to you"
    return _FORBIDDEN.format(_where(found))


def _warn(found: Sweep, waste: Waste) -> None:
    """A user with few rights gets the same warning many times, so equal warnings share a line."""
    skipped, unknown = defaultdict(list), defaultdict(list)
    for name, error in found.failed.items():
        skipped[_cause(found, error)].append(name)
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
        print(f"\n{ran} found {counted(totals(waste.heaps)[0], 'wasted object')}{_holding(waste.heaps)}.", end=" ")
    else:
        print(f"{ran} found no {'sure ' if waste.doubts else ''}waste.", end=" ")
    print("Nothing was changed.")
    if waste.doubts:
        print(f"Not counted: {counted(totals(waste.doubts)[0], 'object')} that may be in use{_holding(waste.doubts)}.")
        for heap in waste.doubts[:DOUBTS_SHOWN]:
            print(f"  {len(heap.names):,} {heap.kind} in {plain(heap.namespace or 'the cluster')}: {_names(heap)}")
        if rest := waste.doubts[DOUBTS_SHOWN:]:
            print(f"  and {totals(rest)[0]:,} more")
    if waste.kept:
        print(f"Not counted: {counted(waste.kept, 'object')} that a marker or a protection keeps.")
    if waste.unknown:
        print(f"Not counted: {counted(len(waste.unknown), 'object')} that could not be judged.")
    if found.failed:
        print(f"Skipped: {counted(len(found.failed), 'Cleaner')} that could not read the cluster; see the warnings.")
    if waste.heaps:
        print(f"To see each object and why: {_command(found, waste.heaps)}")
    if waste.doubts:
        print(f"To see who may use them: {_command(found, waste.doubts)}")


def _holding(heaps: list[Heap]) -> str:
    _, storage = totals(heaps)
    return f", holding {format_quantity(storage)} of storage" if storage else ""


def _command(found: Sweep, heaps: list[Heap]) -> str:
    """Returns the command that scans with the Cleaner that found the most."""
    finds = Counter(name for heap in heaps for name in sorted(heap.cleaners) for _ in heap.names)
    flags = ("" if found.source.live else " --objects PATH") + (f" -n {found.namespace}" if found.namespace else "")
    return f"cleaner library {finds.most_common(1)[0][0]} | cleaner scan -f -{flags}"


def _names(heap: Heap) -> str:
    names = [plain(name, 40) for name in sorted(heap.names)[:NAMES_SHOWN]]
    return ", ".join(names + ["…"] * (len(heap.names) > NAMES_SHOWN))


def _row(heap: Heap) -> tuple[str, ...]:
    storage = format_quantity(heap.storage) if heap.storage else "-"
    found_by = ", ".join(sorted(heap.cleaners))
    return heap.namespace or "(cluster)", heap.kind, f"{len(heap.names):,}", storage, found_by, _names(heap)
