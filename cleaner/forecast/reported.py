"""Plays a Cleaner from its stored Report, for those who may not or need not read its objects.

While nothing has changed, the Report's own dates are the forecast. After an edit of the conditions or the schedule, an
approval, a resume or a missed run, its entries are played again with their history.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from cleaner.api.catalog import RELEASE, is_release
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Meta, Ref, meta_of
from cleaner.api.report import Entry, Report
from cleaner.forecast.cast import Cast, LaterContext
from cleaner.forecast.entrant import Entrant, failure
from cleaner.forecast.fates import Fate, Forecast, Hold, rule_failure
from cleaner.forecast.play import Playing
from cleaner.forecast.player import Player
from cleaner.plan.cascade_guard import CascadeGuard
from cleaner.plan.intent import Foresight, Intent
from cleaner.policy.aftermath import taken_along
from cleaner.policy.decision import Decision
from cleaner.policy.history import Candidate
from cleaner.policy.judge import DUE
from cleaner.policy.keeping import Keeping
from cleaner.policy.match import Match
from cleaner.policy.notice_checker import NoticeChecker
from cleaner.policy.reasons import Reason
from cleaner.policy.reviewed_rule import rule_digest
from cleaner.selection.rule import Reading
from cleaner.selection.timeline import Timeline

_EDITED = Hold("Edited", "its rule was edited after its last run, so only the next run tells what it matches")
_OVER = ("Changed", "NoChange")
_KEPT_FOR_ONE_RUN = ("ListFailed", "NewestGone")


def from_report(entrant: Entrant, report: Report, context: LaterContext, forecast: Forecast) -> Playing:
    spec, cleaner = report.spec, entrant.cleaner
    entries = [one for one in report.entries if one.state not in ("Deleted", "Transformed") and one.code not in _OVER]
    if is_current(entrant, report):
        return _Recited(entrant, entries, context, forecast)
    edited = spec.rule not in (None, rule_digest(cleaner.spec))
    if edited:
        forecast.blind[entrant.name] = _EDITED.text
    elif cleaner.spec.conditions.object_age and not all(entry.creation_timestamp for entry in entries):
        forecast.blind[entrant.name] = "its Report does not say how old the objects are; the next run does"
    kept = {
        entry.resource.key: entry for entry in entries if entry.state == "Kept" and entry.code not in _KEPT_FOR_ONE_RUN
    }
    fields = context.cleaner, _Unread(context.intent), context.operator_client, context.now
    context = _ReportContext(*fields, world=context.world, kept=kept)
    along: dict[str, list[Ref]] = defaultdict(list)
    for entry in entries:
        if entry.goes_with and not entry.deleted_by:
            along[entry.goes_with.key].append(entry.resource)
    timeline = Timeline(list(map(_match, entries)), {}, [])
    cast = Cast(timeline, context, also_considered=spec.considered or 0, along=along)
    limit = cleaner.spec.blast_radius_limit
    if limit and limit.max_percentage is not None and not spec.considered:
        cast = replace(cast, whole=False, assumes="that run stays within blastRadiusLimit")
    hold = entrant.hold or (_EDITED if edited else None)
    player = Player(context, cast, entrant.runs, forecast, hold=hold, failed=entrant.failed)
    player.start(report)
    return player


def is_current(entrant: Entrant, report: Report) -> bool:
    spec, cleaner, brakes = report.spec, entrant.cleaner, entrant.runs.brakes
    if spec.forecast_basis is None:  # From an earlier release, or under its CRD.
        same = spec.cleaner_generation == cleaner.metadata.generation and not cleaner.spec.blast_radius_limit
    else:
        same = spec.forecast_basis == brakes.basis
    waiting = entrant.runs.waiting
    same &= not waiting or waiting.counted_in(spec.last_schedule_time, spec.last_run_now)
    following = spec.run_time and cleaner.next_run(spec.run_time)
    # The Report of a Cleaner that is paused or suspended has no dates, not even those that would be.
    return bool(
        same and following and following > entrant.now and brakes.opens(entrant.now) and not cleaner.spec.suspend
    )


def _match(entry: Entry) -> Match:
    ref = entry.resource
    kind = Kind(ref.group_kind[0], ref.api_version.rpartition("/")[2], ref.kind, "", bool(ref.namespace))
    error = (entry.reason or "unknown") if entry.state == "Unknown" else None
    return Match(kind, Meta(ref, created=entry.creation_timestamp), entry.message, error)


class _Recited:
    """Gives the Report's dates, each in its turn, so that the first Cleaner to delete an object is the one named."""

    def __init__(self, entrant: Entrant, entries: list[Entry], context: LaterContext, forecast: Forecast) -> None:
        self.name, self._context, self._forecast = entrant.name, context, forecast
        self._hold, runs = entrant.hold, entrant.runs
        self._script: dict[datetime, list[Entry]] = defaultdict(list)
        for entry in entries:
            waits = entry.state in ("Eligible", "Failed", "Unknown") and not entry.deleted_by
            time = (None if entry.deleted_by else entry.delete_after) or (runs.now if waits else None)
            if time and (run := runs.first_open(time)):
                self._script[run].append(entry)

    @property
    def next_run(self) -> datetime | None:
        return min(self._script, default=None)

    def notice(self, time: datetime) -> None:
        """What others delete first is left out when its turn comes."""

    def play(self, run: datetime) -> None:
        world, removed = self._context.world, []
        for entry in self._script.pop(run):
            if entry.resource.key not in world.gone:
                hold = _own_hold(entry, self._hold) or self._hold
                deletes = self._context.intent.removes or bool(entry.goes_with)
                self._forecast.add(Fate(entry.resource, self.name, run, entry.goes_with, deletes, hold, entry.assumes))
                removed += [entry] if deletes and not hold else []
        along = self._along(removed, run).values() if world.ties else ()
        for ref, root in along:
            self._forecast.add(Fate(ref, self.name, run, root))
        world.delete([*(entry.resource for entry in removed), *(ref for ref, _ in along)], self.name)

    def _along(self, entries: list[Entry], run: datetime) -> dict[str, tuple[Ref, Ref]]:
        world = self._context.world
        known = world.ties.survey.objects if world.ties else {}
        roots = [entry for entry in entries if entry.resource.key in known and not entry.goes_with]
        matches = [replace(_match(entry), meta=known[entry.resource.key], namespace_named=True) for entry in roots]
        matches += (match for entry in entries if is_release(entry.resource) for match in self._release(entry))
        if not matches:
            return {}
        guard = world.guard(replace(self._context, now=run).keeping, [match.meta for match in matches], {})
        acted = [Decision(Candidate(match), DUE, guard.fallout(match)) for match in matches]
        return taken_along(self._context.cleaner.spec, acted, world.doomed)

    def _release(self, entry: Entry) -> list[Match]:
        """No survey has a Release."""
        with suppress(CleanerError):
            found = self._context.world.source.get(RELEASE, entry.resource.namespace, entry.resource.name)
            if found and not entry.goes_with and (meta := meta_of(found)).ref == entry.resource:
                return [Match(RELEASE, meta, namespace_named=True)]
        return []


