"""Orders the deletes of an uninstall."""

from cleaner.api.catalog import CRD, NAMESPACE
from cleaner.api.objects import Ref
from cleaner.helm.records import revision_named

# Helm's UninstallOrder, without the containers. Other kinds follow by name.
_KINDS = (
    *("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService", "Ingress", "IngressClass"),
    *("Service", "CronJob", "Job", "StatefulSet", "HorizontalPodAutoscaler", "Deployment", "ReplicaSet"),
    *("ReplicationController", "Pod", "DaemonSet", "RoleBinding", "Role", "ClusterRoleBinding", "ClusterRole"),
    *("PersistentVolumeClaim", "PersistentVolume", "StorageClass", "ConfigMap", "Secret", "ServiceAccount"),
    *("PodDisruptionBudget", "PodSecurityPolicy", "LimitRange", "ResourceQuota", "NetworkPolicy", "PriorityClass"),
)
_RANKS = {kind: rank for rank, kind in enumerate(_KINDS)}


def uninstall_rank(ref: Ref, release: Ref) -> tuple[int, int, str]:
    """CRDs and Namespaces come later than with Helm, so that each member in them is checked and deleted by itself.

    The records come last, and the latest of them last of all, so that the release outlasts all its parts.
    """
    if (revision := revision_named(ref)) and (ref.namespace, revision.release) == (release.namespace, release.name):
        return 3, revision.number, ""
    if ref.group_kind == NAMESPACE.group_kind:
        return 2, ref.name == release.namespace, ""
    return ref.group_kind == CRD.group_kind, _RANKS.get(ref.kind, len(_KINDS)), ref.kind
