"""Warns of selectors that are valid, but match or limit something other than they seem to."""

import re
from collections.abc import Iterator

from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import Problem
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.selectors import Requirement, parse_fields
from cleaner.selection.check import selectors_of
from cleaner.selection.expression import Node, parse
from cleaner.selection.fields_read import fields_read

_SET_BY_DELETION = {"metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds"}
_LUA_READS_DELETION = re.compile(r"""\bdeletion(Timestamp|GracePeriodSeconds)\b(?!["'\]\s]*==\s*nil)""")
_TERMINATING = "Terminating"


def surprises(cleaner: Cleaner) -> Iterator[Problem]:
    limit, script = cleaner.spec.blast_radius_limit, cleaner.spec.resource_policy_set.aggregated_selection
    selectors = list(selectors_of(cleaner))
    for path, selector in selectors:
        if selector.exclude_deleted and (field := _field_on_terminating(selector)):
            message = "tests whether an object is terminating, but those are left out; set excludeDeleted: false"
            yield Problem((*path, field), message)
    if _script_reads_deletion(script) and all(selector.exclude_deleted for _, selector in selectors):
        message = "tests whether an object is terminating, but those are left out; set excludeDeleted: false"
        yield Problem(("spec", "resourcePolicySet", "aggregatedSelection"), f"{message} in a selector")
    if limit and limit.max_percentage is not None and any(selector.labels for _, selector in selectors):
        yield Problem(
            ("spec", "blastRadiusLimit", "maxPercentage"),
            "is a share of the objects before the label filters, so it lets more through than in k8s-cleaner, "
            "which counts after them; lower it, or set maxCount",
        )


def _field_on_terminating(selector: ResourceSelector) -> str | None:
    is_namespace = selector.kind in ("Namespace", "*")
    if selector.where and _seeks_terminating(parse(selector.where), is_namespace):
        return "where"
    if _script_reads_deletion(selector.evaluate):
        return "evaluate"
    fields = parse_fields(selector.field_selector) if selector.field_selector else ()
    return "fieldSelector" if Requirement("status.phase", "in", (_TERMINATING,)) in fields else None


def _script_reads_deletion(script: str | None) -> bool:
    return _LUA_READS_DELETION.search(re.sub(r"--.*", "", script or "")) is not None


def _seeks_terminating(node: Node, is_namespace: bool, negated: bool = False) -> bool:
    """A test that an object is not terminating only repeats the default, and is no surprise."""
    kind, children = node["type"], node["children"]
    if kind in ("not_expression", "and_expression", "or_expression"):
        negated ^= kind == "not_expression"
        return any(_seeks_terminating(child, is_namespace, negated) for child in children)
    reads = fields_read(node)
    if kind == "comparator" and node["value"] in ("eq", "ne"):
        literals = [child["value"] for child in children if child["type"] == "literal"]
        equal = bool(node["value"] == "eq") != negated
        if literals == [None] and reads & _SET_BY_DELETION:
            return not equal
        if literals == [_TERMINATING] and is_namespace and "status.phase" in reads:
            return equal
    elif kind == "subexpression" and negated:
        return False
    return bool(reads & _SET_BY_DELETION)
