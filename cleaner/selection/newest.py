"""Applies `keepNewest`, which removes the newest objects of each namespace and group from the matches."""

import re
from collections import defaultdict
from datetime import datetime

import orjson

from cleaner.api.objects import Kind, Obj
from cleaner.api.resource_selector import KeepNewest
from cleaner.kube.manifests import in_default
from cleaner.policy.match import Match
from cleaner.selection.expression import Expression, ExpressionError
from cleaner.selection.expression_check import METADATA_FIELDS, root_fields


class Newest:
    def __init__(self, settings: KeepNewest, now: datetime) -> None:
        self.count = settings.count
        self._group_by = Expression(settings.group_by, now) if settings.group_by else None
        self._groups: dict[str, bytes] = {}
        self._older: set[str] = set()
        self._spared: dict[object, list[Match]] = {}

    def needs_body(self, kind: Kind) -> bool:
        return self._group_by is not None and not root_fields(self._group_by.tree) <= METADATA_FIELDS

    def note(self, match: Match, obj: Obj) -> None:
        """Puts a match into its group, or gives it an error."""
        try:
            if match.meta.created is None:
                raise ExpressionError("the object has no creationTimestamp")
            self._groups[match.key] = self._group(in_default(match.kind, obj))
        except ExpressionError as error:
            match.error = f"keepNewest: {error}"

    def older(self, matches: list[Match]) -> list[Match]:
        """Objects that are terminating or Unknown do not count among the newest."""
        groups: dict[object, list[Match]] = defaultdict(list)
        for match in matches:
            if not match.error and not match.meta.terminating:
                groups[self.place(match)].append(match)
        self._spared = {place: self.spared_in(sorted(group, key=age_order)) for place, group in groups.items()}
        newest = {match.key for group in self._spared.values() for match in group}
        rest = [match for match in matches if match.key not in newest]
        self._older = {match.key for match in rest if not match.error}
        note = f"not among the newest {self.count}"
        for match in rest:
            match.message = f"{match.message}; {note}" if match.message else note
        return rest

    def spared_in(self, group: list[Match]) -> list[Match]:
        """`group` is in order of age. An older one that owns a spared one is spared too, or both would go."""
        spared = group[-self.count :]
        older: dict[str, list[Match]] = {}
        for one in group[: -self.count] if any(match.meta.owners for match in spared) else ():
            older.setdefault(one.meta.ref.name, []).append(one)
        for match in spared:
            owners = (owner for owner in match.meta.owners if owner.group_kind == match.kind.group_kind)
            spared += [one for owner in owners for one in older.pop(owner.name, ())]
        return spared

    def still_older(self, match: Match, obj: Obj) -> bool:
        """Whether a changed object is still not among the newest.

        If it moved to another group, it may be newest there.
        """
        return match.key in self._older and self.same_group(match, obj)

    def same_group(self, match: Match, obj: Obj) -> bool:
        try:
            return self._groups[match.key] == self._group(obj)
        except ExpressionError:
            return False

    def spared_for(self, match: Match) -> list[Match]:
        """The newer objects without which this one would have been spared."""
        return self._spared.get(self.place(match), [])

    def place(self, match: Match) -> object:
        return match.kind, match.meta.ref.namespace, self._groups[match.key]

    def _group(self, obj: Obj) -> bytes:
        group = self._group_by(obj) if self._group_by else ""
        if _has_null(group):
            # Otherwise a misspelt label would put everything into one group.
            raise ExpressionError("groupBy gives null; filter such objects out, or give a default, as in x || 'none'")
        return orjson.dumps(group, option=orjson.OPT_SORT_KEYS)


def _has_null(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_null, value.values() if isinstance(value, dict) else value))
    return value is None


def age_order(match: Match) -> tuple[object, ...]:
    """Creation times have whole seconds, so names break ties, with v10 after v9."""
    return match.meta.created, re.sub(r"\d+", lambda digits: digits[0].zfill(20), match.meta.ref.name)
