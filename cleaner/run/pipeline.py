"""One run, as the operator and `cleaner run` both make it."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.api.parsing import parse_status
from cleaner.api.report import Report
from cleaner.api.times import format_time, utc_now
from cleaner.kube.cluster import Cluster
from cleaner.policy.trigger import Trigger
from cleaner.progress import Progress, quietly
from cleaner.run.act import Actor
from cleaner.run.lock import RunLock, Stopped
from cleaner.run.outcome import Outcome
from cleaner.run.permit import WritePermit
from cleaner.run.plan import Plan
from cleaner.run.resume import take_up
from cleaner.selection.rule import Reading
from cleaner.store.reports import ReportStore
from cleaner.validation import load_cleaner

# What a run did is written down even if the API server is away for this long, as it is in a restart.
RECORDING_PATIENCE = 20.0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runner:
    cluster: Cluster
    operator_namespace: str | None = None
    load: Callable[[Obj], Cleaner] = load_cleaner
    clock: Callable[[], datetime] = utc_now
    # Raises Stopped once this process may no longer act: it is shutting down, or is no longer the leader.
    ensure_active: Callable[[], None] = field(default=lambda: None)
    progress: Progress = quietly

    def run(self, name: str, trigger: Trigger | None = None) -> Outcome | None:
        """None if another process has dealt with the trigger. Raises only if there is no Outcome to tell it."""
        trigger, lock = trigger or Trigger(), RunLock(self.cluster, name)
        manifest, status, outcome = lock.acquire(self._waiting), {}, None
        try:
            before = parse_status(manifest)
            if not trigger.counted_in(before.last_schedule_time, before.last_run_now):
                outcome = self._attempt(manifest, trigger, lock, self._start_time(before.last_run_time))
                status = outcome.status(manifest, self.clock()) | ({} if outcome.unfinished else _dealt_with(trigger))
        finally:
            _release(lock, status, outcome)
        return outcome

    def _attempt(self, manifest: Obj, trigger: Trigger, lock: RunLock, now: datetime) -> Outcome:
        outcome, cleaner = Outcome(), None
        try:
            cleaner = self.load(manifest)
            reading = Reading(cleaner, self._rights(cleaner), self.cluster, now)
            with reading.cleanup:
                self._steps(reading, trigger, lock, outcome)
        except CleanerError as error:
            outcome.error = error
        except Exception as error:
            log.exception("the run of Cleaner %s broke", manifest["metadata"]["name"])
            outcome.error = CleanerError(f"internal error ({type(error).__name__}); the log has the details")
        if cleaner and any(notification.type != "CleanerReport" for notification in cleaner.spec.notifications):
            from cleaner.notify import deliver

            failure = outcome.failure[1] if outcome.failure else None
            outcome.deliveries = deliver(cleaner, outcome.report, failure, self._rights(cleaner), now)
        return outcome

    def _steps(self, reading: Reading, trigger: Trigger, lock: RunLock, outcome: Outcome) -> None:
        cleaner = reading.cleaner
        reports = ReportStore(self.cluster.before_each_write(lock.check), cleaner, lock.confirm)
        plan = self._plan(reading, reports.load(), trigger)
        permit = WritePermit(plan, self.cluster, lock, self.ensure_active)
        acts = cleaner.spec.action != "Scan" and bool(plan.tasks) and _permitted(permit)
        backups = None
        if cleaner.spec.rollback or cleaner.spec.store_resource_path:
            from cleaner.store.backup import Backups

            backups = Backups(plan, self.cluster.before_each_write(lock.check), self._rights(cleaner))
            if acts:
                self.progress("Backing up")
                backups.store(plan.tasks)
        self._save(plan, permit, reports, outcome)
        if acts:
            permit.record = reports
            try:
                Actor(plan, self._rights(cleaner), permit, backups, self.progress).act()
            finally:
                self._patiently(lambda: self._save(plan, permit, reports, outcome))
        if backups:
            backups.finish()
        reports.remove_spare_parts()
        outcome.warnings = plan.warnings

    def _plan(self, reading: Reading, previous: Report | None, trigger: Trigger) -> Plan:
        namespace = self.operator_namespace
        plan = Plan(reading, previous, trigger=trigger, operator_namespace=namespace, progress=self._step)
        if previous and trigger.counted_in(previous.spec.last_schedule_time, previous.spec.last_run_now):
            take_up(plan, previous)
        return plan

    def _patiently(self, write: Callable[[], None]) -> None:
        deadline = time.monotonic() + RECORDING_PATIENCE
        while True:
            try:
                return write()
            except CleanerError as error:
                if not error.transient or time.monotonic() > deadline:
                    raise
            time.sleep(0.5)

    def _save(self, plan: Plan, permit: WritePermit, reports: ReportStore, outcome: Outcome) -> None:
        if permit.stopped:
            plan.hold_all(str(permit.stopped))
            outcome.stopped = permit.stopped
        plan.summarise()
        self.progress("Storing the Report")
        reports.save(plan.report)
        outcome.report, outcome.unchecked = plan.report, plan.guards.unchecked
        outcome.held_by_faults = plan.guards.held_by_faults
        outcome.excess = plan.excess if plan.cleaner.spec.action != "Scan" else None

    def _rights(self, cleaner: Cleaner) -> Cluster:
        account = cleaner.spec.service_account_ref
        return self.cluster.as_account(account.namespace, account.name) if account else self.cluster

    def _start_time(self, last: datetime | None) -> datetime:
        """Run times have whole seconds and must differ. Waiting out the second keeps them from running ahead."""
        if self.clock is utc_now and utc_now() == last:
            time.sleep(1 - time.time() % 1)
        return self.clock()

    def _step(self, text: str) -> None:
        self.ensure_active()
        self.progress(text)

    def _waiting(self) -> None:
        self._step("Waiting for another run of this Cleaner to end")


def _release(lock: RunLock, status: Obj, outcome: Outcome | None) -> None:
    """A status that cannot be written must not hide what the run did, or why it failed."""
    try:
        lock.release(status)
    except CleanerError as error:
        if outcome is None:
            raise
        outcome.error = outcome.error or CleanerError(f"cannot write the Cleaner's status: {error}")
        outcome.error.transient = True  # The status does not say that the trigger is dealt with.


def _permitted(permit: WritePermit) -> bool:
    try:
        permit.check()
    except Stopped:
        return False
    return True


def _dealt_with(trigger: Trigger) -> Obj:
    if trigger.scheduled:
        return {"lastScheduleTime": format_time(trigger.scheduled)}
    return {"lastRunNow": trigger.run_now} if trigger.run_now is not None else {}
