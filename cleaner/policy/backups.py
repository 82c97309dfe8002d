"""Decides which objects a backup must hold, and which ones `rollback` cannot hold.

Some dependents are recreated by a controller, and need no copy. Having an owner does not prove that, so in doubt the
object is copied.
"""

from collections.abc import Callable

import orjson

from cleaner.api.catalog import SECRET
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.objects import GroupKind, Meta, Obj, is_secret, ref_of
from cleaner.policy.cascade import Fallout
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason

MAX_BYTES = 256 * 1024  # Of one object in a Report.
USE_FILES = "set storeResourcePath to back it up there"
_EVENTS = frozenset({("", "Event"), ("events.k8s.io", "Event")})
_REPLICA_SET = ("apps", "ReplicaSet")
_POD_MAKERS = {_REPLICA_SET, ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("batch", "Job")}
_POD_MAKERS |= {("", "ReplicationController")}


def _is_current(replica_set: Obj) -> bool:
    """ReplicaSets scaled to 0 are not recreated: they are the history that `kubectl rollout undo` needs."""
    return bool((replica_set.get("spec") or {}).get("replicas"))


def _is_generated(endpoints: Obj) -> bool:
    manager = (endpoints["metadata"].get("labels") or {}).get("endpointslice.kubernetes.io/managed-by")
    return manager == "endpointslice-controller.k8s.io"


# For each kind: the kinds of owner that recreate it, and a test for which of its objects they recreate.
_MAKERS: dict[GroupKind, tuple[set[GroupKind], Callable[[Obj], bool]]] = {
    ("", "Pod"): (_POD_MAKERS, lambda pod: True),
    _REPLICA_SET: ({("apps", "Deployment")}, _is_current),
    ("discovery.k8s.io", "EndpointSlice"): ({("", "Service")}, _is_generated),
}


def obstacle(spec: CleanerSpec, match: Match, fallout: Fallout) -> Reason | None:
    """Returns why the Cleaner's backup cannot hold the object or one of its dependents, or None."""
    if spec.store_resource_path or not spec.rollback:
        return None
    if match.obj and (why := unfit(match.obj)):
        return Reason("NoBackup", f"rollback cannot hold it: it {why}; {USE_FILES}")
    for meta in fallout.taken:
        if meta.ref.group_kind == SECRET.group_kind and worth_reading(meta):
            text = f"deleting it would take {meta.ref} with it, whose values never go into a Report"
            return Reason("NoBackup", f"{text}; {USE_FILES}")
    return None


def unfit(obj: Obj) -> str | None:
    """Why `rollback` cannot hold the object, as the end of a sentence about it."""
    if is_secret(obj):
        return "is a Secret, whose values never go into a Report"
    return "is over 256 KiB, too large for a Report" if len(orjson.dumps(obj)) > MAX_BYTES else None


def worth_reading(meta: Meta) -> bool:
    """False for Events, the kube-root-ca.crt that every Namespace gets, and objects that are already terminating."""
    ref = meta.ref
    given = ref.group_kind == ("", "ConfigMap") and ref.name == "kube-root-ca.crt"
    return not (given or meta.terminating or ref.group_kind in _EVENTS)


def usually_remade(meta: Meta) -> bool:
    """Whether a controller probably recreates it, judged by metadata alone, for an object that we may not read."""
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
