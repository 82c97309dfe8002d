"""Reads and writes YAML and JSON. Every file that users write comes in through here."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import yaml
from yaml.parser import ParserError
from yaml.scanner import ScannerError

from cleaner.api import yaml_values
from cleaner.api.errors import BadInput, FieldPath, Problem
from cleaner.api.text import plain

MIB = 1 << 20
MAX_BYTES = 8 * MIB
MAX_DEPTH = yaml_values.MAX_DEPTH
MAX_ALIASED_VALUES = yaml_values.MAX_ALIASED_VALUES
SUFFIXES = (".yaml", ".yml", ".json")
_NOT_BLANK = re.compile(r"\S")
# Hints for common pasting and editing mistakes, looked for on the line of a syntax error and the one before.
_HINTS = {
    r"^ *\t": "; indent with spaces, not tabs",
    r"^```": "; remove the ``` lines around it",
    r"\xa0": "; replace the no-break spaces on this line or the one before with plain ones",
}


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Go's YAML reads y, n, 1e3 and 0o7 as booleans and numbers, where Python's sees text.
        quoted = re.fullmatch(r"[yYnN]|[-+]?(0[oOxXbB]\w+|[\d_.]+([eE][-+]?\d+)?)", text)
        return self.represent_scalar(f"{yaml_values.TAG}str", text, "|" if "\n" in text else '"' if quoted else None)


_Dumper.add_representer(str, _Dumper.represent_text)


@dataclass(frozen=True, slots=True)
class Document:
    value: Any
    file: str
    node: yaml.Node | None = None

    def locate(self, path: FieldPath = ()) -> str:
        """`file:line` of a field, or of its nearest parent that is there."""
        node = self.node
        if node is None:
            return self.file
        line = node.start_mark.line
        for step in path:
            found = _child(node, step)
            if found is None:
                break
            line, node = found[0].start_mark.line, found[1]
        return f"{self.file}:{line + 1}"

    def located(self, problems: Iterable[Problem]) -> list[str]:
        return [plain(f"{self.locate(problem.path)} {problem}") for problem in problems]

    def part(self, path: FieldPath) -> list["Document"]:
        """A field that holds a manifest, read as if it were a file. A List becomes its items."""
        value, node = self.value, self.node
        for step in path:
            found = _child(node, step) if node else None
            value, node = value[step], found[1] if found else None
        return list(_items(Document(value, self.file, node)))


def files_in(path: Path) -> list[Path]:
    """A folder's YAML and JSON files at any depth, or else the path itself."""
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES and file.is_file())


def read_documents(path: Path, *, max_bytes: int = MAX_BYTES, lines: bool = True) -> list[Document]:
    """Reads a file, a folder or standard input (`-`). Empty documents are dropped, and Lists become their items."""
    if path.is_dir():
        return [one for file in files_in(path) for one in read_documents(file, max_bytes=max_bytes, lines=lines)]
    name = "<stdin>" if str(path) == "-" else str(path)
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise BadInput(f"{name}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise BadInput(f"{name}: larger than {max_bytes // MIB} MiB; split it into several files")
    text = _decode(data, name)
    del data  # A dump can be large.
    documents = parse_documents(text, name, lines=lines, for_kubectl=True)
    return [item for document in documents for item in _items(document)]


def parse_documents(text: str, name: str, *, lines: bool = True, for_kubectl: bool = False) -> list[Document]:
    """Without `lines`, JSON takes a much faster path and no document can say where a field is."""
    if not lines:
        try:
            value = orjson.loads(text)
        except orjson.JSONDecodeError:
            pass
        else:
            _check_depth(value, name)
            return [Document(value, name)]
    try:
        values = list(yaml_values.values_in(text, for_kubectl=for_kubectl))
        nodes = list(yaml.compose_all(text, yaml.CSafeLoader)) if lines else [None] * len(values)
    except yaml.MarkedYAMLError as error:
        if for_kubectl and isinstance(error, ScannerError | ParserError) and (stream := _json_stream(text, name)):
            return stream
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        near = "\n".join(text.split("\n")[max(0, line - 2) : line])
        hint = next((hint for sign, hint in _HINTS.items() if re.search(sign, near, re.MULTILINE)), "")
        raise BadInput(f"{name}:{line} cannot be read as YAML: {error.problem}{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise BadInput(f"{name}:{line} has a control character; remove it") from None
    return [Document(value, name, node) for value, node in zip(values, nodes, strict=True) if value is not None]


def to_yaml(documents: Iterable[Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)


def _decode(data: bytes, name: str) -> str:
    try:
        # Concatenated files have a byte order mark at the start of each part.
        return data.decode(json.detect_encoding(data)).removeprefix("\ufeff").replace("\n\ufeff", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        encoding = error.encoding.upper()
        raise BadInput(f"{name}:{line} is not {encoding} text; save the file as UTF-8") from None


def _json_stream(text: str, name: str) -> list[Document] | None:
    """JSON objects one after another, as jq prints them, are not YAML. Nor is JSON's escape for an emoji."""
    found, position, decoder = [], 0, json.JSONDecoder()
    try:
        while start := _NOT_BLANK.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            found.append(Document(orjson.loads(text[start.start() : position]), name))
            _check_depth(value, name)
    except (ValueError, RecursionError):
        return None
    return found


def _check_depth(value: Any, name: str) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        groups = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [child for group in groups for child in group if isinstance(child, dict | list)]
    if level:
        raise BadInput(f"{name}: nested deeper than {MAX_DEPTH} levels")


def _child(node: yaml.Node, step: str | int) -> tuple[yaml.Node, yaml.Node] | None:
    if isinstance(node, yaml.MappingNode):
        return next(((key, value) for key, value in node.value if key.value == step), None)
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
        return node.value[step], node.value[step]
    return None


def _items(document: Document) -> Iterator[Document]:
    value, node = document.value, document.node
    inherited = {}
    if isinstance(value, dict) and str(value.get("kind")).endswith("List") and "items" in value:
        if value["kind"] != "List":
            inherited = {"apiVersion": value.get("apiVersion"), "kind": value["kind"].removesuffix("List")}
        found = _child(node, "items") if node else None
        value, node = value["items"] or [], found[1] if found else None
    if not isinstance(value, list):
        yield Document(value, document.file, node)
        return
    for index, item in enumerate(value):
        child = _child(node, index) if node else None
        item = inherited | item if isinstance(item, dict) else item
        yield from _items(Document(item, document.file, child[1] if child else None))
