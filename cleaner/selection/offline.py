"""Warns when a rule reads something that manifests cannot tell, since only a cluster would give it a value."""

import re
from collections.abc import Iterator

from cleaner.api.catalog import NAMESPACE
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Obj, ref_of
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.selectors import labels_match, parse_fields, parse_labels
from cleaner.api.text import counted
from cleaner.kube.defaults import NAME_LABEL
from cleaner.kube.manifests import Manifests, is_from_cluster
from cleaner.kube.source import objects
from cleaner.selection.fields_read import fields_read
from cleaner.selection.scope import kinds_of

NAMES_SHOWN = 3
# Fields that the API server, an admission plugin or a controller sets, with values that differ between clusters.
_SET_ON_EVERY_KIND = ("status", *(f"metadata.{name}" for name in ("creationTimestamp", "uid", "generation")))
_SET_ON = {
    "Pod": ("spec.nodeName", "spec.priority", "spec.tolerations"),
    "Service": ("spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.ports.nodePort"),
    "PersistentVolumeClaim": ("spec.storageClassName", "spec.volumeName", "metadata.finalizers"),
    "PersistentVolume": ("spec.claimRef", "metadata.finalizers"),
    "Ingress": ("spec.ingressClassName",),
    "Job": ("spec.selector",),
}


def offline_warnings(cleaner: Cleaner, manifests: Manifests, namespace: str | None) -> Iterator[str]:
    """`namespace` is the one that the scan is limited to."""
    policy = cleaner.spec.resource_policy_set
    for selector in policy.resource_selectors:
        try:
            kinds = kinds_of(selector, manifests)
        except CleanerError:
            continue  # The scan reports it.
        for kind in kinds:
            if namespace and not kind.namespaced and kind.group_kind != NAMESPACE.group_kind:
                continue
            found = list(objects(manifests, kind, namespace or selector.namespace))
            found = [obj for obj in found if labels_match(selector.labels, obj["metadata"].get("labels") or {})]
            if found:
                yield from _missing_fields(selector, policy.aggregated_selection, kind, found)
                yield from _missing_namespaces(selector, manifests, found) if kind.namespaced else ()


def _missing_fields(selector: ResourceSelector, script: str | None, kind: Kind, found: list[Obj]) -> Iterator[str]:
    expressions = selector.where, selector.keep_newest.group_by if selector.keep_newest else None
    read = {path for text in expressions if text for path in fields_read(text)}
    read |= {term.key for term in parse_fields(selector.field_selector)} if selector.field_selector else set()
    # Lua is not parsed: a script is taken to read a field if it has the field's name.
    words = set(re.findall(r"\w+", f"{selector.evaluate or ''} {script or ''}"))
    for path in (*_SET_ON_EVERY_KIND, *_SET_ON.get(kind.kind, ())):
        if path.rpartition(".")[2] in words or any(f"{one}.".startswith(f"{path}.") for one in read):
            lacking = [obj for obj in found if not is_from_cluster(obj) and not _has(obj, path.split("."))]
            if lacking:
                others = f" and {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
                yield (
                    f"a rule reads {path}, which only a cluster sets, and which the manifests lack for "
                    f"{ref_of(lacking[0])}{others}; on a cluster the result may differ"
                )


def _missing_namespaces(selector: ResourceSelector, manifests: Manifests, found: list[Obj]) -> Iterator[str]:
    if selector.namespace_selector and any(t.key != NAME_LABEL for t in parse_labels(selector.namespace_selector)):
        names = {obj["metadata"].get("namespace") or "default" for obj in found} - {selector.namespace}
        if missing := sorted(name for name in names if not manifests.get(NAMESPACE, None, name)):
            shown = ", ".join(missing[:NAMES_SHOWN] + ["…"] * (len(missing) > NAMES_SHOWN))
            yield (
                f"namespaceSelector cannot match {counted(len(missing), 'namespace')} whose labels are unknown "
                f"({shown}); add the Namespace objects to the manifests"
            )


def _has(value: object, steps: list[str]) -> bool:
    if isinstance(value, list) and steps:
        return all(_has(item, steps) for item in value)
    if not steps:
        return value not in (None, {})
    return isinstance(value, dict) and _has(value.get(steps[0]), steps[1:])
