"""The result of a forecast."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from cleaner.api.catalog import EVENT, NAMESPACE_KINDS
from cleaner.api.objects import Ref
from cleaner.api.times import format_time
from cleaner.policy.reasons import Reason

HoldCode = Literal[
    "Scan",
    "Suspended",
    "NotEnabled",
    "Paused",
    "OutsideWindow",
    "BlastRadius",
    "Failed",
    "CleanerFailing",
    "RuleFailed",
    "Edited",
    "Race",
    "UpToTheTool",
    "NoDate",
]
_UNCERTAIN: tuple[HoldCode, ...] = ("Failed", "CleanerFailing", "RuleFailed", "Edited", "Race", "UpToTheTool", "NoDate")


class Hold(NamedTuple):
    """Why a Cleaner does not act on an object that is due."""

    code: HoldCode
    text: str
    idle: bool = False  # The Cleaner would not act even if this hold ended.

    @property
    def uncertain(self) -> bool:
        """Whether it can end although nobody changes anything."""
        return self.code in _UNCERTAIN and not self.idle


def rule_failure(reason: str | None, of_cleaner: Hold | None) -> Hold:
    """The hold of an object on which the rule fails. `of_cleaner` is that of all the Cleaner's objects."""
    text = reason if reason and reason.startswith("the rule fail") else f"the rule fails on it: {reason}"
    if of_cleaner and not of_cleaner.uncertain:
        return Hold("RuleFailed", f"{of_cleaner.text}, and {text}", idle=True)
    return Hold("RuleFailed", text)


@dataclass(frozen=True, slots=True)
class Fate:
    """What one Cleaner does to one object."""

    resource: Ref
    cleaner: str
    at: datetime  # The run. With a hold, it is the first run that is held back, and no date to announce.
    goes_with: Ref | None = None
    deletes: bool = True  # Otherwise it is transformed.
    hold: Hold | None = None
    assumes: str | None = None  # What the date rests on, beyond nobody changing the cluster.
    sooner: str | None = None  # Why it may go before that date.

    @property
    def worth_listing(self) -> bool:
        """False for the Events that go with a Namespace, which expire within hours anyway."""
        return not (
            self.goes_with and self.resource.kind == EVENT.kind and self.resource.group_kind[0] in ("", "events.k8s.io")
        )

    def is_in(self, namespace: str) -> bool:
        """A Namespace counts as in itself."""
        ref = self.resource
        return namespace == (ref.name if ref.group_kind in NAMESPACE_KINDS else ref.namespace)


