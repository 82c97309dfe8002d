"""Puts the forecast into a run's Report.

The Cleaner is played on the objects that the run has read. Other Cleaners that may delete them first are played from
their Reports, so that a run never has to do the work of the others.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from cleaner.actions import action_of
from cleaner.api.catalog import CLAIM, CLEANER, CONTAINER_KINDS, CRD, NAMESPACE_KINDS, VOLUME
from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind, Meta, Obj
from cleaner.api.times import format_time
from cleaner.forecast.cast import Cast, LaterContext
from cleaner.forecast.entrant import Entrant, failure
from cleaner.forecast.fates import Fate, Forecast
from cleaner.forecast.future import Future
from cleaner.forecast.play import Playing, play
from cleaner.forecast.player import Player
from cleaner.forecast.recent import Names, RecentSurveys, covers
from cleaner.forecast.reported import from_report
from cleaner.forecast.runs import Runs
from cleaner.forecast.world import World
from cleaner.installed import Lister
from cleaner.kube.cluster import Cluster
from cleaner.kube.paging import starting_over
from cleaner.kube.source import Source, objects
from cleaner.plan.context import RunContext
from cleaner.plan.namespaces import NamespaceReader
from cleaner.plan.plan import Plan
from cleaner.policy.decision import Decision
from cleaner.policy.ties import Survey
from cleaner.selection.scope import selects
from cleaner.selection.select import Selection
from cleaner.validation import load_cleaner

_DONE = ("Deleted", "Transformed")
# The run found these out by trying, or they last only for this run.
_NOT_PLAYED = ("Changed", "OutOfScope", "NewestGone", "NoChange")


class Dates:
    def __init__(self, context: RunContext[Source], selection: Selection, recent: RecentSurveys | None = None) -> None:
        self._context, self._selection, self._recent = context, selection, recent
        self._lister = Lister(context.operator_client, context.operator_namespace)
        self._last: tuple[Plan, Plan] | None = None
        self._failed = False
        self.warnings: list[str] = []

    def given_to(self, plan: Plan) -> Plan:
        """Returns the plan to show. Its due objects are taken to be acted on, and are never changed here."""
        if self._last is None or not _went_as_planned(self._last[0], plan):
            decisions = self._dated(plan)
            basis = "none" if self._failed else self._runs.brakes.basis
            header = plan.header.model_copy(update={"forecast_basis": basis})
            self._last = plan, replace(plan, header=header, decisions=decisions)
        planned, dated = self._last
        pairs = zip(plan.decisions, planned.decisions, dated.decisions, strict=True)
        return replace(
            plan, header=dated.header, decisions=[shown if now is then else now for now, then, shown in pairs]
        )

    @cached_property
    def _runs(self) -> Runs:
        brakes = self._lister.listed(self._context.cleaner).brakes
        assert brakes is not None
        return Runs(self._context.cleaner, self._context.now, brakes)

    def _dated(self, plan: Plan) -> list[Decision]:
        self._failed = False
        if not any(map(_may_get_a_date, plan.decisions)):
            return list(plan.decisions)
        self._context.progress("Playing the coming runs")
        try:
            forecast = self._play(plan)
        except CleanerError as error:
            self.warnings.append(f"the entries have no dates, since what would go with them cannot be read: {error}")
            self._failed = True
            return [replace(decision, expected=None) if decision.expected else decision for decision in plan.decisions]
        return [self._with_date(decision, forecast) for decision in plan.decisions]

    def _play(self, plan: Plan) -> Forecast:
        context, forecast = self._context, Forecast(self._context.now)
        namespaces = NamespaceReader(context.operator_client)  # The run's own must never get an old reading.
        namespaces.remember(meta for meta in context.namespaces.known.values() if isinstance(meta, Meta))
        world = World(
            Future(context.operator_client), namespaces, context.surveyor, lambda names: self._survey(names, plan)
        )
        later = LaterContext(
            context.cleaner,
            context.intent,
            world.source,
            context.now,
            operator_namespace=context.operator_namespace,
            world=world,
        )
        cast = Cast(self._selection.timeline(), context, set(self._selection.considered_keys))
        world.expect([match.meta for match in cast.timeline.all_matches()], context.keeping.markers.keys)
        done = [one for one in plan.decisions if context.acts and (one.due or one.state in _DONE)]
        waiting = [one for one in plan.decisions if one.state not in _DONE and one.reason.code not in _NOT_PLAYED]
        waiting = [one for one in waiting if not (context.acts and one.due)]
        failed = {
            one.match.key: failure(one.reason.text)
            for one in waiting
            if one.state == "Failed" or one.reason.code == "NoBackup"
        }
        if any(one.fallout.taken or one.fallout.spared for one in done) or any(
            one.match.meta.owners for one in waiting
        ):
            world.ties_of(())
        player = Player(later, cast, self._runs, forecast, failed=failed)
        player.continue_from(waiting, done)
        others = list(self._others(world, forecast, waiting)) if context.acts else []
        play([*([] if context.cleaner.spec.suspend else [player]), *others], world, None)
        fates = forecast.by_cleaner[player.name]
        player.look_ahead(
            one
            for one in waiting
            if one.state == "Pending"
            and one.match.key not in fates
            and one.match.key not in world.gone
            and one.match.key not in forecast.kept[player.name]
        )
        return forecast

    def _survey(self, names: Names, plan: Plan) -> Survey:
        """Prefers this run's own survey. A recent one does for a scheduled run, if it has every Namespace and CRD."""
        context, keys = self._context, self._context.keeping.markers.keys
        if (last := context.surveyor.last) is None or not covers(last[0], names):
            metas = (decision.match.meta for decision in plan.decisions)
            containers = {meta.ref.key for meta in metas if meta.ref.group_kind in CONTAINER_KINDS}
            for survey in self._recent.find(keys, names) if self._recent and context.trigger.scheduled else ():
                if containers <= survey.objects.keys():
                    return survey.copy()
            last = names, starting_over(lambda: context.surveyor.survey(names))
        if self._recent:
            self._recent.add(keys, last[0], last[1].copy())
        return last[1].copy()

    def _others(self, world: World, forecast: Forecast, waiting: list[Decision]) -> Iterator[Playing]:
        context = self._context
        if not isinstance(cluster := context.operator_client, Cluster):
            return
        metas = [decision.match.meta for decision in waiting]
        kinds, homes = _kinds_above(metas, world), {meta.ref.namespace or meta.ref.name for meta in metas}
        with suppress(CleanerError):  # Someone who scans a file need not have the right to read Cleaners.
            for manifest in list(objects(cluster, CLEANER)):
                if manifest["metadata"]["name"] != context.cleaner.name and _may_delete(manifest, kinds, homes):
                    with suppress(CleanerError):
                        cleaner = load_cleaner(manifest)
                        entrant = Entrant(
                            self._lister.listed(cleaner, manifest),
                            cleaner,
                            lambda one: one.report(cluster),
                            context.now,
                        )
                        if not entrant.hold and not entrant.overdue and entrant.report:
                            other = LaterContext(
                                cleaner, action_of(cleaner.spec), world.source, context.now, world=world
                            )
                            yield from_report(entrant, entrant.report, other, forecast)

    def _with_date(self, decision: Decision, forecast: Forecast) -> Decision:
        if decision.due or decision.state in _DONE or decision.reason.code in _NOT_PLAYED:
            return decision
        name, key, reason = self._context.cleaner.name, decision.match.key, decision.reason
        if decision.state == "Pending":
            reason = forecast.kept[name].get(key, reason)
        own, deletion = forecast.by_cleaner[name].get(key), forecast.deletion_of(decision.match.meta.ref)
        fate = own if own and not own.hold and not own.deletes else deletion
        if fate and fate.cleaner != name and not self._context.intent.removes:
            fate = None  # It goes before it is transformed.
        if fate and not (reason.code == "ListFailed" and not fate.goes_with):
            other = fate.cleaner if fate.cleaner != name else None
            return Decision(
                decision.candidate, reason, decision.fallout, fate.at, decision.full_resource, fate.goes_with, other
            )
        if reason.code == "Waiting" and decision.expected:
            reason = reason._replace(text=f"{reason.text}; {_why_no_date(own, deletion)}")
        return (
            replace(decision, reason=reason, expected=None)
            if decision.expected or reason is not decision.reason
            else decision
        )


