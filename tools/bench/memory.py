"""Benchmarks of memory and requests, on the large cluster. Neither depends much on the machine's speed."""

import re
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from urllib.request import urlopen

from cleaner.api.catalog import CLEANER, NAMESPACE, SECRET
from cleaner.api.times import format_time, utc_now
from cleaner.kube.source import objects
from cleaner.library import shelf
from cleaner.sandbox.processes import Process, free_ports
from tools.bench.large_cluster import noise, populate
from tools.bench.rig import COMMAND, CONFIG_MAP, Measure, Rig, Row, measure

_LARGE = {"kind": "Secret", "namespace": "large"}
_ALL = "function evaluate() return {resources = {}} end"
_REFUSAL = "more than 64 MiB"


def memory() -> Iterator[Row]:
    with Rig() as rig:
        populate(rig)
        for part in (library, large_secrets, large_annotations):
            yield from part(rig)


def library(rig: Rig) -> Iterator[Row]:
    (port,), names = free_ports(1), shelf.names()
    rig.fill(CONFIG_MAP, "cleaner-system", ())
    due = (utc_now() + timedelta(seconds=90)).replace(second=0)
    for manifest in map(shelf.manifest_of, names):
        manifest["spec"] |= {"schedule": f"{due.minute} {due.hour} * * *", "timeZone": "UTC"}
        rig.cluster.create(CLEANER, manifest)
    command = [COMMAND, "operator", "--kubeconfig", str(rig.kubeconfig), f"--metrics-address=127.0.0.1:{port}"]
    operator = Process(["env", "MALLOC_ARENA_MAX=2", *command], rig.folder / "operator.log")  # As in the image.
    try:
        time.sleep(due.timestamp() - 1 - time.time())
        before = _requests(port)
        while not all(
            ran := [_ran(one.get("status") or {}, format_time(due)) for one in objects(rig.cluster, CLEANER)]
        ):
            operator.check()
            if utc_now() > due + timedelta(minutes=10):
                raise RuntimeError(f"{ran.count(False)} Cleaners have not run")
            time.sleep(1)
        requests, status = _requests(port) - before, Path(f"/proc/{operator.child.pid}/status").read_text()
    finally:
        operator.stop(5)
        rig.kubectl("delete", "cleaners,reports", "--all", "--wait=false")
    mib = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
    work, met = f"the library's {len(names)} Cleaners, due together in the operator", requests <= 700 and mib <= 250
    yield Row(work, "", f"**{requests:,} requests, {mib:.0f} MiB**", "700 requests, 250 MiB", met)


def large_secrets(rig: Rig) -> Iterator[Row]:
    values = enumerate(noise(500, 500_000))
    rig.fill(SECRET, "large", ({"metadata": {"name": f"s-{n}"}, "data": {"value": value}} for n, value in values))
    for name, rule in (("unused", True), ("where", "length(data.value) > `0`")):
        rig.define(name, _LARGE | {name: rule})
        yield _row(
            f"`scan` of 500 Secrets of 500 KB by `{name}`", rig.cleaner("scan", name, expect="500 eligible"), 250
        )
    script = {"resourceSelectors": [_LARGE], "aggregatedSelection": _ALL}
    rig.define("script", _LARGE, resourcePolicySet=script)
    refused = measure(COMMAND, "run", "script", "--kubeconfig", rig.kubeconfig, expect=_REFUSAL, fails=True)
    yield _row("the same refused by `aggregatedSelection`", refused, 300)
    (folder := rig.folder / "backups").mkdir(exist_ok=True)
    rig.define("backup", _LARGE | {"unused": True}, storeResourcePath=str(folder))
    yield _row("the same deleted with a folder backup", rig.cleaner("run", "backup", expect="500 deleted"), 300)


def large_annotations(rig: Rig) -> Iterator[Row]:
    """One object in three has a keep marker too, since the cascade guard holds more of those."""
    marks = [{"cleaner.projectsveltos.io/keep": "true"}, {}, {}]
    notes = enumerate(noise(1500, 187_500))
    metadata = ({"name": f"c-{n}", "annotations": {"note": note} | marks[n % 3]} for n, note in notes)
    rig.fill(CONFIG_MAP, "annotated", ({"metadata": one} for one in metadata))
    rig.define("notes", {"namespace": "annotated"}, rollback={"storage": "Report"})
    for name, rule, work in (
        ("named", {}, "deleting a Namespace"),
        ("empty", {"unused": True}, "the same by `unused`"),
    ):
        rig.cluster.create(NAMESPACE, {"metadata": {"name": name}})
        rig.define(name, {"kind": "Namespace", "namespace": name} | rule, allowProtectedKinds=["Namespace"])
        beside = "" if rule else ", with 1,500 annotations of 250 KB elsewhere"
        yield _row(work + beside, rig.cleaner("run", name, expect="1 deleted"), 250)
    yield _row("deleting those objects up to `rollback`'s 64 MiB", rig.cleaner("run", "notes", expect=" deleted"), 512)


def _row(work: str, measured: Measure, most: int) -> Row:
    return Row(work, "", f"**{measured.mib:.0f} MiB**", f"{most} MiB", measured.mib <= most)


def _ran(status: dict[str, object], due: str) -> bool:
    if failure := status.get("failureMessage"):
        raise RuntimeError(str(failure))
    return status.get("lastScheduleTime") == due


def _requests(port: int) -> int:
    with urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
        counts = re.findall(r"^\w+_requests_total\{.*\} (\S+)$", answer.read().decode(), re.MULTILINE)
    return round(sum(map(float, counts)))
