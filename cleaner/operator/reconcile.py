"""Brings one Cleaner up to date: checks it, runs it if it is due, and says when it is due next."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from math import ceil, inf

from cleaner.api import names
from cleaner.api.catalog import CLEANER
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import BadInput, CleanerError, InvalidCleaner, Problem
from cleaner.api.objects import Obj, ref_of
from cleaner.api.parsing import parse_status
from cleaner.api.selectors import Requirement, labels_match
from cleaner.api.times import format_time, utc_now
from cleaner.kube.errors import ApiError
from cleaner.kube.events import record_event
from cleaner.operator.namespaced_roster import NamespacedRoster
from cleaner.operator.pace import Pace
from cleaner.operator.scheduler import TryAgain
from cleaner.policy.key import CleanerKey
from cleaner.policy.namespace_limits import NOT_ENABLED, QUEUED, RUNNING, TOO_MANY
from cleaner.policy.timing import timing
from cleaner.policy.trigger import Trigger
from cleaner.run.outcome import Outcome, describe, readiness
from cleaner.run.publishing import follow_change
from cleaner.run.runner import Runner
from cleaner.validation import check_before_run, load_cleaner

# k8s-cleaner put these on every Cleaner, and is no longer there to take them off.
OLD_FINALIZERS = ("projectsveltos.io/cleaner-finalizer", "cleanerfinalizer.projectsveltos.io")
_UNSETTLED = ("InvalidSpec", TOO_MANY, NOT_ENABLED, QUEUED, RUNNING)
AT_ONCE = 0.0
LOOK_AGAIN_AFTER = 60.0  # Seconds. A NamespacedCleaner is often applied just before its ServiceAccount.
log = logging.getLogger(__name__)


def load_with_report_notification(manifest: Obj) -> Cleaner:
    cleaner = load_cleaner(manifest)
    if all(notification.type != "CleanerReport" for notification in cleaner.spec.notifications):
        message = "this operator writes no Report unasked; add a notification of type CleanerReport"
        raise InvalidCleaner([Problem(("spec", "notifications"), message)])
    return cleaner


@dataclass(frozen=True)
class Reconciler:
    runner: Runner
    selector: tuple[Requirement, ...]
    ran: Callable[[CleanerKey, Outcome, float], None]  # The number is the run's seconds.
    # These two are asked only about NamespacedCleaners.
    roster: NamespacedRoster | None = None
    pace: Pace | None = None

    def __call__(self, key: CleanerKey) -> float | None:
        try:
            self.runner.ensure_active()
            manifest = self.runner.cluster.get(key.kind, *key)
            if manifest is None or not labels_match(self.selector, manifest["metadata"].get("labels") or {}):
                return None
            if not self.roster:
                self._remove_old_finalizers(manifest)
            elif self.roster.knows(manifest):
                self.roster.observe(manifest)
            else:
                return None
            return None if manifest["metadata"].get("deletionTimestamp") else self._reconcile(manifest, utc_now())
        except CleanerError as error:
            raise TryAgain(error) from None

    def _reconcile(self, manifest: Obj, now: datetime) -> float | None:
        status, key = parse_status(manifest), CleanerKey.of(manifest)
        request = (manifest["metadata"].get("annotations") or {}).get(names.RUN_NOW) or None
        if status.waiting_since:
            self._write(manifest, {"waitingSince": None})
        if status.reason == NOT_ENABLED and request:  # It may be of any age, so it must not start a run now.
            self._write(manifest, {"lastRunNow": request})
            status.last_run_now = request
        if self.roster and not self.roster.within_cap(key):
            message = self.runner.restrictions.namespaces.too_many
            refusal = readiness(manifest, False, TOO_MANY, message, now)
            if self._write(manifest, refusal | {"nextScheduleTime": None, "lastRunNow": request}):
                self._event(manifest, TOO_MANY, message, warning=True)
            return None
        try:
            cleaner = self.runner.admit(manifest)
        except BadInput as error:
            # Consume any run-now request here. Otherwise fixing the Cleaner later would start an unexpected run.
            refusal = readiness(manifest, False, "InvalidSpec", str(error), now) | self._tell_of_invalid(
                manifest, error
            )
            if self._write(manifest, refusal | {"nextScheduleTime": None, "lastRunNow": request}):
                self._event(manifest, "InvalidSpec", str(error), warning=True)
            self._tell_namespaces(manifest, invalid=True)
            return None
        times = timing(cleaner, now)
        if times.due and not times.late:
            if status.next_schedule_time is None or status.operator_namespace != self._noted_namespace(key):
                self._write(manifest, {"nextScheduleTime": format_time(times.due)})
            return self._run_in_turn(manifest, Trigger(scheduled=times.due, following=times.next))
        change: Obj = {"nextScheduleTime": times.next and format_time(times.next)}
        change |= self._first_look(manifest, cleaner, now)
        if times.due:
            change["lastScheduleTime"] = format_time(times.due)
            message = f"the run of {format_time(times.due)} could not start within startingDeadlineSeconds"
            log.warning("Cleaner %s: %s", key, message)
            self._event(manifest, "MissedSchedule", message, warning=True)
        self._write(manifest, change)
        self._tell_namespaces(
            manifest, invalid=any(one["reason"] == "InvalidSpec" for one in change.get("conditions", ()))
        )
        scheduled = times.next.timestamp() if times.next else None
        if request and request != status.last_run_now:
            again = self._run_in_turn(manifest, Trigger(run_now=request))
            return min(again, scheduled or again)
        if status.run_now_after:
            self._write(manifest, {"runNowAfter": None})
        if key.namespace and any(one["reason"] == "InvalidSpec" for one in change.get("conditions", ())):
            return min(scheduled or inf, time.time() + LOOK_AGAIN_AFTER)
        return scheduled

    def _run_in_turn(self, manifest: Obj, trigger: Trigger) -> float:
        """Runs it, unless its namespace has had its runs for now. Returns when to look at it again."""
        if not (self.pace and (later := self.pace.take_turn(CleanerKey.of(manifest), trigger, time.time()))):
            self._run(manifest, trigger)
            return AT_ONCE
        if trigger.run_now:
            self._write(manifest, {"runNowAfter": format_time(datetime.fromtimestamp(ceil(later), UTC))})
        return later

    def _first_look(self, manifest: Obj, cleaner: Cleaner, now: datetime) -> Obj:
        """Returns the status for a new or edited Cleaner, so that its mistakes show before its first run."""
        ready = cleaner.status.conditions[0] if cleaner.status.conditions else None
        current = ready is not None and ready.observed_generation == cleaner.metadata.generation
        settled = ready is not None and current and ready.reason not in _UNSETTLED
        try:
            # Also when it has not been edited, since the operator may have been started with other flags.
            self.runner.restrictions.check_in_cluster(cleaner, self.runner.cluster)
            if settled:
                return {}
            warnings = check_before_run(cleaner, self.runner.cluster)
        except CleanerError as error:
            reason = "InvalidSpec" if isinstance(error, BadInput) else "RunFailed"
            if settled and reason == "RunFailed":
                return {}
            if settled or not current:
                self._event(manifest, reason, str(error), warning=True)
            told = self._tell_of_invalid(manifest, error) if isinstance(error, BadInput) else {}
            return readiness(manifest, False, reason, str(error), now) | told
        reason, message = (
            ("Suspended", "suspended") if cleaner.spec.suspend else ("Scheduled", "waiting for its next run")
        )
        return readiness(manifest, True, reason, "; ".join([message, *warnings]), now) | {"warnings": warnings or None}

    def _tell_of_invalid(self, manifest: Obj, error: BadInput) -> Obj:
        deliveries = self.runner.tell_of_invalid(manifest, error)
        return {"notifications": [sent.dump() for sent in deliveries]} if deliveries else {}

    def _tell_namespaces(self, manifest: Obj, *, invalid: bool) -> None:
        writer = self.runner.cluster.before_each_write(self.runner.ensure_active)
        if change := follow_change(writer, manifest, invalid=invalid):
            self._write(manifest, change)

    def _run(self, manifest: Obj, trigger: Trigger) -> None:
        key, started = CleanerKey.of(manifest), time.monotonic()
        if key.namespace and parse_status(manifest).reason in (None, "Scheduled", QUEUED):
            self._write(manifest, readiness(manifest, True, RUNNING, "a run is under way", utc_now()))
        if outcome := self.runner.run(key, trigger):
            self.ran(key, outcome, time.monotonic() - started)
            self._announce(manifest, outcome)
            if outcome.unfinished:
                raise TryAgain(outcome.error or outcome.stopped)

    def _announce(self, manifest: Obj, outcome: Outcome) -> None:
        """Logs the run, and records an Event unless the result is the same as last time."""
        before, key = parse_status(manifest), CleanerKey.of(manifest)
        if failure := outcome.failure:
            log.warning("Cleaner %s: %s", key, failure[1], extra={"facts": {"cleaner": str(key), "reason": failure[0]}})
            if failure[1] != before.failure_message:
                self._event(manifest, *failure, warning=True)
        if outcome.report and (summary := outcome.report.spec.summary):
            facts = {"cleaner": str(key), "summary": summary.dump()}
            log.info("Cleaner %s ran: %s", key, describe(summary), extra={"facts": facts})
            if summary != before.summary or summary.deleted or summary.transformed:
                self._event(manifest, "RunCompleted", describe(summary), warning=False)

    def _write(self, manifest: Obj, change: Obj) -> bool:
        """True if the status differed."""
        key = CleanerKey.of(manifest)
        change = change | {"operatorNamespace": self._noted_namespace(key)}
        stored = manifest.get("status") or {}
        differs = any(stored.get(name) != value for name, value in change.items())
        if differs:
            patch = {"metadata": {"uid": manifest["metadata"]["uid"]}, "status": change}
            cluster = self.runner.cluster.before_each_write(self.runner.ensure_active)
            written = cluster.patch(key.kind, *key, patch, subresource="status")
            if self.roster:
                self.roster.observe(written)
        return differs

    def _noted_namespace(self, key: CleanerKey) -> str | None:
        """A team is not told where the operator is."""
        return None if key.namespace else self.runner.operator_namespace

    def _event(self, manifest: Obj, reason: str, message: str, *, warning: bool) -> None:
        with suppress(CleanerError):
            record_event(
                self.runner.cluster.impatient(5), ref_of(manifest), reason, message, utc_now(), warning=warning
            )

    def _remove_old_finalizers(self, manifest: Obj) -> None:
        metadata = manifest["metadata"]
        others = [name for name in metadata.get("finalizers", ()) if name not in OLD_FINALIZERS]
        if others != metadata.get("finalizers", []):
            patch = {"metadata": {"resourceVersion": metadata["resourceVersion"], "finalizers": others}}
            try:
                self.runner.cluster.patch(CLEANER, *CleanerKey.of(manifest), patch)
            except ApiError as error:
                if error.code != 422:
                    raise
                # Kubernetes 1.29 refuses every edit of an object that breaks the schema. Its status can still say so.
                log.warning("Cleaner %s keeps k8s-cleaner's finalizer: %s", CleanerKey.of(manifest), error)
