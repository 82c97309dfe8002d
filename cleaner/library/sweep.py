"""Scans with every ready-made Cleaner, over one shared reading of the cluster."""

from dataclasses import dataclass, field
from datetime import datetime

from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.report import Report, summarise
from cleaner.api.times import utc_now
from cleaner.kube.snapshot import Snapshot
from cleaner.kube.source import Source
from cleaner.library import shelf
from cleaner.progress import Progress, quietly
from cleaner.scan import scan


@dataclass
class Sweep:
    source: Snapshot
    scanned: list[tuple[Cleaner, Report]] = field(default_factory=list)
    failed: dict[str, CleanerError] = field(default_factory=dict)  # By Cleaner, why it could not run.
    warnings: list[str] = field(default_factory=list)


def sweep(
    source: Source,
    now: datetime,
    operator_namespace: str | None = None,
    progress: Progress = quietly,
    namespace: str | None = None,
) -> Sweep:
    started, found, cleaners = utc_now(), Sweep(Snapshot(source)), shelf.cleaners()
    # The one for every kind comes last, when most kinds have been listed already.
    cleaners.sort(key=lambda cleaner: cleaner.spec.resource_policy_set.resource_selectors[0].kind == "*")
    for number, cleaner in enumerate(cleaners, 1):
        progress(f"Scanning {cleaner.name} ({number} of {len(cleaners)})")
        try:
            result = scan(cleaner, found.source, now, namespace=namespace, operator_namespace=operator_namespace)
        except CleanerError as error:
            # With no answer or no login, each further Cleaner would only wait to fail the same way.
            if getattr(error, "code", None) in (0, 401):
                raise
            found.failed[cleaner.name] = error
        else:
            found.scanned.append((cleaner, result.report))
            found.warnings += result.warnings
    found.scanned.sort(key=lambda pair: pair[0].name)
    # What uses an object may have been listed before either was created.
    if source.live and (newcomers := found.source.created_after(started)):
        for _, report in found.scanned:
            report.spec.resource_info = [entry for entry in report.entries if entry.resource.uid not in newcomers]
            report.spec.summary = summarise(report.entries)
    return found
