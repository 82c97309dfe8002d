"""Finds the runs that can be restored, in all the places where a Cleaner's backups may be."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial

from cleaner.api.cleaner import Action
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Obj, Ref, meta_of, ref_of
from cleaner.api.times import server_time, utc_now
from cleaner.kube.cluster import Cluster
from cleaner.policy.disclosure import nameable
from cleaner.policy.key import CleanerKey
from cleaner.restore.trust import Trust
from cleaner.store.backup.copies import Contents, Copy, RunId, Stored
from cleaner.store.backup.in_files import Files
from cleaner.store.backup.in_reports import Reports, not_owned
from cleaner.store.backup.origin import Origin
from cleaner.store.backup.places import place_at
from cleaner.store.backup.report_parts import decoded, owned_by
from cleaner.store.reports import load_report


@dataclass
class BackedUpRun:
    """One run that has a backup. Its index is read when it is first needed."""

    cleaner: CleanerKey
    time: datetime
    _stores: list[Stored]
    _trust: Trust
    _fetchers: dict[str, list[Callable[[Ref], Obj | None]]] = field(default_factory=lambda: defaultdict(list))

    @property
    def action(self) -> Action:
        return self._index.action

    @property
    def copies(self) -> list[Copy]:
        """Empty if the run is not one that we may restore."""
        return self._index.copies

    @property
    def names_no_cluster(self) -> bool:
        return self._index.origin == Origin()

    def transformed(self, copy: Copy) -> bool:
        """Whether the run changed the object and did not delete it. A Transform can do either."""
        return copy.matched and self.action == "Transform" and copy.state != "Deleted"

    @property
    def refs(self) -> list[Ref]:
        return [copy.resource for copy in self.copies]

    def load(self, copy: Copy) -> Obj:
        """Also sets `copy.obj`."""
        # Whoever has every right in a namespace can write such a backup, and someone with more rights may restore it.
        if (home := self.cleaner.namespace) and not nameable(home, [copy.resource]):
            raise CleanerError("no NamespacedCleaner backs up such an object, so this copy is not its own")
        for fetch in self._fetchers[copy.key]:
            copy.obj = copy.obj or fetch(copy.resource)
        if copy.obj is None:
            raise CleanerError("this backup lists it but does not hold it; name storeResourcePath's place with --from")
        return copy.obj

    @cached_property
    def _index(self) -> Contents:
        action: Action = "Delete"
        copies: dict[str, Copy] = {}
        origins = []
        for store in self._stores:
            if not (contents := self._trust.open(store)) or not contents.copies:
                continue
            action = contents.action
            origins.append(contents.origin)
            for copy in contents.copies:
                known = copies.setdefault(copy.key, copy)
                if known.state == "Due" and copy.state != "Due":  # Of two attempts at one run, this one acted.
                    copies[copy.key] = copy
                    self._fetchers[copy.key].insert(0, store.fetch)
                else:
                    known.obj = known.obj or copy.obj
                    self._fetchers[copy.key].append(store.fetch)
        origin = Origin() if origins and all(each == Origin() for each in origins) else None
        return Contents(action, list(copies.values()), origin)


class History:
    """A Cleaner's backed-up runs, newest first. The Cleaner is not validated, so a broken one can be restored too."""

    def __init__(
        self, cluster: Cluster, key: CleanerKey, now: datetime, source: str | None = None, made_in: str | None = None
    ) -> None:
        """`source` stands in for storeResourcePath. With `made_in`, the runs are those of that other cluster."""
        installed = cluster.catalog().get(*key.report_kind.group_kind) is not None
        self.manifest = cluster.get(key.kind, *key) if installed else None
        self.spec: Obj = (self.manifest or {}).get("spec") or {}
        uid = self.manifest["metadata"]["uid"] if self.manifest else None
        self.trust = Trust(cluster, uid, now, made_in)
        in_cluster = installed and made_in is None
        stores = Reports(cluster, key, uid).runs() if in_cluster else []
        if source is not None:
            stores += _given(source, key)
        elif not key.namespace and (path := self.spec.get("storeResourcePath")):
            try:
                stores += Files(place_at(path), key).runs()
            except CleanerError as error:
                # Without the newest runs, an older one would be mistaken for the last.
                if not (self.spec.get("rollback") is not None and stores):
                    raise CleanerError(f"{error}; if the backups are elsewhere from here, say so with --from") from None
        by_time: dict[datetime, list[Stored]] = defaultdict(list)
        for store in stores:
            by_time[store.id.time].append(store)
        if in_cluster and self.manifest and (last := _in_the_report(cluster, key, self.manifest)):
            by_time.setdefault(last.id.time, [last])
        if key.namespace and not self.manifest:
            raise BadInput(f"there is no {key.title}, and its backups go with it")
        if not (self.manifest or source):
            raise BadInput(f"there is no Cleaner named {key}; if it is gone, name its storeResourcePath with --from")
        self.runs = [BackedUpRun(key, time, by_time[time], self.trust) for time in sorted(by_time, reverse=True)]

    def restorable(self) -> list[BackedUpRun]:
        """Reads every run's index."""
        return [run for run in self.runs if run.copies]


def backed_up_runs(cluster: Cluster, key: CleanerKey, source: str | None = None) -> list[BackedUpRun]:
    """Newest first."""
    return History(cluster, key, utc_now(), source).restorable()


def _given(source: str, key: CleanerKey) -> list[Stored]:
    try:
        runs = Files(place_at(source), key).runs()
    except CleanerError as error:
        raise (CleanerError if source.startswith("s3://") else BadInput)(f"--from: {error}") from None
    if not runs:
        raise BadInput(f"--from: {source} has no runs in {key.name}/_runs; name the place that storeResourcePath named")
    return runs


def _in_the_report(cluster: Cluster, key: CleanerKey, cleaner: Obj) -> Stored | None:
    """Reads the Report's own `fullResource` fields. They are k8s-cleaner's only backup, with no states or run time."""
    report = load_report(cluster, key)
    if report is None or report.spec.action == "Scan":
        return None
    action, time = report.spec.action, report.spec.run_time
    copies = [
        Copy(resource=ref_of(obj), state="Deleted" if action == "Delete" or gone else "Transformed", obj=obj)
        for entry in report.entries
        if ((gone := entry.state == "Deleted") or entry.state == "Transformed" or time is None)
        and (obj := decoded(entry))
    ]
    if not (copies and (head := cluster.get(key.report_kind, *key))):
        return None
    run, meta = RunId(time or _last_written(head["metadata"]), ""), meta_of(head)
    # k8s-cleaner gives its Report no owner, and puts objects into it only for a Cleaner with rollback.
    inherited = time is None and not meta.owners and cleaner["spec"].get("rollback") is not None
    if inherited or owned_by(meta, cleaner["metadata"]["uid"]):
        return Stored(run, partial(Contents, action, copies))
    return Stored(run, partial(not_owned, meta))


def _last_written(metadata: Obj) -> datetime:
    times = (metadata.get("creationTimestamp"), *(entry.get("time") for entry in metadata.get("managedFields") or ()))
    return max(filter(None, map(server_time, times)), default=utc_now())
