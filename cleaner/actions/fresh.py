"""Prepares an object that was read from the cluster to be created again, for a replace or a restore.

The fields that the API server and controllers set are removed, since they belong to the old object.
"""

from collections.abc import Callable, Iterable
from copy import deepcopy

from cleaner.api.names import PREFIX, RESTORED_FROM
from cleaner.api.objects import GroupKind, Obj, ref_of

# These annotations go on an object that we created in place of another, and hold the UID of that other object.
REPLACES = f"{PREFIX}/replaces"
# Lists the Transforms that a restore has undone on the object. See restore/undone.py.
UNDONE = f"{PREFIX}/undone"

_WRITTEN_BY_USERS = ("name", "generateName", "namespace", "labels", "annotations", "ownerReferences", "finalizers")
_SERVERS_FINALIZERS = ("foregroundDeletion", "orphan", "batch.kubernetes.io/job-tracking")
_JOB_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_BINDING = ("pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller")


def fresh(obj: Obj) -> Obj:
    new = deepcopy({key: value for key, value in obj.items() if key != "status"})
    if adjust := _BY_KIND.get(ref_of(obj).group_kind):
        adjust(new)
    metadata = new["metadata"]
    metadata["finalizers"] = [name for name in metadata.get("finalizers") or () if name not in _SERVERS_FINALIZERS]
    _drop(metadata.get("annotations"), (RESTORED_FROM, REPLACES))
    new["metadata"] = {key: metadata[key] for key in _WRITTEN_BY_USERS if metadata.get(key)}
    return new


def revived(obj: Obj) -> tuple[Obj, str | None]:
    """Returns `fresh(obj)` for a restore, and a note for the user if there is one.

    A finished Job is suspended, because it is created without its status and would otherwise run again.
    """
    new, conditions = fresh(obj), (obj.get("status") or {}).get("conditions") or ()
    if ref_of(obj).group_kind == ("batch", "Job") and any(map(_ends_job, conditions)):
        new["spec"]["suspend"] = True
        return new, "it had finished, so it is suspended; set spec.suspend to false to run it again"
    return new, None


def annotated(obj: Obj, annotations: dict[str, str]) -> Obj:
    metadata = obj["metadata"]
    return obj | {"metadata": metadata | {"annotations": (metadata.get("annotations") or {}) | annotations}}


def annotation(obj: Obj, key: str) -> str | None:
    return (obj["metadata"].get("annotations") or {}).get(key)


def variants(obj: Obj, earlier: Obj) -> list[Obj]:
    """Returns the versions of `obj` to try to create, best first.

    A Service first asks for the cluster IPs and node ports of `earlier`, then does without, since they may be taken.
    """
    if ref_of(obj).group_kind != ("", "Service"):
        return [obj]
    tried = [obj, _without_addresses(obj, earlier), _without_ports(obj, earlier)]
    tried.append(_without_ports(tried[1], earlier))
    return [variant for number, variant in enumerate(tried) if variant not in tried[:number]]


def _without_addresses(service: Obj, earlier: Obj) -> Obj:
    new = deepcopy(service)
    if new["spec"].get("clusterIP") == earlier["spec"].get("clusterIP") != "None":
        _drop(new["spec"], ("clusterIP", "clusterIPs"))
    return new


def _without_ports(service: Obj, earlier: Obj) -> Obj:
    new, before = deepcopy(service), earlier["spec"]
    had = {before.get("healthCheckNodePort"), *(port.get("nodePort") for port in before.get("ports") or ())}
    places = [(new["spec"], "healthCheckNodePort"), *((port, "nodePort") for port in new["spec"].get("ports") or ())]
    for holder, key in places:
        if holder.get(key) in had:
            holder.pop(key, None)
    return new


def _ends_job(condition: Obj) -> bool:
    return condition.get("type") in ("Complete", "Failed") and condition.get("status") == "True"


def _drop(mapping: Obj | None, keys: Iterable[str]) -> None:
    for key in keys if mapping else ():
        (mapping or {}).pop(key, None)


def _job(job: Obj) -> None:
    spec = job.get("spec") or {}
    if not spec.get("manualSelector"):
        spec.pop("selector", None)
        for holder in (job, spec.get("template") or {}):
            _drop((holder.get("metadata") or {}).get("labels"), _JOB_UID_LABELS)


def _pod(pod: Obj) -> None:
    # Admission computes priority and overhead, and refuses other values.
    _drop(pod.get("spec"), ("priority", "overhead", "ephemeralContainers"))
    # The scheduler's binding does not appear in managedFields, so a nodeName that does was set by a user.
    managed = ((entry.get("fieldsV1") or {}).get("f:spec") or {} for entry in pod["metadata"].get("managedFields", ()))
    if not any("f:nodeName" in fields for fields in managed):
        _drop(pod.get("spec"), ("nodeName",))


def _service(service: Obj) -> None:
    spec = service.get("spec") or {}
    if spec.get("clusterIP") not in (spec.get("clusterIPs") or ())[:1]:
        spec.pop("clusterIPs", None)


def _secret(secret: Obj) -> None:
    if secret.get("type") == "kubernetes.io/service-account-token":
        # The token names the old Secret's UID, so it is no longer valid. The token controller fills in a new one.
        _drop(secret.get("data"), ("token",))
        _drop(secret["metadata"].get("annotations"), ("kubernetes.io/service-account.uid",))


def _pvc(claim: Obj) -> None:
    _drop(claim["metadata"].get("annotations"), (*_BINDING, "volume.kubernetes.io/selected-node"))


def _volume(volume: Obj) -> None:
    """The volume stays reserved for a PVC of the same name."""
    _drop(volume["metadata"].get("annotations"), _BINDING)
    _drop((volume.get("spec") or {}).get("claimRef"), ("uid", "resourceVersion"))


_BY_KIND: dict[GroupKind, Callable[[Obj], None]] = {
    ("batch", "Job"): _job,
    ("", "Pod"): _pod,
    ("", "Service"): _service,
    ("", "Secret"): _secret,
    ("", "PersistentVolumeClaim"): _pvc,
    ("", "PersistentVolume"): _volume,
}
