"""Keeps an `unused` object that owns others. Tools often make a ConfigMap the owner of a whole application."""

from collections.abc import Container, Iterable

from cleaner.api.names import UNUSED
from cleaner.api.objects import GroupKind, Meta
from cleaner.policy.markers import lifts_doubt
from cleaner.policy.reasons import Reason

_POD, _REVISION = ("", "Pod"), ("apps", "ControllerRevision")
# What Kubernetes' own controllers make for each kind. These are part of the object, and unused with it.
_PARTS: dict[GroupKind, set[GroupKind]] = {
    ("apps", "Deployment"): {("apps", "ReplicaSet")},
    ("apps", "ReplicaSet"): {_POD},
    ("apps", "DaemonSet"): {_POD, _REVISION},
    ("apps", "StatefulSet"): {_POD, _REVISION, ("", "PersistentVolumeClaim")},
    ("batch", "Job"): {_POD},
    ("", "Service"): {("discovery.k8s.io", "EndpointSlice")},
}


def owned_in_doubt(owner: Meta, taken: Iterable[Meta], due: Container[str]) -> Reason | None:
    """`due` has the keys of the objects that the run deletes for their own sake."""
    if lifts_doubt(owner.annotations, owner.labels):
        return None
    parts, key = _PARTS.get(owner.ref.group_kind, ()), owner.ref.key
    for child in taken:
        owned = any(ref.key == key or ref.place == owner.ref.place for ref in child.owners)
        if owned and child.ref.group_kind not in parts and child.ref.key not in due and not child.terminating:
            advice = f"if it is not, annotate the owner with {UNUSED}=true"
            return Reason("Dependent", f"it owns {child.ref}, which would go with it and may be in use; {advice}")
    return None
