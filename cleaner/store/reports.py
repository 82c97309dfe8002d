"""Stores a Report of any size, so that a reader always sees one whole run.

The head is the Report object with the Cleaner's name. Entries that do not fit in it go into further objects, the parts.
Parts are written first, under new names, and never changed. Writing the head commits the run, and unused parts are
deleted afterwards.
"""

import logging
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, get_args

import orjson
from pydantic import TypeAdapter

from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.names import API_VERSION, CLEANER_LABEL, COPY_PREFIX, PART_SUFFIX
from cleaner.api.objects import Meta, Obj, meta_of
from cleaner.api.report import Entry, Report, ReportSpec, State, label_value
from cleaner.api.selectors import Requirement, name_is
from cleaner.api.times import format_time
from cleaner.api.tolerance import known_part, plausible
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError, in_doubt
from cleaner.policy.key import CleanerKey

PART_BYTES = 1_000_000  # etcd takes 1.5 MiB.
WRITES_AT_ONCE = 3
_MAX_OCCURRENCES = 1 << 40  # A larger count is treated as corrupt, and adding to the largest would overflow.
_MAX_SECONDS = 1 << 32
_HISTORY = ("resource", "firstOccurrence", "occurrences", "unknownSeconds")
_STATES = get_args(State)
log = logging.getLogger(__name__)


@cache
def _entry_adapter() -> TypeAdapter[Entry]:
    return TypeAdapter(Entry)


def load_report(cluster: Cluster, key: CleanerKey) -> Report | None:
    """The stored Report, joined from its parts."""
    return _load(cluster, key)[1]


def report_of(cluster: Cluster, cleaner: Cleaner) -> Report | None:
    """Like `load_report`, but None if the Report is from an earlier Cleaner of that name or not from the last run."""
    return ReportStore(cluster, cleaner).load()


def part_name(cleaner_name: str, batch: str, number: int) -> str:
    """`batch` is from `new_batch`."""
    return f"{cleaner_name[:200].rstrip('.-')}.part-{batch}-{number}"


def new_batch() -> str:
    return secrets.token_hex(6)


def owner_reference(cleaner: Cleaner) -> Obj:
    return {"apiVersion": API_VERSION, "kind": cleaner.kind, "name": cleaner.name, "uid": cleaner.metadata.uid}


def batches(entries: Iterable[Entry], *, head: bool = False) -> list[tuple[slice, orjson.Fragment]]:
    """Splits the entries into one or more JSON lists that each fit one Report object, and says which are in each.

    If parts are needed, the head gets a short list: it is written alone, and an update costs twice what a create does.
    """
    dump = _entry_adapter().dump_json
    texts = [dump(entry, by_alias=True, exclude_none=True) for entry in entries]
    # The API server stores each of these characters as a six-byte escape.
    sizes = [len(text) + 1 + 5 * (text.count(b"<") + text.count(b">") + text.count(b"&")) for text in texts]
    starts, room = [0], PART_BYTES // 10 if head and sum(sizes) > PART_BYTES else PART_BYTES
    for index, size in enumerate(sizes):
        if size > room and index > starts[-1]:
            starts.append(index)
            room = PART_BYTES
        room -= size
    slices = (slice(start, end) for start, end in pairwise([*starts, len(texts)]))
    return [(each, orjson.Fragment(b"[%b]" % b",".join(texts[each]))) for each in slices]


def entries_of(stored: Obj) -> Iterator[Entry]:
    """An entry whose history is nonsense is dropped, so that its object starts at 1.

    Any other value that cannot be read may be a later release's, and only that value is dropped.
    """
    validate = _entry_adapter().validate_python
    listed = _fields(stored).get("resourceInfo")
    for raw in listed if isinstance(listed, list) else ():
        if (entry := known_part(validate, raw, vital=_HISTORY)) is None:
            continue
        if "state" in raw and raw["state"] not in _STATES:
            entry.state = "Unknown"
        counts_fit = entry.occurrences < _MAX_OCCURRENCES and 0 <= (entry.unknown_seconds or 0) < _MAX_SECONDS
        if counts_fit and plausible(entry.first_occurrence) == entry.first_occurrence:
            yield entry


