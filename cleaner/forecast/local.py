"""The forecast for someone who may not read the cluster's Cleaners, from the Reports in one namespace.

Nothing is played here: each date is the one that a run gave. What is read live can only take a date away, or show what
goes with an entry. A Cleaner that publishes no copy cannot be seen, so only a marker shows that an object stays.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, cached_property
from typing import NamedTuple

from cleaner.api.catalog import NAMESPACE, NAMESPACE_KINDS, RELEASE, is_release
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta, Ref, meta_of
from cleaner.api.report import Entry
from cleaner.api.status import CleanerStatus
from cleaner.api.times import format_time
from cleaner.forecast.fates import Fate, Forecast, Hold
from cleaner.forecast.local_reports import LocalReport, local_reports
from cleaner.helm.records import release_of
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.paging import starting_over
from cleaner.plan.survey import Surveyor
from cleaner.policy.copies import without_copied_labels
from cleaner.policy.markers import MARKERS, Markers
from cleaner.policy.team_view import ELSEWHERE
from cleaner.policy.ties import Scope, Ties

UNSEEN = (
    "you may not read the cluster's Cleaners, so this is from the NamespacedReports in {namespace}. A Cleaner that "
    "publishes none cannot be seen, nor can what a Cleaner will begin to match later"
)
_NEXT_RUN = "the Cleaner's next run gives the new date"
_DONE = ("Deleted", "Transformed")


class Keep(NamedTuple):
    """A marker that holds an object now."""

    until: datetime | None  # None if it never ends.
    words: str

    def outlasts(self, time: datetime) -> bool:
        return self.until is None or self.until > time


@dataclass(frozen=True)
class Prospect:
    """One entry, in the light of the live objects."""

    source: LocalReport
    entry: Entry
    fate: Fate | None = None
    along: tuple[Fate, ...] = ()  # What can be seen to go with it.

    @property
    def fates(self) -> tuple[Fate, ...]:
        return (self.fate, *self.along) if self.fate else ()


def with_sooner(fate: Fate, others: Iterable[tuple[Prospect, Fate | None]]) -> Fate:
    """Says if another entry for the same object is out of date or has no date, and so may come first."""
    for other, its in others if fate.deletes and not fate.hold else ():
        stale = other.source.hold if other.source.deletes and other.entry.state not in _DONE else None
        undated = its.hold if its and its.deletes and its.at < fate.at else None
        if hold := next((hold for hold in (stale, undated) if hold and hold.uncertain), None):
            return replace(fate, sooner=f"Cleaner {other.source.cleaner} may delete it first: {hold.text}")
    return fate


class Local:
    def __init__(self, cluster: Cluster, namespace: str, reports: list[LocalReport], now: datetime) -> None:
        self.namespace, self.reports, self.now = namespace, reports, now
        self._cluster, self._markers = cluster, Markers((), now)
        recorded = {entry.kept_by.marker for one in reports for entry in one.entries if entry.kept_by}
        # These come from a Cleaner's keepAnnotations, so they hold against that Cleaner only.
        self._cleaners_markers = Markers(sorted(recorded - {marker.key for marker in MARKERS}), now)
        surveyor = Surveyor(cluster, self._cleaners_markers.keys, CleanerStatus())
        survey = starting_over(lambda: surveyor.survey([namespace]))
        self._ties, self._objects = Ties(survey), survey.objects
        self._seen = {
            kind.group_kind for kind in cluster.catalog().stored("delete") if str(kind) not in survey.unchecked
        }
        self._read, self.keep_of = cache(self._read_by_name), cache(self._keep_of)
        self.home = self._read(Ref(api_version=NAMESPACE.api_version, kind=NAMESPACE.kind, name=namespace))

    @property
    def warnings(self) -> list[str]:
        found = [UNSEEN.format(namespace=self.namespace), *(why for one in self.reports for why in one.doubts)]
        if self.reports and not self.home:
            found.append(f"you cannot read Namespace {self.namespace}, so a new marker on it may be missed")
        return found

    @cached_property
    def prospects(self) -> list[Prospect]:
        pairs = ((one, entry) for one in self.reports for entry in one.entries if entry.code != "NoChange")
        return [self._prospect(one, entry) for one, entry in pairs if not self._is_gone(entry.resource)]

    @cached_property
    def forecast(self) -> Forecast:
        found = Forecast(self.now, overdue={one.cleaner: one.overdue for one in self.reports if one.overdue})
        by_key: dict[str, list[tuple[Prospect, Fate | None]]] = defaultdict(list)
        for one in self.prospects:
            by_key[one.entry.resource.key].append((one, one.fate))
            for along in one.along:
                by_key[along.resource.key].append((one, along))
        fates = [with_sooner(fate, by_key[fate.resource.key]) for one in self.prospects for fate in one.fates]
        for fate in sorted(fates, key=lambda fate: (fate.at, bool(fate.goes_with))):
            found.add(fate)
        return found

    def _prospect(self, source: LocalReport, entry: Entry) -> Prospect:
        if entry.state in _DONE:
            return Prospect(source, entry)
        ref, deletes = entry.resource, source.deletes or bool(entry.goes_with)
        keep, lifted, shown = self.keep_of(ref, deletes), self._is_lifted(entry), entry
        if keep and (entry.state != "Kept" or entry.kept_by):
            shown = replace(entry, state="Kept", code="Marker", reason=keep.words, kept_until=keep.until)
        elif lifted:
            shown = replace(entry, state="Pending", code="Waiting", reason=lifted, kept_until=None)
        stays = entry.state == "Kept" and not (lifted or entry.kept_until or entry.delete_after)
        if stays or (keep and keep.until is None):
            return Prospect(source, shown)
        taken = list(self._taken(ref)) if deletes else []
        at, why = self._date(entry, keep, lifted, taken)
        hold = Hold("NoDate", why) if why else None
        cleaner = self._deleter(entry) or source.cleaner
        if source.hold and (source.hold.uncertain or not entry.deleted_by):
            hold, cleaner = source.hold, source.cleaner
        is_new = keep and keep.until != entry.kept_until
        assumes = "the Cleaner's next run does not move it because of the marker" if is_new else entry.assumes
        fate = Fate(ref, cleaner, at, entry.goes_with, deletes, hold, assumes)
        return Prospect(source, shown, fate, tuple(self._along(fate, taken)))

    def _deleter(self, entry: Entry) -> str | None:
        """A team's Report does not name a cluster's Cleaner, but that Cleaner's own copy may."""
        if entry.deleted_by != ELSEWHERE:
            return entry.deleted_by
        return self._dated_by.get(((entry.goes_with or entry.resource).key, entry.delete_after), ELSEWHERE)

    @cached_property
    def _dated_by(self) -> dict[tuple[str, datetime | None], str]:
        pairs = ((one, entry) for one in self.reports if not one.hold for entry in one.entries if not entry.deleted_by)
        return {(entry.resource.key, entry.delete_after): one.cleaner for one, entry in pairs}

    def _date(
        self, entry: Entry, keep: Keep | None, lifted: str | None, taken: list[Meta]
    ) -> tuple[datetime, str | None]:
        """The run that acts on it, or else the earliest time at which one can, and why no more is known."""
        free = (keep and keep.until) or self.now
        if keep and (entry.delete_after is None or lifted or keep.outlasts(entry.delete_after)):
            return free, f"it is kept until {format_time(free)}; {_NEXT_RUN}"
        if lifted:
            return free, lifted
        if entry.delete_after is None:
            return max(free, entry.kept_until or free), entry.reason or "its Report has no date for it"
        at = max(entry.delete_after, self.now)
        if entry.goes_with and (held := self.keep_of(entry.goes_with, True)) and held.outlasts(at):
            return at, f"{entry.goes_with}, with which it was to go, has been kept since; {_NEXT_RUN}"
        for meta in () if is_release(entry.resource) else taken:  # An uninstall leaves what Helm is told to keep.
            if (held := self.keep_of(meta.ref, True)) and held.outlasts(at):
                return at, f"{meta.ref}, which may go with it, is kept; {_NEXT_RUN}"
        return at, None

    def _along(self, fate: Fate, taken: list[Meta]) -> Iterator[Fate]:
        root, going = fate.goes_with or fate.resource, {fate.resource.key, *(meta.ref.key for meta in taken)}
        for meta in taken:
            if (keep := self.keep_of(meta.ref, True)) and keep.outlasts(fate.at):
                continue
            along = replace(fate, resource=meta.ref, goes_with=root)
            if root.group_kind not in NAMESPACE_KINDS and meta.owners:
                along = replace(along, assumes=fate.assumes or "its owner is not deleted with the policy Orphan")
                if not fate.hold and any(owner.key not in going for owner in meta.owners):
                    along = replace(along, hold=Hold("NoDate", "it goes only once its other owners have gone too"))
            yield along

    def _taken(self, root: Ref) -> Iterator[Meta]:
        queue, seen = [root], {root.key}
        for ref in queue:
            for meta in (*self._ties.contents(ref), *self._ties.dependents(ref), *self._members(ref)):
                if meta.ref.key not in seen and meta.ref.namespace == self.namespace:
                    seen.add(meta.ref.key)
                    queue.append(meta.ref)
                    yield meta

    def _members(self, ref: Ref) -> Iterator[Meta]:
        yield from (meta for meta, _ in self._ties.members(ref))
        for meta in self._ties.within(Scope(None, self.namespace)) if is_release(ref) else ():
            if meta.release == (ref.namespace, ref.name) or ((of := release_of(meta.ref)) and of.place == ref.place):
                yield meta

    def _keep_of(self, ref: Ref, deleting: bool) -> Keep | None:
        """The marker that lasts longest, of those that are sure to hold against every Cleaner."""
        own, is_home = self._live(ref), ref.group_kind in NAMESPACE_KINDS
        holders = [(own, False)] if own else []
        if is_home and deleting:
            holders += ((meta, False) for meta in self._ties.within(Scope(None, ref.name)))
        elif self.home and ref.namespace == self.namespace:
            holders.append((self.home, True))
        found = [
            Keep(until, f"kept by its {words}" if meta is own else f"kept by {meta.ref}, which has the {words}")
            for meta, inherited in holders
            for marker, words, until in self._markers.on(_without_copies(meta))
            if (deleting or marker.ignore) and (marker.inherited or not inherited)
        ]
        return max(found, key=lambda keep: (keep.until is None, keep.until or self.now), default=None)

    def _is_lifted(self, entry: Entry) -> str | None:
        """Says so if the marker that the run saw no longer lasts as long as it did."""
        if not (by := entry.kept_by) or (entry.kept_until and entry.kept_until <= self.now):
            return None
        holder = by.resource or entry.resource
        if meta := self._live(holder):
            ends = [until for marker, _, until in self._cleaners_markers.on(meta) if marker.key == by.marker]
            # An entry also has an end when its marker is a copy, without one, of a marker that has one.
            if any(end is None or (entry.kept_until and end >= entry.kept_until) for end in ends):
                return None
        elif not self._is_gone(holder):
            return None
        return f"its marker was taken off or shortened after the last run; {_NEXT_RUN}"

    def _live(self, ref: Ref) -> Meta | None:
        found = self._objects.get(ref.key) or (self._read(ref) if is_release(ref) else None)
        return found or (self.home if ref.group_kind in NAMESPACE_KINDS and ref.name == self.namespace else None)

    def _is_gone(self, ref: Ref) -> bool:
        return ref.namespace == self.namespace and ref.group_kind in self._seen and ref.key not in self._objects

    def _read_by_name(self, ref: Ref) -> Meta | None:
        with suppress(CleanerError):
            found = self._cluster.get(RELEASE if is_release(ref) else NAMESPACE, ref.namespace, ref.name)
            return meta_of(found) if found else None
        return None


def local_after(
    refusal: ApiError, cluster: Cluster, namespace: str | None, now: datetime, *, real_time: bool = True
) -> Local:
    """For a user whose list of the Cleaners ended in `refusal`. Raises that if the namespace tells nothing either."""
    if refusal.code != 403 or namespace is None:
        raise refusal
    try:
        reports = local_reports(cluster, namespace, now, real_time=real_time)
    except ApiError as error:
        raise (refusal if error.code in (403, 404) else error) from None
    return Local(cluster, namespace, reports, now)


def _without_copies(meta: Meta) -> Meta:
    """Whether a controller's copy of a marker holds depends on its source, whose own marker counts here anyway."""
    if not (meta.copied or meta.copied_labels):
        return meta
    own = {key: value for key, value in meta.annotations.items() if key not in meta.copied}
    return replace(without_copied_labels(meta), annotations=own)
