"""Limits a scan to one namespace (`scan -n`), without changing the verdict on any object in it."""

from dataclasses import replace

from cleaner.api.catalog import NAMESPACE, UnknownKind
from cleaner.api.objects import Ref
from cleaner.api.report import Report, summarise
from cleaner.kube.one_namespace import OneNamespace
from cleaner.selection.rule import Reading
from cleaner.selection.scope import kinds_of


def limited(reading: Reading, namespace: str | None) -> Reading:
    """The selectors list only that namespace, unless the verdicts in it depend on matches elsewhere."""
    if namespace is None:
        return reading
    spec, reading = reading.cleaner.spec, replace(reading, namespace=namespace)
    if spec.resource_policy_set.aggregated_selection or spec.blast_radius_limit:
        return reading
    return replace(reading, source=OneNamespace(reading.source, namespace, _needs_cluster_scope(reading)))


def drop_other_namespaces(report: Report, namespace: str | None) -> None:
    """The entry of the Namespace itself stays."""
    if namespace is not None:
        report.spec.resource_info = [entry for entry in report.entries if _is_in(entry.resource, namespace)]
        report.spec.summary = summarise(report.entries)


def _is_in(ref: Ref, namespace: str) -> bool:
    return namespace == (ref.name if ref.group_kind == NAMESPACE.group_kind else ref.namespace)


def _needs_cluster_scope(reading: Reading) -> bool:
    """A cluster-scoped match is not shown, but it may be the other owner of a dependent in the namespace."""
    selectors = reading.cleaner.spec.resource_policy_set.resource_selectors
    try:
        kinds = [kind for selector in selectors for kind in kinds_of(selector, reading.source)]
    except UnknownKind:
        return True  # The scan reports it, with the field's path.
    shown = any(kind.namespaced or kind.group_kind == NAMESPACE.group_kind for kind in kinds)
    return shown and not all(kind.namespaced for kind in kinds)
