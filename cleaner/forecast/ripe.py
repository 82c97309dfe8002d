"""A Cleaner's objects whose conditions all pass, while they wait for a run that acts on them.

They can wait for many runs. What goes with one is judged again only when something has happened near it.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from cleaner.api.catalog import NAMESPACE_KINDS
from cleaner.api.objects import Ref
from cleaner.forecast.world import World
from cleaner.kube.source import Source
from cleaner.plan.context import RunContext
from cleaner.plan.decide import with_fallout
from cleaner.policy.cascade import NO_FALLOUT
from cleaner.policy.decision import Decision
from cleaner.policy.inventories import INVENTORY_KINDS
from cleaner.policy.kept_matches import kept_key
from cleaner.policy.reasons import Reason
from cleaner.policy.together import held_by_each_other, kept_among, really_left


def _area(ref: Ref) -> str | None:
    """The namespace to which deleting the object is confined. None if it is not."""
    if ref.group_kind in INVENTORY_KINDS or ref.kind == "ApplicationSet":
        return None
    return ref.name if ref.group_kind in NAMESPACE_KINDS else ref.namespace


class Ripe:
    def __init__(self, world: World) -> None:
        self._world = world
        self.due: dict[str, Decision] = {}  # Those that nothing keeps, as last judged.
        self.entangled: set[str] = set()  # These count toward blastRadiusLimit.
        self.kept: dict[str, Reason] = {}  # By `kept_key`, those that hold whatever would take them.
        self._alone: dict[str, Decision] = {}
        self._new: set[str] = set()
        self._tied: dict[str | None, set[str]] = defaultdict(set)  # By area, those whose verdict rests on others.
        self._stirred: set[str | None] = set()

    @property
    def unsettled(self) -> bool:
        return bool(self._new or self.due or (self._stirred and any(self._tied.values())))

    def put(self, decision: Decision) -> None:
        self.drop(decision.match.key)
        self._alone[decision.match.key] = decision
        self._new.add(decision.match.key)
        self.stir(decision.match.meta.ref)

    def drop(self, key: str) -> None:
        if old := self._alone.pop(key, None):
            self.due.pop(key, None)
            self.kept.pop(kept_key(old.match.meta.ref), None)
            self._new.discard(key)
            self.entangled.discard(key)
            self._tied[_area(old.match.meta.ref)].discard(key)
            self.stir(old.match.meta.ref)

    def stir(self, ref: Ref) -> None:
        self._stirred.add(_area(ref))

    def judge(self, context: RunContext[Source], kept: Mapping[str, Reason]) -> list[Decision]:
        """Returns the decisions that were made again. `kept` has the Cleaner's other matches that are kept."""
        everywhere = None in self._stirred or (self._stirred and self._tied[None])
        keys = self._new.union(*(self._tied[area] for area in (list(self._tied) if everywhere else self._stirred)))
        alone = [self._alone[key] for key in keys]
        self._new, self._stirred = set(), set()
        for decision in alone:
            self.kept.pop(kept_key(decision.match.meta.ref), None)
        guard = self._world.guard(context.keeping, [decision.match.meta for decision in alone], {**kept, **self.kept})
        decisions = [with_fallout(context, guard, decision) for decision in alone]
        decisions = held_by_each_other(decisions, kept_among(decisions))
        self.kept |= kept_among(decisions)
        going = [decision for decision in decisions if decision.state != "Kept"]
        left = {
            one.match.key: replace(one.fallout, left=refs) for one, refs in really_left(context.cleaner.spec, going)
        }
        decisions = [replace(one, fallout=left[one.match.key]) if one.match.key in left else one for one in decisions]
        ties = self._world.ties
        for decision in decisions:
            key, ref = decision.match.key, decision.match.meta.ref
            self.due.pop(key, None)
            (self.entangled.add if decision.reason.code == "Entangled" else self.entangled.discard)(key)
            if decision.due or decision.reason.code == "ListFailed":  # That list may well work in the run.
                self.due[key] = decision
            related = decision.match.meta.owners or (ties and any(ties.dependents(ref)))
            if related or not decision.due or decision.fallout is not NO_FALLOUT:
                self._tied[_area(ref)].add(key)
        return decisions
