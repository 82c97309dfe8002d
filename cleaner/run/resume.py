"""Resumes an interrupted run. It keeps what the earlier attempt recorded, and repeats none of its actions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from cleaner.actions import Action, action_of
from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind, meta_of
from cleaner.api.report import Entry, Report
from cleaner.api.status import CleanerStatus
from cleaner.kube.source import Source, objects
from cleaner.plan.context import RunContext
from cleaner.plan.plan import Plan
from cleaner.policy.decision import Result
from cleaner.policy.reasons import Reason

_MAYBE_DONE = Reason(
    "MaybeTransformed", "not acted on again: the interrupted attempt at this run may have transformed it"
)
_DONE = ("Deleted", "Transformed")
_TRIED = ("Eligible", "Failed")


def resume(context: RunContext[Source], plan: Plan, attempt: Report | None) -> Plan:
    """`attempt` is the stored Report. If it already counts this run's trigger, an earlier attempt wrote it."""
    if attempt is None or not context.trigger.counted_in(attempt.spec.last_schedule_time, attempt.spec.last_run_now):
        return plan
    if not context.acts or attempt.spec.action != plan.header.action:
        return plan
    if attempt.spec.run_time and not _ended(attempt, context.cleaner.status):
        # Reuse the run time, so that one restore covers both attempts. New matches keep the later time, and so do not
        # count as reviewed.
        plan = replace(plan, header=plan.header.model_copy(update={"run_time": attempt.spec.run_time}))
    action, matched = action_of(context.cleaner.spec), {decision.match.key for decision in plan.decisions}
    missing = [entry for key, entry in _by_key(attempt).items() if key not in matched]
    carried = [replace(entry, code=entry.code or entry.state) for entry in missing if entry.state in _DONE]
    selectors = context.cleaner.spec.resource_policy_set.resource_selectors
    # A Transform removes a terminating object by taking off its finalizers.
    if action.removes or not all(selector.exclude_deleted for selector in selectors):
        tried = [entry for entry in missing if entry.state in _TRIED]
        carried += _found_gone(tried, context.reading.source, deleting=action.removes)
    if not action.removes:
        plan = plan.after(_only_once(action, plan, attempt))
    acted = [entry for entry in carried if entry.code != "WithOwner"]
    done = len(acted) + sum(decision.state == action.done_state for decision in plan.decisions)
    gone = sum(entry.state == "Deleted" for entry in carried)
    return replace(plan, carried=carried).within_blast_radius(done, gone=gone)


def _by_key(report: Report) -> dict[str, Entry]:
    return {entry.resource.key: entry for entry in report.entries}


def _ended(report: Report, status: CleanerStatus) -> bool:
    """Whether this is the Report of a whole run that someone asked for between the two attempts."""
    cut_short = any(condition.reason in ("Interrupted", "RunFailed") for condition in status.conditions)
    return status.last_run_time == report.spec.run_time and not cut_short


def _only_once(action: Action, plan: Plan, attempt: Report) -> Iterator[Result]:
    """Holds back objects that were already transformed.

    They may still match, and a Transform need not be idempotent.
    """
    earlier, began = _by_key(attempt), attempt.spec.run_time
    acted = {entry.resource.place for entry in attempt.entries if entry.state in ("Eligible", action.done_state)}
    for decision in plan.decisions:
        unless_done = _MAYBE_DONE if decision.state == "Eligible" else decision.reason
        old = earlier.get(decision.match.key)
        if old is None:
            if decision.match.meta.ref.place in acted:  # A replace gives the object a new UID.
                yield Result(decision, unless_done)
        elif old.state == action.done_state:
            reason = Reason("Transformed", old.reason or action.done)
            yield Result(replace(decision, full_resource=old.full_resource), reason)
        elif _in_doubt(old) or (old.state in _TRIED and began and action.may_have_acted(decision.match, began)):
            yield Result(replace(decision, full_resource=old.full_resource), unless_done)


def _in_doubt(old: Entry) -> bool:
    """Entries from an earlier release or CRD have no code, so any Eligible one of those may have been transformed."""
    return old.state == "Eligible" and old.code in (_MAYBE_DONE.code, None)


def _found_gone(tried: list[Entry], source: Source, *, deleting: bool) -> Iterator[Entry]:
    """Marks as Deleted the entries whose objects are gone, since the earlier attempt ended before recording that."""
    places: dict[tuple[GroupKind, str | None], list[Entry]] = defaultdict(list)
    for entry in tried:
        places[entry.resource.group_kind, entry.resource.namespace].append(entry)
    for (group_kind, namespace), entries in places.items():
        try:
            listed = [meta_of(obj) for obj in objects(source, source.kind(*group_kind), namespace, metadata_only=True)]
        except CleanerError as error:
            if error.transient:
                raise
            continue  # The Cleaner was edited, and may no longer read that kind or namespace.
        living = {meta.ref.uid for meta in listed if not (deleting and meta.terminating)}
        terminating = {meta.ref.uid for meta in listed if meta.terminating}
        replaced = set() if deleting else {meta.ref.name for meta in listed}
        for entry in entries:
            if entry.resource.uid and entry.resource.uid not in living and entry.resource.name not in replaced:
                reason = "gone since the interrupted attempt at this run"
                lingers = entry.resource.uid in terminating or None
                yield replace(
                    entry, state="Deleted", code="Deleted", reason=reason, delete_after=None, terminating=lingers
                )
