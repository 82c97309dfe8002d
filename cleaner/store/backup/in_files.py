"""Stores backups under storeResourcePath: each object as plain YAML, and an index of what the run did with it."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import partial

import orjson
from pydantic import ValidationError

from cleaner.api.cleaner import Action
from cleaner.api.errors import CleanerError
from cleaner.api.model import Recorded, Time
from cleaner.api.objects import Obj, Ref, ref_of
from cleaner.policy.key import CleanerKey
from cleaner.policy.placeholders import json_size
from cleaner.store.backup import layout, object_file
from cleaner.store.backup.copies import FORMAT, Contents, Copy, RunId, Stored, check_format, latest_of, stored_action
from cleaner.store.backup.live import Gone, Load
from cleaner.store.backup.origin import Origin
from cleaner.store.backup.places import Place

WRITES_AT_ONCE = 16
LARGE_BYTES, LARGE_AT_ONCE = 64 * 1024, 3  # Making YAML takes many times an object's size.
GIVE_UP_AFTER = 32  # Failed writes, each of which may have waited out its retries.


class Index(Recorded):
    format: int = FORMAT
    cleaner: str
    cluster: str | None = None
    cleaner_uid: str | None = None
    run_time: Time
    action: Action
    objects: list[Copy]


class Files:
    """One Cleaner's backups in one place."""

    def __init__(self, place: Place, key: CleanerKey) -> None:
        self.place, self.cleaner = place, key.name

    def runs(self) -> list[Stored]:
        return [Stored(run, partial(self._index, run), partial(self._fetch, run)) for run in self._ids()]

    def write(self, objects: Sequence[Obj], load: Load, run: RunId | None = None) -> dict[str, CleanerError]:
        """Writes each object as the latest copy and into the run's folder. Returns the failures, by `Ref.key`."""
        failed: dict[str, CleanerError] = {}
        errors: list[CleanerError] = []

        def write_one(obj: Obj) -> None:
            ref = ref_of(obj)
            if len(errors) >= GIVE_UP_AFTER:
                failed[ref.key] = errors[0]
                return
            try:
                data = object_file.written(load(obj))
                if run:
                    self.place.put(layout.run_file(self.cleaner, run, ref), data)
                self.place.put(layout.latest_file(self.cleaner, ref), data)
            except (object_file.Unfit, Gone) as error:
                failed[ref.key] = error
            except CleanerError as error:
                errors.append(error)
                failed[ref.key] = error

        self.place.check()
        large = {id(obj) for obj in objects if json_size(obj) > LARGE_BYTES}
        _for_each(write_one, (obj for obj in objects if id(obj) not in large))
        _for_each(write_one, (obj for obj in objects if id(obj) in large), LARGE_AT_ONCE)
        self.place.flush()
        return failed

    def expire(self, before: datetime, but: RunId | None, here: Origin) -> None:
        """Removes this cluster's old runs. Raises afterwards if old runs stay that no cluster will ever remove."""
        old = sorted((run for run in self._ids() if run.time < before and run != but), key=lambda run: run.time)
        others = [run for run in old if not here.may_have_made(run.batch)]
        for run in (run for run in old if here.may_have_made(run.batch)):
            contents = self._index(run)
            # A run that was killed before it wrote an index has acted on nothing.
            if contents.origin is None or contents.origin.same_cluster(here):
                _for_each(partial(self._remove_latest, run), [copy.resource for copy in contents.copies])
                self.place.remove_all(layout.run_folder(self.cleaner, run))
        # Runs that name no cluster are older than all that do, so the oldest tells whether there are any.
        origins = filter(None, (self._index(run).origin for run in others))
        if next(origins, None) == Origin():
            folder = f"{self.place}/{layout.runs_folder(self.cleaner)}"
            raise CleanerError(f"runs in {folder} name no cluster, so they may be another's; remove them by hand")

    def _remove_latest(self, run: RunId, ref: Ref) -> None:
        """Removes the object's latest copy, unless a newer one has replaced it."""
        latest = layout.latest_file(self.cleaner, ref)
        if self.place.get(latest) == self.place.get(layout.run_file(self.cleaner, run, ref)):
            self.place.remove([latest])

    def _ids(self) -> list[RunId]:
        self.place.check()
        return list(filter(None, map(layout.run_named, self.place.names(layout.runs_folder(self.cleaner)))))

    def _index(self, run: RunId) -> Contents:
        names = self.place.names(layout.run_folder(self.cleaner, run))
        numbers = sorted(int(found[1]) for name in names if (found := layout.INDEX.fullmatch(name)))
        indexes = []
        for key in (layout.index_file(self.cleaner, run, number) for number in numbers):
            try:
                raw = orjson.loads(self.place.get(key) or b"")
                check_format(raw["format"], f"{self.place}/{key}")
                index = Index.model_validate(raw | {"action": stored_action(raw["action"])})
            except (orjson.JSONDecodeError, ValidationError, KeyError, TypeError):
                raise CleanerError(f"{self.place}/{key} is damaged; the YAML files beside it suit kubectl") from None
            indexes.append(index)
        if not indexes:
            return Contents()
        origin = Origin(indexes[0].cluster, indexes[0].cleaner_uid)
        expected = self.cleaner, run.time, origin
        if any((each.cleaner, each.run_time, Origin(each.cluster, each.cleaner_uid)) != expected for each in indexes):
            return Contents(origin=origin, flaw="has an index that was written for another Cleaner or run")
        return Contents(indexes[-1].action, latest_of(copy for each in indexes for copy in each.objects), origin)

    def _fetch(self, run: RunId, ref: Ref) -> Obj | None:
        key = layout.run_file(self.cleaner, run, ref)
        if (data := self.place.get(key)) is None:
            return None
        with suppress(KeyError, TypeError, AttributeError):
            if (obj := object_file.read(data)) and ref_of(obj).place == ref.place:
                return obj
        raise CleanerError(f"{self.place}/{key} is damaged, or holds another object")


class FileWriter:
    """Writes one run's backup. The index is written after the objects, so everything that it lists exists."""

    def __init__(self, files: Files, time: datetime, action: Action, origin: Origin) -> None:
        self._files, self._action, self._origin = files, action, origin
        self.run = RunId(time, origin.new_batch())
        self._written: set[Ref] = set()
        self._indexes = 0

    def write_objects(self, objects: Sequence[Obj], load: Load) -> dict[str, CleanerError]:
        self._written.update(map(ref_of, objects))
        return self._files.write(objects, load, self.run)

    def add(self, copies: list[Copy]) -> None:
        files = self._files
        index = Index(
            cleaner=files.cleaner,
            cluster=self._origin.cluster,
            cleaner_uid=self._origin.cleaner_uid,
            run_time=self.run.time,
            action=self._action,
            objects=copies,
        )
        self._indexes += 1
        files.place.put(layout.index_file(files.cleaner, self.run, self._indexes), orjson.dumps(index.dump()))
        files.place.flush()

    def close(self, copies: list[Copy]) -> None:
        """Reduces the backup to these copies, with one index."""
        place, cleaner = self._files.place, self._files.cleaner
        if copies:
            self.add(copies)
            place.remove(layout.index_file(cleaner, self.run, number) for number in range(1, self._indexes))
            spare = {layout.run_file(cleaner, self.run, ref) for ref in self._written}
            place.remove(spare - {layout.run_file(cleaner, self.run, copy.resource) for copy in copies})
        elif self._written:
            place.remove_all(layout.run_folder(cleaner, self.run))


def _for_each(work: Callable[..., None], items: Iterable[object], at_once: int = WRITES_AT_ONCE) -> None:
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(work, items))
