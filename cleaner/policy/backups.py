"""Decides which objects a backup must hold, and which ones it cannot hold.

Some dependents are recreated by a controller, and need no copy. Having an owner does not prove that, so in doubt the
object is copied.
"""

from collections.abc import Callable

import orjson

from cleaner.api.catalog import SECRET
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.documents import MAX_DEPTH, MIB
from cleaner.api.objects import GroupKind, Meta, Obj, is_secret, ref_of
from cleaner.policy.cascade import Fallout
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason

MAX_BYTES = 256 * 1024  # Of one object in a Report.
MAX_REQUEST_BYTES = 3 * MIB - 1024  # What the API server takes, less room for the annotations that a restore adds.
MAX_ANNOTATION_BYTES = 256 * 1024 - 256  # Likewise.
MAX_JSON_DEPTH = 250  # orjson writes 254 levels.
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
    if not (spec.store_resource_path or spec.rollback):
        return None
    if match.obj and (why := cannot_hold(spec, match.obj)):
        return Reason("NoBackup", f"its backup cannot hold it: it {why}")
    for meta in () if spec.store_resource_path else fallout.taken:
        if meta.ref.group_kind == SECRET.group_kind and worth_reading(meta):
            text = f"deleting it would take {meta.ref} with it, whose values never go into a Report"
            return Reason("NoBackup", f"{text}; {USE_FILES}")
    return None


def cannot_hold(spec: CleanerSpec, obj: Obj) -> str | None:
    """Why the Cleaner's backup could not bring the object back, as the end of a sentence about it."""
    if why := too_deep(obj, MAX_DEPTH if spec.store_resource_path else MAX_JSON_DEPTH):
        return why
    if not spec.store_resource_path and (why := unfit(obj)):
        return f"{why}; {USE_FILES}"
    if len(orjson.dumps(obj)) > MAX_REQUEST_BYTES:
        return "is about 3 MiB or more as JSON, which the API server would not take back"
    annotations = obj["metadata"].get("annotations") or {}
    if sum(len(f"{key}{value}".encode()) for key, value in annotations.items()) > MAX_ANNOTATION_BYTES:
        return "has about 256 KiB of annotations, which leaves no room for those that a restore adds"
    return None


def too_deep(obj: Obj, levels: int = MAX_DEPTH) -> str | None:
    """It counts level by level, since a custom resource can be deeper than Python can recurse."""
    level: list[Obj | list[object]] = [obj]
    for _ in range(levels):
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [child for group in groups for child in group if isinstance(child, dict | list)]):
            return None
    return f"is nested deeper than {levels} levels, and could not be read back; delete or change it by hand"


def unfit(obj: Obj) -> str | None:
    """Why a Report cannot hold the object, as the end of a sentence about it."""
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
