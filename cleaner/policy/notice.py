"""The warning that an object's owner has had, and for how long it stays true. `notifiedFor` counts from it."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Self

from cleaner.api.cleaner import CleanerSpec
from cleaner.api.report import Entry
from cleaner.api.tolerance import plausible

# A message has to name its date before it is delivered, so the date allows this long for that.
DELIVERY_TIME = timedelta(minutes=2)
OTHERS_WARNED = "a warning reaches the owners of what goes with it"
_CHANGE = {"action", "transform", "patch", "force_replace", "delete_options"}
_TIMING = {"schedule", "time_zone", "windows", "resource_delete_conditions", "occurrence_threshold"}


@dataclass(frozen=True, slots=True)
class Terms:
    """Digests of the Cleaner's fields that a warning speaks of."""

    change: str  # What will be done, and through which channels a warning counts.
    timing: str

    @classmethod
    def of(cls, spec: CleanerSpec) -> Self:
        per_owner = any(notification.per_owner for notification in spec.notifications)
        change, timing = (
            spec.model_dump(mode="json", include=one, exclude_defaults=True) for one in (_CHANGE, _TIMING)
        )
        return cls(_digest([change, per_owner]), _digest(timing))

    def __str__(self) -> str:
        return f"{self.change}-{self.timing}"


@dataclass(frozen=True, slots=True)
class Notice:
    at: datetime  # When the first message was delivered.
    date: datetime  # The latest run that a message has named.
    terms: Terms
    assumed: bool = False  # In a forecast: the message is still to be delivered.
    shared: bool = False  # It went to the shared channel, and holds only while its owner has no Secret.

    @classmethod
    def stored_in(cls, entry: Entry) -> Self | None:
        at, date = plausible(entry.notified_at), plausible(entry.announced_for)
        change, _, timing = (entry.announced_as or "").partition("-")
        # A Transform that has been carried out has used its warning up.
        if not (at and date and timing) or entry.state == "Transformed" or ends_notice(entry.state, entry.code):
            return None
        return cls(at, date, Terms(change, timing), shared=bool(entry.notified_shared))


def ends_notice(state: str, code: str | None) -> bool:
    """An Entangled object is not spared. It only waits for its owner object to take it."""
    return state == "Kept" and code != "Entangled"


def is_announced(entry: Entry) -> bool:
    """Whether a message that names the entry says that it will be acted on, and when."""
    return entry.delete_after is not None and not ends_notice(entry.state, entry.code)


def delivery_time(period: timedelta) -> timedelta:
    return max(timedelta(seconds=2), min(DELIVERY_TIME, period))


def in_words(owner: str | None) -> str:
    return f"its owner {owner}" if owner else "its owner"


def assumption(owner: str | None, undelivered: str | None) -> str:
    """What a date rests on while the warning is still to be delivered."""
    return f"a warning reaches {in_words(owner)}" + " (the last one did not)" * bool(undelivered)


def beyond_own_warning(entry: Entry) -> str | None:
    """What the entry's date rests on, apart from a warning to its own owner."""
    rest = (entry.assumes or "").removeprefix(assumption(entry.owner, entry.undelivered))
    return (rest.removeprefix(", and ") or None) if not rest or rest.startswith(", and ") else entry.assumes


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
