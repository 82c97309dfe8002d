"""Removes the parts of `rollback` backups that are past their time, or that nothing needs."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import cache
from math import inf

from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey
from cleaner.store.backup.copies import RunId
from cleaner.store.backup.report_parts import Part, list_parts, remove, size_of

# Gives the versions of the objects that a later run may have to copy.
Wanted = Callable[[], Collection[str]]


def unneeded(parts: Sequence[Part], before: datetime, this_run: RunId, wanted: Wanted, room: float = inf) -> list[Part]:
    """Indexes come first, so that none is left without its copies.

    Copies stay while an index refers to them. Until they are too old themselves, they also stay for an object that is
    still there unchanged, such as one whose deletion was refused, so that the next attempt need not store it again.
    Such spare parts may hold little else, and take `room` bytes in all.
    """

    def is_old(part: Part) -> bool:
        return part.run.time < before and part.run != this_run

    indexes, versions = [part for part in parts if part.is_index], cache(lambda: set(wanted()))
    needed = {name for index in indexes if not is_old(index) for name in index.needs}
    spare = (part for part in parts if not part.is_index and part.short_name not in needed)
    going = list(filter(is_old, indexes))
    for part in sorted(spare, key=lambda part: (part.run.time, part.number)):
        if is_old(part) or size_of(part.meta) > room or not part.serves(versions()):
            going.append(part)
        else:
            room -= size_of(part.meta)
    return going


def expire(
    cluster: Cluster,
    key: CleanerKey,
    before: datetime,
    this_run: RunId,
    wanted: Wanted,
    room: float = inf,
    *,
    unlikely: bool = False,
) -> None:
    """With `unlikely`, the server's cache is asked first. It is never acted on, since it may lack the last index."""
    if not unlikely or unneeded(list_parts(cluster, key, cached=True), before, this_run, wanted, room):
        for part in unneeded(list_parts(cluster, key), before, this_run, wanted, room):
            remove(cluster, part.meta)
