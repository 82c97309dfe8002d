"""Finds the other Cleaners whose Reports say that they delete a run's objects first, or what those would go with."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from cleaner.api.catalog import CLAIM, CLEANER, CRD, NAMESPACE_KINDS, VOLUME
from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind, Meta, Obj
from cleaner.api.windows import FOREVER
from cleaner.forecast.entrant import Entrant
from cleaner.forecast.fates import Forecast
from cleaner.forecast.recent import Recent
from cleaner.forecast.world import World
from cleaner.installed import Listed, Lister
from cleaner.kube.cluster import Cluster
from cleaner.kube.source import objects
from cleaner.policy.key import CleanerKey
from cleaner.selection.scope import selects
from cleaner.store.reports import load_report
from cleaner.validation import load_cleaner

MOST_RIVALS = 10
# What goes with these is not tied to them by a UID, so the kind stands in for the keys.
_BY_KIND = (CRD.group_kind, CLAIM.group_kind)


class Rivals:
    def __init__(self, cluster: Cluster, name: str, lister: Lister, recent: Recent) -> None:
        self._cluster, self._name, self._lister, self._recent = cluster, name, lister, recent
        self.selecting: list[str] = []  # After `of`: those that may come to match the objects.

    def of(self, metas: Sequence[Meta], world: World, alone: Forecast) -> list[Entrant]:
        """`alone` is the forecast without them. Someone who scans a file need not have the right to read them."""
        kinds, above = _above(metas, world)
        homes = {meta.ref.namespace or meta.ref.name for meta in metas}
        with suppress(CleanerError):
            others = self._recent.cleaners(lambda: list(objects(self._cluster, CLEANER)))
            others = [one for one in others if _may_delete(one, kinds, homes) and CleanerKey.of(one).name != self._name]
            self.selecting = [CleanerKey.of(one).name for one in others[:MOST_RIVALS]]
            if others := list(filter(_has_entries, others)):
                own = {meta.ref.key: fate.at if (fate := alone.going.get(meta.ref.key)) else FOREVER for meta in metas}
                first = self._first(others, dict.fromkeys(above, max(own.values(), default=FOREVER)) | own)
                return [entrant for key in first[:MOST_RIVALS] for entrant in self._entrant(key, alone.now)]
        return []

    def _first(self, others: list[Obj], own: Mapping[str, datetime]) -> list[CleanerKey]:
        """Those that are the first to delete one of the objects, the soonest first."""
        first: dict[str, tuple[datetime, CleanerKey]] = {}
        for other in others:
            with suppress(CleanerError):
                dates = self._recent.dates_of(other, partial(self._dates, CleanerKey.of(other)))
                for key in dates.keys() & own.keys():
                    if dates[key] < (first[key][0] if key in first else own[key]):
                        first[key] = dates[key], CleanerKey.of(other)
        return list(dict.fromkeys(key for _, key in sorted(first.values(), key=lambda pair: pair[0])))

    def _dates(self, key: CleanerKey) -> dict[str, datetime]:
        report, dates = load_report(self._cluster, key), dict[str, datetime]()
        for entry in report.entries if report else ():
            if (time := entry.delete_after) and not entry.deleted_by:
                dates[entry.resource.key] = time
                if entry.resource.group_kind in _BY_KIND:
                    dates[entry.resource.kind] = min(time, dates.get(entry.resource.kind, time))
        return dates

    def _entrant(self, key: CleanerKey, now: datetime) -> Iterator[Entrant]:
        """As it is now, and only if it acts."""
        with suppress(CleanerError):
            if manifest := self._cluster.get(CLEANER, *key):
                listed = self._lister.listed(cleaner := load_cleaner(manifest), manifest)
                entrant = Entrant(listed, cleaner, partial(Listed.report, cluster=self._cluster), now, real_time=False)
                if not entrant.hold and entrant.report:
                    yield entrant


def _above(metas: Sequence[Meta], world: World) -> tuple[set[GroupKind], set[str]]:
    """The kinds of these objects and of all that they can go with, and the keys of the latter."""
    kinds, keys, queue = {meta.ref.group_kind for meta in metas}, set[str](), list(metas)
    for meta in queue:
        for owner in (owner for owner in meta.owners if owner.key not in keys):
            keys.add(owner.key)
            kinds.add(owner.group_kind)
            queue += [found] if (found := world.surveyed.get(owner.key)) else []
    homes = (world.namespaces.known.get(name) for name in {meta.ref.namespace for meta in metas} if name)
    keys.update(home.ref.key for home in homes if isinstance(home, Meta))
    holders = [CLAIM] * (VOLUME.group_kind in kinds) + [CRD] * any("." in group for group, _ in kinds)
    return kinds.union(NAMESPACE_KINDS, (kind.group_kind for kind in holders)), keys | {kind.kind for kind in holders}


def _has_entries(manifest: Obj) -> bool:
    summary = (manifest.get("status") or {}).get("summary") or {}
    return bool(summary.get("matched", 0) > summary.get("deleted", 0))


def _may_delete(manifest: Obj, kinds: set[GroupKind], homes: set[str]) -> bool:
    """A quick look at a Cleaner that need not be valid, before its Report is read."""
    spec = manifest.get("spec") or {}
    if spec.get("action", "Delete") != "Delete" or spec.get("suspend"):
        return False
    return any(
        selects(selector.get("kind"), selector.get("group"), kind)
        for selector in (spec.get("resourcePolicySet") or {}).get("resourceSelectors") or ()
        if selector.get("namespaceSelector") or selector.get("namespace") in homes or not selector.get("namespace")
        for kind in kinds
    )
