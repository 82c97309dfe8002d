"""Lists the kinds that `unused` supports, and how this package identifies an object. Kinds have no group here."""

from typing import NamedTuple

from cleaner.api.catalog import built_in
from cleaner.api.errors import did_you_mean
from cleaner.api.names import LAST_APPLIED
from cleaner.api.objects import Kind, Obj

ANY = "*"  # As a namespace or a name.
CONFIG_MAP, SECRET, ACCOUNT, CLAIM = "ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim"
VOLUME, STORAGE_CLASS, PRIORITY_CLASS = "PersistentVolume", "StorageClass", "PriorityClass"
ROLE, CLUSTER_ROLE, SERVICE = "Role", "ClusterRole", "Service"
NAMESPACE, CRD = "Namespace", "CustomResourceDefinition"
RBAC = "rbac.authorization.k8s.io"

DATA = (CONFIG_MAP, SECRET)
CLASSES = (STORAGE_CLASS, PRIORITY_CLASS)
ROLES = (ROLE, CLUSTER_ROLE)
BINDINGS = ("RoleBinding", "ClusterRoleBinding")
SCALED = ("Deployment", "StatefulSet", "ReplicaSet")
POD_SELECTING = (SERVICE, "PodDisruptionBudget", "NetworkPolicy")
# Those that are in use once something names them. The others are judged by their own state and by what they name.
NAMEABLE = (*DATA, ACCOUNT, CLAIM, VOLUME, *CLASSES, *ROLES, SERVICE, *SCALED, NAMESPACE, CRD)

_BY_GROUP = {
    "": (*DATA, ACCOUNT, CLAIM, VOLUME, SERVICE, "Pod", NAMESPACE),
    "apps": (*SCALED, "DaemonSet"),
    "batch": ("Job",),
    "autoscaling": ("HorizontalPodAutoscaler",),
    "policy": ("PodDisruptionBudget",),
    "networking.k8s.io": ("Ingress", "NetworkPolicy"),
    "storage.k8s.io": (STORAGE_CLASS, "VolumeAttachment"),
    "scheduling.k8s.io": (PRIORITY_CLASS,),
    RBAC: (*ROLES, *BINDINGS),
    "apiextensions.k8s.io": (CRD,),
}
GROUPS = {kind: group for group, kinds in _BY_GROUP.items() for kind in kinds}


class Place(NamedTuple):
    kind: str
    namespace: str  # Empty if the kind is cluster-scoped.
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def place_of(kind: Kind, obj: Obj) -> Place:
    metadata = obj["metadata"]
    return Place(kind.kind, (metadata.get("namespace") or "default") if kind.namespaced else "", metadata["name"])


def built_in_kind(name: str) -> Kind:
    return built_in().find(GROUPS.get(name, ""), name)


def outline(obj: Obj) -> Obj:
    """Returns the object's metadata without copies of its body, small enough to keep in memory for a whole run."""
    metadata = obj["metadata"]
    annotations = {key: value for key, value in (metadata.get("annotations") or {}).items() if key != LAST_APPLIED}
    managers = [{"manager": entry.get("manager")} for entry in metadata.get("managedFields") or ()]
    metadata = metadata | {"annotations": annotations, "managedFields": managers}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata}


def unsupported(group: str, kind: str) -> str | None:
    """The error for a kind that has no meaning of unused."""
    if GROUPS.get(kind) == group:
        return None
    if kind in GROUPS:
        return f'unused has no meaning for {kind} in group "{group}"; did you mean group "{GROUPS[kind]}"?'
    fix = did_you_mean(kind, GROUPS) if kind.lower().rstrip("s") in map(str.lower, GROUPS) else ""
    fix = fix or f"; remove it, or select one of {', '.join(sorted(GROUPS))}"
    return f'unused has no meaning for kind "{kind}"{fix}'
