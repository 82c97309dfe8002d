"""Reads many objects by name, with as few requests as possible."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, Ref
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source, objects

LIST_FROM = 10
READS_AT_ONCE = 8
Found = dict[str, Obj | CleanerError | None]


def read_live(source: Source, refs: Iterable[Ref]) -> Found:
    """By `Ref.key`: whatever has that name now, None if nothing has, or why it cannot be read."""
    groups: dict[tuple[str, str, str | None], list[Ref]] = defaultdict(list)
    for ref in refs:
        groups[ref.api_version, ref.kind, ref.namespace].append(ref)
    with ThreadPoolExecutor(READS_AT_ONCE) as pool:
        return {key: obj for found in pool.map(partial(_read, source), groups.values()) for key, obj in found.items()}


def _read(source: Source, refs: list[Ref]) -> Found:
    first, names = refs[0], {ref.name for ref in refs}
    try:
        kind = source.kind(*first.group_kind, first.api_version.rpartition("/")[2])

        def each() -> Found:
            return {ref.key: source.get(kind, ref.namespace, ref.name) for ref in refs}

        def listed() -> Found:
            everything = objects(source, kind, first.namespace)
            found = {name: obj for obj in everything if (name := obj["metadata"]["name"]) in names}
            return {ref.key: found.get(ref.name) for ref in refs}

        quicker, other = (listed, each) if len(refs) >= LIST_FROM else (each, listed)
        try:
            return quicker()
        except ApiError as error:
            if error.code != 403:
                raise
            return other()  # A Role may grant only one of get and list.
    except CleanerError as error:
        return dict.fromkeys((ref.key for ref in refs), error)
