"""A run-now request that carries what its confirmation said, so that the run does no more than that.

It is all in the annotation's value. Any other value is a plain request, with no such limits.
"""

import re
from typing import NamedTuple, Self

from cleaner.api.cleaner import Cleaner
from cleaner.api.report import Report

_VALUE = re.compile(r"confirmed-(act|report)-([0-9]{1,19})-([0-9]{1,19})-([0-9a-f]+)")


class Confirmation(NamedTuple):
    acts: bool  # If not, it said that the run only writes the Report.
    generation: int
    report: int  # `report_time` of the Report whose numbers it gave.
    serial: str  # Tells it from earlier requests that said the same.

    def __str__(self) -> str:
        return f"confirmed-{'act' if self.acts else 'report'}-{self.generation}-{self.report}-{self.serial}"

    @classmethod
    def parse(cls, value: str | None) -> Self | None:
        found = _VALUE.fullmatch(value or "")
        return cls(found[1] == "act", int(found[2]), int(found[3]), found[4]) if found else None


def report_time(report: Report | None) -> int:
    return int(report.spec.run_time.timestamp()) if report and report.spec.run_time else 0


def why_unconfirmed(request: str | None, cleaner: Cleaner, previous: Report | None) -> str | None:
    """Says why the run for this request may only write the Report."""
    if (confirmed := Confirmation.parse(request)) is None:
        return None
    if confirmed.generation != cleaner.metadata.generation:
        return "the Cleaner was edited after this run was confirmed; the next run goes by the new version"
    if not confirmed.acts:
        return "this run was confirmed as one that only writes the Report; the next run acts"
    if confirmed.report != report_time(previous) and not _is_resumed(confirmed, cleaner, previous):
        return "the Report changed after this run was confirmed; the next run acts"
    return None


def _is_resumed(confirmed: Confirmation, cleaner: Cleaner, previous: Report | None) -> bool:
    """Whether the only Report since the confirmation is from an interrupted attempt at this very run."""
    if previous is None or previous.spec.last_run_now != str(confirmed):
        return False
    last = cleaner.status.last_run_time
    return (int(last.timestamp()) if last else 0) in (confirmed.report, report_time(previous))
