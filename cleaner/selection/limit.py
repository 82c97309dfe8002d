"""Limits a scan to one namespace (`scan -n`), without changing the verdict on any object in it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from cleaner.api.catalog import NAMESPACE, NAMESPACE_KINDS, UnknownKind
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Ref
from cleaner.api.report import Report, summarise
from cleaner.kube.manifests import Manifests
from cleaner.kube.one_namespace import OneNamespace
from cleaner.kube.source import Source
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
        report.spec.terminating = [
            one for one in report.spec.terminating or () if _is_in(one.resource, namespace)
        ] or None
        report.spec.summary = summarise(report.entries, report.spec.terminating)


def limit_warnings(cleaners: list[Cleaner], source: Source, namespace: str) -> Iterator[str]:
    """Warns when a limited scan is sure to show nothing, so that a typo is not mistaken for a clean namespace."""
    with suppress(CleanerError):  # A user with rights in one namespace may not be allowed to read it.
        if isinstance(source, Manifests):
            if namespace not in source.namespaces:
                yield f"the manifests have nothing in the namespace {namespace}"
        elif source.get(NAMESPACE, None, namespace) is None:
            yield f"the namespace {namespace} does not exist; see kubectl get namespaces"
    with suppress(CleanerError):  # The scan reports a kind that cannot be found.
        if not any(_is_shown(kind) for cleaner in cleaners for kind in _selected_kinds(cleaner, source)):
            yield "only cluster-scoped kinds are selected, which --namespace leaves out; scan without it"


def _selected_kinds(cleaner: Cleaner, source: Source) -> list[Kind]:
    selectors = cleaner.spec.resource_policy_set.resource_selectors
    return [kind for selector in selectors for kind in kinds_of(selector, source)]


def _is_shown(kind: Kind) -> bool:
    return kind.namespaced or kind.group_kind in NAMESPACE_KINDS


def _is_in(ref: Ref, namespace: str) -> bool:
    return namespace == (ref.name if ref.group_kind in NAMESPACE_KINDS else ref.namespace)


def _needs_cluster_scope(reading: Reading) -> bool:
    """A cluster-scoped match is not shown, but it may be the other owner of a dependent in the namespace."""
    try:
        kinds = _selected_kinds(reading.cleaner, reading.source)
    except UnknownKind:
        return True  # The scan reports it, with the field's path.
    return any(map(_is_shown, kinds)) and not all(kind.namespaced for kind in kinds)
