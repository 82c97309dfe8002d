"""A placeholder stands in for an object that a backup needs, so that a run need not hold all of them in memory.

It has what deciding on the backup takes. The object itself is read again when its copy is written, and a placeholder
is never stored.
"""

from hashlib import sha256
from typing import NamedTuple

import orjson

from cleaner.api.objects import Obj

_MARK = "cleaner:placeholder"
_METADATA = (
    "name",
    "namespace",
    "uid",
    "resourceVersion",
    "generation",
    "deletionTimestamp",
    "labels",
    "ownerReferences",
)
# What tells whether a controller makes the object's dependents again. See `backups.Remade`.
_SPEC = {"Deployment": ("paused",), "ReplicaSet": ("replicas",), "Service": ("selector", "type")}


class Facts(NamedTuple):
    size: int  # As JSON.
    cannot_hold: str | None
    template: bytes | None


def placeholder(obj: Obj, cannot_hold: str | None) -> Obj:
    metadata, built_in = obj["metadata"], obj["apiVersion"] in ("v1", "apps/v1")
    fields = _SPEC.get(obj["kind"], ()) if built_in else ()
    short = {"apiVersion": obj["apiVersion"], "kind": obj["kind"]}
    short["metadata"] = {key: metadata[key] for key in _METADATA if key in metadata}
    if fields:
        short["spec"] = {key: (obj.get("spec") or {}).get(key) for key in fields}
        short["status"] = {"observedGeneration": (obj.get("status") or {}).get("observedGeneration")}
    # No serialiser takes Facts, so a placeholder that reached a backup by mistake would fail it.
    return short | {_MARK: Facts(json_size(obj), cannot_hold, template_digest(obj) if fields else None)}


def facts_of(obj: Obj) -> Facts | None:
    """None for a whole object. A custom resource can have a field of any name, but never of this type."""
    facts = obj.get(_MARK)
    return facts if isinstance(facts, Facts) else None


def json_size(obj: Obj) -> int:
    return facts.size if (facts := facts_of(obj)) else len(orjson.dumps(obj))


def template_digest(workload: Obj) -> bytes | None:
    """Of its Pod template, without the label that the Deployment controller adds."""
    if facts := facts_of(workload):
        return facts.template
    template: Obj = (workload.get("spec") or {}).get("template") or {}
    metadata = template.get("metadata") or {}
    labels = {key: value for key, value in (metadata.get("labels") or {}).items() if key != "pod-template-hash"}
    template = template | {"metadata": metadata | {"labels": labels}}
    return sha256(orjson.dumps(template, option=orjson.OPT_SORT_KEYS)).digest()
