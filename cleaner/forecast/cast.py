"""The objects that one Cleaner plays with, and the context in which its later runs are judged."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Self

from cleaner.api.objects import Ref
from cleaner.forecast.world import Event, World
from cleaner.kube.source import Source
from cleaner.plan.applications import ApplicationReader
from cleaner.plan.context import RunContext
from cleaner.plan.namespaces import NamespaceReader
from cleaner.plan.sources import SourceReader
from cleaner.plan.survey import Surveyor
from cleaner.policy.trigger import Trigger
from cleaner.selection.timeline import Timeline


@dataclass(frozen=True)
class LaterContext(RunContext[Source]):
    """All Cleaners and all their runs share the World's readers."""

    world: World = field(kw_only=True)
    among_others = True

    def at(self, time: datetime, trigger: Trigger) -> Self:
        return replace(self, now=time, trigger=trigger)

    @cached_property
    def namespaces(self) -> NamespaceReader:
        return self.world.namespaces

    @cached_property
    def sources(self) -> SourceReader:
        return self.world.sources

    @cached_property
    def applications(self) -> ApplicationReader:
        return self.world.applications

    @cached_property
    def surveyor(self) -> Surveyor:
        return self.world.surveyor


@dataclass
class Cast:
    timeline: Timeline
    context: RunContext[Source]  # The one that selected, which has the process of a Transform's script.
    # What maxPercentage is a share of: the objects with these keys, and this many more.
    considered: set[str] = field(default_factory=set)
    also_considered: int = 0
    whole: bool = True  # If it has only some of the matches, the blast radius is not known.
    assumes: str | None = None
    # For a cast from a Report, by key: the entries that are known to go with that object.
    along: Mapping[str, Sequence[Ref]] = field(default_factory=dict)
    # Whether an event can change the matches in a way that the timeline does not show, and how to select again then.
    depends_on: Callable[[Event], bool] = field(default=lambda event: False)
    again: Callable[[datetime], "Cast | None"] = field(default=lambda time: None)
