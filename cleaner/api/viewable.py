"""The kinds that Kubernetes' built-in `view` role reads. Only their contents may be in a NamespacedReport.

A cluster can add custom resources to that role and take them out again, so none of them counts here.
"""

from functools import cache

from cleaner.api.catalog import built_in
from cleaner.api.objects import GroupKind

_BY_GROUP = {
    "": "ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod ReplicationController ResourceQuota Service "
    "ServiceAccount",
    "apps": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
    "autoscaling": "HorizontalPodAutoscaler",
    "batch": "CronJob Job",
    "discovery.k8s.io": "EndpointSlice",
    "networking.k8s.io": "Ingress NetworkPolicy",
    "policy": "PodDisruptionBudget",
}
VIEWABLE: frozenset[GroupKind] = frozenset(
    (group, kind) for group, kinds in _BY_GROUP.items() for kind in kinds.split()
)


@cache
def viewable_resources() -> frozenset[tuple[str, str]]:
    """The same kinds, each as its group and plural."""
    return frozenset((kind.group, kind.plural) for kind in built_in().preferred() if kind.group_kind in VIEWABLE)
