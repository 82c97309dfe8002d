"""Holds a folder or a bucket to a run's deadline. Neither a hung mount nor a request to S3 can be broken off."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from cleaner.kube.deadline import Deadline
from cleaner.kube.errors import ApiError
from cleaner.store.backup.places import Place

T = TypeVar("T")
GRACE = 5.0  # Seconds in which a call that was left behind must end, or else the place is asked nothing more.


@dataclass(frozen=True)
class TimedPlace:
    place: Place
    deadline: Deadline
    _left_behind: list[tuple[threading.Event, float]] = field(default_factory=list)  # Each with the end of its grace.

    def __str__(self) -> str:
        return str(self.place)

    def check(self) -> None:
        self._ask(self.place.check)

    def put(self, key: str, data: bytes) -> None:
        self._ask(lambda: self.place.put(key, data))

    def flush(self) -> None:
        self._ask(self.place.flush)

    def get(self, key: str) -> bytes | None:
        return self._ask(lambda: self.place.get(key))

    def names(self, prefix: str) -> list[str]:
        return self._ask(lambda: self.place.names(prefix))

    def remove(self, keys: Iterable[str]) -> None:
        self._ask(lambda: self.place.remove(keys))

    def remove_all(self, prefix: str) -> None:
        self._ask(lambda: self.place.remove_all(prefix))

    def _ask(self, work: Callable[[], T]) -> T:
        self.deadline.check()
        if not all(one.wait(max(0, end - time.monotonic())) for one, end in self._left_behind):
            raise ApiError(0, f"{self.deadline}, and {self.place} has still not answered")
        ended = threading.Event()

        def call() -> T:
            try:
                return work()
            finally:
                ended.set()

        try:
            return self.deadline.wait_for(call)
        finally:
            if not ended.is_set():
                self._left_behind.append((ended, time.monotonic() + GRACE))


def timed(place: Place, deadline: Deadline | None) -> Place:
    return TimedPlace(place, deadline) if deadline else place
