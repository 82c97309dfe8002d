"""Keeps a survey for a while, so that looking ahead does not read the whole cluster in every run.

It is used only for dates and for entries that are not due. Nothing is ever deleted on its word.
"""

import threading
import time
from collections.abc import Sequence

from cachetools import TTLCache

from cleaner.policy.ties import Survey

GOOD_FOR = 15 * 60
MOST_OBJECTS = 200_000
Names = Sequence[str] | None  # The namespaces that a survey covers. None is all.


def covers(has: Names, wanted: Names) -> bool:
    return has is None or (wanted is not None and set(has).issuperset(wanted))


class RecentSurveys:
    """Safe to share between threads. A survey serves only the marker keys that it was read for."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: TTLCache[tuple[frozenset[str], Names], Survey] = TTLCache(
            MOST_OBJECTS, GOOD_FOR, lambda: time.monotonic(), lambda survey: len(survey.objects) + 1
        )

    def find(self, marker_keys: frozenset[str], wanted: Names) -> list[Survey]:
        """Newest first. The caller must not change them."""
        with self._lock:
            self._held.expire()
            found = [
                survey for (keys, has), survey in self._held.items() if keys >= marker_keys and covers(has, wanted)
            ]
        return found[::-1]

    def add(self, marker_keys: frozenset[str], names: Names, survey: Survey) -> None:
        if not survey.faults and len(survey.objects) < MOST_OBJECTS:
            with self._lock:
                self._held[marker_keys, None if names is None else tuple(names)] = survey