class ReportStore:
    def __init__(self, cluster: Cluster, cleaner: Cleaner, confirm: Callable[[], None] = lambda: None) -> None:
        """`confirm` raises unless this is still the only run of the Cleaner."""
        self._cluster, self._cleaner, self._confirm = cluster, cleaner, confirm
        self._key = CleanerKey.of(cleaner)
        self._head: Obj | None = None  # Its metadata.
        self._saved = False
        self.warnings: list[str] = []
        self._parts: list[str] = []
        self._may_be_named = False  # Whether a head that refers to the newest parts may have been stored.

    def load(self) -> Report | None:
        self._head, report = _load(self._cluster, self._key)
        references = (self._head or {}).get("ownerReferences") or ()
        owners = [owner for owner in references if owner.get("kind") == self._key.kind.kind]
        uid = self._cleaner.metadata.uid
        if report is None or (uid and owners and all(owner.get("uid") != uid for owner in owners)):
            return None
        ran, last = report.spec.run_time, self._cleaner.status.last_run_time
        if ran and last and ran < last:
            # An object may have stopped matching in the runs that this Report does not know of.
            times = f"its run was at {format_time(ran)}, and the Cleaner last ran at {format_time(last)}"
            self.warnings = [f"the stored Report is an old one, so every history starts again: {times}"]
            return None
        return report

    def save(self, report: Report) -> None:
        first, *rest = (packed for _, packed in batches(report.entries, head=True))
        batch = new_batch()
        names = [part_name(report.name, batch, number) for number in range(2, len(rest) + 2)]
        spec = report.spec.model_dump(mode="json", exclude_none=True, exclude={"resource_info"})
        shared = {"action": spec["action"], "runTime": spec["runTime"]}
        self._may_be_named = False
        try:
            with ThreadPoolExecutor(WRITES_AT_ONCE) as pool:
                list(pool.map(self._write_part, names, (shared | {"resourceInfo": entries} for entries in rest)))
            self._write_head(spec | {"resourceInfo": first} | ({"parts": names} if names else {}))
        except ApiError as error:
            if names and not self._may_be_named:
                # Otherwise a run that keeps failing would fill etcd with parts.
                self._remove_parts(set(names).__contains__, just_written=True)
            raise error.during("cannot store the Report") from None
        self._parts, self._saved = names, True

    def changed_since_saved(self) -> bool:
        """Whether someone edited or deleted the head. The server's cache is asked first, since that is much cheaper."""
        if not self._saved:
            return False
        name, saved = (name_is(self._key.name),), self._head or {}

        def same(obj: Obj | None) -> bool:
            return obj is not None and all(obj["metadata"].get(key) == saved.get(key) for key in ("uid", "generation"))

        with suppress(ApiError):
            pages = self._cluster.pages(
                self._key.report_kind, self._key.namespace, fields=name, metadata_only=True, cached=True
            )
            if any(same(obj) for page in pages for obj in page):
                return False
        return not same(self._cluster.get(self._key.report_kind, *self._key))

    def remove_spare_parts(self) -> None:
        """Deletes the parts of earlier runs, and those that a crash left behind."""
        self._remove_parts(lambda name: name not in self._parts)

    def _remove_parts(self, unwanted: Callable[[str], bool], *, just_written: bool = False) -> None:
        label = (Requirement(CLEANER_LABEL, "in", (label_value(self._key.name),)),)
        try:
            # A consistent list can make etcd read every Report, so use the cache unless the parts were just written.
            pages = self._cluster.pages(
                self._key.report_kind, self._key.namespace, labels=label, metadata_only=True, cached=not just_written
            )
            listed = [meta_of(obj) for page in pages for obj in page]
            parts = (meta for meta in listed if _is_part(meta.ref.name, self._key.name))
            if spare := [meta for meta in parts if unwanted(meta.ref.name)]:
                self._confirm()  # Else they could be a later run's.
                with ThreadPoolExecutor(WRITES_AT_ONCE) as pool:
                    list(pool.map(self._remove_part, spare))
        except CleanerError as error:
            log.warning("spare parts of Report %s stay until the next run: %s", self._key, error)

    def _remove_part(self, meta: Meta) -> None:
        with suppress(ApiError):  # It is gone already, or the next run takes it.
            self._cluster.delete(self._key.report_kind, meta)

    def _object(self, metadata: Obj, spec: Obj) -> Obj:
        labels = (metadata.get("labels") or {}) | {CLEANER_LABEL: label_value(self._key.name)}
        metadata = metadata | self._key.metadata(metadata["name"])
        metadata |= {"labels": labels, "ownerReferences": [owner_reference(self._cleaner)]}
        return {"apiVersion": API_VERSION, "kind": self._key.report_kind.kind, "metadata": metadata, "spec": spec}

    def _write_part(self, name: str, spec: Obj) -> None:
        try:
            self._cluster.create(self._key.report_kind, self._object({"name": name}, spec), brief=True)
        except ApiError as error:
            if not (error.code == 409 and error.maybe_done):
                raise

    def _write_head(self, spec: Obj) -> None:
        for last_try in (False, False, True):
            try:
                if self._head:
                    kept = ("name", "resourceVersion", "labels", "annotations", "finalizers")
                    head = self._object({key: self._head[key] for key in kept if key in self._head}, spec)
                    head["metadata"]["managedFields"] = [{}]  # Turns off tracking, which is slow for many entries.
                    self._head = self._cluster.update(self._key.report_kind, head, brief=True)["metadata"]
                else:
                    head = self._object({"name": self._key.name}, spec)
                    self._head = self._cluster.create(self._key.report_kind, head, brief=True)["metadata"]
                return
            except ApiError as error:
                self._may_be_named |= in_doubt(error)
                if last_try or error.code not in (404, 409):
                    raise
            # Someone edited or deleted it, or our answer was lost. Or another run has taken over: then stop.
            found = self._cluster.get(self._key.report_kind, *self._key)
            self._confirm()
            self._head = found["metadata"] if found else None


