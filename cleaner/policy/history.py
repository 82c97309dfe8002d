"""Carries each object's history from the last Report into this run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from cleaner.api.objects import ManagedBy
from cleaner.api.report import Entry
from cleaner.policy.markers import lifts_doubt
from cleaner.policy.match import Match
from cleaner.policy.notice import Notice


@dataclass(frozen=True, slots=True)
class Candidate:
    """A match with its history."""

    match: Match
    first_occurrence: datetime | None = None
    occurrences: int = 0
    unknown_seconds: int | None = None
    recreated: int = 0
    managed_by: ManagedBy | None = None
    outlook: str | None = None  # What that tool will make of the Cleaner's work.
    owner: str | None = None
    notice: Notice | None = None
    undelivered: str | None = None  # Why the last warning did not reach its owner.


def run_time(now: datetime, *earlier: datetime | None) -> datetime:
    """Returns a time after every earlier run, even if the clock went back, so no new match counts as reviewed."""
    return max([now, *(time + timedelta(seconds=1) for time in earlier if time)])


def merge(
    previous: Iterable[Entry],
    matches: Sequence[Match],
    time: datetime,
    last: datetime | None = None,
    *,
    counted: bool = False,
) -> list[Candidate]:
    """One for each match, in their order.

    `previous` is from the run at `last`. `counted` says that it already counts this run.
    """
    by_key: dict[str, Entry] = {}
    for entry in previous:
        key = entry.resource.key
        # Only an edit can list an object twice, and then neither entry can be trusted.
        by_key[key] = Entry(resource=entry.resource) if key in by_key else entry
    return [_carry(_history(by_key, match), match, time, last, counted) for match in matches]


def _history(by_key: dict[str, Entry], match: Match) -> Entry | None:
    meta = match.meta
    entry = by_key.get(match.key) or by_key.get("/".join(meta.ref.place))
    if entry is None or entry.first_occurrence is None or entry.occurrences < 1:
        return None
    if entry.code == "Changed":
        return None  # The last run saw it stop matching.
    if entry.resource.uid is None and (meta.created is None or meta.created > entry.first_occurrence):
        return None
    # Doubt also ends while a controller is being reinstalled, so only a person's word lets that time count.
    if entry.code == "MayBeInUse" and not match.doubt and not lifts_doubt(meta.annotations, meta.labels):
        return None
    return entry


def _carry(old: Entry | None, match: Match, time: datetime, last: datetime | None, counted: bool) -> Candidate:
    """If the rule failed on the object, its history is kept, but neither this run nor the time around it counts."""
    if old is None or old.first_occurrence is None:
        return Candidate(match) if match.error else Candidate(match, time, 1)
    unknown = old.unknown_seconds
    if match.error or old.state == "Unknown":
        since_first = int((time - old.first_occurrence).total_seconds())
        since_last = int((time - last).total_seconds()) if last else since_first
        unknown = max(0, min(since_first, (unknown or 0) + max(0, since_last))) or None
    seen = old.occurrences + (not counted and not match.error)
    notice = Notice.stored_in(old) if old.notified_at else None
    return Candidate(
        match, old.first_occurrence, seen, unknown, owner=old.owner, notice=notice, undelivered=old.undelivered
    )
