"""Tells whether Helm, Argo CD or Flux manages an object as part of what it has installed.

Somebody put such an object into a chart or a repository on purpose, and the tool would put it back.
"""

from functools import cached_property

from cleaner.api.objects import Kind, Obj
from cleaner.policy.inventories import APPLICATION, KUSTOMIZATION, listed_by
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import GROUPS, Place, place_of
from cleaner.selection.unused.lookup import Lookup
from cleaner.selection.unused.paths import one
from cleaner.selection.unused.releases import Releases


def note_inventory(index: Index, kind: Kind, obj: Obj) -> None:
    owner = place_of(kind, obj)
    tool = "Argo CD" if kind.group_kind == APPLICATION else "Flux"
    for group, listed_kind, namespace, name in listed_by(obj):
        if listed_kind in index.wanted and GROUPS.get(listed_kind, "") == group:
            index.inventories[Place(listed_kind, namespace, name)] = f"{tool} lists it as part of {owner}"


class Members:
    def __init__(self, index: Index, lookup: Lookup, releases: Releases) -> None:
        self._index, self._lookup, self._releases = index, lookup, releases

    def holder(self, place: Place, metadata: Obj) -> str | None:
        labels, annotations = one(metadata, "labels", {}), one(metadata, "annotations", {})
        # Argo CD can list a cluster-scoped object under its Application's destination namespace.
        listed = self._index.inventories.get(place) or (None if place.namespace else self._unplaced.get(place))
        return listed or self._tracked(place, labels, annotations) or self._released(place, labels, annotations)

    @cached_property
    def _unplaced(self) -> dict[Place, str]:
        return {place._replace(namespace=""): words for place, words in self._index.inventories.items()}

    def _tracked(self, place: Place, labels: Obj, annotations: Obj) -> str | None:
        """Argo CD and Flux can run in another cluster, and then only their label or annotation is visible here."""
        application, _, target = annotations.get("argocd.argoproj.io/tracking-id", "").partition(":")
        # The annotation is APP:GROUP/KIND:NAMESPACE/NAME. Controllers copy it to other objects, where it means nothing.
        own = f"/{place.kind}:" in target and target.endswith(f"/{place.name}")
        if application := (application if own else labels.get("argocd.argoproj.io/instance")):
            return f"Argo CD tracks it as part of Application {application}"
        name = labels.get("kustomize.toolkit.fluxcd.io/name")
        if name and not self._lookup.serves(*KUSTOMIZATION):
            return f"Flux may apply it from another cluster, as part of Kustomization {name}"
        return None

    def _released(self, place: Place, labels: Obj, annotations: Obj) -> str | None:
        name = annotations.get("meta.helm.sh/release-name")
        namespace = annotations.get("meta.helm.sh/release-namespace") or place.namespace
        # What a hook leaves behind has only the chart's labels. The Jobs and Pods of hooks have done their work.
        if not name and "helm.sh/hook" in annotations and place.kind not in ("Job", "Pod"):
            name = labels.get("app.kubernetes.io/instance") or labels.get("release")
        if not name:
            return None
        home = self._releases.home(name, namespace)
        return f"it is part of the Helm release {home}/{name}" if home else None
