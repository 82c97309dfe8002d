"""What all the Cleaners in a forecast share: who goes with whom, and what has happened so far."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from cleaner.api.catalog import NAMESPACE
from cleaner.api.objects import Meta, Obj, Ref
from cleaner.forecast.future import Future
from cleaner.plan.applications import ApplicationReader
from cleaner.plan.cascade_guard import SURVEYED_APART, CascadeGuard
from cleaner.plan.namespaces import NamespaceReader
from cleaner.plan.sources import SourceReader
from cleaner.plan.survey import Surveyor
from cleaner.policy.cascade import UNKNOWN_CAUSE
from cleaner.policy.copies import meta_with_copies
from cleaner.policy.keeping import Keeping, governing_namespace
from cleaner.policy.reasons import Reason
from cleaner.policy.ties import Survey, Ties


class Event(NamedTuple):
    what: Literal["Deleted", "Updated", "Orphaned"]
    resource: Ref
    cleaner: str
    # Of an update: the labels and annotations that it changed. None if it changed other metadata too.
    keys: frozenset[str] | None = None


class World:
    def __init__(
        self,
        source: Future,
        namespaces: NamespaceReader,
        surveyor: Surveyor,
        survey: Callable[[Sequence[str] | None], Survey],
    ) -> None:
        """`survey` gives one of those namespaces, or with None of all, which this may change."""
        self.source, self.namespaces, self.surveyor, self._survey = source, namespaces, surveyor, survey
        self.sources, self.applications = SourceReader(source), ApplicationReader(source)
        self.events: list[Event] = []
        self.ties: Ties | None = None
        self.surveyed: dict[str, Meta] = {}  # By key, the objects that have owners, as they were before the play.
        self.doomed = {UNKNOWN_CAUSE}  # What is terminating may take any time. It is taken to be gone.
        self._expected: set[str | None] = set()
        self._covered: set[str] | None = set()

    @property
    def gone(self) -> set[str]:
        return self.source.changes.gone

    def expect(self, metas: Sequence[Meta], marker_keys: frozenset[str]) -> None:
        """Reads what judging these objects will need, and notes where they are, so that one survey is enough."""
        self._expected.update(meta.ref.namespace for meta in metas)
        self.namespaces.read_missing({name for meta in metas if (name := governing_namespace(meta.ref))})
        self.sources.read(metas, marker_keys)

    def guard(self, keeping: Keeping, due: Sequence[Meta], kept: Mapping[str, Reason]) -> CascadeGuard:
        return _Guard(self, keeping, due, kept)

    def ties_of(self, namespaces: Iterable[str] | None) -> Ties:
        if self.ties and (self._covered is None or (namespaces is not None and self._covered.issuperset(namespaces))):
            return self.ties
        wanted = {None} if namespaces is None else {*self._expected, *namespaces}
        names = None if None in wanted or len(wanted) > SURVEYED_APART else sorted(filter(None, wanted))
        survey = self._survey(names)
        self.surveyed = {key: meta for key, meta in survey.objects.items() if meta.owners}
        self.ties, self._covered = Ties(survey), None if names is None else set(names)
        self.ties.delete(self.gone)
        self.doomed.update(ref.key for ref in self.ties.doomed)
        metas, known = survey.objects.values(), self.namespaces.known
        homes = [meta for meta in metas if meta.ref.group_kind == NAMESPACE.group_kind and meta.ref.name not in known]
        self.namespaces.remember(homes)
        self.namespaces.read_missing({meta.ref.namespace for meta in metas if meta.ref.namespace})
        return self.ties

    def delete(self, refs: Sequence[Ref], cleaner: str) -> None:
        keys = {ref.key for ref in refs}
        self.gone.update(keys)
        self.events += (Event("Deleted", ref, cleaner) for ref in refs)
        self.events += (Event("Orphaned", ref, cleaner) for ref in (self.ties.delete(keys) if self.ties else ()))

    def update(self, old: Meta, obj: Obj, cleaner: str) -> None:
        meta = meta_with_copies(obj)
        changed = {*(old.labels.items() ^ meta.labels.items()), *(old.annotations.items() ^ meta.annotations.items())}
        same_ties = (old.owners, old.finalizers) == (meta.owners, meta.finalizers)
        self.source.changes.updated[meta.ref.group_kind][meta.ref.key] = obj
        self.events.append(
            Event("Updated", meta.ref, cleaner, frozenset(key for key, _ in changed) if same_ties else None)
        )
        if self.ties:
            self.ties.update(meta)
        if meta.ref.group_kind == NAMESPACE.group_kind:
            self.namespaces.remember([meta])


class _Guard(CascadeGuard):
    def __init__(self, world: World, keeping: Keeping, due: Sequence[Meta], kept: Mapping[str, Reason]) -> None:
        super().__init__(world.source, world.surveyor, world.namespaces, keeping, due, kept)
        self._world = world

    def _ties(self, namespaces: list[str] | None) -> Ties:
        return self._world.ties_of(namespaces)
