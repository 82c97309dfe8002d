"""Runs a restore: chooses the copies, orders them, and restores each. One failure does not stop the others."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from cleaner.actions.fresh import annotation
from cleaner.api.catalog import UnknownKind
from cleaner.api.errors import CleanerError
from cleaner.api.names import IGNORE_UNTIL
from cleaner.api.objects import Obj, Ref
from cleaner.api.schedule import parse_schedule
from cleaner.api.text import plain
from cleaner.api.times import format_time, parse_time, server_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.key import CleanerKey
from cleaner.progress import Progress, quietly
from cleaner.restore.choice import Chosen, choose
from cleaner.restore.order import waves
from cleaner.restore.recording import RestoreRecorder
from cleaner.restore.restorer import Restorer, left_out
from cleaner.restore.results import Done, Restored
from cleaner.restore.rights import Rights
from cleaner.restore.runs import History

AT_ONCE = 16
IGNORED_FOR = timedelta(weeks=1)
_LATE_START = timedelta(days=1)  # A run can start after its time.


class Restoration:
    """The objects of one restore, chosen and read. Nothing is changed before `carry_out`."""

    def __init__(
        self,
        cluster: Cluster,
        key: CleanerKey,
        now: datetime,
        *,
        run: datetime | None = None,
        only: Sequence[str | Ref] = (),
        namespace: str | None = None,
        source: str | None = None,
        made_in: str | None = None,
    ) -> None:
        """`only` holds KIND/NAME, `source` stands in for storeResourcePath, and `made_in` names another cluster."""
        history = History(cluster, key, now, source, made_in)
        self._cluster, self._key, self._now = cluster, key, now
        self._keep = list(filter(None, history.spec.get("keepAnnotations") or ()))
        self.until = _ignore_until(history.manifest, now)
        self.chosen = _choose(cluster, key, history, run, only, namespace)
        self.warnings = history.trust.notes
        if any(chosen.run.names_no_cluster for chosen in self.chosen):
            self.warnings.append("this backup names no cluster; if clusters share its place, it may be another's")
        self._loaded, self._unreadable = list[tuple[Chosen, Obj]](), list[Restored]()
        for chosen in self.chosen:
            try:
                self._loaded.append((chosen, chosen.run.load(chosen.copy)))
            except CleanerError as error:
                self._unreadable.append(_result(chosen, Done("Failed", str(error))))

    def obstacles(self) -> dict[Ref, str]:
        """The objects that are sure to fail, and why: their copy cannot be read, or the caller lacks a right."""
        found, rights = {result.ref: result.words for result in self._unreadable}, Rights(self._cluster, self._loaded)
        for chosen, obj in self._loaded:
            try:
                if not left_out(chosen, obj) and (why := rights.lacking(chosen, obj)):
                    found[chosen.ref] = plain(why)
            except UnknownKind as error:
                found[chosen.ref] = plain(str(error))
            except CleanerError as error:
                self.warnings.append(f"the rights for this restore could not be checked: {error}")
                break
        return found

    def leaves_out(self) -> dict[Ref, str]:
        """The objects that it will not try to restore, and why."""
        return {chosen.ref: why for chosen, obj in self._loaded if (why := left_out(chosen, obj))}

    def carry_out(
        self, *, dry_run: bool = False, progress: Progress = quietly, on_dashboard: bool = False
    ) -> list[Restored]:
        """Results come in the order of the work. It can add to `warnings`."""
        if dry_run:
            return self._put_back_all(progress, dry_run=True)
        recorder = RestoreRecorder(self._cluster, self._key, on_dashboard=on_dashboard)
        recorder.begin([chosen for chosen, obj in self._loaded if not left_out(chosen, obj)], self._now)
        recorder.end(results := self._put_back_all(progress, dry_run=False))
        self.warnings += recorder.warnings
        return results

    def _put_back_all(self, progress: Progress, *, dry_run: bool) -> list[Restored]:
        restorer = Restorer(self._cluster, self._now, self.until, self._keep, dry_run=dry_run)
        results, obstacles = list(self._unreadable), self.obstacles() if dry_run else {}

        def put_back(number: int) -> Restored:
            chosen, obj = self._loaded[number]
            try:
                done = restorer.put_back(chosen, obj)
            except CleanerError as error:
                done = Done("Failed", str(error))
            # A dry run does not reach the server for an object whose Namespace or CRD is not back yet.
            return _result(chosen, Done("Failed", obstacles[chosen.ref]) if chosen.ref in obstacles else done)

        with ThreadPoolExecutor(AT_ONCE) as pool:
            for wave in waves([obj for _, obj in self._loaded]):
                progress(f"Restoring: {len(results):,} of {len(self.chosen):,}")
                results += pool.map(put_back, wave)
        return results


def restore(cluster: Cluster, key: CleanerKey, now: datetime, *, dry_run: bool = False, **which: Any) -> list[Restored]:
    """Chooses and restores in one step. `which` is as for Restoration."""
    return Restoration(cluster, key, now, **which).carry_out(dry_run=dry_run)


def _choose(
    cluster: Cluster,
    key: CleanerKey,
    history: History,
    run: datetime | None,
    only: Sequence[str | Ref],
    namespace: str | None,
) -> list[Chosen]:
    if not history.runs:
        asks = history.spec.get("storeResourcePath") or history.spec.get("rollback") is not None
        why = (
            "no run has acted, or its backup has expired" if asks else "it sets neither rollback nor storeResourcePath"
        )
        raise CleanerError(f"{key.title} has no backup to restore: {why}")
    try:
        chosen = choose(cluster, history.runs, run, only, namespace)
        # After a move to a new cluster, an old run that names none must not be mistaken for the last.
        newer = history.trust.newest_elsewhere
        for old in (each.run for each in chosen if run is None and each.run.names_no_cluster):
            if newer and newer > old.time:
                raise CleanerError(f"the run of {format_time(old.time)} names no cluster; to restore it, give --run")
    except CleanerError as error:
        if isinstance(error, ApiError) or not history.trust.notes:
            raise
        raise type(error)("; ".join([str(error), *history.trust.notes])) from None
    return chosen


def _result(chosen: Chosen, done: Done) -> Restored:
    until = None
    with suppress(ValueError):
        until = parse_time(annotation(done.live, IGNORE_UNTIL) or "") if done.live else None
    return Restored(chosen.ref, done.code, plain(done.words), chosen.run.time, until)


def _ignore_until(cleaner: Obj | None, now: datetime) -> datetime:
    """Returns how long Cleaners should ignore restored objects: at least a week, and past the Cleaner's next run."""
    following = None
    if cleaner:
        spec, created = cleaner["spec"], server_time(cleaner["metadata"].get("creationTimestamp"))
        with suppress(ValueError):
            following = parse_schedule(spec.get("schedule") or "", spec.get("timeZone")).next(now, created or now)
    return max(now + IGNORED_FOR, (following or now) + _LATE_START)
