import re
from datetime import timedelta
from typing import Annotated

import typer

from cleaner.api.errors import BadInput
from cleaner.api.names import (
    HISTORY_MAX_SIZE,
    HISTORY_RETENTION,
    MAX_CONCURRENT_RUNS,
    NAMESPACE_LIMITS,
    OPERATOR_NAMESPACE,
    ROLLBACK_BUDGET,
)
from cleaner.cli import options

Namespace = Annotated[str | None, typer.Option(metavar="NS", help="Its own. Default: the Pod's, else cleaner-system.")]
Selector = Annotated[str | None, typer.Option(metavar="LABELS", help="Run only the Cleaners with these labels.")]
MetricsAddress = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Serve /metrics, /healthz and /readyz. Default: no port.")
]
RequireReport = Annotated[
    bool,
    typer.Option("--require-report-notification", help="Refuse Cleaners that have no CleanerReport notification."),
]
RequireAccount = Annotated[
    bool, typer.Option("--require-service-account", help="Refuse Cleaners that have no serviceAccountRef, Scans too.")
]
AllowHost = Annotated[
    list[str] | None,
    typer.Option(metavar="HOST", help="Cleaners may reach only these: NAME, NAME:PORT or *.NAME. May be repeated."),
]
AllowBackupPlace = Annotated[
    list[str] | None,
    typer.Option(metavar="PREFIX", help="storeResourcePath must be in this folder or bucket. May be repeated."),
]
HistoryRetention = Annotated[str, typer.Option(metavar="AGE", help="How long the history keeps a record.")]
HistoryMaxSize = Annotated[str, typer.Option(metavar="SIZE", help="The most that the history may take in etcd.")]
MaxRuns = Annotated[int, typer.Option(metavar="N", min=1, help="The most runs at once. Others wait their turn.")]
Namespaced = Annotated[bool, typer.Option("--namespaced-cleaners", help="Run NamespacedCleaners too.")]
MaxCleaners = Annotated[
    int, typer.Option(metavar="N", min=1, help="How many NamespacedCleaners of a namespace run: the oldest.")
]
MinInterval = Annotated[
    str, typer.Option(metavar="AGE", help="The least time between a NamespacedCleaner's scheduled, or requested, runs.")
]
MaxRunsInNamespace = Annotated[int, typer.Option(metavar="N", min=1, help="The most runs at once in a namespace.")]
MaxTimeout = Annotated[str, typer.Option(metavar="AGE", help="The longest timeout of a NamespacedCleaner.")]
MaxMatches = Annotated[int, typer.Option(metavar="N", min=1, help="The most matches of a NamespacedCleaner.")]
MaxMemory = Annotated[
    str, typer.Option(metavar="SIZE", help="The most that those matches may take in memory, as JSON.")
]
NamespaceBudget = Annotated[
    str, typer.Option(metavar="SIZE", help="The most that a namespace's rollback copies may take in etcd.")
]
NamespaceHistory = Annotated[
    str, typer.Option(metavar="SIZE", help="The most that the history of a namespace's own Cleaners may take in etcd.")
]
Verbose = Annotated[bool, typer.Option("-v", "--verbose", help="Log at debug level, with what scripts print.")]


