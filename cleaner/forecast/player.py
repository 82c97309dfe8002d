"""Plays one Cleaner's coming runs."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from cleaner.api.objects import Ref
from cleaner.api.report import Report
from cleaner.api.times import format_time, parse_duration
from cleaner.forecast.cast import Cast, LaterContext
from cleaner.forecast.fates import Fate, Forecast, Hold, rule_failure
from cleaner.forecast.ripe import Ripe
from cleaner.forecast.runs import SECOND, Runs
from cleaner.forecast.tracks import Tracks
from cleaner.plan.decide import by_itself
from cleaner.policy import history
from cleaner.policy.aftermath import perhaps_taken, taken_along
from cleaner.policy.cascade import TOOLS_CHOICE
from cleaner.policy.decision import Decision
from cleaner.policy.kept_matches import kept_key
from cleaner.policy.limits import excess
from cleaner.policy.match import Match
from cleaner.policy.notice import OTHERS_WARNED, Notice, assumption, delivery_time, ends_notice
from cleaner.policy.reasons import Reason
from cleaner.policy.recreations import Recreations
from cleaner.policy.removal import REQUEST
from cleaner.policy.time_limit import outlasts_limit
from cleaner.policy.together import UNWARNED, holds_others

_RACE = Hold("Race", "its owners go in the same run, and one of them orphans it, so the order of the deletes decides")
_UP_TO_THE_TOOL = Hold("UpToTheTool", "Argo CD or Flux may delete it then, depending on its version and settings")


class Player:
    def __init__(
        self,
        context: LaterContext,
        cast: Cast,
        runs: Runs,
        forecast: Forecast,
        *,
        hold: Hold | None = None,
        failed: Mapping[str, Hold] | None = None,
    ) -> None:
        """With a `hold` it acts on nothing, and says what it would do. It cannot act on those in `failed`."""
        self.name, self._spec = str(context.key), context.cleaner.spec
        self._context, self._world, self._cast, self._runs = context, context.world, cast, runs
        self._forecast, self._hold, self._failed = forecast, hold, failed or {}
        self._tracks, self._ripe = Tracks(runs), Ripe(self._world)
        self._kept: dict[str, Reason] = {}  # By `kept_key`, the kept matches that are not ripe.
        self._kept_refs: dict[str, Ref] = {}  # The same, by `Ref.key`.
        self._recreations = Recreations()
        self._history: tuple[Report | None] | None = None  # Until the first run has merged it.
        self._done: set[str] = set()  # What it has acted on, or would have.
        self._untold: set[str] = set()  # What is due, and not yet known to be held by the blast radius.
        period = self._spec.conditions.notified_for
        self._period = parse_duration(period) if period else None
        self._to_warn: list[Decision] = []  # Those whose owners the message of the run being played can warn.
        self._not_warned: set[str] = set()  # What would go with these is kept, so no message announces them.
        self._heard, self._outdated = 0, False
        self._call: datetime | None = None  # It must play its first run from this time on.
        self._played: datetime | None = None

    def start(self, previous: Report | None) -> None:
        """Begins before the next run, with the history of the stored Report."""
        self._history, self._call = (previous,), self._runs.now
        if previous and self._spec.max_recreations:
            self._recreations = Recreations.after(previous.spec)

    def continue_from(
        self, decisions: Sequence[Decision], done: Sequence[Decision], deleted_names: str | None, sends: datetime | None
    ) -> None:
        """Begins with the run that is under way, which has made these decisions and acts on `done`.

        `sends` is when it sends its messages, or None if it has done so.
        """
        self._recreations = Recreations(deleted_names if self._spec.max_recreations else None)
        now = self._played = self._runs.now
        for decision in decisions:
            self._tracks.begin(decision.candidate, now)
            if decision.state in ("Pending", "Unknown") or decision.reason.code in (
                "Marker",
                "Protected",
                "MayBeInUse",
                "Managed",
                "Recreated",
            ):
                self._settle(decision, now)
                if self._period is not None:  # It may be waiting for another match, or for the next run's message.
                    self._tracks.wake(decision.match.key, now)
            else:
                self._keep(decision)
                self._tracks.wake(decision.match.key, now)
        self._act(done, now)
        if sends:
            self._warn(self._context, now, sends)
        self._to_warn = []
        self.notice(now)

    @property
    def next_run(self) -> datetime | None:
        """The next run in which something can change."""
        times = [time for time in (self._call, self._tracks.next_alarm, self._cast.timeline.next_change) if time]
        return (
            self._runs.first(max(min(times), self._played + SECOND) if self._played else min(times)) if times else None
        )

    def notice(self, time: datetime) -> None:
        """Something has happened, which its runs from that time on will see."""
        self._call = min(time, self._call or time)

    def play(self, run: datetime) -> None:
        context, self._played, self._call = self._context.at(run, self._runs.trigger(run)), run, None
        for key in self._not_warned if len(self._world.events) > self._heard else ():
            self._tracks.wake(key, run)
        self._hear()
        for key in self._select(run) | self._tracks.woken(run):
            self._settle(by_itself(context, self._recreations.counted(self._tracks.at(key, run))), run)
        self._warn(context, run, run)
        if not self._ripe.unsettled:
            return
        if (opening := self._runs.first_open(run)) and opening > run:
            self.notice(opening)
            return
        self._hold = self._hold or (None if opening else self._runs.closed_for_good(run))
        for decision in self._ripe.judge(context, self._kept):
            self._note(decision)
        self._act_if_allowed(run)

    def look_ahead(self, decisions: Iterable[Decision]) -> None:
        """Finds out which of these would be kept if they were due now. Call it when the play has ended."""
        ripe = Ripe(self._world)
        for decision in decisions:
            ripe.put(decision)
        for decision in ripe.judge(self._context, self._kept | self._ripe.kept):
            if decision.fallout.left:
                self._forecast.left[decision.match.key] = decision.fallout.left
            if decision.state == "Kept":
                self._forecast.kept[self.name].setdefault(decision.match.key, decision.reason)

    def _warn(self, context: LaterContext, run: datetime, sends: datetime) -> None:
        """Takes that run's message to be delivered. It announces only what nothing keeps at that time."""
        waiting, self._to_warn = self._to_warn, []
        if not waiting or self._period is None or (terms := context.conditions.terms) is None:
            return
        ripe, delivered = Ripe(self._world), sends + delivery_time(self._period)
        for decision in waiting:
            ripe.put(decision)
        for decision in ripe.judge(context, self._kept | self._ripe.kept):
            if ends_notice(decision.state, decision.reason.code):
                self._hold_back(decision)
            else:
                self._tracks.set_notice(decision.candidate, Notice(delivered, run, terms, assumed=True))
                self._tracks.wake(decision.match.key, delivered + self._period)

    def _hold_back(self, decision: Decision) -> None:
        """What would go with it is kept. When that ends, its owner is warned again."""
        key, reason = decision.match.key, decision.reason
        self._ripe.drop(key)
        self._keep(decision)
        self._not_warned.add(key)
        self._forecast.kept[self.name].setdefault(key, reason)
        if reason.until:
            self._tracks.wake(key, reason.until)

    def _hear(self) -> None:
        events, self._heard = self._world.events[self._heard :], len(self._world.events)
        deleted = [event.resource.key for event in events if event.what == "Deleted"]
        self._forecast.overtaken[self.name].update(key for key in deleted if key in self._tracks)
        self._forget(deleted)
        if events:
            self._tracks.cluster_changed()
        for event in events:
            self._ripe.stir(event.resource)
        self._outdated = self._outdated or any(map(self._cast.depends_on, events))

    def _select(self, run: datetime) -> set[str]:
        """Brings the tracks up to this run's matches, and returns the keys of those that changed."""
        changes: dict[str, Match | None] = {}
        cast = self._cast.again(run) if self._outdated else None
        self._outdated = False
        if cast:
            self._cast, changes = cast, dict.fromkeys(self._tracks)
            if not self._hold:
                self._done.clear()  # A Transform may apply again.
        if cast or self._history:
            changes |= {match.key: match for match in self._cast.timeline.matches}
        changes |= self._cast.timeline.advance(run)
        present = [
            match for key, match in changes.items() if match and not (key in self._done or key in self._world.gone)
        ]
        matches = self._context.intent.prepare(present, self._cast.context.reading) if present else []
        for key in changes.keys() - {match.key for match in matches}:
            self._end(key)
        if self._history:
            self._merge(self._history[0], matches, run)
            self._history = None
        else:
            for match in matches:
                self._tracks.rematch(match, run)
        return {match.key for match in matches}

    def _merge(self, previous: Report | None, matches: Sequence[Match], run: datetime) -> None:
        entries, last, counted = [], None, False
        if previous:
            entries, last = previous.entries, previous.spec.run_time
            counted = self._runs.trigger(run).counted_in(previous.spec.last_schedule_time, previous.spec.last_run_now)
        time = history.run_time(run, last, self._context.cleaner.status.last_run_time)
        for candidate in history.merge(entries, matches, time, last, counted=counted):
            self._tracks.begin(candidate, run)

    def _settle(self, decision: Decision, run: datetime) -> None:
        """Takes the decision on an object by itself."""
        key, reason = decision.match.key, decision.reason
        self._unkeep(key)
        if self._period is not None:
            self._not_warned.discard(key)
            self._tracks.set_notice(decision.candidate, decision.candidate.notice)
        if decision.due:
            self._ripe.put(decision)
            return
        self._ripe.drop(key)
        self._keep(decision)
        if reason.code == "RuleFailed":
            self._tell(decision, run, rule_failure(reason.text, self._hold))
        elif decision.warned_enough_from and decision.expected and not decision.candidate.notice:
            self._to_warn.append(decision)  # `_warn` sets its alarm, unless something keeps it.
        elif time := decision.expected or reason.until:
            self._tracks.wake(key, time)
        if decision.warned_enough_from and decision.candidate.notice:
            self._tracks.wake(key, decision.warned_enough_from)  # From then on it may go with another match.

    def _note(self, decision: Decision) -> None:
        """Takes the decision on what goes with an object."""
        key, reason = decision.match.key, decision.reason
        if decision.fallout.left or key in self._forecast.left:
            self._forecast.left[key] = decision.fallout.left
        if key in self._ripe.due:
            self._untold.add(key)
            return
        if reason.code == "Waiting":
            self._forecast.waits[self.name][key] = reason
            return
        if self._period is not None and ends_notice(reason.state, reason.code):
            self._hold_back(decision)
            return
        self._forecast.kept[self.name].setdefault(key, reason)
        if reason.until:
            self._tracks.wake(key, reason.until)

    def _act_if_allowed(self, run: datetime) -> None:
        due, untold = self._ripe.due, [self._ripe.due[key] for key in self._untold if key in self._ripe.due]
        self._untold = set()
        considered = len(self._cast.considered) + self._cast.also_considered
        counted = len(due) + len(self._ripe.entangled)
        if over := due and self._cast.whole and excess(self._spec.blast_radius_limit, counted, considered):
            for decision in untold:
                self._tell(decision, run, Hold("BlastRadius", f"blastRadiusLimit: {over}"))
            return
        for decision in untold:
            if failure := self._failed.get(decision.match.key):
                self._tell(decision, run, self._hold or failure)
        self._act([decision for key, decision in due.items() if key not in self._failed], run)

    def _act(self, decisions: Sequence[Decision], run: datetime) -> None:
        if not decisions:
            return
        removed, assumes = (
            dict[str, Ref](),
            self._cast.assumes or self._cut_short(sum(one.writes for one in decisions), run),
        )
        doubts = dict[str, str | None]()
        for decision in decisions:
            ref, removal, reason = decision.match.meta.ref, decision.fallout.removal, decision.reason
            deletes = self._context.intent.removes or (removal is not REQUEST and not removal.scale_down)
            unread = f"nothing keeps what would go with it: {reason.text}" if reason.code == "ListFailed" else None
            doubts[ref.key] = self._with_warnings(decision, assumes)
            self._forecast.add(Fate(ref, self.name, run, None, deletes, self._hold, unread or doubts[ref.key]))
            if deletes:
                removed[ref.key] = ref
            elif decision.match.wanted and not self._hold:
                self._world.update(decision.match.meta, decision.match.wanted, self.name)
        along = taken_along(self._spec, decisions, self._world.doomed)
        along |= {one.key: (one, ref) for ref in removed.values() for one in self._cast.along.get(ref.key, ())}
        for key, (ref, root) in along.items():
            if key not in removed and key not in self._world.gone:
                self._forecast.add(Fate(ref, self.name, run, root, True, self._hold, doubts.get(root.key, assumes)))
                removed[key] = ref
        for key, (ref, root) in perhaps_taken(self._spec, decisions, self._world.doomed).items():
            if key not in removed:
                self._forecast.add(Fate(ref, self.name, run, root, True, self._hold or _RACE))
        for key, (ref, root) in taken_along(self._spec, decisions, self._world.doomed | {TOOLS_CHOICE}).items():
            if key not in removed:
                self._forecast.add(Fate(ref, self.name, run, root, True, self._hold or _UP_TO_THE_TOOL))
        self._done.update(removed, (decision.match.key for decision in decisions))
        for decision in decisions:
            self._end(decision.match.key)
        self._forget(list(removed))
        self._cast.also_considered -= len(removed) if self._cast.also_considered else 0
        if not self._hold:
            self._world.delete(list(removed.values()), self.name)
        self.notice(run)

    def _with_warnings(self, decision: Decision, assumes: str | None) -> str | None:
        """Adds the warnings that are still to be delivered to what a date rests on."""
        if self._period is None:
            return assumes
        own = self._tracks.unwarned(decision.match.key)
        others = filter(None, (self._tracks.unwarned(meta.ref.key) for meta in decision.fallout.taken))
        along = any(own is None or other.owner != own.owner for other in others)
        parts = assumption(own.owner, own.undelivered) if own else None, OTHERS_WARNED * along, assumes
        return ", and ".join(filter(None, parts)) or None

    def _cut_short(self, count: int, run: datetime) -> str | None:
        rate = self._spec.max_deletes_per_second
        closes = self._runs.brakes.closes(run) if rate else None
        if rate and closes and closes - run <= timedelta(seconds=min((count - 1) / rate, 1e9)):
            return (
                f"its turn comes before {format_time(closes)}; at maxDeletesPerSecond, that run cannot finish in time"
            )
        if outlasts_limit(self._spec, count):
            return "its turn comes before the timeout; at maxDeletesPerSecond, that run cannot finish in time"
        if self._context.deadline.passed or any(
            one.reason == "TimedOut" for one in self._context.cleaner.status.conditions
        ):
            return "its turn comes before the timeout, which stopped an earlier run"
        return None

    def _tell(self, decision: Decision, run: datetime, hold: Hold) -> None:
        deletes, root = self._context.intent.removes, decision.match.meta.ref
        self._forecast.add(Fate(root, self.name, run, None, deletes, hold))
        for meta in decision.fallout.taken:
            self._forecast.add(Fate(meta.ref, self.name, run, root, True, hold))

    def _forget(self, keys: list[str]) -> None:
        """Those objects are gone."""
        self._cast.timeline.remove(keys)
        self._cast.considered.difference_update(keys)
        for key in keys:
            self._end(key)

    def _end(self, key: str) -> None:
        self._tracks.end(key)
        self._not_warned.discard(key)
        self._ripe.drop(key)
        self._unkeep(key)

    def _keep(self, decision: Decision) -> None:
        if decision.candidate.notice and ends_notice(decision.state, decision.reason.code):
            self._tracks.set_notice(decision.candidate, None)
        if holds_others(decision) or decision.warned_enough_from:
            ref = self._kept_refs[decision.match.key] = decision.match.meta.ref
            self._kept[kept_key(ref)] = decision.reason if decision.state == "Kept" else UNWARNED
            self._ripe.stir(ref)

    def _unkeep(self, key: str) -> None:
        if ref := self._kept_refs.pop(key, None):
            self._kept.pop(kept_key(ref), None)
            self._ripe.stir(ref)
