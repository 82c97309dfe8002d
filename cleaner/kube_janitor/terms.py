"""Builds the JMESPath terms that make up an imported `where`."""

from collections.abc import Iterable

from jmespath.lexer import Lexer

from cleaner.api.catalog import built_in
from cleaner.selection.expression import Node, parse
from cleaner.selection.expression_check import CONTEXT, walk
from cleaner.selection.fields_read import fields_read

TRUE, FALSE = "`true`", "`false`"
_NEVER_NUMBERS = frozenset({"comparator", "not_expression", "filter_projection", "projection", "value_projection"})
_TESTS = frozenset({"contains", "starts_with", "ends_with"})


def all_of(terms: Iterable[str], glue: str = " && ") -> str:
    terms = [term for term in dict.fromkeys(terms) if term != TRUE]
    if FALSE in terms or len(terms) < 2:
        return FALSE if FALSE in terms else "".join(terms) or TRUE
    return glue.join(f"({term})" if parse(term)["type"] in ("or_expression", "pipe") else term for term in terms)


def negated(term: str) -> str:
    return {TRUE: FALSE, FALSE: TRUE}.get(term, f"!({term})")


def as_test(expression: str) -> str:
    """Makes the expression a test as in kube-janitor, where a result of 0 is false. For && and !, 0 is true."""
    tree = parse(expression)
    if tree["type"] == "literal":
        return TRUE if tree["value"] else FALSE
    return all_of([f"not_null({expression}) != `0`", expression]) if _may_be_number(tree) else expression


def unchecked(expression: str) -> str:
    """Turns off the check of field names, which stops at a function. A field that the kind lacks is then null."""
    return f"not_null(@) | {expression}"


def kind_among(names: Iterable[str]) -> str:
    quoted = [f"'{name}'" for name in dict.fromkeys(names)]
    if len(quoted) < 2:
        return f"kind == {quoted[0]}" if quoted else FALSE
    return f"contains([{', '.join(quoted)}], kind)"


def is_custom() -> str:
    versions = sorted({f"'{kind.api_version}'" for kind in built_in().preferred() if kind.namespaced})
    return f"!contains([{', '.join(versions)}], apiVersion)"


def younger_than(ttl: str, deployment_time: str | None) -> str:
    """`deployment_time` is the annotation that restarts a TTL, if there is one."""
    created = f"age(metadata.creationTimestamp) <= duration('{ttl}')"
    return f"{created} || {deployed_within(ttl, deployment_time)}" if deployment_time else created


def deployed_within(ttl: str, annotation: str) -> str:
    value = f'metadata.annotations."{annotation}"'
    return f"{value} != `null` && age({value}) <= duration('{ttl}')"


def with_null_literals(expression: str) -> str:
    """Rewrites `x == null`. It reads a field named null, which is missing, and so it does what its author meant."""
    tokens = list(Lexer().tokenize(expression))
    for index in reversed(range(len(tokens) - 1)):
        token, following = tokens[index], tokens[index + 1]
        before, after = tokens[index - 1]["type"] if index else None, following["type"]
        is_word = token["type"] in ("unquoted_identifier", "quoted_identifier") and token["value"] == "null"
        in_path = before == "dot" or after in ("dot", "lbracket", "flatten", "filter", "lparen")
        if is_word and not in_path and {before, after} & {"eq", "ne"}:
            length = len("null") if token["type"] == "unquoted_identifier" else len('"null"')
            expression = f"{expression[: token['start']]}`null`{expression[token['start'] + length :]}"
    return expression


def type_fields_read(expression: str) -> list[str]:
    return sorted(fields_read(expression) & {"kind", "apiVersion"})


def reads_context(expression: str) -> bool:
    return any(node.get("value") == CONTEXT for node in walk(parse(expression)))


def _may_be_number(node: Node) -> bool:
    kind, children = node["type"], node["children"]
    if kind == "or_expression":
        return any(map(_may_be_number, children))
    if kind in ("and_expression", "pipe"):
        return _may_be_number(children[-1])
    if kind == "function_expression":
        return node["value"] not in _TESTS
    if kind == "subexpression":
        path = [child.get("value") for child in children]
        return not (path[0] == CONTEXT or path[-2] in ("labels", "annotations") or path[-1] in ("name", "namespace"))
    return kind not in _NEVER_NUMBERS
