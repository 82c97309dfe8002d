"""Tracks the Cleaners that the watch has seen, and wakes the scheduler for those that this operator runs."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from cleaner.api import names
from cleaner.api.objects import Obj
from cleaner.api.selectors import Requirement, labels_match
from cleaner.operator.metrics import Metrics
from cleaner.operator.scheduler import Scheduler
from cleaner.policy.key import CleanerKey

# Changes to these fields wake the scheduler. The status is not among them, so our own writes do not.
_WAKING = ("generation", "labels", "finalizers", "deletionTimestamp")


@dataclass(frozen=True, slots=True)
class _Seen:
    uid: str
    ours: bool
    signature: tuple[object, ...]


class _Assigned(Protocol):
    @property
    def ours(self) -> bool: ...


S = TypeVar("S", bound=_Assigned)


class BaseRoster(Generic[S]):
    def __init__(self, selector: tuple[Requirement, ...], scheduler: Scheduler, metrics: Metrics) -> None:
        self._selector, self._scheduler, self._metrics = selector, scheduler, metrics
        self._seen: dict[CleanerKey, S] = {}
        self._lock = threading.Lock()

    def moved_away(self, key: CleanerKey) -> bool:
        seen = self._seen.get(key)
        return seen is not None and not seen.ours

    def wake_all(self) -> None:
        with self._lock:
            for key, seen in self._seen.items():
                if seen.ours:
                    self._scheduler.wake(key)

    def _drop(self, key: CleanerKey) -> None:
        self._scheduler.forget(key)
        self._metrics.forget(key)


class Roster(BaseRoster[_Seen]):
    def saw(self, manifest: Obj) -> None:
        metadata = manifest["metadata"]
        signature = (*map(metadata.get, _WAKING), (metadata.get("annotations") or {}).get(names.RUN_NOW))
        key = CleanerKey.of(manifest)
        now = _Seen(metadata["uid"], labels_match(self._selector, metadata.get("labels") or {}), signature)
        with self._lock:
            before, self._seen[key] = self._seen.get(key), now
            if before and before.ours and not (now.ours and now.uid == before.uid):
                self._drop(key)
            if now.ours:
                self._metrics.saw(manifest)
                if now != before:
                    self._scheduler.wake(key)

    def gone(self, key: CleanerKey, uid: str) -> None:
        with self._lock:
            if key in self._seen and self._seen[key].uid == uid:
                del self._seen[key]
                self._drop(key)

    def prune(self, living: Callable[[], Iterable[str]]) -> None:
        """Forgets those that were deleted while the watch was down. `living` lists the UIDs that exist."""
        with self._lock:
            known = {seen.uid: key for key, seen in self._seen.items()}
        for uid in known.keys() - set(living()) if known else ():
            self.gone(known[uid], uid)
