"""Limits how often the NamespacedCleaners of a namespace run, whatever starts them.

A schedule is checked when its Cleaner is admitted. This covers what that cannot: run-now requests, retries, and
Cleaners that are edited or created again in order to run sooner.
"""

import threading
from collections import deque

from cleaner.policy.key import CleanerKey
from cleaner.policy.namespace_limits import NamespaceLimits
from cleaner.policy.trigger import Trigger


class Pace:
    def __init__(self, limits: NamespaceLimits) -> None:
        self._interval = limits.min_interval.total_seconds()
        self._most = 2 * limits.max_cleaners  # In one interval: for each, a scheduled run and one that is asked for.
        self._starts: deque[tuple[float, CleanerKey, int | None]] = deque()  # With the hash of a request.
        self._lock = threading.Lock()

    def take_turn(self, key: CleanerKey, trigger: Trigger, now: float) -> float | None:
        """Counts a run that starts now, or returns the time at which to ask again."""
        request = None if trigger.run_now is None else hash(trigger.run_now)
        with self._lock:
            while self._starts and self._starts[0][0] + self._interval <= now:
                self._starts.popleft()
            near = [start for start in self._starts if start[1].namespace == key.namespace]
            blocking = [time for time, _, _ in near[-self._most :][:1]] if len(near) >= self._most else []
            if request is not None:
                blocking += (time for time, other, earlier in near if other == key and earlier not in (None, request))
            if blocking:
                return max(blocking) + self._interval
            self._starts.append((now, key, request))
            return None
