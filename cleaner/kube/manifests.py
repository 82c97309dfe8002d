"""Manifests or a `kubectl get -o yaml` dump, read in place of a cluster."""

import logging
from collections.abc import Iterable, Iterator
from copy import copy
from pathlib import Path
from typing import Any, Self

from cleaner.api.catalog import CLEANER, CRD, REPORT, Catalog, UnknownKind, built_in
from cleaner.api.documents import MIB, Document, read_documents
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import GroupKind, Kind, Obj, ref_of
from cleaner.api.selectors import fields_match, labels_match
from cleaner.api.times import server_time
from cleaner.kube.schema import Schema
from cleaner.kube.source import Selector

MAX_BYTES = 512 * MIB
PAGE_SIZE = 500
log = logging.getLogger(__name__)


class Manifests:
    """Objects are found by group and kind, whatever their version. One with no namespace counts as in `default`."""

    live = False

    def __init__(self, objects: Iterable[Obj]) -> None:
        self._objects: dict[GroupKind, dict[tuple[str, str], Obj]] = {}
        for obj in objects:
            group_kind = obj["apiVersion"].rpartition("/")[0], obj["kind"]
            self._objects.setdefault(group_kind, {})[_namespace(obj), obj["metadata"]["name"]] = obj
        self._catalog = Catalog([*built_in().preferred(), *self._defined_kinds(), *self._seen_kinds()])

    @classmethod
    def read(cls, path: Path, namespace: str | None = None) -> Self:
        """`namespace` is given to the namespaced objects that have none, as by `kubectl apply -n`."""
        documents = read_documents(path, max_bytes=MAX_BYTES, lines=False)
        found = [_checked(document, number) for number, document in enumerate(documents, 1) if _is_object(document)]
        if not found:
            log.warning("there are no objects in %s", path)
        for group, kind in sorted({ref_of(obj).group_kind for obj in found}):
            near = None if built_in().get(group, kind) else built_in().nearest(group, kind)
            if near and near.group == group:
                log.warning("%s has objects of kind %s, which are not taken for %s", path, kind, near.kind)
        return cls(cls(found)._placed(found, namespace) if namespace else found)

    def _placed(self, objects: list[Obj], namespace: str) -> Iterator[Obj]:
        known = Catalog([*built_in().preferred(), CLEANER, REPORT, *self._defined_kinds()])
        for obj in objects:
            kind = known.get(*ref_of(obj).group_kind)
            namespaced = kind.namespaced if kind else not obj["kind"].startswith("Cluster")
            unplaced = namespaced and not obj["metadata"].get("namespace")
            yield obj | {"metadata": obj["metadata"] | {"namespace": namespace}} if unplaced else obj

    def as_account(self, namespace: str, name: str) -> Self:
        return self

    def catalog(self) -> Catalog:
        return self._catalog

    def kind(self, group: str, kind: str, version: str | None = None) -> Kind:
        try:
            return self._catalog.find(group, kind)
        except UnknownKind:
            # A dump need not have every kind. But in a group that we know, a near miss is a slip.
            known = any(found.group == group for found in self._catalog.preferred())
            if (known or "." not in group) and self._catalog.is_slip(group, kind):
                raise
            return Kind(group, version or "v1", kind, f"{kind.lower()}s", namespaced=True)

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = (),
        fields: Selector = (),
        metadata_only: bool = False,
    ) -> Iterator[list[Obj]]:
        found = [
            obj
            for obj in self._objects.get(kind.group_kind, {}).values()
            if (not namespace or not kind.namespaced or _namespace(obj) == namespace)
            and labels_match(labels, obj["metadata"].get("labels") or {})
            and fields_match(fields, obj)
        ]
        for start in range(0, len(found), PAGE_SIZE):
            yield found[start : start + PAGE_SIZE]

    def get(self, kind: Kind, namespace: str | None, name: str) -> Obj | None:
        return self._objects.get(kind.group_kind, {}).get((namespace or "default", name))

    def schema(self, kind: Kind) -> Schema | None:
        return None

    def log(self, namespace: str, pod: str, container: str, *, tail_lines: int, previous: bool) -> str:
        raise CleanerError("manifests have no logs; scan a cluster instead")

    def _defined_kinds(self) -> Iterator[Kind]:
        for crd in self._objects.get(CRD.group_kind, {}).values():
            try:
                spec, names = crd["spec"], crd["spec"]["names"]
                version, namespaced = spec["versions"][0]["name"], spec["scope"] == "Namespaced"
                yield Kind(spec["group"], version, names["kind"], names["plural"], namespaced)
            except (LookupError, TypeError):
                continue

    def _seen_kinds(self) -> Iterator[Kind]:
        for (group, kind), found in self._objects.items():
            version = next(iter(found.values()))["apiVersion"].rpartition("/")[2]
            namespaced = any(obj["metadata"].get("namespace") for obj in found.values())
            yield Kind(group, version, kind, f"{kind.lower()}s", namespaced)


def _namespace(obj: Obj) -> str:
    return str(obj["metadata"].get("namespace") or "default")


def _is_object(document: Document) -> bool:
    """A folder of manifests often has its kustomization beside them."""
    return not (
        isinstance(document.value, dict) and "kustomize.config.k8s.io/" in str(document.value.get("apiVersion"))
    )


def _checked(document: Document, number: int) -> Obj:
    """Holds a manifest to what the API server would guarantee."""
    obj, where = document.value, f"{document.file}: object {number}"
    metadata = obj.get("metadata") if isinstance(obj, dict) else None
    if not isinstance(metadata, dict) or not all(
        isinstance(value, str) and value for value in (obj.get("apiVersion"), obj.get("kind"), metadata.get("name"))
    ):
        raise BadInput(f"{where} needs apiVersion, kind and metadata.name, each as text")
    where, metadata = f"{document.file}: {obj['kind']} {metadata['name']}", copy(metadata)
    for key in ("namespace", "uid", "resourceVersion"):
        if metadata.get(key) is not None:
            metadata[key] = _text(metadata[key])
    for key in ("labels", "annotations"):
        if not isinstance(metadata.get(key) or {}, dict):
            raise BadInput(f"{where}: metadata.{key} must be a map")
        if metadata.get(key):
            metadata[key] = {name: _text(value) for name, value in metadata[key].items()}
    if metadata.get("creationTimestamp") and not server_time(metadata["creationTimestamp"]):
        raise BadInput(f"{where}: metadata.creationTimestamp is not a time; write it as 2027-04-30T15:00:00Z")
    owners = metadata.get("ownerReferences") or []
    if not isinstance(owners, list) or not all(isinstance(owner, dict) for owner in owners):
        raise BadInput(f"{where}: metadata.ownerReferences must be a list of references")
    return {**obj, "metadata": metadata}


def _text(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
