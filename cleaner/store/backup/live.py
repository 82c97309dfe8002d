"""Reads many objects by name, with as few requests as possible."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, Ref, ref_of
from cleaner.api.selectors import name_is
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source, objects
from cleaner.policy.placeholders import facts_of

LIST_FROM = 10
READS_AT_ONCE = 8
Found = dict[str, Obj | CleanerError | None]
Load = Callable[[Obj], Obj]  # Gives the whole object, also for a placeholder.


class Gone(CleanerError):
    """The object went before its copy was made."""

    def __init__(self, ref: Ref) -> None:
        super().__init__(f"{ref} went or was created again during the run")
        self.ref = ref


def whole(source: Source, obj: Obj) -> Obj:
    """Reads the object that a placeholder stands for. It may have changed, and then a delete's precondition fails."""
    if not facts_of(obj):
        return obj
    ref = ref_of(obj)
    try:
        kind = source.kind(*ref.group_kind, ref.api_version.rpartition("/")[2])
        try:
            found = [source.get(kind, ref.namespace, ref.name)]
        except ApiError as error:
            if error.code != 403:
                raise
            found = [one for page in source.pages(kind, ref.namespace, fields=(name_is(ref.name),)) for one in page]
    except ApiError as error:
        raise error.during(f"cannot read {ref}") from None
    if live := next((one for one in found if one and one["metadata"].get("uid") == ref.uid), None):
        return live
    raise Gone(ref)


def read_live(source: Source, refs: Iterable[Ref], held: Callable[[Obj], Obj] = lambda obj: obj) -> Found:
    """By `Ref.key`: whatever has that name now, None if nothing has, or why it cannot be read.

    `held` is given each object as it arrives, and returns as much of it as the caller needs.
    """
    groups: dict[tuple[str, str, str | None], list[Ref]] = defaultdict(list)
    for ref in refs:
        groups[ref.api_version, ref.kind, ref.namespace].append(ref)
    with ThreadPoolExecutor(READS_AT_ONCE) as pool:
        answers = pool.map(partial(_read, source, held), groups.values())
        return {key: obj for found in answers for key, obj in found.items()}


def _read(source: Source, held: Callable[[Obj], Obj], refs: list[Ref]) -> Found:
    first, names = refs[0], {ref.name for ref in refs}
    try:
        kind = source.kind(*first.group_kind, first.api_version.rpartition("/")[2])

        def each() -> Found:
            return {ref.key: (obj := source.get(kind, ref.namespace, ref.name)) and held(obj) for ref in refs}

        def listed() -> Found:
            everything = objects(source, kind, first.namespace)
            found = {name: held(obj) for obj in everything if (name := obj["metadata"]["name"]) in names}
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
