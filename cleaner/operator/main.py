"""Starts the operator's scheduler, leader election and watch, and shuts them down on a signal."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from cleaner.api.errors import CleanerError
from cleaner.api.names import MAX_CONCURRENT_RUNS
from cleaner.api.selectors import Requirement
from cleaner.kube.cluster import Cluster
from cleaner.kube.deadline import Deadline
from cleaner.kube.shared_reads import SharedReads
from cleaner.notify.origin import Origin
from cleaner.operator.election import PATIENCE, Election
from cleaner.operator.endpoints import Address, serve_endpoints
from cleaner.operator.history_keeper import HistoryKeeper
from cleaner.operator.metrics import Metrics
from cleaner.operator.namespaced_roster import NamespacedRoster
from cleaner.operator.namespaced_watch import NamespacedWatch
from cleaner.operator.pace import Pace
from cleaner.operator.pause_gauge import PauseGauge
from cleaner.operator.reconcile import Reconciler, load_with_report_notification
from cleaner.operator.roster import Roster
from cleaner.operator.scheduler import Scheduler
from cleaner.operator.switched_off import keep_marking
from cleaner.operator.waiting_runs import WaitingRuns
from cleaner.operator.watch import Watch
from cleaner.policy.key import CleanerKey
from cleaner.policy.stopped import Stopped
from cleaner.run.outcome import Outcome
from cleaner.run.restrictions import Restrictions
from cleaner.run.runner import Runner, bookkeeping_deadline
from cleaner.store.history.upkeep import Upkeep
from cleaner.validation import load_cleaner

SHUTDOWN_PATIENCE = 20.0
STUCK_AFTER = 30.0
# Seconds after all of a run's waits should have ended. A replace that has lost the API server needs two minutes.
RUN_STUCK_AFTER = 180.0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    namespace: str
    selector: tuple[Requirement, ...] = ()
    require_report_notification: bool = False
    metrics_address: Address | None = None
    restrictions: Restrictions = field(default_factory=Restrictions)
    history: Upkeep = field(default_factory=Upkeep)
    max_concurrent_runs: int = MAX_CONCURRENT_RUNS
    namespaced_cleaners: bool = False
    origin: Origin = field(default_factory=Origin)


class Operator:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._settings = settings
        self._stopping = threading.Event()
        self._signalled = False
        self._deadlines: dict[CleanerKey, Deadline] = {}  # Of the work under way.
        load = load_with_report_notification if settings.require_report_notification else load_cleaner
        self._runner = Runner(
            cluster,
            settings.namespace,
            load,
            restrictions=settings.restrictions,
            shared=SharedReads(),
            origin=settings.origin,
        )
        self.election = Election(cluster, settings.namespace, settings.selector)
        self.metrics = Metrics(lambda: self.election.leading)
        self.metrics.registry.register(PauseGauge(cluster, settings.namespace, lambda: self.election.leading))
        self.history = HistoryKeeper(cluster, settings.history, lambda: self.election.leading)
        self.metrics.registry.register(self.history)
        limits = settings.restrictions.namespaces
        most_runs = settings.max_concurrent_runs, limits.max_runs
        self.scheduler = Scheduler(self._reconcile, lambda: self.election.leading, *most_runs)
        self.roster = Roster(settings.selector, self.scheduler, self.metrics)
        self.watch = Watch(cluster, self.roster)
        self.namespaced_roster = NamespacedRoster(settings.selector, self.scheduler, self.metrics, limits.max_cleaners)
        self.namespaced_watch, self._pace = NamespacedWatch(cluster, self.namespaced_roster), Pace(limits)
        self.waiting_runs = WaitingRuns(
            cluster, self.scheduler, self.namespaced_roster.within_cap, lambda: self.election.leading
        )
        if settings.namespaced_cleaners:
            self.metrics.registry.register(self.waiting_runs)
        cluster.connection.observe = self.metrics.requested
        cluster.connection.observe_namespaced = self.metrics.requested_for_namespace

    def serve(self) -> None:
        """Returns after SIGTERM or SIGINT, once the runs under way have stopped acting and recorded what they did."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        if address := self._settings.metrics_address:
            serve_endpoints(address, self.metrics.registry, {"/healthz": self.unhealthy, "/readyz": self.unready})
        log.info("the operator starts, in namespace %s", self._settings.namespace)
        parts: dict[str, Callable[[], None]] = {
            "scheduler": self.scheduler.serve,
            "election": partial(self.election.serve, self._stopping, self._wake_all),
            "watch": partial(self.watch.serve, self._stopping),
            "history": partial(self.history.serve, self._stopping),
        }
        if self._settings.namespaced_cleaners:
            parts["namespaced watch"] = partial(self.namespaced_watch.serve, self._stopping)
            parts["waiting runs"] = partial(self.waiting_runs.serve, self._stopping)
        else:
            whose = self._runner.cluster, self._settings.selector
            parts["switched off"] = partial(keep_marking, *whose, lambda: self.election.leading, self._stopping)
        threads = {name: threading.Thread(target=serve, name=name, daemon=True) for name, serve in parts.items()}
        for thread in threads.values():
            thread.start()
        while not self._signalled and all(thread.is_alive() for thread in threads.values()):
            time.sleep(0.1)
        self._stopping.set()
        if not self.scheduler.stop(SHUTDOWN_PATIENCE):
            log.warning("a run did not end in time; the next leader resumes it")
        threads["election"].join(PATIENCE)
        if not self._signalled:
            raise CleanerError("the operator stops after an internal error; the log has the details")
        log.info("the operator has stopped")

    def unhealthy(self) -> str | None:
        for key, deadline in self._deadlines.copy().items():
            if (late := -deadline.left) > RUN_STUCK_AFTER:
                return f"the run of Cleaner {key} is stuck {late:.0f}s past its deadline"
        idle = time.monotonic() - self.scheduler.last_turn
        return f"the scheduler has been stuck for {idle:.0f}s" if idle > STUCK_AFTER else None

    def unready(self) -> str | None:
        """A standby is ready: a rollout must not wait for it to lead."""
        return "stopping" if self._stopping.is_set() else self.watch.trouble or self.election.refusal

    def _on_signal(self, *_: object) -> None:
        self._signalled = True  # A handler must take no lock, and setting an Event does.

    def _wake_all(self) -> None:
        self.roster.wake_all()
        self.namespaced_roster.wake_all()

    def _reconcile(self, key: CleanerKey) -> float | None:
        deadline = self._deadlines[key] = bookkeeping_deadline()
        cluster = self._runner.cluster.until(deadline)
        runner = replace(self._runner, cluster=cluster, ensure_active=partial(self._ensure_active, key))
        reconcile = Reconciler(runner.serving(key), self._settings.selector, self._ran)
        if key.namespace:
            reconcile = replace(reconcile, roster=self.namespaced_roster, pace=self._pace)
        try:
            return reconcile(key)
        finally:
            del self._deadlines[key]

    def _ran(self, key: CleanerKey, outcome: Outcome, seconds: float) -> None:
        self.metrics.ran(key, outcome, seconds)
        if outcome.recording.stored:
            self.history.wake()

    def _ensure_active(self, key: CleanerKey) -> None:
        if self._signalled or self._stopping.is_set():
            cause = "the operator is stopping"
        elif not self.election.leading:
            cause = "this operator no longer holds the Lease"
        elif (self.namespaced_roster if key.namespace else self.roster).moved_away(key):
            cause = "the Cleaner's labels now give it to another operator"
        else:
            return
        raise Stopped("Interrupted", f"{cause}; the run will be resumed", transient=True)
