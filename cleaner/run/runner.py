"""Wraps the stages of a run with the lock, notifications and status. The operator and `cleaner run` both use it."""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache

from cleaner.actions import action_of
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Obj
from cleaner.api.parsing import parse_status
from cleaner.api.status import Delivery
from cleaner.api.times import format_time, utc_now
from cleaner.forecast.recent import Recent
from cleaner.kube.cluster import Cluster
from cleaner.kube.deadline import Deadline
from cleaner.kube.shared_reads import SharedReads
from cleaner.notify.origin import Origin
from cleaner.plan.context import RunContext
from cleaner.policy import time_limit
from cleaner.policy.key import CleanerKey
from cleaner.policy.trigger import Trigger
from cleaner.policy.window_warnings import run_window_warnings
from cleaner.progress import Progress, quietly
from cleaner.run import pipeline
from cleaner.run.invalid import tell_of_invalid
from cleaner.run.lock import TAKEN_AFTER, RunLock
from cleaner.run.notifying import notified
from cleaner.run.outcome import Outcome, as_cleaner_error
from cleaner.run.publishing import publish
from cleaner.run.restrictions import Restrictions
from cleaner.run.sharing import share_for
from cleaner.store.cleaners import get_cleaner
from cleaner.validation import load_cleaner

# Seconds for each of the steps around a run: taking the lock, reading the notifications' Secrets, and the status.
BOOKKEEPING = 60.0


def bookkeeping_deadline() -> Deadline:
    """It holds until a run has read its Cleaner, and then becomes that run's deadline."""
    return Deadline(BOOKKEEPING)


