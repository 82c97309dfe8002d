from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from cleaner.api.errors import BadInput
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from cleaner.restore import BackedUpRun

Objects = Annotated[
    list[str] | None, typer.Argument(metavar="[KIND/NAME]...", help="Only these, and what went with them.")
]
Run = Annotated[str | None, typer.Option(metavar="TIME", help="The run's runTime. Default: the last run that acted.")]
Namespace = Annotated[str | None, typer.Option("-n", "--namespace", help="Only objects in it. Default: in any.")]
Source = Annotated[
    str | None,
    typer.Option("--from", metavar="PLACE", help="A folder or s3://bucket/prefix, in place of storeResourcePath."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")]
ListRuns = Annotated[bool, typer.Option("--list", help="List what is backed up, run by run, and change nothing.")]


def command(
    name: options.Name,
    objects: Objects = None,
    run: Run = None,
    namespace: Namespace = None,
    source: Source = None,
    dry_run: DryRun = False,
    list_runs: ListRuns = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Put back what a run removed or changed."""
    from cleaner.api.text import counted
    from cleaner.api.times import format_time, parse_time, utc_now
    from cleaner.cli.tables import print_table
    from cleaner.policy.key import CleanerKey
    from cleaner.restore import backed_up_runs, restore

    try:
        time = None if run is None else parse_time(run)
    except ValueError as error:
        raise BadInput(f"--run: {error}") from None
    if namespace is not None and not namespace.strip():
        raise BadInput("--namespace is blank; name one, or leave it out")
    if list_runs and objects:
        raise BadInput("--list takes no KIND/NAME; narrow it with --run or -n")
    cluster = options.connect(kubeconfig, context)
    if list_runs:
        _list(
            [found for found in backed_up_runs(cluster, CleanerKey.named(name), source) if time in (None, found.time)],
            namespace,
        )
        return
    with terminal.progress() as progress:
        results = restore(
            cluster,
            CleanerKey.named(name),
            utc_now(),
            run=time,
            only=objects or (),
            namespace=namespace,
            dry_run=dry_run,
            source=source,
            progress=progress,
        )
    times = sorted({format_time(result.run) for result in results})
    print(f"{name}: {'dry run of a ' * dry_run}restore from the run of {', '.join(times)}")
    rows = [
        (r.ref.kind, r.ref.namespace or "-", r.ref.name, r.words if r.ok else f"not restored: {r.words}")
        for r in results
    ]
    print_table(("KIND", "NAMESPACE", "NAME", "RESULT"), rows)
    if failed := sum(not result.ok for result in results):
        terminal.complain("error", f"{counted(failed, 'object')} could not be restored")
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
