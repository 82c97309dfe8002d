"""One run's backup: stored before the run acts, and corrected afterwards to what it really did."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from cleaner.api.catalog import SECRET
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, ref_of
from cleaner.api.times import parse_duration
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.cascade import Fallout
from cleaner.policy.decide import settle
from cleaner.policy.match import Match
from cleaner.run.lock import Stopped
from cleaner.store.backup.changes import changed_paths
from cleaner.store.backup.copies import Copy, RunId
from cleaner.store.backup.in_files import Files, FileWriter
from cleaner.store.backup.in_reports import Reports, ReportWriter, encoded, unfit
from cleaner.store.backup.live import Found, read_live
from cleaner.store.backup.places import place_at
from cleaner.store.backup.remade import surely_remade, usually_remade, worth_reading
from cleaner.store.reports import new_batch

if TYPE_CHECKING:
    from cleaner.run.plan import Plan, Task

ROLLBACK_RETENTION = timedelta(days=30)
_USE_FILES = "set storeResourcePath to back it up there"
log = logging.getLogger(__name__)


def obstacle(spec: CleanerSpec, match: Match, fallout: Fallout) -> str | None:
    """Why the backup that is asked for cannot hold the object, or what goes with it."""
    if spec.store_resource_path or not spec.rollback:
        return None
    if match.obj and (why := unfit(match.obj)):
        return f"rollback cannot hold it: it {why}; {_USE_FILES}"
    for meta in fallout.taken:
        if meta.ref.group_kind == SECRET.group_kind and worth_reading(meta):
            return f"deleting it would take {meta.ref} with it, whose values never go into a Report; {_USE_FILES}"
    return None


def copy_of(match: Match) -> Copy:
    assert match.obj is not None
    changes = changed_paths(match.obj, match.wanted) if match.wanted else None
    return Copy(resource=match.meta.ref, changes=changes, obj=match.obj)


class Backups:
    def __init__(self, plan: Plan, cluster: Cluster, rights: Cluster) -> None:
        """`cluster` has our own rights. Objects are read with `rights`, so that no backup shows a team more."""
        self._plan, self._cluster, self._rights = plan, cluster, rights
        cleaner, spec = plan.cleaner, plan.cleaner.spec
        self._run = RunId(plan.report.spec.run_time or plan.reading.now, new_batch())
        self._files = Files(place_at(spec.store_resource_path), cleaner.name) if spec.store_resource_path else None
        self._file_writer = FileWriter(self._files, self._run, spec.action) if self._files else None
        self._report_writer = ReportWriter(cluster, cleaner, self._run) if spec.rollback else None
        self._writers = [writer for writer in (self._file_writer, self._report_writer) if writer]
        self._copies: dict[str, Copy] = {}
        self._tasks: dict[str, Task] = {}
        self._lock = threading.Lock()

    def store(self, tasks: Sequence[Task]) -> bool:
        """Whether all were stored. One that was not is settled as Failed."""
        taken = {meta.ref for task in tasks for meta in task.fallout.taken if worth_reading(meta)}
        live = read_live(self._rights, taken)
        needs: dict[str, list[Obj]] = {}
        for task in tasks:
            try:
                needs[task.match.key] = self._objects(task, live)
            except CleanerError as error:
                _fail(task, error)
        ready = [task for task in tasks if task.match.key in needs]
        with self._lock:
            try:
                stored = self._store(ready, needs) if ready else []
            except Stopped:
                raise
            except CleanerError as error:
                stored = []
                for task in ready:
                    _fail(task, error)
        return len(stored) == len(tasks)

    def finish(self) -> None:
        """Never raises: the run is recorded already, and a backup that is left as it is can be restored."""
        self._try("the backup does not say how the run ended", self._close)
        self._try("old backups stay in the cluster", self._expire_reports)
        self._try("old backups stay in storeResourcePath", self._expire_files)
        self._try("the matches were not written to storeResourcePath", self._write_matches)

    def _objects(self, task: Task, live: Found) -> list[Obj]:
        """The match, and then what goes with it."""
        assert task.match.obj is not None
        objects = [task.match.obj]
        for meta in filter(worth_reading, task.fallout.taken):
            found = live[meta.ref.key]
            if isinstance(found, CleanerError):
                if not (isinstance(found, ApiError) and found.code == 403 and usually_remade(meta)):
                    raise CleanerError(f"cannot read {meta.ref}, which would go with it: {found}")
            elif found and not surely_remade(found):
                objects.append(found)
        for obj in () if self._files else objects:
            if why := unfit(obj):
                raise CleanerError(f"{ref_of(obj)} {why}; {_USE_FILES}")
        return objects

    def _store(self, tasks: list[Task], needs: dict[str, list[Obj]]) -> list[Task]:
        # A match that another match takes is copied as it was judged.
        objects = {ref_of(obj).key: obj for group in needs.values() for obj in group[1:]}
        objects |= {key: group[0] for key, group in needs.items()}
        failed = self._file_writer.write_objects(list(objects.values())) if self._file_writer else {}
        stored, copies = [], dict[str, Copy]()
        for task in tasks:
            keys = [ref_of(obj).key for obj in needs[task.match.key]]
            if error := next((failed[key] for key in keys if key in failed), None):
                _fail(task, error)
                continue
            stored.append(task)
            for key in keys:
                known = copies.get(key) or self._copies.get(key)
                copy = known or Copy(resource=ref_of(objects[key]), matched=False)
                if key == task.match.key:
                    copies[key] = replace(copy_of(task.match), goes_with=copy.goes_with)
                else:
                    goes_with = sorted({*copy.goes_with, task.match.key})
                    copies[key] = replace(copy, obj=objects[key], goes_with=goes_with)
        for writer in self._writers if copies else ():
            writer.add(list(copies.values()))
        self._copies |= copies
        for task in stored:
            self._tasks[task.match.key], obj = task, objects[task.match.key]
            task.entry.full_resource = encoded(obj) if self._report_writer and not unfit(obj) else None
        return stored

    def _close(self) -> None:
        acted = self._acted_on()
        copies = []
        for key, copy in self._copies.items():
            if key in acted:
                copies.append(acted[key])
            elif takers := [acted[taker] for taker in copy.goes_with if taker in acted]:
                sure = any(taker.state != "Due" for taker in takers)
                copies.append(replace(copy, state="Deleted" if sure else "Due", matched=False, changes=None))
        for writer in self._writers:
            try:
                writer.close(copies)
            except CleanerError:
                if copies:  # Else the entries already say that the place does not work.
                    raise

    def _acted_on(self) -> dict[str, Copy]:
        """A write whose answer was lost may have happened whatever the entry says, so the cluster is asked."""
        acted, doubtful = {}, []
        for key, task in self._tasks.items():
            state = task.entry.state
            if state == "Deleted" or state == "Transformed":
                acted[key] = replace(self._copies[key], state=state)
            elif state != "Pending" or task.match.wanted:  # A delete is judged again only after a sure refusal.
                doubtful.append(self._copies[key])
        live = read_live(self._rights, (copy.resource for copy in doubtful))
        for copy in doubtful:
            found = live[copy.key]
            if isinstance(found, CleanerError) or not copy.untouched(found):
                acted[copy.key] = copy
        return acted

    def _expire_reports(self) -> None:
        retention = self._plan.cleaner.spec.backup_retention
        before = self._plan.reading.now - (parse_duration(retention) if retention else ROLLBACK_RETENTION)
        Reports(self._cluster, self._plan.cleaner.name).expire(before, self._run)

    def _expire_files(self) -> None:
        if self._files and (retention := self._plan.cleaner.spec.backup_retention):
            self._files.expire(self._plan.reading.now - parse_duration(retention), self._run)

    def _write_matches(self) -> None:
        """k8s-cleaner writes a Scan's matches too. They are no run's backup, since nothing was done."""
        if self._files and self._plan.cleaner.spec.action == "Scan":
            failed = self._files.write([match.obj for match in self._plan.matches if match.obj and not match.error])
            if failed:
                raise next(iter(failed.values()))

    def _try(self, otherwise: str, step: Callable[[], None]) -> None:
        try:
            step()
        except CleanerError as error:
            self._plan.reading.warnings.append(f"{otherwise}: {error}")
        except Exception as error:
            log.exception(otherwise)
            self._plan.reading.warnings.append(f"{otherwise}: internal error ({type(error).__name__})")


def _fail(task: Task, error: CleanerError) -> None:
    task.entry.full_resource = None
    settle(task.entry, "Failed", f"left alone, since its backup cannot be stored: {error}")
