"""Holds a folder or a bucket to a run's deadline. Neither a hung mount nor a request to S3 can be broken off."""

from collections.abc import Iterable
from dataclasses import dataclass

from cleaner.kube.deadline import Deadline
from cleaner.store.backup.places import Place


@dataclass(frozen=True)
class TimedPlace:
    place: Place
    deadline: Deadline

    def __str__(self) -> str:
        return str(self.place)

    def check(self) -> None:
        self.deadline.wait_for(self.place.check)

    def put(self, key: str, data: bytes) -> None:
        self.deadline.wait_for(lambda: self.place.put(key, data))

    def flush(self) -> None:
        self.deadline.wait_for(self.place.flush)

    def get(self, key: str) -> bytes | None:
        return self.deadline.wait_for(lambda: self.place.get(key))

    def names(self, prefix: str) -> list[str]:
        return self.deadline.wait_for(lambda: self.place.names(prefix))

    def remove(self, keys: Iterable[str]) -> None:
        self.deadline.wait_for(lambda: self.place.remove(keys))

    def remove_all(self, prefix: str) -> None:
        self.deadline.wait_for(lambda: self.place.remove_all(prefix))


def timed(place: Place, deadline: Deadline | None) -> Place:
    return TimedPlace(place, deadline) if deadline else place
