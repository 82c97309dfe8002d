"""Finds mistakes in an expression that is valid JMESPath, but does not mean what its author intended.

JMESPath reads an unquoted or double-quoted word as a field name, and a field that does not exist as null. So
`status.phase != "Running"` and `status.phse != 'Running'` are both true of every Pod.
"""

from collections.abc import Iterator

from cleaner.api.errors import did_you_mean
from cleaner.api.quantity import is_quantity, parse_quantity
from cleaner.api.times import parse_duration
from cleaner.kube.schema import Schema
from cleaner.selection import ordering
from cleaner.selection.expression import ExpressionError, Functions, Node, compile_pattern, parse

CONTEXT = "_context"
METADATA_FIELDS = frozenset({"apiVersion", "kind", "metadata"})
_ROOT_FIELDS = METADATA_FIELDS | {"spec", "status", "data", "type"}
_TEXT_ARGUMENT = {"contains": 1, "starts_with": 1, "ends_with": 1, "duration": 0, "regex_match": 0, "join": 0}
_CHAINS = ("subexpression", "pipe", "index_expression")
_PROJECTIONS = ("projection", "value_projection", "filter_projection")
_JUNCTIONS = ("or_expression", "and_expression")
_TESTS = ("comparator", "not_expression")
_JSON_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}
_ANY = Schema({}, {})
_CONTEXT_KEYS = ("pvc_is_not_mounted", "pvc_is_not_referenced")
_CONTEXT_SCHEMA = Schema({"type": "object", "properties": {key: {"type": "boolean"} for key in _CONTEXT_KEYS}}, {})


def mistakes(text: str, schema: Schema | None = None, *, grouping: bool = False) -> list[str]:
    """With `grouping` the expression gives a value, not true or false, so `test && 'a' || 'b'` is allowed."""
    try:
        tree = parse(text)
        if tree["type"] == "literal" and not isinstance(tree["value"], bool):
            return ["is a constant; remove the quotes around the whole expression"]
        found = [mistake for node in walk(tree) for mistake in _node_mistakes(node, grouping)]
        found = found or list(_quoted_paths(tree))
        found = found or [mistake for node in walk(tree) for mistake in ordering.mistakes_in(node)]
        if not (found or grouping) and _always_true(tree):
            return ["is true of everything, since a constant stands beside ||; compare, as in (x || 'a') == 'b'"]
        if not found and (schema or any(_word(node) == CONTEXT for node in walk(tree))):
            _resolve(tree, schema or _ANY, found, root=True)
    except ExpressionError as error:
        return [str(error)]
    except RecursionError:
        return ["is nested too deeply; simplify it"]
    return list(dict.fromkeys(found))


def _always_true(node: Node) -> bool:
    if node["type"] == "or_expression":
        return any(map(_always_true, _children(node)))
    return node["type"] == "literal" and bool(node["value"]) and node["value"] is not True


def root_fields(node: Node) -> set[str]:
    """The object's top-level fields that the expression reads; `*` if it may read any."""
    kind, children = node["type"], _children(node)
    if kind == "field":
        return {node["value"]}
    if kind in ("current", "identity"):
        return {"*"}
    if kind in _CHAINS or kind in _PROJECTIONS:
        return root_fields(children[0])
    return set() if kind == "expref" else {name for child in children for name in root_fields(child)}


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in _children(node):
        yield from walk(child)


def _children(node: Node) -> list[Node]:
    return [child for child in node["children"] if isinstance(child, dict)]


def _word(node: Node) -> str | None:
    return str(node["value"]) if node["type"] == "field" else None


def _meant_literal(word: str) -> str:
    literal = f"`{word.lower()}`" if word.lower() in ("true", "false", "null") or word.isdecimal() else f"'{word}'"
    return f"{word} is read as a field name; write {literal} for the value, or @.{word} for a field"


def _quoted_paths(tree: Node) -> Iterator[str]:
    for name in sorted(root_fields(tree)):
        if name.startswith(("metadata.", "spec.", "status.")):
            yield f'"{name}" is read as the name of one field; remove the double quotes around the path'


def _node_mistakes(node: Node, grouping: bool) -> Iterator[str]:
    children = _children(node)
    if node["type"] == "comparator":
        left, right = children
        types = left["type"], right["type"]
        if types == ("literal", "literal"):
            yield "compares two constants; remove the single quotes around the field's path"
        elif "literal" not in types:
            word = _word(right) or (None if _word(left) in _ROOT_FIELDS else _word(left))
            by_order = node["value"] not in ("eq", "ne") and word is not None and word.isidentifier()
            if word and not (by_order and types == ("field", "field")):
                yield _meant_literal(word)
    elif node["type"] in ("subexpression", *_PROJECTIONS) and _negates_first(node):
        yield "! applies to the first name alone, so this is always null; write !(a.b)"
    elif node["type"] == "function_expression":
        yield from _call_mistakes(node["value"], children)
    elif node["type"] == "pipe" and _pipes_a_test(*children):
        yield "a single | hands its left side's result to its right side; write || for or"
    elif node["type"] in _JUNCTIONS:
        left, right = children
        gives_value = grouping and node["type"] == "and_expression" and left["type"] != "literal"
        for child, other in () if gives_value else ((right, left), (left, right)):
            if _stands_alone(child, other):
                yield f"{child['value']!r} stands alone; repeat the field, as in x == 'a' || x == 'b'"
                return


