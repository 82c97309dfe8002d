from __future__ import annotations

from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cleaner.api.errors import BadInput, InvalidCleaner
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from collections.abc import Iterator
    from datetime import datetime

    from cleaner.api.cleaner import Cleaner
    from cleaner.api.documents import Document
    from cleaner.kube.source import Source

Files = Annotated[list[Path] | None, typer.Option("-f", "--filename", help="Cleaners in a file, a folder, or -.")]
Objects = Annotated[Path | None, typer.Option(help="Manifests or a kubectl dump, to read in place of a cluster.")]
Now = Annotated[str | None, typer.Option(metavar="TIME", help="Judge as if it were this time.")]
Library = Annotated[bool, typer.Option("--library", help="Run every ready-made Cleaner, and sum up the waste.")]
NoHistory = Annotated[bool, typer.Option("--no-history", help="Judge as a first run, without the stored Report.")]
Namespace = Annotated[
    str | None,
    typer.Option(
        "-n", "--namespace", metavar="NS", help="Only this namespace. Manifests that have none are put in it."
    ),
]


def command(
    name: options.OptionalName = None,
    files: Files = None,
    library: Library = False,
    objects: Objects = None,
    namespace: Namespace = None,
    now: Now = None,
    no_history: NoHistory = False,
    output: options.Output = options.Format.table,
    operator_namespace: options.OperatorNamespace = None,
    verbose: options.Verbose = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show what a run would do. Writes nothing."""
    from cleaner.as_applied import Applied, as_applied
    from cleaner.cli.files import cleaner_documents, load_document
    from cleaner.cli.show import print_differences, print_reports
    from cleaner.kube.manifests import Manifests
    from cleaner.policy.key import CleanerKey
    from cleaner.policy.window_warnings import run_window_warnings
    from cleaner.scan import scan
    from cleaner.store.cleaners import get_cleaner
    from cleaner.store.reports import report_of
    from cleaner.validation import load_cleaner

    if sum(map(bool, (name, files, library))) != 1:
        raise BadInput("give one of: a Cleaner's NAME, -f FILE, or --library")
    _check_namespace(namespace)
    terminal.log_to_terminal(verbose)
    time = _time(now)
    cleaners: list[tuple[Applied, Document | None]] = []
    for document in cleaner_documents(files) if files else ():
        with _located_in(document):
            cleaners.append((Applied(load_document(document)), document))
    source = Manifests.read(objects, namespace) if objects else options.connect(kubeconfig, context)
    if library:
        from cleaner.cli.waste import scan_library
        from cleaner.library import shelf

        _warn_of_source(source, shelf.cleaners(), namespace)
        scan_library(source, time, output, operator_namespace, namespace)
        return
    if name:
        cluster = options.connect(kubeconfig, context) if isinstance(source, Manifests) else source
        stored = load_cleaner(get_cleaner(cluster, CleanerKey.named(name)))
        cleaners.append((Applied(stored, None if no_history else report_of(cluster, stored)), None))
    elif not no_history and not isinstance(source, Manifests):
        cleaners = [(as_applied(source, written.cleaner), origin) for written, origin in cleaners]
    scans = []
    with terminal.progress() as progress:
        for applied, origin in cleaners:
            with _located_in(origin):
                scans.append(
                    scan(
                        applied.cleaner,
                        source,
                        time,
                        previous=applied.report,
                        namespace=namespace,
                        operator_namespace=operator_namespace,
                        progress=progress,
                    )
                )
    _warn_of_source(source, [applied.cleaner for applied, _ in cleaners], namespace)
    print_reports([found.report for found in scans], output)
    for (applied, _), found in zip(cleaners, scans, strict=True):
        if output == options.Format.table:
            print_differences(found.report, found.originals)
        if applied.note:
            terminal.complain("note", f"{found.report.name}: {applied.note}")
        for warning in (*found.warnings, *run_window_warnings(applied.cleaner, time, scan=True)):
            terminal.complain("warning", f"{found.report.name}: {warning}")
    if any(entry.state == "Unknown" for found in scans for entry in found.report.entries):
        terminal.complain("error", "the rule failed on some objects; they are Unknown, and would be left alone")
        raise typer.Exit(1)


def _warn_of_source(source: Source, cleaners: list[Cleaner], namespace: str | None) -> None:
    from cleaner.kube.manifests import Manifests
    from cleaner.selection.limit import limit_warnings
    from cleaner.selection.offline import offline_warnings

    warnings = list(limit_warnings(cleaners, source, namespace)) if namespace else []
    if isinstance(source, Manifests):
        warnings += (warning for cleaner in cleaners for warning in offline_warnings(cleaner, source, namespace))
    for warning in dict.fromkeys(warnings):
        terminal.complain("warning", warning)


def _check_namespace(name: str | None) -> None:
    from cleaner.api.resource_selector import check_namespace

    try:
        if name is not None:
            check_namespace(name)
    except ValueError as error:
        raise BadInput(f"--namespace: {error}") from None


def _time(text: str | None) -> datetime:
    from cleaner.api.times import parse_time, utc_now

    try:
        time = utc_now() if text is None else parse_time(text).replace(microsecond=0)
    except ValueError as error:
        raise BadInput(f"--now: {error}") from None
    # Adding a duration or stepping through a schedule must not leave the range of datetime.
    if not 1970 <= time.year <= 9000:
        raise BadInput(f"--now: the year {time.year} is out of range; give one from 1970 to 9000")
    return time


@contextmanager
def _located_in(document: Document | None) -> Iterator[None]:
    from cleaner.cli.files import located

    try:
        yield
    except InvalidCleaner as error:
        raise (BadInput("\n".join(located(document, error.problems))) if document else error) from None