def _may_get_a_date(decision: Decision) -> bool:
    held_back = decision.state == "Eligible" and not decision.due and decision.reason.code != "NoChange"
    return decision.state == "Pending" or held_back or decision.reason.until is not None


def _went_as_planned(planned: Plan, plan: Plan) -> bool:
    pairs = zip(planned.decisions, plan.decisions, strict=True)
    return all(now is then or now.state in _DONE for then, now in pairs)


def _why_no_date(own: Fate | None, deletion: Fate | None) -> str:
    if own and own.hold:
        return f"it has no date, since the run of {format_time(own.at)} would not act: {own.hold.text}"
    if deletion:
        return f"it has no date, since Cleaner {deletion.cleaner} deletes it first"
    return "it has no date, since by then it no longer matches, or something keeps it"


def _kinds_above(metas: list[Meta], world: World) -> set[GroupKind]:
    """The kinds of these objects, and of all that they can go with."""
    kinds, seen, queue = {meta.ref.group_kind for meta in metas}, set[str](), list(metas)
    for meta in queue:
        for owner in (owner for owner in meta.owners if owner.key not in seen):
            seen.add(owner.key)
            kinds.add(owner.group_kind)
            queue += [found] if world.ties and (found := world.ties.find(owner)) else []
    kinds |= {CLAIM.group_kind} if VOLUME.group_kind in kinds else set()
    return kinds | NAMESPACE_KINDS | ({CRD.group_kind} if any("." in group for group, _ in kinds) else set())


def _may_delete(manifest: Obj, kinds: set[GroupKind], homes: set[str]) -> bool:
    """A quick look at a Cleaner that need not be valid, before its Report is read."""
    spec = manifest.get("spec") or {}
    if spec.get("action", "Delete") != "Delete" or not ((manifest.get("status") or {}).get("summary") or {}).get(
        "matched"
    ):
        return False
    return any(
        selects(selector.get("kind"), selector.get("group"), kind)
        for selector in (spec.get("resourcePolicySet") or {}).get("resourceSelectors") or ()
        if selector.get("namespaceSelector") or selector.get("namespace") in (None, *homes)
        for kind in kinds
    )
