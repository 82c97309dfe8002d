"""Says when a Cleaner's runs may act, by the pause, the freezes and its windows. Runs and forecasts both ask here."""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from hashlib import sha256

from cleaner.api.cleaner import Cleaner
from cleaner.api.names import FREEZE
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.text import plain
from cleaner.api.times import format_time
from cleaner.api.windows import FOREVER, Windows, parse_weekly
from cleaner.policy.pause import Pause
from cleaner.policy.stopped import Stopped
from cleaner.policy.week import Week, edges

# How many openings without a run are tried: over two years of a daily window.
MAX_OPENINGS = 800
PAUSED_BY_ADMINS = "cleaning is paused in the whole cluster, until an admin resumes it"
TimesFrom = Callable[[datetime], datetime | None]


class Brakes:
    def __init__(self, cleaner: Cleaner, namespaces: Mapping[str, Mapping[str, str]]) -> None:
        """`namespaces` has the annotations of each of the operator's Namespaces, by name."""
        windows, self._zone = cleaner.spec.windows or Windows(), cleaner.schedule.zone
        pauses = [Pause.read(name, namespaces[name]) for name in sorted(namespaces)]
        self._indefinite = next(filter(None, (pause.indefinite for pause in pauses)), None)
        self._confined = bool(confined_to(cleaner.spec))  # A team is not told where the operator is.
        if self._indefinite and self._confined:
            self._indefinite = PAUSED_BY_ADMINS
        self._freezes = [(period, pause.namespace) for pause in pauses for period in pause.freezes]
        self._denials = [(denial.period(self._zone), denial.reason) for denial in windows.deny]
        self._closed = edges(period for period, _ in (*self._freezes, *self._denials))
        self._generation = cleaner.metadata.generation
        self._allow, self._week = windows.allow, Week(map(parse_weekly, windows.allow), self._zone)
        self._searched: tuple[TimesFrom, datetime, datetime, datetime | None] | None = None

    @property
    def basis(self) -> str:
        """A digest that changes with the Cleaner's generation, the pause and the freezes, as forecasts do."""
        facts = self._generation, bool(self._indefinite), [edge.timestamp() for edge in self._closed]
        return sha256(repr(facts).encode()).hexdigest()[:12]

    def hold(self, at: datetime) -> Stopped | None:
        """Why no run may act at that moment."""
        if self._indefinite:
            return Stopped("Paused", self._indefinite)
        if (opens := self.opens(at)) == at:
            return None
        until = f"nothing is acted on until {format_time(opens)}" if opens else "it has no end"
        for (start, end), namespace in self._freezes:
            if start <= at < end:
                freeze = "a freeze" if self._confined else f"the annotation {FREEZE} on Namespace {namespace}"
                return Stopped("Paused", f"{freeze} pauses cleaning; {until}")
        for (start, end), reason in self._denials:
            if start <= at < end:
                why = f" ({plain(reason, 200)})" if reason else ""
                return Stopped("OutsideWindow", f"the Cleaner is in a period of windows.deny{why}; {until}")
        allowed = f"{plain('; '.join(self._allow), 200)}, in {self._zone}"
        return Stopped("OutsideWindow", f"the Cleaner is outside its windows ({allowed}); {until}")

    def opens(self, at: datetime) -> datetime | None:
        """The first moment from `at` on at which a run may act, if there is one."""
        if self._indefinite:
            return None
        at = at.astimezone(UTC)
        while True:
            at = self._week.opens(at)
            if (index := bisect_right(self._closed, at)) % 2 == 0:
                return at
            if (at := self._closed[index]) >= FOREVER:
                return None

    def closes(self, at: datetime) -> datetime | None:
        """The first moment from `at` on at which no run may act, if there is one."""
        at = at.astimezone(UTC)
        if self._indefinite or (index := bisect_right(self._closed, at)) % 2 == 1:
            return at
        return min(filter(None, (self._week.closes(at), *self._closed[index : index + 1])), default=None)

    def first_open_run(self, times_from: TimesFrom, at: datetime) -> datetime | None:
        """The first run from `at` on that may act. `times_from(t)` gives the first run time from `t` on.

        A search that passed over closed runs is remembered, and serves later calls with the same `times_from`.
        """
        if (searched := self._searched) and searched[0] == times_from and searched[1] <= at <= searched[2]:
            return searched[3]
        opens: datetime | None = at
        reached = at
        for tried in range(MAX_OPENINGS):
            if opens is None or (run := times_from(opens)) is None:
                break
            if (opens := self.opens(run)) == run:
                if tried:
                    self._searched = (times_from, at, run, run)
                return run
            reached = run
        self._searched = (times_from, at, reached, None)
        return None
