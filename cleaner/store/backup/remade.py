"""Which of the objects that a cascade takes need no copy. Having an owner is not enough: in doubt, it is copied."""

from collections.abc import Callable

from cleaner.api.objects import GroupKind, Meta, Obj, ref_of

_EVENTS = frozenset({("", "Event"), ("events.k8s.io", "Event")})
_REPLICA_SET = ("apps", "ReplicaSet")
_POD_MAKERS = {_REPLICA_SET, ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("batch", "Job")}
_POD_MAKERS |= {("", "ReplicationController")}


def _is_current(replica_set: Obj) -> bool:
    """Those that are scaled to 0 are the history that `kubectl rollout undo` needs."""
    return bool((replica_set.get("spec") or {}).get("replicas"))


def _is_generated(endpoints: Obj) -> bool:
    manager = (endpoints["metadata"].get("labels") or {}).get("endpointslice.kubernetes.io/managed-by")
    return manager == "endpointslice-controller.k8s.io"


# A kind: the kinds of controller that make it again, and which objects of it they do.
_MAKERS: dict[GroupKind, tuple[set[GroupKind], Callable[[Obj], bool]]] = {
    ("", "Pod"): (_POD_MAKERS, lambda pod: True),
    _REPLICA_SET: ({("apps", "Deployment")}, _is_current),
    ("discovery.k8s.io", "EndpointSlice"): ({("", "Service")}, _is_generated),
}


def worth_reading(meta: Meta) -> bool:
    """Not an Event, what every Namespace is given, or what someone else has deleted already."""
    ref = meta.ref
    given = ref.group_kind == ("", "ConfigMap") and ref.name == "kube-root-ca.crt"
    return not (given or meta.terminating or ref.group_kind in _EVENTS)


def usually_remade(meta: Meta) -> bool:
    """As far as metadata tells, for an object that the Cleaner has no right to read."""
    makers = _MAKERS.get(meta.ref.group_kind)
    return makers is not None and any(owner.group_kind in makers[0] for owner in meta.owners)


def surely_remade(obj: Obj) -> bool:
    makers = _MAKERS.get(ref_of(obj).group_kind)
    return makers is not None and controller_of(obj) in makers[0] and makers[1](obj)


def controller_of(obj: Obj) -> GroupKind | None:
    for owner in obj["metadata"].get("ownerReferences") or ():
        if owner.get("controller"):
            return owner["apiVersion"].rpartition("/")[0], owner["kind"]
    return None
