"""Reads the marks that Helm puts on the objects of a release.

They are on the live object, which only someone with rights on it can change. So they say whose it is, and no
record does.
"""

from sys import intern

from cleaner.api.objects import Meta, Obj

RESOURCE_POLICY = "helm.sh/resource-policy"
# Flux's helm-controller adds this label to everything that it renders.
FLUX_LABEL = "helm.toolkit.fluxcd.io/name"


def owning_release(obj: Obj) -> tuple[str, str] | None:
    """The namespace and name of the release that owns the object. Like Helm, it asks for all three marks."""
    metadata = obj["metadata"]
    if (metadata.get("labels") or {}).get("app.kubernetes.io/managed-by") != "Helm":
        return None
    annotations = metadata.get("annotations") or {}
    namespace, name = annotations.get("meta.helm.sh/release-namespace"), annotations.get("meta.helm.sh/release-name")
    return (intern(str(namespace)), intern(str(name))) if namespace and name else None


def has_keep_policy(meta: Meta) -> bool:
    return meta.annotations.get(RESOURCE_POLICY, "").strip().lower() == "keep"
