"""Selects a Cleaner's objects for a forecast, and again when other runs have changed what it would match."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from cleaner.api.catalog import NAMESPACE
from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind, Ref
from cleaner.api.selectors import parse_labels
from cleaner.api.times import format_time
from cleaner.forecast.cast import Cast, LaterContext
from cleaner.forecast.fates import Forecast
from cleaner.forecast.world import Event
from cleaner.kube.accounts import client_of
from cleaner.kube.only_these import OnlyThese
from cleaner.kube.source import Source
from cleaner.plan.candidates import select
from cleaner.policy import propagation
from cleaner.policy.match import Match
from cleaner.policy.trigger import Trigger
from cleaner.selection.expired import TTL_MARKERS
from cleaner.selection.select import Selection
from cleaner.validation import check_against

# Selecting again costs about as much as a scan. These bound it, for one Cleaner and for the whole forecast.
MOST_SELECTIONS = 40
MOST_OBJECTS = 500_000
# While one of these is unused, it keeps nothing else in use but its Namespace.
_USING_NOTHING = frozenset({("", "ConfigMap"), ("", "Secret")})


@dataclass(frozen=True)
class _NarrowContext(LaterContext):
    refs: Sequence[Ref] = field(kw_only=True)

    @cached_property
    def acting_client(self) -> Source:
        return OnlyThese(client_of(self.cleaner.spec, self.operator_client), self.refs)


class Live:
    def __init__(
        self,
        context: LaterContext,
        forecast: Forecast,
        cleanup: ExitStack,
        only: Sequence[Ref] | None,
        doubt_of_room: Callable[[Iterable[Match]], str | None],
    ) -> None:
        """With `only`, no other object is selected."""
        self._forecast, self._cleanup, self._only = forecast, cleanup, only
        self._context = context if only is None else _NarrowContext(**_fields(context), refs=only)
        self._selectors = context.cleaner.spec.resource_policy_set.resource_selectors
        self._served_before, self._doubt_of_room = 0, doubt_of_room
        self.selections_left = MOST_SELECTIONS
        self.matters = True  # Whether its later selections can lead to a deletion.
        check_against(context.cleaner, context.operator_client)
        self.cast, selection = self._select(context.now)
        self.kinds = {kind.group_kind for matcher in selection.matchers for kind in matcher.kinds}
        self.reads_users = any(matcher.reads_users for matcher in selection.matchers)
        self.failed_on = {match.key for match in selection.matches if match.error}

    def sees_changes_to(self, kind: GroupKind) -> bool:
        by_labels = kind == NAMESPACE.group_kind and any(selector.namespace_selector for selector in self._selectors)
        return self.reads_users or by_labels or kind in self.kinds

    @cached_property
    def _keys_read(self) -> set[str] | None:
        """The labels and annotations that the Cleaner goes by. None if it may read more of an object."""
        spec, selectors = self._context.cleaner.spec, self._selectors
        rules = (one.where or one.evaluate or one.unused or one.field_selector or one.keep_newest for one in selectors)
        if any(rules) or spec.transforms or spec.resource_policy_set.aggregated_selection:
            return None
        terms = [term for one in selectors for term in one.labels]
        terms += (term for one in selectors if one.namespace_selector for term in parse_labels(one.namespace_selector))
        ttls = (key for marker in TTL_MARKERS for key in (marker.key, marker.restarted_by) if key)
        own = (key for one in selectors for key in one.ttl_from)
        return {
            *(term.key for term in terms),
            *ttls,
            *own,
            *spec.owner_keys,
            *self._context.keeping.markers.keys,
            *propagation.ANNOTATIONS,
        }

    def _depends_on(self, event: Event) -> bool:
        kind = event.resource.group_kind
        if self.selections_left < (0 if self.matters else 1):
            return False
        if event.what == "Updated":
            read = self._keys_read is None or event.keys is None or not event.keys.isdisjoint(self._keys_read)
            return read and self.sees_changes_to(kind) and (self.matters or event.cleaner != str(self._context.key))
        if event.what == "Orphaned":
            return kind in self.kinds and any(one.where or one.evaluate or one.unused for one in self._selectors)
        waste = event.cleaner == str(self._context.key) and all(selector.unused for selector in self._selectors)
        return self.reads_users and not (waste and kind in _USING_NOTHING and NAMESPACE.group_kind not in self.kinds)

    def _again(self, run: datetime) -> Cast | None:
        source = self._context.world.source
        self._served_before = self._served_before or source.served
        self.selections_left -= 1
        try:
            if self.selections_left < 0 or source.served - self._served_before > MOST_OBJECTS:
                raise CleanerError("too much changes by then")
            self._current.close()
            return self._select(run)[0]
        except CleanerError as error:
            self.selections_left = -1
            self._forecast.blind[str(self._context.key)] = (
                f"what earlier runs will make it match from {format_time(run)} on is not known: {error}"
            )
            return None

    def _select(self, time: datetime) -> tuple[Cast, Selection]:
        self._current = self._cleanup.enter_context(ExitStack())
        context = self._current.enter_context(self._context.at(time, Trigger()))
        try:
            selection = select(context, witnessed=self._only is None)
            context.deadline.check()  # A read that was broken off must not pass for one that is refused.
        except CleanerError:
            context.surveyor.forget()  # It may have seen half of a list.
            raise
        cast = Cast(selection.timeline(), context, set(selection.considered_keys), whole=self._only is None)
        context.world.expect([match.meta for match in cast.timeline.all_matches()], context.keeping.markers.keys)
        if cause := selection.unforeseeable:
            cast.assumes = f"{cause} goes on matching it"
            self._forecast.blind.setdefault(str(context.key), f"it matches by {cause}, which may match more later")
        if not cast.whole and context.cleaner.spec.blast_radius_limit:
            cast.assumes = "that run stays within blastRadiusLimit"
        cast.assumes = cast.assumes or self._doubt_of_room(cast.timeline.all_matches())
        return replace(cast, depends_on=self._depends_on, again=self._again), selection


def _fields(context: LaterContext) -> dict[str, Any]:
    return {each.name: getattr(context, each.name) for each in fields(context)}
