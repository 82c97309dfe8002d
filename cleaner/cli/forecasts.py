"""What `forecast` and `diff` share: reading the files, and printing fates and what is not known."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from pydantic import TypeAdapter

from cleaner.api.cleaner import Cleaner
from cleaner.api.documents import Document
from cleaner.api.errors import BadInput
from cleaner.api.objects import Obj, Ref
from cleaner.api.times import format_time
from cleaner.cli import terminal
from cleaner.cli.files import cleaner_documents, load_document, located_in
from cleaner.cli.tables import print_table
from cleaner.forecast.fates import Forecast
from cleaner.forecast.lineup import Lineup
from cleaner.kube.source import Source
from cleaner.policy.key import CleanerKey
from cleaner.validation import check_against

_REF = TypeAdapter(Ref)


def read_cleaners(paths: Sequence[Path], namespace: Callable[[], str | None]) -> Callable[[Source], list[Cleaner]]:
    """Reads the files at once, so that their errors come before any from a cluster. The result checks their kinds."""
    found: dict[str, tuple[Cleaner, Document]] = {}
    for document in cleaner_documents(paths, namespace):
        with located_in(document):
            cleaner = load_document(document)
        if (name := str(CleanerKey.of(cleaner))) in found:
            raise BadInput(f"{document.locate(('metadata', 'name'))} a second Cleaner is named {name}; rename one")
        found[name] = cleaner, document

    def checked(source: Source) -> list[Cleaner]:
        for cleaner, document in found.values():
            with located_in(document):
                check_against(cleaner, source)
        return [cleaner for cleaner, _ in found.values()]

    return checked


def dump_ref(ref: Ref | None) -> Obj | None:
    dumped: Obj | None = _REF.dump_python(ref, by_alias=True, exclude_none=True) if ref else None
    return dumped


def print_rows(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns that are empty in every row are left out."""
    print(title)
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    if columns:
        names, *cells = zip(*columns, strict=True)
        print_table(names, [[cell or "-" for cell in row] for row in cells])


def ref_cells(ref: Ref) -> tuple[str, str, str]:
    return ref.kind, ref.namespace or "", ref.name


def unknowns(lineup: Lineup, found: Forecast, names: Collection[str]) -> list[str]:
    """What the forecast of these Cleaners could not know, or leaves out."""
    lines = [
        *(
            f"{one.name} is invalid, and does not run: {one.problem}"
            for one in lineup.cleaners.values()
            if one.problem and one.name in names
        ),
        *(
            f"{name} is played from its last Report, so objects that begin to match later are missing: {why}"
            for name, why in found.from_reports.items()
        ),
        *(f"{name} is invalid, and does not run: {why}" for name, why in found.invalid.items() if name in names),
        *(f"{name}: {why}" for name, why in (found.swayed | found.blind).items() if name in names),
        *(
            f"{name} has missed its run of {format_time(time)}; the dates assume that an operator makes it now"
            for name, time in found.overdue.items()
            if name in names
        ),
    ]
    return [*lines, *found.notes]


def complain(lineup: Lineup, warnings: Iterable[str], errors: Mapping[str, str]) -> None:
    for note in lineup.notes:
        terminal.complain("note", note)
    for warning in dict.fromkeys(warnings):
        terminal.complain("warning", warning)
    for name, error in errors.items():
        terminal.complain("error", f"{name} could not be played, so the forecast is incomplete: {error}")
