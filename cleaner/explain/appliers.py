"""Finds the Argo CD Applications and Flux resources in this cluster whose deletion may take an object along."""

from functools import cached_property

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, Ref, ref_of
from cleaner.kube.source import Source, objects
from cleaner.policy.copies import meta_with_copies
from cleaner.policy.inventories import INVENTORY_KINDS, Inventory, inventory_of


class Appliers:
    def __init__(self, source: Source, *, wanted: bool) -> None:
        self._source, self._wanted = source, wanted
        self._unread: list[str] = []

    def of(self, obj: Obj, notes: list[str]) -> list[Ref]:
        """`notes` gets what could not be read."""
        meta = meta_with_copies(obj)
        found = [ref for ref, inventory in self._inventories if inventory.takes(meta) is not False]
        notes += [note for note in self._unread if meta.managers and note not in notes]
        return found

    @cached_property
    def _inventories(self) -> list[tuple[Ref, Inventory]]:
        found = list[tuple[Ref, Inventory]]()
        for kind in (self._source.catalog().get(*each) for each in sorted(INVENTORY_KINDS) if self._wanted):
            try:
                listed = objects(self._source, kind, None) if kind else ()
                found += [(ref_of(obj), inventory) for obj in listed if (inventory := inventory_of(obj))]
            except CleanerError as error:
                self._unread.append(f"it could also go with what manages it, which cannot be read: {error}")
        return found
