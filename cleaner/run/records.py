"""Turns a run's Decisions into records for the history. An object that goes is in one record only."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from cleaner.actions.transform import FIELD_MANAGER
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.objects import Obj, Ref
from cleaner.api.text import plain
from cleaner.api.times import format_time
from cleaner.policy.aftermath import taken_along
from cleaner.policy.decision import Decision
from cleaner.policy.freed import Freed
from cleaner.store.history.evidence import last_write
from cleaner.store.history.records import MOST_NAMED, stored_ref, unfinished

# What the object underwent. A Transform can end in a deletion.
ACTIONS = {"Deleted": "Delete", "ReplaceLost": "Delete", "Transformed": "Transform", "Replaced": "Transform"}
ACTIONS["Unfinished"] = "Delete"  # Of a Helm release, the parts that went.


def records(spec: CleanerSpec, acted: Sequence[Decision], held: Mapping[str, Freed]) -> list[Obj]:
    """One for each Decision, in order. One that is still due is described as if the action had succeeded."""
    taken = defaultdict[str, list[Ref]](list)
    if along := taken_along(spec, list(filter(_removes, acted))):
        # Some have a record of their own, and those that were terminating had been deleted before.
        apart = {one.match.key for one in acted if _action(spec, one) == "Delete"}
        apart |= {meta.ref.key for one in acted for meta in one.fallout.taken if meta.terminating}
        for key, (ref, root) in along.items():
            if key not in apart:
                taken[root.key].append(ref)
    return [_record(one, _action(spec, one), taken.get(one.match.key, ()), held) for one in acted]


def sign_of(spec: CleanerSpec, decision: Decision, now: datetime) -> Obj | None:
    """What `store/history/evidence.py` needs beyond the record, to tell later whether it was carried out."""
    match = decision.match
    if spec.action != "Transform":
        return {"terminating": True} if match.meta.terminating else None
    finalizing = {"finalizing": True} if decision.fallout.removal.already_deleted else {}
    if not (match.obj and _sets_a_field(match.obj, match.wanted)):
        return finalizing or None
    before = last_write(match.obj["metadata"], FIELD_MANAGER)
    return finalizing | {"manager": FIELD_MANAGER, "before": before, "since": format_time(now)}


def _action(spec: CleanerSpec, decision: Decision) -> str:
    return ACTIONS.get(decision.reason.code, spec.action)


def _removes(decision: Decision) -> bool:
    return decision.reason.code != "Transformed" or decision.fallout.removal.scale_down is not None


def _record(decision: Decision, action: str, taken: Sequence[Ref], held: Mapping[str, Freed]) -> Obj:
    match, reason = decision.match, decision.reason
    record: Obj = {"action": action, "resource": stored_ref(match.meta.ref)}
    if not decision.due:
        record["code"], record["reason"] = reason.code, plain(reason.text)
    if match.message:
        record["message"] = plain(match.message)
    if reason.inferred:
        record["uncertain"] = True
    if action == "Transform" or decision.fallout.removal.already_deleted:
        record["version"] = match.meta.resource_version
    if taken:
        named = sorted(taken, key=lambda ref: (ref.kind == "Event", ref.kind == "Pod", ref.place))[:MOST_NAMED]
        record["goesWith"], record["goesWithCount"] = list(map(stored_ref, named)), len(taken)
    if held:
        freed = defaultdict[str, list[Freed]](list)
        for ref in (match.meta.ref, *taken) if action == "Delete" else taken:
            if ref.key in held:
                freed[ref.namespace or ""].append(held[ref.key])
        if freed:
            record["freedIn"] = {namespace: list(Freed.total(parts)) for namespace, parts in freed.items()}
    return unfinished(record) if reason.code == "Unfinished" and taken else record


def _sets_a_field(before: Any, after: Any) -> bool:
    """The API server notes the field manager of an update only if it sets something."""
    if isinstance(before, dict) and isinstance(after, dict):
        return any(_sets_a_field(before.get(key), value) for key, value in after.items())
    if isinstance(before, list) and isinstance(after, list):
        return len(after) >= len(before) and after != before
    return after is not None and after != before
