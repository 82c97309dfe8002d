"""Feeds policy what it needs to hold objects back. Guards read with our own rights, never a team's."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from cleaner.api.catalog import CLAIM, NAMESPACE, PROJECT, STATEFUL_SET
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta, Ref, meta_of
from cleaner.kube.paging import starting_over
from cleaner.kube.source import Source, objects
from cleaner.policy.cascade import Cascade, Fallout
from cleaner.policy.keeping import Keeping
from cleaner.policy.match import Match
from cleaner.run.survey import Surveyor

FEW_NAMESPACES = 5
# A namespaced owner has dependents only in its own namespace. Up to this many are surveyed without the rest.
SURVEYED_APART = 3
_TIED_BY_SPEC = (CLAIM.group_kind, STATEFUL_SET.group_kind)


class Guards:
    def __init__(self, cleaner: Cleaner, source: Source, now: datetime, operator_namespaces: Iterable[str]) -> None:
        self.source = source
        self.keeping = Keeping(cleaner.spec, now, operator_namespaces)
        self.surveyor = Surveyor(source, self.keeping, cleaner.status.unchecked_kinds)
        self.due: list[Meta] = []
        self._everywhere = False
        self._cascade: Cascade | None = None
        self._lock = threading.Lock()
        if not source.live:
            kinds = source.catalog().preferred()
            self.keeping.namespaced_kinds = frozenset(kind.group_kind for kind in kinds if kind.namespaced)
            self.read_namespace("default")

    @property
    def unchecked(self) -> list[str]:
        return self._cascade.survey.unchecked if self._cascade else []

    @property
    def held_by_faults(self) -> list[str]:
        return sorted(self._cascade.held_by_faults) if self._cascade else []

    def read_namespaces(self, names: set[str]) -> None:
        if len(names) > FEW_NAMESPACES:
            with suppress(CleanerError):
                listed = map(meta_of, objects(self.source, NAMESPACE, metadata_only=True))
                self.keeping.namespaces |= {meta.ref.name: meta for meta in listed}
        for name in names - set(self.keeping.namespaces):
            self.read_namespace(name)

    def read_namespace(self, name: str) -> None:
        try:
            found = self.source.get(NAMESPACE, None, name)
            if found is None and not self.source.live:  # A dump from OpenShift may have only the Project.
                found = self.source.get(PROJECT, None, name)
            self.keeping.namespaces[name] = meta_of(found) if found else None
        except CleanerError as error:
            if error.transient:
                raise
            self.keeping.namespaces[name] = str(error)

    def fallout(self, match: Match, *, changed: bool = False) -> Fallout:
        """What deleting the object would bring about. The cluster is surveyed when this is first asked."""
        with self._lock:
            cascade = self._cascade
            if cascade and changed and self._ties_may_differ(cascade, match.meta):
                self.surveyor.forget()
                cascade = None
            fallout = (cascade or self._survey()).fallout(match)
            if not self._everywhere and any(not meta.ref.namespace for meta in fallout.taken):
                self._everywhere = True  # A claim takes its volume, which may own objects in any namespace.
                fallout = self._survey().fallout(match)
            return fallout

    def _survey(self) -> Cascade:
        scope = {meta.ref.namespace for meta in self.due}
        self._everywhere |= None in scope or len(scope) > SURVEYED_APART or not self.source.live
        found = starting_over(lambda: self.surveyor.survey(None if self._everywhere else sorted(filter(None, scope))))
        self.read_namespaces({meta.ref.namespace for meta in found.objects.values() if meta.ref.namespace})
        self._cascade = Cascade(found, self.keeping, self.due)
        return self._cascade

    def lost_owner(self, fallout: Fallout) -> str | None:
        """Looks again at the other owners on which a dependent's survival rests."""
        for child, owners in fallout.spared:
            if not any(map(self._lives, owners)):
                return f"deleting it would now take {child} with it, whose other owner {owners[0]} is going too"
        return None

    def _lives(self, ref: Ref) -> bool:
        found = self.source.get(self.source.kind(*ref.group_kind), ref.namespace, ref.name)
        return found is not None and (meta := meta_of(found)).ref.uid == ref.uid and not meta.terminating

    @staticmethod
    def _ties_may_differ(cascade: Cascade, meta: Meta) -> bool:
        known = cascade.survey.objects.get(meta.ref.key)
        return meta.ref.group_kind in _TIED_BY_SPEC and (
            known is None or known.resource_version != meta.resource_version
        )
