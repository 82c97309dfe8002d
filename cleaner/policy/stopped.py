"""Stops a run from acting, after a pause, a closed window, an edit, a lost lock, a timeout or a shutdown."""

from typing import Literal

from cleaner.api.errors import CleanerError
from cleaner.policy.reasons import Code, Reason, not_acted_on

# These are also reasons of the Cleaner's Ready condition.
Cause = Literal[
    "Paused", "OutsideWindow", "Suspended", "Edited", "Deleted", "Interrupted", "Superseded", "Unconfirmed", "TimedOut"
]
_CODES: dict[Cause, Code] = {"Paused": "Paused", "OutsideWindow": "OutsideWindow", "Suspended": "Suspended"}


class Stopped(CleanerError):
    def __init__(self, reason: Cause, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.reason, self.transient = reason, transient

    @property
    def for_entries(self) -> Reason:
        """The reason of the entries that were due and that the run did not get to."""
        return not_acted_on(_CODES.get(self.reason, "Stopped"), str(self))
