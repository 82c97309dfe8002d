"""Says what a selection will match at later times, and after some objects have gone, without reading again."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from cleaner.policy.match import Match, union
from cleaner.selection.matcher import Matcher
from cleaner.selection.newest import age_order


class Step(NamedTuple):
    """From `at` on, this selector gives this match for the object with that key, or with None no match."""

    at: datetime
    matcher: Matcher
    key: str
    match: Match | None


class Timeline:
    def __init__(self, matches: Sequence[Match], found: Mapping[Matcher, list[Match]], steps: list[Step]) -> None:
        """`matches` are the present ones. `found` has each selector's own, with those that keepNewest spares."""
        self.matches = matches
        self._steps = sorted(steps, key=attrgetter("at"), reverse=True)
        changing = steps or any(matcher.newest for matcher in found)
        self._selectors = {matcher: _Matching(matcher, own) for matcher, own in found.items()} if changing else {}
        self._gone: set[str] = set()
        self._touched: set[str] = set()

    def all_matches(self) -> Iterator[Match]:
        """Everything that matches now or may match later. An object can occur more than once."""
        yield from self.matches
        yield from (step.match for step in self._steps if step.match)
        yield from (match for each in self._selectors.values() for match in each.spared())

    @property
    def next_change(self) -> datetime | None:
        return self._steps[-1].at if self._steps else None

    def remove(self, keys: Iterable[str]) -> None:
        for key in keys if self._selectors else ():
            self._gone.add(key)
            for each in self._selectors.values():
                self._touched.update(each.put(key, None))

    def advance(self, at: datetime) -> dict[str, Match | None]:
        """Returns, by key, the matches that may differ from what the last call said. None is no match."""
        while self._steps and self._steps[-1].at <= at:
            step = self._steps.pop()
            if step.key not in self._gone:
                self._touched.update(self._selectors[step.matcher].put(step.key, step.match))
        touched, self._touched = self._touched - self._gone, set()
        chosen = union(match for key in touched for each in self._selectors.values() if (match := each.chosen(key)))
        return {key: chosen.get(key) for key in touched}


class _Matching:
    """One selector's matches. Under keepNewest, each group is kept in order of age."""

    def __init__(self, matcher: Matcher, matches: list[Match]) -> None:
        self._newest, self._matches = matcher.newest, {match.key: match for match in matches}
        self._groups: dict[object, list[Match]] = defaultdict(list)
        for match in matches:
            if (group := self._group(match)) is not None:
                group.append(match)
        for group in self._groups.values():
            group.sort(key=age_order)

    def spared(self) -> Iterator[Match]:
        return (match for group in self._groups.values() for match in self._spared_in(group))

    def chosen(self, key: str) -> Match | None:
        match = self._matches.get(key)
        return None if match and any(one is match for one in self._spared_in(self._group(match))) else match

    def put(self, key: str, match: Match | None) -> set[str]:
        """Returns the keys for which `chosen` may have changed."""
        old = self._matches.pop(key, None)
        groups = [self._group(one) for one in (old, match) if one]
        touched = {one.key for group in groups for one in self._spared_in(group)}
        if old and (group := self._group(old)):
            start = bisect_left(group, age_order(old), key=age_order)
            del group[next(index for index in range(start, len(group)) if group[index] is old)]
        if match:
            self._matches[key] = match
            if (group := self._group(match)) is not None:
                insort(group, match, key=age_order)
        return touched | {one.key for group in groups for one in self._spared_in(group)} | ({key} if groups else set())

    def _group(self, match: Match) -> list[Match] | None:
        counts = self._newest and not match.error and not match.meta.terminating
        return self._groups[self._newest.place(match)] if self._newest and counts else None

    def _spared_in(self, group: list[Match] | None) -> list[Match]:
        return self._newest.spared_in(group) if group and self._newest else []
