"""Lets runs share a reading without a lock, which one run's slow request would hold against all the others."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from cleaner.kube.deadline import Deadline


class HeadStart:
    """The first caller goes ahead, so that its result can serve the rest. They wait only until it has had `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._ends = seconds, -inf
        self._taken = False
        self._changed = threading.Condition()

    @contextmanager
    def taken(self, deadline: Deadline | None = None) -> Iterator[None]:
        with self._changed:
            asked = time.monotonic()
            while self._taken:
                wait = min(self._ends, asked + self._seconds) - time.monotonic()
                if (wait := min(wait, deadline.left if deadline else inf)) <= 0:
                    break
                self._changed.wait(wait)
            if first := not self._taken:
                self._taken, self._ends = True, time.monotonic() + self._seconds
        try:
            yield
        finally:
            if first:
                with self._changed:
                    self._taken = False
                    self._changed.notify_all()
