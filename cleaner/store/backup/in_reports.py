"""Writes and reads the indexes of `rollback` backups, which say what each run did and where its copies are."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial

import orjson
from pydantic import TypeAdapter, ValidationError

from cleaner.api.cleaner import Action
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta, Obj, Ref, is_secret, meta_of, ref_of
from cleaner.api.report import Entry
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey
from cleaner.store.backup import report_parts
from cleaner.store.backup.copies import Contents, Copy, RunId, Stored, check_format, latest_of, stored_action
from cleaner.store.backup.report_parts import FORMAT_ANNOTATION, INDEXES, NEEDS_ANNOTATION, Part, PartWriter
from cleaner.store.reports import batches, entries_of

LIST_FROM = 10  # After this many indexes, the rest are read in one list.


@cache
def _adapter() -> TypeAdapter[Copy]:
    return TypeAdapter(Copy)


def not_owned(report: Meta) -> Contents:
    return Contents(flaw=f"is in {report.ref}, which has no ownerReference to the Cleaner")


class Reports:
    """One Cleaner's backups in the cluster."""

    def __init__(self, cluster: Cluster, key: CleanerKey, cleaner_uid: str | None = None) -> None:
        self._cluster, self._key, self._cleaner_uid = cluster, key, cleaner_uid
        self._reads = 0
        self._listed: dict[str, tuple[Action, list[Entry]]] = {}
        self._homes: dict[RunId, dict[str, str | None]] = defaultdict(dict)  # Which part holds each object's copy.
        self._copies: dict[str, dict[tuple[str, ...], Obj]] = {}

    def runs(self) -> list[Stored]:
        """Anyone who may create a Report can give it our label, so only those that the Cleaner owns are read."""
        found, own = [], defaultdict[RunId, list[Part]](list)
        for part in sorted(report_parts.list_parts(self._cluster, self._key, INDEXES), key=lambda part: part.number):
            if report_parts.owned_by(part.meta, self._cleaner_uid):
                own[part.run].append(part)
            else:
                found.append(Stored(part.run, partial(not_owned, part.meta)))
        return [*(Stored(run, partial(self._index, own[run]), partial(self._fetch, run)) for run in own), *found]

    def exist(self) -> bool:
        return bool(report_parts.list_parts(self._cluster, self._key, INDEXES, cached=True))

    def _index(self, parts: list[Part]) -> Contents:
        action: Action = "Delete"
        copies: list[Copy] = []
        for part in parts:
            check_format(part.meta.annotations.get(FORMAT_ANNOTATION), str(part.meta.ref), report_parts.FORMAT)
            if found := self._read(part):
                action = found[0]
                copies += (self._copy(entry, part) for entry in found[1])
        return Contents(action, latest_of(copies))

    def _read(self, part: Part) -> tuple[Action, list[Entry]] | None:
        self._reads += 1
        if self._reads == LIST_FROM:
            labels = report_parts.of_cleaner(self._key), INDEXES
            pages = self._cluster.pages(self._key.report_kind, self._key.namespace, labels=labels)
            self._listed = {stored["metadata"]["name"]: _outline(stored) for page in pages for stored in page}
        if self._reads >= LIST_FROM:
            return self._listed.get(part.name)
        stored = self._cluster.get(self._key.report_kind, self._key.namespace, part.name)
        return _outline(stored) if stored else None

    def _copy(self, entry: Entry, part: Part) -> Copy:
        try:
            notes = orjson.loads(entry.message or "{}")
            copy = _adapter().validate_python(notes | {"resource": entry.resource, "state": entry.state, "obj": None})
        except (orjson.JSONDecodeError, ValidationError, TypeError):
            raise CleanerError(f"{part.meta.ref} is damaged at the entry of {entry.resource}") from None
        elsewhere = report_parts.full_name(self._key, notes.get("storedIn"))
        self._homes[part.run][copy.key] = elsewhere if entry.full_resource is None else part.name
        return copy

    def _fetch(self, run: RunId, ref: Ref) -> Obj | None:
        if (name := self._homes[run].get(ref.key)) is None:
            return None
        if name not in self._copies:
            held = report_parts.copies_in(self._cluster, self._key, name, self._cleaner_uid)
            self._copies[name] = {ref_of(obj).place: obj for obj in held}
        if (obj := self._copies[name].get(ref.place)) is None:
            raise CleanerError(f"its copy was in the Report {name}, which is gone or damaged")
        return obj


def _outline(stored: Obj) -> tuple[Action, list[Entry]]:
    """Drops the copies that an index holds itself, since there may be thousands of indexes."""
    entries = list(entries_of(stored))
    for entry in entries:
        entry.full_resource = entry.full_resource and ""
    return stored_action((stored.get("spec") or {}).get("action")), entries


class ReportWriter:
    """Writes one run's index. `home_of` names the part that holds an object's copy, if one does.

    Without it, the index holds the copies itself, at any size.
    """

    def __init__(self, parts: PartWriter, home_of: Callable[[Obj], str | None] | None = None) -> None:
        self._parts, self._home_of = parts, home_of
        self._names: list[str] = []

    def add(self, copies: list[Copy]) -> None:
        homes = [self._home_of(copy.obj) if self._home_of and copy.obj else None for copy in copies]
        short = [home and report_parts.short_name(home) for home in homes]
        for batch, packed in batches(map(self._entry, copies, short)):
            self._names.append(self._parts.next_name())
            needs = " ".join(sorted(set(filter(None, short[batch]))))
            self._parts.create(self._names[-1], packed, {NEEDS_ANNOTATION: needs}, index=True)

    def close(self, copies: list[Copy]) -> None:
        """Reduces the index to these copies. The new parts are written before the old ones are deleted."""
        earlier, cluster = list(self._names), self._parts.cluster
        if copies:
            self.add(copies)
        for name in earlier:
            if part := cluster.get(self._parts.key.report_kind, self._parts.key.namespace, name):
                report_parts.remove(cluster, meta_of(part))

    def _entry(self, copy: Copy, home: str | None) -> Entry:
        obj = copy.obj or {}
        inline = self._home_of is None and not ("data" in obj and is_secret(obj))
        notes = _adapter().dump_python(
            copy, mode="json", by_alias=True, exclude_defaults=True, exclude={"resource", "state"}
        )
        return Entry(
            resource=copy.resource,
            state="Eligible" if copy.state == "Due" else copy.state,
            code=copy.state,
            message=orjson.dumps(notes | ({"storedIn": home} if home else {})).decode(),
            full_resource=report_parts.encoded(obj) if inline else None,
        )
