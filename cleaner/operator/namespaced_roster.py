"""Tracks the NamespacedCleaners, and knows which of each namespace are within its cap: the oldest."""

from bisect import insort
from collections.abc import Iterable
from typing import NamedTuple, Self

from cleaner.api.names import RUN_NOW
from cleaner.api.objects import Obj
from cleaner.api.selectors import Requirement, labels_match
from cleaner.operator.metrics import Metrics
from cleaner.operator.roster import BaseRoster
from cleaner.operator.scheduler import Scheduler
from cleaner.policy.key import CleanerKey


class _Seen(NamedTuple):
    """They sort by age. Of two that were created in the same second, the first by name counts as older."""

    created: str
    key: CleanerKey
    uid: str
    ours: bool
    signature: int  # Changes with whatever should wake it. The status is left out, so that our own writes do not.

    @classmethod
    def of(cls, manifest: Obj, selector: tuple[Requirement, ...]) -> Self:
        metadata = manifest["metadata"]
        signature = hash((metadata.get("generation"), (metadata.get("annotations") or {}).get(RUN_NOW)))
        ours = labels_match(selector, metadata.get("labels") or {})
        return cls(metadata["creationTimestamp"], CleanerKey.of(manifest), metadata["uid"], ours, signature)


class NamespacedRoster(BaseRoster[_Seen]):
    """Those of other shards count toward the cap too, so that all operators agree on it."""

    def __init__(self, selector: tuple[Requirement, ...], scheduler: Scheduler, metrics: Metrics, most: int) -> None:
        super().__init__(selector, scheduler, metrics)
        self._most = most
        self._by_age: dict[str | None, list[_Seen]] = {}

    def saw(self, manifest: Obj) -> None:
        key = CleanerKey.of(manifest)
        with self._lock:
            self._put(key, None if _is_going(manifest) else _Seen.of(manifest, self._selector))

    def gone(self, key: CleanerKey) -> None:
        with self._lock:
            self._put(key, None)

    def replace(self, manifests: Iterable[Obj]) -> None:
        """Takes a whole list. Nothing starts before its end, since the oldest may come last."""
        listed = sorted(_Seen.of(manifest, self._selector) for manifest in manifests if not _is_going(manifest))
        with self._lock:
            for key in self._seen.keys() - {seen.key for seen in listed}:
                self._put(key, None)
            for seen in listed:
                self._put(seen.key, seen)

    def within_cap(self, key: CleanerKey) -> bool:
        with self._lock:
            return key in self._oldest(key.namespace)

    def knows(self, manifest: Obj) -> bool:
        """If not, the watch will soon bring it, and wake it."""
        seen = self._seen.get(CleanerKey.of(manifest))
        return seen is not None and seen.uid == manifest["metadata"]["uid"]

    def observe(self, manifest: Obj) -> None:
        """Gives the metrics a status, which the watch does not read. Those beyond the cap have no series."""
        key = CleanerKey.of(manifest)
        with self._lock:
            if self.knows(manifest) and self._seen[key].ours and key in self._oldest(key.namespace):
                self._metrics.saw(manifest)

    def _oldest(self, namespace: str | None) -> set[CleanerKey]:
        return {seen.key for seen in self._by_age.get(namespace, [])[: self._most]}

    def _put(self, key: CleanerKey, now: _Seen | None) -> None:
        if (before := self._seen.get(key)) == now:
            return
        oldest, peers = self._oldest(key.namespace), self._by_age.setdefault(key.namespace, [])
        if before:
            peers.remove(before)
            if not (now and now.ours and now.uid == before.uid):
                self._drop(key)
        if now:
            insort(peers, now)
            self._seen[key] = now
        else:
            del self._seen[key]
        if not peers:
            del self._by_age[key.namespace]
        for displaced in oldest - self._oldest(key.namespace):
            self._metrics.forget(displaced)
        for changed in {key} | (oldest ^ self._oldest(key.namespace)):
            if changed in self._seen and self._seen[changed].ours:
                self._scheduler.wake(changed)


def _is_going(manifest: Obj) -> bool:
    return bool(manifest["metadata"].get("deletionTimestamp"))
