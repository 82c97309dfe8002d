from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from cleaner.api.errors import BadInput, CleanerError
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from cleaner.api.report import Report
    from cleaner.kube.cluster import Cluster

Namespace = Annotated[
    str | None,
    typer.Option(
        "-n",
        "--namespace",
        metavar="NS",
        help="Show a NamespacedCleaner's Report, or a Cleaner's entries in this namespace. Without NAME, show all.",
    ),
]
Kept = Annotated[
    bool, typer.Option("--kept", help="List what markers have kept longest. Without NAME, for all Cleaners.")
]
Named = list[tuple[str, "Report"]]


def command(
    name: options.OptionalName = None,
    namespace: Namespace = None,
    kept: Kept = False,
    output: options.Output = options.Format.table,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show a Cleaner's stored Report, whole."""
    from cleaner.api.times import utc_now
    from cleaner.cli.naming import key_of
    from cleaner.cli.show import print_reports

    options.check_namespace(namespace)
    if name is None and namespace is None and not kept:
        raise BadInput("name a Cleaner, or give -n NS for the Reports of one namespace, or --kept")
    if name is not None:
        namespace, name = key_of(name, namespace)
    cluster = options.connect(kubeconfig, context)
    reports = _in_namespace(cluster, namespace, name) if namespace else _in_cluster(cluster, name)
    if kept:
        from cleaner.cli.kept import print_kept
        from cleaner.policy.kept_since import kept_longest

        print_kept(kept_longest(reports), utc_now(), output)
    elif not reports and output == options.Format.table:
        print(f"No Report has an entry in {namespace}.")
    else:
        print_reports([report for _, report in reports], output)


def _in_cluster(cluster: Cluster, name: str | None) -> Named:
    from cleaner.kube.errors import ApiError

    try:
        return _all(cluster) if name is None else [(name, _of_cleaner(cluster, name))]
    except ApiError as error:
        if error.code != 403:
            raise
        raise error.during("you may not read the cluster's Reports; add -n NAMESPACE for those in your own") from None


def _of_cleaner(cluster: Cluster, name: str) -> Report:
    from cleaner.policy.key import CleanerKey
    from cleaner.store.cleaners import get_cleaner
    from cleaner.store.reports import load_report

    report = load_report(cluster, CleanerKey.named(name))
    if report is None:
        get_cleaner(cluster, CleanerKey.named(name))
        raise CleanerError(f"Cleaner {name} has no Report yet; see what a run would find with: cleaner scan {name}")
    return report


def _all(cluster: Cluster, namespace: str | None = None) -> Named:
    from cleaner.installed import installed

    cleaners, gap = installed(cluster, namespace=namespace)
    if gap:
        terminal.complain("warning", gap)
    return [(one.name, report) for one in cleaners if (report := one.report(cluster))]


def _in_namespace(cluster: Cluster, namespace: str, name: str | None) -> Named:
    """A NamespacedCleaner comes before a copy. Whoever may read the cluster's Reports needs no copy."""
    from cleaner.api.times import utc_now
    from cleaner.explain.refusals import no_rights_in
    from cleaner.forecast.local import UNSEEN
    from cleaner.forecast.local_reports import local_reports
    from cleaner.kube.errors import ApiError
    from cleaner.selection.limit import drop_other_namespaces

    now = utc_now()
    try:
        found = local_reports(cluster, namespace, now)
    except ApiError as error:
        if error.code == 403:
            raise no_rights_in(namespace, error) from None
        if error.code != 404:
            raise
        found = []
    if name is not None:
        own = [one for one in found if one.cleaner == f"{namespace}/{name}"]
        if own and own[0].report is None:
            raise CleanerError(f"NamespacedCleaner {own[0].cleaner} has no Report yet")
        found = own or [one for one in found if name in one.names][:1]
    if name is None or not found:
        try:
            whole = _all(cluster, namespace) if name is None else [(name, _of_cleaner(cluster, name))]
        except ApiError as error:
            if error.code != 403:
                raise
            if not found:
                raise CleanerError(
                    f"there is no NamespacedReport {f'of {name} ' * bool(name)}in {namespace}. That does not mean that "
                    "nothing will go: only a Cleaner with the notification type NamespacedReport publishes one"
                ) from None
            terminal.complain("warning", UNSEEN.format(namespace=namespace))
        else:
            for _, report in whole:
                drop_other_namespaces(report, namespace)
            return [pair for pair in whole if name or pair[1].entries]
    for one in found:
        terminal.complain("note", one.age(now))
        for doubt in one.doubts:
            terminal.complain("warning", doubt)
    return [(one.cleaner, one.report) for one in found if one.report]
