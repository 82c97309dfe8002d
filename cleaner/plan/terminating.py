"""Follows the objects that earlier runs deleted until they are gone, and finds out what each is waiting for."""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice

from cleaner.api.catalog import CRD, NAMESPACE, NAMESPACE_KINDS, UnknownKind
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, ref_of
from cleaner.api.report import MOST_FOLLOWED, ReportSpec, Terminating
from cleaner.api.text import plain
from cleaner.api.times import server_time
from cleaner.kube.source import Source, objects
from cleaner.policy.waiting import waits_for

MOST_LOOKED_INTO = 25  # Namespaces and CRDs in one run. Each costs a list for each kind that is left in it.
READS_AT_ONCE = 4
_LONGEST_REASON = 400
_LEFT = re.compile(r"([a-z0-9-]+)\.([a-z0-9.-]*) has \d+ resource instances")


def still_terminating(source: Source, before: ReportSpec) -> list[Terminating]:
    """The oldest come first. One that cannot be read stays on the list."""
    followed = {one.resource.key: one for one in before.terminating or ()}
    for entry in before.resource_info:
        if (entry.terminating or entry.lingering) and before.run_time:
            for ref in [entry.resource] * bool(entry.terminating) + (entry.lingering or []):
                followed.setdefault(ref.key, Terminating(resource=ref, since=before.run_time))
    if not followed or not source.live:
        return []
    with ThreadPoolExecutor(READS_AT_ONCE) as pool:
        present = list(islice(_present(source, followed.values()), MOST_FOLLOWED))
        found = [pair for pair in pool.map(partial(_read, source), present) if pair]
        containers = [(one, obj) for one, obj in found if obj and _is_container(one)][:MOST_LOOKED_INTO]
        for (one, _), inside in zip(
            containers, pool.map(lambda pair: _inside(source, pair[1]), containers), strict=True
        ):
            one.reason = inside or one.reason
    for one, _ in found:
        one.reason = plain(one.reason, _LONGEST_REASON)
    return sorted((one for one, _ in found), key=lambda one: (one.since, one.resource.place))


def _present(source: Source, followed: Iterable[Terminating]) -> Iterator[Terminating]:
    """After a large deletion, one list of a kind is cheaper than asking for each object."""
    by_kind: dict[tuple[str, str], list[Terminating]] = {}
    for one in followed:
        by_kind.setdefault(one.resource.group_kind, []).append(one)
    for group_kind, some in by_kind.items():
        homes = {one.resource.namespace for one in some}
        if len(some) > 50 + 500 * (len(homes) > 1):
            with suppress(CleanerError):
                listed = objects(
                    source, source.kind(*group_kind), homes.pop() if len(homes) == 1 else None, metadata_only=True
                )
                uids = {obj["metadata"].get("uid") for obj in listed}
                some[:] = [one for one in some if one.resource.uid in uids]
        yield from some


def _read(source: Source, one: Terminating) -> tuple[Terminating, Obj | None] | None:
    ref = one.resource
    try:
        obj = source.get(source.kind(*ref.group_kind), ref.namespace, ref.name)
    except CleanerError as error:
        if isinstance(error, UnknownKind) and not source.catalog().unavailable:
            return None  # Its CRD has gone.
        return one.model_copy(update={"reason": f"it cannot be read, so it may still be there: {error}"}), None
    if obj is None or ref_of(obj).uid != ref.uid:
        return None
    if not (since := server_time(obj["metadata"].get("deletionTimestamp"))):
        return None  # What was to take it along has let it stay.
    return Terminating(resource=ref, since=min(since, one.since), reason=waits_for(obj) or "it is about to go"), obj


def _is_container(one: Terminating) -> bool:
    return one.resource.group_kind in (*NAMESPACE_KINDS, CRD.group_kind)


def _inside(source: Source, container: Obj) -> str | None:
    """Names an object that is left. The namespace controller's conditions say only of which kinds they are."""
    name, status = container["metadata"]["name"], container.get("status") or {}
    said = [one.get("message") or "" for one in status.get("conditions") or () if one.get("status") == "True"]
    if container["kind"] == CRD.kind:
        left, namespace, said = [(name.partition(".")[0], name.partition(".")[2])], None, []
    else:
        left, namespace = _LEFT.findall(" ".join(said)), name
    with suppress(CleanerError):
        kinds = {(kind.plural, kind.group): kind for kind in source.catalog().preferred() if kind != NAMESPACE}
        for kind in [kinds[each] for each in left if each in kinds][:3]:
            for obj in islice(objects(source, kind, namespace, metadata_only=True), 500):
                if obj["metadata"].get("deletionTimestamp") and (why := waits_for(obj)):
                    return f"{ref_of(obj)} is left, and {why}"
    return "; ".join(said) or None
