"""Stores the copies of a cluster's Report in namespaces, and reads them. Nothing here is ever used as history.

An annotation on each copy has a digest of what it says and the time by which it is written again. So one list of
metadata tells which copies need a write.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from time import monotonic
from typing import NamedTuple

from cleaner.api.catalog import NAMESPACED_REPORT
from cleaner.api.errors import CleanerError
from cleaner.api.names import API_VERSION, COPY_LABEL, PREFIX
from cleaner.api.namespaced_report import NamespacedReport, NamespacedReportMetadata, NamespacedReportSpec, copy_name
from cleaner.api.objects import Obj, meta_of
from cleaner.api.report import label_value
from cleaner.api.selectors import Requirement
from cleaner.api.times import format_time, server_time
from cleaner.api.tolerance import known_part, plausible
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.store.reports import entries_of

WRITES_AT_ONCE = 16
SECONDS = 45.0  # For all writes together. What is left over is written by the next run.
ATTEMPT_SECONDS = 5.0
ATTEMPTS = 2
_STATE = f"{PREFIX}/copy-state"
Failures = dict[str, CleanerError]  # By namespace.


class Copy(NamedTuple):
    digest: str
    refresh_by: datetime | None
    spec: Callable[[], Obj]  # Called only if the copy is written.


class Copies:
    """One Cleaner's copies. Each method raises only if they cannot be listed."""

    def __init__(self, cluster: Cluster, cleaner: Obj) -> None:
        """`cleaner` is the manifest, so that this works for an invalid Cleaner too."""
        self._cluster, self._cleaner = cluster, cleaner["metadata"]
        self._writer = cluster.impatient(ATTEMPT_SECONDS)
        self._name, self._label = copy_name(self._cleaner["name"]), label_value(self._cleaner["name"])

    def replace_with(self, wanted: Mapping[str, Copy], now: datetime) -> Failures:
        """`wanted` is by namespace. Copies that say something new are written first."""
        stored = self._stored()
        states = {home: _state(obj) for home, obj in stored.items()}
        new = [home for home, copy in wanted.items() if home not in states or states[home][0] != copy.digest]
        old = [home for home, (_, until) in states.items() if home in wanted and not (until and now < until)]
        work: dict[str, Callable[[Obj | None], None]]
        work = {home: partial(self._write, home, wanted[home]) for home in new}
        work |= dict.fromkeys(stored.keys() - wanted.keys(), self._remove)
        work |= {home: partial(self._write, home, wanted[home]) for home in old}
        return self._in_each(work, stored)

    def remove(self) -> Failures:
        try:
            stored = self._stored()
        except ApiError as error:
            if error.code != 404:
                raise
            return {}
        return self._in_each(dict.fromkeys(stored, self._remove), stored)

    def mark_stale(self, why: str, *, unless_current: bool = False) -> Failures:
        """With `unless_current`, a copy from a run of the Cleaner as it is now is left alone."""
        homes = [home for home, obj in self._stored().items() if _state(obj)[0] != why]
        return self._in_each({home: partial(self._mark, home, why, unless_current) for home in homes}, {})

    def _stored(self) -> dict[str, Obj]:
        label = (Requirement(COPY_LABEL, "in", (self._label,)),)
        pages = self._cluster.pages(NAMESPACED_REPORT, labels=label, metadata_only=True)
        return {obj["metadata"]["namespace"]: obj for page in pages for obj in page if self._is_ours(obj)}

    def _is_ours(self, obj: Obj) -> bool:
        return copied_cleaner(obj, self._cleaner["name"]) is not None

    def _in_each(self, work: Mapping[str, Callable[[Obj | None], None]], stored: Mapping[str, Obj]) -> Failures:
        end = monotonic() + SECONDS

        def attempt(home: str) -> CleanerError | None:
            failure: CleanerError | None = None
            for _ in range(ATTEMPTS):
                if monotonic() > end:
                    return failure or CleanerError(f"its turn did not come within {SECONDS:g}s")
                try:
                    known = self._writer.get(NAMESPACED_REPORT, home, self._name) if failure else stored.get(home)
                    if known and not self._is_ours(known):
                        return CleanerError(f"{self._name} is not this Cleaner's copy, so it is left alone; delete it")
                    return work[home](known)
                except CleanerError as error:
                    if isinstance(error, ApiError) and error.says_absent(home):
                        return None  # The namespace is gone.
                    if not (error.transient or getattr(error, "code", None) in (404, 409)):
                        return error
                    failure = error
            return failure

        with ThreadPoolExecutor(WRITES_AT_ONCE) as pool:
            return {home: error for home, error in zip(work, pool.map(attempt, work), strict=True) if error}

    def _write(self, home: str, copy: Copy, known: Obj | None) -> None:
        before = known["metadata"] if known else {}
        state = f"{copy.digest} {format_time(copy.refresh_by) if copy.refresh_by else ''}".strip()
        owner = {"apiVersion": API_VERSION, "kind": "Cleaner"} | {key: self._cleaner[key] for key in ("name", "uid")}
        metadata = {key: before[key] for key in ("uid", "resourceVersion", "finalizers") if key in before} | {
            "namespace": home,
            "name": self._name,
            "labels": (before.get("labels") or {}) | {COPY_LABEL: self._label},
            "annotations": (before.get("annotations") or {}) | {_STATE: state},
            "ownerReferences": [owner],
        }
        obj = {"apiVersion": API_VERSION, "kind": NAMESPACED_REPORT.kind, "metadata": metadata, "spec": copy.spec()}
        (self._writer.update if known else self._writer.create)(NAMESPACED_REPORT, obj, brief=True)

    def _remove(self, known: Obj | None) -> None:
        if known:
            self._writer.delete(NAMESPACED_REPORT, meta_of(known))

    def _mark(self, home: str, why: str, unless_current: bool, known: Obj | None) -> None:
        obj = known or self._writer.get(NAMESPACED_REPORT, home, self._name)
        if obj is None or not self._is_ours(obj):
            return
        spec = obj.setdefault("spec", {})
        if not (unless_current and spec.get("cleanerGeneration") == self._cleaner.get("generation")):
            spec.setdefault("copyOf", {"cleaner": self._cleaner["name"]})["stale"] = why
            obj["metadata"].setdefault("annotations", {})[_STATE] = why
            self._writer.update(NAMESPACED_REPORT, obj, brief=True)


