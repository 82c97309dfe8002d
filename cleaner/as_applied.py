"""Shows a Cleaner from a file as it would be once applied: with the identity, status and Report of the stored one.

Applying a file keeps the history of the cluster's Cleaner of that name, so a preview without it would be too calm.
"""

from dataclasses import dataclass

from cleaner.api.cleaner import Cleaner, Metadata
from cleaner.api.errors import InvalidCleaner
from cleaner.api.objects import Obj
from cleaner.api.parsing import parse_cleaner, parse_status
from cleaner.api.report import Report
from cleaner.api.times import format_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.key import CleanerKey
from cleaner.store.reports import report_of


@dataclass(frozen=True)
class Applied:
    cleaner: Cleaner
    report: Report | None = None
    note: str | None = None  # Tells the user whose history this is, or why it may be missing.


def as_applied(cluster: Cluster, cleaner: Cleaner) -> Applied:
    """The Cleaner is unchanged, with no Report, if the cluster has none of that name that this user may read.

    Any other failure is raised, since the history may well exist.
    """
    key = CleanerKey.of(cleaner)
    try:
        if (stored := cluster.get(key.kind, *key)) is None:
            return Applied(cleaner)
        applied = applied_over(stored, cleaner)
        report = report_of(cluster, applied)
    except ApiError as error:
        if error.code != 403:
            raise
        return Applied(cleaner, note="judged as a first run, since you may not read the cluster's Cleaners and Reports")
    if report is None:
        return Applied(applied, note=f"judged as a first run, since the cluster's {key.title} has no history")
    ran = f", which last ran at {format_time(report.spec.run_time)}" if report.spec.run_time else ""
    return Applied(applied, report, f"using the history of the cluster's {key.title}{ran}")


def applied_over(stored: Obj, cleaner: Cleaner) -> Cleaner:
    """The file's spec with the rest of the stored Cleaner, which need not be valid."""
    metadata = Metadata.model_validate(stored["metadata"])
    metadata.labels |= cleaner.metadata.labels
    metadata.annotations |= cleaner.metadata.annotations
    if not _same_spec(stored, cleaner):
        metadata.generation = (metadata.generation or 0) + 1
    return cleaner.model_copy(update={"metadata": metadata, "status": parse_status(stored)})


def _same_spec(stored: Obj, cleaner: Cleaner) -> bool:
    try:
        return parse_cleaner(stored).spec.dump() == cleaner.spec.dump()
    except InvalidCleaner:
        return False
