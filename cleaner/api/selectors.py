"""Parses and evaluates Kubernetes label and field selectors, so that they can be used without a server."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:[a-z0-9](?:[-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_NAME}"
_TERM = re.compile(
    rf"\s*(?:(?P<absent>!)\s*(?P<lone>{_KEY})|(?P<key>{_KEY})"
    rf"(?:\s*(?P<op>==|=|!=|<|>)\s*(?P<value>{_NAME})|\s+(?P<set>in|notin)\s*\((?P<values>[^()]*)\))?)\s*(?P<end>,|$)"
)
_FIELD_TERM = re.compile(r"\s*([A-Za-z][\w.]*)\s*(==|=|!=)\s*((?:[^\\,=]|\\[\\,=])+)")

Operator = Literal["in", "notin", "exists", "absent", "<", ">"]
_OPERATORS: dict[str, Operator] = {"=": "in", "==": "in", "in": "in", "!=": "notin", "notin": "notin"}
_OPERATORS |= {"<": "<", ">": ">"}


@dataclass(frozen=True, slots=True)
class Requirement:
    key: str
    operator: Operator
    values: tuple[str, ...] = ()

    def holds(self, value: str | None) -> bool:
        match self.operator:
            case "in":
                return value in self.values
            case "notin":
                return value not in self.values
            case "exists":
                return value is not None
            case "absent":
                return value is None
        if value is None or not value.isdecimal():
            return False
        return int(value) < int(self.values[0]) if self.operator == "<" else int(value) > int(self.values[0])

    def __str__(self) -> str:
        match self.operator:
            case "exists":
                return self.key
            case "absent":
                return f"!{self.key}"
            case "<" | ">":
                return f"{self.key}{self.operator}{self.values[0]}"
        return f"{self.key} {self.operator} ({','.join(self.values)})"


def name_is(name: str) -> Requirement:
    """The field selector for one object."""
    return Requirement("metadata.name", "in", (name,))


def check_label_key(key: str) -> str:
    if not re.fullmatch(_KEY, key):
        raise ValueError(f"{key!r} is not a label or annotation key; write one such as app or example.com/tier")
    return key


def check_label_value(value: str) -> str:
    if not re.fullmatch(_NAME, value):
        raise ValueError(f"{value!r} is not a label value; use at most 63 letters, digits, '-', '_' and '.'")
    return value


def parse_labels(text: str) -> tuple[Requirement, ...]:
    """Refuses a blank value (`tier!=`), since that is what an unset template variable leaves."""
    requirements, position = [], 0
    while True:
        term = _TERM.match(text, position)
        if term is None:
            raise ValueError(
                f"cannot read {text[position:].strip()!r} in the label selector {text!r}; "
                "write terms such as app=shop, tier!=db, env in (dev,test) or !keep, with no blank value"
            )
        requirements.append(_requirement(term))
        if not term["end"]:
            return tuple(requirements)
        position = term.end()


def _requirement(term: re.Match[str]) -> Requirement:
    if term["absent"]:
        return Requirement(term["lone"], "absent")
    if term["set"]:
        values = tuple(check_label_value(value.strip()) for value in term["values"].split(","))
        return Requirement(term["key"], _OPERATORS[term["set"]], values)
    if not term["op"]:
        return Requirement(term["key"], "exists")
    if term["op"] in "<>" and not term["value"].isdecimal():
        raise ValueError(f"{term['op']} needs a whole number, not {term['value']!r}")
    return Requirement(term["key"], _OPERATORS[term["op"]], (term["value"],))


def labels_match(requirements: tuple[Requirement, ...], labels: Mapping[str, str]) -> bool:
    return all(requirement.holds(labels.get(requirement.key)) for requirement in requirements)


def parse_fields(text: str) -> tuple[Requirement, ...]:
    requirements = []
    for part in re.split(r"(?<!\\),", text):
        term = _FIELD_TERM.fullmatch(part)
        if term is None or not term[3].strip():
            raise ValueError(
                f"cannot read {part.strip()!r} in the field selector {text!r}; "
                "write terms such as status.phase=Failed or metadata.name!=main, with no blank value"
            )
        value = re.sub(r"\\(.)", r"\1", term[3].strip())
        if value[0] in "'\"":
            raise ValueError(f"the quotes in {part.strip()!r} would be part of the value; remove them")
        requirements.append(Requirement(term[1], _OPERATORS[term[2]], (value,)))
    return tuple(requirements)


def format_fields(requirements: tuple[Requirement, ...]) -> str:
    """Formats the selector without spaces, which the API server would treat as part of a value."""
    return ",".join(
        term.key + ("=" if term.operator == "in" else "!=") + re.sub(r"([\\,=])", r"\\\1", term.values[0])
        for term in requirements
    )


def fields_match(requirements: tuple[Requirement, ...], obj: Mapping[str, Any]) -> bool:
    return all(requirement.holds(_field_text(obj, requirement.key)) for requirement in requirements)


def _field_text(value: Any, path: str) -> str:
    for step in path.split("."):
        value = value.get(step) if isinstance(value, Mapping) else None
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
