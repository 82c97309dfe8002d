"""The values that pass between the stages of a run. They are frozen, so no stage can change what another has seen."""

from dataclasses import dataclass, replace
from datetime import datetime

from cleaner.api.objects import Ref
from cleaner.api.report import Entry, State
from cleaner.api.text import plain
from cleaner.policy import secrecy
from cleaner.policy.cascade import NO_FALLOUT, Fallout
from cleaner.policy.history import Candidate
from cleaner.policy.match import Match
from cleaner.policy.notice import ends_notice
from cleaner.policy.reasons import Reason

_ACTING = ("Pending", "Eligible", "Deleted", "Transformed")
# Only these entries show their copy. Any other would store it in etcd once more in every run.
_MAY_HAVE_ACTED = frozenset(
    {"Deleted", "WithOwner", "AlreadyGone", "Transformed", "Replaced", "ReplaceLost", "AnswerLost", "MaybeTransformed"}
)


@dataclass(frozen=True, slots=True)
class Decision:
    """Where one object stands: its state and why, what goes with it, and when it is expected to go."""

    candidate: Candidate
    reason: Reason
    fallout: Fallout = NO_FALLOUT
    # `judge` sets the first scheduled run in which every condition passes. The forecast makes it the run that acts.
    expected: datetime | None = None
    full_resource: str | None = None  # With `rollback`: the copy that the Report shows.
    goes_with: Ref | None = None
    deleted_by: str | None = None  # Another Cleaner.
    assumes: str | None = None
    lingering: tuple[Ref, ...] = ()  # What went with it, and may still be there.
    warned_enough_from: datetime | None = None  # Set while notifiedFor does not pass: the soonest time that it can.

    def __post_init__(self) -> None:
        """The Report, the status, messages, the log and `explain` get an object's text from here, and only here."""
        match = self.candidate.match
        if hide := secrecy.about(match.meta, match.obj):
            shown = replace(match, message=match.message and hide(match.message))
            object.__setattr__(self, "candidate", replace(self.candidate, match=shown))
            object.__setattr__(self, "reason", self.reason._replace(text=hide(self.reason.text)))

    @property
    def match(self) -> Match:
        return self.candidate.match

    @property
    def state(self) -> State:
        return self.reason.state

    @property
    def due(self) -> bool:
        return self.reason.code == "Due"

    @property
    def writes(self) -> int:
        """How much of maxDeletesPerSecond acting on it takes."""
        return len(self.fallout.parts) or 1

    def because(self, reason: Reason) -> "Decision":
        return (
            self
            if reason is self.reason
            else replace(self, reason=reason, expected=None, goes_with=None, deleted_by=None, assumes=None)
        )

    def entry(self) -> Entry:
        candidate, reason = self.candidate, self.reason
        to_be_undone = reason.state in _ACTING and reason.code not in ("WithOwner", "NoChange", "Changed")
        spared = ends_notice(reason.state, reason.code)
        notice = None if spared else candidate.notice
        return Entry(
            resource=candidate.match.meta.ref,
            creation_timestamp=candidate.match.meta.created,
            first_occurrence=candidate.first_occurrence,
            occurrences=candidate.occurrences,
            unknown_seconds=candidate.unknown_seconds,
            message=candidate.match.message,
            state=reason.state,
            code=reason.code,
            reason=plain(f"{reason.text}; {candidate.outlook}" if candidate.outlook and to_be_undone else reason.text),
            delete_after=self.expected,
            goes_with=self.goes_with,
            deleted_by=self.deleted_by,
            assumes=self.assumes,
            kept_until=reason.until,
            owner=candidate.owner,
            notified_at=notice.at if notice else None,
            announced_for=notice.date if notice else None,
            announced_as=str(notice.terms) if notice else None,
            notified_shared=(notice and notice.shared) or None,
            undelivered=None if spared else candidate.undelivered,
            kept_by=reason.by,
            managed_by=candidate.managed_by,
            recreated=candidate.recreated or None,
            terminating=reason.lingers or None,
            lingering=list(self.lingering) or None,
            full_resource=self.full_resource if reason.code in _MAY_HAVE_ACTED else None,
        )


@dataclass(frozen=True, slots=True)
class Result:
    """What became of a Decision when it was backed up, acted on or held back. `Plan.after` folds Results in."""

    decision: Decision  # The last one: an object that changes during the run is judged again.
    reason: Reason

    @property
    def final(self) -> Decision:
        return self.decision.because(self.reason)
