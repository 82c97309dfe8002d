"""Reads manifests or a `kubectl get -o yaml` dump as a Source, so that a scan needs no cluster."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from cleaner.api.catalog import CLEANER, CRD, NAMESPACE, RELEASE, REPORT, Catalog, UnknownKind, built_in
from cleaner.api.documents import MIB, Document, read_documents
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.names import TEST_KIND
from cleaner.api.objects import GroupKind, Kind, Obj, ref_of
from cleaner.api.selectors import fields_match, labels_match
from cleaner.api.text import counted
from cleaner.api.times import server_time
from cleaner.helm import view
from cleaner.kube.defaults import NAME_LABEL, with_defaults
from cleaner.kube.schema import Schema
from cleaner.kube.source import Selector

MAX_BYTES = 512 * MIB
PAGE_SIZE = 500
log = logging.getLogger(__name__)


class Manifests:
    """Objects are found by group and kind, whatever their version, and have the API server's defaults.

    An object with no namespace counts as in `default`, but its Report entry has no namespace, like its manifest.
    """

    live = False

    def __init__(self, objects: Iterable[Obj], namespace: str | None = None) -> None:
        """`namespace` is given to the namespaced objects that have none, as by `kubectl apply -n`."""
        objects = list(objects)
        definitions = [found for obj in objects if _group_kind(obj) == CRD.group_kind and (found := _definition(obj))]
        self._known = Catalog([*built_in().preferred(), *(kind for kind, _ in definitions)])
        schemas = {key: schema for _, by_version in definitions for key, schema in by_version.items()}
        self._objects: dict[GroupKind, dict[tuple[str, str], Obj]] = {}
        for obj in objects:
            if not is_from_cluster(obj):
                obj = with_defaults(obj, schemas.get((obj["apiVersion"], obj["kind"])))
            obj = self._placed(obj, namespace)
            self._objects.setdefault(_group_kind(obj), {})[_namespace(obj), obj["metadata"]["name"]] = obj
        self._catalog = Catalog([*self._known.preferred(), *self._seen_kinds()])

    @classmethod
    def read(cls, path: Path, namespace: str | None = None) -> Self:
        found = [obj for obj, _ in objects_in(read_documents(path, max_bytes=MAX_BYTES, lines=False))]
        if not found:
            log.warning("there are no objects in %s", path)
        return cls.checked(found, str(path), namespace)

    @classmethod
    def checked(cls, found: list[Obj], origin: str, namespace: str | None) -> Self:
        """Warns of kinds that look misspelt, and of namespaces that have to be guessed."""
        for group, kind in sorted(set(map(_group_kind, found))):
            near = None if built_in().get(group, kind) else built_in().nearest(group, kind)
            if near and near.group == group:
                log.warning("%s has objects of kind %s, which are not taken for %s", origin, kind, near.kind)
        manifests = cls(found, namespace)
        manifests._warn_of_guesses([obj for obj in found if not obj["metadata"].get("namespace")], namespace)
        return manifests

    def _placed(self, obj: Obj, namespace: str | None) -> Obj:
        """The API server also drops the namespace of a cluster-scoped object."""
        metadata, kind = obj["metadata"], self._known.get(*_group_kind(obj))
        if metadata.get("namespace"):
            if kind and not kind.namespaced:
                return obj | {"metadata": {key: value for key, value in metadata.items() if key != "namespace"}}
        elif namespace and (kind.namespaced if kind else _seems_namespaced(obj)):
            return obj | {"metadata": metadata | {"namespace": namespace}}
        return obj

    def _warn_of_guesses(self, unplaced: list[Obj], namespace: str | None) -> None:
        kinds = [(obj, self._known.get(*_group_kind(obj))) for obj in unplaced]
        if namespace:
            if guessed := sorted({obj["kind"] for obj, kind in kinds if not kind and _seems_namespaced(obj)}):
                message = "the manifests have no CRD for %s, so their objects are taken to be namespaced, and put in %s"
                log.warning(message, ", ".join(guessed), namespace)
        elif lacking := [obj for obj, kind in kinds if kind and kind.namespaced]:
            message = "the manifests give no namespace for %s, such as %s, so default is assumed; name it with scan -n"
            log.warning(message, counted(len(lacking), "object"), ref_of(lacking[0]))

    def as_account(self, namespace: str, name: str, *, confined: bool = False) -> Self:
        return self

    def catalog(self) -> Catalog:
        return self._catalog

    def kind(self, group: str, kind: str, version: str | None = None) -> Kind:
        try:
            return self._catalog.find(group, kind)
        except UnknownKind:
            # A dump need not have every kind. But in a group that we know, a similar name is a typo.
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
        if kind is RELEASE:
            yield from view.release_pages(self, namespace, labels, fields)
        if namespace and kind.namespaced:
            listed = list(self._by_namespace.get((kind.group_kind, namespace), ()))
        else:
            listed = list(self._objects.get(kind.group_kind, {}).values())
        # A Namespace that the manifests leave out can still be selected by the one label that it is sure to have.
        if kind.group_kind == NAMESPACE.group_kind and {term.key for term in labels} == {NAME_LABEL}:
            listed += self._implied_namespaces()
        found = [
            obj
            for obj in listed
            if labels_match(labels, obj["metadata"].get("labels") or {})
            and (not fields or fields_match(fields, in_default(kind, obj)))
        ]
        for start in range(0, len(found), PAGE_SIZE):
            yield found[start : start + PAGE_SIZE]

    def get(self, kind: Kind, namespace: str | None, name: str) -> Obj | None:
        """Every namespace has the ServiceAccount `default`. It is found here, but not listed among the manifests."""
        namespace = namespace or "default"
        found = self._objects.get(kind.group_kind, {}).get((namespace, name))
        if not found and kind is RELEASE:
            return view.get_release(self, namespace, name)
        if not found and (*kind.group_kind, name) == ("", "ServiceAccount", "default") and namespace in self.namespaces:
            return {"apiVersion": "v1", "kind": kind.kind, "metadata": {"namespace": namespace, "name": name}}
        return found

    def schema(self, kind: Kind) -> Schema | None:
        return None

    def log(self, namespace: str, pod: str, container: str, *, tail_lines: int, previous: bool) -> str:
        raise CleanerError("manifests have no logs; scan a cluster instead")

    @cached_property
    def namespaces(self) -> set[str]:
        """Those that have a Namespace object, and those that must exist because an object is in them."""
        kinds = [kind for kind in self._catalog.preferred() if kind.namespaced]
        holding = {namespace for kind in kinds for namespace, _ in self._objects.get(kind.group_kind, ())}
        return holding | {name for _, name in self._objects.get(NAMESPACE.group_kind, ())}

    @cached_property
    def _by_namespace(self) -> dict[tuple[GroupKind, str], list[Obj]]:
        found = defaultdict(list)
        for kind, objects in self._objects.items():
            for (namespace, _), obj in objects.items():
                found[kind, namespace].append(obj)
        return found

    def _implied_namespaces(self) -> Iterator[Obj]:
        for name in sorted(self.namespaces):
            if not self.get(NAMESPACE, None, name):
                yield with_defaults({"apiVersion": "v1", "kind": NAMESPACE.kind, "metadata": {"name": name}})

    def _seen_kinds(self) -> Iterator[Kind]:
        for (group, kind), found in self._objects.items():
            if (group, kind) == RELEASE.group_kind:
                continue
            version = next(iter(found.values()))["apiVersion"].rpartition("/")[2]
            namespaced = any(obj["metadata"].get("namespace") for obj in found.values())
            yield Kind(group, version, kind, f"{kind.lower()}s", namespaced)


def objects_in(documents: Iterable[Document]) -> list[tuple[Obj, Document]]:
    """Each manifest among the documents, with the one that it came from."""
    return [(_checked(one, number), one) for number, one in enumerate(documents, 1) if _is_object(one)]


def is_from_cluster(obj: Obj) -> bool:
    """Whether the object comes from a dump, and so already has the API server's defaults."""
    return bool(obj["metadata"].get("resourceVersion"))


