"""Works out what else would be deleted with an object, and whether any of that must be kept."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from cleaner.api.catalog import CLAIM, CONTAINER_KINDS, CRD, NAMESPACE, NAMESPACE_KINDS, PROJECT, VOLUME
from cleaner.api.objects import GroupKind, Meta, Ref
from cleaner.policy.keeping import Keeping
from cleaner.policy.match import Match
from cleaner.policy.propagation import propagation_policy
from cleaner.policy.reasons import Code, Reason


@dataclass(frozen=True)
class Fault:
    """A list that failed and may work the next time."""

    what: str  # The kind, or a whole API that is down.
    cause: str
    namespaced: bool = True  # Whether its objects may be in namespaces.


@dataclass
class Survey:
    """The cluster's objects, and the links between them that ownerReferences do not show. Keys are `Ref.key`."""

    objects: dict[str, Meta] = field(default_factory=dict)
    claims: dict[str, list[str]] = field(default_factory=dict)  # StatefulSet: the PVCs that its policy deletes.
    volumes: dict[str, list[str]] = field(default_factory=dict)  # PVC: the volume that is reclaimed with it.
    ephemeral: dict[str, str] = field(default_factory=dict)  # Ephemeral PVC: its Pod.
    defines: dict[str, GroupKind] = field(default_factory=dict)  # A CRD's name: its kind.
    unserved: set[str] = field(default_factory=set)  # CRDs whose objects no version serves.
    unchecked: list[str] = field(default_factory=list)  # All that could not be listed.
    forbidden: list[str] = field(default_factory=list)  # Those that were refused with 403.
    faults: list[Fault] = field(default_factory=list)  # Those failures that may be temporary.


@dataclass(frozen=True, slots=True)
class Fallout:
    """The effect of deleting one object: `taken` is deleted with it, and `hold` is a reason not to delete it."""

    hold: Reason | None = None
    taken: tuple[Meta, ...] = ()
    # Dependents that survive only through other owners, each with those owners.
    spared: tuple[tuple[Ref, tuple[Ref, ...]], ...] = ()


NO_FALLOUT = Fallout()


def _held(code: Code, text: str) -> Fallout:
    return Fallout(Reason(code, text))