@dataclass(frozen=True)
class Runner:
    cluster: Cluster
    operator_namespace: str | None = None
    load: Callable[[Obj], Cleaner] = load_cleaner
    clock: Callable[[], datetime] = utc_now
    ensure_active: Callable[[], None] = field(default=lambda: None)
    progress: Progress = quietly
    restrictions: Restrictions = field(default_factory=Restrictions)
    recent: Recent = field(default_factory=Recent)  # A copy made by `replace` shares it.
    # For the operator, whose runs all use `cluster`'s credentials.
    shared: SharedReads | None = None
    origin: Origin = field(default_factory=Origin)

    def admit(self, manifest: Obj) -> Cleaner:
        """Raises BadInput if the Cleaner cannot run until it is edited."""
        cleaner = self.load(manifest)
        self.restrictions.check_spec(cleaner, self.operator_namespace)
        return self.restrictions.namespaces.timed(cleaner) if CleanerKey.of(cleaner).namespace else cleaner

    def serving(self, key: CleanerKey) -> "Runner":
        """The Runner with the client and the restrictions for this Cleaner."""
        cluster, restrictions = self.cluster.working_for(key.namespace), self.restrictions.within(key.namespace)
        return replace(self, cluster=cluster, restrictions=restrictions)

    def run(self, key: CleanerKey, trigger: Trigger | None = None) -> Outcome | None:
        """Returns None if another process has handled the trigger. Raises only if there is no Outcome to return."""
        deadline = self.cluster.request_policy.deadline or bookkeeping_deadline()
        return replace(self, cluster=self.cluster.until(deadline)).serving(key)._run(key, trigger, deadline)

    def _run(self, key: CleanerKey, trigger: Trigger | None, deadline: Deadline) -> Outcome | None:
        trigger, lock = trigger or Trigger(), RunLock(self.cluster, key)
        manifest, status, outcome = lock.acquire(self._while_waiting(key, deadline)), dict[str, object](), None
        try:
            before = parse_status(manifest)
            if not trigger.counted_in(before.last_schedule_time, before.last_run_now):
                outcome = self._attempt(manifest, trigger, lock, deadline, self._start_time(before.last_run_time))
                deadline.restart(BOOKKEEPING)
                writer = self.cluster.before_each_write(lock.check)
                outcome, status = publish(writer, manifest, self.load, outcome, self.clock())
                status |= outcome.status(manifest, self.clock()) | ({} if outcome.unfinished else _dealt_with(trigger))
        finally:
            deadline.restart(BOOKKEEPING)
            outcome = _release(lock, status, outcome)
        return outcome

    def _attempt(self, manifest: Obj, trigger: Trigger, lock: RunLock, deadline: Deadline, now: datetime) -> Outcome:
        context = None
        try:
            cleaner = self.admit(manifest)
            deadline.restart(time_limit.time_limit(cleaner.spec), time_limit.NAME)
            with deadline.blamed(time_limit.ADVICE):
                self.restrictions.check_in_cluster(cleaner, self.cluster)
            client = self.cluster.sharing(share_for(self.shared, cleaner, trigger) if self.shared else None)
            context = self._context(cleaner, client, now, trigger, deadline)
            notes = run_window_warnings(cleaner, now, scan=not context.acts)
            with context, deadline.blamed(time_limit.ADVICE), self.shared.run() if self.shared else nullcontext():
                outcome = pipeline.run(context, lock, self.restrictions, self.recent, self.origin)
            outcome = replace(outcome, warnings=[*outcome.warnings, *notes])
        except Exception as error:
            outcome = Outcome(error=as_cleaner_error(error, f"the run of Cleaner {CleanerKey.of(manifest)}"))
        deadline.restart(BOOKKEEPING)
        if context:
            return outcome if outcome.notified else notified(context, outcome, self.origin)
        if isinstance(outcome.error, BadInput):
            return replace(outcome, deliveries=self.tell_of_invalid(manifest, outcome.error))
        return outcome

    def tell_of_invalid(self, manifest: Obj, error: CleanerError) -> list[Delivery]:
        """Call it before the status says so. Returns the new status.notifications, if anything was sent."""
        deadline = self.cluster.request_policy.deadline or bookkeeping_deadline()

        def admit(stand_in: Obj) -> RunContext[Cluster]:
            self.restrictions.check_in_cluster(cleaner := self.admit(stand_in), self.cluster)
            return self._context(cleaner, self.cluster, self.clock(), Trigger(), deadline)

        return tell_of_invalid(manifest, error, admit, self.origin)

    def _context(
        self, cleaner: Cleaner, client: Cluster, now: datetime, trigger: Trigger, deadline: Deadline
    ) -> RunContext[Cluster]:
        return RunContext(
            cleaner,
            action_of(cleaner.spec),
            client,
            now,
            trigger,
            self.operator_namespace,
            self.progress,
            self.ensure_active,
            hosts=self.restrictions.hosts,
            clock=self.clock,
            deadline=deadline,
            limits=self.restrictions.namespaces if CleanerKey.of(cleaner).namespace else None,
        )

    def _start_time(self, last: datetime | None) -> datetime:
        """Run times have whole seconds and must differ. Waiting for the next second keeps them from running ahead."""
        if self.clock is utc_now and utc_now() == last:
            time.sleep(1 - time.time() % 1)
        return self.clock()

    def _while_waiting(self, key: CleanerKey, deadline: Deadline) -> Callable[[], None]:
        """Waits for another run for as long as the Cleaner's timeout, and at least until a dead run's lock is free."""

        @cache
        def patience() -> Deadline:
            seconds = time_limit.DEFAULT
            with suppress(BadInput):
                seconds = time_limit.time_limit(self.load(get_cleaner(self.cluster, key)).spec)
            if key.namespace:  # Its team may be renewing a forged lock.
                seconds = min(seconds, self.restrictions.namespaces.max_timeout.total_seconds())
            return Deadline(max(seconds, 2 * TAKEN_AFTER), "the waiting time")

        def waiting() -> None:
            self.ensure_active()
            deadline.keep_open(BOOKKEEPING)
            if patience().passed:
                raise CleanerError(f"another run of this Cleaner is still under way, and {patience()}")
            self.progress("Waiting for another run of this Cleaner to end")

        return waiting


def _release(lock: RunLock, status: Obj, outcome: Outcome | None) -> Outcome | None:
    """Releases the lock. A failure to write the status must not hide what the run did, or why it failed."""
    try:
        lock.release(status)
    except CleanerError as error:
        if outcome is None:
            raise
        failure = outcome.error or CleanerError(f"cannot write the Cleaner's status: {error}")
        failure.transient = True  # The status does not say that the trigger is dealt with.
        return replace(outcome, error=failure)
    return outcome


def _dealt_with(trigger: Trigger) -> Obj:
    if trigger.scheduled:
        times = {"lastScheduleTime": trigger.scheduled, "nextScheduleTime": trigger.following}
        return {name: format_time(time) for name, time in times.items() if time}
    return {"lastRunNow": trigger.run_now} if trigger.run_now is not None else {}
