"""Stores the copies of `rollback` backups: each version of an object once, and only within the budget."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, meta_of, ref_of
from cleaner.api.report import Entry
from cleaner.policy.backups import unfit
from cleaner.policy.placeholders import json_size
from cleaner.store.backup.live import Load
from cleaner.store.backup.report_budget import Budget
from cleaner.store.backup.report_expiry import expire
from cleaner.store.backup.report_parts import (
    HOLDS_ANNOTATION,
    METADATA_BYTES,
    Part,
    PartWriter,
    copies_in,
    encoded,
    version_of,
)
from cleaner.store.reports import batches

ENTRY_BYTES = 300  # About what an entry takes besides its copy, and its name.
# The budget is measured again after this many bytes, since other Cleaners may be storing copies too.
STEP_BYTES = 8 << 20


class CopyStore:
    """Serves one run, and one thread at a time. Parts from before `before` are about to expire, and are not used."""

    def __init__(self, writer: PartWriter, budget: Budget, before: datetime) -> None:
        self._writer, self._budget, self._before = writer, budget, before
        self._homes: dict[tuple[str, str], str] = {}  # The name of the part that holds each version.
        self._begun = False
        self._for_indexes = 0

    def home_of(self, obj: Obj) -> str | None:
        return self._homes.get(_identity(obj))

    def store(self, groups: Mapping[str, Sequence[Obj]], load: Load) -> dict[str, str | CleanerError]:
        """Stores each group whole or not at all. For the others, it returns why there is no room, or the failed read.

        The smallest go first, so that a few large objects do not keep all the others.
        """
        sizes = {_identity(obj): _size(obj) for group in groups.values() for obj in group}
        if not self._begun:
            self._begin({version for version, _ in sizes}, sum(sizes.values()))
        refused, waiting, unwritten = dict[str, str | CleanerError](), dict[tuple[str, str], Obj](), 0
        for key in sorted(groups, key=lambda key: sum(sizes[_identity(obj)] for obj in groups[key])):
            named = {_identity(obj): obj for obj in groups[key]}
            new = {
                name: obj for name, obj in named.items() if sizes[name] and not (name in self._homes or name in waiting)
            }
            size, index = sum(sizes[name] for name in new), sum(map(_entry_size, groups[key]))
            if why := self._budget.lack(size + index + 2 * METADATA_BYTES):
                refused[key] = why
                continue
            try:
                new = {name: load(obj) for name, obj in new.items()}
            except CleanerError as error:
                refused[key] = error
                continue
            self._budget.take(size + index)
            self._for_indexes += index
            waiting |= new
            if (unwritten := unwritten + size) >= STEP_BYTES:
                self._write(waiting)
                self._budget.measure(self._for_indexes)
                waiting, unwritten = {}, 0
        self._write(waiting)
        return refused

    def _begin(self, wanted: set[str], size: int) -> None:
        writer, parts = self._writer, self._budget.measure()
        if self._budget.lack(size + 2 * METADATA_BYTES):
            expire(writer.cluster, writer.key, self._before, writer.run, lambda: wanted)
            parts = self._budget.measure()
        for part in parts:
            if not part.is_index and part.run.time >= self._before and not wanted.isdisjoint(part.holds):
                self._reuse(part, wanted)
        self._begun = True

    def _reuse(self, part: Part, wanted: set[str]) -> None:
        """An earlier run's copy counts only once it has been read back."""
        writer = self._writer
        for obj in copies_in(writer.cluster, writer.key, part.name, writer.cleaner.metadata.uid):
            if (identity := _identity(obj))[0] in wanted:
                self._homes[identity] = part.name

    def _write(self, waiting: Mapping[tuple[str, str], Obj]) -> None:
        """An object that changed before it was loaded is found under the version that the run knows."""
        known, objects = list(waiting), list(waiting.values())
        entries = (Entry(resource=ref_of(obj), state="Eligible", full_resource=encoded(obj)) for obj in objects)
        for batch, packed in batches(entries) if objects else ():
            name, held = self._writer.next_name(), [_identity(obj) for obj in objects[batch]]
            self._writer.create(name, packed, {HOLDS_ANNOTATION: " ".join(one[0] for one in held)}, index=False)
            self._budget.take(METADATA_BYTES)
            self._homes |= dict.fromkeys([*known[batch], *held], name)


def _identity(obj: Obj) -> tuple[str, str]:
    """One version of an object looks different in each apiVersion."""
    return version_of(meta_of(obj)), obj["apiVersion"]


def _entry_size(obj: Obj) -> int:
    return ENTRY_BYTES + len(obj["metadata"]["name"])


def _size(obj: Obj) -> int:
    """0 for an object that only storeResourcePath can hold."""
    return 0 if unfit(obj) else _entry_size(obj) + json_size(obj) * 4 // 3
