"""Reads one Cleaner from the cluster, and says what to do when it is not there."""

from cleaner.api.catalog import NO_CRDS, NO_NAMESPACED_CRDS
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Obj
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey


def get_cleaner(cluster: Cluster, key: CleanerKey) -> Obj:
    found = cluster.get(key.kind, *key)
    if found is None and not cluster.catalog().get(*key.kind.group_kind):
        raise CleanerError(NO_NAMESPACED_CRDS if key.namespace else NO_CRDS)
    if found is None:
        where = f" -n {key.namespace}" if key.namespace else ""
        raise BadInput(f"there is no {key.kind.kind} named {key}; see kubectl get {key.kind.plural}{where}")
    return found
