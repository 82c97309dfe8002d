"""Describes how a run ended, and turns that into the Cleaner's status."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Obj
from cleaner.api.parsing import applied_blanks, parse_status
from cleaner.api.report import Report
from cleaner.api.status import CleanerStatus, Delivery, StatusCondition, Summary
from cleaner.api.text import counted, plain
from cleaner.api.times import format_time
from cleaner.kube.deadline import TimedOut
from cleaner.plan.plan import Plan
from cleaner.policy.freed import Freed
from cleaner.policy.stopped import Stopped
from cleaner.redaction import traceback_of

MAX_MESSAGE = 4000
MAX_WARNINGS = 20
log = logging.getLogger(__name__)


def as_cleaner_error(error: Exception, work: str) -> CleanerError:
    """Returns a CleanerError unchanged. The text of any other error is dropped, since it could quote a Secret."""
    if isinstance(error, CleanerError):
        return error
    log.error("%s broke:\n%s", work, traceback_of(error))
    return CleanerError(f"internal error ({type(error).__name__}); the log has the details")


@dataclass(frozen=True)
class Recording:
    """What a run added to the history."""

    stored: bool = False
    freed: Mapping[str, Freed] = field(default_factory=dict)  # By namespace.
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Outcome:
    report: Report | None = None  # None if the run failed before it stored a Report.
    error: CleanerError | None = None
    stopped: Stopped | None = None
    excess: str | None = None
    warnings: Sequence[str] = ()
    unchecked: Sequence[str] = ()
    forbidden: Sequence[str] = ()
    deliveries: Sequence[Delivery] = ()
    recording: Recording = field(default_factory=Recording)
    notified: bool = False  # Whether its messages have been sent, or tried.

    @classmethod
    def of(
        cls, plan: Plan, stopped: Stopped | None, *, warnings: Sequence[str] = (), error: CleanerError | None = None
    ) -> Self:
        excess = plan.excess if plan.header.action != "Scan" else None
        warnings = list(dict.fromkeys([*warnings, *plan.warnings]))
        return cls(plan.report, error, stopped, excess, warnings, plan.guard.unchecked, plan.guard.forbidden)

    def having(self, recording: Recording) -> Self:
        return replace(self, recording=recording, warnings=[*self.warnings, *recording.warnings])

    @property
    def unfinished(self) -> bool:
        """Whether the run should be retried for the same trigger."""
        return any(cause and cause.transient for cause in (self.error, self.stopped))

    @property
    def undelivered(self) -> list[str]:
        return [f"notification {sent.name}: {sent.failure_message}" for sent in self.deliveries if sent.failure_message]

    @property
    def failure(self) -> tuple[str, str] | None:
        """A machine reason and a human message, if the run failed or an object could not be handled."""
        if isinstance(self.error, TimedOut):
            return "TimedOut", str(self.error)
        if self.error:
            return "InvalidSpec" if isinstance(self.error, BadInput) else "RunFailed", str(self.error)
        if self.excess:
            return "BlastRadiusExceeded", f"blastRadiusLimit: nothing was done: {self.excess}"
        if self.stopped and self.stopped.reason in ("Interrupted", "Superseded"):
            return "Interrupted", f"the run stopped early: {self.stopped}"
        if self.stopped and self.stopped.reason == "TimedOut":
            return "TimedOut", f"the run stopped early: {self.stopped}"
        entries = self.report.entries if self.report else []
        if held := [entry for entry in entries if entry.code == "ListFailed"]:
            first, count = held[0], counted(len(held), "object")
            return "ListFailed", f"a failed list holds back {count}, such as {first.resource}: {first.reason}"
        if troubled := [entry for entry in entries if entry.state in ("Failed", "Unknown")]:
            first = troubled[0]
            count = counted(len(troubled), "object")
            return "ObjectsFailed", f"{count} could not be handled, such as {first.resource}: {first.reason}"
        return None

    def status(self, manifest: Obj, now: datetime) -> Obj:
        """The fields of the Cleaner's status that a run sets."""
        failure = self.failure or (("NotificationFailed", "; ".join(self.undelivered)) if self.undelivered else None)
        summary = self.report.spec.summary if self.report else None
        if failure:
            status = readiness(manifest, False, *failure, now)
        else:
            notes = [describe(summary or Summary()), *([str(self.stopped)] if self.stopped else []), *self.warnings]
            status = readiness(
                manifest, True, self.stopped.reason if self.stopped else "Succeeded", "; ".join(notes), now
            )
        if self.report and summary:
            status |= {
                "lastRunTime": self.report.spec.model_dump(mode="json", include={"run_time"})["runTime"],
                "summary": summary.dump(),
                "terminatingSince": format_time(stuck[0].since) if (stuck := self.report.spec.terminating) else None,
                "warnings": [plain(warning) for warning in self.warnings[:MAX_WARNINGS]] or None,
            } | self._unlisted(parse_status(manifest))
        if self.deliveries or self.report:
            status["notifications"] = list({sent.name: sent.dump() for sent in self.deliveries}.values()) or None
        return status

    def _unlisted(self, before: CleanerStatus) -> Obj:
        """A run that will be resumed adds no failed list, or its second attempt would pass for a second run."""
        failed_before = set(before.unchecked_kinds) - set(before.forbidden_kinds)
        known = failed_before.union(self.forbidden)
        unchecked = [kind for kind in self.unchecked if kind in known or not self.unfinished]
        return {"uncheckedKinds": unchecked or None, "forbiddenKinds": list(self.forbidden) or None}


def describe(summary: Summary) -> str:
    counts = [f"{count:,} {state}" for state, count in summary.by_state().items() if count]
    earlier = f"; {summary.terminating:,} deleted earlier and still terminating" if summary.terminating else ""
    return f"{summary.matched:,} matched" + (f": {', '.join(counts)}" if counts else "") + earlier


def readiness(manifest: Obj, ready: bool, reason: str, message: str, now: datetime) -> Obj:
    generation, message = manifest["metadata"].get("generation"), plain(message, MAX_MESSAGE)
    condition = StatusCondition(
        type="Ready",
        status="True" if ready else "False",
        reason=reason,
        message=message,
        observed_generation=generation,
    )
    before = next((old for old in parse_status(manifest).conditions if old.status == condition.status), None)
    condition.last_transition_time = before.last_transition_time if before else now
    return {
        "observedGeneration": generation,
        "failureMessage": None if ready else message,
        "blankFields": applied_blanks(manifest) or None,
        "conditions": [condition.dump()],
    }
