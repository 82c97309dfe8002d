"""Says in words what a terminating object is waiting for."""

from cleaner.api.catalog import CRD, NAMESPACE
from cleaner.api.objects import Obj

_MEANINGS = {
    "foregroundDeletion": "until its dependents are gone",
    "kubernetes.io/pvc-protection": "until no Pod uses it",
    "kubernetes.io/pv-protection": "until no PVC is bound to it",
}
_EMPTYING = ("kubernetes", "customresourcecleanup.apiextensions.k8s.io")


def waits_for(obj: Obj) -> str | None:
    """Every Namespace and CRD has a finalizer with which Kubernetes empties it. That one is no cause for alarm."""
    metadata, container = obj["metadata"], obj.get("kind") in (NAMESPACE.kind, CRD.kind)
    listed = list(metadata.get("finalizers") or ())
    listed += (obj.get("spec") or {}).get("finalizers") or () if obj.get("kind") == NAMESPACE.kind else ()
    if finalizers := [str(name) for name in listed if not (container and name in _EMPTYING)]:
        named = (f"{name} ({_MEANINGS[name]})" if name in _MEANINGS else name for name in finalizers)
        return f"it is held by the finalizer{'s' * (len(finalizers) > 1)} {', '.join(named)}"
    if listed:
        return "Kubernetes is removing what it holds"
    grace = metadata.get("deletionGracePeriodSeconds")
    return f"its node has yet to stop it, with a grace period of {grace} s" if grace else None
