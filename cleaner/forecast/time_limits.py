"""Holds each Cleaner to its timeout outside a run too, so that it cannot hang the answers about all the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from math import inf

from cleaner.api.cleaner import Cleaner
from cleaner.forecast.fates import Forecast
from cleaner.forecast.play import Playing
from cleaner.kube.cluster import Cluster
from cleaner.kube.deadline import Deadline, TimedOut, TooSlow
from cleaner.kube.source import Source
from cleaner.kube.wrapper import Wrapper
from cleaner.plan.context import RunContext
from cleaner.policy import time_limit
from cleaner.policy.key import CleanerKey
from cleaner.policy.reviewed_rule import rule_digest
from cleaner.selection.holding import TooLarge

OUT_OF_TIME = (TimedOut, TooSlow)
FOR_A_TEAM = 20.0  # Seconds. No team's Cleaner may hold up an admin's answer for as long as it may run.


def until(source: Source, deadline: Deadline) -> Source:
    if isinstance(source, Wrapper):
        return replace(source, source=until(source.source, deadline))
    return source.until(deadline) if isinstance(source, Cluster) else source


class TimeLimits:
    """Serves one command or page, which may evaluate a Cleaner several times, and waits in vain only once."""

    def __init__(self) -> None:
        self._ran_out: dict[tuple[str, str, str | None], str] = {}

    @contextmanager
    def evaluating(self, context: RunContext[Source]) -> Iterator[None]:
        """The context's deadline runs only in here. It raises one of `OUT_OF_TIME`."""
        key, deadline = _key(context.cleaner), context.deadline
        if why := self._ran_out.get(key):
            raise TimedOut(why)
        seconds = time_limit.time_limit(context.cleaner.spec)
        if context.key.namespace and seconds > FOR_A_TEAM:
            deadline.restart(FOR_A_TEAM, "the time for a NamespacedCleaner outside a run")
        else:
            deadline.restart(seconds, time_limit.NAME)
        try:
            with deadline.blamed(time_limit.ADVICE):
                yield
        except OUT_OF_TIME as error:
            self._ran_out[key] = str(error)
            raise
        finally:
            deadline.restart(inf)


def _key(cleaner: Cleaner) -> tuple[str, str, str | None]:
    """`diff` plays two versions of a Cleaner."""
    return str(CleanerKey.of(cleaner)), rule_digest(cleaner.spec), cleaner.spec.timeout


class TimedPlayer:
    """Each run that is played gets the timeout. After one that runs out of time or memory, no more are played."""

    def __init__(self, player: Playing, context: RunContext[Source], limits: TimeLimits, forecast: Forecast) -> None:
        self.name, self._player = player.name, player
        self._context, self._limits, self._forecast = context, limits, forecast
        self._too_large = False

    @property
    def next_run(self) -> datetime | None:
        return None if self._too_large or self.name in self._forecast.errors else self._player.next_run

    def notice(self, time: datetime) -> None:
        self._player.notice(time)

    def play(self, run: datetime) -> None:
        try:
            with self._limits.evaluating(self._context):
                self._player.play(run)
        except OUT_OF_TIME as error:
            self._forecast.errors[self.name] = self._forecast.blind[self.name] = str(error)
        except TooLarge as error:
            self._too_large, self._forecast.blind[self.name] = True, str(error)
            if not self._context.key.namespace:  # One team's Cleaner does not fail everyone's forecast.
                self._forecast.errors[self.name] = str(error)
