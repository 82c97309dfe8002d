"""Retries notifications, within a deadline and within each destination's rate limit."""

import threading
import time
from collections.abc import Callable
from hashlib import sha256
from math import ceil
from typing import TypeVar

from cleaner.api.errors import CleanerError
from cleaner.kube.retry import retry

T = TypeVar("T")
PAUSES = (0.5, 1.5, 4.0)  # Between attempts.
ATTEMPT_SECONDS = 10.0
LONGEST_HOLD = 3600.0


class Undelivered(CleanerError):
    def __init__(self, message: str, *, transient: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.transient, self.retry_after = transient, retry_after


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0, self._end - time.monotonic())

    def timeout(self) -> float:
        """For the next request."""
        if not (left := self.left):
            raise Undelivered("the time for notifications ran out")
        return min(ATTEMPT_SECONDS, left)


# A message that is ready to go, to an address that has been checked. It returns `Message.named` once it is delivered.
Send = Callable[[Deadline], frozenset[str]]


class _Turns:
    """When each destination may be called next. Cleaners share destinations, and a Retry-After can outlast a run."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._free_at: dict[bytes, float] = {}

    def wait(self, destination: bytes, spacing: float, deadline: Deadline) -> None:
        with self._lock:
            now = time.monotonic()
            self._free_at = {key: free for key, free in self._free_at.items() if free > now}
            wait = self._free_at.get(destination, now) - now
            if wait and wait >= deadline.left:
                raise Undelivered(f"the service's rate limit allows no message for another {ceil(wait)}s")
            self._free_at[destination] = now + wait + spacing
        time.sleep(wait)

    def hold(self, destination: bytes, seconds: float) -> None:
        with self._lock:
            until = time.monotonic() + min(seconds, LONGEST_HOLD)
            self._free_at[destination] = max(until, self._free_at.get(destination, 0))


_TURNS = _Turns()


def persist(attempt: Callable[[], T], deadline: Deadline) -> T:
    """Retries the attempt after transient errors."""

    def pause(error: CleanerError, number: int) -> float | None:
        passes = error.transient and number <= len(PAUSES) and PAUSES[number - 1] < deadline.left
        return PAUSES[number - 1] if passes else None

    return retry(attempt, pause)


def persist_in_turn(attempt: Callable[[], None], deadline: Deadline, destination: str, spacing: float = 0) -> None:
    """Like `persist`, but honours Retry-After and keeps messages to one destination `spacing` seconds apart."""
    key = sha256(destination.encode()).digest()

    def in_turn() -> None:
        _TURNS.wait(key, spacing, deadline)
        try:
            attempt()
        except Undelivered as error:
            _TURNS.hold(key, error.retry_after)
            raise

    persist(in_turn, deadline)
