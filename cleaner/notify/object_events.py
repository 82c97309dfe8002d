"""Sends the Event notification type: Events on the matched objects, for teams who cannot read Reports.

A Cleaner has one Event on each object, which later runs update. So Events do not pile up, and the warning goes away
once the object is kept. A Namespace has a second one inside it, which says only what its own people may know.
"""

import shlex
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256

from cleaner.api.catalog import EVENT, NAMESPACE_KINDS, is_release
from cleaner.api.errors import CleanerError
from cleaner.api.names import API_VERSION
from cleaner.api.namespaced_report import namespace_of
from cleaner.api.objects import Obj, Ref
from cleaner.api.report import Entry
from cleaner.api.text import counted, plain
from cleaner.api.times import format_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.events import new_event
from cleaner.notify.attempts import Deadline, persist
from cleaner.notify.message import how_it_goes
from cleaner.notify.news import AT_RISK, News, Topic
from cleaner.notify.postponing import command_for, needs_namespace_rights
from cleaner.policy.conditions import ConditionChecker
from cleaner.policy.markers import NAMESPACE_RIGHTS
from cleaner.policy.team_view import as_team_sees
from cleaner.store.history.items import target

REASON = "K8sCleaner"
MAX_EVENTS = 1000
AT_ONCE = 8
# Events about Events would match in the next run, and multiply.
_EVENT_KINDS = {EVENT.group_kind, ("events.k8s.io", "Event")}
_WORDS: dict[Topic, str] = {
    "due": "This object is due, and will be {done} by Cleaner {cleaner} as soon as a run may act.",
    "coming": "This object will be {done} by Cleaner {cleaner} at {time}.",
    "done": "This object was {done} by Cleaner {cleaner}.",
    "removed": "This object was deleted as a result of the Transform of Cleaner {cleaner}.",
    "failed": "This object could not be {done} by Cleaner {cleaner}, which will try again.",
    "unknown": "Cleaner {cleaner} could not judge this object, and leaves it alone.",
    "waiting": "This object will be {done} by Cleaner {cleaner} once its conditions pass.",
    "postponed": "This object is kept for now, and will be {done} by Cleaner {cleaner} at {time}.",
    "kept": "Cleaner {cleaner} matches this object, and leaves it alone.",
}
_SCAN_WORDS = _WORDS | {
    "due": "Cleaner {cleaner} only scans. If it acted, this object would be {done} now.",
    "coming": "Cleaner {cleaner} only scans. If it acted, this object would be {done} at {time}.",
    "postponed": "Cleaner {cleaner} only scans. If it acted, this object would be {done} at {time}.",
    "waiting": "Cleaner {cleaner} only scans. If it acted, this object would be {done} once its conditions pass.",
}


@dataclass(frozen=True)
class _Note:
    about: Ref
    message: str
    warning: bool
    count: int = 1


def record_events(news: News, cluster: Cluster, deadline: Deadline) -> None:
    chosen = _in_order(news)
    conditions = ConditionChecker(news.cleaner, news.run_time, news.done)
    notes = [_notes(news, topic, entry, conditions) for topic, entry in chosen[:MAX_EVENTS]]
    remarks = [f"The run had a problem: {news.failure}"] if news.failure else []
    if left_out := len(chosen) - len(notes):
        remarks.insert(0, f"{counted(left_out, 'object')} got no Event, since a run writes at most {MAX_EVENTS:,}.")
    if remarks:
        key, uid = news.key, news.cleaner.metadata.uid
        about = Ref(api_version=API_VERSION, kind=key.kind.kind, namespace=key.namespace, name=key.name, uid=uid)
        # A Cleaner's goes to `default`, where a team's ServiceAccount has no rights. The status shows the failure too.
        with suppress(CleanerError):
            _record(news, _Note(about, " ".join(remarks), warning=True), cluster.impatient(deadline.timeout()))

    def record(note: _Note) -> CleanerError | None:
        try:
            persist(lambda: _record(news, note, cluster.impatient(deadline.timeout())), deadline)
        except CleanerError as error:
            return error
        return None

    def record_all(places: list[_Note]) -> CleanerError | None:
        """An account may have the right to write Events in only one of a Namespace's two places."""
        failures = [error for note in places if (error := record(note))]
        counting = (one for one in failures if len(failures) == len(places) or getattr(one, "code", None) != 403)
        return next(counting, None)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        errors = [error for error in pool.map(record_all, notes) if error]
    if errors:
        raise CleanerError(f"{len(errors):,} of {counted(len(notes), 'Event')} could not be written: {errors[0]}")


