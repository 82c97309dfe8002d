"""Indexes a survey of the cluster by who goes with whom. Parts of it can be replaced by newer readings."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cleaner.api.catalog import CLAIM, CRD, NAMESPACE, NAMESPACE_KINDS, PROJECT
from cleaner.api.objects import GroupKind, ManagedBy, Meta, Ref
from cleaner.policy.followers import FOLLOWER_KINDS
from cleaner.policy.inventories import Inventory

Named = tuple[str | None, str]  # A namespace and a name.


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
    claims: dict[str, re.Pattern[str]] = field(default_factory=dict)  # StatefulSet: the PVCs that its policy deletes.
    volumes: dict[str, Named] = field(default_factory=dict)  # Volume: the PVC with which it is reclaimed.
    bound: dict[str, str] = field(default_factory=dict)  # Volume: its PVC, whatever the reclaim policy.
    ephemeral: dict[str, str] = field(default_factory=dict)  # Ephemeral PVC: its Pod.
    inventories: dict[str, Inventory] = field(default_factory=dict)  # Application or the like: what it deletes.
    defines: dict[str, GroupKind] = field(default_factory=dict)  # A CRD's name: its kind.
    unserved: set[str] = field(default_factory=set)  # CRDs whose objects no version serves.
    unchecked: list[str] = field(default_factory=list)  # All that could not be listed.
    forbidden: list[str] = field(default_factory=list)  # Those that were refused with 403.
    faults: list[Fault] = field(default_factory=list)  # Those failures that may be temporary.

    def copy(self) -> "Survey":
        """Ties changes the survey that it is given."""
        return replace(
            self,
            objects=dict(self.objects),
            claims=dict(self.claims),
            volumes=dict(self.volumes),
            bound=dict(self.bound),
            inventories=dict(self.inventories),
        )


class Scope(NamedTuple):
    """A part of the cluster to read. None stands for every kind, every namespace or every name."""

    kind: GroupKind | None
    namespace: str | None
    name: str | None = None


class Ties:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self._owned: dict[str, dict[str, Meta]] = defaultdict(dict)
        self._placed: dict[str | None, dict[GroupKind, dict[str, Meta]]] = defaultdict(lambda: defaultdict(dict))
        self._reclaimed: dict[Named, dict[str, Meta]] = defaultdict(dict)
        self._followers: dict[tuple[str, ...], dict[str, Meta]] = defaultdict(dict)  # By their leader's `Ref.place`.
        self._bound: dict[str, dict[str, Meta]] = defaultdict(dict)
        self._numbered: dict[Named, dict[str, Meta]] = defaultdict(dict)  # PVCs, by each StatefulSet they may be of.
        self._managed: dict[ManagedBy, dict[str, Meta]] = defaultdict(dict)
        # Keys by name, only for the kinds and namespaces in which a name has been looked up.
        self._names: dict[tuple[GroupKind, str | None], dict[str, set[str]]] = {}
        for meta in survey.objects.values():
            self._index(meta)
        self.doomed = list(self.gone_or_going(survey.objects.values()))  # As of the survey.

    def gone_or_going(self, metas: Iterable[Meta]) -> Iterator[Ref]:
        """Those that are terminating or have no owner left, and those of their owners that do not exist."""
        for meta in metas:
            if meta.terminating:
                yield meta.ref
            for owner in (missing := [owner for owner in meta.owners if not self.find(owner)]):
                if owner.key not in self.survey.objects:
                    # Only its key counts. Its author could give it the kind and name of someone else's Namespace.
                    yield Ref(api_version="", kind="", name=owner.name, uid=owner.key)
                elif meta.ref.namespace and len(missing) == len(meta.owners):
                    yield meta.ref  # The UID is of another namespace, so the garbage collector finds no owner.

    def delete(self, keys: Collection[str]) -> list[Ref]:
        """Removes the objects as the cluster would. Returns the dependents that stay, and so lose an ownerReference."""
        left = {key: meta for owner in keys for key, meta in self._owned.get(owner, {}).items() if key not in keys}
        for meta in left.values():
            pairs = zip(meta.owners, self._owner_keys(meta), strict=True)
            self.update(replace(meta, owners=tuple(owner for owner, key in pairs if key not in keys)))
        for key in keys:
            if key in self.survey.objects:
                self._remove(self.survey.objects[key])
        return [meta.ref for meta in left.values()]

    def update(self, meta: Meta) -> None:
        """Changes the metadata of an object in the survey."""
        if old := self.survey.objects.get(meta.ref.key):
            self._untie(old)
            self.survey.objects[meta.ref.key] = meta
            self._index(meta)

    def replace(self, scopes: Iterable[Scope], fresh: Survey) -> None:
        """`fresh` is all that these scopes hold now."""
        survey = self.survey
        moved = (survey.objects[key] for key in fresh.objects if key in survey.objects)
        for meta in {meta.ref.key: meta for group in (moved, *map(self.within, scopes)) for meta in group}.values():
            self._remove(meta)
        survey.objects |= fresh.objects
        survey.claims |= fresh.claims
        survey.volumes |= fresh.volumes
        survey.bound |= fresh.bound
        survey.inventories |= fresh.inventories
        for meta in fresh.objects.values():
            self._index(meta)

    def within(self, scope: Scope) -> Iterator[Meta]:
        if scope.kind and scope.name:
            yield from self._named(scope.kind, scope.namespace, scope.name)
            return
        for kinds in [self._placed.get(scope.namespace, {})] if scope.namespace else self._placed.values():
            for metas in [kinds.get(scope.kind, {})] if scope.kind else kinds.values():
                yield from (meta for meta in metas.values() if scope.name in (None, meta.ref.name))

    def count(self, kind: GroupKind, namespace: str | None) -> int:
        return len(self._placed.get(namespace, {}).get(kind, ()))

    def find(self, owner: Ref) -> Meta | None:
        """Finds an owner where Kubernetes looks: in its dependent's namespace, or outside all namespaces.

        Manifests have no UIDs, so there an owner is found by name.
        """
        objects = self.survey.objects
        if owner.uid in objects:
            found = objects[owner.key]
            return found if found.ref.namespace in (None, owner.namespace) else None
        group, kind, namespace, name = owner.place
        return objects.get(f"{group}/{kind}/{namespace}/{name}") or objects.get(f"{group}/{kind}//{name}")

    def dependents(self, parent: Ref) -> Iterator[Meta]:
        """Yields what the garbage collector deletes once no other owner is left."""
        owned = self._owned.get(parent.key, {}).values()
        yield from (meta for meta in owned if parent.namespace in (None, meta.ref.namespace))
        if names := self.survey.claims.get(parent.key):
            yield from (claim for claim in self.claims_named_after(parent) if names.fullmatch(claim.ref.name))

    def unresolvable(self, meta: Meta) -> bool:
        """Whether it is cluster-scoped and names a namespaced owner. The garbage collector never deletes it."""
        named = ((owner, self.survey.objects.get(owner.key)) for owner in (() if meta.ref.namespace else meta.owners))
        return any(found and found.ref.namespace and found.ref.group_kind == one.group_kind for one, found in named)

    def contents(self, parent: Ref) -> Iterable[Meta]:
        """Returns what is deleted with `parent` regardless of propagation policy and other owners."""
        if parent.group_kind in NAMESPACE_KINDS:
            itself = self.within(Scope(NAMESPACE.group_kind, None, parent.name)) if parent.kind == PROJECT.kind else ()
            return [*itself, *self.within(Scope(None, parent.name))]
        if parent.group_kind == CRD.group_kind and parent.name in self.survey.defines:
            return list(self.within(Scope(self.survey.defines[parent.name], None)))
        if parent.group_kind == CLAIM.group_kind:
            return self._reclaimed.get((parent.namespace, parent.name), {}).values()
        if parent.group_kind in FOLLOWER_KINDS:
            return self._followers.get(parent.place, {}).values()
        return ()

    def members(self, parent: Ref) -> Iterator[tuple[Meta, bool]]:
        """Yields what Argo CD or Flux may delete when `parent` is deleted, and whether it surely does."""
        if not (inventory := self.survey.inventories.get(parent.key)):
            return
        found = {key: meta for mark in inventory.marks for key, meta in self._managed.get(mark, {}).items()}
        for group, kind, namespace, name in inventory.listed:
            named = self._named((group, kind), namespace or None, name) or self._named((group, kind), None, name)
            found |= {meta.ref.key: meta for meta in named}
        for meta in sorted(found.values(), key=lambda meta: meta.ref.place):
            if (takes := inventory.takes(meta)) is not False:
                yield meta, bool(takes)

    def claims_named_after(self, stateful_set: Ref) -> Iterable[Meta]:
        return self._numbered.get((stateful_set.namespace, stateful_set.name), {}).values()

    def volumes_of(self, claim: Ref) -> Collection[Meta]:
        return self._bound.get(claim.key, {}).values()

    def _named(self, kind: GroupKind, namespace: str | None, name: str) -> list[Meta]:
        metas = self._placed.get(namespace, {}).get(kind, {})
        if (kind, namespace) not in self._names:
            names = self._names[kind, namespace] = defaultdict(set)
            for key, meta in metas.items():
                names[meta.ref.name].add(key)
        return [metas[key] for key in self._names[kind, namespace].get(name, ()) if key in metas]

    def _owner_keys(self, meta: Meta) -> Iterator[str]:
        return ((found.ref if (found := self.find(owner)) else owner).key for owner in meta.owners)

    def _index(self, meta: Meta) -> None:
        ref, key = meta.ref, meta.ref.key
        self._placed[ref.namespace][ref.group_kind][key] = meta
        if self._names and (names := self._names.get((ref.group_kind, ref.namespace))) is not None:
            names[ref.name].add(key)
        if ref.kind == CLAIM.kind:
            for stateful_set in _possible_sets(ref):
                self._numbered[stateful_set][key] = meta
        if key in self.survey.bound:
            self._bound[self.survey.bound[key]][key] = meta
        for owner in self._owner_keys(meta) if meta.owners else ():
            self._owned[owner][key] = meta
        if claim := self.survey.volumes.get(key):
            self._reclaimed[claim][key] = meta
        if meta.follows:
            self._followers[meta.follows.place][key] = meta
        for mark in meta.managers:
            self._managed[mark][key] = meta

    def _untie(self, meta: Meta) -> None:
        for owner in self._owner_keys(meta):
            self._owned[owner].pop(meta.ref.key, None)
        if meta.follows:
            self._followers[meta.follows.place].pop(meta.ref.key, None)
        for mark in meta.managers:
            self._managed[mark].pop(meta.ref.key, None)

    def _remove(self, meta: Meta) -> None:
        ref, key = meta.ref, meta.ref.key
        del self._placed[ref.namespace][ref.group_kind][key], self.survey.objects[key]
        self._untie(meta)
        self.survey.claims.pop(key, None)
        self.survey.inventories.pop(key, None)
        if claim := self.survey.volumes.pop(key, None):
            del self._reclaimed[claim][key]
        if key in self.survey.bound:
            del self._bound[self.survey.bound.pop(key)][key]
        for stateful_set in _possible_sets(ref):
            del self._numbered[stateful_set][key]


def _possible_sets(claim: Ref) -> Iterator[Named]:
    """A StatefulSet names its PVCs TEMPLATE-SET-NUMBER, and both names may have dashes."""
    parts = claim.name.split("-") if claim.group_kind == CLAIM.group_kind else []
    return ((claim.namespace, "-".join(parts[start:-1])) for start in range(1, len(parts) - 1))
