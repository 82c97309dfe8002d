"""Counts how often an object of one name has come back after the Cleaner deleted it.

The new object may match only weeks later, so the Report remembers digests of the names in `deletedNames`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from hashlib import blake2b
from heapq import nlargest
from re import findall
from typing import NamedTuple, Self

from cleaner.api.names import RESTORED_FROM
from cleaner.api.objects import Ref
from cleaner.api.report import Entry, ReportSpec
from cleaner.api.text import counted
from cleaner.policy.history import Candidate

REMEMBERED_NAMES = 2000
REMEMBERED_DAYS = 90
_BY_US = ("Deleted", "WithOwner")


class _Known(NamedTuple):
    deletions: int
    day: int  # When an object of that name was last in a Report.
    uid: str  # A digest of the last one that was deleted, which may still be there.


class Recreations:
    def __init__(self, names: str | None = None) -> None:
        found = findall(r"\b([0-9a-f]{12})-([0-9]{1,9})-([0-9]{1,7})-([0-9a-f]{6})\b", names or "")
        self._known = {name: _Known(int(deletions), int(day), uid) for name, deletions, day, uid in found}

    @classmethod
    def after(cls, run: ReportSpec | None) -> Self:
        """Taking in the same run twice changes nothing."""
        found = cls(run.deleted_names if run else None)
        if run and run.run_time:
            found._take_in(run.resource_info, run.run_time.toordinal())
        return found

    def _take_in(self, entries: Iterable[Entry], day: int) -> None:
        for entry in entries:
            deleted = entry.state == "Deleted" and (entry.code or entry.state) in _BY_US
            if deletions := max(entry.recreated or 0, 0) + deleted:
                old = self._known.get(name := _name(entry.resource), _Known(0, day, "0" * 6))
                uid = _uid(entry.resource) if deleted else old.uid
                self._known[name] = _Known(max(old.deletions, deletions), day, uid)

    def counted(self, candidate: Candidate) -> Candidate:
        """What `cleaner restore` has brought back has not come back by itself."""
        meta = candidate.match.meta
        if not self._known or not (known := self._known.get(_name(meta.ref))):
            return candidate
        comebacks = known.deletions - (known.uid == _uid(meta.ref) or RESTORED_FROM in meta.annotations)
        return replace(candidate, recreated=comebacks) if comebacks > candidate.recreated else candidate

    def names(self, now: datetime) -> str | None:
        """Those that came back most often, and then the latest."""
        recent = (pair for pair in self._known.items() if now.toordinal() - pair[1].day <= REMEMBERED_DAYS)
        chosen = nlargest(REMEMBERED_NAMES, recent, key=lambda pair: pair[1])
        return " ".join("-".join(map(str, (name, *known))) for name, known in chosen) or None


def warning(looping: Sequence[Candidate]) -> str:
    worst = max(looping, key=lambda candidate: candidate.recreated)
    which = f"{worst.match.meta.ref} ({counted(worst.recreated, 'time')})"
    more = f" and {len(looping) - 1:,} more" * (len(looping) > 1)
    advice = "remove what creates them, or set keepManaged or maxRecreations"
    return f"objects came back after this Cleaner deleted them: {which}{more}; {advice}"


def _name(ref: Ref) -> str:
    return blake2b("/".join(ref.place).encode(errors="replace"), digest_size=6).hexdigest()


def _uid(ref: Ref) -> str:
    return blake2b(ref.key.encode(errors="replace"), digest_size=3).hexdigest()