def _in_order(news: News) -> list[tuple[Topic, Entry]]:
    """Orders Events round-robin by namespace, most urgent first, so that one namespace cannot use up the limit."""
    turns = Counter[str | None]()

    def turn(pair: tuple[Topic, Entry]) -> tuple[bool, int]:
        topic, entry = pair
        turns[home := namespace_of(entry.resource)] += 1
        return topic == "kept", turns[home]

    pairs = ((topic, entry) for topic, entries in news.topics.items() for entry in entries)
    return sorted((pair for pair in pairs if pair[1].resource.group_kind not in _EVENT_KINDS), key=turn)


def _notes(news: News, topic: Topic, entry: Entry, conditions: ConditionChecker) -> list[_Note]:
    ref = entry.resource
    if ref.group_kind not in NAMESPACE_KINDS or entry.state == "Deleted":
        return [_note(news, topic, as_team_sees(entry, conditions) if _tells_of_elsewhere(entry) else entry)]
    # The API server wants an Event in the namespace that its involvedObject names, whatever the scope of that kind.
    inside = replace(_note(news, topic, as_team_sees(entry, conditions)), about=replace(ref, namespace=ref.name))
    return [inside] if ref.name == "default" else [_note(news, topic, entry), inside]


def _tells_of_elsewhere(entry: Entry) -> bool:
    """Whether its Event would name an object of another namespace. A Helm release can have parts anywhere."""
    home, marked = entry.resource.namespace, entry.kept_by.resource if entry.kept_by else None
    others = filter(None, (entry.goes_with, marked))
    elsewhere = any(namespace_of(other) not in (None, home) for other in others)
    return bool(home) and (elsewhere or (is_release(entry.resource) and entry.code == "Dependent"))


def _note(news: News, topic: Topic, entry: Entry) -> _Note:
    ref, cleaner = entry.resource, entry.deleted_by or str(news.key)
    time = entry.delete_after and format_time(entry.delete_after) + how_it_goes(replace(entry, deleted_by=None))
    verb = news.changes.get(ref.key, news.verb)
    words = [(_SCAN_WORDS if news.scan else _WORDS)[topic].format(done=verb, cleaner=cleaner, time=time)]
    if topic in AT_RISK:
        command = ["kubectl", "annotate", "--overwrite", *target(ref)]
        aim = "To keep it" if news.action.removes else "To leave it as it is"
        command = ["cleaner", "keep", *command[3:]] if is_release(ref) else [*command, news.marker]
        if ref.group_kind in NAMESPACE_KINDS and news.action.removes:  # Its people may not annotate it.
            aim, command = "To ask for more time", shlex.split(command_for(news, entry) or "") or command
        words.append(
            f"{aim}, run `{shlex.join(command)}`{f' ({NAMESPACE_RIGHTS})' * needs_namespace_rights(news, entry)}."
        )
    if entry.message:
        words.append(f"Matched: {plain(entry.message, 300)}.")
    if not entry.delete_after and entry.reason and entry.reason != news.done:
        words.append(f"{entry.state}: {entry.reason}.")
    warning = topic in (*AT_RISK, "unknown") and not news.scan
    return _Note(ref, " ".join(words), warning, max(1, entry.occurrences))


def _record(news: News, note: _Note, cluster: Cluster) -> None:
    event = new_event(note.about, REASON, note.message, news.run_time, warning=note.warning, count=note.count)
    metadata = event["metadata"]
    metadata["name"] = _name(str(news.key), note.about.key)
    if _create(cluster, event):
        return
    latest = {key: event[key] for key in ("type", "message", "count", "lastTimestamp")}
    try:
        cluster.patch(EVENT, metadata["namespace"], metadata["name"], latest)
    except ApiError as error:
        if error.code not in (403, 404):
            raise
        if error.code == 403:  # We may create Events but not patch them, so each new message gets its own.
            metadata["name"] = _name(str(news.key), note.about.key, event["message"])
        _create(cluster, event)


def _create(cluster: Cluster, event: Obj) -> bool:
    """False if it exists already."""
    try:
        cluster.create(EVENT, event, brief=True)
    except ApiError as error:
        if error.code == 409:
            return False
        # A namespace that is gone or going has nobody left to tell.
        if error.code != 404 and all(cause.get("reason") != "NamespaceTerminating" for cause in error.causes):
            raise
    return True


def _name(*identity: str) -> str:
    return f"cleaner-{sha256(ascii(identity).encode()).hexdigest()[:24]}"
