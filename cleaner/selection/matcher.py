"""Applies one selector to pages of objects. Each filter and rule can also say why it excluded an object."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from cleaner.api.objects import FLATTENED, TOO_DEEP, Kind, Obj, Ref, flattened, meta_of
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.selectors import labels_match, name_is, parse_fields
from cleaner.api.text import plain
from cleaner.policy import secrecy
from cleaner.policy.copies import meta_with_copies
from cleaner.policy.match import Match
from cleaner.selection.expression_check import CONTEXT
from cleaner.selection.newest import Newest
from cleaner.selection.rule import Reading, Rule, Timed, Verdict
from cleaner.selection.scope import Namespaces, kinds_of
from cleaner.selection.where import Where

_UNJUDGED = Verdict(True)
_TOO_DEEP = Verdict(False, error=f"it {TOO_DEEP}, so it cannot be judged; change or delete it by hand")


def _expired(selector: ResourceSelector, reading: Reading) -> Rule:
    from cleaner.selection.expired import Expired

    return Expired(selector, reading)


def _unused(selector: ResourceSelector, reading: Reading) -> Rule:
    from cleaner.selection.unused import Unused

    return Unused(selector, reading)


def _evaluate(selector: ResourceSelector, reading: Reading) -> Rule:
    from cleaner.selection.lua import Evaluate

    return Evaluate(selector, reading)


class _RuleRow(NamedTuple):
    build: Callable[[ResourceSelector, Reading], Rule]
    says_no: str  # For `explain`. {} stands for the field's value.


# By the selector's field, cheapest first. A rule is imported only when it is used, which keeps commands quick to start.
RULES = {
    "expired": _RuleRow(_expired, "it has no TTL that has run out"),
    "where": _RuleRow(Where, "{} is not true"),
    "unused": _RuleRow(_unused, "it is in use"),
    "evaluate": _RuleRow(_evaluate, "the script does not match it"),
}


class Turn(NamedTuple):
    """From `at` on, the object is this match, or with None no match."""

    at: datetime
    obj: Obj
    match: Match | None


class Matcher:
    def __init__(self, selector: ResourceSelector, reading: Reading, *, keep_objects: bool) -> None:
        self.selector = selector
        self.kinds = kinds_of(selector, reading.source)
        self.namespaces = Namespaces(selector, reading)
        self.fields = parse_fields(selector.field_selector) if selector.field_selector else ()
        self.rules = {name: row.build(selector, reading) for name, row in RULES.items() if getattr(selector, name)}
        self.newest = Newest(selector.keep_newest, reading.now) if selector.keep_newest else None
        self.reads_users = bool(selector.unused) or CONTEXT in (selector.where or "")
        self._source, self._keep_objects, self._horizon = reading.source, keep_objects, reading.horizon
        self._timed = [rule for rule in self.rules.values() if isinstance(rule, Timed)]
        # What will match later can change the dates in a Report, but a run asks no script or index about it.
        spec = reading.cleaner.spec
        script = spec.resource_policy_set.aggregated_selection
        self._uses_whole = bool(spec.transforms or spec.store_resource_path or spec.rollback or script)
        cheap = len(self._timed) == len(self.rules) and not (spec.transforms or self.reads_users)
        dated = bool(spec.resource_delete_conditions or spec.occurrence_threshold or spec.windows)
        self._finds_newcomers = bool(self._timed) and (reading.horizon is not None or (cheap and dated))

    def needs_body(self, kind: Kind) -> bool:
        return self._keep_objects or self._judges_body(kind)

    def _judges_body(self, kind: Kind) -> bool:
        readers: list[Rule | Newest] = [*self.rules.values(), *([self.newest] if self.newest else [])]
        return any(reader.needs_body(kind) for reader in readers)

    def _too_deep(self, kind: Kind, obj: Obj) -> bool:
        """A body counts only if this Cleaner needs it, so that the answer is the same from a list of metadata."""
        return "metadata" in flattened(obj) or self._uses_whole or self._judges_body(kind)

    def read(self, kind: Kind, ref: Ref) -> list[Obj]:
        """Re-reads one object as a run lists it: with the Cleaner's rights, and the server applying fieldSelector."""
        pages = self._source.pages(kind, ref.namespace, fields=(*self.fields, name_is(ref.name)))
        return [obj for page in pages for obj in page if obj["metadata"].get("uid") == ref.uid]

    def considered(self, kind: Kind, page: list[Obj]) -> list[Obj]:
        """The objects in the selector's namespaces, before labels and rules."""
        if self.selector.filters_namespaces:
            page = [obj for obj in page if self.namespaces.admit(kind, obj)]
        if self.selector.exclude_deleted:
            page = [obj for obj in page if not obj["metadata"].get("deletionTimestamp")]
        return page

    def matches(
        self, kind: Kind, objects: list[Obj], misses: list[str] | None = None, later: list[Turn] | None = None
    ) -> Iterator[tuple[Match, Obj]]:
        """`misses` gets the words of each rule that says no, and `later` the times at which an answer changes."""
        remaining = []
        for obj in self._labelled(objects):
            if FLATTENED in obj["metadata"] and self._too_deep(kind, obj):
                yield replace(self._match(kind, obj, _TOO_DEEP), too_deep=True), obj
            else:
                remaining.append((obj, _UNJUDGED))
        # If one rule fails on an object, the others still judge it. If any says no, the failure does not matter.
        changing: list[tuple[Obj, datetime]] = []
        for name, rule in self.rules.items():
            verdicts = rule.judge(kind, [obj for obj, _ in remaining]) if remaining else []
            pairs = list(zip(remaining, verdicts, strict=True))
            if misses is not None:
                said = ((obj, self._says_no(name, verdict)) for (obj, _), verdict in pairs if not _goes_on(verdict))
                misses += ((secrecy.about(meta_of(obj), obj) or str)(words) for obj, words in said)
            if later is not None and self._finds_newcomers:
                ending = (
                    (obj, _both(so_far, one))
                    for (obj, so_far), one in pairs
                    if not _goes_on(one) and (one.changes or so_far.changes)
                )
                changing += ((obj, verdict.changes) for obj, verdict in ending if verdict.changes)
            remaining = [(obj, _both(so_far, verdict)) for (obj, so_far), verdict in pairs if _goes_on(verdict)]
        for obj, verdict in remaining:
            yield self._match(kind, obj, verdict), obj
        if later is not None:
            changing += ((obj, verdict.changes) for obj, verdict in remaining if verdict.changes)
            later += self._turns(kind, changing, {id(obj): verdict for obj, verdict in remaining} if changing else {})

    @property
    def unforeseeable(self) -> str | None:
        """What makes its later answers unknown, if anything does."""
        if self.selector.evaluate:
            return "a script"
        where = self.rules.get("where")
        return "arithmetic on age()" if isinstance(where, Where) and not where.foreseeable else None

    def _turns(self, kind: Kind, changing: list[tuple[Obj, datetime]], now: dict[int, Verdict]) -> Iterator[Turn]:
        """Rules that are not Timed are asked once, and taken to give that answer from then on."""
        courses = [(obj, list(self._course(kind, obj, at))) for obj, at in changing]
        newcomers = [obj for obj, course in courses if id(obj) not in now and any(one for _, one in course)]
        lasting = {id(obj): _UNJUDGED for obj in newcomers}
        for rule in (rule for rule in self.rules.values() if rule not in self._timed):
            verdicts = zip(newcomers, rule.judge(kind, newcomers) if newcomers else [], strict=True)
            lasting = {id(obj): _both(lasting[id(obj)], verdict) for obj, verdict in verdicts if _goes_on(verdict)}
            newcomers = [obj for obj in newcomers if id(obj) in lasting]
        for obj, course in courses:
            if others := lasting.get(id(obj)) or now.get(id(obj)):
                for at, verdict in course:
                    yield Turn(at, obj, verdict and self._match(kind, obj, _both(others, verdict)))

    def _course(self, kind: Kind, obj: Obj, at: datetime | None) -> Iterator[tuple[datetime, Verdict | None]]:
        """What the Timed rules say from `at` on. None is no."""
        while at and not (self._horizon and at > self._horizon):
            so_far, matching = _UNJUDGED, True
            for rule in self._timed:
                verdict = rule.judge_at(kind, obj, at)
                so_far = _both(so_far, verdict)
                if not (matching := _goes_on(verdict)):
                    break
            yield at, so_far if matching else None
            at = so_far.changes

    def ruled_out(self, kind: Kind, obj: Obj) -> str | None:
        """Why the filters that come before the rules leave the object out, if they do."""
        if not self.namespaces.admit(kind, obj):
            return self.namespaces.why_not(obj["metadata"].get("namespace") or obj["metadata"]["name"])
        if not self._labelled([obj]):
            return self._missing_label(obj)
        return None if self.considered(kind, [obj]) else "excludeDeleted: it is already being deleted"

    def _labelled(self, objects: list[Obj]) -> list[Obj]:
        if labels := self.selector.labels:
            return [obj for obj in objects if labels_match(labels, obj["metadata"].get("labels") or {})]
        return objects

    def _missing_label(self, obj: Obj) -> str:
        labels = obj["metadata"].get("labels") or {}
        index, needed = next(pair for pair in enumerate(self.selector.labels) if not labels_match(pair[1:], labels))
        field = "labelFilters" if index < len(self.selector.label_filters) else "labelSelector"
        has = f"{needed.key}={labels[needed.key]}" if needed.key in labels else f"no label {needed.key}"
        return f"{field}: it needs {needed}, and has {has}"

    def _says_no(self, name: str, verdict: Verdict) -> str:
        words = RULES[name].says_no.format(plain(" ".join(str(getattr(self.selector, name)).split()), 200))
        return f"{name}: {words}" + (f" ({plain(verdict.message)})" if verdict.message else "")

    def _match(self, kind: Kind, obj: Obj, verdict: Verdict) -> Match:
        meta = meta_with_copies(obj)
        named = self.selector.namespace is not None and self.selector.namespace == meta.ref.namespace
        if hide := secrecy.about(meta, obj):  # Here, since the run may keep only the object's metadata.
            message, error, doubt = (text and hide(text) for text in (verdict.message, verdict.error, verdict.doubt))
            verdict = Verdict(verdict.matching, message, error, doubt)
        message = plain(verdict.message) if verdict.message and not verdict.error else None
        whole = obj if self._keep_objects else None
        return Match(
            kind,
            meta,
            message,
            verdict.error,
            named,
            whole,
            doubt=verdict.doubt,
            as_unused=self.selector.unused,
            in_passing=self.selector.kind == "*" or self.selector.expired,
        )


def _goes_on(verdict: Verdict) -> bool:
    return verdict.matching or bool(verdict.error)


def _both(earlier: Verdict, later: Verdict) -> Verdict:
    changes = min(earlier.changes, later.changes) if earlier.changes and later.changes else None
    texts = later.message or earlier.message, earlier.error or later.error, earlier.doubt or later.doubt
    return Verdict(True, *texts, changes or earlier.changes or later.changes)
