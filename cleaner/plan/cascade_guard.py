"""Finds out what else would be deleted with an object that is due. This module reads; `policy/cascade.py` judges."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

from cleaner.api.catalog import CLAIM, NAMESPACE, NAMESPACE_KINDS, STATEFUL_SET, is_release
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.objects import Meta, Ref
from cleaner.helm.inventory import Inventory
from cleaner.helm.records import release_of
from cleaner.kube.paging import starting_over
from cleaner.kube.source import Source
from cleaner.plan.namespaces import NamespaceReader
from cleaner.plan.releases import ReleaseReader
from cleaner.plan.survey import Surveyor
from cleaner.policy.cascade import Cascade, Fallout
from cleaner.policy.disclosure import nameable, within
from cleaner.policy.inventories import INVENTORY_KINDS
from cleaner.policy.keeping import Keeping
from cleaner.policy.kept_matches import hold_by_kept
from cleaner.policy.match import Match
from cleaner.policy.members import Members
from cleaner.policy.reasons import Reason
from cleaner.policy.releases import release_fallout
from cleaner.policy.removal import REQUEST, Removal
from cleaner.policy.ties import Scope, Survey, Ties

# A namespaced owner has dependents only in its own namespace. Beyond this many namespaces, read the whole cluster.
SURVEYED_APART = 3
# With more, each Namespace's reading would take longer, and its first lists would be old when the delete is sent.
NAMESPACES_AT_ONCE = 2
_TIED_BY_SPEC = (CLAIM.group_kind, STATEFUL_SET.group_kind, *INVENTORY_KINDS)


class CascadeGuard:
    """Safe to share between threads."""

    def __init__(
        self,
        source: Source,
        surveyor: Surveyor,
        namespaces: NamespaceReader,
        keeping: Keeping,
        due: Sequence[Meta],
        kept: Mapping[str, Reason],
    ) -> None:
        """`due` is everything that this run may delete. None of it counts as a dependent's surviving owner.

        `kept` has, by `kept_key`, the matches that this run keeps. Each holds whatever would take it.
        """
        self.keeping, self._kept = keeping, dict(kept)
        self._source, self._surveyor, self._namespaces, self._due = source, surveyor, namespaces, due
        self.releases = ReleaseReader(source, keeping.spec)
        self._members = Members(Ties(Survey()))
        self._everywhere = False
        self._cascade: Cascade | None = None
        self._lock, self._turns = threading.Lock(), threading.Semaphore(NAMESPACES_AT_ONCE)

    @property
    def unchecked(self) -> list[str]:
        """The kinds that could not be listed."""
        return self._cascade.survey.unchecked if self._cascade else []

    @property
    def forbidden(self) -> list[str]:
        """Those of them that were refused with 403."""
        return self._cascade.survey.forbidden if self._cascade else []

    def also_keep(self, kept: Mapping[str, Reason]) -> None:
        """These matches have turned out to be kept too."""
        with self._lock:
            self._kept |= kept

    def fallout(self, match: Match, removal: Removal = REQUEST, *, changed: bool = False) -> Fallout:
        """Returns what deleting the object would also delete, or why it is kept. The first call reads the cluster."""
        with self._lock:
            if self._cascade and changed and self._ties_may_differ(self._cascade, match.meta):
                self._surveyor.forget()
                self._survey()
            return self._judge(match, removal)

    def read_again(self, match: Match, fallout: Fallout) -> Fallout:
        """Reads all that `fallout` rests on, and judges it again. Kubernetes has no precondition on dependents."""
        if not is_release(match.meta.ref):
            return self._read_again(match, fallout)
        self.releases.read_again(match.meta)
        with self._lock:
            inventory = self.releases.inventory(match.meta)
            absent = self._members.absent(inventory.contents) if isinstance(inventory, Inventory) else set()
        return self._read_again(match, fallout, also=absent)

    def read_part_again(self, release: Match, part: Ref) -> Fallout:
        """The same for one member or record of a Helm release. The release must still be as it was judged."""
        self.releases.read_again(release.meta)
        with self._lock:
            inventory, known = self.releases.inventory(release.meta), self._judge(release, REQUEST, part)
        if isinstance(inventory, Reason):
            return Fallout(inventory)
        if inventory.records[-1].resource_version != release.meta.resource_version:
            return Fallout(Reason("HelmBusy", "its latest record was edited during the run"))
        return self._read_again(release, known, part) if known.parts else known

    def _read_again(
        self, match: Match, fallout: Fallout, part: Ref | None = None, also: Iterable[Scope] = ()
    ) -> Fallout:
        root, readings, read = match.meta.ref, list[tuple[set[Scope], Survey]](), set[Scope]()
        with self._lock:
            scopes = (self._cascade or self._survey()).scopes(root, fallout).union(also)
        with self._turns if root.group_kind in NAMESPACE_KINDS else nullcontext():
            while True:
                fresh = self._surveyor.read_again(scopes)
                if fresh.unchecked:
                    return _unread(fresh)
                # The caller has read the object's own Namespace, and a Namespace that is deleted has a precondition.
                own = root.name if root.group_kind in NAMESPACE_KINDS else root.namespace
                self._namespaces.read_again({meta.ref.namespace or "" for meta in fresh.objects.values()} - {"", own})
                readings.append((scopes, fresh))
                read |= scopes
                with self._lock:
                    cascade = self._cascade or self._survey()
                    for reading in readings:  # All again, since another thread may have put in an older one.
                        cascade.update(*reading)
                    found = self._judge(match, fallout.removal, part)
                    scopes = {scope for scope in cascade.scopes(root, found) if not _covered(scope, read)}
                if found.hold or not scopes:
                    return replace(found, read_again=True)

    def _judge(self, match: Match, removal: Removal, part: Ref | None = None) -> Fallout:
        fallout = self._fallout(match, removal, part)
        inventories = self._cascade.survey.inventories if self._cascade else {}
        # A PVC takes its volume, which may own objects in any namespace. An Application may list them.
        reaching = (not meta.ref.namespace or meta.ref.key in inventories for meta in (match.meta, *fallout.taken))
        if not self._everywhere and any(reaching):
            self._everywhere = True
            self._survey()
            fallout = self._fallout(match, removal, part)
        if not fallout.hold and (hold := hold_by_kept(match.meta, fallout, self._kept)):
            if hold.state == "Kept":
                return Fallout(hold)
            fallout = replace(fallout, hold=hold)
        fallout = self._with_releases(match.meta.ref, fallout)
        home = confined_to(self.keeping.spec)
        return replace(fallout, left=nameable(home, fallout.left)) if home and fallout.left else fallout

    def _fallout(self, match: Match, removal: Removal, part: Ref | None) -> Fallout:
        fallout, home = self._unconfined(match, removal, part), confined_to(self.keeping.spec)
        return within(home, match.meta.ref, fallout, self._cascade.survey) if home and self._cascade else fallout

    def _unconfined(self, match: Match, removal: Removal, part: Ref | None) -> Fallout:
        if not is_release(match.meta.ref):
            return (self._cascade or self._survey()).fallout(match, removal)
        if isinstance(inventory := self.releases.inventory(match.meta), Reason):
            return Fallout(inventory)
        cascade = self._cascade or self._survey()
        return release_fallout(cascade, self._members, self.keeping, match, inventory, part)

    def _with_releases(self, root: Ref, fallout: Fallout) -> Fallout:
        """A Helm release ends with its records, as in a Namespace, and may leave cluster-scoped objects behind."""
        records = [meta for meta in fallout.taken if (of := release_of(meta.ref)) and of.place != root.place]
        if not (ended := list(self.releases.stored_in(records))):
            return fallout
        causes = {**fallout.causes, **{release.ref.key: fallout.causes[record.ref.key] for release, record in ended}}
        left = tuple(dict.fromkeys((*fallout.left, *self._members.outside(fallout.taken))))
        return replace(fallout, taken=(*fallout.taken, *(release for release, _ in ended)), causes=causes, left=left)

    def _survey(self) -> Cascade:
        inventories = ((meta.ref.name, self.releases.inventory(meta)) for meta in self._due if is_release(meta.ref))
        releases = [(name, one.contents) for name, one in inventories if isinstance(one, Inventory)]
        scope = {meta.ref.namespace for meta in self._due}
        # A name from a manifest must not get into a request, since an error would then quote it.
        self._everywhere |= any(one.namespace and one.namespace not in scope for _, of in releases for one in of.listed)
        self._everywhere |= None in scope or len(scope) > SURVEYED_APART or not self._source.live
        ties = self._ties(None if self._everywhere else sorted(filter(None, scope)))
        self._cascade, self._members = Cascade(ties, self.keeping, self._due), Members(ties)
        self._cascade.also_going(meta.ref for release in releases for meta in self._members.of(*release)[0])
        return self._cascade

    def _ties(self, namespaces: list[str] | None) -> Ties:
        found = starting_over(lambda: self._surveyor.survey(namespaces))
        metas = found.objects.values()
        self._namespaces.remember(m for m in metas if m.ref.kind == NAMESPACE.kind and m.ref.api_version == "v1")
        self._namespaces.read_missing({meta.ref.namespace for meta in metas if meta.ref.namespace})
        return Ties(found)

    @staticmethod
    def _ties_may_differ(cascade: Cascade, meta: Meta) -> bool:
        known = cascade.survey.objects.get(meta.ref.key)
        return meta.ref.group_kind in _TIED_BY_SPEC and (
            known is None or known.resource_version != meta.resource_version
        )


def _covered(scope: Scope, read: set[Scope]) -> bool:
    return scope in read or scope._replace(name=None) in read


def _unread(fresh: Survey) -> Fallout:
    if fresh.faults:
        return Fallout(
            Reason("ListFailed", f"kept for this run, since it may have a kept dependent: {fresh.faults[0].cause}")
        )
    return Fallout(
        Reason("Unchecked", f"it may have kept dependents of kinds that cannot be listed: {', '.join(fresh.unchecked)}")
    )
