from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from cleaner.api.errors import CleanerError, did_you_mean
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from cleaner.api.objects import Obj
    from cleaner.forecast.fates import Fate


def command(
    names: options.Names = None,
    files: options.Files = None,
    objects: options.Objects = None,
    namespace: options.OnlyNamespace = None,
    now: options.Now = None,
    days: options.Days = 14,
    output: options.Output = options.Format.table,
    operator_namespace: options.OperatorNamespace = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show what will go and when, by playing the coming runs of all Cleaners. Writes nothing."""
    from datetime import timedelta

    from cleaner.api.times import format_time
    from cleaner.cli import forecasts
    from cleaner.cli.show import print_data
    from cleaner.forecast.cleaners import Question, forecast
    from cleaner.forecast.lineup import Lineup
    from cleaner.kube.manifests import Manifests
    from cleaner.selection.offline import offline_warnings

    options.check_namespace(namespace)
    terminal.log_to_terminal(False)
    time, written = options.time_of(now), forecasts.read_cleaners(files) if files else None
    source = Manifests.read(objects, namespace) if objects else options.connect(kubeconfig, context)
    lineup, shown = Lineup(), set(names or ())
    if not (objects and files):
        cluster = options.connect(kubeconfig, context) if isinstance(source, Manifests) else source
        lineup = Lineup.of_cluster(cluster, operator_namespace, optional=bool(files))
    if written:
        cleaners = written(source)
        lineup, shown = lineup.with_files(cleaners, source, operator_namespace), shown or {one.name for one in cleaners}
    for name in sorted(shown - lineup.cleaners.keys()):
        raise CleanerError(
            f"there is no Cleaner named {name}{did_you_mean(name, lineup.cleaners) or '; see kubectl get cleaners'}"
        )
    until = time + timedelta(days=days)
    with terminal.progress() as progress:
        question = Question(time, until, now is None, operator_namespace, shown, not shown, progress=progress)
        found = forecast(source, lineup.cleaners.values(), lineup.report, question)
    shown = shown or set(lineup.cleaners)

    def chosen(fate: Fate) -> bool:
        return fate.worth_listing and (namespace is None or fate.is_in(namespace)) and found.concerns(fate, shown)

    going = [fate for fate in found.going.values() if chosen(fate)]
    held = [fate for fate in found.held_by(shown).values() if chosen(fate)]
    changed = [fate for fate in found.transforms if chosen(fate)]
    warnings = forecasts.unknowns(lineup, found, shown)
    for listed in lineup.cleaners.values() if isinstance(source, Manifests) else ():
        if listed.cleaner and isinstance(source, Manifests):
            warnings += offline_warnings(listed.cleaner, source, namespace)
    if output == options.Format.table:
        _print(going, held, changed, f"by {format_time(until)}")
    else:
        lists = {"items": going, "held": held, "transforms": changed}
        times = {"now": format_time(time), "until": format_time(until)}
        print_data(
            times | {key: list(map(_dump, fates)) for key, fates in lists.items()} | {"warnings": warnings}, output
        )
    forecasts.complain(lineup, warnings, found.errors)
    if found.errors:
        raise typer.Exit(1)


def _dump(fate: Fate) -> Obj:
    from cleaner.api.times import format_time
    from cleaner.cli.forecasts import dump_ref

    hold, time = fate.hold, format_time(fate.at)
    item = {"resource": dump_ref(fate.resource), "cleaner": fate.cleaner, "at": None if hold else time}
    item |= {"goesWith": dump_ref(fate.goes_with)} | ({"assumes": fate.assumes} if fate.assumes else {})
    return item | ({"dueAt": time, "code": hold.code, "reason": hold.text, "uncertain": hold.uncertain} if hold else {})


def _print(going: list[Fate], held: list[Fate], changed: list[Fate], by: str) -> None:
    from cleaner.api.text import counted
    from cleaner.api.times import format_time
    from cleaner.cli.forecasts import print_rows, ref_cells

    def table(title: str, first: str, last: str, fates: list[Fate]) -> None:
        rows = (
            (
                format_time(one.at),
                *ref_cells(one.resource),
                one.cleaner,
                str(one.goes_with or ""),
                one.hold.text if one.hold else one.assumes or "",
            )
            for one in fates
        )
        print_rows(title, (first, "KIND", "NAMESPACE", "NAME", "CLEANER", "GOES WITH", last), rows)

    unsure = [fate for fate in held if fate.hold and fate.hold.uncertain]
    nothing = f"Nothing is sure to go {by}." if unsure else f"Nothing will go {by}."
    table(f"{counted(len(going), 'object')} will go {by}:" if going else nothing, "AT", "IF", going)
    for words, first, last, fates in (
        ("may go, but when is not known", "DUE", "WHY", unsure),
        (
            "would go, but will be held back",
            "DUE",
            "WHY",
            [fate for fate in held if fate.hold and not fate.hold.uncertain],
        ),
        ("will be transformed", "AT", "IF", [fate for fate in changed if not fate.hold]),
        ("would be transformed, but will be held back", "DUE", "WHY", [fate for fate in changed if fate.hold]),
    ):
        if fates:
            table(f"\n{counted(len(fates), 'object')} {words}:", first, last, fates)
