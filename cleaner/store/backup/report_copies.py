"""Stores the copies of `rollback` backups: each version of an object once, and only within the budget."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, meta_of, ref_of
from cleaner.api.report import Entry
from cleaner.policy.backups import unfit
from cleaner.policy.rollback_size import METADATA_BYTES, RUN_BYTES, copy_size, entry_size
from cleaner.store.backup.live import Load
from cleaner.store.backup.report_budget import Budget
from cleaner.store.backup.report_expiry import expire
from cleaner.store.backup.report_parts import (
    HOLDS_ANNOTATION,
    SIZES_ANNOTATION,
    Part,
    PartWriter,
    copies_in,
    encoded,
    version_of,
    worth_keeping,
)
from cleaner.store.reports import batches

# The budget is measured again after this many bytes, since other Cleaners may be storing copies too.
STEP_BYTES = 8 << 20


class CopyStore:
    """Serves one run, and one thread at a time. Parts from before `before` are about to expire, and are not used."""

    def __init__(self, writer: PartWriter, budget: Budget, before: datetime) -> None:
        self._writer, self._budget, self._before = writer, budget, before
        self._homes: dict[tuple[str, str], str] = {}  # The name of the part that holds each version.
        self._sizes: dict[str, int] = {}  # Of all the copies in each of those parts.
        self._lasting: set[str] = set()  # The versions that an earlier run stored too.
        self._begun = False
        self._for_indexes = 0

    @property
    def for_spares(self) -> int:
        return self._budget.for_spares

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
            size, index = sum(sizes[name] for name in new), sum(map(entry_size, groups[key]))
            if why := self._budget.lack(size + index + RUN_BYTES):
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

    def set_apart(self, acted_on: Iterable[Obj]) -> None:
        """Gives these new parts where they share one with many others, which their index would otherwise hold on to.

        The old parts stay until no index needs them, so a failure at any point loses nothing.
        """
        writer, by_home = self._writer, defaultdict[str, list[Obj]](list)
        for obj in acted_on:
            if home := self.home_of(obj):
                by_home[home].append(obj)
        for home, objects in by_home.items():
            if not worth_keeping(sum(map(_size, objects)), self._sizes[home]):
                stored = copies_in(writer.cluster, writer.key, home, writer.cleaner.metadata.uid)
                held = {ref_of(obj).place: obj for obj in stored}
                self._write_together({_identity(obj): copy for obj in objects if (copy := held.get(ref_of(obj).place))})

    def _begin(self, wanted: set[str], size: int) -> None:
        writer, parts = self._writer, self._budget.measure()
        if self._budget.lack(size + RUN_BYTES):
            expire(writer.cluster, writer.key, self._before, writer.run, lambda: wanted)
            parts = self._budget.measure()
        for part in parts:
            self._lasting |= wanted.intersection(part.holds)
            if not part.is_index and part.run.time >= self._before and part.serves(wanted):
                self._reuse(part, wanted)
        self._begun = True

    def _reuse(self, part: Part, wanted: set[str]) -> None:
        """An earlier run's copy counts only once it has been read back."""
        writer, self._sizes[part.name] = self._writer, 0
        for obj in copies_in(writer.cluster, writer.key, part.name, writer.cleaner.metadata.uid):
            self._sizes[part.name] += copy_size(obj)
            if (identity := _identity(obj))[0] in wanted:
                self._homes[identity] = part.name

    def _write(self, waiting: Mapping[tuple[str, str], Obj]) -> None:
        """What has stayed the same goes apart from the rest, so that it need not be written yet again."""
        for lasting in (True, False):
            self._write_together({name: obj for name, obj in waiting.items() if (name[0] in self._lasting) == lasting})

    def _write_together(self, waiting: Mapping[tuple[str, str], Obj]) -> None:
        """An object that changed before it was loaded is found under the version that the run knows."""
        known, objects = list(waiting), list(waiting.values())
        entries = (Entry(resource=ref_of(obj), state="Eligible", full_resource=encoded(obj)) for obj in objects)
        for batch, packed in batches(entries) if objects else ():
            name, held = self._writer.next_name(), [_identity(obj) for obj in objects[batch]]
            sizes = list(map(copy_size, objects[batch]))
            marks = {HOLDS_ANNOTATION: " ".join(one[0] for one in held), SIZES_ANNOTATION: " ".join(map(str, sizes))}
            self._writer.create(name, packed, marks, index=False)
            self._sizes[name] = sum(sizes)
            self._budget.take(METADATA_BYTES)
            self._homes |= dict.fromkeys([*known[batch], *held], name)


def _identity(obj: Obj) -> tuple[str, str]:
    """One version of an object looks different in each apiVersion."""
    return version_of(meta_of(obj)), obj["apiVersion"]


def _size(obj: Obj) -> int:
    """0 for an object that only storeResourcePath can hold."""
    return 0 if unfit(obj) else copy_size(obj)
