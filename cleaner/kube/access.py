"""Asks the API server what a client may do."""

from cleaner.api.catalog import ACCESS_REVIEW
from cleaner.api.objects import Obj
from cleaner.kube.cluster import Cluster


def is_allowed(cluster: Cluster, spec: Obj) -> bool:
    """`spec` is that of a SelfSubjectAccessReview."""
    review = {"apiVersion": ACCESS_REVIEW.api_version, "kind": ACCESS_REVIEW.kind, "metadata": {}, "spec": spec}
    return bool(cluster.create(ACCESS_REVIEW, review).get("status", {}).get("allowed"))