def _own_hold(entry: Entry, of_cleaner: Hold | None) -> Hold | None:
    if entry.delete_after:
        return None
    if entry.state == "Unknown":
        return rule_failure(entry.reason, of_cleaner)
    if of_cleaner and not of_cleaner.uncertain:
        return None
    if entry.state == "Failed":
        return failure(entry.reason)
    return Hold("BlastRadius", entry.reason or "blastRadiusLimit") if entry.code == "BlastRadius" else None


class _Unread:
    """An action whose objects are not read, so that what it would take with it is as the Report says."""

    def __init__(self, intent: Intent) -> None:
        self.done, self.removes, self.needs_objects = intent.done, intent.removes, False

    def prepare(self, matches: Sequence[Match], reading: Reading) -> Sequence[Match]:
        return matches

    def foresee(self, match: Match, guard: CascadeGuard, *, changed: bool) -> Foresight:
        return Foresight()


class _AsReported(Keeping):
    def __init__(self, context: "_ReportContext") -> None:
        super().__init__(context.cleaner.spec, context.now, (), {})
        self._kept, self._now = context.kept, context.now

    def reason(self, match: Match, *, deleting: bool) -> Reason | None:
        entry = self._kept.get(match.key)
        if entry is None or (entry.kept_until and entry.kept_until <= self._now):
            return None
        return Reason("Marker", entry.reason or "kept", entry.kept_until)


@dataclass(frozen=True)
class _ReportContext(LaterContext):
    kept: dict[str, Entry] = field(kw_only=True)

    @cached_property
    def keeping(self) -> Keeping:
        return _AsReported(self)

    @cached_property
    def notices(self) -> NoticeChecker:
        return NoticeChecker(self.conditions, self.keeping, None, deleting=self.intent.removes)
