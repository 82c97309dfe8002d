"""Copies closed batches to a folder or bucket, as JSON Lines.

Each batch has one file, whose name follows from the batch alone. It is marked as archived after the file is written, so
a failure in between only writes the same file again.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import quote

import orjson

from cleaner.api.objects import Obj
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey
from cleaner.store.backup.origin import this_cluster
from cleaner.store.backup.places import Place
from cleaner.store.history import chunks
from cleaner.store.history.chunks import Head
from cleaner.store.history.items import Record
from cleaner.store.history.records import FORMAT, Damaged, records_of

FOLDER = "_history"  # No Cleaner's name begins with an underscore, so backups can share the place.


def archive(cluster: Cluster, place: Place, heads: Sequence[Head]) -> None:
    place.check()
    origin = this_cluster(cluster, None).cluster
    for head in heads:
        if (chunk := chunks.read_chunk(cluster, head.name)) is None:
            continue
        key = chunks.owner_of(chunk)
        waiting = [batch for batch in chunks.batches_of(chunk) if not (batch.get("open") or batch.get("archived"))]
        for batch in waiting:
            with suppress(Damaged):  # Nothing can be saved of it, and `cleaner history` says so.
                place.put(_file(batch), b"".join(_lines(key, batch, origin)))
        if waiting:
            place.flush()
            chunks.edit(cluster, key, head.name, partial(_marked, waiting))


def _file(batch: Obj) -> str:
    return f"{FOLDER}/{chunks.time_of(batch):%Y/%m/%d/%H%M%S}-{quote(batch['id'][:32], safe='')}.jsonl"


def _lines(key: CleanerKey, batch: Obj, origin: str | None) -> Iterator[bytes]:
    for fields in records_of(batch):
        record, places = Record(key, batch, fields), batch.get("backup")
        backup = {"restore": record.restore_command(places.get("place"))} if places else None
        line = {"format": FORMAT, "cluster": origin} | record.item(backup)
        yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def _marked(written: list[Obj], batches: list[Obj]) -> list[Obj]:
    return [batch | {"archived": True} if batch in written else batch for batch in batches]
