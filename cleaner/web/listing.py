"""Filters and pages the list of entries. Every filter is in the URL, so that a page can be shared."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime
from operator import attrgetter
from urllib.parse import urlencode

from cleaner.actions import action_of
from cleaner.api.errors import BadInput
from cleaner.api.report import Entry
from cleaner.installed import Listed
from cleaner.policy.conditions import Check, ConditionChecker
from cleaner.web.due import Forecast
from cleaner.web.store import STATES, Loaded, Row, Store

PAGE_SIZE = 50
LONGEST_SEARCH = 300
_WAITING = ("Pending", "Eligible", "Kept", "Failed")


@dataclass(frozen=True)
class Query:
    q: str = ""
    state: str = ""
    namespace: str = ""
    kind: str = ""
    due: str = ""
    page: int = 1
    report: str = ""  # Which Report is being read, on a page that leads to Approve.

    @classmethod
    def read(cls, given: Mapping[str, str]) -> "Query":
        q, state, namespace, kind, due, page, report = (given.get(name, "").strip() for name in asdict(cls()))
        if len(q) > LONGEST_SEARCH:
            raise BadInput(f"q: a search has at most {LONGEST_SEARCH} characters")
        if state and state.capitalize() not in STATES:
            raise BadInput(f"state: {state!r} is not a state; use one of {', '.join(STATES)}")
        try:
            day, number = date.fromisoformat(due).isoformat() if due else "", int(page or 1)
        except ValueError:
            raise BadInput("due must be a date such as 2027-04-30, and page a whole number") from None
        return cls(q, state.capitalize(), namespace, kind, day, max(1, number), report)

    @property
    def narrows(self) -> bool:
        return replace(self, page=1, report="") != Query()

    def link(self, **changes: str | int) -> str:
        """Any change but one of the page starts again at the first page."""
        defaults, values = asdict(Query()), asdict(self) | {"page": 1} | changes
        return "?" + urlencode({name: value for name, value in values.items() if value != defaults[name]})


@dataclass(frozen=True)
class Line:
    listed: Listed
    entry: Entry
    forecast: Forecast
    due: datetime | None
    checks: list[Check]
    # The object's age cannot be read, so the Report's reason is shown beside the other checks.
    age_unknown: bool


class Listing:
    def __init__(self, cleaners: list[Listed], reports: Mapping[str, Loaded], query: Query, now: datetime) -> None:
        self._cleaners, self._now = {listed.name: listed for listed in cleaners}, now
        self._forecasts = {listed.name: Forecast(listed, now) for listed in cleaners}
        self.kinds = sorted({query.kind, *(kind for each in reports.values() for kind in each.kinds)} - {""})
        self.namespaces = sorted({query.namespace}.union(*(each.namespaces for each in reports.values())) - {""})
        rows = [row for name, loaded in reports.items() for row in self._filtered(name, loaded, query)]
        counts = Counter(row.entry.state for row in rows)
        self.states = {state: counts[state] for state in STATES if counts[state] or state == query.state}
        self.in_all_states = len(rows)
        if query.state:
            rows = [row for row in rows if row.entry.state == query.state]
        if len(reports) > 1:
            rows.sort(key=attrgetter("order"))
        self.total, self.pages = len(rows), max(1, -(-len(rows) // PAGE_SIZE))
        self.query = replace(query, page=min(query.page, self.pages))
        self.start = (self.query.page - 1) * PAGE_SIZE
        self._rows = rows[self.start : self.start + PAGE_SIZE]

    def _filtered(self, name: str, loaded: Loaded, query: Query) -> list[Row]:
        rows, forecast = loaded.rows, self._forecasts[name]
        if query.namespace:
            rows = [row for row in rows if row.entry.resource.namespace == query.namespace]
        if query.kind:
            rows = [row for row in rows if row.entry.resource.kind == query.kind]
        for word in set(query.q.lower().split()):
            rows = [row for row in rows if word in row.text]
        if query.due:
            times = {key: forecast.due(*key) for key in loaded.forecasts if forecast.deletes}
            that_day = {key for key, due in times.items() if due and due.date().isoformat() == query.due}
            rows = [row for row in rows if (row.entry.state, row.entry.delete_after) in that_day]
        return rows

    def lines(self, store: Store) -> list[Line]:
        cleaners = {name: listed.cleaner for name, listed in self._cleaners.items() if listed.cleaner}
        checkers = {
            name: ConditionChecker(cleaner, self._now, action_of(cleaner.spec).done)
            for name, cleaner in cleaners.items()
        }
        waiting = {id(row): row for row in self._rows if row.cleaner in cleaners and row.entry.state in _WAITING}
        aged = [row.entry.resource for row in waiting.values() if cleaners[row.cleaner].spec.conditions.object_age]
        created = store.creation_times(aged)
        lines = []
        for row in self._rows:
            entry, forecast = row.entry, self._forecasts[row.cleaner]
            born = created.get(entry.resource)
            checks = list(checkers[row.cleaner].checks(entry, born)) if id(row) in waiting else []
            known = [check for check in checks if born or check.name != "objectAge"]
            due = forecast.due(entry.state, entry.delete_after)
            lines.append(Line(self._cleaners[row.cleaner], entry, forecast, due, known, known != checks))
        return lines
