"""The models that `explain` returns and `-o json` prints, and the one-sentence answer that sums them up."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import Field

from cleaner.api.model import Recorded, Time
from cleaner.api.objects import Ref
from cleaner.api.report import State
from cleaner.api.text import counted
from cleaner.api.times import format_duration, format_time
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
    # Why the Cleaner is not acting at all. If this is set, `delete_after` is hypothetical.
    restraint: str | None = None
    notes: list[str] = Field(default=[])
    # Whether the caller could see everything that would go with it.
    saw_all: bool = Field(default=True, exclude=True)

    @property
    def open(self) -> bool:
        """Whether it matches and nothing keeps it."""
        return self.state in ("Pending", "Eligible", "Failed")

    @property
    def uncertain(self) -> bool:
        return self.state in ("Unchecked", "Unknown") or self.code == "ListFailed"


class Trace(Recorded):
    """What a Report or a backup says of an object that is gone."""

    cleaner: str
    time: Time | None = None
    deleted: bool
    words: str
    restore: str | None = None  # The command.


class Explanation(Recorded):
    resource: Ref
    outlook: Outlook
    answer: str
    delete_after: Time | None = None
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


def conclude(ref: Ref, standings: list[Standing], now: datetime) -> Explanation:
    """Sums up all Cleaners in one sentence. A deletion wins over everything, and "uncertain" wins over "safe"."""

    def says(outlook: Outlook, words: str, time: datetime | None = None) -> Explanation:
        return Explanation(
            resource=ref, outlook=outlook, answer=f"{ref} {words}.", delete_after=time, cleaners=standings
        )

    def fate(standing: Standing) -> str:
        along = f" with {standing.through}" if standing.through else ""
        return f"{standing.done}{along} by Cleaner {standing.cleaner}"

    def when(time: datetime) -> str:
        return f"in its run of {format_time(time)}, {format_duration(time - now)} from now"

    if deleter := next((standing for standing in standings if standing.state == "Deleted"), None):
        return says("Gone", f"was deleted by Cleaner {deleter.cleaner} in its last run")
    acting = [standing for standing in standings if not standing.restraint]
    coming = sorted(
        (standing for standing in acting if standing.open),
        key=lambda standing: (standing.transforms, standing.delete_after is None, standing.delete_after or now),
    )
    first = coming[0] if coming else None
    if first and not first.transforms:
        if first.delete_after:
            return says("Going", f"will be {fate(first)} {when(first.delete_after)}", first.delete_after)
        return says("Waiting", f"will be {fate(first)} once its conditions pass; there is no date yet")
    if doubt := next((standing for standing in acting if standing.uncertain), None):
        return says("Uncertain", f"could not be judged for Cleaner {doubt.cleaner}")
    if first and first.delete_after:
        return says("Staying", f"will not be deleted, but will be {fate(first)} {when(first.delete_after)}")
    if held := next((standing for standing in standings if standing.open and standing.restraint), None):
        return says("Staying", f"stays as things stand. Cleaner {held.cleaner} matches, but {held.restraint}")
    if any(standing.state == "Kept" for standing in standings):
        return says("Staying", "is kept, and will not be deleted while that holds")
    if any(standing.state not in ("NoMatch", "Invalid") for standing in standings):
        return says("Staying", "will not be deleted as things stand")
    return says("Staying", "will not be deleted: no Cleaner matches it")