def _load(cluster: Cluster, key: CleanerKey) -> tuple[Obj | None, Report | None]:
    namespace, name = key
    head = cluster.get(key.report_kind, namespace, name)
    while head is not None:
        spec = _spec(head)
        whole = True
        for part in spec.parts or ():
            stored = cluster.get(key.report_kind, namespace, part) if _is_part(part, name) else None
            whole = whole and stored is not None
            spec.resource_info += entries_of(stored or {})
        again = head if whole else cluster.get(key.report_kind, namespace, name)
        if again and again["metadata"]["resourceVersion"] == head["metadata"]["resourceVersion"]:
            if not whole:
                log.warning("a part of Report %s was deleted; its objects start again at 1", key)
            spec.parts = None
            if namespace and not name.startswith(COPY_PREFIX):
                _drop_strays(spec, namespace)
            return head["metadata"], key.report(spec)
        head = again  # A later run has replaced the parts.
    return None, None


def _drop_strays(spec: ReportSpec, namespace: str) -> None:
    """Whoever has every right in a namespace can write its NamespacedReports, and so name any object in one."""
    spec.resource_info = [entry for entry in spec.resource_info if entry.resource.namespace == namespace]
    spec.terminating = [one for one in spec.terminating or () if one.resource.namespace == namespace] or None
    for entry in spec.resource_info:
        entry.lingering = [ref for ref in entry.lingering or () if ref.namespace == namespace] or None


def _is_part(name: str, cleaner_name: str) -> bool:
    return name.startswith(part_name(cleaner_name, "", 0).removesuffix("-0")) and bool(re.search(PART_SUFFIX, name))


def _fields(stored: Obj) -> Obj:
    spec = stored.get("spec")
    return spec if isinstance(spec, dict) else {}


def _spec(head: Obj) -> ReportSpec:
    fields: dict[str, Any] = {key: value for key, value in _fields(head).items() if key != "resourceInfo"}
    spec = known_part(ReportSpec.model_validate, fields) or ReportSpec()
    spec.run_time, spec.last_schedule_time = plausible(spec.run_time), plausible(spec.last_schedule_time)
    spec.resource_info = list(entries_of(head))
    return spec
