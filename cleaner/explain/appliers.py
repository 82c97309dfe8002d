"""Finds the Argo CD Applications and Flux resources in this cluster whose deletion may take an object along."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta, Obj, Ref, meta_of
from cleaner.kube.source import Source, objects
from cleaner.policy.copies import meta_with_copies
from cleaner.policy.inventories import INVENTORY_KINDS, Inventory, inventory_of

MOST_OWNERS = 5


class Appliers:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._unread: list[str] = []

    def of(self, obj: Obj, notes: list[str]) -> list[Ref]:
        """`notes` gets what could not be read."""
        meta = meta_with_copies(obj)
        found = [holder.ref for holder, inventory in self._inventories if inventory.takes(meta) is not False]
        notes += [note for note in self._unread if meta.managers and note not in notes]
        return found

    def at_work_on(self, obj: Obj) -> tuple[Ref, bool] | None:
        """One that is terminating and takes the object, also through its owners, and whether it surely does."""
        going = [pair for pair in self._inventories if pair[0].terminating]
        for meta in self._lineage(obj) if going else ():
            for holder, inventory in going:
                if (takes := inventory.takes(meta)) is not False:
                    return holder.ref, bool(takes)
        return None

    def _lineage(self, obj: Obj | None) -> Iterator[Meta]:
        for _ in range(MOST_OWNERS):
            if obj is None:
                return
            yield (meta := meta_with_copies(obj))
            obj = None
            if len(meta.owners) == 1:
                with suppress(CleanerError):
                    owner = meta.owners[0]
                    obj = self._source.get(self._source.kind(*owner.group_kind), owner.namespace, owner.name)

    @cached_property
    def _inventories(self) -> list[tuple[Meta, Inventory]]:
        found = list[tuple[Meta, Inventory]]()
        for kind in (self._source.catalog().get(*each) for each in sorted(INVENTORY_KINDS)):
            try:
                listed = objects(self._source, kind, None) if kind else ()
                found += [(meta_of(obj), inventory) for obj in listed if (inventory := inventory_of(obj))]
            except CleanerError as error:
                self._unread.append(f"it could also go with what manages it, which cannot be read: {error}")
        return found
