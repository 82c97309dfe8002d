"""Works out what a deletion frees: the requests of running Pods, and the storage of PVCs."""

from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

from cleaner.api.catalog import CLAIM, POD
from cleaner.api.objects import Obj
from cleaner.api.quantity import bytes_in, format_quantity, is_quantity, parse_quantity


class Freed(NamedTuple):
    millicores: int = 0
    memory: int = 0
    storage: int = 0

    @classmethod
    def total(cls, parts: Iterable[Iterable[int]]) -> "Freed":
        return cls(*map(sum, zip(*parts, strict=True)))

    def dump(self) -> Obj:
        """In cores and bytes."""
        return {"cpu": self.millicores / 1000, "memory": self.memory, "storage": self.storage}

    def cells(self) -> list[str]:
        sizes = (format_quantity(size) if size else "-" for size in (self.memory, self.storage))
        return [f"{self.millicores / 1000:.10g}" if self.millicores else "-", *sizes]

    def __str__(self) -> str:
        named = zip(self, self.cells(), ("CPU", "memory", "storage"), strict=True)
        return ", ".join(f"{cell} {name}" for amount, cell, name in named if amount)


HOLDING_KINDS = {kind.kind: kind for kind in (POD, CLAIM)}


def held_by(obj: Obj) -> Freed:
    """What a Pod or PVC holds. One that is terminating holds nothing here, since an earlier deletion freed it."""
    spec, status = obj.get("spec") or {}, obj.get("status") or {}
    if obj["metadata"].get("deletionTimestamp"):
        return Freed()
    if obj["kind"] == CLAIM.kind:
        return Freed(storage=bytes_in((status.get("capacity") or _requests(spec)).get("storage")))
    if status.get("phase") != "Running":
        return Freed()
    return Freed(_requested(spec, "cpu", 1000), _requested(spec, "memory", 1))


def _requested(spec: Obj, resource: str, scale: int) -> int:
    """Counts as the scheduler does. An init container runs alone, except for the sidecars that started before it."""

    def amount(amounts: Obj) -> int:
        text = str(amounts.get(resource))
        return ceil(parse_quantity(text) * scale) if is_quantity(text) else 0

    sidecars = starting = 0
    for container in spec.get("initContainers") or ():
        if container.get("restartPolicy") == "Always":
            sidecars += amount(_requests(container))
        else:
            starting = max(starting, sidecars + amount(_requests(container)))
    running = sidecars + sum(amount(_requests(container)) for container in spec.get("containers") or ())
    return (amount(_requests(spec)) or max(running, starting)) + amount(spec.get("overhead") or {})


def _requests(holder: Obj) -> Obj:
    return (holder.get("resources") or {}).get("requests") or {}
