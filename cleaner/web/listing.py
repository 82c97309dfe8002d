"""Filters and pages the list of entries. Every filter is in the URL, so that a page can be shared."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime
from urllib.parse import urlencode

from cleaner.actions import action_of
from cleaner.api.catalog import UnknownKind
from cleaner.api.errors import BadInput
from cleaner.api.objects import GroupKind
from cleaner.forecast.fates import Fate
from cleaner.policy.conditions import Check, ConditionChecker
from cleaner.policy.key import CleanerKey
from cleaner.web.due import Due
from cleaner.web.naming import named_kind
from cleaner.web.rows import STATES, Loaded, Row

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
    going: str = ""  # "true" for all that will or may go.
    page: int = 1
    report: str = ""  # Which Report is being read, on a page that leads to Approve.

    @classmethod
    def read(cls, given: Mapping[str, str]) -> "Query":
        q, state, namespace, kind, due, going, page, report = (given.get(name, "").strip() for name in asdict(cls()))
        if len(q) > LONGEST_SEARCH:
            raise BadInput(f"q: a search has at most {LONGEST_SEARCH} characters")
        if state and state.capitalize() not in STATES:
            raise BadInput(f"state: {state!r} is not a state; use one of {', '.join(STATES)}")
        if going.lower() not in ("", "true", "false"):
            raise BadInput(f"going: {going!r} is neither true nor false")
        try:
            day, number = date.fromisoformat(due).isoformat() if due else "", int(page or 1)
        except ValueError:
            raise BadInput("due must be a date such as 2027-04-30, and page a whole number") from None
        return cls(
            q, state.capitalize(), namespace, kind, day, "true" * (going.lower() == "true"), max(1, number), report
        )

    @property
    def narrows(self) -> bool:
        return replace(self, page=1, report="") != Query()

    @property
    def by_object(self) -> bool:
        """Whether it lists each object once, however many Reports have it."""
        return bool(self.going or self.due)

    def link(self, **changes: str | int) -> str:
        """Any change but one of the page starts again at the first page."""
        defaults, values = asdict(Query()), asdict(self) | {"page": 1} | changes
        return "?" + urlencode({name: value for name, value in values.items() if value != defaults[name]})


@dataclass(frozen=True)
class Line:
    row: Row
    fate: Fate | None
    overdue: bool
    kept: str | None  # What will keep it when it is due, if the Report does not say so yet.
    deletable: bool
    checks: list[Check]
    # A Report from an earlier release lacks the object's age, so its reason is shown beside the other checks.
    age_unknown: bool


class Listing:
    def __init__(self, due: Due, query: Query, now: datetime, only: Loaded | None = None) -> None:
        """With `only`, it lists that Report in its own order, which no new forecast changes between two pages."""
        kinds, namespaces = (only.kinds, only.namespaces) if only else (due.kinds, due.namespaces)
        wanted = _kinds_meant(query.kind, due.kinds | kinds)
        if len(names := {kind for _, kind in wanted}) == 1 and wanted >= _kinds_meant(min(names), due.kinds | kinds):
            query = replace(query, kind=min(names))
        self.kinds = sorted({query.kind, *(kind for _, kind in kinds)} - {""})
        self.namespaces = sorted({query.namespace, *namespaces} - {""})
        rows = _chosen(due, query, only)
        if query.namespace:
            rows = [row for row in rows if row.namespace == query.namespace]
        if query.kind:
            rows = [row for row in rows if row.entry.resource.group_kind in wanted]
        for word in set(query.q.lower().split()):
            rows = [row for row in rows if word in row.text]
        counts = Counter(row.state for row in rows)
        self.states = {state: counts[state] for state in STATES if counts[state] or state == query.state}
        self.in_all_states = len(rows)
        if query.state:
            rows = [row for row in rows if row.state == query.state]
        self.total, self.pages = len(rows), max(1, -(-len(rows) // PAGE_SIZE))
        self.query = replace(query, page=min(query.page, self.pages))
        self.start = (self.query.page - 1) * PAGE_SIZE
        self.lines = lines_of(rows[self.start : self.start + PAGE_SIZE], due, now, by_object=query.by_object)
        home = due.namespace_rows.get(query.namespace)
        # The Namespace that is filtered by, if it will or may go itself.
        self.home = lines_of([home], due, now, by_object=True)[0] if home else None


def lines_of(rows: Sequence[Row], due: Due, now: datetime, *, by_object: bool = False) -> list[Line]:
    cleaners = (due.cleaners[name].cleaner for name in {row.cleaner for row in rows})
    checkers = {
        str(CleanerKey.of(one)): ConditionChecker(one, now, action_of(one.spec).done) for one in cleaners if one
    }
    lines = []
    for row in rows:
        entry, fate = row.entry, due.deletion(row) if by_object else due.fate(row)
        checker, born = checkers.get(row.cleaner), entry.creation_timestamp
        checks = list(checker.checks(entry, born)) if checker and row.state in _WAITING else []
        known = [check for check in checks if born or check.name != "objectAge"]
        kept = None if row.state == "Kept" else due.forecast.kept.get(row.cleaner, {}).get(row.key)
        deletable = row.cleaner in due.deleting or bool(fate and fate.deletes)
        lines.append(
            Line(row, fate, due.overdue(row, fate), kept.text if kept else None, deletable, known, known != checks)
        )
    return lines


def _chosen(due: Due, query: Query, only: Loaded | None) -> list[Row]:
    if not query.by_object:
        return only.rows if only else due.rows
    rows = due.by_day.get(date.fromisoformat(query.due), []) if query.due else due.going
    if only is None:
        return rows
    caused = due.forecast.by_cleaner.get(str(CleanerKey.of_report(only.report)), {})
    return [only.by_key.get(row.key, row) for row in rows if row.key in only.by_key or row.key in caused]


def _kinds_meant(word: str, present: set[GroupKind]) -> set[GroupKind]:
    """A kind's own name is looked up in the rows first, since its CRD may be gone."""
    found = {kind for kind in present if word.lower() in (kind[1].lower(), f"{kind[1]}.{kind[0]}".lower())}
    try:
        return found or ({named_kind(word).group_kind} if word else set())
    except UnknownKind:
        return set()
