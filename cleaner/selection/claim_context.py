"""Computes kube-janitor's `_context`: whether a PVC is mounted by a Pod, or named by a workload that could start one.

It counts every use that kube-janitor counts, and more. A failed list fails the run: an expression can negate either
answer, so no guess is safe.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cleaner.api.catalog import POD, STATEFUL_SET, built_in
from cleaner.api.objects import Obj
from cleaner.kube.source import Source, objects
from cleaner.selection.account_rights import for_users
from cleaner.selection.rule import Reading

_TEMPLATE = ("spec", "template", "spec")
# Where each kind has its Pod's spec.
_POD_SPECS = {
    POD.group_kind: ("spec",),
    ("", "PodTemplate"): ("template", "spec"),
    ("", "ReplicationController"): _TEMPLATE,
    ("apps", "DaemonSet"): _TEMPLATE,
    ("apps", "Deployment"): _TEMPLATE,
    ("apps", "ReplicaSet"): _TEMPLATE,
    STATEFUL_SET.group_kind: _TEMPLATE,
    ("batch", "Job"): _TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE),
}


@dataclass
class _Uses:
    """Each item is a namespace and a PVC's name."""

    mounted: set[tuple[str, str]] = field(default_factory=set)
    referenced: set[tuple[str, str]] = field(default_factory=set)
    numbered: set[tuple[str, str]] = field(default_factory=set)  # A StatefulSet's, without the ordinal.


def claim_context(claim: Obj, reading: Reading, *, by_namespace: bool) -> Obj:
    """Reads the workloads of the whole cluster, or with `by_namespace`, of each PVC's namespace."""
    namespace, name = _namespace(claim), claim["metadata"]["name"]
    scope = namespace if by_namespace else None
    known: dict[str | None, _Uses] = reading.users.setdefault(__name__, {})
    if scope not in known:
        known[scope] = _read_uses(for_users(reading, reading.operator_client), scope)
    uses = known[scope]
    stem, _, ordinal = name.rpartition("-")
    referenced = (namespace, name) in uses.referenced or (ordinal.isdecimal() and (namespace, stem) in uses.numbered)
    return {"pvc_is_not_mounted": (namespace, name) not in uses.mounted, "pvc_is_not_referenced": not referenced}


def _read_uses(source: Source, scope: str | None) -> _Uses:
    uses = _Uses()
    for group_kind, path in _POD_SPECS.items():
        for obj in objects(source, built_in().find(*group_kind), scope):
            namespace, name = _namespace(obj), obj["metadata"]["name"]
            claims = {(namespace, claim) for claim in _claim_names(name, _at(obj, *path))}
            uses.referenced |= claims
            if group_kind == POD.group_kind:
                uses.mounted |= claims
            for template in _at(obj, "spec", "volumeClaimTemplates") or ():
                uses.numbered.add((namespace, f"{_at(template, 'metadata', 'name')}-{name}"))
    return uses


def _claim_names(owner: str, pod_spec: Any) -> Iterator[str]:
    for volume in _at(pod_spec, "volumes") or ():
        if name := _at(volume, "persistentVolumeClaim", "claimName"):
            yield str(name)
        elif _at(volume, "ephemeral") is not None:
            yield f"{owner}-{volume.get('name')}"


def _namespace(obj: Obj) -> str:
    return str(obj["metadata"].get("namespace") or "default")


def _at(value: Any, *path: str) -> Any:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value
