"""The shared retry loop for transient errors. Each caller chooses the pauses and when to give up."""

import time
from collections.abc import Callable
from typing import TypeVar

from cleaner.api.errors import CleanerError

T = TypeVar("T")
PAUSE = 0.5
# Gets the error and the number of the attempt, from 1. Gives the seconds to wait, or None to give up.
Pauses = Callable[[CleanerError, int], float | None]


def retry(work: Callable[[], T], pauses: Pauses) -> T:
    attempt = 1
    while True:
        try:
            return work()
        except CleanerError as error:
            if (pause := pauses(error, attempt)) is None:
                raise
        time.sleep(pause)
        attempt += 1


def retry_for(seconds: float, work: Callable[[], T]) -> T:
    """Tries again after each transient error, until the time is up."""
    deadline = time.monotonic() + seconds
    return retry(work, lambda error, _: PAUSE if error.transient and time.monotonic() < deadline else None)
