from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from cleaner.cli import options

Files = Annotated[list[Path], typer.Option("-f", "--filename", help="A file, a folder, or - for standard input.")]
Strict = Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")]


def command(files: Files, namespace: options.ForFiles = None, strict: Strict = False) -> None:
    """Check Cleaners without a cluster, and show their next run times."""
    from cleaner.api.errors import InvalidCleaner
    from cleaner.api.text import counted
    from cleaner.api.times import format_time, utc_now
    from cleaner.cli.files import cleaner_documents, load_document, located
    from cleaner.policy.key import CleanerKey
    from cleaner.policy.window_warnings import first_run_in_window
    from cleaner.validation import doubtful_kinds, warnings

    options.check_namespace(namespace)
    now, valid, warned = utc_now(), True, 0
    for document in cleaner_documents(files, lambda: namespace):
        try:
            cleaner = load_document(document)
            doubts = list(doubtful_kinds(cleaner))
            if typos := [problem for problem, sure in doubts if sure]:
                raise InvalidCleaner(typos)
        except InvalidCleaner as error:
            valid = False
            for line in located(document, error.problems):
                typer.echo(f"error: {line}", err=True)
            continue
        for line in located(document, [*(problem for problem, _ in doubts), *warnings(cleaner, now)]):
            warned += 1
            typer.echo(f"warning: {line}", err=True)
        times = ", ".join(map(format_time, islice(cleaner.schedule.times(now, cleaner.anchor(now)), 3)))
        if cleaner.spec.windows and (first := first_run_in_window(cleaner, now, cleaner.anchor(now))):
            times += f"; the first in a window: {format_time(first)}"
        print(f"{CleanerKey.of(cleaner)}: valid; {'suspended, else its ' * cleaner.spec.suspend}next runs: {times}")
    if strict and warned:
        valid = False
        typer.echo(f"error: {counted(warned, 'warning')}, and --strict allows none", err=True)
    if not valid:
        raise typer.Exit(2)
