"""Keeps the limits of the history, and the count of records that were dropped early, in the cluster.

The operator writes its flags here, so that a `cleaner run` on someone's laptop enforces the same limits and not the
defaults. The ledger is the annotations of one HistoryChunk that has no records and no Cleaner's label.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cleaner.api.catalog import HISTORY_CHUNK
from cleaner.api.names import API_VERSION, HISTORY_MAX_SIZE, HISTORY_RETENTION, NAMESPACE_LIMITS, PREFIX
from cleaner.api.objects import Obj, meta_of
from cleaner.api.quantity import format_quantity, parse_size
from cleaner.api.text import counted
from cleaner.api.times import LONGEST, format_duration, format_time, parse_duration, server_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.store.history.chunks import number_in
from cleaner.store.history.records import FORMAT

NAME = "ledger"
_ATTEMPTS = 5


@dataclass(frozen=True)
class Limits:
    retention: timedelta = field(default=parse_duration(HISTORY_RETENTION))
    max_bytes: int = field(default=parse_size(HISTORY_MAX_SIZE))
    archived: bool = False  # Whether an operator archives. Records then outstay `retention` until it has.
    namespace_bytes: int = field(default=parse_size(NAMESPACE_LIMITS["history-size"]))  # For its NamespacedCleaners.


@dataclass(frozen=True)
class Ledger:
    limits: Limits = Limits()
    dropped: int = 0
    dropped_until: datetime | None = None  # The time of the newest record that was dropped early.

    def gap(self, since: datetime) -> str | None:
        """A warning, if records from after this time were dropped early."""
        if self.dropped_until is None or self.dropped_until < since:
            return None
        return (
            f"the history is full at {format_quantity(self.limits.max_bytes)}, so {counted(self.dropped, 'record')} "
            f"from up to {format_time(self.dropped_until)} could not be kept for "
            f"{format_duration(self.limits.retention)}; raise the operator's --history-max-size"
        )


def read_ledger(cluster: Cluster) -> Ledger:
    return _parsed(cluster.get(HISTORY_CHUNK, None, NAME))


def edit_ledger(cluster: Cluster, change: Callable[[Ledger], Ledger]) -> Ledger:
    attempt = 1
    while True:
        stored = cluster.get(HISTORY_CHUNK, None, NAME)
        ledger = change(before := _parsed(stored))
        try:
            if ledger != before:
                write = cluster.update if stored else cluster.create
                write(HISTORY_CHUNK, _object(ledger, stored["metadata"] if stored else {"name": NAME}))
            return ledger
        except ApiError as error:
            if error.code != 409 or error.maybe_done or (attempt := attempt + 1) > _ATTEMPTS:
                raise


def _parsed(stored: Obj | None) -> Ledger:
    if stored is None:
        return Ledger()
    meta, default = meta_of(stored), Limits()
    retention = timedelta(seconds=min(number_in(meta, "retention-seconds"), LONGEST.total_seconds()))
    max_bytes, archived = number_in(meta, "max-bytes"), bool(number_in(meta, "archived"))
    namespace_bytes = number_in(meta, "namespace-bytes") or default.namespace_bytes
    limits = Limits(retention or default.retention, max_bytes or default.max_bytes, archived, namespace_bytes)
    return Ledger(limits, number_in(meta, "dropped"), server_time(meta.annotations.get(f"{PREFIX}/dropped-until")))


def _object(ledger: Ledger, metadata: Obj) -> Obj:
    values = {
        "retention-seconds": int(ledger.limits.retention.total_seconds()),
        "max-bytes": ledger.limits.max_bytes,
        "namespace-bytes": ledger.limits.namespace_bytes,
        "archived": int(ledger.limits.archived),
        "dropped": ledger.dropped,
        "dropped-until": format_time(ledger.dropped_until) if ledger.dropped_until else "",
    }
    annotations = (metadata.get("annotations") or {}) | {f"{PREFIX}/{k}": str(v) for k, v in values.items()}
    identity = {"apiVersion": API_VERSION, "kind": HISTORY_CHUNK.kind}
    return identity | {"metadata": metadata | {"annotations": annotations}, "spec": {"format": FORMAT}}
