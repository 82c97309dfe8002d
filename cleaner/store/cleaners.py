"""Reads one Cleaner from the cluster, and says what to do when it is not there."""

from cleaner.api.catalog import CLEANER, NO_CRDS
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Obj
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey


def get_cleaner(cluster: Cluster, key: CleanerKey) -> Obj:
    found = cluster.get(CLEANER, *key)
    if found is None and not cluster.catalog().get(*CLEANER.group_kind):
        raise CleanerError(NO_CRDS)
    if found is None:
        raise BadInput(f"there is no Cleaner named {key}; see kubectl get cleaners")
    return found
