"""The part of an action's interface that planning needs. `actions/protocol.py` adds how it is carried out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from cleaner.plan.cascade_guard import CascadeGuard
from cleaner.policy.cascade import NO_FALLOUT, Fallout
from cleaner.policy.match import Match
from cleaner.selection.rule import Reading


class Foresight(NamedTuple):
    """What acting on one object would bring about."""

    fallout: Fallout = NO_FALLOUT
    remark: str | None = None  # Replaces the default reason of an entry that is due.


class Intent(Protocol):
    done: str  # The word for reasons and messages, such as "deleted".
    removes: bool  # Whether the object is deleted. If not, only an ignore marker protects it.
    needs_objects: bool  # Whether it needs whole objects, and not only their metadata.

    def prepare(self, matches: Sequence[Match], reading: Reading) -> Sequence[Match]:
        """The matches in the same order, each with what the action makes of it or with an error."""

    def foresee(self, match: Match, guard: CascadeGuard, *, changed: bool) -> Foresight:
        """`changed` says that the object has changed since the guard read the cluster."""
