"""Says whether a later run may find no room for its `rollback` copies.

Only that run can be sure. It knows the operator's budget, the size of the dependents, and what has expired by then.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.names import NAMESPACE_LIMITS, ROLLBACK_BUDGET
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.objects import Meta
from cleaner.api.quantity import bytes_in
from cleaner.api.report import Entry, Report
from cleaner.kube.source import Source
from cleaner.policy.backups import never_fits, unfit
from cleaner.policy.match import Match
from cleaner.policy.rollback_size import RUN_BYTES, copy_size, entry_size
from cleaner.store.backup.report_budget import Budget, stored_parts
from cleaner.store.backup.report_parts import version_of


class Room:
    def __init__(self, source: Source, in_all: int | None = None) -> None:
        """Without `in_all`, the operator is taken to have the default budgets."""
        self._source, self._in_all = source, in_all
        self._parts = cache(self._read_parts)

    def _read_parts(self, namespace: str | None) -> list[Meta]:
        with suppress(CleanerError):  # Someone who scans a file need not have the right to list Reports.
            return list(stored_parts(self._source, namespace)) if self._source.live else []
        return []

    def lack(self, cleaner: Cleaner, matches: Iterable[Match]) -> str | None:
        """Why the copies of all these would not fit now, with the way out."""
        spec = cleaner.spec
        if not spec.rollback:
            return None
        objects = {version_of(one.meta): one.obj for one in matches if one.obj and not never_fits(spec, one)}
        if not objects:
            return None
        namespace = confined_to(spec)
        default = bytes_in(NAMESPACE_LIMITS["rollback-budget"] if namespace else ROLLBACK_BUDGET)
        budget = Budget(self._source, cleaner, default if self._in_all is None else self._in_all)
        stored = {version for part in budget.count(self._parts(namespace)) for version in part.holds}
        new = (obj for version, obj in objects.items() if version not in stored and not unfit(obj))
        return budget.lack(RUN_BYTES + sum(map(copy_size, new)) + sum(map(entry_size, objects.values())))

    def doubt(self, cleaner: Cleaner, previous: Report | None, matches: Iterable[Match]) -> str | None:
        """What the dates of these assume, if room is short."""
        if cleaner.spec.rollback and previous and previous.spec.rollback_full and left_unbacked(cleaner, previous):
            return "there is room for its rollback copy, of which the last run had too little"
        return "there is room for its rollback copy, which is short" if self.lack(cleaner, matches) else None


def left_unbacked(cleaner: Cleaner, previous: Report | None) -> list[Entry]:
    """What the last run kept for want of a backup. After an edit, the next one is given a chance."""
    if previous is None or previous.spec.cleaner_generation not in (None, cleaner.metadata.generation):
        return []
    return [entry for entry in previous.entries if entry.code == "NoBackup"]
