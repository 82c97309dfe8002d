"""Types that describe cluster objects.

The objects themselves stay plain dicts: typed models are several times slower.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from sys import intern
from types import MappingProxyType
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from cleaner import redaction
from cleaner.api.names import LAST_APPLIED
from cleaner.api.times import creation_time

Obj = dict[str, Any]
GroupKind = tuple[str, str]
NOTHING: Mapping[str, str] = MappingProxyType({})
REDACTED = redaction.REDACTED
VALUE_FIELDS = ("data", "stringData")
LONG_VALUE = 1024
MAX_NESTING = 200
TOO_DEEP = f"is nested deeper than {MAX_NESTING} levels"
FLATTENED = "cleaner:flattened"  # A key in metadata, where the API server stores no unknown field.


@dataclass(frozen=True, slots=True)
class Kind:
    """One kind at one version, as discovery describes it."""

    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: frozenset[str] = field(
        default=frozenset({"create", "delete", "get", "list", "patch", "update"}), compare=False
    )
    short_names: tuple[str, ...] = field(default=(), compare=False)

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def group_kind(self) -> GroupKind:
        return self.group, self.kind

    def __str__(self) -> str:
        return f"{self.kind}.{self.group}" if self.group else self.kind


@dataclass(frozen=True, slots=True, kw_only=True)
class Ref:
    """Names one object."""

    __pydantic_config__ = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)

    api_version: Annotated[str, Field(description="The object's API group and version.")]
    kind: Annotated[str, Field(description="The object's kind.")]
    namespace: Annotated[str | None, Field(description="Its namespace; absent if it is cluster-scoped.")] = None
    name: Annotated[str, Field(description="Its name.")]
    uid: Annotated[str | None, Field(description="Its UID, which its history follows.")] = None

    @property
    def group_kind(self) -> GroupKind:
        return self.api_version.rpartition("/")[0], self.kind

    @property
    def place(self) -> tuple[str, str, str, str]:
        """The group, kind, namespace and name, which stay the same when the object is recreated."""
        return *self.group_kind, self.namespace or "", self.name

    @property
    def key(self) -> str:
        """The object's identity. Only manifests lack a UID."""
        return self.uid or "/".join(self.place)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


@dataclass(frozen=True, slots=True, kw_only=True)
class ManagedBy:
    """What applies an object from git or from a chart."""

    tool: Annotated[str, Field(description="ArgoCD, Flux or Helm.")]
    kind: Annotated[str | None, Field(description="With Flux: Kustomization, HelmRelease or ResourceSet.")] = None
    namespace: Annotated[str | None, Field(description="The namespace of what it names, if the object says.")] = None
    name: Annotated[str, Field(description="The Application, Flux resource or Helm release.")]


@dataclass(frozen=True, slots=True)
class Meta:
    """The part of an object that policy judges, small enough to hold for a whole cluster."""

    ref: Ref
    resource_version: str = ""
    created: datetime | None = None
    terminating: bool = False
    labels: Mapping[str, str] = field(default_factory=lambda: NOTHING)
    annotations: Mapping[str, str] = field(default_factory=lambda: NOTHING)
    owners: tuple[Ref, ...] = ()
    finalizers: tuple[str, ...] = ()
    copied: frozenset[str] = frozenset()  # The annotations that a controller is known to have copied from the owner.
    copied_labels: frozenset[str] = frozenset()  # Likewise, from its Service or its Endpoints.
    follows: Ref | None = (
        None  # A controller deletes it with the object of this name, though no ownerReference says so.
    )
    release: tuple[str, str] | None = None  # The namespace and name of the Helm release whose marks it has.
    managers: tuple[ManagedBy, ...] = ()


def ref_of(obj: Obj) -> Ref:
    metadata = obj["metadata"]
    namespace = metadata.get("namespace")
    return Ref(
        api_version=intern(obj["apiVersion"]),
        kind=intern(obj["kind"]),
        namespace=intern(namespace) if namespace else None,
        name=metadata["name"],
        uid=metadata.get("uid"),
    )


def meta_of(obj: Obj, *, marks: frozenset[str] | None = None) -> Meta:
    """With `marks`, the labels and the annotations are dropped unless they have one of these keys.
    Long values of other annotations are cut short.

    kubectl's last-applied annotation keeps only its key. Its value is large, and repeats a Secret's values.
    """
    metadata, ref = obj["metadata"], ref_of(obj)
    labels, annotations = metadata.get("labels") or NOTHING, metadata.get("annotations") or NOTHING
    if marks is not None:
        labels = NOTHING if marks.isdisjoint(labels) else labels
        annotations = NOTHING if marks.isdisjoint(annotations) else shortened(annotations, marks)
    if LAST_APPLIED in annotations:
        annotations = {**annotations, LAST_APPLIED: ""}
    owners = metadata.get("ownerReferences")
    return Meta(
        ref,
        metadata.get("resourceVersion", ""),
        creation_time(metadata.get("creationTimestamp")),
        bool(metadata.get("deletionTimestamp")),
        labels,
        annotations,
        tuple(_owner(owner, ref.namespace) for owner in owners) if owners else (),
        tuple(map(str, finalizers)) if isinstance(finalizers := metadata.get("finalizers"), list) else (),
    )


def shortened(annotations: Mapping[str, str], marks: frozenset[str]) -> Mapping[str, str]:
    """Cuts the long values of all but these keys. What is left cannot pass for a word that policy knows."""
    long = [key for key, value in annotations.items() if len(str(value)) > LONG_VALUE and key not in marks]
    return {**annotations, **{key: f"{str(annotations[key])[:100]}..." for key in long}} if long else annotations


def _owner(reference: Obj, namespace: str | None) -> Ref:
    """Gives the owner its dependent's namespace, which is wrong but harmless for a cluster-scoped owner."""
    return Ref(
        api_version=intern(str(reference.get("apiVersion") or "")),
        kind=intern(str(reference.get("kind") or "")),
        namespace=namespace,
        name=str(reference.get("name") or ""),
        uid=reference.get("uid"),
    )


def flattened(obj: Obj) -> Sequence[str]:
    """Which of "metadata" and "body" were too deep to be read as they are. See `kube/decoding.py`."""
    parts: Sequence[str] = obj["metadata"].get(FLATTENED, ())
    return parts


def nested_deeper(obj: Obj, levels: int) -> bool:
    """It counts level by level, since an object can be deeper than Python can recurse."""
    level: list[Obj | list[object]] = [obj]
    for _ in range(levels):
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [child for group in groups for child in group if isinstance(child, dict | list)]):
            return False
    return True


def is_secret(obj: Obj) -> bool:
    return obj.get("kind") == "Secret" and obj.get("apiVersion") == "v1"


def redacted(obj: Obj) -> Obj:
    """The object as it may be shown: a Secret loses its values and the annotation that repeats them."""
    if not is_secret(obj):
        return obj
    shown = obj | {
        key: dict.fromkeys(values, REDACTED) if isinstance(values, dict) else REDACTED
        for key in VALUE_FIELDS
        if (values := obj.get(key))
    }
    annotations = obj["metadata"].get("annotations") or {}
    if LAST_APPLIED in annotations:
        shown["metadata"] = obj["metadata"] | {"annotations": annotations | {LAST_APPLIED: REDACTED}}
    return shown
