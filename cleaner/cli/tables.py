"""Prints tables on standard output. Cells are always treated as text, never as markup."""

import sys
from collections.abc import Sequence

from cleaner.api.text import plain

STYLES = {"Pending": "yellow", "Kept": "green", "Eligible": "cyan", "Deleted": "red", "Transformed": "magenta"}
STYLES |= {"Failed": "bold red", "Unknown": "bold yellow"}
# rich is too slow for long tables.
MOST_RICH_ROWS = 300


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], *, wrap: bool = True) -> None:
    """On a terminal, long cells wrap. In a pipe, each row is one whole line, for grep."""
    rows = [[plain(cell) for cell in row] for row in rows]
    if wrap and sys.stdout.isatty() and len(rows) <= MOST_RICH_ROWS:
        _print_wrapped(header, rows)
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = ("   ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))
    print("\n".join(lines))


def _print_wrapped(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(cell, STYLES.get(cell, "")) for cell in row))
    Console().print(table)
