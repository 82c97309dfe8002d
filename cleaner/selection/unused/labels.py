"""Matches many selectors against many label sets without trying every pair."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from cleaner.api.selectors import Operator, Requirement, labels_match
from cleaner.kube.source import Selector

_OPERATORS: dict[str, Operator] = {"In": "in", "NotIn": "notin", "Exists": "exists", "DoesNotExist": "absent"}
# Controllers add these to Pods, so a template may yet come to match a selector that asks for them.
_GENERATED = frozenset(
    {"pod-template-hash", "controller-revision-hash", "pod-template-generation", "rollouts-pod-template-hash"}
    | {"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "job-name", "controller-uid"}
    | {f"batch.kubernetes.io/{key}" for key in ("job-name", "controller-uid", "job-completion-index")}
)
_Labels = frozenset[tuple[str, str]]
# A key of the index: a label with its value, a label with any value, or no label at all.
_Handle = tuple[str, ...]


def is_label_selector(value: Mapping[str, Any]) -> bool:
    return "matchLabels" in value or "matchExpressions" in value


def selector_of(value: Mapping[str, Any]) -> Selector:
    """From a LabelSelector or a plain map. A term that cannot be read is left out, so that it matches more."""
    pairs, terms = (
        (value.get("matchLabels"), value.get("matchExpressions")) if is_label_selector(value) else (value, [])
    )
    found = [Requirement(key, "in", (text,)) for key, text in _pairs(pairs)]
    for term in terms if isinstance(terms, list) else ():
        if isinstance(term, dict) and (operator := _OPERATORS.get(str(term.get("operator")))):
            values = term.get("values")
            values = tuple(map(str, values)) if isinstance(values, list) else ()
            found.append(Requirement(str(term.get("key")), operator, values))
    return tuple(found)


def demands_a_label(selector: Selector) -> bool:
    return any(term.operator in ("in", "exists") for term in selector)


def _pairs(labels: Any) -> Iterator[tuple[str, str]]:
    for key, value in labels.items() if isinstance(labels, dict) else ():
        if isinstance(value, str | int):
            yield key, str(value).lower() if isinstance(value, bool) else str(value)


def _handles(labels: Iterable[tuple[str, str]]) -> Iterator[_Handle]:
    yield ()
    for key, value in labels:
        yield from ((key,), (key, value))


def _ways_in(selector: Selector) -> Iterator[Sequence[_Handle]]:
    """Yields lists of index keys, narrowest first.

    Everything that the selector matches is under some key of each list.
    """
    yield from ([(term.key, value) for value in term.values] for term in selector if term.operator == "in")
    yield from ([(term.key,)] for term in selector if term.operator == "exists")
    yield [()]


class LabelSets:
    """The labels of Pods, or of Pod templates, by namespace."""

    def __init__(self, *, templates: bool = False) -> None:
        self._templates = templates
        self._sets: dict[tuple[str, _Handle], set[_Labels]] = defaultdict(set)

    def add(self, namespace: str, labels: Any) -> None:
        pairs = frozenset(_pairs(labels))
        if pairs not in self._sets[namespace, ()]:
            for handle in _handles(pairs):
                self._sets[namespace, handle].add(pairs)

    def match(self, namespace: str, selector: Selector) -> bool:
        if self._templates:
            selector = tuple(term for term in selector if term.key not in _GENERATED)
        ways = ([self._sets.get((namespace, handle), set()) for handle in way] for way in _ways_in(selector))
        fewest = min(ways, key=lambda sets: sum(map(len, sets)))
        return any(labels_match(selector, dict(labels)) for sets in fewest for labels in sets)


class Selectors:
    """Selectors by namespace."""

    def __init__(self) -> None:
        self._selectors: dict[tuple[str, _Handle], set[Selector]] = defaultdict(set)

    def add(self, namespace: str, selector: Selector) -> None:
        ways = [way for way in _ways_in(selector) if way != [()]] or [[()]]
        for handle in min(ways, key=lambda way: sum(len(self._selectors.get((namespace, h), ())) for h in way)):
            self._selectors[namespace, handle].add(selector)

    def match(self, namespace: str, labels: Mapping[str, str]) -> bool:
        near = (self._selectors.get((namespace, handle), ()) for handle in _handles(labels.items()))
        return any(labels_match(selector, labels) for selectors in near for selector in selectors)
