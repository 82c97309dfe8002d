"""Puts the forecast into a run's Report.

The Cleaner is played on the objects that the run has read. Other Cleaners that may delete them first are played from
their Reports, so that a run never has to do the work of the others.
"""

import logging
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial

from cleaner.actions import action_of
from cleaner.api.catalog import CONTAINER_KINDS
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta
from cleaner.api.report import Report
from cleaner.api.times import format_time
from cleaner.forecast.cast import Cast, LaterContext
from cleaner.forecast.entrant import Entrant, failure
from cleaner.forecast.fates import Fate, Forecast
from cleaner.forecast.future import Future
from cleaner.forecast.play import play
from cleaner.forecast.player import Player
from cleaner.forecast.recent import Names, Recent, covers
from cleaner.forecast.reported import from_report
from cleaner.forecast.rivals import Rivals
from cleaner.forecast.room import Room
from cleaner.forecast.runs import Runs
from cleaner.forecast.still_kept import still_kept
from cleaner.forecast.world import World
from cleaner.installed import Lister
from cleaner.kube.cluster import Cluster
from cleaner.kube.paging import starting_over
from cleaner.kube.source import Source
from cleaner.plan.context import RunContext
from cleaner.plan.namespaces import NamespaceReader
from cleaner.plan.plan import Plan
from cleaner.policy.decision import Decision
from cleaner.policy.releases import with_what_stays
from cleaner.policy.ties import Survey
from cleaner.policy.together import going_with, is_left_to_its_release
from cleaner.redaction import traceback_of
from cleaner.selection.select import Selection

_DONE = ("Deleted", "Transformed")
# What these match in the next run is not known from this run's reading.
_NOT_PLAYED = ("Changed", "OutOfScope", "NewestGone", "NoChange")
NO_BASIS = "none"
log = logging.getLogger(__name__)


