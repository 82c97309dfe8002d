"""Builds what Argo CD and Flux write."""

from cleaner.api.objects import ref_of
from tests.support.build import manifest

HERE = {"server": "https://kubernetes.default.svc"}


def tracked(obj, name):
    group, kind, namespace, own = ref_of(obj).place
    mark = {"argocd.argoproj.io/tracking-id": f"{name}:{group}/{kind}:{namespace or 'any'}/{own}"}
    return obj | {"metadata": obj["metadata"] | {"annotations": obj["metadata"].get("annotations", {}) | mark}}


def application(name, *members, finalizer="resources-finalizer.argocd.argoproj.io", spec=None, **more):
    places = (zip(("group", "kind", "namespace", "name"), ref_of(obj).place, strict=True) for obj in members)
    status = {"resources": [{key: value for key, value in place if value} for place in places]}
    fields = {"metadata": {"finalizers": [finalizer]}, "spec": {"destination": HERE} | (spec or {}), "status": status}
    return manifest("Application", name, "argoproj.io/v1", **fields, **more)


def flux(kind, *members, status=None, **spec):
    """It is flux-system/apps."""
    places = (ref_of(obj).place for obj in members)
    entries = [{"id": f"{home}_{name.replace(':', '__')}_{group}_{of}"} for group, of, home, name in places]
    group = "helm" if kind == "HelmRelease" else "kustomize"
    fields = {"spec": spec, "status": {"inventory": {"entries": entries}} | (status or {})}
    metadata = {"finalizers": ["finalizers.fluxcd.io"], "namespace": "flux-system"}
    return manifest(kind, "apps", f"{group}.toolkit.fluxcd.io/v1", metadata=metadata, **fields)
