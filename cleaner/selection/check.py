"""Finds the errors in a Cleaner's expressions, scripts and kinds, which its pydantic model cannot check."""

from collections.abc import Iterator

from cleaner.api.catalog import RELEASE, UnknownKind, built_in
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import FieldPath, Problem
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.objects import Kind
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.selectors import parse_fields
from cleaner.helm.view import SELECTABLE_FIELDS
from cleaner.kube.schema import Schema
from cleaner.kube.source import Source
from cleaner.selection.expression_check import mistakes
from cleaner.selection.scope import kinds_of, misfit

POLICY_SET = ("spec", "resourcePolicySet")
# By writing such an object, a team could ask whether any object of its choice exists.
_JUDGED_BY_OTHERS = {"RoleBinding": "ClusterRoles and other namespaces' ServiceAccounts", "DaemonSet": "Nodes"}


def selectors_of(cleaner: Cleaner) -> Iterator[tuple[FieldPath, ResourceSelector]]:
    for index, selector in enumerate(cleaner.spec.resource_policy_set.resource_selectors):
        yield (*POLICY_SET, "resourceSelectors", index), selector


def errors(cleaner: Cleaner) -> Iterator[Problem]:
    """The errors that can be found without a cluster."""
    for path, selector in selectors_of(cleaner):
        yield from _expression_errors(path, selector, None)
        yield from script_errors((*path, "evaluate"), selector.evaluate)
        if (selector.group, selector.kind) == RELEASE.group_kind:
            yield from _release_errors(path, selector, cleaner)
        if selector.unused:
            from cleaner.selection.unused import unsupported

            if message := unsupported(selector.group, selector.kind):
                yield Problem((*path, "unused"), message)
            elif confined_to(cleaner.spec) and selector.kind in _JUDGED_BY_OTHERS:
                what = f"whether a {selector.kind} is unused tells of {_JUDGED_BY_OTHERS[selector.kind]}"
                yield Problem((*path, "unused"), f"{what}, which a NamespacedCleaner may not learn of; use where")
        if (kind := built_in().get(selector.group, selector.kind)) and (message := _misfit(cleaner, selector, kind)):
            yield Problem(path, message)
    yield from script_errors(
        (*POLICY_SET, "aggregatedSelection"), cleaner.spec.resource_policy_set.aggregated_selection
    )


def errors_against(cleaner: Cleaner, source: Source) -> Iterator[Problem]:
    for path, selector in selectors_of(cleaner):
        try:
            kinds = kinds_of(selector, source)
        except UnknownKind as error:
            yield Problem((*path, "kind"), str(error))
            continue
        if selector.kind == "*":
            schema = _metadata_schema(source) if selector.where or selector.keep_newest else None
        elif message := _misfit(cleaner, selector, kinds[0]):
            yield Problem(path, message)
            continue
        else:
            schema = source.schema(kinds[0]) if selector.where or selector.keep_newest else None
        yield from _expression_errors(path, selector, schema) if schema else ()


def script_errors(path: FieldPath, script: str | None, function: str = "evaluate") -> Iterator[Problem]:
    if script:
        from cleaner.selection.lua import compile_error

        if message := compile_error(script, function):
            yield Problem(path, message)


def _misfit(cleaner: Cleaner, selector: ResourceSelector, kind: Kind) -> str | None:
    if confined_to(cleaner.spec) and not kind.namespaced:
        return f"{kind.kind} is cluster-scoped, and a NamespacedCleaner selects only in its namespace; use a Cleaner"
    return misfit(selector, kind)


def _release_errors(path: FieldPath, selector: ResourceSelector, cleaner: Cleaner) -> Iterator[Problem]:
    if cleaner.spec.transforms:
        yield Problem((*path, "kind"), "a Release cannot be transformed; select its objects by their own kinds")
    for term in parse_fields(selector.field_selector) if selector.field_selector else ():
        if term.key not in SELECTABLE_FIELDS:
            yield Problem((*path, "fieldSelector"), f"a Release cannot be selected by {term.key}; test it in where")


def _metadata_schema(source: Source) -> Schema | None:
    """The schema of `metadata`, which is the only field that all kinds have in common."""
    schema = source.schema(source.kind("", "ConfigMap"))
    return schema.only("metadata") if schema else None


def _expression_errors(path: FieldPath, selector: ResourceSelector, schema: Schema | None) -> Iterator[Problem]:
    group_by = selector.keep_newest.group_by if selector.keep_newest else None
    for field, text in ((("where",), selector.where), (("keepNewest", "groupBy"), group_by)):
        for mistake in mistakes(text, schema, grouping="groupBy" in field) if text else ():
            yield Problem((*path, *field), mistake)
