"""One selector, ready to judge pages of objects."""

from collections.abc import Iterator

from cleaner.api.objects import Kind, Obj, meta_of
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.selectors import labels_match, parse_fields
from cleaner.api.text import plain
from cleaner.policy.match import Match
from cleaner.selection.newest import Newest
from cleaner.selection.rule import Reading, Rule, Verdict
from cleaner.selection.scope import Namespaces, kinds_of
from cleaner.selection.where import Where

_UNJUDGED = Verdict(True)


def _rules(selector: ResourceSelector, reading: Reading) -> Iterator[tuple[str, Rule]]:
    """Cheapest first. A rule's module is loaded only when it is used, which keeps commands quick to start."""
    if selector.expired:
        from cleaner.selection.expired import Expired

        yield "expired", Expired(selector, reading)
    if selector.where:
        yield "where", Where(selector, reading)
    if selector.unused:
        from cleaner.selection.unused import Unused

        yield "unused", Unused(selector, reading)
    if selector.evaluate:
        from cleaner.selection.lua import Evaluate

        yield "evaluate", Evaluate(selector, reading)


def _both(earlier: Verdict, later: Verdict) -> Verdict:
    return Verdict(True, later.message or earlier.message, earlier.error or later.error, earlier.doubt or later.doubt)


class Matcher:
    def __init__(self, selector: ResourceSelector, reading: Reading, *, keep_objects: bool) -> None:
        self.selector = selector
        self.kinds = kinds_of(selector, reading.source)
        self.namespaces = Namespaces(selector, reading)
        self.fields = parse_fields(selector.field_selector) if selector.field_selector else ()
        self.rules = dict(_rules(selector, reading))
        self.newest = Newest(selector.keep_newest, reading.now) if selector.keep_newest else None
        self._keep_objects = keep_objects

    def needs_body(self, kind: Kind) -> bool:
        readers: list[Rule | Newest] = [*self.rules.values(), *([self.newest] if self.newest else [])]
        return self._keep_objects or any(reader.needs_body(kind) for reader in readers)

    def considered(self, kind: Kind, page: list[Obj]) -> list[Obj]:
        """Those in its namespaces, before labels and rules."""
        if self.selector.filters_namespaces:
            page = [obj for obj in page if self.namespaces.admit(kind, obj)]
        if self.selector.exclude_deleted:
            page = [obj for obj in page if not obj["metadata"].get("deletionTimestamp")]
        return page

    def matches(self, kind: Kind, objects: list[Obj]) -> Iterator[tuple[Match, Obj]]:
        if labels := self.selector.labels:
            objects = [obj for obj in objects if labels_match(labels, obj["metadata"].get("labels") or {})]
        # An object on which one rule fails goes on to the others: if any says no, there is no doubt left.
        remaining = [(obj, _UNJUDGED) for obj in objects]
        for rule in self.rules.values():
            verdicts = rule.judge(kind, [obj for obj, _ in remaining]) if remaining else []
            remaining = [
                (obj, _both(so_far, verdict))
                for (obj, so_far), verdict in zip(remaining, verdicts, strict=True)
                if verdict.matching or verdict.error
            ]
        for obj, verdict in remaining:
            yield self._match(kind, obj, verdict), obj

    def _match(self, kind: Kind, obj: Obj, verdict: Verdict) -> Match:
        meta = meta_of(obj)
        named = self.selector.namespace is not None and self.selector.namespace == meta.ref.namespace
        message = plain(verdict.message) if verdict.message and not verdict.error else None
        whole = obj if self._keep_objects else None
        return Match(kind, meta, message, verdict.error, named, whole, doubt=verdict.doubt)
