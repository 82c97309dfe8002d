"""Finds what the history says of one object."""

from dataclasses import dataclass, field
from datetime import datetime

from cleaner.api.catalog import NAMESPACE, is_release
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Ref
from cleaner.api.times import format_time, server_time
from cleaner.explain.answer import Trace
from cleaner.kube.cluster import Cluster
from cleaner.store.history.backup_links import BackupLinks, Link
from cleaner.store.history.chunks import time_of
from cleaner.store.history.items import Record
from cleaner.store.history.records import as_ref, home_of
from cleaner.store.history.search import Query, Target, search

# An object that is transformed every night has a record for each.
MOST_OF_EACH_ACTION = 5


@dataclass
class Past:
    traces: list[tuple[Trace, Link | None]] = field(default_factory=list)  # Oldest first.
    restored: datetime | None = None  # When the object of the last deletion was put back.
    gaps: list[str] = field(default_factory=list)  # Why a record may be missing.


def past_of(cluster: Cluster, ref: Ref, now: datetime) -> Past:
    try:
        found = search(cluster, Query(namespace=ref.namespace, target=Target(ref.name, ref.group_kind)), now)
    except CleanerError as error:
        return Past(gaps=[f"the history cannot be read: {error}"])
    past, links, by_action = Past(gaps=found.warnings), BackupLinks(cluster), dict[str, list[tuple[Record, Ref]]]()
    for record in found.records:
        named = (as_ref(one) for one in record.objects if one["name"] == ref.name)
        if it := next((one for one in named if one.place == ref.place and ref.uid in (None, one.uid)), None):
            by_action.setdefault(record.action if it == record.resource else "Delete", []).append((record, it))
    for action, records in by_action.items():
        past.traces += [(_trace(one, it, action), links.of(one, it)) for one, it in records[-MOST_OF_EACH_ACTION:]]
    if deletions := by_action.get("Delete"):
        # Clocks differ, so the UID tells which deletion was undone. Only a Helm release comes back with its old one.
        (last, deleted), restores = deletions[-1], by_action.get("Restore", ())
        times = (time_of(one.batch) for one, it in restores if it.uid == deleted.uid)
        past.restored = max(
            (time for time in times if not is_release(ref) or time >= time_of(last.batch)), default=None
        )
    return past


def lost_namespace(cluster: Cluster, ref: Ref, now: datetime) -> str | None:
    """A record names only so many of the objects in a Namespace, and only those that the run could list."""
    home = Ref(api_version=NAMESPACE.api_version, kind=NAMESPACE.kind, name=ref.namespace or "")
    deletions = [trace for trace, _ in past_of(cluster, home, now).traces if trace.deleted] if ref.namespace else []
    if not deletions or not (last := deletions[-1]).time:
        return None
    return f"its Namespace was deleted by Cleaner {last.cleaner} in its run of {format_time(last.time)}"


def once_served(cluster: Cluster, word: str, namespace: str | None, name: str, now: datetime) -> Ref | None:
    """Names the object if the history has it, although its kind is no longer served."""
    target = Target(name, None, word.lower())
    try:
        records = search(cluster, Query(target=target), now).records
    except CleanerError:
        return None
    known = (one for record in reversed(records) for one in record.objects if target.means(one))
    found = next((one for one in known if home_of(one) in ("", namespace)), None)
    return as_ref(found | {"uid": None}) if found else None


def _trace(record: Record, it: Ref, action: str) -> Trace:
    batch, owner = record.batch, None if it == record.resource else record.resource
    done = {"Delete": "deleted", "Transform": "transformed", "Restore": "restored"}.get(action, action)
    actor, approver, message = batch.get("actor"), batch.get("approvedBy"), record.fields.get("message")
    words = f"the history says that it {'may have been' if record.uncertain else 'was'} {done}"
    words += f" with {owner}" * bool(owner) + f" by {actor}" * bool(actor)
    words += f", on the approval of {approver}" * bool(approver)
    if message:
        words += f", {message}" if action == "Restore" else f"; {'that' if owner else 'it'} matched: {message}"
    return Trace(
        cleaner=str(record.cleaner),
        time=server_time(batch.get("runTime")) or time_of(batch),
        deleted=action == "Delete",
        words=words,
        installed=False,
        action=action,
        uncertain=record.uncertain or None,
        goes_with=owner,
        actor=actor,
        approved_by=approver,
    )
