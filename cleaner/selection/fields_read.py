"""Lists the fields of an object that a JMESPath expression reads, as paths such as `spec.containers.image`."""

from cleaner.selection.expression import Node, parse

_CHAINS = ("subexpression", "pipe", "index_expression", "projection", "flatten")


def fields_read(expression: str | Node) -> set[str]:
    """List indexes are left out of a path. Fields of a computed value, such as a function's result, are not listed."""
    found: set[str] = set()
    _follow(parse(expression) if isinstance(expression, str) else expression, (), found)
    return found


def _follow(node: Node, base: tuple[str, ...] | None, found: set[str]) -> tuple[str, ...] | None:
    """Gives the path of the node's value, or None if it is computed."""
    kind, children = node["type"], [child for child in node["children"] if isinstance(child, dict)]
    if base is None or kind == "expref":
        return None
    if kind == "field":
        found.add(".".join(path := (*base, node["value"])))
        return path
    if kind in ("identity", "current", "index", "slice"):
        return base
    if kind == "filter_projection":
        items = _follow(children[0], base, found)
        _follow(children[2], items, found)
        return _follow(children[1], items, found)
    if kind in _CHAINS:
        for child in children:
            base = _follow(child, base, found)
        return base
    results = [_follow(child, base, found) for child in children[: 1 if kind == "value_projection" else None]]
    # The kube-janitor import writes `not_null(@) | …`.
    return results[0] if results and kind == "function_expression" and node["value"] == "not_null" else None
