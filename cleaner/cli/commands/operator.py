import re
from typing import Annotated

import typer

from cleaner.api.errors import BadInput
from cleaner.api.names import OPERATOR_NAMESPACE, ROLLBACK_BUDGET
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
    address = None if metrics_address is None else _address(metrics_address)

    from cleaner.allowed_hosts import AllowedHosts
    from cleaner.store.backup.allowed_places import AllowedPlaces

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

    log_as_json(verbose)
    own = namespace or pod_namespace() or OPERATOR_NAMESPACE
    restrictions = Restrictions(require_service_account, hosts, places, budget)
    settings = Settings(own, selector, require_report_notification, address, restrictions)
    Operator(options.connect(kubeconfig, context), settings).serve()


def _address(text: str) -> tuple[str, int]:
    host, colon, port = text.rpartition(":")
    if not (colon and port.isdecimal() and len(port) <= 5 and int(port) <= 65535):
        raise BadInput(f"--metrics-address: {text!r} is not HOST:PORT; write it as in 127.0.0.1:8080 or [::]:8080")
    return host.removeprefix("[").removesuffix("]"), int(port)
