"""The NamespacedReport resource: a Report in a namespace, which the built-in `view` role can read.

It is either the Report of the NamespacedCleaner of the same name, or a copy of the entries that a cluster's Cleaner has
in that namespace. Copies are named `cluster.<cleaner>`.
"""

from collections.abc import Iterable
from hashlib import sha256

from cleaner.api.catalog import NAMESPACE_KINDS
from cleaner.api.model import Recorded, Time
from cleaner.api.names import COPY_PREFIX
from cleaner.api.objects import Ref
from cleaner.api.report import Entry, Report, ReportMetadata, ReportSpec

_LONGEST_NAME = 253


class Upcoming(Recorded):
    what: str
    """The object, and how many more have the same date."""
    at: Time
    """The run that will act on it."""


class CopyOf(Recorded):
    cleaner: str
    """The Cleaner's name."""
    deletes: bool = True
    """Whether the Cleaner deletes its matches, or would if it did not only scan. Otherwise it transforms them."""
    suspended: bool | None = None
    """The Cleaner is suspended."""
    refresh_by: Time | None = None
    """The scheduled run that writes this copy again at the latest. After that time, the copy is out of date."""
    stale: str | None = None
    """What has happened to the Cleaner since this run: Edited, Suspended, Invalid or Failing."""
    omitted: int | None = None
    """How many entries did not fit. They are those that are due last, and the summary counts them."""


class NamespacedReportSpec(ReportSpec):
    upcoming: Upcoming | None = None
    """The entry with the earliest date, for `kubectl get`. A Scan has none."""
    copy_of: CopyOf | None = None
    """Present in a copy of a cluster's Report."""


class NamespacedReportMetadata(ReportMetadata):
    namespace: str


class NamespacedReport(Report):
    """What a NamespacedCleaner's last run found and did, or what a cluster's Cleaner found in this namespace."""

    kind: str = "NamespacedReport"
    metadata: NamespacedReportMetadata
    spec: NamespacedReportSpec
    """The run and its entries."""


def copy_name(cleaner_name: str) -> str:
    """A name that would be too long is cut short, and ends in a hash."""
    name = COPY_PREFIX + cleaner_name
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 13].rstrip('.-')}-{sha256(cleaner_name.encode()).hexdigest()[:12]}"


def namespace_of(ref: Ref) -> str | None:
    """The namespace whose people the object concerns. A Namespace counts as in itself."""
    return ref.name if ref.group_kind in NAMESPACE_KINDS else ref.namespace


def upcoming(action: str, entries: Iterable[Entry]) -> Upcoming | None:
    dated = [(entry.delete_after, entry.resource) for entry in entries if entry.delete_after and action != "Scan"]
    if not dated:
        return None
    at = min(time for time, _ in dated)
    refs = [ref for time, ref in dated if time == at]
    first = min(refs, key=lambda ref: (ref.group_kind not in NAMESPACE_KINDS, ref.place))
    return Upcoming(what=f"{first.kind}/{first.name}" + f" and {len(refs) - 1:,} more" * (len(refs) > 1), at=at)
