"""Finds out what else would be deleted with an object that is due. This module reads; `policy/cascade.py` judges."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

from cleaner.api.catalog import CLAIM, NAMESPACE, NAMESPACE_KINDS, STATEFUL_SET
from cleaner.api.objects import Meta
from cleaner.kube.paging import starting_over
from cleaner.kube.source import Source
from cleaner.plan.namespaces import NamespaceReader
from cleaner.plan.survey import Surveyor
from cleaner.policy.cascade import Cascade, Fallout
from cleaner.policy.keeping import Keeping
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason
from cleaner.policy.removal import REQUEST, Removal
from cleaner.policy.ties import Scope, Survey, Ties

# A namespaced owner has dependents only in its own namespace. Beyond this many namespaces, read the whole cluster.
SURVEYED_APART = 3
# With more, each Namespace's reading would take longer, and its first lists would be old when the delete is sent.
NAMESPACES_AT_ONCE = 2
_TIED_BY_SPEC = (CLAIM.group_kind, STATEFUL_SET.group_kind)


class CascadeGuard:
    """Safe to share between threads."""

    def __init__(
        self,
        source: Source,
        surveyor: Surveyor,
        namespaces: NamespaceReader,
        keeping: Keeping,
        due: Sequence[Meta],
        doubts: Mapping[str, Reason],
    ) -> None:
        """`due` is everything that this run may delete. None of it counts as a dependent's surviving owner.

        `doubts` has, by key, the objects that this run keeps because they may be in use.
        """
        self.keeping, self._doubts = keeping, doubts
        self._source, self._surveyor, self._namespaces, self._due = source, surveyor, namespaces, due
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

    def fallout(self, match: Match, removal: Removal = REQUEST, *, changed: bool = False) -> Fallout:
        """Returns what deleting the object would also delete, or why it is kept. The first call reads the cluster."""
        with self._lock:
            if self._cascade and changed and self._ties_may_differ(self._cascade, match.meta):
                self._surveyor.forget()
                self._survey()
            return self._judge(match, removal)

    def read_again(self, match: Match, fallout: Fallout) -> Fallout:
        """Reads all that `fallout` rests on, and judges it again. Kubernetes has no precondition on dependents."""
        root, readings, read = match.meta.ref, list[tuple[set[Scope], Survey]](), set[Scope]()
        with self._lock:
            scopes = (self._cascade or self._survey()).scopes(root, fallout)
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
                    found = self._judge(match, fallout.removal)
                    scopes = {scope for scope in cascade.scopes(root, found) if not _covered(scope, read)}
                if found.hold or not scopes:
                    return replace(found, read_again=True)

    def _judge(self, match: Match, removal: Removal) -> Fallout:
        fallout = (self._cascade or self._survey()).fallout(match, removal)
        if not self._everywhere and any(not meta.ref.namespace for meta in fallout.taken):
            self._everywhere = True  # A PVC takes its volume, which may own objects in any namespace.
            fallout = self._survey().fallout(match, removal)
        for meta in fallout.taken:
            if doubt := self._doubts.get(meta.ref.key):
                return Fallout(Reason("Dependent", f"{removal.doing} would take {meta.ref} with it: {doubt.text}"))
        return fallout

    def _survey(self) -> Cascade:
        scope = {meta.ref.namespace for meta in self._due}
        self._everywhere |= None in scope or len(scope) > SURVEYED_APART or not self._source.live
        self._cascade = Cascade(
            self._ties(None if self._everywhere else sorted(filter(None, scope))), self.keeping, self._due
        )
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
