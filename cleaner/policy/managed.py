"""Tells from an object's labels and annotations whether Argo CD, Flux or Helm has applied it."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from cleaner.api.objects import ManagedBy, Ref
from cleaner.api.viewable import VIEWABLE

ARGO, FLUX, HELM = "ArgoCD", "Flux", "Helm"
# Before version 3, Argo CD's only mark was a label that most charts set too. It counts if an Application agrees.
PERHAPS_ARGO = ""
TRACKING_ID = "argocd.argoproj.io/tracking-id"
_FLUX_LABELS = {
    "kustomize.toolkit.fluxcd.io": "Kustomization",
    "helm.toolkit.fluxcd.io": "HelmRelease",
    "resourceset.fluxcd.controlplane.io": "ResourceSet",
}
_INSTANCE, _ARGO_INSTANCE = "app.kubernetes.io/instance", "argocd.argoproj.io/instance"
_RELEASE = "meta.helm.sh/release-name"
MARKS = frozenset({TRACKING_ID, _RELEASE, _INSTANCE, _ARGO_INSTANCE, *(f"{prefix}/name" for prefix in _FLUX_LABELS)})
_LONGEST = 320  # A namespace and a name. Anyone can write a longer annotation.


def managers_of(
    ref: Ref, labels: Mapping[str, str], annotations: Mapping[str, str], *, owned: bool
) -> Iterator[ManagedBy]:
    """The one that decides what the object should be comes first."""
    if application := (tracked_by(ref, annotations) or labels.get(_ARGO_INSTANCE)):
        yield _application(ARGO, application)
    for prefix, kind in _FLUX_LABELS.items():
        if name := labels.get(f"{prefix}/name"):
            yield manager(FLUX, name, labels.get(f"{prefix}/namespace"), kind)
    if not application and not owned and (instance := labels.get(_INSTANCE)):
        yield _application(PERHAPS_ARGO, instance)
    if name := annotations.get(_RELEASE):
        yield manager(HELM, name, annotations.get("meta.helm.sh/release-namespace"))


def tracked_by(ref: Ref, annotations: Mapping[str, str]) -> str | None:
    """The annotation is APP:GROUP/KIND:NAMESPACE/NAME. Controllers copy it to other objects, where it means nothing."""
    application, _, target = annotations.get(TRACKING_ID, "").partition(":")
    own = f"/{ref.kind}:" in target and target.endswith(
        f":{ref.namespace}/{ref.name}" if ref.namespace else f"/{ref.name}"
    )
    return application if own else None


@lru_cache(maxsize=4096)
def manager(tool: str, name: str, namespace: str | None = None, kind: str | None = None) -> ManagedBy:
    """Many objects share one value."""
    return ManagedBy(tool=tool, kind=kind, namespace=namespace[:_LONGEST] if namespace else None, name=name[:_LONGEST])


def _application(tool: str, instance: str) -> ManagedBy:
    """An Application outside Argo CD's own namespace is written NAMESPACE_NAME."""
    namespace, _, name = instance[:_LONGEST].rpartition("_")
    return manager(tool, name, namespace or None)


def as_named_in(namespace: str | None, ref: Ref, by: ManagedBy) -> ManagedBy:
    """For a NamespacedCleaner of that namespace, only a Helm release there has a name."""
    if namespace is None or (by.tool == HELM and by.namespace == namespace and ref.group_kind in VIEWABLE):
        return by
    return manager(by.tool, "")


def in_words(by: ManagedBy) -> str:
    if not by.name:
        return "Argo CD" if by.tool == ARGO else by.tool
    what = {ARGO: "Argo CD Application", HELM: "Helm release"}.get(by.tool) or f"{by.tool} {by.kind}"
    return f"{what} {by.namespace}/{by.name}" if by.namespace else f"{what} {by.name}"


def outlook(by: ManagedBy, *, deleting: bool) -> str:
    """What the tool will make of the Cleaner's work."""
    when, source = ("upgrade", "the chart") if by.tool == HELM else ("sync", "git")
    if deleting:
        return f"{in_words(by)} manages it, so it will come back at the next {when} unless it is removed from {source}"
    return f"{in_words(by)} manages it, so the next {when} may undo the change unless it is made in {source} too"
