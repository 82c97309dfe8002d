"""Plays the runs of several Cleaners in the order of their times."""

from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter
from typing import Protocol

from cleaner.forecast.runs import SECOND
from cleaner.forecast.world import World


class Playing(Protocol):
    name: str

    @property
    def next_run(self) -> datetime | None: ...

    def notice(self, time: datetime) -> None: ...

    def play(self, run: datetime) -> None: ...


def play(players: Sequence[Playing], world: World, until: datetime | None, ends_with: str | None = None) -> None:
    """Runs at the same time go by name. It ends early once the object with the key `ends_with` is gone."""
    players = sorted(players, key=attrgetter("name"))
    while ends_with not in world.gone:
        coming = [(run, turn) for turn, player in enumerate(players) if (run := player.next_run)]
        if not coming or (until and min(coming)[0] > until):
            return
        (run, turn), before = min(coming), len(world.events)
        players[turn].play(run)
        for other, player in enumerate(players) if len(world.events) > before else ():
            player.notice(run if other > turn else run + SECOND)