@dataclass
class Forecast:
    """Keys are `Ref.key`. Read the cached views only after the play has ended."""

    now: datetime
    until: datetime | None = None
    by_cleaner: dict[str, dict[str, Fate]] = field(default_factory=lambda: defaultdict(dict))
    # By Cleaner, the objects that something else keeps in the first run in which they are due.
    kept: dict[str, dict[str, Reason]] = field(default_factory=lambda: defaultdict(dict))
    # By Cleaner, the objects that are due at some time, and then wait for the warning of another match.
    waits: dict[str, dict[str, Reason]] = field(default_factory=lambda: defaultdict(dict))
    left: dict[str, tuple[Ref, ...]] = field(default_factory=dict)  # What Helm installed, and stays when it goes.
    maybe: dict[str, Fate] = field(default_factory=dict)  # The first run in which an object may go or not.
    # By Cleaner, its matches that another Cleaner deletes first.
    overtaken: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # By Cleaner, why objects that are not named here may go too.
    blind: dict[str, str] = field(default_factory=dict)
    swayed: dict[str, str] = field(default_factory=dict)  # The same, where another Cleaner is the cause.
    overdue: dict[str, datetime] = field(default_factory=dict)  # By Cleaner, a scheduled run that was not made.
    from_reports: dict[str, str] = field(default_factory=dict)  # By Cleaner, why only its Report was read.
    errors: dict[str, str] = field(default_factory=dict)  # By Cleaner, why it could not be played at all.
    invalid: dict[str, str] = field(default_factory=dict)  # By Cleaner, why it does not run in this cluster.
    idle: set[str] = field(default_factory=set)  # The Cleaners that are sure to act on nothing.
    notes: list[str] = field(default_factory=list)

    def add(self, fate: Fate) -> None:
        """The first fate stands, unless the object goes after all."""
        fates = self.by_cleaner[fate.cleaner]
        old = fates.get(fate.resource.key)
        if fate.deletes and fate.hold and fate.hold.uncertain and fate.hold.code != "RuleFailed":
            self.maybe.setdefault(fate.resource.key, fate)
        elif not fate.hold and (maybe := self.maybe.get(fate.resource.key)) and maybe.at < fate.at:
            earlier = (
                f"Cleaner {maybe.cleaner} has not deleted it by then, which it may from {format_time(maybe.at)} on"
            )
            fate = replace(fate, assumes=fate.assumes or earlier)
        if old is None or (not fate.hold, fate.deletes) > (not old.hold, old.deletes):
            fates[fate.resource.key] = fate

    @cached_property
    def going(self) -> dict[str, Fate]:
        """Each object that will be deleted, soonest first."""
        own = (fate for fate in self._all() if fate.deletes and not fate.hold)
        return _first_of_each(chain(own, filter(None, (self._with_namespace(fate.resource) for fate in self._all()))))

    @cached_property
    def held(self) -> dict[str, Fate]:
        """Each other object that would be deleted but for a hold. An uncertain hold is named before a sure one."""
        return self.held_by(self.by_cleaner)

    def held_by(self, cleaners: Container[str]) -> dict[str, Fate]:
        fates = [one for one in self._all() if one.deletes and one.hold and one.cleaner in cleaners]
        fates = [fate for fate in fates if fate.resource.key not in self.going]
        return _first_of_each(iter(fates)) | _first_of_each(one for one in fates if one.hold and one.hold.uncertain)

    @cached_property
    def transforms(self) -> list[Fate]:
        """The first Transform of each object by each Cleaner, with those that are held."""
        return sorted((fate for fate in self._all() if not fate.deletes), key=_order)

    def concerns(self, fate: Fate, cleaners: Collection[str]) -> bool:
        """Whether one of the Cleaners brings it about, or matches the object that another Cleaner deletes first."""
        key = fate.resource.key
        return fate.cleaner in cleaners or (
            fate.deletes and any(key in self.overtaken.get(name, ()) for name in cleaners)
        )

    def deletion_of(self, ref: Ref) -> Fate | None:
        """It answers for an object that no Cleaner has seen too, if its Namespace goes."""
        return self.going.get(ref.key) or self._with_namespace(ref)

    def _with_namespace(self, ref: Ref) -> Fate | None:
        """A Cleaner that is played from its Report does not know what is in a Namespace."""
        home = self._namespaces.get(ref.namespace or "")
        return home and Fate(ref, home.cleaner, home.at, home.goes_with or home.resource, assumes=home.assumes)

    @cached_property
    def _namespaces(self) -> dict[str, Fate]:
        fates = (
            one for one in self._all() if one.resource.group_kind in NAMESPACE_KINDS and one.deletes and not one.hold
        )
        return {one.resource.name: one for one in _first_of_each(fates).values()}

    def _all(self) -> Iterator[Fate]:
        return (fate for fates in self.by_cleaner.values() for fate in fates.values())


def _order(fate: Fate) -> tuple[object, ...]:
    """Within a run, each object is followed by what goes with it."""
    return fate.at, (fate.goes_with or fate.resource).place, bool(fate.goes_with), fate.resource.place, fate.cleaner


def _first_of_each(fates: Iterator[Fate]) -> dict[str, Fate]:
    first: dict[str, Fate] = {}
    for fate in fates:
        if (known := first.get(fate.resource.key)) is None or fate.at < known.at:
            first[fate.resource.key] = fate
    return {fate.resource.key: fate for fate in sorted(first.values(), key=_order)}
