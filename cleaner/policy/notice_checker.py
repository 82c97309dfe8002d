"""Gives a candidate its owner, and takes away a warning that is no longer true."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from cleaner.api.objects import Meta
from cleaner.policy.conditions import ConditionChecker
from cleaner.policy.history import Candidate
from cleaner.policy.keeping import Keeping
from cleaner.policy.owners import OwnerUnknown, owner_of


class NoticeChecker:
    def __init__(
        self,
        conditions: ConditionChecker,
        keeping: Keeping,
        namespaces: Mapping[str, Meta | str | None] | None,
        *,
        deleting: bool,
    ) -> None:
        """Without `namespaces` the objects have not been read, so owners and markers are as the Report says."""
        self._conditions, self._keeping, self._namespaces, self._deleting = conditions, keeping, namespaces, deleting
        self._keeping_at: dict[datetime, Keeping] = {}

    def checked(self, candidate: Candidate) -> Candidate:
        """Returns the very same candidate if nothing has changed."""
        if self._namespaces is not None and (self._keeping.spec.owner_keys or candidate.owner):
            try:
                owner = owner_of(candidate.match.meta, self._keeping.spec.owner_keys, self._namespaces)
            except OwnerUnknown:  # `Keeping` holds the object for the same cause.
                return replace(candidate, notice=None)
            if owner != candidate.owner:
                return replace(candidate, owner=owner, notice=None, undelivered=None)
        if (notice := candidate.notice) is None:
            return candidate
        terms, match = self._conditions.terms, candidate.match
        if terms is None or terms.change != notice.terms.change or match.changes_nothing:
            return replace(candidate, notice=None)
        if self._namespaces is not None and self._kept_since(candidate, notice.at):
            return replace(candidate, notice=None)
        if terms == notice.terms or (date := self._conditions.date_if_unannounced(candidate)) is None:
            return candidate
        return replace(candidate, notice=None if date < notice.date else replace(notice, terms=terms))

    def _kept_since(self, candidate: Candidate, time: datetime) -> bool:
        """A marker that has ended stays on the object, and shows that it held after the warning."""
        if time not in self._keeping_at:
            self._keeping_at[time] = self._keeping.as_of(time)
        reason = self._keeping_at[time].reason(candidate.match, deleting=self._deleting)
        return reason is not None and reason.code == "Marker"
