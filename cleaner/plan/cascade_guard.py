"""Finds out what else would be deleted with an object that is due. This module reads; `policy/cascade.py` judges."""

import threading
from collections.abc import Mapping, Sequence

from cleaner.api.catalog import CLAIM, NAMESPACE, STATEFUL_SET
from cleaner.api.objects import Meta, Ref, meta_of
from cleaner.kube.paging import starting_over
from cleaner.kube.source import Source
from cleaner.plan.namespaces import NamespaceReader
from cleaner.plan.survey import Surveyor
from cleaner.policy.cascade import Cascade, Fallout
from cleaner.policy.keeping import Keeping
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason

# A namespaced owner has dependents only in its own namespace. Beyond this many namespaces, read the whole cluster.
SURVEYED_APART = 3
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
        self._lock = threading.Lock()

    @property
    def unchecked(self) -> list[str]:
        """The kinds that could not be listed."""
        return self._cascade.survey.unchecked if self._cascade else []

    @property
    def forbidden(self) -> list[str]:
        """Those of them that were refused with 403."""
        return self._cascade.survey.forbidden if self._cascade else []

    def fallout(self, match: Match, *, changed: bool = False) -> Fallout:
        """Returns what deleting the object would also delete, or why it is kept. The first call reads the cluster."""
        with self._lock:
            cascade = self._cascade
            if cascade and changed and self._ties_may_differ(cascade, match.meta):
                self._surveyor.forget()
                cascade = None
            fallout = (cascade or self._survey()).fallout(match)
            if not self._everywhere and any(not meta.ref.namespace for meta in fallout.taken):
                self._everywhere = True  # A PVC takes its volume, which may own objects in any namespace.
                fallout = self._survey().fallout(match)
        for meta in fallout.taken:
            if doubt := self._doubts.get(meta.ref.key):
                return Fallout(Reason("Dependent", f"deleting it would take {meta.ref} with it: {doubt.text}"))
        return fallout

    def lost_owner(self, fallout: Fallout) -> Reason | None:
        """Re-reads the other owners that keep dependents alive, and returns a Reason if a dependent has none left."""
        for child, owners in fallout.spared:
            if not any(map(self._lives, owners)):
                text = f"deleting it would now take {child} with it, whose other owner {owners[0]} is going too"
                return Reason("Dependent", text)
        return None

    def _survey(self) -> Cascade:
        scope = {meta.ref.namespace for meta in self._due}
        self._everywhere |= None in scope or len(scope) > SURVEYED_APART or not self._source.live
        found = starting_over(lambda: self._surveyor.survey(None if self._everywhere else sorted(filter(None, scope))))
        metas = found.objects.values()
        self._namespaces.remember(m for m in metas if m.ref.kind == NAMESPACE.kind and m.ref.api_version == "v1")
        self._namespaces.read_missing({meta.ref.namespace for meta in metas if meta.ref.namespace})
        self._cascade = Cascade(found, self.keeping, self._due)
        return self._cascade

    def _lives(self, ref: Ref) -> bool:
        found = self._source.get(self._source.kind(*ref.group_kind), ref.namespace, ref.name)
        return found is not None and (meta := meta_of(found)).ref.uid == ref.uid and not meta.terminating

    @staticmethod
    def _ties_may_differ(cascade: Cascade, meta: Meta) -> bool:
        known = cascade.survey.objects.get(meta.ref.key)
        return meta.ref.group_kind in _TIED_BY_SPEC and (
            known is None or known.resource_version != meta.resource_version
        )
