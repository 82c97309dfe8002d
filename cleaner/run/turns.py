"""Hands a run's due objects to its threads, so that one namespace cannot hold up the others."""

import random
import threading
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
# A lane is given up after this many failures in a row. Objects that were under way together count as one.
STRIKES = 3


@dataclass(eq=False)
class _Lane(Generic[T]):
    name: str
    waiting: deque[T] = field(default_factory=deque)
    under_way: int = 0
    strikes: int = 0


class Turn(NamedTuple, Generic[T]):
    item: T
    lane: _Lane[T]
    strikes: int  # The lane's, when this turn began.


class Turns(Generic[T]):
    """The next turn goes to the lane with the fewest objects under way. Safe to share between threads.

    After a failure a lane tries one object at a time until one works. It picks them at random, so that a few objects
    that always fail cannot hide the rest in every run.
    """

    def __init__(self, items: Iterable[T], lane_of: Callable[[T], str]) -> None:
        self._lanes: dict[str, _Lane[T]] = {}
        for item in items:
            if (name := lane_of(item)) not in self._lanes:
                self._lanes[name] = _Lane(name)
            self._lanes[name].waiting.append(item)
        # The lanes that may start an object, by how many they have under way, and then in the order of their turns.
        self._ready: dict[int, OrderedDict[_Lane[T], None]] = defaultdict(OrderedDict)
        self._ready[0].update(dict.fromkeys(self._lanes.values()))
        self._open = set(self._lanes.values())  # Those with objects that may still get a turn.
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._alone = len(self._lanes) == 1  # Then there is no order to keep, until something fails.

    @property
    def lanes(self) -> int:
        return len(self._lanes)

    def take(self) -> Turn[T] | None:
        """Waits while only failing lanes are left, and each is busy. None means that no turn is left."""
        with self._lock:
            if self._alone:
                (lane,) = self._open
                if not lane.waiting:
                    return None
                lane.under_way += 1
                return Turn(lane.waiting.popleft(), lane, 0)
            while not self._ready:
                if not self._open:
                    return None
                self._changed.wait()
            if not self._open:
                return None
            lane = next(iter(self._ready[min(self._ready)]))
            turn = Turn(lane.waiting.popleft(), lane, lane.strikes)
            self._move(lane, +1)
            return turn

    def end(self, turn: Turn[T], *, failed: bool) -> None:
        lane = turn.lane
        with self._lock:
            if self._alone and not failed:
                lane.under_way -= 1
                return
            if self._alone:
                self._alone = False
                self._ready.clear()
            troubled = failed or lane.strikes
            if not failed:
                lane.strikes = 0
            elif turn.strikes >= lane.strikes:
                if not lane.strikes:
                    lane.waiting = deque(random.sample(list(lane.waiting), len(lane.waiting)))
                lane.strikes += 1
            self._move(lane, -1)
            if troubled:
                self._changed.notify_all()

    def left_over(self) -> list[tuple[str, T]]:
        """What the lanes that were given up still hold, with their names. Call it when all turns have ended."""
        return [(lane.name, item) for lane in self._lanes.values() for item in lane.waiting]

    def _move(self, lane: _Lane[T], change: int) -> None:
        if (peers := self._ready.get(lane.under_way)) is not None:
            peers.pop(lane, None)
            if not peers:
                del self._ready[lane.under_way]
        lane.under_way += change
        if not lane.waiting or lane.strikes >= STRIKES:
            if lane in self._open:
                self._open.remove(lane)
                self._changed.notify_all()
        elif not (lane.strikes and lane.under_way):
            self._ready[lane.under_way][lane] = None
