"""Lets code walk a kind's OpenAPI v3 schema field by field."""

from __future__ import annotations

from typing import Any

from cleaner.api.objects import Kind, Obj

_UNUSED_KEYWORDS = ("description", "default")


class Schema:
    def __init__(self, node: Obj, definitions: Obj) -> None:
        while reference := node.get("$ref") or (node.get("allOf") or [{}])[0].get("$ref"):
            node = definitions.get(reference.rpartition("/")[2], {})
        self._node, self._definitions = node, definitions

    @property
    def type(self) -> str | None:
        """None when several types are allowed."""
        return None if self._node.get("format") == "int-or-string" else self._node.get("type")

    @property
    def fields(self) -> list[str]:
        return list(self._node.get("properties", ()))

    @property
    def items(self) -> Schema:
        return Schema(self._node.get("items", {}), self._definitions)

    def listed(self) -> Schema:
        """A list of these."""
        return Schema({"type": "array", "items": self._node}, self._definitions)

    def only(self, name: str) -> Schema:
        """A schema that knows this one field, and is open to all others."""
        node = {"properties": {name: self._node["properties"][name]}, "additionalProperties": True}
        return Schema(node, self._definitions)

    def field(self, name: str) -> Schema | None:
        """None if no object can have this field. An open schema has every field."""
        if name in self._node.get("properties", ()):
            return Schema(self._node["properties"][name], self._definitions)
        if isinstance(values := self._node.get("additionalProperties"), dict):
            return Schema(values, self._definitions)
        closed = self.type not in (None, "object") or bool(self.fields)
        is_open = not closed or self._node.get("x-kubernetes-preserve-unknown-fields") or values
        return Schema({}, {}) if is_open else None


def definitions_of(document: Obj) -> Obj:
    """The schemas of an OpenAPI document, without the prose that is most of their size."""
    return {name: _lean(node) for name, node in document.get("components", {}).get("schemas", {}).items()}


def schema_of(kind: Kind, definitions: Obj) -> Schema | None:
    wanted = {"group": kind.group, "version": kind.version, "kind": kind.kind}
    nodes = (node for node in definitions.values() if wanted in node.get("x-kubernetes-group-version-kind", ()))
    return next((Schema(node, definitions) for node in nodes), None)


def _lean(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return {
        key: {name: _lean(child) for name, child in value.items()} if key == "properties" else _lean(value)
        for key, value in node.items()
        if key not in _UNUSED_KEYWORDS
    }
