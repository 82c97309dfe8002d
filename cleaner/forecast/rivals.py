"""Finds the other Cleaners whose Reports say that they delete a run's objects first, or what those would go with."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import islice

from cleaner.api.catalog import CLAIM, CLEANER, CRD, NAMESPACE_KINDS, NAMESPACED_CLEANER, RELEASE, VOLUME, is_release
from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind, Meta, Obj
from cleaner.api.windows import FOREVER
from cleaner.forecast.entrant import Entrant
from cleaner.forecast.fates import Forecast
from cleaner.forecast.recent import Other, Recent
from cleaner.forecast.world import World
from cleaner.installed import Listed, Lister
from cleaner.kube.cluster import Cluster
from cleaner.kube.source import objects
from cleaner.policy.key import CleanerKey
from cleaner.selection.scope import selects
from cleaner.store.reports import load_report
from cleaner.validation import load_cleaner

MOST_RIVALS = 10
MOST_NAMESPACED = 5000
# What goes with these is not tied to them by a UID, so the kind stands in for the keys.
_BY_KIND = (CRD.group_kind, CLAIM.group_kind)


class Rivals:
    def __init__(self, cluster: Cluster, key: CleanerKey, lister: Lister, recent: Recent) -> None:
        self._cluster, self._key, self._lister, self._recent = cluster, key, lister, recent
        self.selecting: list[str] = []  # After `of`: those that may come to match the objects.

    def of(self, metas: Sequence[Meta], world: World, alone: Forecast) -> list[Entrant]:
        """`alone` is the forecast without them. Someone who scans a file need not have the right to read them."""
        kinds, above = _above(metas, world)
        homes = {meta.ref.namespace or meta.ref.name for meta in metas}
        with suppress(CleanerError):
            listed = self._recent.cleaners(self._list)
            there = (
                one for one in listed if one.key != self._key and (not one.key.namespace or one.key.namespace in homes)
            )
            there = (one for one in there if one.has_entries or one.key.namespace in (None, self._key.namespace))
            near = (one for one in there if _may_select(one, kinds, homes))
            others = list(islice(near, MOST_RIVALS))
            # Every owner's message lists these, so a cluster's Cleaner leaves out the teams' own.
            self.selecting = [str(one.key) for one in others if one.key.namespace in (None, self._key.namespace)]
            if others := [one for one in others if one.has_entries]:
                own = {meta.ref.key: fate.at if (fate := alone.going.get(meta.ref.key)) else FOREVER for meta in metas}
                first = self._first(others, dict.fromkeys(above, max(own.values(), default=FOREVER)) | own)
                return [entrant for key in first for entrant in self._entrant(key, alone.now)]
        return []

    def _list(self) -> list[Other]:
        """The cluster's Cleaners come first, so that no team's can crowd them out."""
        others = list(filter(None, map(_other, objects(self._cluster, CLEANER))))
        with suppress(CleanerError):
            manifests = islice(objects(self._cluster, NAMESPACED_CLEANER), MOST_NAMESPACED)
            others += filter(None, map(_other, filter(_is_running, manifests)))
        return others

    def _first(self, others: list[Other], own: Mapping[str, datetime]) -> list[CleanerKey]:
        """Those that are the first to delete one of the objects."""
        first: dict[str, tuple[datetime, CleanerKey]] = {}
        for other in others:
            with suppress(CleanerError):
                dates = self._recent.dates_of(other, partial(self._dates, other.key))
                for key in dates.keys() & own.keys():
                    if dates[key] < (first[key][0] if key in first else own[key]):
                        first[key] = dates[key], other.key
        return list(dict.fromkeys(key for _, key in first.values()))

    def _dates(self, key: CleanerKey) -> dict[str, datetime]:
        report, dates = load_report(self._cluster, key), dict[str, datetime]()
        for entry in report.entries if report else ():
            if (time := entry.delete_after) and not entry.deleted_by:
                dates[entry.resource.key] = time
                if is_release(entry.resource):
                    dates[_release_key(entry.resource.namespace, entry.resource.name)] = time
                if entry.resource.group_kind in _BY_KIND:
                    dates[entry.resource.kind] = min(time, dates.get(entry.resource.kind, time))
        return dates

    def _entrant(self, key: CleanerKey, now: datetime) -> Iterator[Entrant]:
        """As it is now, and only if it acts."""
        with suppress(CleanerError):
            if manifest := self._cluster.get(key.kind, *key):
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
    releases = {meta.release for meta in queue if meta.release}
    keys.update(_release_key(*release) for release in releases)
    kinds.update([RELEASE.group_kind] if releases else ())
    homes = (world.namespaces.known.get(name) for name in {meta.ref.namespace for meta in metas} if name)
    keys.update(home.ref.key for home in homes if isinstance(home, Meta))
    holders = [CLAIM] * (VOLUME.group_kind in kinds) + [CRD] * any("." in group for group, _ in kinds)
    return kinds.union(NAMESPACE_KINDS, (kind.group_kind for kind in holders)), keys | {kind.kind for kind in holders}


def _release_key(namespace: str | None, name: str) -> str:
    """A member knows its release only by name."""
    return f"{RELEASE.kind} {namespace}/{name}"


def _is_running(manifest: Obj) -> bool:
    return bool((manifest.get("status") or {}).get("nextScheduleTime"))


def _other(manifest: Obj) -> Other | None:
    """A quick look at a Cleaner that need not be valid. None if it deletes nothing."""
    spec, status = manifest.get("spec") or {}, manifest.get("status") or {}
    if spec.get("action", "Delete") != "Delete" or spec.get("suspend"):
        return None
    summary = status.get("summary") or {}
    selectors = [
        (one.get("kind"), one.get("group"), None if one.get("namespaceSelector") else one.get("namespace"))
        for one in (spec.get("resourcePolicySet") or {}).get("resourceSelectors") or ()
        if one
    ]
    has_entries = summary.get("matched", 0) > summary.get("deleted", 0)
    return Other(
        CleanerKey.of(manifest), manifest["metadata"]["uid"], status.get("lastRunTime"), has_entries, selectors
    )


def _may_select(other: Other, kinds: set[GroupKind], homes: set[str]) -> bool:
    there = (selector for selector in other.selectors if not selector[2] or selector[2] in homes)
    return any(selects(word, group, kind) for word, group, _ in there for kind in kinds)
