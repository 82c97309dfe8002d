from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cleaner.api.errors import BadInput
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from datetime import datetime

    from cleaner.restore import BackedUpRun, Restored

Objects = Annotated[
    list[str] | None, typer.Argument(metavar="[KIND/NAME]...", help="Only these, and what went with them.")
]
Run = Annotated[str | None, typer.Option(metavar="TIME", help="The run's runTime. Default: the last run that acted.")]
Namespace = Annotated[
    str | None, typer.Option("-n", "--namespace", help="Only objects in it, or NAME is a NamespacedCleaner there.")
]
Source = Annotated[
    str | None,
    typer.Option("--from", metavar="PLACE", help="A folder or s3://bucket/prefix, in place of storeResourcePath."),
]
MadeIn = Annotated[
    str | None,
    typer.Option("--from-cluster", metavar="UID", help="Take the backups that this other cluster made."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")]
ListRuns = Annotated[bool, typer.Option("--list", help="List what is backed up, run by run, and change nothing.")]
_MOST_WARNINGS = 10


def command(
    name: options.Name,
    objects: Objects = None,
    run: Run = None,
    namespace: Namespace = None,
    source: Source = None,
    made_in: MadeIn = None,
    dry_run: DryRun = False,
    list_runs: ListRuns = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Put back what a run removed or changed."""
    from cleaner.api.times import parse_time, utc_now
    from cleaner.cli.naming import find
    from cleaner.restore import History, Restoration

    try:
        time = None if run is None else parse_time(run)
    except ValueError as error:
        raise BadInput(f"--run: {error}") from None
    if namespace is not None and not namespace.strip():
        raise BadInput("--namespace is blank; name one, or leave it out")
    if made_in is not None and not made_in.strip():
        raise BadInput("--from-cluster is blank; --list names the other clusters that have backups")
    if list_runs and objects:
        raise BadInput("--list takes no KIND/NAME; narrow it with --run or -n")
    cluster, now = options.connect(kubeconfig, context), utc_now()
    key = find(cluster, name, namespace)
    if key.namespace and (source or made_in):
        raise BadInput(f"{key.title} has backups only in this cluster; leave out --from and --from-cluster")
    if list_runs:
        history = History(cluster, key, now, source, made_in)
        _list([found for found in history.runs if time in (None, found.time)], namespace)
        _warn(history.trust.notes)
        return
    with terminal.progress() as progress:
        progress("Reading the backup")
        restoration = Restoration(
            cluster, key, now, run=time, only=objects or (), namespace=namespace, source=source, made_in=made_in
        )
        obstacles = {} if dry_run else restoration.obstacles()  # A dry run's table has them.
    foreseen = [f"{ref} cannot be restored: {why}" for ref, why in obstacles.items()]
    more = [f"nor can {len(foreseen) - _MOST_WARNINGS:,} more; --dry-run lists them"] * (len(foreseen) > _MOST_WARNINGS)
    _warn(restoration.warnings + foreseen[:_MOST_WARNINGS] + more)
    warned = len(restoration.warnings)
    with terminal.progress() as progress:
        results = restoration.carry_out(dry_run=dry_run, progress=progress)
    _show(str(key), results, now, dry_run=dry_run)
    _warn(restoration.warnings[warned:])
    _fail_unless_whole(results)


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        terminal.complain("warning", warning)


def _show(name: str, results: list[Restored], now: datetime, *, dry_run: bool) -> None:
    from cleaner.api.times import format_time
    from cleaner.cli.tables import print_table
    from cleaner.restore.results import CODES, headline, protected_until, the_rest

    times = sorted({format_time(result.run) for result in results})
    print(f"{name}: {'dry run of a ' * dry_run}restore from the run of {', '.join(times)}")
    rows = [
        (r.ref.kind, r.ref.namespace or "-", r.ref.name, r.words if r.ok else f"{CODES[r.code]}: {r.words}")
        for r in results
    ]
    print_table(("KIND", "NAMESPACE", "NAME", "RESULT"), rows)
    if not sys.stdout.isatty():
        return  # Scripts expect the output to end with the table.
    print(", ".join(filter(None, [headline(results, dry_run=dry_run), the_rest(results)])) + ".")
    if not dry_run and (until := protected_until(results, now)):
        print(f"Every Cleaner ignores what was restored until {format_time(until)}.")


def _fail_unless_whole(results: list[Restored]) -> None:
    from cleaner.api.text import counted

    endings = {"Failed": "could not be restored", "Partly": "could be restored only in part"}
    for code, words in endings.items():
        if count := sum(result.code == code for result in results):
            terminal.complain("error", f"{counted(count, 'object')} {words}")
    if not all(result.ok for result in results):
        raise typer.Exit(1)


def _list(runs: list[BackedUpRun], namespace: str | None) -> None:
    from cleaner.api.times import format_time
    from cleaner.cli.tables import print_table

    rows = [
        (format_time(run.time), ref.kind, ref.namespace or "-", ref.name, copy.state)
        for run in runs
        for copy, ref in zip(run.copies, run.refs, strict=True)
        if namespace in (None, ref.namespace)
    ]
    if rows:
        print_table(("RUN", "KIND", "NAMESPACE", "NAME", "STATE"), rows)
    else:
        terminal.say("Nothing is backed up.")
