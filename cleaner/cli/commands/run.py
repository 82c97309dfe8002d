from __future__ import annotations

import signal
import threading
from typing import TYPE_CHECKING

import typer

from cleaner.api.names import ROLLBACK_BUDGET
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from cleaner.kube.cluster import Cluster
    from cleaner.policy.key import CleanerKey


def command(
    name: options.Name,
    namespace: options.OfNamespace = None,
    output: options.Output = options.Format.table,
    operator_namespace: options.OperatorNamespace = None,
    rollback_budget: options.RollbackBudget = ROLLBACK_BUDGET,
    history_archive: options.HistoryArchive = None,
    cluster_name: options.ClusterName = None,
    dashboard_url: options.DashboardUrl = None,
    verbose: options.Verbose = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Make one real run now, in this process and with your rights. For a NamespacedCleaner, the operator makes it."""
    from cleaner.api.times import utc_now
    from cleaner.cli.naming import key_of
    from cleaner.cli.show import print_reports
    from cleaner.notify.origin import Origin
    from cleaner.policy.stopped import Stopped
    from cleaner.run.restrictions import Restrictions
    from cleaner.run.runner import Runner
    from cleaner.store.history.upkeep import Upkeep

    if (key := key_of(name, namespace)).namespace:
        _by_the_operator(options.connect(kubeconfig, context), key, output)
        return
    restrictions = Restrictions(rollback_budget=options.size_of("--rollback-budget", rollback_budget))
    origin = Origin.from_flags(cluster_name, dashboard_url)
    upkeep = Upkeep(place=options.archive_at(history_archive))
    interrupted = threading.Event()

    def interrupt(number: int, _: object) -> None:
        """The first signal stops further writes and lets the run store its Report. A second ends the process."""
        interrupted.set()
        signal.signal(number, signal.SIG_DFL)

    def ensure_active() -> None:
        if interrupted.is_set():
            raise Stopped("Interrupted", "the command was interrupted")

    terminal.log_to_terminal(verbose)
    cluster = options.connect(kubeconfig, context)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    with terminal.progress() as progress:
        runner = Runner(
            cluster,
            operator_namespace,
            ensure_active=ensure_active,
            progress=progress,
            restrictions=restrictions,
            origin=origin,
        )
        outcome = runner.run(key)
    assert outcome is not None  # Only the operator's triggers can have been dealt with already.
    if outcome.report:
        print_reports([outcome.report], output)
    tends = outcome.report and not outcome.error and not interrupted.is_set()
    of_history = upkeep.after_run(cluster, utc_now(), recorded=outcome.recording.stored) if tends else []
    for warning in (*outcome.warnings, *outcome.undelivered, *of_history):
        terminal.complain("warning", warning)
    if outcome.error:
        raise outcome.error
    if outcome.failure:
        terminal.complain("error", outcome.failure[1])
        raise typer.Exit(1)
    if outcome.stopped:
        terminal.complain("warning", f"not everything that is due was acted on: {outcome.stopped}")


def _by_the_operator(cluster: Cluster, key: CleanerKey, output: options.Format) -> None:
    from cleaner.api.errors import BadInput, CleanerError
    from cleaner.cli.show import print_reports
    from cleaner.requested_run import request_run

    with terminal.progress() as progress:
        status, report = request_run(cluster, key, progress)
    if report:
        print_reports([report], output)
    for warning in status.warnings if report else ():
        terminal.complain("warning", warning)
    ready = status.conditions[0]
    if ready.reason == "NotificationFailed" or (ready.status == "True" and ready.reason != "Succeeded"):
        terminal.complain("warning", ready.message)
    elif ready.status != "True":
        raise (BadInput if ready.reason == "InvalidSpec" else CleanerError)(ready.message)
