"""A run that is taken up again is still one run: it keeps what its earlier attempt recorded, and repeats nothing."""

from collections import defaultdict
from datetime import datetime

from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind
from cleaner.api.report import Entry, Report
from cleaner.api.status import CleanerStatus
from cleaner.api.times import server_time
from cleaner.kube.source import Source, objects
from cleaner.policy.decide import settle
from cleaner.policy.limits import excess
from cleaner.policy.match import Match
from cleaner.run.actions import TRANSFORM_MANAGER
from cleaner.run.plan import Plan

_PERHAPS_TRANSFORMED = "not acted on again: the interrupted attempt at this run may have transformed it"


def take_up(plan: Plan, attempt: Report) -> None:
    """`attempt` is the stored Report, which already counts the trigger that `plan` is for."""
    spec = plan.cleaner.spec
    if spec.action == "Scan" or attempt.spec.action != spec.action:
        return
    if attempt.spec.run_time and not _ended(attempt, plan.cleaner.status):
        # So that one restore covers both attempts. Newcomers keep the later time, and so do not pass for reviewed.
        plan.report.spec.run_time = attempt.spec.run_time
    earlier = {entry.resource.key: entry for entry in attempt.entries}
    if spec.transforms:
        acted = {entry.resource.place for entry in attempt.entries if entry.state in ("Eligible", "Transformed")}
        for entry, match in zip(plan.report.entries, plan.matches, strict=True):
            if old := earlier.get(match.key):
                _transform_once(entry, old, match, attempt.spec.run_time)
            elif entry.state == "Eligible" and entry.resource.place in acted:  # A forced replace gives a new UID.
                settle(entry, "Eligible", _PERHAPS_TRANSFORMED)
        plan.tasks = [
            task for task in plan.tasks if task.entry.state == "Eligible" and task.entry.reason != _PERHAPS_TRANSFORMED
        ]
    matched = {match.key for match in plan.matches}
    missing = [entry for key, entry in earlier.items() if key not in matched]
    if not spec.transforms:
        _find_deleted([entry for entry in missing if entry.state in ("Eligible", "Failed")], plan.reading.source)
    carried = [entry for entry in missing if entry.state in ("Deleted", "Transformed")]
    plan.report.spec.resource_info = sorted([*plan.report.entries, *carried], key=lambda entry: entry.resource.place)
    done = sum(entry.state in ("Deleted", "Transformed") for entry in plan.report.entries)
    considered = plan.selection.considered + (0 if spec.transforms else done)
    if plan.tasks and (over := excess(spec.blast_radius_limit, len(plan.tasks) + done, considered)):
        plan.excess = over
        plan.hold_all(f"blastRadiusLimit: {over}")


def _ended(report: Report, status: CleanerStatus) -> bool:
    """Then it is the Report of a whole run that someone asked for between the attempts."""
    cut_short = any(condition.reason in ("Interrupted", "RunFailed") for condition in status.conditions)
    return status.last_run_time == report.spec.run_time and not cut_short


def _transform_once(entry: Entry, old: Entry, match: Match, began: datetime | None) -> None:
    if old.state == "Transformed":
        settle(entry, old.state, old.reason or "transformed")
    elif old.reason == _PERHAPS_TRANSFORMED or (old.state in ("Eligible", "Failed") and _written_since(match, began)):
        if entry.state == "Eligible":
            settle(entry, "Eligible", _PERHAPS_TRANSFORMED)
    else:
        return
    entry.full_resource = old.full_resource


def _written_since(match: Match, began: datetime | None) -> bool:
    """The API server notes when each manager last changed an object."""
    managers = (match.obj or {}).get("metadata", {}).get("managedFields") or ()
    times = (server_time(found.get("time")) for found in managers if found.get("manager") == TRANSFORM_MANAGER)
    return any(time and began and time >= began for time in times)


def _find_deleted(due: list[Entry], source: Source) -> None:
    """The attempt ended before it could record what became of these."""
    places: dict[tuple[GroupKind, str | None], list[Entry]] = defaultdict(list)
    for entry in due:
        places[entry.resource.group_kind, entry.resource.namespace].append(entry)
    for (group_kind, namespace), entries in places.items():
        try:
            listed = objects(source, source.kind(*group_kind), namespace, metadata_only=True)
            living = {obj["metadata"].get("uid") for obj in listed if not obj["metadata"].get("deletionTimestamp")}
        except CleanerError as error:
            if error.transient:
                raise
            continue  # The Cleaner was edited, and that kind or namespace is no longer its to read.
        for entry in entries:
            if entry.resource.uid and entry.resource.uid not in living:
                settle(entry, "Deleted", "gone since the interrupted attempt at this run")
