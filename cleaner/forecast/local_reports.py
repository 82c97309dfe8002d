"""Reads the Reports that someone with rights in one namespace can see, and says how far each can be trusted."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cleaner.api.catalog import NAMESPACED_CLEANER
from cleaner.api.namespaced_report import NamespacedReport
from cleaner.api.report import Entry, Report
from cleaner.api.text import counted
from cleaner.api.times import format_duration, format_time
from cleaner.forecast.entrant import Entrant
from cleaner.forecast.fates import Hold
from cleaner.installed import Listed, listed
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.source import objects
from cleaner.store.published import copies_in

LATE_AFTER = timedelta(minutes=10)  # A run writes its copies when it ends.
_SCAN = Hold("Scan", "its action is Scan, which only reports")
_STALE = {
    "Edited": Hold("Edited", "it was edited after that run, so only its next run tells what it does"),
    "Suspended": Hold("Suspended", "it is suspended"),
    "Invalid": Hold("CleanerFailing", "it is invalid, and does not run until it is fixed"),
    "Failing": Hold("CleanerFailing", "its runs are failing"),
}


@dataclass
class LocalReport:
    """A copy of a cluster's Report, or a NamespacedCleaner's own."""

    cleaner: str  # As its CleanerKey is written.
    report: Report | None
    deletes: bool
    hold: Hold | None = None
    overdue: datetime | None = None  # A run that should have written it again.
    gaps: list[str] = field(default_factory=list)

    @property
    def entries(self) -> list[Entry]:
        return self.report.entries if self.report else []

    @property
    def names(self) -> set[str]:
        """What a user may call it."""
        return {self.cleaner, self.cleaner.rpartition("/")[2], *([self.report.name] if self.report else ())}

    def age(self, now: datetime) -> str:
        if not (time := self.report and self.report.spec.run_time):
            return f"Cleaner {self.cleaner} has no Report yet"
        ago = format_duration(max(now - time, timedelta()))
        return f"what is known of Cleaner {self.cleaner} is from its run of {format_time(time)}, {ago} ago"

    @property
    def doubts(self) -> list[str]:
        """Why it may be out of date or incomplete."""
        found = [self.hold.text] if self.hold and self.hold.code != "Scan" else []
        if self.overdue:
            found.append(f"its run of {format_time(self.overdue)} is overdue; the dates assume that it is made now")
        return [*(f"the Report of Cleaner {self.cleaner} is out of date: {why}" for why in found), *self.gaps]


def local_reports(cluster: Cluster, namespace: str, now: datetime, *, real_time: bool = True) -> list[LocalReport]:
    """Raises if NamespacedReports cannot be listed there."""
    found = [_of_copy(copy, now if real_time else None) for copy in copies_in(cluster, namespace)]
    return [*(_of_own(cluster, one, now, real_time) for one in _own_cleaners(cluster, namespace)), *found]


def _own_cleaners(cluster: Cluster, namespace: str) -> list[Listed]:
    try:
        return listed(cluster, list(objects(cluster, NAMESPACED_CLEANER, namespace)))
    except ApiError as error:
        if error.code not in (403, 404):
            raise
        return []


def _of_copy(copy: NamespacedReport, now: datetime | None) -> LocalReport:
    if (origin := copy.spec.copy_of) is None:
        return LocalReport(copy.name, copy, True, _STALE["Edited"])
    stale = origin.stale or ("Suspended" if origin.suspended else None)
    hold = _STALE.get(stale, _STALE["Edited"]) if stale else _SCAN if copy.spec.action == "Scan" else None
    found = LocalReport(origin.cleaner, copy, origin.deletes, hold)
    # A run that acts on an entry writes the copy again, however little else has changed.
    own_dates = (entry.delete_after for entry in copy.entries if not (hold or entry.deleted_by))
    expected = min(filter(None, (origin.refresh_by, *own_dates)), default=None)
    if now and expected and now - expected > LATE_AFTER and stale in (None, "Edited"):
        found.overdue = expected
    if origin.omitted:
        left_out = counted(origin.omitted, "entry", "entries")
        found.gaps.append(f"the Report of Cleaner {origin.cleaner} lacks the {left_out} due last, which did not fit")
    return found


def _of_own(cluster: Cluster, own: Listed, now: datetime, real_time: bool) -> LocalReport:
    report, name = own.report(cluster), str(own.key)
    if own.cleaner is None or own.action is None:
        return LocalReport(name, report, True, _STALE["Invalid"])
    entrant = Entrant(own, own.cleaner, lambda _: report, now, real_time)
    edited = report and report.spec.cleaner_generation != own.cleaner.metadata.generation
    hold = entrant.hold or (_STALE["Edited"] if edited else None)
    found = LocalReport(name, report, own.action.removes, hold, entrant.overdue)
    if report is None:
        found.gaps.append(f"Cleaner {name} has not run yet, so what it will match is not known")
    return found
