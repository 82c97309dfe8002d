"""Knows what Argo CD and Flux delete when an Application, a Kustomization or a HelmRelease is deleted.

Their finalizers do so whatever the propagation policy. A member is spared here only if every release of that tool since
2023 spares it, and counts as surely going only if the tool's own mark on it agrees with the list.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from sys import intern
from typing import Any

from cleaner.api.catalog import CRD
from cleaner.api.objects import GroupKind, ManagedBy, Meta, Obj, Ref, meta_of
from cleaner.policy.managed import ARGO, FLUX, HELM, PERHAPS_ARGO, manager

APPLICATION = ("argoproj.io", "Application")
KUSTOMIZATION = ("kustomize.toolkit.fluxcd.io", "Kustomization")
HELM_RELEASE = ("helm.toolkit.fluxcd.io", "HelmRelease")
# The kinds whose status lists what they have applied.
INVENTORY_KINDS = frozenset(
    {APPLICATION, KUSTOMIZATION, HELM_RELEASE}
    | {("fluxcd.controlplane.io", kind) for kind in ("ResourceSet", "FluxInstance")}
)
Place = tuple[str, str, str, str]  # As `Ref.place`.
_ARGO_FINALIZERS = frozenset(
    f"resources-finalizer.argocd.argoproj.io{end}" for end in ("", "/foreground", "/background")
)
_FLUX_SPARES = {"prune": "disabled", "reconcile": "disabled", "ssa": "Ignore"}


@dataclass(frozen=True, slots=True)
class Inventory:
    kind: GroupKind
    listed: frozenset[Place]
    marks: frozenset[ManagedBy]  # Any of these on an object says that it belongs here.
    here: bool  # If not, it names another cluster, which may be this one under another name.
    sure: bool = True  # Whether the tool is known to delete the members, and what they own.
    records: frozenset[Place] = frozenset()  # Helm's, which have no mark and surely go.

    def takes(self, member: Meta) -> bool | None:
        """None if it may."""
        listed, marks = is_listed(member.ref, self.listed), self.marks.intersection(member.managers)
        firm = any(mark.tool != PERHAPS_ARGO for mark in marks)
        if self._spares(member) or not (listed or (firm and not member.owners)) or not (self.here or marks):
            return False
        if self.kind == KUSTOMIZATION and not marks:
            return False  # Flux leaves what has lost its labels, or has those of another Kustomization.
        if self.here and member.ref.place in self.records:
            return True
        # Older releases of Flux keep no list for a HelmRelease, but Helm marks all that it installs.
        return True if self.here and self.sure and marks and (listed or self.kind == HELM_RELEASE) else None

    def _spares(self, member: Meta) -> bool:
        labels, annotations = member.labels, member.annotations
        if self.kind not in (APPLICATION, HELM_RELEASE):
            keys = ((f"{KUSTOMIZATION[0]}/{key}", value) for key, value in _FLUX_SPARES.items())
            return self.kind == KUSTOMIZATION and any(v in (labels.get(key), annotations.get(key)) for key, v in keys)
        is_crd = member.ref.group_kind == CRD.group_kind
        if annotations.get("helm.sh/resource-policy") == "keep":
            return True
        if self.kind == HELM_RELEASE:
            return is_crd and self.marks.isdisjoint(member.managers)  # It is from the chart's crds/ folder.
        options = annotations.get("argocd.argoproj.io/sync-options", "").split(",")
        return is_crd or [one.strip() for one in options if one.strip().startswith("Delete=")] == ["Delete=false"]


def inventory_of(obj: Obj) -> Inventory | None:
    """None if deleting the object deletes nothing."""
    meta, spec = meta_of(obj), _map(obj, "spec")
    ref, kind = meta.ref, meta.ref.group_kind
    if kind == APPLICATION:
        if _ARGO_FINALIZERS.isdisjoint(meta.finalizers):
            return None
        to = _map(spec, "destination")
        here = str(to.get("server")).rstrip("/") == "https://kubernetes.default.svc" or to.get("name") == "in-cluster"
        options = _map(spec, "syncPolicy").get("syncOptions")
        sure = not any(str(option).startswith("Delete=") for option in (options if isinstance(options, list) else ()))
        return Inventory(kind, listed_by(obj), application_marks(ref), here, sure)
    if not any("fluxcd" in finalizer for finalizer in meta.finalizers) or spec.get("suspend") is True:
        return None
    here = not spec.get("kubeConfig")
    if kind == HELM_RELEASE:
        return _release(obj, ref, here)
    policy = spec.get("deletionPolicy") or "MirrorPrune"
    if kind == KUSTOMIZATION and (policy == "Orphan" or (policy == "MirrorPrune" and not spec.get("prune"))):
        return None
    marks = frozenset({manager(FLUX, ref.name, ref.namespace, ref.kind)})
    return Inventory(kind, listed_by(obj), marks, here, sure=kind == KUSTOMIZATION)


def application_marks(ref: Ref) -> frozenset[ManagedBy]:
    return frozenset(manager(tool, ref.name, home) for tool in (ARGO, PERHAPS_ARGO) for home in (None, ref.namespace))


def listed_by(obj: Obj) -> frozenset[Place]:
    status = _map(obj, "status")
    places = {_place(*map(item.get, ("group", "kind", "namespace", "name"))) for item in _maps(status, "resources")}
    for entry in _maps(_map(status, "inventory"), "entries"):
        # NAMESPACE_NAME_GROUP_KIND, with each colon in the name of a role written as two underscores.
        namespace, _, rest = str(entry.get("id")).partition("_")
        if len(parts := rest.rsplit("_", 2)) == 3:
            places.add(_place(parts[1], parts[2], namespace, parts[0].replace("__", ":")))
    return frozenset(places)


def is_listed(ref: Ref, listed: frozenset[Place]) -> bool:
    """Argo CD can list a cluster-scoped object under its Application's destination namespace."""
    if ref.namespace:
        return ref.place in listed
    return any(place[3] == ref.name and place[:2] == ref.group_kind for place in listed)


def _release(obj: Obj, ref: Ref, here: bool) -> Inventory:
    """Flux uninstalls the release that its history names, which after an edit is not yet the one in the spec."""
    spec, status = _map(obj, "spec"), _map(obj, "status")
    history, target = list(_maps(status, "history")), spec.get("targetNamespace")
    name = spec.get("releaseName") or (f"{target}-{ref.name}" if target else ref.name)
    name, home = (history[0].get("name"), history[0].get("namespace")) if history else (name, target or ref.namespace)
    stored_in = status.get("storageNamespace")
    records = {_place("", "Secret", stored_in, f"sh.helm.release.v1.{name}.v{one.get('version')}") for one in history}
    orphans = _map(spec, "uninstall").get("deletionPropagation") == "orphan"
    marks = frozenset({manager(HELM, str(name), str(home))})
    going = frozenset(() if _map(spec, "uninstall").get("keepHistory") else records)
    sure = bool(stored_in) and not orphans
    return Inventory(HELM_RELEASE, listed_by(obj) | records, marks, here, sure, records=going)


def _place(*parts: Any) -> Place:
    group, kind, namespace, name = (intern(str(part or "")) for part in parts)
    return group, kind, namespace, name


def _map(obj: Obj, key: str) -> Obj:
    found = obj.get(key)
    return found if isinstance(found, dict) else {}


def _maps(obj: Obj, key: str) -> Iterator[Obj]:
    found = obj.get(key)
    return (item for item in (found if isinstance(found, list) else ()) if isinstance(item, dict))
