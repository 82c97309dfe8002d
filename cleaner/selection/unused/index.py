"""The index of who uses what, built in one pass over the cluster. It holds metadata, never whole objects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cleaner.api.objects import Obj
from cleaner.kube.source import Selector
from cleaner.selection.unused.kinds import ANY, NAMESPACE, Place
from cleaner.selection.unused.labels import LabelSets, Selectors
from cleaner.selection.unused.lookup import Unreadable
from cleaner.selection.unused.rights import Account, Right, Rights


class Settings(NamedTuple):
    """A ConfigMap, and the words in its data that are the names of objects or of namespaces."""

    outline: Obj
    names: set[str]
    namespaces: set[str]


class Census:
    """The objects of the selected kinds, listed before their users, so that none is newer than the index."""

    def __init__(self) -> None:
        self.versions: dict[Place, tuple[str | None, str | None]] = {}
        self.created: dict[Place, str] = {}  # As the server writes times, which sort as text.
        self.namespaces: set[str] = set()
        self.by_name: dict[str, dict[str, set[str]]] = {}  # Name, then kind, then the namespaces that have one.

    def add(self, place: Place, obj: Obj) -> None:
        self.versions[place] = obj["metadata"].get("uid"), obj["metadata"].get("resourceVersion")
        self.created[place] = str(obj["metadata"].get("creationTimestamp") or "")
        self.namespaces.add(place.namespace)
        self.by_name.setdefault(place.name, {}).setdefault(place.kind, set()).add(place.namespace)

    def homes(self, place: Place) -> set[str]:
        """The namespaces that have an object of this kind and name."""
        return self.by_name.get(place.name, {}).get(place.kind, set())


@dataclass
class Index:
    wanted: frozenset[str]  # The selected kinds, and those that must be judged in order to judge these.
    served_groups: frozenset[str]
    census: Census = field(default_factory=Census)
    # For each wanted kind, why some of its users may be missing.
    gaps: dict[str, list[Unreadable]] = field(default_factory=lambda: defaultdict(list))
    pods: LabelSets = field(default_factory=LabelSets)
    templates: LabelSets = field(default_factory=lambda: LabelSets(templates=True))
    nodes: LabelSets = field(default_factory=LabelSets)
    # Namespace and name, without the ordinal, of the PVCs that StatefulSets make.
    claim_stems: set[tuple[str, str]] = field(default_factory=set)
    # By StorageClass, what its parameters can put into the name of a Secret, for each of its PVCs.
    claim_variables: dict[str, list[dict[str, str]]] = field(default_factory=lambda: defaultdict(list))
    classes_with_unbound_claims: set[str] = field(default_factory=set)
    classes_that_bind_late: set[str] = field(default_factory=set)
    parameter_kinds: dict[str, str] = field(default_factory=dict)  # By admission policy.
    # Group and plural of the resources that roles grant.
    granted: set[tuple[str, str]] = field(default_factory=set)
    rights: Rights = field(default_factory=Rights)
    # For each account that runs something: its cluster-wide rights, and the domains of the CRDs that its roles name.
    reach: dict[Account, tuple[set[Right], set[str]]] = field(default_factory=dict)
    # For each account that may read every API group, the names that it and its workloads go by.
    wildcard_names: dict[Account, set[str]] = field(default_factory=lambda: defaultdict(set))
    # By namespace and name, the group and kind of each custom resource.
    custom_names: dict[str, dict[str, set[tuple[str, str]]]] = field(default_factory=dict)
    inventories: dict[Place, str] = field(default_factory=dict)  # What Argo CD and Flux list, and who lists it.
    settings: dict[Place, Settings] = field(default_factory=dict)
    # By namespace, the objects that the platform may have put there. Any other object names its Namespace.
    occupants: dict[str, dict[Place, Obj]] = field(default_factory=lambda: defaultdict(dict))
    named_from_outside: set[Place] = field(default_factory=set)  # By something in another namespace, or in none.
    # By namespace, a custom resource that is too deep for its selectors to be read. "" is for one that has none.
    too_deep: dict[str, Place] = field(default_factory=dict)
    # For references that take two kinds to resolve. They are called when all is read.
    later: list[Callable[[], None]] = field(default_factory=list)
    _named: set[tuple[str, str, str]] = field(default_factory=set)
    # By kind and namespace, how names begin and end that a pattern can give.
    _patterns: dict[tuple[str, str], set[tuple[str, str]]] = field(default_factory=dict)
    _selectors: dict[str, Selectors] = field(default_factory=lambda: defaultdict(Selectors))

    def name(self, kind: str, namespace: str, name: str) -> None:
        if kind in self.wanted:
            self._named.add((kind, namespace, name))
            self._named.add((kind, "", name))  # Cluster-scoped kinds are looked up with an empty namespace.

    def name_like(self, kind: str, namespace: str, start: str, end: str) -> None:
        self._patterns.setdefault((kind, namespace), set()).add((start, end))

    def _fits_pattern(self, place: Place, namespace: str) -> bool:
        name, patterns = place.name, self._patterns.get((place.kind, namespace), ())
        return any(
            name.startswith(start) and name[len(start) + 1 :].endswith(end) and name != start for start, end in patterns
        )

    def select(self, kind: str, namespace: str, selector: Selector) -> None:
        if kind in self.wanted:
            self._selectors[kind].add(namespace, selector)

    def mention(self, kinds: Collection[str], namespaces: set[str], words: Iterable[str], by: Place | None) -> None:
        """Any of the words may be the name of one of `kinds` in one of the namespaces. Nothing uses itself."""
        for word in self.census.by_name.keys() & words:
            for kind, homes in self.census.by_name[word].items():
                if kind in kinds and not (by and (kind, word) == (NAMESPACE, by.namespace)):
                    reached = {ANY} if ANY in namespaces else (homes & namespaces) | (homes & {""})
                    self._named.update(place for home in reached if (place := (kind, home, word)) != by)
                    if by and NAMESPACE in self.wanted:
                        self.named_from_outside.update(Place(kind, home, word) for home in reached - {by.namespace})

    def refers_to(self, place: Place, labels: Mapping[str, str]) -> bool:
        kind, selectors = place.kind, self._selectors[place.kind]
        return any(
            (kind, namespace, place.name) in self._named
            or (kind, namespace, ANY) in self._named
            or (bool(self._patterns) and self._fits_pattern(place, namespace))
            or selectors.match(namespace, labels)
            for namespace in (place.namespace, ANY)
        )
