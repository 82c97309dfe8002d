"""Reads a kube-janitor rules file, or the ConfigMap that holds one. It refuses what kube-janitor would refuse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from cleaner.api.documents import Document, parse_documents, read_documents
from cleaner.api.errors import BadInput, FieldPath, dotted
from cleaner.api.text import plain
from cleaner.api.times import parse_duration
from cleaner.kube_janitor.terms import with_null_literals
from cleaner.selection.expression import ExpressionError, parse

MAX_RULES = 200
MAX_RESOURCES = 90
FOREVER = timedelta.max
_FIELDS = ("id", "resources", "jmespath", "ttl")
_RULES_KEY = re.compile(r"""\brules["']? *:""")


@dataclass(frozen=True)
class Rule:
    id: str
    resources: tuple[str, ...]
    expression: str
    ttl: str
    lifetime: timedelta
    other_fields: tuple[str, ...]


def read_rules(path: Path) -> list[Rule]:
    found = [rules for document in read_documents(path) for rules in _rules_files(document)]
    if not found:
        raise BadInput(f"there are no rules in {path}; give a file with a top-level `rules` list, or its ConfigMap")
    if len(found) > 1:
        places = ", ".join(plain(document.locate()) for document in found[:5])
        raise BadInput(f"there are several sets of rules ({places}); give only the one that kube-janitor reads")
    document = found[0]
    entries = document.value["rules"]
    if not isinstance(entries, list):
        raise _refusal(document, ("rules",), f"must be a list of rules, each with {', '.join(_FIELDS)}")
    if len(entries) > MAX_RULES:
        raise _refusal(document, ("rules",), f"has more than {MAX_RULES} rules; merge some")
    return [_rule(document, index) for index in range(len(entries))]


def _rules_files(document: Document) -> Iterator[Document]:
    value = document.value
    if not isinstance(value, dict):
        return
    # A Role has `rules` too.
    if "rules" in value and "kind" not in value:
        yield document
    elif value.get("kind") == "ConfigMap" and isinstance(value.get("data"), dict):
        for key, text in value["data"].items():
            if isinstance(text, str) and _RULES_KEY.search(text):
                inner = parse_documents(text, f"{document.file}[{plain(key, 100)}]")
                yield from (one for one in inner if isinstance(one.value, dict) and "rules" in one.value)


def _rule(document: Document, index: int) -> Rule:
    entry = document.value["rules"][index]

    def refusal(field: str, message: str) -> BadInput:
        return _refusal(document, ("rules", index, field), message)

    if not isinstance(entry, dict):
        raise _refusal(document, ("rules", index), f"must be a map with {', '.join(_FIELDS)}")
    for field in _FIELDS:
        if entry.get(field) in (None, ""):
            raise refusal(field, "is required; add it")
    name, resources, expression, ttl = (entry[field] for field in _FIELDS)
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9-]*", name):
        raise refusal("id", "must start with a letter, and have only lower-case letters, digits and '-'")
    resources = [resources] if resources == "*" else resources
    if not isinstance(resources, list) or not all(isinstance(resource, str) for resource in resources):
        raise refusal("resources", 'must be a list of plural names, such as [deployments] or ["*"]')
    if len(resources) > MAX_RESOURCES:
        raise refusal("resources", f"has more than {MAX_RESOURCES} names; split the rule")
    if not isinstance(expression, str):
        raise refusal("jmespath", "must be text; put it in quotes")
    try:
        parse(expression)
    except ExpressionError as error:
        raise refusal("jmespath", str(error)) from None
    try:
        lifetime = _lifetime(str(ttl))
    except ValueError as error:
        raise refusal("ttl", str(error)) from None
    others = tuple(field for field in entry if field not in _FIELDS)
    return Rule(name, tuple(dict.fromkeys(resources)), with_null_literals(expression.strip()), ttl, lifetime, others)


def _lifetime(ttl: str) -> timedelta:
    if ttl.lower() == "forever":
        return FOREVER
    if not re.fullmatch(r"[0-9]+[smhdw]", ttl):
        raise ValueError(f"{ttl[:50]!r} is not a TTL; write digits and one of s, m, h, d, w, as in 7d, or forever")
    return parse_duration(ttl) or FOREVER


def _refusal(document: Document, path: FieldPath, message: str) -> BadInput:
    return BadInput(plain(f"{document.locate(path)} {dotted(path)}: {message}"))