class Cascade:
    def __init__(self, survey: Survey, keeping: Keeping, due: Iterable[Meta]) -> None:
        self.survey, self._keeping = survey, keeping
        self._owned: dict[str, list[Meta]] = defaultdict(list)
        self._in_namespace: dict[str | None, list[Meta]] = defaultdict(list)
        self._of_kind: dict[GroupKind, list[Meta]] = defaultdict(list)
        for meta in survey.objects.values():
            self._in_namespace[meta.ref.namespace].append(meta)
            self._of_kind[meta.ref.group_kind].append(meta)
            for owner in meta.owners:
                self._owned[self._key(owner)].append(meta)
        self._going: set[str] = set()
        self._spread([*(meta.ref for meta in due), *self._gone_or_going()])

    def fallout(self, match: Match) -> Fallout:
        root = match.meta.ref
        orphans = propagation_policy(self._keeping.spec, match.meta) == "Orphan"
        orphans &= root.group_kind != PROJECT.group_kind  # OpenShift may not hand the policy on to the Namespace.
        taken: dict[str, Meta] = {}
        spared = []
        queue = [root]
        for parent in queue:
            collects = not (orphans and parent is root)
            if fault := self._hiding_fault(parent, collects):
                return _held("ListFailed", f"kept for this run, since it may have a kept dependent: {fault.cause}")
            if parent.group_kind in CONTAINER_KINDS and self.survey.unchecked:
                return _held("Unchecked", self._unchecked(parent, root))
            if parent.group_kind == CRD.group_kind and parent.name in self.survey.unserved:
                advice = "serve one to have it checked"
                return _held("Unchecked", f"{parent} serves no version, so it may hold kept objects; {advice}")
            children = list(self._contents(parent))
            for child in self._dependents(parent) if collects else ():
                if living := self._living_owners(child, parent):
                    spared.append((child.ref, living))
                else:
                    children.append(child)
            for child in children:
                if child.ref.key not in taken and child.ref.key != root.key:
                    taken[child.ref.key] = child
                    queue.append(child.ref)
        reclaimed = {volume for ref in queue for volume in self.survey.volumes.get(ref.key, ())}
        for key, child in taken.items():
            named = match.namespace_named and child.ref.namespace == root.namespace
            allowed = key in reclaimed or self.survey.ephemeral.get(key) in self._going
            if reason := self._keeping.holds(child, deleting=True, namespace_named=named, kind_allowed=allowed):
                return _held("Dependent", f"deleting it would take {child.ref} with it: {reason.text}")
        if not (taken or spared):
            return NO_FALLOUT
        return Fallout(None, tuple(taken.values()), tuple(pair for pair in spared if pair[0].key not in taken))

    def _hiding_fault(self, parent: Ref, collects: bool) -> Fault | None:
        """Returns a failed list that could hide something deleted with `parent`. Any kind of object can be an owner."""
        for fault in self.survey.faults:
            if parent.group_kind in CONTAINER_KINDS or (collects and (fault.namespaced or not parent.namespace)):
                return fault
            if parent.group_kind == CLAIM.group_kind and fault.what == VOLUME.kind:
                return fault
        return None

    def _unchecked(self, container: Ref, root: Ref) -> str:
        subject = "it" if container is root else f"{container}, which would go with it,"
        return f"{subject} may hold kept objects of kinds that cannot be listed: {', '.join(self.survey.unchecked)}"

    def _key(self, owner: Ref) -> str:
        """Manifests have no UIDs, so there an owner is found by name."""
        if owner.uid in self.survey.objects:
            return owner.key
        group, kind, namespace, name = owner.place
        places = (f"{group}/{kind}/{scope}/{name}" for scope in (namespace, ""))
        return next((place for place in places if place in self.survey.objects), owner.key)

    def _gone_or_going(self) -> Iterator[Ref]:
        for meta in self.survey.objects.values():
            if meta.terminating:
                yield meta.ref
            yield from (owner for owner in meta.owners if self._key(owner) not in self.survey.objects)

    def _spread(self, queue: list[Ref]) -> None:
        """Marks everything that is deleted when these are. An Orphan delete counts too, since it removes an owner."""
        for ref in queue:
            if ref.key not in self._going:
                self._going.add(ref.key)
                queue += (child.ref for child in self._contents(ref))
                queue += (child.ref for child in self._dependents(ref) if not self._living_owners(child, ref))

    def _living_owners(self, child: Meta, parent: Ref) -> tuple[Ref, ...]:
        keys = (self._key(owner) for owner in child.owners)
        objects = self.survey.objects
        return tuple(
            objects[key].ref for key in keys if key in objects and key != parent.key and key not in self._going
        )

    def _dependents(self, parent: Ref) -> Iterator[Meta]:
        """Yields what the garbage collector deletes once no other owner is left."""
        yield from self._owned.get(parent.key, ())
        yield from (self.survey.objects[key] for key in self.survey.claims.get(parent.key, ()))

    def _contents(self, parent: Ref) -> Iterable[Meta]:
        """Returns what is deleted with `parent` regardless of propagation policy and other owners."""
        if parent.group_kind in NAMESPACE_KINDS:
            namespaces = self._of_kind.get(NAMESPACE.group_kind, ()) if parent.kind == PROJECT.kind else ()
            itself = [meta for meta in namespaces if meta.ref.name == parent.name]
            return [*itself, *self._in_namespace.get(parent.name, ())]
        if parent.group_kind == CRD.group_kind and parent.name in self.survey.defines:
            return self._of_kind.get(self.survey.defines[parent.name], ())
        if parent.group_kind == CLAIM.group_kind:
            return [self.survey.objects[key] for key in self.survey.volumes.get(parent.key, ())]
        return ()
