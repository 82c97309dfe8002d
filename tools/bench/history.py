"""Measures a search of the history beside a scan."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from uuid import uuid4

from cleaner.api.objects import Obj
from cleaner.api.times import format_time, utc_now
from cleaner.policy.key import CleanerKey
from cleaner.store.history import chunks
from cleaner.store.history.journal import Journal
from tools.bench.commands import ROUNDS
from tools.bench.rig import CONFIG_MAP, Rig, Row, compare, in_turns

COUNT, NAMESPACES = 100_000, 100


def history() -> Iterator[Row]:
    """Each of 1,000 runs deleted one object in every namespace, so the search can skip no batch."""
    with Rig() as rig:
        now = utc_now()
        for run in range(COUNT // NAMESPACES):
            time, key = now - timedelta(hours=2 * run), CleanerKey.named(f"cleaner-{run % 10}")
            records = [_record(f"team-{number}", f"c-{run}") for number in range(NAMESPACES)]
            journal = Journal(rig.cluster, key)
            journal.open({"runTime": format_time(time), "generation": 1, "actor": "bench"}, records, time, ())
            journal.close(records)
        size = sum(head.size for head in chunks.heads(rig.cluster))
        names = (f"c-{number}" for number in range(COUNT))
        labels = ({"state": "live" if number % 100 else "stale"} for number in range(COUNT))
        rig.fill(
            CONFIG_MAP,
            "bench",
            ({"metadata": {"name": n, "labels": one}} for n, one in zip(names, labels, strict=True)),
        )
        rig.define("stale", {"namespace": "bench", "where": "metadata.labels.state == 'stale'"})
        scanned, found = in_turns(
            ROUNDS,
            partial(rig.cleaner, "scan", "stale", expect="1,000 eligible"),
            partial(rig.cleaner, "history", "-n", "team-7", expect="team-7      1,000"),
        )
    work = f"`history` of one namespace among {COUNT:,} records, which take {size / 2**20:.1f} MiB"
    yield compare(work, found, "`scan` of as many empty ConfigMaps", scanned, 1.2)


def _record(namespace: str, name: str) -> Obj:
    resource = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "name": name, "uid": str(uuid4())}
    return {"action": "Delete", "resource": resource, "code": "Deleted", "reason": "deleted", "message": "it is stale"}