def in_default(kind: Kind, obj: Obj) -> Obj:
    """Puts a namespaced manifest that has no namespace into `default`, which is how rules should see it."""
    if kind.namespaced and not obj["metadata"].get("namespace"):
        return obj | {"metadata": obj["metadata"] | {"namespace": "default"}}
    return obj


def _group_kind(obj: Obj) -> GroupKind:
    return obj["apiVersion"].rpartition("/")[0], obj["kind"]


def _definition(crd: Obj) -> tuple[Kind, dict[tuple[str, str], Obj]] | None:
    """The kind that a CRD defines, and its schemas by apiVersion and kind."""
    try:
        spec, names = crd["spec"], crd["spec"]["names"]
        version, namespaced = spec["versions"][0]["name"], spec["scope"] == "Namespaced"
        schemas = {
            (f"{spec['group']}/{each['name']}", names["kind"]): (each.get("schema") or {}).get("openAPIV3Schema") or {}
            for each in spec["versions"]
        }
        short = tuple(map(str, names.get("shortNames") or ()))
        return Kind(spec["group"], version, names["kind"], names["plural"], namespaced, short_names=short), schemas
    except (LookupError, TypeError, AttributeError):
        return None


def _seems_namespaced(obj: Obj) -> bool:
    """Guesses the scope of a custom resource with no CRD. Most are namespaced, unless they are named Cluster…."""
    is_cluster_kind = obj["kind"].startswith("Cluster") and obj["kind"] != "Cluster"
    return not (is_cluster_kind or is_from_cluster(obj) or _group_kind(obj) in (CLEANER.group_kind, REPORT.group_kind))


def _namespace(obj: Obj) -> str:
    return str(obj["metadata"].get("namespace") or "default")


def _is_object(document: Document) -> bool:
    """Excludes kustomization files and CleanerTests, which are often in a folder of manifests."""
    value = document.value if isinstance(document.value, dict) else {}
    return "kustomize.config.k8s.io/" not in str(value.get("apiVersion")) and value.get("kind") != TEST_KIND


def _checked(document: Document, number: int) -> Obj:
    """Refuses metadata that the API server would refuse, so that the rest of the code can rely on its types."""
    obj, where = document.value, f"{document.locate()}: object {number}"
    metadata = obj.get("metadata") if isinstance(obj, dict) else None
    if not isinstance(metadata, dict) or not all(
        isinstance(value, str) and value for value in (obj.get("apiVersion"), obj.get("kind"), metadata.get("name"))
    ):
        raise BadInput(f"{where} needs apiVersion, kind and metadata.name, each as text")
    where, metadata = f"{document.locate()}: {obj['kind']} {metadata['name']}", copy(metadata)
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
