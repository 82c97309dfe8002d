"""Groups a run's entries for notifications, by what the reader needs to do about them."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import Literal, get_args

from cleaner.actions import Action, action_of
from cleaner.api.cleaner import Cleaner, Notification
from cleaner.api.names import IGNORE, KEEP
from cleaner.api.report import Entry, Report, State

Topic = Literal["due", "coming", "done", "removed", "failed", "unknown", "waiting", "kept"]  # Most urgent first.
TOPICS: tuple[Topic, ...] = get_args(Topic)
ACTED_ON: tuple[Topic, ...] = ("done", "removed")  # A Transform that makes Kubernetes delete an object has removed it.
AT_RISK: tuple[Topic, ...] = ("due", "coming", "failed", "waiting")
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
                topics["coming"].append(entry)
            elif entry.state == "Deleted" and not self.action.removes:
                topics["removed"].append(entry)
            elif entry.code != "NoChange":
                topics[_TOPIC_OF[entry.state]].append(entry)
        topics["coming"].sort(key=lambda entry: entry.delete_after or self.now)
        return {topic: entries for topic, entries in topics.items() if entries}

    def digest(self, notification: Notification) -> str:
        """Returns a hash that is equal for two runs with the same entries, states and destination."""
        return sha256(f"{self._standing} {notification.type} {notification.notification_ref}".encode()).hexdigest()[:16]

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
            for topic, entries in self.topics.items()
            if topic not in ACTED_ON
            for entry in entries
        )
        failure = re.sub(r"\d+", "", self.failure or "")  # Ports, counts and times differ between like failures.
        return sha256(ascii((settings, states, failure)).encode()).hexdigest()
