"""Stores backups in extra Report objects, for `rollback`. They have their own label, so later runs leave them alone."""

import base64
import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import cache, partial

import orjson
from pydantic import TypeAdapter, ValidationError

from cleaner.api.catalog import REPORT
from cleaner.api.cleaner import Action, Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.names import API_VERSION, PREFIX
from cleaner.api.objects import Meta, Obj, is_secret, meta_of, ref_of
from cleaner.api.report import Entry, label_value
from cleaner.api.selectors import Requirement
from cleaner.api.times import format_time, server_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.backups import MAX_JSON_DEPTH, too_deep, unfit
from cleaner.policy.key import CleanerKey
from cleaner.store.backup.copies import FORMAT, Contents, Copy, RunId, Stored, check_format, latest_of, stored_action
from cleaner.store.reports import entries_of, owner_reference, packed, part_name

BACKUP_LABEL = f"{PREFIX}/backup-of"
FORMAT_ANNOTATION = f"{PREFIX}/backup-format"
TIME_ANNOTATION = f"{PREFIX}/run-time"
_PART = re.compile(r".*[.]part-([0-9a-f]{12})-([0-9]{1,9})")


@cache
def _adapter() -> TypeAdapter[Copy]:
    return TypeAdapter(Copy)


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


def owned_by(report: Meta, cleaner_uid: str | None) -> bool:
    return cleaner_uid is not None and any(owner.uid == cleaner_uid for owner in report.owners)


def not_owned(report: Meta) -> Contents:
    return Contents(flaw=f"is in {report.ref}, which has no ownerReference to the Cleaner")


class Reports:
    """One Cleaner's backups in the cluster."""

    def __init__(self, cluster: Cluster, key: CleanerKey) -> None:
        self._cluster, self._key = cluster, key

    def runs(self, cleaner_uid: str | None) -> list[Stored]:
        """Anyone who may create a Report can give it our label, so only those that the Cleaner owns are read."""
        found = []
        for run, parts in self._parts().items():
            if own := [part for part in parts if owned_by(part, cleaner_uid)]:
                found.append(Stored(run, partial(self._index, own)))
            found += (Stored(run, partial(not_owned, part)) for part in parts if not owned_by(part, cleaner_uid))
        return found

    def exist(self) -> bool:
        return bool(self._parts(cached=True))

    def expire(self, before: datetime, but: RunId, *, cached: bool = False) -> None:
        for run, parts in self._parts(cached=cached).items():
            if run.time < before and run != but:
                for part in parts:
                    _remove(self._cluster, part)

    def _parts(self, *, cached: bool = False) -> dict[RunId, list[Meta]]:
        namespace, name = self._key
        label = (Requirement(BACKUP_LABEL, "in", (label_value(name),)),)
        runs: dict[RunId, dict[int, Meta]] = defaultdict(dict)
        for page in self._cluster.pages(REPORT, namespace, labels=label, metadata_only=True, cached=cached):
            for meta in map(meta_of, page):
                found, time = _PART.fullmatch(meta.ref.name), server_time(meta.annotations.get(TIME_ANNOTATION))
                if found and time and meta.ref.name == part_name(name, found[1], int(found[2])):
                    runs[RunId(time, found[1])][int(found[2])] = meta
        return {run: [parts[number] for number in sorted(parts)] for run, parts in runs.items()}

    def _index(self, parts: list[Meta]) -> Contents:
        action: Action = "Delete"
        copies: list[Copy] = []
        for part in parts:
            check_format(part.annotations.get(FORMAT_ANNOTATION), str(part.ref))
            if stored := self._cluster.get(REPORT, self._key.namespace, part.ref.name):
                action = stored_action(stored["spec"].get("action"))
                copies += (_copy(entry, part) for entry in entries_of(stored))
        return Contents(action, latest_of(copies))


class ReportWriter:
    """One run's backup. A copy whose object does not fit is listed without it."""

    def __init__(self, cluster: Cluster, cleaner: Cleaner, run: RunId, *, any_size: bool = False) -> None:
        self._cluster, self._cleaner, self._run, self._any_size = cluster, cleaner, run, any_size
        self._names: list[str] = []

    def add(self, copies: list[Copy]) -> None:
        cleaner, time = self._cleaner, format_time(self._run.time)
        metadata = {
            "labels": {BACKUP_LABEL: label_value(cleaner.name)},
            "annotations": {FORMAT_ANNOTATION: str(FORMAT), TIME_ANNOTATION: time},
            "ownerReferences": [owner_reference(cleaner)],
        }
        for entries in packed(map(self._entry, copies)):
            self._names.append(part_name(cleaner.name, self._run.batch, len(self._names) + 1))
            spec = {"action": cleaner.spec.action, "runTime": time, "resourceInfo": entries}
            part = {"apiVersion": API_VERSION, "kind": "Report", "metadata": metadata | {"name": self._names[-1]}}
            try:
                self._cluster.create(REPORT, part | {"spec": spec}, brief=True)
            except ApiError as error:
                if not (error.code == 409 and error.maybe_done):
                    raise

    def close(self, copies: list[Copy]) -> None:
        """Reduces the backup to these copies. The new parts are written before the old ones are deleted."""
        earlier = list(self._names)
        if copies:
            self.add(copies)
        for name in earlier:
            if part := self._cluster.get(REPORT, CleanerKey.of(self._cleaner).namespace, name):
                _remove(self._cluster, meta_of(part))

    def _entry(self, copy: Copy) -> Entry:
        obj = copy.obj or {}
        fits = not ("data" in obj and is_secret(obj)) if self._any_size else not unfit(obj)
        notes = _adapter().dump_json(copy, by_alias=True, exclude_defaults=True, exclude={"resource", "state"})
        return Entry(
            resource=copy.resource,
            state="Eligible" if copy.state == "Due" else copy.state,
            code=copy.state,
            message=notes.decode(),
            full_resource=encoded(obj) if fits else None,
        )


def _copy(entry: Entry, part: Meta) -> Copy:
    known = {"resource": entry.resource, "state": entry.state}
    try:
        return _adapter().validate_python(orjson.loads(entry.message or "{}") | known | {"obj": decoded(entry)})
    except (orjson.JSONDecodeError, ValidationError, TypeError):
        raise CleanerError(f"{part.ref} is damaged at the entry of {entry.resource}") from None


def _remove(cluster: Cluster, part: Meta) -> None:
    try:
        cluster.delete(REPORT, part)
    except ApiError as error:
        if error.code != 404:
            raise
