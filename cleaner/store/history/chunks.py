"""Reads and writes HistoryChunks. Their labels and annotations sum them up, so upkeep lists only metadata."""

import secrets
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import orjson

from cleaner.api.catalog import HISTORY_CHUNK
from cleaner.api.errors import CleanerError
from cleaner.api.names import API_VERSION, CLEANER_LABEL, PREFIX
from cleaner.api.objects import Meta, Obj, meta_of
from cleaner.api.report import label_value
from cleaner.api.selectors import Requirement
from cleaner.api.times import server_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Selector
from cleaner.policy.key import CleanerKey
from cleaner.store.history.records import FORMAT

NAMESPACE_LABEL = f"{PREFIX}/cleaner-namespace"
OPEN_LABEL = f"{PREFIX}/open"
UNARCHIVED_LABEL = f"{PREFIX}/unarchived"
NOT_INSTALLED = "this cluster has no HistoryChunk CRD; install it with: cleaner crds | kubectl apply -f -"
OVERHEAD = 1500  # The bytes that etcd stores for a chunk besides its batches.
_ATTEMPTS = 8
_EPOCH = datetime.fromtimestamp(0, UTC)


class Head(NamedTuple):
    """What a chunk's metadata says about it."""

    meta: Meta
    format: int
    since: datetime
    until: datetime
    batches: int
    records: int
    size: int

    @property
    def name(self) -> str:
        return self.meta.ref.name

    @property
    def owner(self) -> tuple[str | None, str | None]:
        return self.meta.labels.get(NAMESPACE_LABEL), self.meta.labels.get(CLEANER_LABEL)

    @property
    def open(self) -> bool:
        return OPEN_LABEL in self.meta.labels

    @property
    def unarchived(self) -> bool:
        return UNARCHIVED_LABEL in self.meta.labels


def unavailable(error: CleanerError) -> str | None:
    """Says why history cannot be used here at all, if that is what the error means."""
    code = error.code if isinstance(error, ApiError) else None
    return NOT_INSTALLED if code == 404 else str(error) if code == 403 else None


def selector(key: CleanerKey | None) -> Selector:
    """Selects one Cleaner's chunks, or with None every Cleaner's."""
    if key is None:
        return (Requirement(CLEANER_LABEL, "exists"),)
    home = Requirement(NAMESPACE_LABEL, "in", (key.namespace,)) if key.namespace else None
    return Requirement(CLEANER_LABEL, "in", (label_value(key.name),)), home or Requirement(NAMESPACE_LABEL, "absent")


def heads(cluster: Cluster, key: CleanerKey | None = None, *, cached: bool = False) -> list[Head]:
    """Oldest first."""
    pages = cluster.pages(HISTORY_CHUNK, labels=selector(key), metadata_only=True, cached=cached)
    return sorted((_head(meta_of(obj)) for page in pages for obj in page), key=lambda head: (head.until, head.name))


def whole_chunks(cluster: Cluster, key: CleanerKey | None = None) -> Iterator[Obj]:
    for page in cluster.pages(HISTORY_CHUNK, labels=selector(key)):
        yield from page


def read_chunk(cluster: Cluster, name: str) -> Obj | None:
    """None if it is gone, or of another format."""
    chunk = cluster.get(HISTORY_CHUNK, None, name)
    return chunk if chunk and chunk["spec"]["format"] == FORMAT else None


def owner_of(chunk: Obj) -> CleanerKey:
    return CleanerKey(chunk["spec"].get("cleanerNamespace"), chunk["spec"].get("cleaner") or "")


def batches_of(chunk: Obj | None) -> list[Obj]:
    return (chunk["spec"].get("batches") or []) if chunk else []


def time_of(batch: Obj) -> datetime:
    return server_time(batch["time"]) or _EPOCH


def new_name(key: CleanerKey, now: datetime) -> str:
    return f"{key.name[:200].rstrip('.-')}.{now.astimezone(UTC):%Y%m%d}-{secrets.token_hex(6)}"


def edit(cluster: Cluster, key: CleanerKey, name: str, change: Callable[[list[Obj]], list[Obj]]) -> None:
    """Changes a chunk's batches in one write. `change` is asked again after a conflict or a lost answer."""
    for attempt in range(1, _ATTEMPTS + 1):
        stored = cluster.get(HISTORY_CHUNK, None, name)
        before = batches_of(stored)
        if (after := change(before)) == before:
            return
        try:
            if stored is None:
                cluster.create(HISTORY_CHUNK, _chunk(key, {"name": name}, after), brief=True)
            elif after:
                cluster.update(HISTORY_CHUNK, _chunk(key, stored["metadata"], after), brief=True)
            else:
                cluster.delete(HISTORY_CHUNK, meta_of(stored))
            return
        except ApiError as error:
            if attempt == _ATTEMPTS or not (error.code == 409 or error.says_absent(name)):
                raise


def _chunk(key: CleanerKey, metadata: Obj, batches: list[Obj]) -> Obj:
    ours = {
        CLEANER_LABEL: label_value(key.name),
        NAMESPACE_LABEL: key.namespace,
        OPEN_LABEL: "true" if any(batch.get("open") for batch in batches) else None,
        UNARCHIVED_LABEL: None if all(batch.get("archived") for batch in batches) else "true",
    }
    labels = {name: value for name, value in ((metadata.get("labels") or {}) | ours).items() if value is not None}
    summary = {
        "format": FORMAT,
        "since": min(batch["time"] for batch in batches),
        "until": max(batch["time"] for batch in batches),
        "batches": len(batches),
        "records": sum(batch["count"] for batch in batches),
        "bytes": len(orjson.dumps(batches)) + OVERHEAD,
    }
    annotations = (metadata.get("annotations") or {}) | {f"{PREFIX}/{k}": str(v) for k, v in summary.items()}
    spec = {"format": FORMAT, "cleaner": key.name, "batches": batches}
    return {
        "apiVersion": API_VERSION,
        "kind": HISTORY_CHUNK.kind,
        "metadata": metadata | {"labels": labels, "annotations": annotations},
        "spec": spec | ({"cleanerNamespace": key.namespace} if key.namespace else {}),
    }


def number_in(meta: Meta, name: str) -> int:
    text = meta.annotations.get(f"{PREFIX}/{name}", "")
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def _head(meta: Meta) -> Head:
    since, until = (
        server_time(meta.annotations.get(f"{PREFIX}/{name}")) or meta.created or _EPOCH for name in ("since", "until")
    )
    version, batches, records, size = (number_in(meta, name) for name in ("format", "batches", "records", "bytes"))
    return Head(meta, version, since, until, batches, records, max(size, OVERHEAD))