class Dates:
    def __init__(
        self,
        context: RunContext[Source],
        selection: Selection,
        room: Room,
        recent: Recent | None = None,
        previous: Report | None = None,
    ) -> None:
        """Only a scheduled run uses what `recent` holds, so that whoever asks for a run sees the cluster as it is."""
        self._context, self._selection, self._shared = context, selection, recent
        self._recent = recent if recent and context.trigger.scheduled else Recent()
        self._room, self._previous = room, previous
        self._lister = Lister(context.operator_client, context.operator_namespace)
        self._last: tuple[Plan, Plan] | None = None
        self._also_selected_by: list[str] | None = None
        self._sends: datetime | None = context.now
        self._borrowed: Survey | None = None  # Another run's, if the last play used one.
        self._borrows = True
        self.warnings: list[str] = []
        # By key, the run in which each would be acted on if blastRadiusLimit allowed it.
        self.over_the_limit: dict[str, datetime] = {}

    def given_for_messages(self, plan: Plan, sends: datetime | None) -> Plan:
        """Dates the plan anew, for a run that sends its warnings at that time. With None it has sent them."""
        self._last, self._sends, self._shared = None, sends, None
        return self.given_to(plan)

    def given_to(self, plan: Plan) -> Plan:
        """Returns the plan to show, and never raises. Its due objects are taken to be acted on."""
        if self._last is None or not _went_as_planned(self._last[0], plan):
            self._last = plan, self._dated(plan)
        planned, dated = self._last
        pairs = zip(plan.decisions, planned.decisions, dated.decisions, strict=True)
        decisions = [shown if now is then else now for now, then, shown in pairs]
        return replace(plan, header=dated.header, decisions=decisions)

    @cached_property
    def _runs(self) -> Runs:
        brakes = self._lister.listed(self._context.cleaner).brakes
        assert brakes is not None
        return Runs(self._context.cleaner, self._context.now, brakes)

    def _dated(self, plan: Plan) -> Plan:
        self.warnings, self.over_the_limit, decisions = [], {}, plan.decisions
        try:
            basis = self._runs.brakes.basis
            if any(map(_may_get_a_date, decisions)):
                self._context.progress("Playing the coming runs")
                decisions = list(map(partial(self._with_date, self._forecast(plan)), decisions))
        except Exception as error:  # The Report is also the record of what the run does, and must be stored.
            if not isinstance(error, CleanerError):
                log.error("the forecast of Cleaner %s broke:\n%s", self._context.key, traceback_of(error))
            why = error if isinstance(error, CleanerError) else f"internal error ({type(error).__name__})"
            self.warnings.append(f"the entries have no dates, since the forecast failed: {why}")
            basis, decisions = NO_BASIS, [replace(one, expected=None) if one.expected else one for one in decisions]
        return replace(
            plan,
            header=plan.header.model_copy(update={"forecast_basis": basis, "also_selected_by": self._also_selected_by}),
            decisions=decisions,
        )

    def _forecast(self, plan: Plan) -> Forecast:
        context, cluster = self._context, self._context.operator_client
        done, waiting = list[Decision](), list[Decision]()
        for one in plan.decisions:
            if one.state in _DONE or (one.due and context.acts):
                done.append(one)
            elif one.reason.code not in _NOT_PLAYED:
                waiting.append(one)
        alone = self._play(plan, world := self._world(plan), waiting, done, [])
        borrowed, self._borrowed = self._borrowed, None
        if borrowed and not still_kept(cluster, borrowed, alone.kept[str(context.key)].values()):
            self._borrows = False
            alone = self._play(plan, world := self._world(plan), waiting, done, [])
        if not (context.acts and isinstance(cluster, Cluster)):
            return alone
        metas = [decision.match.meta for decision in waiting]
        finder = Rivals(cluster, context.key, self._lister, self._recent)
        rivals, self._also_selected_by = finder.of(metas, world, alone), finder.selecting or None
        return self._play(plan, self._world(plan), waiting, done, rivals) if rivals else alone

    def _play(
        self, plan: Plan, world: World, waiting: list[Decision], done: list[Decision], rivals: list[Entrant]
    ) -> Forecast:
        context, forecast = self._context, Forecast(self._context.now)

        def later(cleaner: Cleaner) -> LaterContext:
            given = cleaner, action_of(cleaner.spec), world.source, context.now
            return LaterContext(
                *given, operator_namespace=context.operator_namespace, world=world, deadline=context.deadline
            )

        cast = Cast(self._selection.timeline(), context, set(self._selection.considered_keys))
        cast.assumes = (cause := self._selection.unforeseeable) and f"{cause} goes on matching it"
        later_copies = (
            one.match
            for one in (*done, *waiting)
            if one.state != "Kept" or one.reason.until or one.reason.code == "NoBackup"
        )
        cast.assumes = cast.assumes or self._room.doubt(context.cleaner, self._previous, later_copies)
        world.expect([match.meta for match in cast.timeline.all_matches()], context.keeping.markers.keys)
        if rivals or any(one.fallout.taken or one.fallout.spared for one in done):
            world.ties_of(())
        troubled = (one for one in waiting if one.state == "Failed" or one.reason.code in ("NoBackup", "Postponed"))
        failed = {one.match.key: failure(one.reason.text) for one in troubled}
        player = Player(later(context.cleaner), cast, self._runs, forecast, failed=failed)
        player.continue_from(waiting, done, plan.header.deleted_names, self._sends)
        others = [from_report(one, one.report, later(one.cleaner), forecast) for one in rivals if one.report]
        play(others if context.cleaner.spec.suspend else [player, *others], world, None)
        settled = world.gone.union(forecast.by_cleaner[player.name], forecast.kept[player.name])
        player.look_ahead(one for one in waiting if one.state == "Pending" and one.match.key not in settled)
        return forecast

    def _world(self, plan: Plan) -> World:
        context = self._context
        namespaces = NamespaceReader(context.operator_client)  # The run's own must never get an old reading.
        namespaces.remember(meta for meta in context.namespaces.known.values() if isinstance(meta, Meta))
        return World(Future(context.operator_client), namespaces, context.surveyor, partial(self._survey, plan))

    def _survey(self, plan: Plan, names: Names) -> Survey:
        """Prefers this run's own survey. A recent one does if it has every Namespace and CRD that matched."""
        context, keys = self._context, self._context.keeping.markers.keys
        if (last := context.surveyor.last) and covers(last[0], names):
            self._share(*last)
            return last[1].copy()
        metas = (decision.match.meta for decision in plan.decisions)
        containers = {meta.ref.key for meta in metas if meta.ref.group_kind in CONTAINER_KINDS}

        def held() -> Survey | None:
            recent = self._recent.surveys(keys, names) if self._borrows else ()
            self._borrowed = next((one for one in recent if containers <= one.objects.keys()), None)
            return self._borrowed

        if (survey := held()) is None:
            with self._recent.turn(context.deadline):
                if (survey := held()) is None:
                    wider = self._recent.worth_reading(names)
                    self._share(wider, survey := starting_over(lambda: context.surveyor.survey(wider)))
        return survey.copy()

    def _share(self, names: Names, survey: Survey) -> None:
        if self._shared and self._last is None:
            self._shared.add(self._context.keeping.markers.keys, names, survey)

    def _with_date(self, forecast: Forecast, decision: Decision) -> Decision:
        name, key, reason = str(self._context.key), decision.match.key, decision.reason
        if reason.code == "Due" or reason.code in _NOT_PLAYED or reason.state in _DONE:
            return decision
        if reason.code == "Waiting":
            reason = forecast.kept[name].get(key) or with_what_stays(reason, forecast.left.get(key, ()))
        own, deletion = forecast.by_cleaner[name].get(key), forecast.deletion_of(decision.match.meta.ref)
        if own and own.goes_with and is_left_to_its_release(decision):
            reason = going_with(own.goes_with)
        fate = own if own and not own.hold and not own.deletes else deletion
        other = fate.cleaner if fate and fate.cleaner != name else None
        # A Transform's entry has no date for another Cleaner's deletion, nor an entry for a guard that could not read.
        if (
            fate
            and not (other and not self._context.intent.removes)
            and (fate.goes_with or reason.code != "ListFailed")
        ):
            if (reason, fate.at) == (decision.reason, decision.expected) and not (
                fate.goes_with or other or fate.assumes
            ):
                return decision
            return replace(
                decision,
                reason=reason,
                expected=fate.at,
                goes_with=fate.goes_with,
                deleted_by=other,
                assumes=fate.assumes,
            )
        if own and own.hold and own.hold.code == "BlastRadius":
            self.over_the_limit[key] = own.at
        if reason.code == "Waiting" and decision.expected:
            waits = None if own or deletion else forecast.waits[name].get(key)
            why = waits.text if waits else _why_no_date(own, deletion, discreet=bool(self._context.disclosure))
            reason = reason._replace(text=f"{reason.text}; it has no date, since {why}")
        return decision.because(reason)


def _may_get_a_date(decision: Decision) -> bool:
    held_back = decision.state == "Eligible" and decision.reason.code not in ("Due", "NoChange")
    held_back |= decision.reason.code == "Entangled"
    return decision.state == "Pending" or held_back or decision.reason.until is not None


def _went_as_planned(planned: Plan, plan: Plan) -> bool:
    pairs = zip(planned.decisions, plan.decisions, strict=True)
    return all(now is then or now.state in _DONE for then, now in pairs)


def _why_no_date(own: Fate | None, deletion: Fate | None, *, discreet: bool) -> str:
    """With `discreet`, it quotes no rule's error and names no other Cleaner."""
    if own and own.hold:
        why = "the rule fails on it" if discreet and own.hold.code == "RuleFailed" else own.hold.text
        return f"the run of {format_time(own.at)} would not act: {why}"
    if deletion:
        return f"{'another Cleaner' if discreet else f'Cleaner {deletion.cleaner}'} deletes it first"
    return "by then it no longer matches, or is kept"
