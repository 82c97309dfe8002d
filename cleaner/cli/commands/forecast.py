from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from cleaner.api.errors import CleanerError, did_you_mean
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from collections.abc import Iterable
    from datetime import datetime

    from cleaner.api.objects import Obj
    from cleaner.forecast.fates import Fate
    from cleaner.forecast.local import Local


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
    """Show what will go and when, by playing the coming runs of all Cleaners. Writes nothing.

    With -n, someone who may not read the Cleaners gets the dates of that namespace's NamespacedReports.
    """
    from datetime import timedelta

    from cleaner.cli import forecasts
    from cleaner.cli.naming import choose, namespace_of_files
    from cleaner.explain.refusals import naming_the_namespace
    from cleaner.forecast.cleaners import Question, forecast
    from cleaner.forecast.lineup import Lineup
    from cleaner.forecast.local import local_after
    from cleaner.kube.errors import ApiError
    from cleaner.kube.manifests import Manifests
    from cleaner.policy.key import CleanerKey
    from cleaner.selection.offline import offline_warnings

    options.check_namespace(namespace)
    terminal.log_to_terminal(False)
    home = (lambda: namespace) if objects else namespace_of_files(namespace, kubeconfig, context)
    time, written = options.time_of(now), forecasts.read_cleaners(files, home) if files else None
    source = Manifests.read(objects, namespace) if objects else options.connect(kubeconfig, context)
    lineup, shown, until = Lineup(), set(names or ()), time + timedelta(days=days)
    if not (objects and files):
        cluster = options.connect(kubeconfig, context) if isinstance(source, Manifests) else source
        try:
            lineup = Lineup.of_cluster(cluster, operator_namespace, optional=bool(files), namespace=namespace)
        except ApiError as refusal:
            with naming_the_namespace(refusal, None if objects else namespace):
                local = local_after(refusal, cluster, None if objects else namespace, time, real_time=now is None)
            _show_local(local, shown, until, output)
            return
    if written:
        cleaners = written(source)
        lineup = lineup.with_files(cleaners, source, operator_namespace)
    shown = {str(choose(name, namespace, lambda key: str(key) in lineup.cleaners)) for name in shown}
    shown = shown or {str(CleanerKey.of(one)) for one in (cleaners if written else ())}
    for name in sorted(shown - lineup.cleaners.keys()):
        raise CleanerError(
            f"there is no Cleaner named {name}{did_you_mean(name, lineup.cleaners) or '; see kubectl get cleaners'}"
        )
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
    _show(going, held, changed, time, until, warnings, output)
    forecasts.complain(lineup, warnings, found.errors)
    if found.errors:
        raise typer.Exit(1)


def _show_local(local: Local, names: set[str], until: datetime, output: options.Format) -> None:
    """With no Report at all, nothing is known, which is an error as it is when a Cleaner cannot be played."""
    from dataclasses import replace

    from cleaner.forecast.fates import Hold

    found = local.forecast
    for name in sorted(names.difference(*(one.names for one in local.reports))):
        raise CleanerError(f"no Cleaner named {name} has a NamespacedReport in {local.namespace}, so it cannot be seen")
    shown = {one.cleaner for one in local.reports if names & one.names}
    keys = {fate.resource.key for one in local.prospects if one.source.cleaner in shown for fate in one.fates}

    def chosen(fates: Iterable[Fate]) -> list[Fate]:
        return [
            one for one in fates if one.worth_listing and one.at <= until and (not names or one.resource.key in keys)
        ]

    later = (one for one in found.going.values() if one.at > until)
    sooner = [replace(one, at=local.now, hold=Hold("NoDate", one.sooner)) for one in later if one.sooner]
    lists = chosen(found.going.values()), chosen([*found.held.values(), *sooner]), chosen(found.transforms)
    _show(*lists, local.now, until, local.warnings, output, partial=True)
    for one in local.reports:
        terminal.complain("note", one.age(local.now))
    for warning in local.warnings:
        terminal.complain("warning", warning)
    if not local.reports:
        raise CleanerError(f"there is no NamespacedReport in {local.namespace}, so what will go there is not known")


def _show(
    going: list[Fate],
    held: list[Fate],
    changed: list[Fate],
    now: datetime,
    until: datetime,
    warnings: list[str],
    output: options.Format,
    *,
    partial: bool = False,
) -> None:
    from cleaner.api.times import format_time
    from cleaner.cli.show import print_data

    if output == options.Format.table:
        _print(going, held, changed, f"by {format_time(until)}" + ", as far as you can see" * partial)
        return
    lists = {"items": going, "held": held, "transforms": changed}
    data: Obj = {"now": format_time(now), "until": format_time(until)}
    data |= {key: list(map(_dump, fates)) for key, fates in lists.items()}
    print_data(data | {"warnings": warnings} | ({"partial": True} if partial else {}), output)


def _dump(fate: Fate) -> Obj:
    from cleaner.api.times import format_time
    from cleaner.cli.forecasts import dump_ref

    hold, time = fate.hold, format_time(fate.at)
    item = {"resource": dump_ref(fate.resource), "cleaner": fate.cleaner, "at": None if hold else time}
    item |= {"goesWith": dump_ref(fate.goes_with)} | ({"assumes": fate.assumes} if fate.assumes else {})
    item |= {"sooner": fate.sooner} if fate.sooner else {}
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
                one.hold.text
                if one.hold
                else f"it may go sooner, since {one.sooner}"
                if one.sooner
                else one.assumes or "",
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
