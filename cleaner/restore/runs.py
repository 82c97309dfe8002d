"""Finds the runs that can be restored, in all the places where a Cleaner's backups may be."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from cleaner.api.catalog import CLEANER, REPORT
from cleaner.api.cleaner import Action
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Obj, Ref, ref_of
from cleaner.api.times import server_time, utc_now
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey
from cleaner.store.backup.copies import Copy, RunId, Stored
from cleaner.store.backup.in_files import Files
from cleaner.store.backup.in_reports import Reports, decoded
from cleaner.store.backup.places import place_at
from cleaner.store.reports import load_report


@dataclass
class BackedUpRun:
    """One run that has a backup. Its index is read when it is first needed."""

    time: datetime
    _stores: list[Stored]
    _fetchers: dict[str, list[Callable[[Ref], Obj | None]]] = field(default_factory=lambda: defaultdict(list))

    @property
    def action(self) -> Action:
        return self._index[0]

    @property
    def copies(self) -> list[Copy]:
        return self._index[1]

    @property
    def refs(self) -> list[Ref]:
        return [copy.resource for copy in self.copies]

    def load(self, copy: Copy) -> Obj:
        """Also sets `copy.obj`."""
        for fetch in self._fetchers[copy.key]:
            copy.obj = copy.obj or fetch(copy.resource)
        if copy.obj is None:
            raise CleanerError("this backup lists it but does not hold it; name storeResourcePath's place with --from")
        return copy.obj

    @cached_property
    def _index(self) -> tuple[Action, list[Copy]]:
        action: Action = "Delete"
        copies: dict[str, Copy] = {}
        for store in self._stores:
            action, listed = store.index()
            for copy in listed:
                known = copies.setdefault(copy.key, copy)
                if known.state == "Due" and copy.state != "Due":  # Of two attempts at one run, this one acted.
                    copies[copy.key] = copy
                    self._fetchers[copy.key].insert(0, store.fetch)
                else:
                    known.obj = known.obj or copy.obj
                    self._fetchers[copy.key].append(store.fetch)
        return action, list(copies.values())


class History:
    """A Cleaner's backed-up runs, newest first. The Cleaner is not validated, so a broken one can be restored too."""

    def __init__(self, cluster: Cluster, key: CleanerKey, source: str | None = None) -> None:
        """`source` stands in for storeResourcePath."""
        installed = cluster.catalog().get(*REPORT.group_kind) is not None
        self.manifest = cluster.get(CLEANER, *key) if installed else None
        self.spec: Obj = (self.manifest or {}).get("spec") or {}
        stores = Reports(cluster, key).runs() if installed else []
        if source is not None:
            stores += _given(source, key)
        elif path := self.spec.get("storeResourcePath"):
            try:
                stores += Files(place_at(path), key).runs()
            except CleanerError as error:
                # Without the newest runs, an older one would be mistaken for the last.
                if not (self.spec.get("rollback") is not None and stores):
                    raise CleanerError(f"{error}; if the backups are elsewhere from here, say so with --from") from None
        by_time: dict[datetime, list[Stored]] = defaultdict(list)
        for store in stores:
            by_time[store.id.time].append(store)
        if installed and (last := _in_the_report(cluster, key)):
            by_time.setdefault(last.id.time, [last])
        if not (by_time or self.manifest or source):
            raise BadInput(f"there is no Cleaner named {key}; if it is gone, name its storeResourcePath with --from")
        self.runs = [BackedUpRun(time, by_time[time]) for time in sorted(by_time, reverse=True)]


def backed_up_runs(cluster: Cluster, key: CleanerKey, source: str | None = None) -> list[BackedUpRun]:
    """Newest first."""
    return [run for run in History(cluster, key, source).runs if run.copies]


def _given(source: str, key: CleanerKey) -> list[Stored]:
    try:
        runs = Files(place_at(source), key).runs()
    except CleanerError as error:
        raise (CleanerError if source.startswith("s3://") else BadInput)(f"--from: {error}") from None
    if not runs:
        raise BadInput(f"--from: {source} has no runs in {key.name}/_runs; name the place that storeResourcePath named")
    return runs


def _in_the_report(cluster: Cluster, key: CleanerKey) -> Stored | None:
    """Reads the Report's own `fullResource` fields. They are k8s-cleaner's only backup, with no states or run time."""
    report = load_report(cluster, key)
    if report is None or report.spec.action == "Scan":
        return None
    action, time = report.spec.action, report.spec.run_time
    copies = [
        Copy(resource=ref_of(obj), state="Deleted" if action == "Delete" else "Transformed", obj=obj)
        for entry in report.entries
        if (time is None or entry.state in ("Deleted", "Transformed")) and (obj := decoded(entry))
    ]
    return Stored(RunId(time or _last_written(cluster, key), ""), lambda: (action, copies)) if copies else None


def _last_written(cluster: Cluster, key: CleanerKey) -> datetime:
    metadata = (cluster.get(REPORT, *key) or {}).get("metadata", {})
    times = (metadata.get("creationTimestamp"), *(entry.get("time") for entry in metadata.get("managedFields") or ()))
    return max(filter(None, map(server_time, times)), default=utc_now())
