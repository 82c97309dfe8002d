"""Counts the objects on which a rule hit its limits, so that it gives up on their namespace and not on all."""

from collections import Counter

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, ref_of

MOST_IN_A_NAMESPACE = 5
MOST_IN_A_RUN = 60  # It takes more than ten namespaces to pass this.


def home_of(obj: Obj) -> str:
    return str(obj["metadata"].get("namespace") or "")


class Runaways:
    """For one rule in one run."""

    def __init__(self, field: str) -> None:
        self._field, self._counts = field, Counter[str]()
        self.given_up: dict[str, str] = {}  # By `home_of`, the error for each further object there.

    def note(self, obj: Obj, error: str) -> None:
        """Raises if the rule runs away in so many namespaces that the fault must be its own."""
        self._counts[home := home_of(obj)] += 1
        if (total := self._counts.total()) > MOST_IN_A_RUN:
            raise CleanerError(f"{error}; the run was given up after {total} such objects, at {ref_of(obj)}")
        if self._counts[home] > MOST_IN_A_NAMESPACE:
            self.give_up(obj, f"it hit its limits on {self._counts[home]} objects there, such as {ref_of(obj)}")

    def give_up(self, obj: Obj, why: str) -> None:
        where = f"namespace {home}" if (home := home_of(obj)) else "cluster-scoped objects"
        self.given_up[home] = f"{self._field}: not judged, since this run gave up on {where}: {why}"
