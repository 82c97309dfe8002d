"""Compares records that were written ahead with the cluster, to tell which of those acts may have been carried out.

Such a record, an intent, may have a `sign`: what the act leaves on the object, or how the object was before.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from cleaner.api.catalog import RELEASE, UnknownKind
from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind, Kind, Obj
from cleaner.api.selectors import name_is
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source
from cleaner.store.history.records import group_kind, key_of, unfinished

_READ_BY_NAME = 3  # Up to this many objects of one kind and namespace are cheaper to read one by one.
_UNCERTAIN = "it may have been done: the outcome was never recorded, and the cluster has changed as if it was"
_UNCHECKED = "it may have been done: the outcome was never recorded, and the object cannot be read"


def read_named(
    source: Source, kind: Kind, namespace: str | None, names: Iterable[str], *, metadata_only: bool = True
) -> Iterator[Obj]:
    """Lists, since that right is the one that every run has. Without it, each object is read with get."""
    wanted = set(names)
    try:
        for fields in [(name_is(name),) for name in wanted] if len(wanted) <= _READ_BY_NAME else [()]:
            for page in source.pages(kind, namespace, fields=fields, metadata_only=metadata_only):
                yield from (obj for obj in page if obj["metadata"]["name"] in wanted)
    except ApiError as error:
        if error.code != 403:
            raise
        yield from filter(None, (source.get(kind, namespace, name) for name in wanted))


def carried_out(sources: Sequence[Source], intents: Sequence[Obj]) -> tuple[list[Obj], list[Obj]]:
    """Returns the intents that the cluster shows as done, and those whose objects none of the sources can read."""
    places: dict[tuple[GroupKind, str | None], list[Obj]] = defaultdict(list)
    for intent in intents:
        places[group_kind(intent["resource"]), intent["resource"].get("namespace")].append(intent)
    done, unknown = list[Obj](), list[Obj]()
    for (kind, namespace), here in places.items():
        live = _read(sources, kind, namespace, [intent["resource"]["name"] for intent in here])
        if live is None:
            unknown += here
        else:
            for intent in here:
                if _shows(intent, found := live.get(intent["resource"]["name"])):
                    done.append(intent | {"action": "Delete"} if _finalized(intent, found) else intent)
                elif kind == RELEASE.group_kind and intent["action"] == "Delete":
                    done += _partly(sources, intent)
    return done, unknown


def _partly(sources: Sequence[Source], uninstall: Obj) -> list[Obj]:
    """A Helm release is there until its last record goes, so its parts show whether the uninstall had begun."""
    parts = [{"action": "Delete", "resource": ref} for ref in uninstall.get("goesWith", ())]
    gone = [part["resource"] for part in carried_out(sources, parts)[0]]
    kept = {key: value for key, value in uninstall.items() if key != "freedIn"}
    return [unfinished(kept | {"goesWith": gone, "goesWithCount": len(gone)})] if gone else []


def as_uncertain(done: Sequence[Obj], unknown: Sequence[Obj]) -> list[Obj]:
    unchecked = set(map(key_of, unknown))
    return [
        without_sign(intent) | {"uncertain": True, "reason": _UNCHECKED if key_of(intent) in unchecked else _UNCERTAIN}
        for intent in (*done, *unknown)
    ]


def without_sign(intent: Obj) -> Obj:
    return {key: value for key, value in intent.items() if key != "sign"}


def last_write(metadata: Obj, manager: str) -> str:
    """When the field manager last changed the object, as the API server noted it."""
    entries = metadata.get("managedFields") or ()
    return max((str(entry.get("time") or "") for entry in entries if entry.get("manager") == manager), default="")


def _read(sources: Sequence[Source], kind: GroupKind, namespace: str | None, names: list[str]) -> dict[str, Obj] | None:
    for source in sources:
        try:
            found = read_named(source, source.kind(*kind), namespace, names)
            return {obj["metadata"]["name"]: obj["metadata"] for obj in found}
        except UnknownKind:
            return {}  # A CRD takes its objects with it.
        except CleanerError:
            continue
    return None


def _finalized(intent: Obj, live: Obj | None) -> bool:
    """A Transform that takes off the last finalizer is a deletion."""
    gone = live is None or live.get("uid") != intent["resource"].get("uid")
    return gone and bool((intent.get("sign") or {}).get("finalizing"))


def _shows(intent: Obj, live: Obj | None) -> bool:
    sign = intent.get("sign") or {}
    if intent["action"] == "Restore":
        annotations = (live or {}).get("annotations") or {}
        return sign.get("value") in annotations.get(sign.get("annotation"), "").split(",")
    if live is None or live.get("uid") != intent["resource"].get("uid"):
        return True
    if intent["action"] == "Delete":
        return bool(live.get("deletionTimestamp")) and not sign.get("terminating")
    if live.get("resourceVersion") == intent.get("version"):
        return False
    if "manager" not in sign:
        return True  # A Transform that only removes fields leaves no trace of who made it.
    written = last_write(live, sign["manager"])
    # The server's times have whole seconds, so one that is the same as before counts if it is recent.
    return bool(written) and (written != sign.get("before") or written >= sign.get("since", ""))
