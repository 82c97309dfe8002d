"""Says who may be using an object that nothing refers to. Such an object is shown in the Report, and is not deleted."""

from cleaner.api.names import UNUSED
from cleaner.api.objects import Obj
from cleaner.selection.unused.definitions import Definitions
from cleaner.selection.unused.generations import Generations
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import (
    ACCOUNT,
    BINDINGS,
    CLAIM,
    CLASSES,
    CLUSTER_ROLE,
    CONFIG_MAP,
    CRD,
    DATA,
    NAMESPACE,
    ROLE,
    ROLES,
    SECRET,
    SERVICE,
    Place,
)
from cleaner.selection.unused.lookup import Lookup
from cleaner.selection.unused.members import Members
from cleaner.selection.unused.originals import Originals
from cleaner.selection.unused.paths import each
from cleaner.selection.unused.releases import Releases
from cleaner.selection.unused.rights import Right
from cleaner.selection.unused.ties import DOMAIN, label_domains, ties_of

HOW_TO_LIFT = f"if you have checked that it is unused, annotate it with {UNUSED}=true"
# The rights that put a kind in doubt when a workload has them in its own namespace, or in one that binds it.
_LOCAL: dict[str, tuple[Right, ...]] = {
    CONFIG_MAP: (Right.READ_CONFIG_MAPS, Right.CREATE_PODS),
    SECRET: (Right.READ_SECRETS, Right.CREATE_PODS),
    **dict.fromkeys((CLAIM, ACCOUNT, "NetworkPolicy", "PodDisruptionBudget", NAMESPACE), (Right.CREATE_PODS,)),
    **dict.fromkeys(("Deployment", "StatefulSet"), (Right.SCALE,)),
    ROLE: (Right.CREATE_RBAC,),
    **dict.fromkeys(BINDINGS, (Right.CREATE_ACCOUNTS, Right.CREATE_RBAC)),
}
# The rights that put a kind in doubt when a workload has them cluster-wide and is linked to the object (ties.py).
_TIED: dict[str, tuple[Right, ...]] = {
    **_LOCAL,
    **dict.fromkeys((SERVICE, *CLASSES), (Right.CREATE_PODS,)),
    CLUSTER_ROLE: (Right.CREATE_RBAC,),
}
# Controllers find these by a label of their own. On other kinds such a label is a setting, as for sidecar injection.
_FOUND_BY_LABEL = frozenset({*DATA, ACCOUNT, CLAIM, SERVICE, *ROLES, *CLASSES})
# RBAC and the accounts of workloads are read only if one of these kinds is being judged.
TARGETS = (*_TIED, CRD)


class Doubts:
    def __init__(self, index: Index, lookup: Lookup) -> None:
        self._releases, self._originals = Releases(index, lookup), Originals(index)
        self._index, self._members = index, Members(index, lookup, self._releases)
        self._definitions, self._generations = Definitions(index, lookup), Generations(index)

    def about(self, place: Place, obj: Obj) -> str | None:
        """Helm's records come last, since they take requests."""
        doubt = self._about_itself(place, obj)
        if not doubt and place.kind == NAMESPACE:
            doubt = self._about_contents(place.name)
        return doubt or self._releases.doubt(place)

    def _about_itself(self, place: Place, obj: Obj) -> str | None:
        labels = obj["metadata"].get("labels") or {}
        if holder := self._members.holder(place, obj["metadata"]):
            return holder
        if place.kind == CRD:
            return self._definitions.doubt(place, obj)
        if self._generations.is_superseded(place, labels):
            return None
        return self._local(place, obj) or self._tied(place, labels) or self._labelled(place, labels)

    def _about_contents(self, namespace: str) -> str | None:
        """Checks what the platform put into an otherwise empty Namespace, since that is deleted with it."""
        for place, obj in sorted(self._index.occupants.get(namespace, {}).items()):
            if holder := self._members.holder(place, obj["metadata"]):
                return f"{place} would be deleted with it, and {holder}"
            if sign := self._originals.sign(place, obj):
                return f"{place} would be deleted with it, and may be the original of those in other namespaces: {sign}"
        return None

    def _local(self, place: Place, obj: Obj) -> str | None:
        home = place.name if place.kind == NAMESPACE else place.namespace
        others = sorted(map(str, each(obj, "subjects.namespace"))) if place.kind in BINDINGS else []
        for namespace in filter(None, (home, *others)):
            for right in _LOCAL.get(place.kind, ()):
                if workload := self._index.rights.local(namespace, right):
                    return f"{workload} may {right} {'here' if namespace == home else f'in {namespace}'}"
        return None

    def _tied(self, place: Place, labels: Obj) -> str | None:
        for tie, words in ties_of(self._index, place, labels) if place.kind in _TIED else ():
            for right in _TIED[place.kind]:
                if workload := self._index.rights.tied(tie, right):
                    return f"{workload} may {right} in every namespace, and {words}"
        return None

    def _labelled(self, place: Place, labels: Obj) -> str | None:
        for key, domain in label_domains(labels) if place.kind in _FOUND_BY_LABEL else ():
            if workload := self._index.rights.tied((DOMAIN, domain), None):
                return f"{workload} works with the custom resources of {domain}, and may find it by its label {key}"
        return None
