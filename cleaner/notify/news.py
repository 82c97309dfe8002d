"""Groups a run's entries for notifications, by what the reader needs to do about them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import Literal, Self, get_args

from cleaner.actions import Action, action_of
from cleaner.api.cleaner import Cleaner, Notification
from cleaner.api.names import IGNORE, KEEP
from cleaner.api.report import Entry, Report, ReportSpec, State, new_report
from cleaner.notify.changes import CHANGED
from cleaner.notify.origin import Origin
from cleaner.policy.key import CleanerKey
from cleaner.policy.notice import beyond_own_warning, is_announced

# Most urgent first.
Topic = Literal["due", "coming", "done", "removed", "failed", "unknown", "waiting", "postponed", "kept"]
TOPICS: tuple[Topic, ...] = get_args(Topic)
ACTED_ON: tuple[Topic, ...] = ("done", "removed")  # A Transform that makes Kubernetes delete an object has removed it.
AT_RISK: tuple[Topic, ...] = ("due", "coming", "failed", "waiting", "postponed")
DIGEST_LENGTH = 16
_TOPIC_OF: dict[State, Topic] = {
    "Eligible": "due",
    "Pending": "waiting",
    "Deleted": "done",
    "Transformed": "done",
    "Failed": "failed",
    "Unknown": "unknown",
    "Kept": "kept",
}


@dataclass(frozen=True)
class News:
    cleaner: Cleaner
    report: Report | None
    failure: str | None
    now: datetime
    origin: Origin = field(default_factory=Origin)
    changes: Mapping[str, str] = field(default_factory=dict)  # By key, what a Transform does to each, in words.
    owner: str | None = None  # Whose own channel it goes to.
    stands_in: bool = False  # It goes to the shared channel, for owners who have no Secret.
    warns: bool = False  # Its delivery counts toward notifiedFor.
    part: int = 1
    invalid: bool = False  # There was no run, and `failure` says what is wrong with the Cleaner.

    def about(self, entries: list[Entry]) -> Self:
        """The same for these entries alone. Nothing in it tells of the others."""
        if self.report is None:
            return self
        spec = self.report.spec
        spec = ReportSpec(run_time=spec.run_time, also_selected_by=spec.also_selected_by)
        spec.resource_info = entries
        return replace(self, report=new_report(self.report.name, spec))

    def as_warning(self) -> Self:
        """A date no longer rests on a warning once this very message is that warning."""

        def settled(entry: Entry) -> Entry:
            return replace(entry, assumes=beyond_own_warning(entry)) if entry.assumes and is_announced(entry) else entry

        report = self.report and self.report.model_copy(
            update={"spec": self.report.spec.model_copy(update={"resource_info": list(map(settled, self.entries))})}
        )
        return replace(self, report=report, warns=True)

    @property
    def key(self) -> CleanerKey:
        return CleanerKey.of(self.cleaner)

    @property
    def link(self) -> str | None:
        return self.origin.page_of(self.key)

    @cached_property
    def to_warn(self) -> list[Entry]:
        """The entries whose owners wait for this message, before which nothing happens to them."""
        return list(filter(self._needs_warning, self.entries))

    @cached_property
    def at_risk(self) -> list[Entry]:
        return [entry for topic, entries in self.topics.items() if topic in AT_RISK for entry in entries]

    @cached_property
    def verb(self) -> str:
        """What happens to all the objects, in plain words."""
        if self.action.removes:
            return self.done
        listed = (entry for entry in self.entries if entry.code != "NoChange")
        verbs = {self.changes.get(entry.resource.key, CHANGED) for entry in listed if entry.state != "Unknown"}
        return verbs.pop() if len(verbs) == 1 else CHANGED

    def _needs_warning(self, entry: Entry) -> bool:
        return self.warns and entry.notified_at is None and is_announced(entry)

    @property
    def run_time(self) -> datetime:
        return (self.report.spec.run_time if self.report else None) or self.now

    @property
    def entries(self) -> list[Entry]:
        return self.report.entries if self.report else []

    @property
    def scan(self) -> bool:
        return self.cleaner.spec.action == "Scan"

    @cached_property
    def action(self) -> Action:
        return action_of(self.cleaner.spec)

    @property
    def done(self) -> str:
        return self.action.done

    @property
    def marker(self) -> str:
        """The annotation that stops this Cleaner. The keep marker does not stop a Transform."""
        return f"{KEEP if self.action.removes else IGNORE}=true"

    @cached_property
    def topics(self) -> dict[Topic, list[Entry]]:
        topics: dict[Topic, list[Entry]] = {topic: [] for topic in TOPICS}
        for entry in self.entries:
            if entry.delete_after:
                topics["coming" if is_announced(entry) else "postponed"].append(entry)
            elif entry.state == "Deleted" and not self.action.removes:
                topics["removed"].append(entry)
            elif entry.code != "NoChange":
                topics[_TOPIC_OF[entry.state]].append(entry)
        topics["coming"].sort(key=lambda entry: (not self._needs_warning(entry), entry.delete_after or self.now))
        topics["postponed"].sort(key=lambda entry: entry.delete_after or self.now)
        return {topic: entries for topic, entries in topics.items() if entries}

    def digest(self, notification: Notification) -> str:
        """Returns a hash that is equal for two runs with the same entries, states and destination."""
        return sha256(f"{self._standing} {notification.type} {notification.notification_ref}".encode()).hexdigest()[
            :DIGEST_LENGTH
        ]

    @cached_property
    def _standing(self) -> str:
        # Objects that were acted on are left out, or their absence from the next Report would count as a change. So are
        # counters and forecasts, which change with every run; the settings behind the forecasts are hashed instead.
        spec = self.cleaner.spec
        # Without windows the digest is that of earlier releases, so that an upgrade sends no message.
        windows = (spec.windows.dump(), spec.time_zone) if spec.windows else ()
        conditions = (spec.conditions.dump(), spec.occurrence_threshold)
        settings = (spec.action, spec.suspend, spec.schedule, *conditions, *windows)
        states = sorted(
            f"{entry.resource.key} {entry.state}"
            + (f" {entry.owner}" if entry.owner else "")
            + (f" by {entry.deleted_by}" if entry.deleted_by else "")
            for topic, entries in self.topics.items()
            if topic not in ACTED_ON
            for entry in entries
        )
        failure = re.sub(r"\d+", "", self.failure or "")  # Ports, counts and times differ between like failures.
        failure += "invalid" * self.invalid
        return sha256(ascii((settings, states, failure)).encode()).hexdigest()
