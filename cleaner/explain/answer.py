"""The models that `explain` returns and `-o json` prints."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import Field

from cleaner.api.model import Recorded, Time
from cleaner.api.objects import Ref
from cleaner.api.report import State
from cleaner.api.text import counted
from cleaner.api.times import format_duration
from cleaner.policy.conditions import Check

Outlook = Literal["Going", "Waiting", "Staying", "Uncertain", "Gone", "NotFound"]


class Condition(Recorded):
    name: str
    passes: bool
    words: str
    progress: float
    missing: str | None = None


class Standing(Recorded):
    """What one Cleaner will do with the object."""

    cleaner: str
    action: str | None = None
    transforms: bool = False
    done: str = Field(default="deleted", exclude=True)
    state: State | Literal["NoMatch", "Invalid", "Unchecked"]
    code: str | None = None
    reason: str | None = None
    message: str | None = None
    # The Cleaner matches this owner or container, and the object would go with it.
    through: Ref | None = None
    first_occurrence: Time | None = None
    occurrences: int | None = None
    conditions: list[Condition] = Field(default=[])
    delete_after: Time | None = None
    # Why the Cleaner will not act on it. If this is set, `delete_after` is hypothetical.
    restraint: str | None = None
    notes: list[str] = Field(default=[])
    # Whether the caller could see everything that would go with it.
    saw_all: bool = Field(default=True, exclude=True)
    subject: Ref | None = Field(default=None, exclude=True)  # The object as the Report names it, with its UID.

    @property
    def folded(self) -> bool:
        """Whether it has nothing to do with the object, now or later."""
        return self.state in ("NoMatch", "Invalid") and not self.delete_after

    @property
    def open(self) -> bool:
        """Whether it matches and nothing keeps it."""
        return self.state in ("Pending", "Eligible", "Failed")

    @property
    def uncertain(self) -> bool:
        return self.state in ("Unchecked", "Unknown") or self.code == "ListFailed"


class Trace(Recorded):
    """What the history, a Report or a backup says of an object that is gone."""

    cleaner: str
    time: Time | None = None
    deleted: bool
    words: str
    restore: str | None = None  # The command.
    # Whether the Cleaner is still there, and names the place of the backup.
    installed: bool = Field(default=True, exclude=True)
    # Only the history gives these.
    action: str | None = None
    uncertain: bool | None = None
    goes_with: Ref | None = None
    actor: str | None = None
    approved_by: str | None = None


class Explanation(Recorded):
    resource: Ref
    outlook: Outlook
    answer: str
    delete_after: Time | None = None
    sooner: str | None = None  # Why it may go before `delete_after`.
    # False if the outlook is Uncertain, or if it stays only as far as can be known: a script may come to match it.
    sure: bool = True
    cleaners: list[Standing] = Field(default=[])
    traces: list[Trace] = Field(default=[])
    commands: list[str] = Field(default=[])  # Commands that would protect the object.
    notes: list[str] = Field(default=[])


def conditions_of(checks: Iterable[Check], now: datetime) -> list[Condition]:
    return [
        Condition(
            name=check.name, passes=check.passes, words=check.words, progress=check.progress, missing=_gap(check, now)
        )
        for check in checks
    ]


def _gap(check: Check, now: datetime) -> str | None:
    if check.passes:
        return None
    if check.runs:
        return counted(check.runs, "more run")
    if check.time:
        return f"{format_duration(check.time - now)} more"
    return "an approval" if check.name in ("reviewedAt", "reviewedRule") else None
