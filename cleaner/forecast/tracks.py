"""Follows the history of each of a Cleaner's matches through the coming runs, and knows when to judge it next."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from heapq import heappop, heappush

from cleaner.api.errors import CleanerError
from cleaner.api.report import Entry
from cleaner.forecast.runs import Runs
from cleaner.policy import history
from cleaner.policy.history import Candidate
from cleaner.policy.match import Match
from cleaner.policy.notice import Notice

# Each judgement follows a condition or a marker that ends. More of them mean that the forecast would never end.
MOST_JUDGEMENTS = 1000


@dataclass(slots=True)
class _Track:
    candidate: Candidate
    as_of: datetime  # The last run that its count includes.


class Tracks:
    """Keys are `Ref.key`."""

    def __init__(self, runs: Runs) -> None:
        self._runs, self._tracks = runs, dict[str, _Track]()
        self._alarms: dict[datetime, set[str]] = defaultdict(set)
        self._times: list[datetime] = []
        self._judged = Counter[str]()  # Since the cluster last changed.

    def __contains__(self, key: str) -> bool:
        return key in self._tracks

    def __iter__(self) -> Iterator[str]:
        return iter(self._tracks)

    def begin(self, candidate: Candidate, run: datetime) -> None:
        self._tracks[candidate.match.key] = _Track(candidate, run)

    def end(self, key: str) -> None:
        self._tracks.pop(key, None)

    def rematch(self, match: Match, run: datetime) -> None:
        """The object matches like this from that run on."""
        old = self._tracks.get(match.key)
        if old is None:
            (candidate,) = history.merge([], [match], run)
        elif old.candidate.match.error or old.candidate.match.doubt or match.error:
            before = self.at(match.key, run)
            entry = Entry(
                resource=match.meta.ref,
                first_occurrence=before.first_occurrence,
                occurrences=before.occurrences - (not before.match.error and run > old.as_of),
                unknown_seconds=before.unknown_seconds,
                state="Unknown" if before.match.error else "Pending",
                code="MayBeInUse" if before.match.doubt else None,
            )
            (candidate,) = history.merge([entry], [match], run, old.as_of, counted=run <= old.as_of)
            if candidate.first_occurrence == before.first_occurrence:
                candidate = replace(candidate, owner=before.owner, notice=before.notice, undelivered=before.undelivered)
        else:
            candidate = replace(self.at(match.key, run), match=match)
        self.begin(candidate, run)

    def at(self, key: str, run: datetime) -> Candidate:
        track = self._tracks[key]
        old, more = track.candidate, self._runs.between(track.as_of, run)
        if not more or old.match.error:
            return old
        counts = old.first_occurrence, old.occurrences + more, old.unknown_seconds, old.recreated
        return Candidate(old.match, *counts, None, None, old.owner, old.notice, old.undelivered)

    def set_notice(self, judged: Candidate, notice: Notice | None) -> None:
        track = self._tracks[judged.match.key]
        track.candidate = replace(track.candidate, owner=judged.owner, notice=notice, undelivered=judged.undelivered)

    def unwarned(self, key: str) -> Candidate | None:
        """The object, if its warning is only assumed."""
        track = self._tracks.get(key)
        return track.candidate if track and track.candidate.notice and track.candidate.notice.assumed else None

    def wake(self, key: str, time: datetime) -> None:
        if time not in self._alarms:
            heappush(self._times, time)
        self._alarms[time].add(key)

    @property
    def next_alarm(self) -> datetime | None:
        return self._times[0] if self._times else None

    def woken(self, run: datetime) -> set[str]:
        keys = set[str]()
        while self._times and self._times[0] <= run:
            keys |= self._alarms.pop(heappop(self._times))
        keys = {key for key in keys if key in self._tracks}
        self._judged.update(keys)
        if any(self._judged[key] > MOST_JUDGEMENTS for key in keys):
            raise CleanerError(f"an object's date was still moving after {MOST_JUDGEMENTS:,} runs")
        return keys

    def cluster_changed(self) -> None:
        self._judged.clear()