def copied_cleaner(obj: Obj, name: str | None = None) -> str | None:
    """The name of the Cleaner whose copy this is, or None. Without `name`, it needs more than the metadata."""
    metadata = obj["metadata"]
    name = name or ((obj.get("spec") or {}).get("copyOf") or {}).get("cleaner")
    if not name or metadata["name"] != copy_name(name):
        return None
    owners = {(owner.get("kind"), owner.get("name")) for owner in metadata.get("ownerReferences") or ()}
    labelled = (metadata.get("labels") or {}).get(COPY_LABEL) == label_value(name)
    return name if labelled and owners <= {("Cleaner", name)} else None


def copies_in(cluster: Cluster, namespace: str) -> list[NamespacedReport]:
    pages = cluster.pages(NAMESPACED_REPORT, namespace, labels=(Requirement(COPY_LABEL, "exists"),))
    return [_parsed(obj) for page in pages for obj in page if copied_cleaner(obj)]


def _parsed(obj: Obj) -> NamespacedReport:
    header = {key: value for key, value in obj["spec"].items() if key != "resourceInfo"}
    spec = known_part(NamespacedReportSpec.model_validate, header) or NamespacedReportSpec()
    spec.run_time, spec.resource_info = plausible(spec.run_time), list(entries_of(obj))
    return NamespacedReport(metadata=NamespacedReportMetadata.model_validate(obj["metadata"]), spec=spec)


def _state(obj: Obj) -> tuple[str, datetime | None]:
    digest, _, time = ((obj["metadata"].get("annotations") or {}).get(_STATE) or "").partition(" ")
    return digest, server_time(time)
