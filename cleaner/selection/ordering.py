"""Refuses to order amounts as text, where '8Gi' comes after '50Gi' and '9' after '10'.

`mistakes_in` checks the expression alone, and `is_misordered` checks an object's values during a run. Other text, such
as names and RFC 3339 times, keeps its alphabetical order.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from cleaner.api.quantity import is_quantity

Node = dict[str, Any]
ORDER_OPERATORS = frozenset({"lt", "lte", "gt", "gte"})
ADVICE = "put each value in quantity(), as in quantity(x) > quantity('50Gi'), or in duration() if it is a duration"
# Durations, and the usual misspellings of a quantity, such as 50GB.
_NEAR_QUANTITY = re.compile(r"[0-9]+(\.[0-9]+)? ?([kmgtpeKMGTPE][iI]?[bB]?|[bB])|([0-9]+[smhdw])+")
_QUANTITY_FIELD = re.compile(
    r"(.*\.)?(resources\.(requests|limits)|(spec|status)\.(capacity|allocatable))\.(cpu|memory|(ephemeral-)?storage)"
)
_NUMBER_FUNCTIONS = ("quantity", "age", "duration")


def is_misordered(values: Sequence[object]) -> bool:
    """Plain digits pass if their order as text is their order as numbers, as for dates and Unix times."""
    amounts = [value for value in values if isinstance(value, str) and _is_amount(value)]
    if amounts and any(isinstance(value, int | float) for value in values):
        return True
    if len(amounts) > 1 and all(text.isdecimal() for text in amounts):
        return any(int(low) >= int(high) for low, high in pairwise(sorted(set(amounts))))
    return len(amounts) > 1


def gives_number(node: Node) -> bool:
    return node["type"] == "function_expression" and node["value"] in _NUMBER_FUNCTIONS


def mistakes_in(node: Node) -> Iterator[str]:
    """Of this one node, without its descendants."""
    if node["type"] == "comparator":
        left, right = node["children"]
        for operand, other in ((right, left), (left, right)):
            if message := _comparison_mistake(operand, other, node["value"] in ORDER_OPERATORS):
                yield message
                return
    elif node["type"] == "function_expression" and node["children"]:
        name, key = node["value"], node["children"][-1]
        if name in ("sort_by", "min_by", "max_by") and _is_quantity_field(key):
            yield f"{name}() would order quantities as text, where 8Gi is more than 50Gi; write &quantity(x)"
        elif name in ("sort", "min", "max") and _is_quantity_field(key):
            yield f"{name}() would order quantities as text, where 8Gi is more than 50Gi; write list[].quantity(x)"


def _comparison_mistake(operand: Node, other: Node, ordering: bool) -> str | None:
    text = operand["value"] if operand["type"] == "literal" and isinstance(operand["value"], str) else None
    if text is not None and gives_number(other):
        function = "quantity" if other["value"] == "quantity" else "duration"
        return f"compares the number that {other['value']}() gives with the text {text!r}; write {function}({text!r})"
    if ordering and text is not None and _is_amount(text) and not text.isdecimal():
        return f"compares with {text!r} as text, where '8' is more than '50'; {ADVICE}"
    if not ordering and gives_number(other) and _is_quantity_field(operand):
        return f"compares the text in {_path(operand)} with a number, which it never equals; {ADVICE}"
    # In a custom resource such a field may hold a plain number.
    is_number = other["type"] == "literal" and isinstance(other["value"], int | float)
    if ordering and _is_quantity_field(operand) and not is_number:
        return f"compares the quantity {_path(operand)} as text, where 8Gi is more than 50Gi; {ADVICE}"
    return None


def _is_amount(text: str) -> bool:
    return is_quantity(text) or _NEAR_QUANTITY.fullmatch(text) is not None


def _is_quantity_field(node: Node) -> bool:
    return _QUANTITY_FIELD.fullmatch(_path(node)) is not None


def _path(node: Node) -> str:
    """The field names that lead to the node's value, joined by dots. A computed step is `?`."""
    kind = node["type"]
    if kind == "field":
        return str(node["value"])
    if kind in ("identity", "current", "index", "slice"):
        return ""
    if kind in ("subexpression", "index_expression", "projection", "filter_projection", "flatten", "pipe", "expref"):
        steps = node["children"][:2] if kind == "filter_projection" else node["children"]
        return ".".join(filter(None, map(_path, steps)))
    return "?"
