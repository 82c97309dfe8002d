"""Knows the objects that Kubernetes' controllers delete with another object, though no ownerReference says so.

Such a follower names its leader in its metadata, and goes whatever the propagation policy.
"""

from collections.abc import Callable

from cleaner.api.catalog import ENDPOINTS, SECRET, SERVICE, SERVICE_ACCOUNT
from cleaner.api.objects import Kind, Obj, Ref


def _own_name(endpoints: Obj) -> str | None:
    return str(endpoints["metadata"]["name"])


def _account_of_token(secret: Obj) -> str | None:
    """A list of metadata has no `type`. There a token shows by the UID that the token controller writes on it."""
    annotations = secret["metadata"].get("annotations") or {}
    issued = "kubernetes.io/service-account.uid" in annotations
    token = issued or secret.get("type") == "kubernetes.io/service-account-token"
    return annotations.get("kubernetes.io/service-account.name") if token else None


# For each core kind of follower: the kind of its leader, and how to find the leader's name.
_LEADERS: dict[str, tuple[Kind, Callable[[Obj], str | None]]] = {
    ENDPOINTS.kind: (SERVICE, _own_name),
    SECRET.kind: (SERVICE_ACCOUNT, _account_of_token),
}
FOLLOWER_KINDS = {leader.group_kind: follower for follower, (leader, _) in _LEADERS.items()}


def leader_of(obj: Obj) -> Ref | None:
    """The leader need not exist."""
    if obj["kind"] not in _LEADERS or obj["apiVersion"] != "v1":
        return None
    kind, find_name = _LEADERS[obj["kind"]]
    if not (name := find_name(obj)):
        return None
    return Ref(api_version=kind.api_version, kind=kind.kind, namespace=obj["metadata"].get("namespace"), name=name)
