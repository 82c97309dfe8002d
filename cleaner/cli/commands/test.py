from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cleaner.api.errors import BadInput
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from cleaner.api.documents import Document
    from cleaner.testing.result import Result

Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="CleanerTest files, or folders to search for them at any depth.")
]
Namespace = Annotated[
    str | None, typer.Option("-n", "--namespace", metavar="NS", help="The namespace of tests that name none.")
]


def command(paths: Paths, namespace: Namespace = None, output: options.Output = options.Format.table) -> None:
    """Check Cleaners against the expectations in CleanerTest files, with no cluster. Exits with 1 if one fails."""
    from collections import Counter

    from cleaner.api.text import counted
    from cleaner.cli.show import print_data

    options.check_namespace(namespace)
    terminal.log_to_terminal(False)
    results = []
    for file, test in _find(paths):
        results.append(result := _run(file, test, namespace))
        _print(result, as_text=output == options.Format.table)
    counts = Counter(result.result.lower() for result in results)
    if output == options.Format.table:
        print(f"{counted(len(results), 'test')}: {', '.join(f'{count} {word}' for word, count in counts.items())}.")
    else:
        summary = {word: counts[word] for word in ("passed", "failed", "invalid")}
        print_data({"summary": summary, "items": [result.dump() for result in results]}, output)
    if counts["passed"] < len(results):
        raise typer.Exit(2 if counts["invalid"] else 1)


def _find(paths: list[Path]) -> list[tuple[Path, Document | BadInput]]:
    """A file that two of the paths lead to is read once."""
    from cleaner.api.documents import files_in
    from cleaner.testing.finding import tests_in

    files = {file.resolve(): (file, file == path) for path in paths for file in files_in(path)}
    found = [(file, test) for file, named in files.values() for test in tests_in(file, named=named)]
    if not found:
        raise BadInput(f"there is no test in {', '.join(map(str, paths))}; a test needs kind: CleanerTest")
    with_tests = [file.resolve() for file, _ in found]
    for path in paths:
        if path.is_dir() and not any(file.resolve() in with_tests for file in files_in(path)):
            terminal.complain("warning", f"there is no test in {path}")
    return found


def _run(file: Path, test: Document | BadInput, namespace: str | None) -> Result:
    from cleaner.cli.forecasts import read_cleaners
    from cleaner.testing.case import load_case
    from cleaner.testing.check import check
    from cleaner.testing.result import Result

    try:
        if isinstance(test, BadInput):
            raise test
        if namespace and isinstance(test.value, dict):
            test.value.setdefault("namespace", namespace)
        case = load_case(test)
        cleaners = read_cleaners(case.cleaner_paths, lambda: case.test.namespace)(case.manifests)
    except BadInput as error:
        return Result(file=str(file), result="Invalid", errors=str(error).split("\n"))
    return check(test, case, cleaners)


def _print(result: Result, *, as_text: bool) -> None:
    from cleaner.api.text import counted, plain

    title = result.file + (f" ({result.name})" if result.name else "")
    if as_text:
        count = f": {counted(result.expectations, 'expectation')}" if result.result == "Passed" else ""
        lines = [f"{result.result:<8}{title}{count}", *(f"  {one.location} {one.message}" for one in result.failures)]
        print(*(plain(line, terminal.LONGEST_LINE) for line in lines), sep="\n", flush=True)
    for warning in result.warnings:
        terminal.complain("warning", f"{title}: {warning}")
    for error in result.errors:
        terminal.complain("error", error)