def command(
    namespace: Namespace = None,
    cleaner_selector: Selector = None,
    metrics_address: MetricsAddress = None,
    require_report_notification: RequireReport = False,
    require_service_account: RequireAccount = False,
    allow_host: AllowHost = None,
    allow_backup_place: AllowBackupPlace = None,
    rollback_budget: options.RollbackBudget = ROLLBACK_BUDGET,
    history_retention: HistoryRetention = HISTORY_RETENTION,
    history_max_size: HistoryMaxSize = HISTORY_MAX_SIZE,
    history_archive: options.HistoryArchive = None,
    max_concurrent_runs: MaxRuns = MAX_CONCURRENT_RUNS,
    namespaced_cleaners: Namespaced = False,
    namespace_max_cleaners: MaxCleaners = int(NAMESPACE_LIMITS["max-cleaners"]),
    namespace_min_interval: MinInterval = NAMESPACE_LIMITS["min-interval"],
    namespace_max_runs: MaxRunsInNamespace = int(NAMESPACE_LIMITS["max-runs"]),
    namespace_max_timeout: MaxTimeout = NAMESPACE_LIMITS["max-timeout"],
    namespace_max_matches: MaxMatches = int(NAMESPACE_LIMITS["max-matches"]),
    namespace_max_memory: MaxMemory = NAMESPACE_LIMITS["max-memory"],
    namespace_rollback_budget: NamespaceBudget = NAMESPACE_LIMITS["rollback-budget"],
    namespace_history_size: NamespaceHistory = NAMESPACE_LIMITS["history-size"],
    cluster_name: options.ClusterName = None,
    dashboard_url: options.DashboardUrl = None,
    verbose: Verbose = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Run Cleaners on their schedules."""
    from cleaner.api.selectors import parse_labels

    if namespace is not None and not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
        raise BadInput(f"--namespace: {namespace!r} is not a namespace; use lower-case letters, digits and '-'")
    try:
        selector = () if cleaner_selector is None else parse_labels(cleaner_selector)
    except ValueError as error:
        raise BadInput(f"--cleaner-selector: {error}") from None
    budget = options.size_of("--rollback-budget", rollback_budget)
    retention, max_bytes = _retention(history_retention), options.size_of("--history-max-size", history_max_size)
    archive = options.archive_at(history_archive)
    address = None if metrics_address is None else _address(metrics_address)

    from cleaner.allowed_hosts import AllowedHosts
    from cleaner.notify.origin import Origin
    from cleaner.policy.namespace_limits import NamespaceLimits
    from cleaner.store.backup.allowed_places import AllowedPlaces

    origin = Origin.from_flags(cluster_name, dashboard_url)
    limits = NamespaceLimits(
        namespace_max_cleaners,
        _duration("--namespace-min-interval", namespace_min_interval),
        namespace_max_runs,
        _duration("--namespace-max-timeout", namespace_max_timeout),
        namespace_max_matches,
        options.size_of("--namespace-max-memory", namespace_max_memory),
        options.size_of("--namespace-rollback-budget", namespace_rollback_budget),
        options.size_of("--namespace-history-size", namespace_history_size),
    )
    try:
        hosts = AllowedHosts.parse(allow_host or ())
    except ValueError as error:
        raise BadInput(f"--allow-host: {error}") from None
    try:
        places = AllowedPlaces.parse(allow_backup_place or ())
    except ValueError as error:
        raise BadInput(f"--allow-backup-place: {error}") from None

    from cleaner.kube.credentials import pod_namespace
    from cleaner.operator.logs import log_as_json
    from cleaner.operator.main import Operator, Settings
    from cleaner.run.restrictions import Restrictions
    from cleaner.store.history.ledger import Limits
    from cleaner.store.history.upkeep import Upkeep

    log_as_json(verbose)
    own = namespace or pod_namespace() or OPERATOR_NAMESPACE
    restrictions = Restrictions(require_service_account, hosts, places, budget, limits)
    history = Upkeep(
        Limits(retention, max_bytes, archived=archive is not None, namespace_bytes=limits.history_size), archive
    )
    settings = Settings(
        own,
        selector,
        require_report_notification,
        address,
        restrictions,
        history,
        max_concurrent_runs,
        namespaced_cleaners,
        origin,
    )
    Operator(options.connect(kubeconfig, context), settings).serve()


def _duration(
    flag: str, text: str, least: timedelta = timedelta(seconds=1), words: str = "1s; write one such as 5m"
) -> timedelta:
    from cleaner.api.times import parse_duration

    try:
        duration = parse_duration(text)
    except ValueError as error:
        raise BadInput(f"{flag}: {error}") from None
    if duration < least:
        raise BadInput(f"{flag}: {text!r} is less than {words}")
    return duration


def _retention(text: str) -> timedelta:
    """3m is three minutes, and would erase the history at once."""
    return _duration("--history-retention", text, timedelta(days=1), "a day; write one such as 90d")


def _address(text: str) -> tuple[str, int]:
    host, colon, port = text.rpartition(":")
    if not (colon and port.isdecimal() and len(port) <= 5 and int(port) <= 65535):
        raise BadInput(f"--metrics-address: {text!r} is not HOST:PORT; write it as in 127.0.0.1:8080 or [::]:8080")
    return host.removeprefix("[").removesuffix("]"), int(port)
