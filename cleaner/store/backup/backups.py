"""Backs up one run. The backup is stored before the run acts, and corrected afterwards to what the run really did."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property, partial

from cleaner.api.catalog import is_release
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta, Obj, ref_of
from cleaner.api.report import Entry
from cleaner.api.text import counted
from cleaner.api.times import parse_duration
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.aftermath import surely_taken
from cleaner.policy.backups import Allowance, Remade, cannot_hold, unfit, worth_reading
from cleaner.policy.decision import Decision, Result
from cleaner.policy.key import CleanerKey
from cleaner.policy.match import Match
from cleaner.policy.placeholders import facts_of
from cleaner.policy.reasons import Reason
from cleaner.policy.stopped import Stopped
from cleaner.progress import Progress, quietly
from cleaner.store.backup.allowed_places import AllowedPlaces
from cleaner.store.backup.changed_fields import changed_paths
from cleaner.store.backup.copies import Copy, RunId
from cleaner.store.backup.in_files import Files, FileWriter
from cleaner.store.backup.in_reports import Reports, ReportWriter
from cleaner.store.backup.live import Found, Gone, read_live, whole
from cleaner.store.backup.object_file import Unfit
from cleaner.store.backup.origin import Origin, this_cluster
from cleaner.store.backup.report_budget import Budget
from cleaner.store.backup.report_copies import CopyStore
from cleaner.store.backup.report_expiry import expire
from cleaner.store.backup.report_parts import PartWriter, encoded, version_of
from cleaner.store.backup.timed_place import timed
from cleaner.store.reports import new_batch

ROLLBACK_RETENTION = timedelta(days=30)
log = logging.getLogger(__name__)


def copy_of(match: Match) -> Copy:
    assert match.obj is not None
    changes = changed_paths(match.obj, match.wanted) if match.wanted else None
    return Copy(resource=match.meta.ref, changes=changes, obj=match.obj)


class Backups:
    """For a Cleaner that asks for no backup, it only expires those that `rollback` left."""

    def __init__(
        self,
        cleaner: Cleaner,
        run_time: datetime,
        operator_client: Cluster,
        acting_client: Cluster,
        places: AllowedPlaces,
        rollback_budget: int,
    ) -> None:
        """Objects are read with `acting_client`, so that a backup shows a team no more than it may read."""
        self._spec = spec = cleaner.spec
        self._key, self._operator_client, self._acting_client = CleanerKey.of(cleaner), operator_client, acting_client
        self._run = RunId(run_time, new_batch())
        path, deadline = spec.store_resource_path, operator_client.request_policy.deadline
        self._files = Files(timed(places.open(path), deadline), self._key) if path else None
        self._cleaner_uid = cleaner.metadata.uid
        self._file_writer: FileWriter | None = None  # Made at the first copy, since it has to ask for the origin.
        self._copy_store: CopyStore | None = None
        self._report_writer: ReportWriter | None = None
        if spec.rollback:
            parts, budget = (
                PartWriter(operator_client, cleaner, self._run),
                Budget(operator_client, cleaner, rollback_budget),
            )
            self._copy_store = CopyStore(parts, budget, self._rollback_from(run_time))
            self._report_writer = ReportWriter(parts, self._copy_store.home_of)
        self._allowance = Allowance(spec)  # For dependents. The selection has its own.
        self.lacked_room = False
        self._no_room: dict[str, str] = {}
        self._warnings: list[str] = []
        self._copies: dict[str, Copy] = {}
        self._stored_for: set[str] = set()  # The matches whose backup is whole.
        self._lock = threading.Lock()

    @property
    def asked_for(self) -> bool:
        return bool(self._files or self._report_writer)

    @property
    def _writers(self) -> list[FileWriter | ReportWriter]:
        return [writer for writer in (self._file_writer, self._report_writer) if writer]

    @cached_property
    def _origin(self) -> Origin:
        return this_cluster(self._operator_client, self._cleaner_uid)

    def store(self, due: Sequence[Decision], progress: Progress = quietly) -> list[Result]:
        """Copies each object and what goes with it. One that cannot be copied is no longer due."""
        if not (self.asked_for and due):
            return []
        progress("Backing up")
        taken = {meta.ref for decision in due for meta in _to_read(decision)}
        live = read_live(self._acting_client, taken, self._allowance.held)
        results, needs = list[Result](), dict[str, list[Obj]]()
        for decision in due:
            try:
                needs[decision.match.key] = self._objects(decision, live)
            except CleanerError as error:
                results.append(_failed(decision, error))
        ready = [decision for decision in due if decision.match.key in needs]
        with self._lock:
            try:
                return results + (self._store(ready, needs) if ready else [])
            except Stopped:
                raise
            except CleanerError as error:
                return results + [_failed(decision, error) for decision in ready]

    def store_one(self, decision: Decision) -> Decision:
        """For an object that changed during the run, or whose dependents did."""
        return next((result.final for result in self.store([decision])), decision)

    def shown_in(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Gives `fullResource` to the entries of an interrupted attempt, whose Report was stored without it."""
        lacking = {entry.resource.key for entry in entries if not entry.full_resource} if self._report_writer else ()
        found: dict[str, str] = {}
        with suppress(CleanerError):  # The backup itself has them.
            for stored in Reports(self._operator_client, self._key, self._cleaner_uid).runs() if lacking else ():
                for copy in stored.index().copies if stored.id.time == self._run.time else ():
                    if copy.key in lacking and (obj := stored.fetch(copy.resource)):
                        found[copy.key] = encoded(obj)
        return [replace(one, full_resource=found.get(one.resource.key, one.full_resource)) for one in entries]

    def finish(self, decisions: Sequence[Decision], now: datetime) -> list[str]:
        """Finalises the backup and expires old ones.

        It returns warnings and never raises, since the run is already recorded and an unfinished backup can be
        restored.
        """
        steps = {
            "the backup does not say how the run ended": partial(self._close, decisions),
            "old backups stay in the cluster": partial(self._expire_reports, decisions, now),
            "old backups stay in storeResourcePath": partial(self._expire_files, now),
            "the matches were not written to storeResourcePath": partial(self._write_matches, decisions),
        }
        warnings = self._warnings
        if self._no_room:
            warnings.append(f"{counted(len(self._no_room), 'object')} kept, since {next(iter(self._no_room.values()))}")
        for otherwise, step in steps.items():
            try:
                step()
            except CleanerError as error:
                warnings.append(f"{otherwise}: {error}")
            except Exception as error:
                log.exception(otherwise)
                warnings.append(f"{otherwise}: internal error ({type(error).__name__})")
        return warnings

    def _objects(self, decision: Decision, live: Found) -> list[Obj]:
        """The match, and then what goes with it."""
        assert decision.match.obj is not None
        objects, read = [decision.match.obj], [(meta, live[meta.ref.key]) for meta in _to_read(decision)]
        remade = Remade([*objects, *(found for _, found in read if isinstance(found, dict))], decision.fallout.taken)
        for meta, found in read:
            if remade.by_its_service(meta):
                continue
            if isinstance(found, CleanerError):
                if not (isinstance(found, ApiError) and found.code == 403 and remade.unread(meta)):
                    raise self._unread(meta, found)
            elif found and not remade.surely(found):
                objects.append(found)
        for obj in objects:
            if why := cannot_hold(self._spec, obj):
                raise Unfit(f"{ref_of(obj)} {why}")
        return objects

    def _unread(self, meta: Meta, error: CleanerError) -> CleanerError:
        """A NamespacedCleaner is not told the name of what its ServiceAccount may not read."""
        if self._key.namespace and isinstance(error, ApiError) and error.code == 403:
            return Unfit(f"its ServiceAccount may not read a {meta.ref.kind} that would go with it")
        return CleanerError(f"cannot read {meta.ref}, which would go with it: {error}")

    def _store(self, due: list[Decision], needs: dict[str, list[Obj]]) -> list[Result]:
        # An object that is both a match and another match's dependent is copied in the version that was judged.
        objects = {ref_of(obj).key: obj for group in needs.values() for obj in group[1:]}
        objects |= {key: group[0] for key, group in needs.items()}
        if self._files and not self._file_writer:
            self._file_writer = FileWriter(self._files, self._run.time, self._spec.action, self._origin)
        failed = self._file_writer.write_objects(list(objects.values()), self._load) if self._file_writer else {}
        groups = {key: [ref_of(obj).key for obj in group] for key, group in needs.items()}
        written = {
            key: [objects[one] for one in keys] for key, keys in groups.items() if failed.keys().isdisjoint(keys)
        }
        refused = self._copy_store.store(written, self._load) if self._copy_store else {}
        no_room = {key: why for key, why in refused.items() if isinstance(why, str)}
        failed |= {key: error for key, error in refused.items() if isinstance(error, CleanerError)}
        self._no_room |= no_room
        results, stored, copies = [], [], dict[str, Copy]()
        for decision in due:
            match, keys = decision.match, groups[decision.match.key]
            if error := next((failed[key] for key in keys if key in failed), None):
                results.append(_failed(decision, error))
                continue
            if why := no_room.get(match.key):
                self.lacked_room = True
                results.append(Result(decision, Reason("NoBackup", f"there is no room for its backup: {why}")))
                continue
            try:
                fits = self._report_writer and not unfit(objects[match.key])
                shown = encoded(self._load(objects[match.key])) if fits else None
            except CleanerError as error:
                results.append(_failed(decision, error))
                continue
            if match.key in self._stored_for and not match.meta.terminating:
                copies |= self._no_longer_taken(match.key, set(keys))
            for key in keys:
                copy = copies.get(key) or self._copies.get(key) or Copy(resource=ref_of(objects[key]), matched=False)
                if key == match.key:
                    copies[key] = replace(copy_of(match), goes_with=copy.goes_with)
                else:
                    copies[key] = replace(copy, obj=objects[key], goes_with=sorted({*copy.goes_with, match.key}))
            results.append(Result(replace(decision, full_resource=shown), decision.reason))
            stored.append(match.key)
        for writer in self._writers if copies else ():
            writer.add(list(copies.values()))
        self._copies |= copies
        self._stored_for.update(stored)
        return results

    def _load(self, obj: Obj) -> Obj:
        found = whole(self._acting_client, obj)
        if facts_of(obj) and (why := cannot_hold(self._spec, found)):
            raise Unfit(f"{ref_of(obj)} {why}")
        return found

    def _no_longer_taken(self, match_key: str, taken: set[str]) -> dict[str, Copy]:
        """Unlinks the dependents that left the object since its last copy, so that a restore does not bring them back.

        One that this run may have deleted in another way stays linked, since the object still needs it.
        """
        return {
            key: replace(copy, goes_with=[])
            for key, copy in self._copies.items()
            if copy.goes_with == [match_key] and not copy.matched and key not in taken
        }

    def _close(self, decisions: Sequence[Decision]) -> None:
        acted = {copy.key: copy for copy in self._acted_on(decisions)}
        copies, taken = [], surely_taken(self._spec, decisions) if acted else {}
        for key, copy in self._copies.items():
            if key in acted:
                copies.append(acted[key])
            elif takers := [acted[taker] for taker in copy.goes_with if taker in acted]:
                # A Transform may leave what was copied with it, such as a PVC that has no Pod in a scale-down.
                sure = key in taken or any(taker.state == "Deleted" for taker in takers)
                copies.append(replace(copy, state="Deleted" if sure else "Due", matched=False, changes=None))
        if self._copy_store:
            try:
                self._copy_store.set_apart(copy.obj for copy in copies if copy.obj)
            except CleanerError as error:
                self._warnings.append(f"copies that nothing needs stay in the cluster: {error}")
        for writer in self._writers:
            try:
                writer.close(copies)
            except CleanerError:
                if copies:  # Otherwise the entries already report that the backup location is failing.
                    raise

    def _acted_on(self, decisions: Sequence[Decision]) -> Iterator[Copy]:
        """Yields the copies that the run acted on. A write whose response was lost may have happened, so it checks."""
        doubtful = []
        for decision in (decision for decision in decisions if decision.match.key in self._stored_for):
            state, copy = decision.state, self._copies[decision.match.key]
            if state == "Deleted" or state == "Transformed":
                yield replace(copy, state=state)
            elif is_release(copy.resource) and decision.reason.code in ("Unfinished", "Error"):
                yield copy  # It is still there, but some of its members may not be.
            # A delete goes back to Pending only after a definite refusal.
            elif state != "Pending" or decision.match.wanted:
                doubtful.append(copy)
        # Only a Transform's copy is compared with more than the metadata.
        held = (lambda obj: obj) if self._spec.transforms else Allowance(self._spec).held
        live = read_live(self._acting_client, (copy.resource for copy in doubtful), held)
        for copy in doubtful:
            if isinstance(found := live[copy.key], CleanerError) or not copy.untouched(found):
                yield copy

    def _rollback_from(self, now: datetime) -> datetime:
        retention = self._spec.backup_retention
        return now - (parse_duration(retention) if retention else ROLLBACK_RETENTION)

    def _expire_reports(self, decisions: Sequence[Decision], now: datetime) -> None:
        def wanted() -> set[str]:
            staying = [one for one in decisions if one.state not in ("Deleted", "Transformed")] if asks else []
            return {version_of(meta) for one in staying for meta in (one.match.meta, *one.fallout.taken)}

        asks, room = self._spec.rollback is not None, self._copy_store.for_spares if self._copy_store else 0
        # Copies outlive `rollback` in the spec. Most Cleaners have none, and a list from the cache costs them little.
        expire(self._operator_client, self._key, self._rollback_from(now), self._run, wanted, room, unlikely=not asks)

    def _expire_files(self, now: datetime) -> None:
        if self._files and (retention := self._spec.backup_retention):
            this_run = self._file_writer.run if self._file_writer else None
            self._files.expire(now - parse_duration(retention), this_run, self._origin)

    def _write_matches(self, decisions: Sequence[Decision]) -> None:
        """Writes a Scan's matches, as k8s-cleaner does. They are not a backup of a run, since nothing was done."""
        if self._files and self._spec.action == "Scan":
            matches = (decision.match for decision in decisions)
            objects = [match.obj for match in matches if match.obj and not match.error]
            for error in self._files.write(objects, partial(whole, self._acting_client)).values():
                if not isinstance(error, Gone):
                    raise error


def _to_read(decision: Decision) -> list[Meta]:
    if not (decision.fallout.taken and decision.match.obj):
        return []
    remade = Remade([decision.match.obj], ())
    return [meta for meta in decision.fallout.taken if worth_reading(meta) and not remade.by_its_service(meta)]


def _failed(decision: Decision, error: CleanerError) -> Result:
    reason = Reason("BackupFailed", f"left alone, since its backup cannot be stored: {error}")
    if isinstance(error, Unfit):
        reason = Reason("NoBackup", f"its backup cannot hold all that would go: {error}")
    elif isinstance(error, Gone) and error.ref.key == decision.match.key:
        reason = Reason("Changed", "it went or was created again during the run")
    return Result(replace(decision, full_resource=None), reason)
