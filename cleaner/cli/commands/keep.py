from typing import Annotated

import typer

from cleaner.api.errors import BadInput
from cleaner.cli import options, terminal

Span = Annotated[str | None, typer.Option("--for", metavar="DURATION", help="Such as 7d. Default: for ever.")]


def command(
    target: options.Object,
    namespace: options.Namespace = None,
    span: Span = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Mark an object, so that no Cleaner deletes it.

    If you may not change a Namespace, its marker goes on a ConfigMap in it.
    """
    from cleaner.api.catalog import RELEASE
    from cleaner.api.text import plain
    from cleaner.api.times import parse_duration, utc_now
    from cleaner.marking import KEEPER_LIMITS, keep, outlasting

    try:
        duration = None if span is None else parse_duration(span)
    except ValueError as error:
        raise BadInput(f"--for: {error}") from None
    cluster = options.connect(kubeconfig, context)
    kind, namespace, name = options.locate(cluster, target, namespace)
    now = utc_now()
    marker = keep(cluster, kind, namespace, name, duration, now)
    print(plain(f"{kind.kind} {name} is kept: {marker}"))
    if marker.keeper:
        terminal.complain("note", KEEPER_LIMITS)
    if kind is RELEASE:
        advice = "to stop that, keep them or their Namespace too"
        terminal.complain("warning", f"a Cleaner that selects the release's objects can still delete them; {advice}")
    for note in () if duration is None else outlasting(cluster, kind, namespace, name, marker, now + duration):
        terminal.complain("warning", note)
