"""Joins the forecast to the Reports' rows. Every date and count of what will go is the forecast's own."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, date, datetime
from math import inf

from cleaner.api.catalog import NAMESPACE_KINDS
from cleaner.api.report import Entry
from cleaner.forecast.fates import Fate, Forecast
from cleaner.installed import Listed
from cleaner.web.rows import UPCOMING, Loaded, Row, row_of

_OPEN = ("Pending", "Eligible", "Failed")


class Due:
    """It is built once for each forecast, and then only read."""

    def __init__(self, forecast: Forecast, cleaners: list[Listed], reports: Mapping[str, Loaded]) -> None:
        self.forecast, self.cleaners, self.reports = forecast, {one.name: one for one in cleaners}, reports
        self.deleting = {one.name for one in cleaners if one.action and one.action.removes}
        # What `cleaner forecast` lists, each object once.
        fates = {key: fate for key, fate in (forecast.going | forecast.held).items() if fate.worth_listing}
        self.times = Counter((fate.at, fate.hold is None) for fate in fates.values())
        self.unsure = sum(1 for fate in fates.values() if fate.hold and fate.hold.uncertain)
        self.assumed = Counter(fate.cleaner for fate in fates.values() if fate.assumes and not fate.hold)

        reported = [row for loaded in reports.values() for row in loaded.rows]
        once = {key: self._row_for(key, fate) for key, fate in fates.items()}
        upcoming = [row for row in once.values() if row.state == UPCOMING]
        self.rows = sorted(reported + upcoming, key=lambda row: (row.order[0], _time(self.fate(row))))
        self.kinds = {row.entry.resource.group_kind for row in upcoming}.union(*(x.kinds for x in reports.values()))
        self.namespaces = {row.namespace for row in self.rows if row.namespace}

        self.by_day: dict[date, list[Row]] = defaultdict(list)
        for key, row in once.items():
            self.by_day[self.day_of(fates[key].at)].append(row)
        for row in self.rows:
            if row.key not in once and self._may_go(row):
                once[row.key] = row
        self.going = sorted(once.values(), key=self._urgency)
        self.namespace_rows = {
            row.namespace: row
            for row in reversed(self.going)
            if not row.entry.resource.namespace and row.entry.resource.group_kind in NAMESPACE_KINDS
        }

    def day_of(self, time: datetime) -> date:
        """Days are UTC, like every time on the pages."""
        return max(time, self.forecast.now).astimezone(UTC).date()

    def deletion(self, row: Row) -> Fate | None:
        """What becomes of the object, whichever Cleaner brings it about."""
        if row.state == "Deleted":
            return None
        return self.forecast.deletion_of(row.entry.resource) or self.forecast.held.get(row.key)

    def fate(self, row: Row) -> Fate | None:
        """What the row's own Cleaner does, unless another one deletes the object first, or may."""
        own, deletion = self.forecast.by_cleaner.get(row.cleaner, {}).get(row.key), self.deletion(row)
        if row.state == "Deleted" or deletion is None:
            return None if row.state == "Deleted" else own
        if own and not own.hold and not own.deletes and (deletion.hold or own.at <= deletion.at):
            return own
        return own if deletion.hold and not deletion.hold.uncertain else deletion

    def overdue(self, row: Row, fate: Fate | None) -> bool:
        """Whether the run that should have acted on it was missed."""
        if fate is None or fate.hold or fate.cleaner not in self.forecast.overdue:
            return False
        # After startingDeadlineSeconds the missed run is not made, so the forecast names a later one.
        loaded, announced = self.reports.get(row.cleaner), row.entry.delete_after
        generation = self.cleaners[row.cleaner].manifest["metadata"]["generation"]
        unedited = loaded is not None and loaded.report.spec.cleaner_generation == generation
        return fate.at <= self.forecast.now or bool(unedited and announced and announced < self.forecast.now)

    def _row_for(self, key: str, fate: Fate) -> Row:
        """An object that is in several Reports is shown with the Cleaner that deletes it."""
        for loaded in (self.reports.get(fate.cleaner), *self.reports.values()):
            if loaded and (row := loaded.by_key.get(key)) and row.state != "Deleted":
                return row
        return row_of(fate.cleaner, Entry(resource=fate.resource), UPCOMING)

    def _may_go(self, row: Row) -> bool:
        """An entry without a date can still get one, as when it waits for an approval."""
        waits = row.state in _OPEN or (row.state == "Kept" and row.entry.kept_until is not None)
        return (waits and row.cleaner in self.deleting) or self.deletion(row) is not None

    def _urgency(self, row: Row) -> tuple[int, float]:
        """What will go comes first, then what may, what is held back, and what has no date."""
        fate = self.deletion(row)
        return 3 if fate is None else 0 if fate.hold is None else 1 if fate.hold.uncertain else 2, _time(fate)


def _time(fate: Fate | None) -> float:
    return fate.at.timestamp() if fate else inf
