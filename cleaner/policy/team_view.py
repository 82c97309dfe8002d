"""Makes the entry that everyone who may view a namespace is allowed to read.

A message or a reason can quote an object's contents, a script, an error or a name from another namespace. So no text is
copied: each field is chosen by name, and the reason is written anew from the entry's code.
"""

from dataclasses import replace

from cleaner.api.namespaced_report import namespace_of
from cleaner.api.objects import Ref
from cleaner.api.report import Entry, KeptBy
from cleaner.api.times import format_time
from cleaner.policy.conditions import ConditionChecker
from cleaner.policy.notice import OTHERS_WARNED, assumption
from cleaner.policy.reasons import MEANINGS

ELSEWHERE = "(outside this namespace)"  # In place of a name.
_ASSUMES = "nothing happens that the Cleaner cannot foresee"
_UNDELIVERED = "the last message was not delivered"
# The words of these conditions hold only counts, times and the owner.
_QUOTED = frozenset(
    {"occurrences", "occurrenceThreshold", "duration", "objectAge", "timestamp", "reviewedAt", "notifiedFor"}
)
_MEANINGS: dict[str | None, str] = MEANINGS | {
    "Managed": "a tool manages it, and it must be removed through that tool",
    "HelmBusy": "Helm is at work on it",
}


def as_team_sees(entry: Entry, conditions: ConditionChecker) -> Entry:
    home, by = namespace_of(entry.resource), entry.kept_by
    seen = Entry(
        resource=entry.resource,
        creation_timestamp=entry.creation_timestamp,
        first_occurrence=entry.first_occurrence,
        occurrences=entry.occurrences,
        unknown_seconds=entry.unknown_seconds,
        state=entry.state,
        code=entry.code,
        delete_after=entry.delete_after,
        goes_with=_masked(entry.goes_with, home),
        deleted_by=entry.deleted_by,
        assumes=entry.assumes and _assumes(entry),
        kept_until=entry.kept_until,
        kept_by=by and KeptBy(marker=by.marker, resource=_masked(by.resource, home)),
        kept_since=entry.kept_since,
        kept_earlier=entry.kept_earlier,
        recreated=entry.recreated,
        terminating=entry.terminating,
        owner=entry.owner,
        notified_at=entry.notified_at,
        announced_for=entry.announced_for,
        undelivered=entry.undelivered and _UNDELIVERED,
    )
    seen.reason = _reason(replace(entry, undelivered=seen.undelivered), seen.kept_by, conditions)
    return seen


def _assumes(entry: Entry) -> str:
    """The warnings that a date rests on are named. Any other part may quote the Cleaner."""
    rest, parts = entry.assumes or "", []
    for warning in (assumption(entry.owner, entry.undelivered), OTHERS_WARNED):
        if rest == warning or rest.startswith(f"{warning}, and "):
            parts.append(warning)
            rest = rest.removeprefix(warning).removeprefix(", and ")
    return ", and ".join(parts + [_ASSUMES] * bool(rest))


def _masked(ref: Ref | None, home: str | None) -> Ref | None:
    if ref is None or namespace_of(ref) == home:
        return ref
    return Ref(api_version=ref.api_version, kind=ref.kind, name=ELSEWHERE)


def _reason(entry: Entry, by: KeptBy | None, conditions: ConditionChecker) -> str | None:
    if by:
        until = f", until {format_time(entry.kept_until)}" if entry.kept_until else ""
        return f"kept by the marker {by.marker} on {by.resource or 'it'}{until}"
    checks = conditions.checks(entry, entry.creation_timestamp) if entry.code == "Waiting" else ()
    failing = [f"{one.name}: {one.words if one.name in _QUOTED else 'not yet'}" for one in checks if not one.passes]
    return "; ".join(failing) or _MEANINGS.get(entry.code)
