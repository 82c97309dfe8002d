"""Shows what a run would do. A scan goes through the run's first three stages, and writes nothing."""

from dataclasses import dataclass, replace
from datetime import datetime

from cleaner.actions import action_of
from cleaner.api.cleaner import Cleaner
from cleaner.api.objects import Obj
from cleaner.api.report import Report
from cleaner.api.secret_values import redacted_pair
from cleaner.api.text import counted
from cleaner.forecast.for_report import Dates
from cleaner.forecast.room import Room, left_unbacked
from cleaner.kube.cluster import Cluster
from cleaner.kube.deadline import Deadline
from cleaner.kube.source import Source
from cleaner.plan.candidates import merge, select
from cleaner.plan.context import RunContext
from cleaner.plan.decide import decide
from cleaner.plan.missing_rights import missing_rights
from cleaner.plan.plan import Plan
from cleaner.policy import time_limit
from cleaner.policy.key import CleanerKey
from cleaner.progress import Progress, quietly
from cleaner.selection.limit import drop_other_namespaces
from cleaner.validation import check_before_run


@dataclass(frozen=True)
class Scan:
    report: Report
    warnings: list[str]
    # With a Transform: each object as it is now, by `Ref.key`, to show beside its entry's `transformed`.
    originals: dict[str, Obj]


def scan(
    cleaner: Cleaner,
    source: Source,
    now: datetime,
    *,
    previous: Report | None = None,
    namespace: str | None = None,
    operator_namespace: str | None = None,
    progress: Progress = quietly,
    dated: bool = True,
) -> Scan:
    """Without `dated`, the coming runs are not played, and an entry's date is only when its conditions will pass."""
    deadline, action = Deadline(time_limit.time_limit(cleaner.spec), time_limit.NAME), action_of(cleaner.spec)
    source = source.until(deadline) if isinstance(source, Cluster) else source
    namespace = CleanerKey.of(cleaner).namespace or namespace
    context = RunContext(
        cleaner,
        action,
        source,
        now,
        operator_namespace=operator_namespace,
        only_namespace=namespace,
        progress=progress,
        deadline=deadline,
    )
    with context, deadline.blamed(time_limit.ADVICE):
        warnings = check_before_run(cleaner, source)
        selection = select(context)
        plan = decide(context, merge(context, previous, selection))
        deadline.check()
        warnings += _doubts_of_backup(plan, previous, room := Room(source))
        warnings += missing_rights(context, plan.decisions)
        if dated:
            dates = Dates(context, selection, room, previous=previous)
            plan = dates.given_to(plan)
            warnings += dates.warnings
    originals, entries = {}, []
    for entry, decision in zip(plan.report.entries, plan.decisions, strict=True):
        if (match := decision.match).obj and match.wanted:
            originals[match.key], transformed = redacted_pair(_shown(match.obj), _shown(match.wanted))
            entry = replace(entry, transformed=transformed)
        entries.append(entry)
    report = context.key.report(plan.report.spec.model_copy(update={"resource_info": entries}))
    drop_other_namespaces(report, namespace)
    return Scan(report, list(dict.fromkeys([*warnings, *context.reading.warnings, *plan.warnings])), originals)


def _doubts_of_backup(plan: Plan, previous: Report | None, room: Room) -> list[str]:
    """What is Eligible here, and may be Kept once a run tries to store its backup."""
    due = {one.match.key: one.match for one in plan.due}
    if again := [entry for entry in left_unbacked(plan.cleaner, previous) if entry.resource.key in due]:
        which = f"the last run kept {counted(len(again), 'eligible object')}, and the next may too"
        return [f"{which}; {again[0].resource}: {again[0].reason}"]
    why = room.lack(plan.cleaner, due.values())
    return [f"a run may keep eligible objects, since {why}"] if why else []


def _shown(obj: Obj) -> Obj:
    metadata = {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
    return obj | {"metadata": metadata}
