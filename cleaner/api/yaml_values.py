"""Builds plain values from libyaml's events, as kubectl reads them, and within limits on nesting and aliases.

PyYAML's own loader first builds a node for every value, which takes sixty times the file's size in memory.
"""

from collections.abc import Callable, Iterator
from sys import intern
from typing import Any

import yaml

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 100_000
TAG = "tag:yaml.org,2002:"
_SHARED_LENGTH, _SHARED_SCALARS = 80, 50_000


class _Loader(yaml.CSafeLoader):
    """Dates, `=` and 12:30 stay text."""

    def construct_number(self, node: yaml.ScalarNode) -> Any:
        if ":" in node.value:
            return node.value
        try:
            return self.construct_yaml_int(node) if node.tag.endswith("int") else self.construct_yaml_float(node)
        except (ValueError, IndexError):
            raise _refusal("this is not a number; put it in quotes", node.start_mark) from None

    def construct_boolean(self, node: yaml.ScalarNode) -> bool:
        if node.value.lower() not in self.bool_values:
            raise _refusal("this is neither true nor false", node.start_mark)
        return self.construct_yaml_bool(node)


for _name in ("timestamp", "value", "binary", "merge"):
    _Loader.add_constructor(TAG + _name, lambda loader, node: node.value)
for _name in ("int", "float"):
    _Loader.add_constructor(TAG + _name, _Loader.construct_number)
_Loader.add_constructor(TAG + "bool", _Loader.construct_boolean)


def values_in(text: str, *, for_kubectl: bool = False) -> Iterator[Any]:
    """One for each document. Every key is text. Raises PyYAML's errors.

    `for_kubectl` is for a file that kubectl reads too, which must not mean one thing here and another in the cluster.
    """
    return _Builder(_Loader(text), for_kubectl).documents()


class _Builder:
    def __init__(self, loader: _Loader, for_kubectl: bool) -> None:
        self._loader, self._for_kubectl = loader, for_kubectl
        self._next: Callable[[], Any] = loader.get_event
        self._scalars: dict[str, Any] = {}  # Most plain values of a dump occur many times.
        self._anchors: dict[str, tuple[Any, int]] = {}  # Each with the number of values in it.
        self._built = self._aliased = 0

    def documents(self) -> Iterator[Any]:
        while event := self._next():
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors = {}
                yield self._value(self._next(), 1)

    def _value(self, event: Any, depth: int) -> Any:
        self._built += 1
        if type(event) is yaml.AliasEvent:
            return self._alias(event)
        if event.anchor is None:
            return self._scalar(event) if type(event) is yaml.ScalarEvent else self._collection(event, depth)
        before = self._built - 1
        self._anchors[event.anchor] = None, MAX_ALIASED_VALUES + 1  # An alias to what is still open is a loop.
        value = self._scalar(event) if type(event) is yaml.ScalarEvent else self._collection(event, depth)
        self._anchors[event.anchor] = value, self._built - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _refusal(
                f"*{event.anchor} names no anchor before it; put it in quotes if it is text", event.start_mark
            )
        value, size = self._anchors[event.anchor]
        self._built += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise _refusal(f"aliases expand to more than {MAX_ALIASED_VALUES:,} values", event.start_mark)
        return value

    def _scalar(self, event: Any) -> Any:
        text = event.value
        if event.tag not in (None, "!"):
            return self._construct(event.tag, event)
        if not event.implicit[0]:
            return text
        if text in self._scalars:
            return self._scalars[text]
        value = self._construct(self._loader.resolve(yaml.ScalarNode, text, event.implicit), event)  # type: ignore[no-untyped-call]
        if len(text) <= _SHARED_LENGTH and len(self._scalars) < _SHARED_SCALARS:
            self._scalars[text] = value
        return value

    def _construct(self, tag: str, event: Any) -> Any:
        if tag == f"{TAG}str":
            return event.value
        node = yaml.ScalarNode(tag, event.value, event.start_mark)
        if not self._for_kubectl:
            return self._loader.construct_document(node)
        if tag == f"{TAG}binary":
            return self._loader.construct_yaml_binary(node).decode(errors="replace")
        value = self._loader.construct_document(node)
        if isinstance(value, int) and not -(1 << 63) <= value < 1 << 63:
            if value.bit_length() > 1000:
                raise _refusal("this number is too large; put it in quotes", event.start_mark)
            return float(value)
        return value

    def _collection(self, start: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise _refusal(f"nested deeper than {MAX_DEPTH} levels", start.start_mark)
        is_map = type(start) is yaml.MappingStartEvent
        if start.tag not in (None, "!", f"{TAG}map" if is_map else f"{TAG}seq"):
            raise _refusal(f"the tag {start.tag} is not known; remove it", start.start_mark)
        if is_map:
            return self._map(depth + 1)
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._value(event, depth + 1))
        return items

    def _map(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, depth)
            if key == "<<" and type(event) is yaml.ScalarEvent and event.implicit[0]:
                more = self._merged(self._next(), depth)
                # kubectl lets the merge win, and the YAML standard lets the key win.
                if self._for_kubectl and (twice := [name for name in more if own.get(name, more[name]) != more[name]]):
                    problem = f"kubectl lets this << override {twice[0]}, which comes before it; put the << first"
                    raise _refusal(problem, event.start_mark)
                merged |= more
            elif key in own:
                raise _refusal(f"{key} is given twice; keep one, or part documents with ---", event.start_mark)
            else:
                own[key] = self._value(self._next(), depth)
        return merged | own if merged else own

    def _key(self, event: Any, depth: int) -> str:
        if type(event) is yaml.ScalarEvent:
            self._built += 1
            if event.anchor:
                self._anchors[event.anchor] = event.value, 1
            return intern(event.value)
        if not isinstance(key := self._value(event, depth), str):
            raise _refusal("a key must be text; is this a template that was not rendered?", event.start_mark)
        return key

    def _merged(self, event: Any, depth: int) -> dict[str, Any]:
        value = self._value(event, depth)
        maps = value if isinstance(value, list) else [value]
        if not all(isinstance(each, dict) for each in maps):
            raise _refusal("<< takes a map, or a list of maps", event.start_mark)
        return {key: item for each in reversed(maps) for key, item in each.items()}


def _refusal(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
