"""What the operator's runs remember, so that looking ahead does not read the whole cluster in each of them.

It is used only for dates and for entries that are not due. Nothing is ever deleted on its word.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import NamedTuple

from cachetools import LRUCache, TTLCache

from cleaner.api.names import GROUP
from cleaner.kube.deadline import Deadline
from cleaner.kube.head_start import HeadStart
from cleaner.plan.cascade_guard import SURVEYED_APART
from cleaner.policy.key import CleanerKey
from cleaner.policy.ties import Survey

SURVEY_GOOD_FOR = 15 * 60
CLEANERS_GOOD_FOR = 30
WAITS_FOR_TURN = 30
WAITS_FOR_LIST = 5
MOST_OBJECTS = 200_000
Names = Sequence[str] | None  # The namespaces that a survey covers. None is all.
Dated = Mapping[str, datetime]


class Other(NamedTuple):
    """A Cleaner that deletes."""

    key: CleanerKey
    uid: str
    last_run: str | None
    has_entries: bool
    selectors: list[tuple[str, str | None, str | None]]  # Kind, group, and the namespace if it takes only one.


def covers(has: Names, wanted: Names) -> bool:
    return has is None or (wanted is not None and set(has).issuperset(wanted))


class Recent:
    """Safe to share between threads. The caller must not change what it returns."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._surveys: TTLCache[tuple[frozenset[str], Names], Survey] = TTLCache(
            MOST_OBJECTS, SURVEY_GOOD_FOR, getsizeof=lambda survey: len(survey.objects) + 1
        )
        self._too_large = False
        self._listing, self._surveying = HeadStart(WAITS_FOR_LIST), HeadStart(WAITS_FOR_TURN)
        self._cleaners: TTLCache[None, list[Other]] = TTLCache(1, CLEANERS_GOOD_FOR)
        self._dates: LRUCache[str, tuple[object, Dated]] = LRUCache(
            MOST_OBJECTS, lambda held: min(MOST_OBJECTS, len(held[1]) + 1)
        )

    def surveys(self, marker_keys: frozenset[str], wanted: Names) -> list[Survey]:
        """A survey has dropped the annotations of objects without one of its marker keys."""
        with self._lock:
            self._surveys.expire()
            held = list(self._surveys.items())
        return [survey for (keys, has), survey in reversed(held) if keys >= marker_keys and covers(has, wanted)]

    def turn(self, deadline: Deadline | None = None) -> AbstractContextManager[None]:
        """Runs that start together take turns to survey, so that the first one's serves the rest."""
        return self._surveying.taken(deadline)

    def worth_reading(self, wanted: Names) -> Names:
        """Once several Cleaners have needed surveys of their own, one of the whole cluster serves them all."""
        with self._lock:
            return None if len(self._surveys) >= SURVEYED_APART and not self._too_large else wanted

    def add(self, marker_keys: frozenset[str], names: Names, survey: Survey) -> None:
        with self._lock:
            if len(survey.objects) >= MOST_OBJECTS:
                self._too_large = True
            elif not survey.faults:
                # Each run indexes the survey again, and with many Cleaners most of it would be our own objects.
                self._surveys[marker_keys, None if names is None else tuple(names)] = _without_ours(survey)

    def cleaners(self, read: Callable[[], list[Other]]) -> list[Other]:
        with self._listing.taken():  # Many runs start at once, and one list serves them all.
            with self._lock:
                found = self._cleaners.get(None)
            if found is None:
                found = read()
                with self._lock:
                    self._cleaners[None] = found
            return found

    def dates_of(self, other: Other, read: Callable[[], Dated]) -> Dated:
        """What `read` finds in the Cleaner's Report. It is called once for each of that Cleaner's runs."""
        with self._lock:
            held = self._dates.get(other.uid)
        if held is None or held[0] != other.last_run:
            held = other.last_run, read()
            with self._lock:
                self._dates[other.uid] = held
        return held[1]


def _without_ours(survey: Survey) -> Survey:
    copy = survey.copy()
    copy.objects = {key: meta for key, meta in survey.objects.items() if meta.ref.group_kind[0] != GROUP}
    return copy
