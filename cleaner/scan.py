"""What a run would do. It writes nothing."""

from dataclasses import dataclass
from datetime import datetime

from cleaner.api.cleaner import Cleaner
from cleaner.api.objects import Obj
from cleaner.api.report import Report
from cleaner.api.secret_values import redacted_pair
from cleaner.kube.source import Source
from cleaner.progress import Progress, quietly
from cleaner.run.plan import Plan
from cleaner.selection.limit import drop_other_namespaces, limited
from cleaner.selection.rule import Reading


@dataclass(frozen=True)
class Scan:
    report: Report
    warnings: list[str]
    # With a Transform: each object as it is now, by `Ref.key`, to show beside its entry's `transformed`.
    originals: dict[str, Obj]


def reading_for(cleaner: Cleaner, source: Source, now: datetime) -> Reading:
    account = cleaner.spec.service_account_ref
    return Reading(cleaner, source.as_account(account.namespace, account.name) if account else source, source, now)


def scan(
    cleaner: Cleaner,
    source: Source,
    now: datetime,
    *,
    previous: Report | None = None,
    namespace: str | None = None,
    operator_namespace: str | None = None,
    progress: Progress = quietly,
) -> Scan:
    reading = limited(reading_for(cleaner, source, now), namespace)
    with reading.cleanup:
        plan = Plan(reading, previous, operator_namespace=operator_namespace, progress=progress)
    originals = {}
    for entry, match in zip(plan.report.entries, plan.matches, strict=True):
        if match.obj and match.wanted:
            originals[match.key], entry.transformed = redacted_pair(_shown(match.obj), _shown(match.wanted))
    drop_other_namespaces(plan.report, namespace)
    return Scan(plan.report, plan.warnings, originals)


def _shown(obj: Obj) -> Obj:
    metadata = {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
    return obj | {"metadata": metadata}
