"""Settles the batches that a dead process left open. What the cluster shows as done is recorded as uncertain."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from cleaner.api.catalog import RELEASE
from cleaner.api.objects import Obj
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey
from cleaner.store.history import chunks
from cleaner.store.history.chunks import Head, batches_of, time_of
from cleaner.store.history.evidence import as_uncertain, carried_out
from cleaner.store.history.records import Damaged, closed, group_kind, key_of, records_of

# After this long a process counts as dead even if it still holds the lock, and objects that cannot be read as done.
GIVE_UP_AFTER = timedelta(days=1)
RESTORE_TAKES_AT_MOST = timedelta(hours=1)
_Act = tuple[str, str, str | None]


class Open(NamedTuple):
    chunk: str
    key: CleanerKey
    batch: Obj


class Recovery:
    """Ask about the newest batch first. A second attempt at an act shows that the first had not carried it out."""

    def __init__(self, cluster: Cluster, *others: Cluster) -> None:
        """Objects that `cluster` may not read are read with `others`."""
        self._cluster, self._readers = cluster, (cluster, *others)
        self._recorded: dict[_Act, datetime] = {}
        self._heads: list[Head] | None = None  # Those that have not been read yet.
        self._intended: dict[str, list[Obj]] = {}  # By the ID of each open batch that has been read.

    def outcome(self, batch: Obj) -> tuple[list[Obj], list[Obj]]:
        """Like `carried_out`, but without the acts that have a record elsewhere."""
        done, unknown = carried_out(self._readers, records_of(batch))
        began = time_of(batch)
        if done or unknown:
            self._read_since(began - GIVE_UP_AFTER)

        def unrecorded(intent: Obj) -> bool:
            # An object is deleted once, and each version is changed once. But a copy can be restored many times, and
            # a Helm release comes back with its old UID.
            recorded = self._recorded.get(_act(intent))
            repeats = intent["action"] == "Restore" or group_kind(intent["resource"]) == RELEASE.group_kind
            return recorded is None or (repeats and recorded < began)

        done, unknown = list(filter(unrecorded, done)), list(filter(unrecorded, unknown))
        self._note([*done, *unknown], began)
        return done, unknown

    def settle(self, heads: Sequence[Head], now: datetime) -> None:
        """Closes the open batches in these chunks whose process has ended."""
        ended = [found for found in _open_batches(self._cluster, heads) if self._has_ended(found, now)]
        ids = {found.batch["id"] for found in ended}
        for name, key, batch in sorted(ended, key=lambda found: time_of(found.batch), reverse=True):
            try:
                done, unknown = self.outcome(batch)
            except Damaged:
                done, unknown = [], []
            # Another process that is at work may be the one that did it, and will then record it.
            others = {_act(one) for id_, intents in self._intended.items() if id_ not in ids for one in intents}
            if (unknown or not others.isdisjoint(map(_act, done))) and now - time_of(batch) < GIVE_UP_AFTER:
                continue
            chunks.edit(self._cluster, key, name, partial(_settled, closed(batch, as_uncertain(done, unknown))))

    def _has_ended(self, found: Open, now: datetime) -> bool:
        age, holder = now - time_of(found.batch), found.batch.get("holder")
        if holder is None or age >= GIVE_UP_AFTER:
            return age >= RESTORE_TAKES_AT_MOST
        status = (self._cluster.get(found.key.kind, *found.key) or {}).get("status") or {}
        return bool((status.get("activeRun") or {}).get("holder") != holder)

    def _read_since(self, time: datetime) -> None:
        if self._heads is None:
            self._heads = chunks.heads(self._cluster)
        while self._heads and self._heads[-1].until >= time:
            for batch in batches_of(chunks.read_chunk(self._cluster, self._heads.pop().name)):
                with suppress(Damaged):
                    if batch.get("open"):
                        self._intended[batch["id"]] = records_of(batch)
                    else:
                        self._note(records_of(batch), time_of(batch))

    def _note(self, records: Sequence[Obj], time: datetime) -> None:
        for record in records:
            along = (("Delete", ref.get("uid", ""), None) for ref in record.get("goesWith", ()))
            for act in (_act(record), *along):
                self._recorded[act] = max(time, self._recorded.get(act, time))


def _open_batches(cluster: Cluster, heads: Sequence[Head]) -> Iterator[Open]:
    for head in heads:
        if head.open and (chunk := chunks.read_chunk(cluster, head.name)):
            yield from (Open(head.name, chunks.owner_of(chunk), one) for one in batches_of(chunk) if one.get("open"))


def _act(record: Obj) -> _Act:
    return record["action"], key_of(record), record.get("version")


def _settled(batch: Obj, batches: list[Obj]) -> list[Obj]:
    """A batch that was closed meanwhile is left as it is, since its own process knew better."""
    replaced = (batch if each["id"] == batch["id"] and each.get("open") else each for each in batches)
    return [each for each in replaced if each["count"]]
