"""Prints the history as tables or as CSV."""

import csv
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence

from cleaner.api.objects import Obj
from cleaner.api.text import counted, plain
from cleaner.cli import terminal
from cleaner.cli.tables import print_table
from cleaner.store.history.backup_links import Link
from cleaner.store.history.items import Record
from cleaner.store.history.records import as_ref
from cleaner.store.history.totals import Totals, largest_first

_HEADER = ("TIME", "CLEANER", "ACTION", "KIND", "NAMESPACE", "NAME", "WITH IT", "FREED", "ACTOR", "APPROVED BY")
_HEADER_END = ("MESSAGE", "RESTORE")
_COLUMNS = (
    *("time", "cleaner", "generation", "action", "uncertain", "apiVersion", "kind", "namespace", "name", "uid"),
    *("goesWith", "goesWithCount", "message", "code", "reason", "actor", "serviceAccount", "approvedBy"),
    *("freedCpu", "freedMemory", "freedStorage", "backup"),
)
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one, whatever the quotes.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[-=+@])""")
_LONGEST_CELL = 32_000


def print_records(records: Sequence[tuple[Record, Link | None]], totals: Totals) -> None:
    if not records:
        terminal.say("No record fits.")
        return
    columns = zip((*_HEADER, *_HEADER_END), *(_row(record, link) for record, link in records), strict=True)
    header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
    # Rows are never wrapped, so that a command can be copied from them.
    print_table(header, [[cell or "-" for cell in row] for row in rows], wrap=False)
    for title, group in (("NAMESPACE", totals.by_namespace), ("CLEANER", totals.by_cleaner)):
        sums = [(name or "(cluster)", f"{one.records:,}", *one.freed.cells()) for name, one in largest_first(group)]
        print()
        print_table((title, "RECORDS", "FREED CPU", "MEMORY", "STORAGE"), sums)
    if totals.uncertain:
        print(f"\nThe sums include {counted(totals.uncertain, 'uncertain record')}.")


def print_csv(items: Iterable[Obj]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for item in items:
        backup = item["backup"]
        flat = item | item["resource"] | {f"freed{name.title()}": amount for name, amount in item["freed"].items()}
        flat["goesWith"] = ", ".join(str(as_ref(ref)) for ref in item["goesWith"])
        flat["backup"] = backup and (backup["restore"] or "expired")
        writer.writerow(csv_cell(flat.get(column)) for column in _COLUMNS)


def csv_cell(value: object) -> str:
    """Puts an apostrophe before whatever a spreadsheet could take for a formula."""
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).lower()
    text = _FORMULA.sub(r"\1'", plain(str(value), _LONGEST_CELL))
    # Some spreadsheets read the full-width forms of these signs as the signs themselves.
    return f"'{text}" if not text.isascii() and _FORMULA.match(unicodedata.normalize("NFKC", text)) else text


def _row(record: Record, link: Link | None) -> list[str]:
    ref, batch, fields = record.resource, record.batch, record.fields
    named, count = fields.get("goesWith"), fields.get("goesWithCount", 0)
    first = f"{named[0]['kind']} {named[0]['name']}" + f" and {count - 1:,} more" * (count > 1) if named else ""
    action = record.action + " (unfinished)" * (fields.get("code") == "Unfinished") + " (uncertain)" * record.uncertain
    return [
        *(batch["time"], str(record.cleaner), action),
        *(ref.kind, ref.namespace or "", ref.name, first or (counted(count, "object") if count else "")),
        *(str(record.freed) if "freedIn" in fields else "", batch.get("actor", ""), batch.get("approvedBy", "")),
        *(fields.get("message", ""), (link.restore or "the backup has expired") if link else ""),
    ]
