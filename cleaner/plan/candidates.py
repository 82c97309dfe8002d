"""The first two stages: find what matches, and give each match its history from the last Report."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cleaner.api.report import RecordedConditions, Report, ReportSpec
from cleaner.kube.source import Source
from cleaner.plan.context import RunContext
from cleaner.plan.own_channels import without_outdated_warnings
from cleaner.plan.terminating import still_terminating
from cleaner.policy import history
from cleaner.policy.history import Candidate
from cleaner.policy.kept_since import KeptBefore, kept_before
from cleaner.policy.managed import outlook
from cleaner.policy.recreations import Recreations
from cleaner.policy.reviewed_rule import rule_digest
from cleaner.selection.select import Selection, read_selection


@dataclass(frozen=True)
class Candidates:
    header: ReportSpec  # This run's Report, still without entries and summary.
    items: Sequence[Candidate]
    # How many objects the selectors looked at. None if these are not all matches, so that no blast radius is known.
    considered: int | None = None
    kept_before: KeptBefore = field(default_factory=dict)


def select(context: RunContext[Source], *, witnessed: bool = True) -> Selection:
    """With `witnessed`, the lists that it reads also serve the survey."""
    spec = context.cleaner.spec
    whole = bool(context.intent.needs_objects or spec.store_resource_path or spec.rollback)
    return read_selection(context.reading, context.checkpoint, context.surveyor if witnessed else None, whole=whole)


def merge(context: RunContext[Source], previous: Report | None, selection: Selection) -> Candidates:
    cleaner, trigger, before = context.cleaner, context.trigger, previous.spec if previous else ReportSpec()
    counted = trigger.counted_in(before.last_schedule_time, before.last_run_now)
    time = history.run_time(context.now, before.run_time, cleaner.status.last_run_time)
    conditions = cleaner.spec.resource_delete_conditions
    recreations = Recreations.after(before)
    header = ReportSpec(
        action=cleaner.spec.action,
        run_time=time,
        cleaner_generation=cleaner.metadata.generation,
        last_schedule_time=trigger.scheduled or before.last_schedule_time,
        last_run_now=trigger.run_now or before.last_run_now,
        resource_delete_conditions=RecordedConditions.model_validate(conditions.dump()) if conditions else None,
        rule=rule_digest(cleaner.spec),
        considered=selection.considered or None,
        terminating=still_terminating(context.operator_client, before) or None,
        deleted_names=recreations.names(time),
    )
    matches = context.intent.prepare(selection.matches, context.reading)
    items = history.merge(before.resource_info, matches, time, before.run_time, counted=counted)
    items = [with_origin(context, recreations, item) for item in items]
    if cleaner.spec.conditions.notified_for:
        items = without_outdated_warnings(context.acting_client, cleaner.spec, items)
    return Candidates(header, items, selection.considered, kept_before(before))


def with_origin(context: RunContext[Source], recreations: Recreations, candidate: Candidate) -> Candidate:
    """Adds what manages the object, and how often it has come back."""
    candidate, meta = recreations.counted(candidate), candidate.match.meta
    if meta.managers and (by := context.keeping.managed_by(meta)):
        return replace(candidate, managed_by=by, outlook=outlook(by, deleting=context.intent.removes))
    return candidate
