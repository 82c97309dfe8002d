"""Writes the records of one run or restore: first what it is about to do, and then, in their place, what it did."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from cleaner.api.history import MAX_BATCHES
from cleaner.api.objects import Obj
from cleaner.api.times import format_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError, in_doubt
from cleaner.policy.key import CleanerKey
from cleaner.store.history import chunks
from cleaner.store.history.chunks import Head
from cleaner.store.history.records import FORMAT, closed, filled, key_of, split

# Small batches share a chunk, or a Cleaner that deletes every minute would leave 130,000 objects in 90 days.
SHARED_BYTES = 64_000
SHARED_FOR = timedelta(days=1)


def caller(cluster: Cluster) -> str | None:
    """Who the API server takes this client for, or None if it does not say."""
    with suppress(ApiError):
        return cluster.username()
    return None


def through_dashboard(user: str | None) -> str:
    """The dashboard has one token for everyone, so the API server knows only the dashboard's own identity."""
    return f"someone on the dashboard, which runs as {user or 'an unknown user'}"


class Journal:
    def __init__(self, cluster: Cluster, key: CleanerKey) -> None:
        self._cluster, self._key = cluster, key
        self._open: list[tuple[str, Obj, list[str]]] = []  # A chunk's name, a batch in it, and its records' keys.

    def open(self, shared: Obj, intents: Sequence[Obj], now: datetime, known: Sequence[Head]) -> None:
        """`shared` holds the fields of a batch, and `known` the Cleaner's chunks. Nothing may be done if it raises."""
        shared = {name: value for name, value in shared.items() if value is not None}
        for number, part in enumerate(split(intents)):
            batch = filled(shared | {"id": secrets.token_hex(8), "time": format_time(now), "open": True}, part)
            with_room = [head.name for head in known if not number and _has_room(head, batch, now)]
            name = with_room[-1] if with_room else chunks.new_name(self._key, now)
            self._open.append((name, batch, [key_of(intent) for intent in part]))
            try:
                chunks.edit(self._cluster, self._key, name, partial(_with, batch))
            except ApiError as error:
                if not in_doubt(error):
                    self._open.pop()
                raise

    def close(self, records: Sequence[Obj]) -> None:
        """Can be called again after an error. It overrules a recovery that took this process for dead."""
        by_key = {key_of(record): record for record in records}
        while self._open:
            name, batch, keys = self._open[-1]
            done = closed(batch, [by_key[key] for key in keys if key in by_key])
            chunks.edit(self._cluster, self._key, name, partial(_with, done))
            self._open.pop()


def _has_room(head: Head, batch: Obj, now: datetime) -> bool:
    # Half the batches are left for restores, which take no lock and so may add theirs at the same moment.
    small = head.size + len(batch["data"]) <= SHARED_BYTES and head.batches < MAX_BATCHES // 2
    return small and head.format == FORMAT and timedelta() <= now - head.since < SHARED_FOR


def _with(batch: Obj, batches: list[Obj]) -> list[Obj]:
    """Puts the batch in the place of its earlier version, or at the end. An empty one is taken out."""
    by_id = {each["id"]: each for each in batches} | {batch["id"]: batch}
    return [each for each in by_id.values() if each["count"]]