def _stands_alone(node: Node, other: Node) -> bool:
    if node["type"] != "literal":
        return False
    if isinstance(node["value"], bool):
        return bool(other["type"] == "comparator")
    return other["type"] == "literal" or _is_test(other)


def _is_test(node: Node) -> bool:
    return node["type"] in _TESTS or (node["type"] in _JUNCTIONS and all(map(_is_test, _children(node))))


def _pipes_a_test(left: Node, right: Node) -> bool:
    while left["type"] == "pipe":
        left = left["children"][-1]
    # `(a || b) | length(@)` pipes a value with its default.
    return _is_test(left) or (left["type"] in _JUNCTIONS and root_fields(right) != {"*"})


def _is_constant(node: Node) -> bool:
    listed = node["type"] == "multi_select_list"
    return all(map(_is_constant, _children(node))) if listed else node["type"] == "literal"


def _negates_first(node: Node) -> bool:
    first = node["children"][0]
    return bool(first["type"] == "not_expression" or (first["type"] == "flatten" and _negates_first(first)))


def _call_mistakes(name: str, arguments: list[Node]) -> Iterator[str]:
    table = Functions.FUNCTION_TABLE
    if name not in table:
        hint = did_you_mean(name, table) or "; ours are age, duration, quantity and regex_match"
        yield f"there is no function {name}(){hint}"
        return
    signature = table[name]["signature"]
    if len(arguments) < len(signature) or (len(arguments) > len(signature) and not signature[-1].get("variadic")):
        yield f"{name}() takes {len(signature)} argument{'s' * (len(signature) > 1)}, not {len(arguments)}"
        return
    if name == "quantity":
        yield from _quantity_mistakes(arguments[0])
    elif name not in ("age", "duration") and all(map(_is_constant, arguments)):
        yield f"{name}() is given only constants; remove the single quotes around the field's path"
    if name not in _TEXT_ARGUMENT:
        return
    argument = arguments[_TEXT_ARGUMENT[name]]
    lists_choices = name == "contains" and arguments[0]["type"] in ("literal", "multi_select_list")
    words = _children(arguments[0]) if lists_choices else [argument]
    yield from (_meant_literal(word) for word in map(_word, words) if word)
    if name == "regex_match" and argument["type"] != "literal" and arguments[1]["type"] == "literal":
        yield "regex_match() takes the pattern first, then the text"
    elif argument["type"] == "literal" and argument["value"] == "" and name != "join":
        yield f"{name}() is given blank text, which everything matches; give it a value"
    elif argument["type"] == "literal" and name in ("duration", "regex_match"):
        try:
            (parse_duration if name == "duration" else compile_pattern)(str(argument["value"]))
        except ValueError as error:
            yield str(error)


def _quantity_mistakes(argument: Node) -> Iterator[str]:
    if (word := _word(argument)) and is_quantity(word):
        yield _meant_literal(word)
    elif argument["type"] == "literal":
        try:
            parse_quantity(str(argument["value"]))
        except ValueError as error:
            yield str(error)


def _resolve(node: Node, schema: Schema, found: list[str], *, root: bool = False) -> Schema:
    """The schema of what `node` gives. If that cannot be known, it is an open schema, which has every field."""
    kind, children = node["type"], _children(node)
    if kind == "field":
        name = node["value"]
        field = _CONTEXT_SCHEMA if root and name == CONTEXT else schema.field(name)
        if field is None and schema is _CONTEXT_SCHEMA:
            found.append(f"{CONTEXT} has no key {name}; it has {' and '.join(_CONTEXT_KEYS)}")
        elif field is None:
            hint = "; it is a list, so write [*] or [0] first" if schema.type == "array" else ""
            found.append(f"{name} is not a field of this kind there{hint or did_you_mean(name, schema.fields)}")
        return field or _ANY
    if kind in _CHAINS:
        for child in children:
            schema, root = _resolve(child, schema, found, root=root), root and child["type"] == "current"
        return schema
    if kind in _PROJECTIONS:
        base = _resolve(children[0], schema, found, root=root)
        item = _ANY if kind == "value_projection" else base.items
        if kind == "filter_projection":
            _resolve(children[2], item, found)
        return _resolve(children[1], item, found).listed()
    if kind in ("identity", "current", "slice"):
        return schema
    if kind == "index":
        return schema.items
    if kind == "expref":
        return _ANY
    results = [_resolve(child, schema, found, root=root) for child in children]
    if kind == "comparator":
        found += _type_clashes(children, results)
    if kind == "flatten":
        return results[0].items if results[0].items.type == "array" else results[0]
    return _ANY


def _type_clashes(operands: list[Node], schemas: list[Schema]) -> Iterator[str]:
    for operand, other in zip(operands, reversed(schemas), strict=True):
        given = _JSON_TYPES.get(type(operand["value"])) if operand["type"] == "literal" else None
        wanted = "number" if other.type == "integer" else other.type
        if (given == "array" or operand["type"] == "multi_select_list") and wanted not in (None, "array"):
            yield f"compares a field of type {wanted} with a list; write contains(['a', 'b'], x)"
        elif given and wanted and given != wanted:
            forms = "write text as 'text', and numbers and booleans as `0` and `true`"
            yield f"compares a field of type {wanted} with the {given} {operand['value']!r}; {forms}"
