"""Sums up a sweep: each wasted object once, by namespace and kind, with the storage that it holds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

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
    kept: int
    unknown: list[Entry]


def tally(sweep: Sweep) -> Waste:
    """What a Transform would change is not waste, and neither is what a marker or a protection keeps."""
    wasted: dict[Ref, set[str]] = {}
    kept: set[Ref] = set()
    unknown: dict[Ref, Entry] = {}
    for cleaner, report in sweep.scanned:
        for entry in () if cleaner.spec.transforms else report.entries:
            if entry.state == "Kept":
                kept.add(entry.resource)
            elif entry.state == "Unknown":
                unknown[entry.resource] = entry
            else:
                wasted.setdefault(entry.resource, set()).add(cleaner.name)
    heaps: dict[tuple[str | None, tuple[str, str]], Heap] = {}
    storage = _storage(sweep.source, list(wasted))
    for ref, cleaners in wasted.items():
        heap = heaps.setdefault((ref.namespace, ref.group_kind), Heap(ref.namespace, ref.kind))
        heap.names.append(ref.name)
        heap.cleaners |= cleaners
        heap.storage += storage.get(ref, 0)
    ordered = sorted(heaps.values(), key=lambda heap: (heap.namespace is None, heap.namespace, heap.kind))
    return Waste(ordered, len(kept - wasted.keys()), [entry for ref, entry in unknown.items() if ref not in wasted])


def _storage(source: Source, wasted: list[Ref]) -> dict[Ref, int]:
    """Each disk counts once: for its claim, else for the claim's Namespace, else for its volume."""
    claims = {(ref.namespace or "default", ref.name): ref for ref in wasted if ref.group_kind == CLAIM.group_kind}
    namespaces = {ref.name: ref for ref in wasted if ref.group_kind == NAMESPACE.group_kind}
    volumes = {ref.name: ref for ref in wasted if ref.group_kind == VOLUME.group_kind}
    held: dict[Ref, int] = {}
    for claim in _readable(source, CLAIM) if claims or namespaces else ():
        namespace = claim["metadata"].get("namespace") or "default"
        if holder := claims.get((namespace, claim["metadata"]["name"])) or namespaces.get(namespace):
            size = _at(claim, "status.capacity.storage") or _at(claim, "spec.resources.requests.storage")
            held[holder] = held.get(holder, 0) + bytes_in(size)
            volumes.pop(str(_at(claim, "spec.volumeName")), None)
    for volume in _readable(source, VOLUME) if volumes else ():
        if holder := volumes.get(volume["metadata"]["name"]):
            held[holder] = bytes_in(_at(volume, "spec.capacity.storage"))
    return held


def _readable(source: Source, kind: Kind) -> Iterator[Obj]:
    """The Cleaner for the kind has already said that it cannot be listed."""
    with suppress(CleanerError):
        yield from objects(source, source.kind(*kind.group_kind))


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value
