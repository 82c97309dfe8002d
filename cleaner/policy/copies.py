"""Tells a marker that someone put on an object from a copy that a controller made of its owner's.

Kubernetes copies a Deployment's annotations to its ReplicaSets, and leaves them there when they are taken off. It also
copies a Service's labels to its Endpoints and EndpointSlices. Doubt goes the safe way for each use: what may be a copy
is no TTL, and only a proven copy stops being a keep marker.
"""

from dataclasses import replace
from typing import Literal

from cleaner.api.objects import NOTHING, GroupKind, Meta, Obj, meta_of, ref_of
from cleaner.helm.ownership import FLUX_LABEL, owning_release
from cleaner.policy import propagation
from cleaner.policy.followers import leader_of
from cleaner.policy.managed import MARKS, managers_of

# The kinds that get copies, and the kinds of owner that they get them from. Endpoints do not name their Service.
COPIED_FROM: dict[GroupKind, frozenset[GroupKind]] = {
    ("apps", "ReplicaSet"): frozenset({("apps", "Deployment")}),
    ("apps", "ControllerRevision"): frozenset({("apps", "StatefulSet"), ("apps", "DaemonSet")}),
    ("discovery.k8s.io", "EndpointSlice"): frozenset({("", "Service"), ("", "Endpoints")}),
    ("", "Endpoints"): frozenset(),
}
_KINDS = frozenset(kind for _, kind in COPIED_FROM)
_GET_LABELS = frozenset({("", "Endpoints"), ("discovery.k8s.io", "EndpointSlice")})
_CONTROLLERS = frozenset({"kube-controller-manager"})
_READ_ON_MEMBERS = frozenset({FLUX_LABEL, *propagation.KEYS})
Place = Literal["annotations", "labels"]


def meta_with_copies(obj: Obj, *, marks: frozenset[str] | None = None) -> Meta:
    """Like `meta_of`, and notes what manages it, what it follows, and what managedFields prove to be copies."""
    release = owning_release(obj)
    meta = meta_of(obj, marks=marks | _READ_ON_MEMBERS if release and marks is not None else marks)
    if release:
        meta = replace(meta, release=release)
    if leader := leader_of(obj):
        meta = replace(meta, follows=leader)
    metadata = obj["metadata"]
    labels, annotations = metadata.get("labels") or NOTHING, metadata.get("annotations") or NOTHING
    if not (MARKS.isdisjoint(labels) and MARKS.isdisjoint(annotations)) and not _gets_copies(obj, meta):
        managers = tuple(managers_of(meta.ref, labels, annotations, owned=bool(meta.owners)))
        meta = replace(meta, managers=managers) if managers else meta
    if meta.ref.kind not in _KINDS:
        return meta
    if meta.labels and meta.ref.group_kind in _GET_LABELS:
        meta = replace(meta, copied_labels=frozenset(key for key in meta.labels if _by_controller(obj, "labels", key)))
    if len(meta.owners) != 1 or not _has_source(meta):
        return meta
    copied = frozenset(key for key in meta.annotations if _by_controller(obj, "annotations", key))
    return replace(meta, copied=copied) if copied else meta


def without_copied_labels(meta: Meta) -> Meta:
    return replace(meta, labels={key: value for key, value in meta.labels.items() if key not in meta.copied_labels})


def may_be_copy(obj: Obj, place: Place, key: str) -> bool:
    """True unless managedFields show that someone other than the object's maker set the label or annotation."""
    if obj["kind"] not in _KINDS or ref_of(obj).group_kind not in COPIED_FROM:
        return False
    makers = _managers(obj, "f:ownerReferences") | _CONTROLLERS
    by_maker = _managers(obj, f"f:{place}", f"f:{key}") <= makers
    return _by_controller(obj, place, key) or (by_maker and _has_source(meta_of(obj)))


def _gets_copies(obj: Obj, meta: Meta) -> bool:
    return meta.ref.kind in _KINDS and (_has_source(meta) or _managers(obj, "f:labels") == _CONTROLLERS)


def _has_source(meta: Meta) -> bool:
    sources = COPIED_FROM.get(meta.ref.group_kind, ())
    return any(owner.group_kind in sources for owner in meta.owners)


def _by_controller(obj: Obj, place: Place, key: str) -> bool:
    managers = _managers(obj, f"f:{place}", f"f:{key}")
    return bool(managers) and managers <= _CONTROLLERS


def _managers(obj: Obj, *path: str) -> set[str]:
    """Who has set a field of the metadata."""
    found, entries = set(), obj["metadata"].get("managedFields")
    for entry in entries if isinstance(entries, list) else ():
        fields = entry
        for step in ("fieldsV1", "f:metadata", *path):
            fields = fields.get(step) if isinstance(fields, dict) else None
        if fields is not None:
            found.add(str(entry.get("manager")))
    return found
