"""The error that stops a run from acting, after a pause, an edit, a lost lock or a shutdown."""

from typing import Literal

from cleaner.api.errors import CleanerError
from cleaner.policy.reasons import Reason, not_acted_on

# These are also reasons of the Cleaner's Ready condition.
Cause = Literal["Paused", "Suspended", "Edited", "Deleted", "Interrupted", "Superseded", "Unconfirmed"]


class Stopped(CleanerError):
    def __init__(self, reason: Cause, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.reason, self.transient = reason, transient

    @property
    def for_entries(self) -> Reason:
        """The reason of the entries that were due and that the run did not get to."""
        cause = self.reason
        return not_acted_on(cause if cause == "Paused" or cause == "Suspended" else "Stopped", str(self))
