"""Chooses which backed-up objects to restore, from the run, names and namespace that the user gave."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from cleaner.api.catalog import CONTAINER_KINDS, CRD, NAMESPACE_KINDS, UnknownKind, is_release, split_target
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Obj, Ref, meta_of
from cleaner.api.times import format_time
from cleaner.helm.records import revision_named
from cleaner.kube.cluster import Cluster
from cleaner.restore.ended_releases import ended_releases, members_of
from cleaner.restore.order import containers, defined_kind, provides
from cleaner.restore.runs import BackedUpRun
from cleaner.restore.undone import is_undone, tag_of
from cleaner.store.backup.copies import Copy
from cleaner.store.backup.live import read_live

_TIMES_SHOWN = 5


@dataclass(frozen=True)
class Chosen:
    run: BackedUpRun
    copy: Copy
    named: bool = False
    # It was terminating when it was copied, and no backup holds what had been deleted with it by then.
    emptied: bool = False

    @property
    def ref(self) -> Ref:
        return self.copy.resource

    @property
    def transformed(self) -> bool:
        return self.run.transformed(self.copy)

    @property
    def tag(self) -> str:
        return tag_of(self.run.cleaner, self.run.time, self.ref)


def choose(
    cluster: Cluster, runs: list[BackedUpRun], time: datetime | None, only: Sequence[str | Ref], namespace: str | None
) -> list[Chosen]:
    """`runs` are newest first. Each named object comes from the last run that acted on it."""
    candidates = runs if time is None else [run for run in runs if run.time == time and run.copies]
    if time is not None and not candidates:
        known = ", ".join(islice((format_time(run.time) for run in runs if run.copies), _TIMES_SHOWN))
        raise BadInput(f"--run: no run of {format_time(time)} is backed up" + f"; the latest are {known}" * bool(known))
    chosen: dict[tuple[str, ...], Chosen] = {}
    for text in only or (None,):
        target = _Target(cluster, text, namespace)
        for run in candidates:
            if text:
                _add_ended_releases(run, target)
            copies = [copy for copy in run.copies if target.means(copy.resource)]
            if copies and (time or any(_acted_on(cluster, run, copy) for copy in copies)):
                break
        else:
            where = f" in namespace {namespace}" if namespace else ""
            if text or namespace:
                raise BadInput(f"no backup holds {text or 'anything'}{where}; see what they hold with --list")
            raise CleanerError("no run that is backed up removed or changed anything")
        if text and len(places := {copy.resource.place for copy in copies}) > 1:
            found = ", ".join(sorted({place[2] or place[0] for place in places}))
            raise BadInput(f"{text} is backed up in {found}; choose with -n, or write KIND.GROUP/NAME")
        for each in _whole_deletions(runs, [Chosen(run, copy, named=bool(text)) for copy in copies]):
            known_already = chosen.get(each.ref.place)
            if known_already is None or (each.named and not known_already.named):
                chosen[each.ref.place] = each
    return list(chosen.values())


def _add_ended_releases(run: BackedUpRun, target: "_Target") -> None:
    """Lets a release that went with something else be restored like one that was uninstalled."""
    for release, records in list(ended_releases(run, target.means)):
        members = list(members_of(run, release.resource, records))
        for part in {copy.key: copy for copy in (*records, *members, *_below(run, members))}.values():
            part.goes_with = [*part.goes_with, release.key]
        run.copies.append(release)


def _whole_deletions(runs: list[BackedUpRun], wanted: list[Chosen]) -> list[Chosen]:
    """Adds what went with the objects, which are all of one run. Of two copies in the result, the first counts.

    An object that stays terminating is deleted again by later runs, whose backups lack what is gone by then. So it
    comes from the run that found it whole, with what each run since has taken.
    """
    run = wanted[0].run
    stuck = {each.copy.key: each for each in wanted if not each.transformed and _terminating(run, each.copy)}
    below = _below(run, [each.copy for each in wanted if each.named and not each.copy.matched])
    first = list[Chosen]()
    related = [Chosen(run, copy) for copy in _with_related(run, [each.copy for each in wanted] + below)]
    settled = [each for each in wanted if each.copy.key not in stuck]
    for earlier in (other for other in runs if other.time < run.time):
        if not stuck:
            break
        if same := [copy for copy in earlier.copies if copy.key in stuck and not earlier.transformed(copy)]:
            related += (Chosen(earlier, copy) for copy in _with_related(earlier, same))
            whole = (copy for copy in same if not _terminating(earlier, copy))
            first += (Chosen(earlier, copy, stuck.pop(copy.key).named) for copy in whole)
    for release in {
        each.copy.key: each for each in (*wanted, *related) if is_release(each.ref) and each.run is run
    }.values():
        related += _unfinished_before(runs, release)
    return first + settled + [replace(each, emptied=_takes_first(each.copy)) for each in stuck.values()] + related


def _unfinished_before(runs: list[BackedUpRun], release: Chosen) -> Iterator[Chosen]:
    """Yields what went in earlier runs that began to uninstall this revision of the release, and were cut short."""
    for earlier in (run for run in runs if run.time < release.run.time):
        for copy in (copy for copy in earlier.copies if copy.key == release.copy.key):
            if copy.state != "Due" or _revision(earlier, copy) != _revision(release.run, release.copy):
                return
            yield from (Chosen(earlier, part) for part in _with_related(earlier, [copy]))


def _revision(run: BackedUpRun, release: Copy) -> object:
    with suppress(CleanerError):  # The restore reports a copy that cannot be read.
        return run.load(release)["status"]["revision"]
    return None


def _terminating(run: BackedUpRun, copy: Copy) -> bool:
    """A dependent that is terminating is not copied, so only a match can be."""
    with suppress(CleanerError):  # The restore reports a copy that cannot be read.
        return copy.matched and bool(run.load(copy)["metadata"].get("deletionTimestamp"))
    return False


def _takes_first(copy: Copy) -> bool:
    """Whether what goes with the object is deleted while the object is still terminating."""
    finalizers = (copy.obj or {}).get("metadata", {}).get("finalizers") or ()
    return copy.resource.group_kind in CONTAINER_KINDS or "foregroundDeletion" in finalizers


def _definition_name(run: BackedUpRun, ref: Ref) -> str | None:
    """The CRD of the object's kind, if the run has a copy of it."""
    for copy in run.copies:
        if copy.resource.group_kind == CRD.group_kind and copy.resource.name.partition(".")[2] == ref.group_kind[0]:
            with suppress(CleanerError):
                if defined_kind(run.load(copy)) == ref.group_kind:
                    return copy.resource.name
    return None


