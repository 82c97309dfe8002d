"""The rows of the lists, prepared once for each Report so that large ones can be searched quickly."""

from dataclasses import dataclass
from math import inf
from operator import attrgetter

from cleaner.api.catalog import NAMESPACE_KINDS
from cleaner.api.report import Entry, Report, summarise
from cleaner.policy.key import CleanerKey

# The state of an object that is in the forecast and in no Report.
UPCOMING = "Upcoming"
# What needs a look comes first.
STATES = ("Failed", "Unknown", "Eligible", "Pending", UPCOMING, "Kept", "Deleted", "Transformed")


@dataclass(frozen=True, slots=True)
class Row:
    cleaner: str
    entry: Entry
    state: str
    key: str
    namespace: str | None  # A Namespace counts as in itself.
    text: str  # What a search looks in, in lower case.
    order: tuple[int, float]


def row_of(cleaner: str, entry: Entry, state: str) -> Row:
    ref, due = entry.resource, entry.delete_after.timestamp() if entry.delete_after else inf
    namespace = ref.namespace or (ref.name if ref.group_kind in NAMESPACE_KINDS else None)
    text = f"{ref} {entry.message or ''} {entry.reason or ''}".lower()
    return Row(cleaner, entry, state, ref.key, namespace, text, (STATES.index(state), due))


class Loaded:
    """A Report, ready to be searched."""

    def __init__(self, report: Report, version: str = "", *, in_parts: bool = False) -> None:
        """`version` is the stored Report's resourceVersion."""
        self.report, self.version, self.summary = report, version, summarise(report.entries)
        written = report.spec.summary
        # How many entries were in parts that are gone.
        self.lost = max(0, written.matched - self.summary.matched) if in_parts and written else 0
        for entry in report.entries:
            entry.full_resource = entry.transformed = None  # So that no page can show an object's contents.
        rows = (row_of(str(CleanerKey.of_report(report)), entry, entry.state) for entry in report.entries)
        self.rows = sorted(rows, key=attrgetter("order"))
        self.by_key = {row.key: row for row in self.rows}
        self.kinds = {entry.resource.group_kind for entry in report.entries}
        self.namespaces = {row.namespace for row in self.rows if row.namespace}
