from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from cleaner.api.text import counted, plain
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cleaner.explain.answer import Explanation, Standing

All = Annotated[bool, typer.Option("--all", help="Also say why each of the other Cleaners does not match.")]
UNFOLDED = 3  # With up to this many Cleaners, all are shown.
_STATES = {"NoMatch": "does not match", "Invalid": "is invalid, and does not run", "Unchecked": "cannot be checked"}


def command(
    target: options.Object,
    namespace: options.Namespace = None,
    everything: All = False,
    output: options.Output = options.Format.table,
    operator_namespace: options.OperatorNamespace = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Say whether an object will be deleted: by which Cleaner, when, and what holds it back."""
    from cleaner.api.catalog import UnknownKind, split_target
    from cleaner.api.times import utc_now
    from cleaner.cli.show import print_data
    from cleaner.explain import explain, explain_unserved

    terminal.log_to_terminal(False)
    cluster = options.connect(kubeconfig, context)
    try:
        named = options.locate(cluster, target, namespace)
    except UnknownKind:
        (word, name), namespace = split_target(target), namespace or cluster.connection.credentials.namespace
        if (found := explain_unserved(cluster, word, namespace, name, utc_now())) is None:
            raise
    else:
        found = explain(cluster, *named, utc_now(), operator_namespace=operator_namespace)
    if output == options.Format.table:
        print(*(plain(line, terminal.LONGEST_LINE) for line in _lines(found, everything)), sep="\n")
    else:
        print_data(found.dump(), output)
    if found.outlook in ("NotFound", "Uncertain"):
        raise typer.Exit(1)


def _lines(found: Explanation, everything: bool) -> Iterator[str]:
    from cleaner.api.times import format_time

    yield found.answer
    yield from (f"Note: {note}" for note in found.notes)
    folded = [] if everything or len(found.cleaners) <= UNFOLDED else [one for one in found.cleaners if one.folded]
    for standing in (standing for standing in found.cleaners if not (folded and standing.folded)):
        action = f" ({standing.action})" if standing.action else ""
        through = f", for {standing.through}" if standing.through else ""
        state = _STATES.get(standing.state, standing.state) + " yet" * (
            standing.state == "NoMatch" and not standing.folded
        )
        yield from ("", f"Cleaner {standing.cleaner}{action}{through}: {state}")
        rows = list(_rows(standing))
        width = max((len(label) for label, _ in rows), default=0)
        yield from (f"  {label:{width}}  {words}" for label, words in rows)
    if folded:
        names = ", ".join(standing.cleaner for standing in folded)
        yield from ("", f"These Cleaners do not match it, or do not run; --all says why: {names}")
    for trace in found.traces:
        when = (
            f", {'restore' if trace.action == 'Restore' else 'run'} of {format_time(trace.time)}" if trace.time else ""
        )
        yield from ("", f"Cleaner {trace.cleaner}{when}: {trace.words}")
        if trace.restore:
            yield f"  To restore it: {trace.restore}"
    for line in found.commands:
        keeps = line.startswith("cleaner keep")
        yield from ("", "To keep it (add --for 7d to keep it for a while):" if keeps else "To leave it as it is:")
        yield f"  {line}"


def _rows(standing: Standing) -> Iterator[tuple[str, str]]:
    from cleaner.api.times import format_time

    if standing.message:
        yield "matched", standing.message
    if standing.first_occurrence and standing.occurrences:
        yield "history", f"{counted(standing.occurrences, 'run')} since {format_time(standing.first_occurrence)}"
    if standing.reason and not (standing.state == "Pending" and standing.conditions):
        yield "ruled out by" if standing.state == "NoMatch" else "reason", standing.reason
    for condition in standing.conditions:
        gap = f"; needs {condition.missing}" if condition.missing else ""
        yield condition.name, f"{'passes' if condition.passes else 'not yet'}: {condition.words}{gap}"
    if standing.delete_after:
        will = "would be" if standing.restraint else "will be"
        yield "forecast", f"{will} {standing.done} in the run of {format_time(standing.delete_after)}"
    if standing.restraint and (standing.open or standing.delete_after):
        yield "but", standing.restraint
    yield from (("note", note) for note in standing.notes)
