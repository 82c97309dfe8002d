"""The forecast of many Cleaners at once, for commands and pages."""

from collections.abc import Container, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from cleaner.actions import action_of
from cleaner.api.catalog import NAMESPACE
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError, InvalidCleaner
from cleaner.api.objects import Ref
from cleaner.api.status import CleanerStatus
from cleaner.forecast.cast import LaterContext
from cleaner.forecast.entrant import Entrant, Reports
from cleaner.forecast.fates import Forecast, Hold
from cleaner.forecast.future import Future
from cleaner.forecast.live import Live
from cleaner.forecast.play import Playing, play
from cleaner.forecast.player import Player
from cleaner.forecast.reported import from_report, is_current
from cleaner.forecast.room import Room
from cleaner.forecast.sight import CallersNamespaces, CallersSurveyor, gaps
from cleaner.forecast.time_limits import OUT_OF_TIME, TimedPlayer, TimeLimits, until
from cleaner.forecast.world import World
from cleaner.installed import Listed
from cleaner.kube.deadline import Deadline
from cleaner.kube.paging import starting_over
from cleaner.kube.source import Source
from cleaner.policy.markers import Markers
from cleaner.progress import Progress, quietly
from cleaner.selection.expression_check import CONTEXT

_NO_END = datetime(8000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Question:
    now: datetime
    until: datetime | None = None
    real_time: bool = True  # See Entrant.
    operator_namespace: str | None = None
    # Cleaners that act on nothing change no date. Of them, only those named here are played on their objects. With
    # `others_from_reports` the rest are played too, from their Reports where those are up to date.
    asked_for: Container[str] = ()
    others_from_reports: bool = False
    reports_only: bool = False  # Reads no objects at all.
    vetted_only: bool = False  # See `Listed.check_vetted`.
    # The object that is asked about, then its owners and containers. With `narrow`, a Cleaner selects nothing
    # else, unless its verdict on these depends on the rest.
    about: Sequence[Ref] = ()
    narrow: bool = False
    progress: Progress = quietly
    limits: TimeLimits = field(default_factory=TimeLimits, compare=False)


def forecast(source: Source, cleaners: Iterable[Listed], reports: Reports, question: Question) -> Forecast:
    """A Cleaner whose objects cannot be read is played from its Report. It raises if the survey fails."""
    result = Forecast(question.now, question.until)
    entrants = [Entrant(one, one.cleaner, reports, question.now, question.real_time) for one in cleaners if one.cleaner]
    wanted = (one for one in entrants if question.others_from_reports or one.name in question.asked_for)
    names = {one.name for one in wanted} | {one.name for one in entrants if not one.hold or one.hold.uncertain}
    entrants = [one for one in entrants if one.name in names]
    result.idle = {one.name for one in entrants if one.refused or (one.hold and not one.hold.uncertain)}
    reselects = any(one.cleaner.spec.transforms or reads_users(one.cleaner) for one in entrants)
    future = Future(source, keeps=reselects or len(entrants) > 1)
    keys = Markers([text for one in entrants for text in one.cleaner.spec.keep_annotations], question.now).keys
    namespaces, surveyor = CallersNamespaces(future), CallersSurveyor(future, keys, _operators_gaps(entrants))
    world = World(future, namespaces, surveyor, lambda names: starting_over(lambda: surveyor.survey(names)))
    with ExitStack() as cleanup:
        stage = _Stage(world, question, result, cleanup)
        players = [player for entrant in entrants if (player := stage.player(entrant))]
        stage.spare_transforms()
        question.progress("Playing the coming runs")
        play(players, world, question.until, question.about[0].key if question.about else None)
    stage.note_sway(entrants)
    result.overdue = {one.name: missed for one in entrants if (missed := one.overdue)}
    result.notes += gaps(namespaces, surveyor)
    return result


def reads_users(cleaner: Cleaner) -> bool:
    return any(
        one.unused or CONTEXT in (one.where or "") for one in cleaner.spec.resource_policy_set.resource_selectors
    )


def compares_matches(cleaner: Cleaner) -> bool:
    """Whether one object's match depends on the others."""
    policy = cleaner.spec.resource_policy_set
    return bool(policy.aggregated_selection) or any(selector.keep_newest for selector in policy.resource_selectors)


def counts_matches(cleaner: Cleaner) -> bool:
    """Whether the other matches can hold one back: by their number, or by a warning that they have not had."""
    spec = cleaner.spec
    return bool(spec.blast_radius_limit or spec.max_deletes_per_second or spec.conditions.notified_for)


def _operators_gaps(entrants: Sequence[Entrant]) -> CleanerStatus:
    """What the operator could not list. Any other kind that is forbidden here is hidden only from this user."""
    unchecked = {kind for one in entrants for kind in one.listed.status.unchecked_kinds}
    forbidden = {kind for one in entrants for kind in one.listed.status.forbidden_kinds}
    return CleanerStatus(unchecked_kinds=sorted(unchecked), forbidden_kinds=sorted(forbidden))


class _Stage:
    def __init__(self, world: World, question: Question, result: Forecast, cleanup: ExitStack) -> None:
        self._world, self._question, self._result, self._cleanup = world, question, result, cleanup
        self._live: list[tuple[Entrant, Live]] = []
        self._room = Room(world.source.source)

    def player(self, entrant: Entrant) -> Playing | None:
        question, name, deadline = self._question, entrant.name, Deadline()
        context = LaterContext(
            entrant.cleaner,
            action_of(entrant.cleaner.spec),
            until(self._world.source, deadline),
            question.now,
            operator_namespace=question.operator_namespace,
            progress=question.progress,
            horizon=question.until or _NO_END,
            deadline=deadline,
            world=self._world,
        )
        try:
            report = entrant.report
        except CleanerError as error:
            self._failed(entrant, f"its Report cannot be read: {error}")
            return None
        if entrant.hold and name not in question.asked_for and report and is_current(entrant, report):
            return from_report(entrant, report, context, self._result)
        try:
            return self._on_objects(entrant, context)
        except InvalidCleaner as error:
            self._result.invalid[name] = str(error)
            return None
        except CleanerError as error:
            if report is None:
                self._failed(entrant, str(error))
                return None
            self._result.from_reports[name] = str(error)
            if isinstance(error, OUT_OF_TIME):
                entrant = replace(entrant, too_slow=str(error))
            return from_report(entrant, report, context, self._result)

    def _failed(self, entrant: Entrant, why: str) -> None:
        """One team's broken Cleaner does not fail a forecast that is not about it."""
        name, result = entrant.name, self._result
        if not entrant.listed.key.namespace or name in self._question.asked_for:
            result.errors[name] = why
        elif entrant.refused:
            result.invalid[name] = entrant.listed.status.failure_message or why
        elif name not in result.idle:
            does = "change" if entrant.cleaner.spec.transforms else "delete"
            result.blind[name] = f"it could not be played, so it may {does} more than is shown: {why}"

    def spare_transforms(self) -> None:
        """Only each object's first Transform is shown, so later ones are played only if they can lead to a deletion."""
        deleting = [live for one, live in self._live if not one.cleaner.spec.transforms]
        changing = [live for one, live in self._live if one.cleaner.spec.transforms]
        matter = any(other.sees_changes_to(kind) for live in changing for kind in live.kinds for other in deleting)
        for live in () if matter else changing:
            live.selections_left = len(changing) - 1 + (live.reads_users and bool(deleting))
            live.matters = False

    def note_sway(self, entrants: Sequence[Entrant]) -> None:
        """What one Cleaner may do unforeseen can make another match."""
        unknown = [
            one
            for one in entrants
            if not one.hold and (one.name in self._result.blind or one.name in self._result.from_reports)
        ]
        for entrant, live in self._live:
            for other in (other for other in unknown if other is not entrant):
                seen = (NAMESPACE.group_kind, *live.kinds) if other.cleaner.spec.transforms else ()
                if live.reads_users or any(live.sees_changes_to(kind) and other.listed.selects(kind) for kind in seen):
                    why = f"what it matches later depends on Cleaner {other.name}, whose runs cannot all be foreseen"
                    self._result.swayed.setdefault(entrant.name, why)

    def _on_objects(self, entrant: Entrant, context: LaterContext) -> Playing:
        if entrant.refused:
            raise CleanerError(f"the operator refuses to run it: {entrant.listed.status.failure_message}")
        if self._question.reports_only:
            raise CleanerError("its objects were not read")
        if self._question.vetted_only or entrant.listed.key.namespace:
            entrant.listed.check_vetted()
        report, hold = entrant.report, entrant.hold
        with self._question.limits.evaluating(context):
            live = self._select(entrant, context)
        # The operator could tell what uses them, so it is this user who may not.
        if (
            live.reads_users
            and report
            and any(entry.state != "Unknown" and entry.resource.key in live.failed_on for entry in report.entries)
        ):
            raise CleanerError("what may use its objects cannot be read")
        if not live.cast.whole and entrant.listed.ready_reason == "BlastRadiusExceeded":
            hold = hold or Hold("BlastRadius", "its last run exceeded blastRadiusLimit")
        self._live.append((entrant, live))
        player = Player(context, live.cast, entrant.runs, self._result, hold=hold, failed=entrant.failed)
        player.start(report)
        return TimedPlayer(player, context, self._question.limits, self._result)

    def _select(self, entrant: Entrant, context: LaterContext) -> Live:
        about, doubt = self._question.about, partial(self._room.doubt, entrant.cleaner, entrant.report)
        if not self._question.narrow or compares_matches(entrant.cleaner) or counts_matches(entrant.cleaner):
            try:
                return Live(context, self._result, self._cleanup, None, doubt)
            except OUT_OF_TIME:
                raise
            except CleanerError:
                if not about or compares_matches(entrant.cleaner):
                    raise
        return Live(context, self._result, self._cleanup, about, doubt)
