"""The interface between a run and an action.

`cleaner validate` loads the actions to check their fields. They therefore import the API client only for type checking,
which keeps that command quick to start.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from cleaner.api import cleaner
from cleaner.api.errors import CleanerError, Problem
from cleaner.api.report import State
from cleaner.plan.intent import Intent
from cleaner.policy.decision import Decision, Result
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason

if TYPE_CHECKING:
    from cleaner.kube.cluster import Cluster
    from cleaner.plan.context import RunContext
    from cleaner.plan.plan import Plan
    from cleaner.store.backup import Backups


class NotDone(CleanerError):
    """Ends the work on one object, and gives its entry this reason."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.text)
        self.reason = reason


class Worker(Protocol):
    context: RunContext[Cluster]
    plan: Plan
    backups: Backups

    def checked(self, decision: Decision, *, deleting: bool) -> AbstractContextManager[Cluster]:
        """Yields a client that repeats the safety checks before each write attempt, raising NotDone or Stopped."""

    def wait_for_slot(self) -> None:
        """Keeps to maxDeletesPerSecond. The run has called it for an object's first write."""


class Action(Intent, Protocol):
    name: cleaner.Action
    done_state: State

    def problems(self) -> Iterable[Problem]:
        """The errors in the Cleaner's fields for this action."""

    def apply(self, decision: Decision, worker: Worker) -> Result:
        """Acts on one object. After an ApiError with 409, or a 404 for the object, the run judges it again."""

    def may_have_acted(self, match: Match, since: datetime) -> bool:
        """Whether an interrupted attempt may have acted on an object that still matches."""
