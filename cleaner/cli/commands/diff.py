from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from cleaner.api.objects import Obj
    from cleaner.forecast.difference import Difference
    from cleaner.forecast.fates import Fate, Forecast

Files = Annotated[list[Path], typer.Option("-f", "--filename", help="Cleaners in a file, a folder, or -.")]
ExitCode = Annotated[bool, typer.Option("--exit-code", help="Exit with 3 if the forecast changes, or may.")]
DIFFERS = 3
FURTHER = 366  # Days. A grace period can be longer than --days, so what goes after them gets a warning.


def command(
    files: Files,
    namespace: options.ForFiles = None,
    days: options.Days = 14,
    exit_code: ExitCode = False,
    now: options.Now = None,
    output: options.Output = options.Format.table,
    operator_namespace: options.OperatorNamespace = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show how applying the files would change what goes and when. Writes nothing."""
    from dataclasses import replace
    from datetime import timedelta

    from cleaner.api.text import counted
    from cleaner.api.times import format_time
    from cleaner.cli import forecasts
    from cleaner.cli.naming import namespace_of_files
    from cleaner.cli.show import print_data
    from cleaner.forecast import difference
    from cleaner.forecast.cleaners import Question, forecast
    from cleaner.forecast.future import Future
    from cleaner.forecast.lineup import Lineup
    from cleaner.kube.errors import ApiError
    from cleaner.policy.key import CleanerKey

    terminal.log_to_terminal(False)
    options.check_namespace(namespace)
    time = options.time_of(now)
    written = forecasts.read_cleaners(files, namespace_of_files(namespace, kubeconfig, context))
    cluster, until = options.connect(kubeconfig, context), time + timedelta(days=days)
    cleaners = written(cluster)
    keys = list(map(CleanerKey.of, cleaners))
    try:
        stored = Lineup.of_cluster(cluster, operator_namespace)
    except ApiError as error:
        if error.code != 403 or not all(key.namespace for key in keys):
            raise
        stored = Lineup.of_namespaces(cluster, operator_namespace, {str(key.namespace) for key in keys})
    edited, names = stored.with_files(cleaners, cluster, operator_namespace), set(map(str, keys))
    source = Future(cluster, keeps=True)  # Both sides see the same objects.
    with terminal.progress() as progress:
        question = Question(time, until, now is None, operator_namespace, names, progress=progress)
        before, after = (forecast(source, one.cleaners.values(), one.report, question) for one in (stored, edited))
        further = replace(question, until=until + timedelta(days=FURTHER))
        far = [forecast(source, one.cleaners.values(), one.report, further) for one in (stored, edited)]
    deleted = [one for one in difference.deletions(before, after) if one.fate.worth_listing]
    transformed = difference.transforms(before, after)
    # A Report cannot show what an edit will match.
    errors = before.errors | after.errors | {name: why for name, why in after.from_reports.items() if name in names}
    warnings = [*forecasts.unknowns(edited, after, names), *_held_back(after, names)]
    doubts = [
        text
        for name in sorted(names)
        for text in difference.doubts(stored.cleaners.get(name), edited.cleaners[name], after)
    ]
    later = [
        one.fate for one in difference.deletions(*far) if one.sooner and one.fate.at > until and one.fate.worth_listing
    ]
    if later:
        first = f"such as {later[0].resource} at {format_time(later[0].at)}"
        warnings.append(
            f"after these {days} days, {counted(len(later), 'more object')} would go sooner than now, {first}"
        )
    if errors:
        forecasts.complain(edited, [], errors)
        raise typer.Exit(1)
    if output == options.Format.table:
        _print(deleted, transformed, f"by {format_time(until)}", doubts)
    else:
        lists: Obj = {
            "items": list(map(_dump, deleted)),
            "transforms": list(map(_dump, transformed)),
            "warnings": warnings,
        }
        lists |= {"uncertain": doubts}
        print_data({"now": format_time(time), "until": format_time(until)} | lists, output)
    forecasts.complain(edited, warnings, {})
    if exit_code and (deleted or transformed or doubts):
        raise typer.Exit(DIFFERS)


def _held_back(after: Forecast, names: Collection[str]) -> Iterator[str]:
    """A file that deletes nothing only because of a hold must not pass for harmless."""
    from collections import Counter

    from cleaner.api.text import counted

    held = [(fate, fate.hold) for fate in after.held_by(names).values() if fate.hold and fate.worth_listing]
    examples = {(fate.cleaner, hold.code): (fate, hold) for fate, hold in reversed(held)}
    for key, count in Counter((fate.cleaner, hold.code) for fate, hold in held).items():
        fate, hold = examples[key]
        yield f"{fate.cleaner} holds back {counted(count, 'more object')}, such as {fate.resource}: {hold.text}"


def _dump(one: Difference) -> Obj:
    from cleaner.cli.forecasts import dump_ref

    times = {"before": _time(one.before), "after": _time(one.after)}
    return {
        "resource": dump_ref(one.resource),
        **times,
        "cleaner": one.fate.cleaner,
        "goesWith": dump_ref(one.fate.goes_with),
    } | ({"assumes": one.after.assumes} if one.after and one.after.assumes else {})


def _time(fate: Fate | None) -> str | None:
    from cleaner.api.times import format_time

    return format_time(fate.at) if fate else None


def _print(deleted: list[Difference], transformed: list[Difference], by: str, doubts: list[str]) -> None:
    from cleaner.api.text import counted, plain
    from cleaner.cli.forecasts import print_rows, ref_cells

    groups = (
        (f"would go {by}, and would not have", [one for one in deleted if not one.before]),
        ("would go at another time", [one for one in deleted if one.before and one.after]),
        (f"would no longer go {by}", [one for one in deleted if not one.after]),
        ("would be transformed at another time, or not as before", transformed),
    )
    for number, (words, found) in enumerate(pair for pair in groups if pair[1]):
        rows = (
            (
                *ref_cells(one.resource),
                _time(one.before) or "stays",
                (_time(one.after) or "stays") + (f" if {one.after.assumes}" if one.after and one.after.assumes else ""),
                one.fate.cleaner,
                str(one.fate.goes_with or ""),
            )
            for one in found
        )
        title = "\n" * bool(number) + f"{counted(len(found), 'object')} {words}:"
        print_rows(title, ("KIND", "NAMESPACE", "NAME", "BEFORE", "AFTER", "CLEANER", "GOES WITH"), rows)
    for doubt in doubts:
        print(plain(f"Not known: {doubt}.", terminal.LONGEST_LINE))
    if not (deleted or transformed or doubts):
        print(f"The files change nothing about what goes {by}.")
