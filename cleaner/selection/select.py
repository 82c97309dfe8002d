"""Reads the cluster for a Cleaner. Selectors share lists, and each page is judged as it arrives and then dropped."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Meta, Obj, ref_of
from cleaner.kube.paging import starting_over
from cleaner.kube.source import Selector
from cleaner.policy.disclosure import scripts_read_more
from cleaner.policy.match import Match, union
from cleaner.policy.reasons import Reason
from cleaner.progress import Progress
from cleaner.selection.holding import Holding, TooLarge
from cleaner.selection.matcher import Matcher, Turn
from cleaner.selection.recheck import Recheck
from cleaner.selection.rule import Reading
from cleaner.selection.timeline import Step, Timeline

# Up to this many namespaces are listed one by one; for more, one list of the whole cluster is cheaper.
FEW_NAMESPACES = 10


class Witness(Protocol):
    """Receives the unfiltered lists that a selection reads, so that the cascade guard need not read them again."""

    def witness(self, kind: Kind, namespace: str | None, page: list[Obj]) -> None: ...

    def forget(self) -> None: ...


@dataclass
class _List:
    kind: Kind
    namespace: str | None
    fields: Selector
    matchers: list[Matcher]


class Selection:
    """Building one reads everything. It raises if any read fails, so a partial view is never acted on."""

    def __init__(self, reading: Reading, progress: Progress, witness: Witness | None, keep_objects: bool) -> None:
        self._reading, self._witness = reading, witness
        self._lock = threading.Lock()
        spec = reading.cleaner.spec
        self._script = spec.resource_policy_set.aggregated_selection
        keep_objects = keep_objects or bool(self._script)
        selectors = spec.resource_policy_set.resource_selectors
        self.matchers = [Matcher(selector, reading, keep_objects=keep_objects) for selector in selectors]
        self.recheck = Recheck(reading, self.matchers, self._lock)
        self._by_namespace_labels = any(selector.namespace_selector for selector in selectors)
        self._counts_all = bool(spec.blast_radius_limit and spec.blast_radius_limit.max_percentage)
        self.considered_keys: set[str] = set()
        self._found: dict[Matcher, list[Match]] = {matcher: [] for matcher in self.matchers}
        self._steps: list[Step] = []
        self._holding = Holding.of(reading)
        self._candidates = union(self._read(progress))
        self.matches = sorted(self._aggregate().values(), key=lambda match: match.meta.ref.place)
        if not self._script:
            self._candidates = {}

    @property
    def considered(self) -> int:
        """How many objects the selectors looked at. Counted only for maxPercentage."""
        return len(self.considered_keys)

    def timeline(self) -> Timeline:
        """A script over all matches is asked only now, so its choice is taken to last."""
        if self._script:
            return Timeline(self.matches, {}, [])
        return Timeline(self.matches, self._found, self._steps)

    @property
    def unforeseeable(self) -> str | None:
        """What makes the later matches unknown, if anything does."""
        causes = ["a script"] if self._script else [matcher.unforeseeable for matcher in self.matchers]
        return next(filter(None, causes), None)

    def again(self, old: Match) -> Match | None:
        """Reads one object again and judges it again. None if that very object no longer matches."""
        ref, found = old.meta.ref, []
        self.recheck.forget(old)
        for matcher in self.matchers:
            for kind in (kind for kind in matcher.kinds if kind.group_kind == ref.group_kind):
                objects = matcher.read(kind, ref)
                with self._lock:
                    for match, obj in matcher.matches(kind, matcher.considered(kind, objects)):
                        if not matcher.newest or matcher.newest.still_older(match, obj):
                            self.recheck.note(matcher, [match])
                            self._hold(match, matcher)
                            found.append(match)
        fresh = union(found)
        if not self._script or old.key not in fresh:
            return fresh.get(old.key)
        with self._lock:
            self._candidates |= fresh
            return self._aggregate().get(old.key)

    def out_of_scope(self, match: Match, namespace: Meta | str | None) -> Reason | None:
        """Re-checks namespaceSelector, since relabelling a Namespace does not change its objects' resourceVersions."""
        if not self._by_namespace_labels or not isinstance(namespace, Meta):
            return None
        name, wanted = namespace.ref.name, match.kind.group_kind
        scopes = [each.namespaces for each in self.matchers if any(kind.group_kind == wanted for kind in each.kinds)]
        if scopes and not any(scope.admit_now(name, namespace.labels) for scope in scopes):
            text = f"Namespace {name} was relabelled during the run, and namespaceSelector no longer matches it"
            return Reason("OutOfScope", text)
        return None

    def _read(self, progress: Progress) -> Iterator[Match]:
        found, read = self._found, 0
        for wanted in self._lists():
            for page in self._pages(wanted):
                read += len(page)
                progress(f"Reading {wanted.kind}: {read:,} objects so far")
                for matcher in wanted.matchers:
                    found[matcher] += self._judge(matcher, wanted.kind, page)
        for matcher, matches in found.items():
            chosen = matcher.newest.older(matches) if matcher.newest else matches
            self.recheck.note(matcher, chosen)
            yield from chosen

    def _judge(self, matcher: Matcher, kind: Kind, page: list[Obj]) -> Iterator[Match]:
        objects = matcher.considered(kind, page)
        if self._counts_all:
            self.considered_keys.update(map(_key, objects))
        turns: list[Turn] = []
        for match, obj in matcher.matches(kind, objects, later=None if self._script else turns):
            if matcher.newest and not match.error:
                matcher.newest.note(match, obj)
            self._hold(match, matcher)
            yield match
        for at, obj, later in turns:
            if matcher.newest and later and not later.error:
                matcher.newest.note(later, obj)
            self._hold(later, matcher)
            self._steps.append(Step(at, matcher, _key(obj), later))

    def _hold(self, match: Match | None, matcher: Matcher) -> None:
        if match and self._holding:
            self._holding.hold(match, matcher, matcher.fields)

    def _lists(self) -> Iterator[_List]:
        sharing: dict[tuple[Kind, Selector], list[Matcher]] = defaultdict(list)
        for matcher in self.matchers:
            for kind in matcher.kinds:
                if matcher.namespaces.chosen != set():
                    sharing[kind, matcher.fields].append(matcher)
        # A team's account may have no right to list across namespaces.
        confined = self._reading.cleaner.spec.service_account_ref is not None
        for (kind, fields), matchers in sharing.items():
            names = {name for matcher in matchers for name in matcher.namespaces.chosen or ()}
            everywhere = not kind.namespaced or any(matcher.namespaces.chosen is None for matcher in matchers)
            selected = any(matcher.selector.namespace_selector for matcher in matchers)
            if everywhere or (selected and len(names) > FEW_NAMESPACES and not confined):
                yield _List(kind, None, fields, matchers)
            else:
                yield from (_List(kind, name, fields, matchers) for name in sorted(names))

    def _pages(self, wanted: _List) -> Iterator[list[Obj]]:
        shared = set.intersection(*(set(matcher.selector.labels) for matcher in wanted.matchers))
        labels = () if self._counts_all else tuple(sorted(shared, key=str))
        lean = not any(matcher.needs_body(wanted.kind) for matcher in wanted.matchers)
        source = self._reading.source
        for page in source.pages(
            wanted.kind, wanted.namespace, labels=labels, fields=wanted.fields, metadata_only=lean
        ):
            if self._witness and not labels and not wanted.fields:
                # With `scan -n`, a list of all namespaces holds only that one, and must not be treated as complete.
                self._witness.witness(wanted.kind, wanted.namespace or self._reading.namespace, page)
            yield page

    def _aggregate(self) -> dict[str, Match]:
        try:
            return self._chosen()
        except CleanerError as error:
            hidden = self._reading.limits and scripts_read_more(self._reading.cleaner.spec)
            if error.transient or isinstance(error, TooLarge) or not hidden:
                raise
            self._reading.deadline.check()
            why = "its error may quote what the view role does not read, so see cleaner scan"
            raise CleanerError(f"aggregatedSelection failed; {why}") from None

    def _chosen(self) -> dict[str, Match]:
        if not self._script:
            return self._candidates
        from cleaner.selection.lua import aggregate

        if failed := next((match for match in self._candidates.values() if match.error and not match.too_deep), None):
            raise CleanerError(
                f"aggregatedSelection needs every object judged, but on {failed.meta.ref}: {failed.error}"
            )
        return {match.key: match for match in aggregate(self._script, list(self._candidates.values()), self._reading)}


def read_selection(reading: Reading, progress: Progress, witness: Witness | None = None, *, whole: bool) -> Selection:
    """With `whole`, each match has its whole object. If a list expires halfway, nothing of that attempt is kept."""

    def attempt() -> Selection:
        reading.shared.clear()
        reading.users.clear()
        if witness:
            witness.forget()
        return Selection(reading, progress, witness, whole)

    return starting_over(attempt)


def _key(obj: Obj) -> str:
    return str(obj["metadata"].get("uid") or ref_of(obj).key)
