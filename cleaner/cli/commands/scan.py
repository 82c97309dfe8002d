from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from cleaner.api.errors import BadInput
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from cleaner.api.cleaner import Cleaner
    from cleaner.api.documents import Document
    from cleaner.kube.source import Source

Library = Annotated[bool, typer.Option("--library", help="Run every ready-made Cleaner, and sum up the waste.")]
NoHistory = Annotated[bool, typer.Option("--no-history", help="Judge as a first run, without the stored Report.")]


def command(
    name: options.OptionalName = None,
    files: options.Files = None,
    library: Library = False,
    objects: options.Objects = None,
    namespace: options.OnlyNamespace = None,
    now: options.Now = None,
    no_history: NoHistory = False,
    output: options.Output = options.Format.table,
    operator_namespace: options.OperatorNamespace = None,
    verbose: options.Verbose = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show what a run would do. Writes nothing."""
    from cleaner.as_applied import Applied, as_applied
    from cleaner.cli.files import cleaner_documents, load_document, located_in
    from cleaner.cli.naming import find, namespace_of_files
    from cleaner.cli.show import print_differences, print_reports
    from cleaner.kube.manifests import Manifests
    from cleaner.policy.key import CleanerKey
    from cleaner.policy.window_warnings import run_window_warnings
    from cleaner.scan import scan
    from cleaner.store.cleaners import get_cleaner
    from cleaner.store.reports import report_of
    from cleaner.validation import load_cleaner

    if sum(map(bool, (name, files, library))) != 1:
        raise BadInput("give one of: a Cleaner's NAME, -f FILE, or --library")
    options.check_namespace(namespace)
    terminal.log_to_terminal(verbose)
    time = options.time_of(now)
    cleaners: list[tuple[Applied, Document | None]] = []
    home = (lambda: namespace) if objects else namespace_of_files(namespace, kubeconfig, context)
    for document in cleaner_documents(files, home) if files else ():
        with located_in(document):
            cleaners.append((Applied(load_document(document)), document))
    source = Manifests.read(objects, namespace) if objects else options.connect(kubeconfig, context)
    if library:
        from cleaner.cli.waste import scan_library
        from cleaner.library import shelf

        _warn_of_source(source, shelf.cleaners(), namespace)
        scan_library(source, time, output, operator_namespace, namespace)
        return
    if name:
        cluster = options.connect(kubeconfig, context) if isinstance(source, Manifests) else source
        stored = load_cleaner(get_cleaner(cluster, key := find(cluster, name, namespace)))
        if key.namespace and any(one.metric_source for one in stored.spec.resource_policy_set.resource_selectors):
            raise BadInput(f"{key.title} would make this machine ask its metricSource; to allow that, scan it with -f")
        cleaners.append((Applied(stored, None if no_history else report_of(cluster, stored)), None))
    elif not no_history and not isinstance(source, Manifests):
        cleaners = [(as_applied(source, written.cleaner), origin) for written, origin in cleaners]
    scans = []
    with terminal.progress() as progress:
        for applied, origin in cleaners:
            _check_namespaced(applied.cleaner, source, namespace)
            with located_in(origin):
                scans.append(
                    scan(
                        applied.cleaner,
                        source,
                        time,
                        previous=applied.report,
                        namespace=namespace,
                        operator_namespace=operator_namespace,
                        progress=progress,
                    )
                )
    _warn_of_source(source, [applied.cleaner for applied, _ in cleaners], namespace)
    print_reports([found.report for found in scans], output)
    for (applied, _), found in zip(cleaners, scans, strict=True):
        if output == options.Format.table:
            print_differences(found.report, found.originals)
        if applied.note:
            terminal.complain("note", f"{CleanerKey.of(applied.cleaner)}: {applied.note}")
        for warning in (*found.warnings, *run_window_warnings(applied.cleaner, time, scan=True)):
            terminal.complain("warning", f"{CleanerKey.of(applied.cleaner)}: {warning}")
    if any(entry.state == "Unknown" for found in scans for entry in found.report.entries):
        terminal.complain("error", "the rule failed on some objects; they are Unknown, and would be left alone")
        raise typer.Exit(1)


def _check_namespaced(cleaner: Cleaner, source: Source, namespace: str | None) -> None:
    from cleaner.api.errors import CleanerError
    from cleaner.kube.accounts import client_of
    from cleaner.kube.cluster import Cluster
    from cleaner.kube.errors import ApiError
    from cleaner.policy.key import CleanerKey

    key = CleanerKey.of(cleaner)
    if key.namespace and namespace not in (None, key.namespace):
        raise BadInput(f"{key.title} is not in the namespace {namespace}; leave out -n")
    try:
        if key.namespace and isinstance(source, Cluster):
            client_of(cleaner.spec, source).username()
    except ApiError as error:
        if error.code != 403:
            raise
        raise CleanerError(
            f"{key.title} selects as its ServiceAccount, which you may not impersonate; the edit role may. "
            f"For its last run, see cleaner report {key.arguments}"
        ) from None


def _warn_of_source(source: Source, cleaners: list[Cleaner], namespace: str | None) -> None:
    from cleaner.kube.manifests import Manifests
    from cleaner.selection.limit import limit_warnings
    from cleaner.selection.offline import offline_warnings

    warnings = list(limit_warnings(cleaners, source, namespace)) if namespace else []
    if isinstance(source, Manifests):
        warnings += (warning for cleaner in cleaners for warning in offline_warnings(cleaner, source, namespace))
    for warning in dict.fromkeys(warnings):
        terminal.complain("warning", warning)
