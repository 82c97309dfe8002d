"""Builds the index in one pass over the cluster. It reads only the kinds and fields that can use a selected kind."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from cleaner.api.catalog import CLEANER, NAMESPACED_CLEANER, Catalog, built_in
from cleaner.api.objects import Kind, Obj, ref_of
from cleaner.policy.inventories import INVENTORY_KINDS
from cleaner.policy.keepers import is_keeper
from cleaner.selection.unused import config_words, custom, members, ubiquity
from cleaner.selection.unused.conventions import is_conventional
from cleaner.selection.unused.fields import FIELDS, Field
from cleaner.selection.unused.index import Index
from cleaner.selection.unused.kinds import CONFIG_MAP, GROUPS, NAMESPACE, RBAC, outline, place_of
from cleaner.selection.unused.lookup import Lister, Unreadable, outages
from cleaner.selection.unused.readers import Holder

LISTS_AT_ONCE = 4
# What a field of the wrong type raises. Only manifests can have one.
MALFORMED = (AttributeError, TypeError)
_OURS = (CLEANER.group_kind, NAMESPACED_CLEANER.group_kind)


class _Task(NamedTuple):
    """One reason to list a kind."""

    note: Callable[[Obj], None]
    targets: frozenset[str]
    metadata_only: bool
    # With `scan -n`, whether it is enough to list that namespace.
    local: bool = False


class _Tree:
    """Fields by the steps of their paths, so that an object is walked once, and only where it has something."""

    def __init__(self, fields: Iterable[Field] = ()) -> None:
        self.here: list[Field] = []
        self.below: dict[str, _Tree] = defaultdict(_Tree)
        for field in fields:
            tree = self
            for step in filter(None, field.path.split(".")):
                tree = tree.below[step]
            tree.here.append(field)

    def found_in(self, value: Any) -> Iterator[tuple[Field, Any]]:
        for field in self.here:
            yield field, value
        for step in self.below.keys() & value.keys() if self.below else ():
            child = value[step]
            for item in child if isinstance(child, list) else (child,):
                if item is not None:
                    yield from self.below[step].found_in(item)


def build_index(lister: Lister, catalog: Catalog, selected: frozenset[str]) -> Index:
    wanted = selected | (ubiquity.KINDS if NAMESPACE in selected else set())
    # The words in a ConfigMap count only while it is in use, so its users must be known too.
    wanted |= {CONFIG_MAP} if selected.intersection(config_words.TARGETS) else set()
    index = Index(wanted, frozenset(kind.group for kind in catalog.preferred()))
    counted = (kind for name in sorted(wanted) if (kind := catalog.get(GROUPS.get(name, ""), name)))
    _run(lister, index, {kind: [_counting(index, kind)] for kind in counted})
    users = {kind: tasks for kind in catalog.stored() if (tasks := list(_tasks(index, kind)))}
    # RBAC comes first, so that only the few workloads with cluster-wide rights need a closer look.
    _run(lister, index, {kind: tasks for kind, tasks in users.items() if kind.group == RBAC})
    index.rights.resolve()
    _run(lister, index, {kind: tasks for kind, tasks in users.items() if kind.group != RBAC})
    for resolve in index.later:
        resolve()
    for group in sorted({api.partition("/")[0] for api in catalog.unavailable}):
        for target in () if custom.is_inventory(group, "") else wanted & custom.TARGETS:
            index.gaps[target] += map(Unreadable, outages(catalog, group))
    return index


def _counting(index: Index, kind: Kind) -> _Task:
    return _Task(lambda obj: index.census.add(place_of(kind, obj), obj), frozenset({kind.kind}), True, True)


def _tasks(index: Index, kind: Kind) -> Iterator[_Task]:
    if custom.is_inventory(*kind.group_kind):
        return
    known = bool(built_in().get(*kind.group_kind)) or kind.group_kind in _OURS
    if known:
        yield from _reading_fields(index, kind)
    elif index.wanted & custom.TARGETS:
        reader = custom.CustomReader(index, kind)
        yield _Task(reader.note, reader.targets, False)
    if kind.group_kind in INVENTORY_KINDS:
        yield _Task(partial(members.note_inventory, index, kind), index.wanted, False)
    if NAMESPACE in index.wanted and kind.namespaced and "delete" in kind.verbs and kind.group_kind not in _OURS:

        def occupy(obj: Obj) -> None:
            place = place_of(kind, obj)
            if known and is_conventional(place, obj, in_every_namespace=True):
                return
            if known and kind.kind == CONFIG_MAP and is_keeper(obj["metadata"]):
                return  # Its marker keeps the Namespace, and only for as long as it says.
            if known and ubiquity.is_candidate(index.census, place, obj):
                index.occupants[place.namespace][place] = outline(obj)
            else:
                index.name(NAMESPACE, "", place.namespace)

        yield _Task(occupy, frozenset({NAMESPACE}), True)


def _reading_fields(index: Index, kind: Kind) -> Iterator[_Task]:
    fields = [field for field in FIELDS.get(kind.kind, ()) if not index.wanted.isdisjoint(field.targets)]
    tree = _Tree(fields)

    def note(obj: Obj) -> None:
        place = place_of(kind, obj)
        for field, value in tree.found_in(obj):
            field.reader(Holder(index, place, obj, field.targets), value)

    if fields:
        targets = index.wanted & {target for field in fields for target in field.targets}
        yield _Task(note, targets, all(field.path.startswith("metadata") for field in fields))


def _run(lister: Lister, index: Index, tasks: dict[Kind, list[_Task]]) -> None:
    lock = threading.Lock()

    def read(kind: Kind) -> Unreadable | None:
        try:
            for page in lister.pages(kind, metadata_only=all(task.metadata_only for task in tasks[kind])):
                with lock:
                    _note(page, tasks[kind])
        except Unreadable as error:
            return error
        return None

    with ThreadPoolExecutor(LISTS_AT_ONCE) as pool:
        for kind, gap in zip(tasks, pool.map(read, tasks), strict=True):
            if gap:
                hindered = (task for task in tasks[kind] if not (task.local and gap.read_namespace))
                for target in {target for task in hindered for target in task.targets}:
                    index.gaps[target].append(gap)


def _note(page: list[Obj], tasks: list[_Task]) -> None:
    for obj in page:
        try:
            for task in tasks:
                task.note(obj)
        except MALFORMED:
            raise Unreadable(f"{ref_of(obj)} has a field of the wrong type") from None
