from cleaner.api.errors import CleanerError
from cleaner.cli import options


def command(
    name: options.Name,
    output: options.Output = options.Format.table,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show a Cleaner's stored Report, whole."""
    from cleaner.cli.show import print_reports
    from cleaner.policy.key import CleanerKey
    from cleaner.store.cleaners import get_cleaner
    from cleaner.store.reports import load_report

    cluster = options.connect(kubeconfig, context)
    report = load_report(cluster, CleanerKey.named(name))
    if report is None:
        get_cleaner(cluster, CleanerKey.named(name))
        raise CleanerError(f"Cleaner {name} has no Report yet; see what a run would find with: cleaner scan {name}")
    print_reports([report], output)
