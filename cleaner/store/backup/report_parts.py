"""The Report objects that hold `rollback` backups. They have their own label, so later runs leave them alone.

A part is either an index, which says what one run did, or holds copies that indexes refer to. Parts are never changed.
Their annotations say enough to count, share and expire them without reading their entries.
"""

import base64
import re
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

import orjson

from cleaner.api.catalog import NAMESPACED_REPORT, REPORT
from cleaner.api.cleaner import Cleaner
from cleaner.api.names import API_VERSION, PREFIX
from cleaner.api.objects import Meta, Obj, meta_of, ref_of
from cleaner.api.report import Entry, label_value
from cleaner.api.selectors import Requirement
from cleaner.api.times import format_time, server_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.backups import MAX_JSON_DEPTH, too_deep
from cleaner.policy.key import CleanerKey
from cleaner.policy.rollback_size import METADATA_BYTES
from cleaner.store.backup.copies import RunId
from cleaner.store.reports import entries_of, owner_reference, part_name

FORMAT = 2  # In format 1, every part is an index that holds its own copies.
BACKUP_LABEL = f"{PREFIX}/backup-of"
COPIES_LABEL = f"{PREFIX}/backup-copies"
FORMAT_ANNOTATION = f"{PREFIX}/backup-format"
TIME_ANNOTATION = f"{PREFIX}/run-time"
BYTES_ANNOTATION = f"{PREFIX}/backup-bytes"
HOLDS_ANNOTATION = f"{PREFIX}/backup-holds"
SIZES_ANNOTATION = f"{PREFIX}/backup-sizes"
NEEDS_ANNOTATION = f"{PREFIX}/backup-needs"
INDEXES = Requirement(COPIES_LABEL, "absent")
_NAME = re.compile(r".*[.]part-([0-9a-f]{12})-([0-9]{1,9})")


@dataclass(frozen=True, slots=True)
class Part:
    meta: Meta
    run: RunId
    number: int

    @property
    def name(self) -> str:
        return self.meta.ref.name

    @property
    def short_name(self) -> str:
        return f"{self.run.batch}-{self.number}"

    @property
    def is_index(self) -> bool:
        return COPIES_LABEL not in self.meta.labels

    @property
    def holds(self) -> list[str]:
        """The `version_of` each of its copies."""
        return self.meta.annotations.get(HOLDS_ANNOTATION, "").split()

    @property
    def needs(self) -> list[str]:
        """The short names of the parts that hold an index's copies."""
        return self.meta.annotations.get(NEEDS_ANNOTATION, "").split()

    def serves(self, versions: Container[str]) -> bool:
        """Whether it holds some of these, and little else."""
        holds, stated = self.holds, self.meta.annotations.get(SIZES_ANNOTATION, "").split()
        if len(stated) == len(holds) and all(re.fullmatch("[0-9]{1,7}", size) for size in stated):
            sizes = list(map(int, stated))
        else:
            sizes = [size_of(self.meta) // len(holds) + 1 for _ in holds]
        used = sum(size for version, size in zip(holds, sizes, strict=True) if version in versions)
        return worth_keeping(used, sum(sizes))


def worth_keeping(used: int, whole: int) -> bool:
    """A part stays or goes whole. Less waste than this is not worth writing the rest again."""
    return used > 0 and whole - used <= max(METADATA_BYTES, whole // 10)


def version_of(meta: Meta) -> str:
    return sha256(f"{meta.ref.uid}/{meta.resource_version}".encode()).hexdigest()[:12]


def size_of(report: Meta) -> int:
    """0 for a part of format 1, which does not say."""
    size = report.annotations.get(BYTES_ANNOTATION, "")
    return int(size) if re.fullmatch("[0-9]{1,7}", size) else 0


def owned_by(report: Meta, cleaner_uid: str | None) -> bool:
    return cleaner_uid is not None and any(owner.uid == cleaner_uid for owner in report.owners)


def of_cleaner(key: CleanerKey) -> Requirement:
    return Requirement(BACKUP_LABEL, "in", (label_value(key.name),))


def as_part(report: Meta, key: CleanerKey) -> Part | None:
    found, time = _NAME.fullmatch(report.ref.name), server_time(report.annotations.get(TIME_ANNOTATION))
    if found and time and report.ref.name == part_name(key.name, found[1], int(found[2])):
        return Part(report, RunId(time, found[1]), int(found[2]))
    return None


def list_parts(cluster: Cluster, key: CleanerKey, *more: Requirement, cached: bool = False) -> list[Part]:
    pages = cluster.pages(
        key.report_kind, key.namespace, labels=(of_cleaner(key), *more), metadata_only=True, cached=cached
    )
    return [part for page in pages for obj in page if (part := as_part(meta_of(obj), key))]


def copies_in(cluster: Cluster, key: CleanerKey, name: str, cleaner_uid: str | None) -> Iterator[Obj]:
    """Yields nothing if the part is gone or is not the Cleaner's."""
    stored = cluster.get(key.report_kind, key.namespace, name)
    if stored and owned_by(meta_of(stored), cleaner_uid):
        yield from filter(None, map(decoded, entries_of(stored)))


def remove(cluster: Cluster, report: Meta) -> None:
    try:
        cluster.delete(NAMESPACED_REPORT if report.ref.namespace else REPORT, report)
    except ApiError as error:
        if error.code != 404:
            raise


def encoded(obj: Obj) -> str:
    return base64.b64encode(orjson.dumps(obj)).decode()


def decoded(entry: Entry) -> Obj | None:
    """None unless `fullResource` is the entry's own object."""
    ref = entry.resource
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        obj = {"apiVersion": ref.api_version, "kind": ref.kind}
        obj |= orjson.loads(base64.b64decode(entry.full_resource or ""))
        if ref_of(obj).place == ref.place and not too_deep(obj, MAX_JSON_DEPTH + 4):
            return obj
    return None


class PartWriter:
    """Numbers and creates one run's parts."""

    def __init__(self, cluster: Cluster, cleaner: Cleaner, run: RunId) -> None:
        self.cluster, self.cleaner, self.run, self.key = cluster, cleaner, run, CleanerKey.of(cleaner)
        self._count = 0

    def next_name(self) -> str:
        self._count += 1
        return part_name(self.cleaner.name, self.run.batch, self._count)

    def create(self, name: str, entries: orjson.Fragment, annotations: Mapping[str, str], *, index: bool) -> None:
        time = format_time(self.run.time)
        size = METADATA_BYTES + len(orjson.dumps(entries)) + sum(map(len, annotations.values()))
        marks = {FORMAT_ANNOTATION: str(FORMAT), TIME_ANNOTATION: time, BYTES_ANNOTATION: str(size)}
        metadata = {
            **self.key.metadata(name),
            "labels": {BACKUP_LABEL: label_value(self.cleaner.name)} | ({} if index else {COPIES_LABEL: "true"}),
            "annotations": {**marks, **annotations},
            "ownerReferences": [owner_reference(self.cleaner)],
        }
        spec = {"action": self.cleaner.spec.action, "runTime": time, "resourceInfo": entries}
        kind = self.key.report_kind
        try:
            self.cluster.create(
                kind, {"apiVersion": API_VERSION, "kind": kind.kind, "metadata": metadata, "spec": spec}, brief=True
            )
        except ApiError as error:
            if not (error.code == 409 and error.maybe_done):
                raise


def short_name(name: str) -> str:
    return name.rpartition(".part-")[2]


def full_name(key: CleanerKey, short: object) -> str | None:
    found = _NAME.fullmatch(f".part-{short}")
    return part_name(key.name, found[1], int(found[2])) if found else None
