from enum import StrEnum
from typing import Annotated

import typer

from cleaner.cli import options, terminal


class Format(StrEnum):
    table = "table"
    json = "json"
    yaml = "yaml"
    csv = "csv"


Object = Annotated[
    str | None, typer.Argument(metavar="[KIND/NAME]", help="Only this object, also if it went with another.")
]
Cleaner = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Only this Cleaner, which may be gone. With -n, that NamespacedCleaner too."),
]
Namespace = Annotated[str | None, typer.Option("-n", "--namespace", help="Only this namespace. Default: all.")]
Since = Annotated[str | None, typer.Option(metavar="AGE", help="A duration such as 30d, or a time. Default: all.")]
Output = Annotated[Format, typer.Option("-o", "--output", help="How to print the result.")]


def command(
    target: Object = None,
    cleaner: Cleaner = None,
    namespace: Namespace = None,
    since: Since = None,
    output: Output = Format.table,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show what was deleted, transformed or restored: when, by which rule and on whose approval."""
    from cleaner.api.errors import CleanerError
    from cleaner.api.times import utc_now
    from cleaner.cli import records
    from cleaner.cli.show import print_data
    from cleaner.kube.errors import ApiError
    from cleaner.store.history.backup_links import BackupLinks
    from cleaner.store.history.search import Query, Target, parse_cleaner, parse_since, search
    from cleaner.store.history.totals import Totals

    options.check_namespace(namespace)
    now, key = utc_now(), None if cleaner is None else parse_cleaner(cleaner)
    start = None if since is None else parse_since(since, now)
    cluster = options.connect(kubeconfig, context)
    named = None if target is None else Target.parse(cluster, target)
    try:
        found = search(cluster, Query(key, namespace, start, named), now)
    except ApiError as error:
        if error.code != 403 or not namespace:
            raise
        advice = f"ask an admin, or see the last runs with cleaner report -n {namespace}"
        raise CleanerError(f"the history holds the records of all namespaces, so {advice}: {error}") from None
    links, totals = BackupLinks(cluster), Totals(namespace)
    for record in found.records:
        totals.add(record)
    linked = ((record, links.of(record)) for record in found.records)
    if output == Format.table:
        records.print_records(list(linked), totals)
    else:
        items = (record.item(link.dump() if link else None) for record, link in linked)
        if output == Format.csv:
            records.print_csv(items)
        else:
            listed = {"apiVersion": "v1", "kind": "List", "items": list(items), "summary": totals.dump()}
            print_data(listed, options.Format(output))
    for warning in found.warnings:
        terminal.complain("warning", warning)