class _Target:
    """Matches KIND/NAME as kubectl does. If the kind's CRD was deleted, the kind is matched by its name alone."""

    def __init__(self, cluster: Cluster, text: str | Ref | None, namespace: str | None) -> None:
        self._exact = text if isinstance(text, Ref) else None
        word, self._name = split_target(text) if isinstance(text, str) else ("", "")
        self._namespace = namespace
        self._kind, _, self._group = word.lower().partition(".")
        try:
            self._served = cluster.catalog().named(word).group_kind if word else None
        except UnknownKind:
            self._served = None

    def means(self, ref: Ref) -> bool:
        if self._exact:
            return ref.place == self._exact.place
        if not self._name:
            itself = ref.name if ref.group_kind in NAMESPACE_KINDS else None
            return self._namespace in (None, ref.namespace or itself)
        spelt = self._kind in (ref.kind.lower(), f"{ref.kind.lower()}s") and self._group in ("", ref.group_kind[0])
        here = ref.namespace is None or self._namespace in (None, ref.namespace)
        return ref.name == self._name and here and (spelt or ref.group_kind == self._served)


def _acted_on(cluster: Cluster, run: BackedUpRun, copy: Copy) -> bool:
    """Whether the run acted on the object. A killed run did not record that, so the live object is checked."""
    if copy.state != "Due":
        return True
    if is_release(copy.resource):  # It is there until its last record goes.
        parts = [part for part in run.copies if copy.key in part.goes_with]
        found = read_live(cluster, [part.resource for part in parts])
        return not all(isinstance(one := found[part.key], dict) and part.untouched(one) for part in parts)
    live = read_live(cluster, [copy.resource])[copy.key]
    if not isinstance(live, dict) or is_undone(live, Chosen(run, copy).tag):
        return True
    if copy.changes:
        run.load(copy)
    return not copy.untouched(live)


def _below(run: BackedUpRun, dependents: list[Copy]) -> list[Copy]:
    """Finds what these own or contain, at any depth. The index links a dependent only to the match that took it."""
    takers = {key for copy in dependents for key in copy.goes_with}
    homes = {copy.resource.namespace for copy in dependents}
    loaded = list[tuple[Copy, Obj]]()
    for copy in run.copies:
        if not takers.isdisjoint(copy.goes_with) and not homes.isdisjoint({None, copy.resource.namespace}):
            with suppress(CleanerError):
                loaded.append((copy, run.load(copy)))
    keys, found = {copy.key for copy in dependents}, list[Copy]()
    needed_by: dict[object, list[tuple[Copy, Obj]]] = {}
    for copy, obj in loaded:
        for need in containers(obj) | {owner.key for owner in meta_of(obj).owners}:
            needed_by.setdefault(need, []).append((copy, obj))
    queue = [obj for copy, obj in loaded if copy.key in keys]
    for above in queue:
        for copy, obj in (pair for given in provides(above) for pair in needed_by.pop(given, ())):
            if copy.key not in keys:
                keys.add(copy.key)
                found.append(copy)
                queue.append(obj)
    return found


def _with_related(run: BackedUpRun, copies: list[Copy]) -> list[Copy]:
    """Adds the objects that were deleted with them, and the Namespaces and CRDs that they need."""
    keys = {copy.key for copy in copies}
    # A release whose records were in a Namespace must come back whole, with what it had outside.
    records = (copy for copy in run.copies if not keys.isdisjoint(copy.goes_with) and revision_named(copy.resource))
    takers = {key for record in records for key in record.goes_with}
    keys |= {copy.key for copy in run.copies if copy.key in takers and is_release(copy.resource)}
    wanted = [copy for copy in run.copies if copy.key in keys or not keys.isdisjoint(copy.goes_with)]
    kinds = {copy.resource.group_kind: copy.resource for copy in wanted}
    needed = {(kind, copy.resource.namespace) for copy in wanted for kind in NAMESPACE_KINDS}
    needed |= {(CRD.group_kind, _definition_name(run, ref)) for ref in kinds.values()}
    removed = (copy for copy in run.copies if not run.transformed(copy))
    return wanted + [copy for copy in removed if (copy.resource.group_kind, copy.resource.name) in needed]
