"""Stores backups under storeResourcePath: each object as plain YAML, and an index of what the run did with it."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

import orjson
from pydantic import ValidationError

from cleaner.api.cleaner import Action
from cleaner.api.documents import parse_documents, to_yaml
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.model import Recorded, Time
from cleaner.api.objects import Obj, Ref, ref_of
from cleaner.policy.key import CleanerKey
from cleaner.store.backup import layout
from cleaner.store.backup.copies import FORMAT, Copy, RunId, Stored, check_format, latest_of, stored_action
from cleaner.store.backup.places import Place

WRITES_AT_ONCE = 16
GIVE_UP_AFTER = 32  # Failed writes, each of which may have waited out its retries.


class Index(Recorded):
    format: int = FORMAT
    cleaner: str
    run_time: Time
    action: Action
    objects: list[Copy]


class Files:
    """One Cleaner's backups in one place."""

    def __init__(self, place: Place, key: CleanerKey) -> None:
        self.place, self.cleaner = place, key.name

    def runs(self) -> list[Stored]:
        return [Stored(run, partial(self._index, run), partial(self._fetch, run)) for run in self._ids()]

    def write(self, objects: Sequence[Obj], run: RunId | None = None) -> dict[str, CleanerError]:
        """Writes each object as the latest copy and into the run's folder. Returns the failures, by `Ref.key`."""
        failed: dict[str, CleanerError] = {}
        errors: list[CleanerError] = []

        def write_one(obj: Obj) -> None:
            ref = ref_of(obj)
            if len(errors) >= GIVE_UP_AFTER:
                failed[ref.key] = errors[0]
                return
            # Drop the resourceVersion, so that `kubectl create -f` accepts the file.
            metadata = {key: value for key, value in obj["metadata"].items() if key != "resourceVersion"}
            data = to_yaml([obj | {"metadata": metadata}]).encode()
            try:
                if run:
                    self.place.put(layout.run_file(self.cleaner, run, ref), data)
                self.place.put(layout.latest_file(self.cleaner, ref), data)
            except CleanerError as error:
                errors.append(error)
                failed[ref.key] = error

        self.place.check()
        _for_each(write_one, objects)
        self.place.flush()
        return failed

    def expire(self, before: datetime, but: RunId) -> None:
        for run in self._ids():
            if run.time < before and run != but:
                _for_each(partial(self._remove_latest, run), [copy.resource for copy in self._index(run)[1]])
                self.place.remove_all(layout.run_folder(self.cleaner, run))

    def _remove_latest(self, run: RunId, ref: Ref) -> None:
        """Removes the object's latest copy, unless a newer one has replaced it."""
        latest = layout.latest_file(self.cleaner, ref)
        if self.place.get(latest) == self.place.get(layout.run_file(self.cleaner, run, ref)):
            self.place.remove([latest])

    def _ids(self) -> list[RunId]:
        self.place.check()
        return list(filter(None, map(layout.run_named, self.place.names(layout.runs_folder(self.cleaner)))))

    def _index(self, run: RunId) -> tuple[Action, list[Copy]]:
        names = self.place.names(layout.run_folder(self.cleaner, run))
        numbers = sorted(int(found[1]) for name in names if (found := layout.INDEX.fullmatch(name)))
        action: Action = "Delete"
        copies: list[Copy] = []
        for key in (layout.index_file(self.cleaner, run, number) for number in numbers):
            try:
                raw = orjson.loads(self.place.get(key) or b"")
                check_format(raw["format"], f"{self.place}/{key}")
                index = Index.model_validate(raw | {"action": stored_action(raw["action"])})
            except (orjson.JSONDecodeError, ValidationError, KeyError, TypeError):
                raise CleanerError(f"{self.place}/{key} is damaged; the YAML files beside it suit kubectl") from None
            action = index.action
            copies += index.objects
        return action, latest_of(copies)

    def _fetch(self, run: RunId, ref: Ref) -> Obj | None:
        key = layout.run_file(self.cleaner, run, ref)
        if (data := self.place.get(key)) is None:
            return None
        try:
            (document,) = parse_documents(data.decode(), key, lines=False)
            if ref_of(document.value).place == ref.place:
                return dict(document.value)
        except (BadInput, ValueError, KeyError, TypeError, AttributeError):
            pass  # The parser's words could quote a Secret.
        raise CleanerError(f"{self.place}/{key} is damaged, or holds another object")


class FileWriter:
    """Writes one run's backup. The index is written after the objects, so everything that it lists exists."""

    def __init__(self, files: Files, run: RunId, action: Action) -> None:
        self._files, self._run, self._action = files, run, action
        self._written: set[Ref] = set()
        self._indexes = 0

    def write_objects(self, objects: Sequence[Obj]) -> dict[str, CleanerError]:
        self._written.update(map(ref_of, objects))
        return self._files.write(objects, self._run)

    def add(self, copies: list[Copy]) -> None:
        files = self._files
        index = Index(cleaner=files.cleaner, run_time=self._run.time, action=self._action, objects=copies)
        self._indexes += 1
        files.place.put(layout.index_file(files.cleaner, self._run, self._indexes), orjson.dumps(index.dump()))
        files.place.flush()

    def close(self, copies: list[Copy]) -> None:
        """Reduces the backup to these copies, with one index."""
        place, cleaner = self._files.place, self._files.cleaner
        if copies:
            self.add(copies)
            place.remove(layout.index_file(cleaner, self._run, number) for number in range(1, self._indexes))
            spare = {layout.run_file(cleaner, self._run, ref) for ref in self._written}
            place.remove(spare - {layout.run_file(cleaner, self._run, copy.resource) for copy in copies})
        elif self._written:
            place.remove_all(layout.run_folder(cleaner, self._run))


def _for_each(work: Callable[..., None], items: Iterable[object]) -> None:
    with ThreadPoolExecutor(WRITES_AT_ONCE) as pool:
        list(pool.map(work, items))
