"""Sums up a library scan: each wasted object once, by namespace and kind, with the storage that it holds.

Objects that may be in use are summed up in the same way, but separately.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cleaner.actions import action_of
from cleaner.api.catalog import CLAIM, NAMESPACE, VOLUME
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Obj, Ref
from cleaner.api.quantity import bytes_in
from cleaner.api.report import Entry
from cleaner.kube.source import Source, objects
from cleaner.library.sweep import Sweep


@dataclass
class Heap:
    """The waste of one kind in one namespace."""

    namespace: str | None
    kind: str
    names: list[str] = field(default_factory=list)
    cleaners: set[str] = field(default_factory=set)
    storage: int = 0  # In bytes.


@dataclass
class Waste:
    heaps: list[Heap]
    kept: int  # By a marker or a protection.
    unknown: list[Entry]
    doubts: list[Heap]  # Kept with the code MayBeInUse.


def tally(sweep: Sweep) -> Waste:
    """What a Transform would change is not waste, and neither is what a marker or a protection keeps."""
    wasted: dict[Ref, set[str]] = {}
    doubted: dict[Ref, set[str]] = {}
    kept: set[Ref] = set()
    unknown: dict[Ref, Entry] = {}
    for cleaner, report in sweep.scanned:
        for entry in report.entries if action_of(cleaner.spec).removes else ():
            if entry.code == "MayBeInUse":
                doubted.setdefault(entry.resource, set()).add(cleaner.name)
            elif entry.state == "Kept":
                kept.add(entry.resource)
            elif entry.state == "Unknown":
                unknown[entry.resource] = entry
            else:
                wasted.setdefault(entry.resource, set()).add(cleaner.name)
    # Another Cleaner can be sure of an object in doubt, as when its TTL has run out.
    doubted = {ref: cleaners for ref, cleaners in doubted.items() if ref not in wasted}
    counted = wasted.keys() | doubted.keys()
    unjudged = [entry for ref, entry in unknown.items() if ref not in counted]
    storage = _storage(sweep.source, sweep.namespace, list(counted))
    return Waste(_heaps(wasted, storage), len(kept - counted), unjudged, _heaps(doubted, storage))


def totals(heaps: list[Heap]) -> tuple[int, int]:
    """The number of objects, and the bytes of storage that they hold."""
    return sum(len(heap.names) for heap in heaps), sum(heap.storage for heap in heaps)


def _heaps(found: dict[Ref, set[str]], storage: dict[Ref, int]) -> list[Heap]:
    heaps: dict[tuple[str | None, tuple[str, str]], Heap] = {}
    for ref, cleaners in found.items():
        heap = heaps.setdefault((ref.namespace, ref.group_kind), Heap(ref.namespace, ref.kind))
        heap.names.append(ref.name)
        heap.cleaners |= cleaners
        heap.storage += storage.get(ref, 0)
    return sorted(heaps.values(), key=lambda heap: (heap.namespace is None, heap.namespace, heap.kind))


def _storage(source: Source, only_namespace: str | None, wasted: list[Ref]) -> dict[Ref, int]:
    """Each disk counts once: for its PVC, else for the PVC's Namespace, else for its PersistentVolume."""
    claims = {(ref.namespace or "default", ref.name): ref for ref in wasted if ref.group_kind == CLAIM.group_kind}
    namespaces = {ref.name: ref for ref in wasted if ref.group_kind == NAMESPACE.group_kind}
    volumes = {ref.name: ref for ref in wasted if ref.group_kind == VOLUME.group_kind}
    held: dict[Ref, int] = {}
    for claim in _readable(source, CLAIM, only_namespace) if claims or namespaces else ():
        namespace = claim["metadata"].get("namespace") or "default"
        if holder := claims.get((namespace, claim["metadata"]["name"])) or namespaces.get(namespace):
            size = _at(claim, "status.capacity.storage") or _at(claim, "spec.resources.requests.storage")
            held[holder] = held.get(holder, 0) + bytes_in(size)
            volumes.pop(str(_at(claim, "spec.volumeName")), None)
    for volume in _readable(source, VOLUME) if volumes else ():
        if holder := volumes.get(volume["metadata"]["name"]):
            held[holder] = bytes_in(_at(volume, "spec.capacity.storage"))
    return held


def _readable(source: Source, kind: Kind, namespace: str | None = None) -> Iterator[Obj]:
    """Ignores errors, since the Cleaner for this kind has already reported them."""
    with suppress(CleanerError):
        yield from objects(source, source.kind(*kind.group_kind), namespace)


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value
