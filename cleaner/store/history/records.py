"""The stored form of a record, and how a list of records is packed into a batch.

A record is a plain dict with `action`, `resource` and `code`. It may have `reason`, `message`, `uncertain`, `goesWith`
with `goesWithCount`, `freedIn` (a `Freed` for each namespace) and, for a Transform, the `version` that was changed.
What all records of a run share is in their batch: see `api/history.py`.
"""

import base64
import zlib
from collections.abc import Iterator, Sequence

import orjson

from cleaner.api.catalog import NAMESPACE_KINDS
from cleaner.api.errors import CleanerError
from cleaner.api.objects import GroupKind, Obj, Ref

FORMAT = 1
MOST_NAMED = 20_000  # Of the objects that went with one.
BATCH_BYTES = 800_000  # Before compression, so that a batch fits in etcd however badly it compresses.
_MOST_STORED = 1_200_000
_MOST_UNPACKED = 64 << 20
_TYPES = {"action": str, "code": str, "reason": str, "message": str, "goesWith": list, "goesWithCount": int}


class Damaged(CleanerError):
    """A batch cannot be read."""


def stored_ref(ref: Ref) -> Obj:
    stored = {"apiVersion": ref.api_version, "kind": ref.kind, "name": ref.name}
    if ref.namespace:
        stored["namespace"] = ref.namespace
    if ref.uid:
        stored["uid"] = ref.uid
    return stored


def as_ref(stored: Obj) -> Ref:
    namespace, uid = stored.get("namespace"), stored.get("uid")
    return Ref(api_version=stored["apiVersion"], kind=stored["kind"], namespace=namespace, name=stored["name"], uid=uid)


def group_kind(stored: Obj) -> GroupKind:
    return stored["apiVersion"].rpartition("/")[0], stored["kind"]


def home_of(stored: Obj) -> str:
    """The namespace that an object counts toward. A Namespace counts toward itself."""
    return str(stored.get("namespace") or (stored["name"] if group_kind(stored) in NAMESPACE_KINDS else ""))


def key_of(record: Obj) -> str:
    resource = record["resource"]
    return resource.get("uid") or as_ref(resource).key


def unfinished(record: Obj) -> Obj:
    """The record of a Helm release that lost only what `goesWith` names. Its version tells it from the later ones."""
    return record | {"code": "Unfinished", "version": min(ref.get("uid", "") for ref in record["goesWith"])}


def split(records: Sequence[Obj]) -> Iterator[Sequence[Obj]]:
    start = size = 0
    for index, record in enumerate(records):
        length = len(orjson.dumps(record))
        if size + length > BATCH_BYTES and index > start:
            yield records[start:index]
            start, size = index, 0
        size += length
    if records:
        yield records[start:]


def filled(batch: Obj, records: Sequence[Obj]) -> Obj:
    """Returns the batch with these records. If they have outgrown it, details are given up, and never a record."""
    most = MOST_NAMED
    while len(data := _packed(records)) > _MOST_STORED and most:
        most //= 2
        records = [_shortened(record, most) for record in records]
    return batch | {"count": len(records), "data": data}


def closed(batch: Obj, records: Sequence[Obj]) -> Obj:
    return filled({key: value for key, value in batch.items() if key not in ("open", "holder")}, records)


def records_of(batch: Obj, containing: str = "") -> list[Obj]:
    """With `containing`, a batch in which no field has that value is not parsed."""
    try:
        text = zlib.decompressobj().decompress(base64.b64decode(batch["data"]), _MOST_UNPACKED)
        records = orjson.loads(text) if not containing or orjson.dumps(containing) in text else []
        if isinstance(records, list) and all(map(_is_record, records)):
            return records
    except (zlib.error, ValueError, TypeError, KeyError, AttributeError):
        pass
    raise Damaged(f"batch {batch.get('id')} is damaged")


def _shortened(record: Obj, most_named: int) -> Obj:
    if not most_named:
        return {key: value for key, value in record.items() if key not in ("goesWith", "reason", "message")}
    return record | {"goesWith": record["goesWith"][:most_named]} if "goesWith" in record else record


def _packed(records: Sequence[Obj]) -> str:
    return base64.b64encode(zlib.compress(orjson.dumps(records), 3)).decode()


def _is_record(record: Obj) -> bool:
    amounts = record.get("freedIn", {}).values()
    return (
        "action" in record
        and all(isinstance(value, _TYPES.get(key, object)) for key, value in record.items())
        and all(map(_is_ref, (record["resource"], *record.get("goesWith", ()))))
        and all(list(map(type, freed)) == [int, int, int] for freed in amounts)
    )


def _is_ref(stored: Obj) -> bool:
    return stored.keys() >= {"apiVersion", "kind", "name"} and set(map(type, stored.values())) == {str}
