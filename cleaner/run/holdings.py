"""Reads what the Pods and PVCs that are about to go hold. A run that takes none makes no request for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.kube.source import Source
from cleaner.policy.decision import Decision
from cleaner.policy.freed import HOLDING_KINDS, Freed, held_by
from cleaner.policy.placeholders import facts_of
from cleaner.store.history.evidence import read_named

READS_AT_ONCE = 4
_Place = tuple[str, str | None]


def holdings(
    sources: Sequence[Source], due: Sequence[Decision], *, removes: bool
) -> tuple[dict[str, Freed], list[str]]:
    """Returns what each holds, by UID, and warnings. Each source is tried in turn."""
    held, wanted, warnings = dict[str, Freed](), defaultdict[_Place, set[str]](set), list[str]()
    for decision in due:
        itself = decision.match
        for meta in (itself.meta, *decision.fallout.taken) if removes else decision.fallout.taken:
            if meta.ref.kind not in HOLDING_KINDS or meta.ref.api_version != "v1":
                continue
            if meta is itself.meta and itself.obj and not facts_of(itself.obj):
                held[itself.key] = held_by(itself.obj)
            else:
                wanted[meta.ref.kind, meta.ref.namespace].add(meta.ref.name)

    def read(place: _Place) -> dict[str, Freed]:
        for source in sources:
            try:
                return {obj["metadata"]["uid"]: held_by(obj) for obj in objects_at(source, place)}
            except CleanerError as error:
                failure = f"freed leaves out the {place[0]} objects in {place[1]}: {error}"
        warnings.append(failure)
        return {}

    def objects_at(source: Source, place: _Place) -> Iterator[Obj]:
        return read_named(source, HOLDING_KINDS[place[0]], place[1], wanted[place], metadata_only=False)

    with ThreadPoolExecutor(READS_AT_ONCE) as pool:
        for found in pool.map(read, wanted):
            held |= found
    return {uid: freed for uid, freed in held.items() if any(freed)}, warnings[:1]
