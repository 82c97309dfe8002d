"""Benchmarks of what is stored: a dump of a cluster, and `rollback`'s backups."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from cleaner.api.catalog import REPORT
from cleaner.api.documents import MIB, to_yaml
from cleaner.api.names import API_VERSION
from cleaner.api.objects import Obj
from cleaner.api.times import format_time, utc_now
from cleaner.kube.source import objects
from cleaner.store.backup.report_parts import BACKUP_LABEL, COPIES_LABEL, TIME_ANNOTATION
from cleaner.store.reports import part_name
from tools.bench.rig import COMMAND, CONFIG_MAP, Measure, Rig, Row, compare, measure

BACKUPS = 4_320  # Every ten minutes for the 30 days that they are kept.
_ROLLBACK = {"rollback": {"storage": "Report"}}


def dump() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        small, large = (_scan_dump(Path(folder), size) for size in (19_000_000, 76_000_000))
    met = small.seconds <= 10 and small.mib <= 300
    result = f"**{small.seconds:.1f} s, {small.mib:.0f} MiB**"
    yield Row("`scan --objects` on a YAML dump of 19 MB", "", result, "10 s, 300 MiB", met)
    yield compare("the same with 76 MB", large, "19 MB", small, 4.5, round(4 * small.mib))


def backups() -> Iterator[Row]:
    with Rig() as rig:
        rig.fill(
            CONFIG_MAP, "large", ({"metadata": {"name": f"c-{n}"}, "data": {"a": "x" * 100_000}} for n in range(100))
        )
        rig.define("large", {"namespace": "large"}, **_ROLLBACK)
        before = _written(rig)
        rig.cleaner("run", "large", expect="100 deleted")
        added = (_written(rig) - before) / MIB
        yield Row("deleting 10 MB with `rollback`", "", f"**{added:.0f} MiB** written to etcd", "30 MiB", added <= 30)

        rig.config_maps("often", 1)
        rig.define("often", {"namespace": "often"}, **_ROLLBACK)
        rig.cleaner("run", "often", expect="1 deleted")
        _repeat_backup(rig, "often")
        before = _requests(rig)
        listed = rig.cleaner("restore", "often", "--list", expect=format_time(utc_now() - timedelta(days=29))[:10])
        count = _requests(rig) - before
    result = f"**{count} requests**; {listed.mib:.0f} MiB"
    yield Row(f"`restore --list` over {BACKUPS:,} backups", "", result, "50 requests", count <= 50)


def _scan_dump(folder: Path, size: int) -> Measure:
    count = size // len(to_yaml([[_pod(1)]]))
    with (folder / "dump.yaml").open("w") as file:
        file.write("apiVersion: v1\nkind: List\nitems:\n")
        template = to_yaml([[_pod(7654321)]])
        file.writelines(template.replace("7654321", str(n)).replace("team-21", f"team-{n % 300}") for n in range(count))
    selectors = [{"kind": "Pod", "where": "ends_with(metadata.name, '00')"}]
    spec = {"schedule": "@daily", "resourcePolicySet": {"resourceSelectors": selectors}}
    cleaner = {"apiVersion": API_VERSION, "kind": "Cleaner", "metadata": {"name": "dump"}, "spec": spec}
    (folder / "cleaner.yaml").write_text(to_yaml([cleaner]))
    files = "-f", folder / "cleaner.yaml", "--objects", folder / "dump.yaml"
    return measure(COMMAND, "scan", *files, expect=f"{(count - 1) // 100:,} eligible")


def _pod(number: int) -> Obj:
    """Has as many small values for its size as a running Pod."""
    time, name = "2027-01-01T00:00:00Z", f"web-{number}"
    metadata = {"name": name, "namespace": f"team-{number % 100}", "uid": f"uid-{number}", "creationTimestamp": time}
    metadata |= {"resourceVersion": str(number)}
    container = {
        "name": "web",
        "image": f"registry.example/web:{number}",
        "env": [{"name": f"SETTING_{n}", "value": f"{name}-{n}"} for n in range(8)],
        "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "resources": {"limits": {"memory": "256Mi"}, "requests": {"cpu": "100m", "memory": "128Mi"}},
        "volumeMounts": [{"mountPath": "/etc/web", "name": "config", "readOnly": True}],
    }
    steps = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
    conditions = [{"lastProbeTime": None, "lastTransitionTime": time, "status": "True", "type": one} for one in steps]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"labels": {"app": "web", "pod-template-hash": f"h{number}"}},
        "spec": {"containers": [container], "volumes": [{"name": "config", "configMap": {"name": name}}]},
        "status": {"phase": "Running", "conditions": conditions, "startTime": time},
    }


def _repeat_backup(rig: Rig, name: str) -> None:
    """Stores the index of the Cleaner's one run again, as that of earlier runs."""
    parts = (obj for obj in objects(rig.cluster, REPORT) if obj["metadata"]["labels"].get(BACKUP_LABEL) == name)
    index = next(obj for obj in parts if COPIES_LABEL not in obj["metadata"]["labels"])
    now, shared = utc_now(), {key: index["metadata"][key] for key in ("labels", "ownerReferences")}

    def create(number: int) -> None:
        time = format_time(now - timedelta(minutes=10 * number))
        own = {"name": part_name(name, f"{number:012x}", 1)}
        metadata = shared | own | {"annotations": index["metadata"]["annotations"] | {TIME_ANNOTATION: time}}
        rig.cluster.create(REPORT, index | {"metadata": metadata}, brief=True)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, range(1, BACKUPS)))


def _written(rig: Rig) -> float:
    with urlopen(f"{rig.etcd}/metrics") as answer:
        return _total(answer.read().decode(), r"etcd_debugging_mvcc_total_put_size_in_bytes")


def _requests(rig: Rig) -> int:
    """The API server's own leases, endpoints and watches are left out."""
    series = r'apiserver_request_total\{(?!.*"(?:leases|endpoints|endpointslices|WATCH)").*\}'
    return round(_total(rig.kubectl("get", "--raw", "/metrics").stdout, series))


def _total(metrics: str, series: str) -> float:
    if not (values := re.findall(rf"^{series} (\S+)$", metrics, re.MULTILINE)):
        raise RuntimeError(f"there is no metric {series}")
    return sum(map(float, values))
