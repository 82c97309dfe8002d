"""Sets up a control plane with test objects, and times whole processes."""

import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Self

from cleaner.api.catalog import CLEANER, NAMESPACE
from cleaner.api.names import API_VERSION
from cleaner.api.objects import Kind, Obj
from cleaner.kube.source import objects
from cleaner.sandbox.control_plane import ControlPlane

CONFIG_MAP = Kind("", "v1", "ConfigMap", "configmaps", True)
COMMAND = str(Path(sys.executable).with_name("cleaner"))
# A child's peak memory starts at its parent's, so the command is started from a tiny process.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    mib: float


@dataclass(frozen=True)
class Row:
    work: str
    beside: str
    result: str
    target: str
    met: bool

    def __str__(self) -> str:
        return f"| {self.work} | {self.beside} | {self.result} | {self.target} | {'met' if self.met else 'MISSED'} |"


def compare(work: str, ours: Measure, beside: str, floor: Measure, most: float, mib: int | None = None) -> Row:
    ratio = ours.seconds / floor.seconds
    result = f"**{ratio:.2f}x**: {ours.seconds:.2f} s against {floor.seconds:.2f} s; {ours.mib:.0f} MiB"
    target = ("faster" if most == 1 else f"{most:g}x") + (f", {mib} MiB" if mib else "")
    return Row(work, beside, result, target, ratio <= most and ours.mib <= (mib or ours.mib))


def measure(*command: str | Path, expect: str = "", fails: bool = False) -> Measure:
    """`expect` must be in the output, so that a run that did nothing is not mistaken for a fast one."""
    done = subprocess.run(
        [sys.executable, "-IS", "-c", _STOPWATCH, *command], capture_output=True, text=True, check=False
    )
    if bool(done.returncode) != fails or expect not in done.stdout + (done.stderr if fails else ""):
        raise RuntimeError(f"{command[:3]} gave {done.returncode}: {done.stdout[:300]} {done.stderr[-1000:]}")
    return Measure(*map(float, done.stderr.splitlines()[-1].split()))


def in_turns(rounds: int, *contenders: Callable[[], Measure]) -> list[Measure]:
    """Each one's median time and highest memory. Taking turns spreads the machine's drift over all."""
    results = zip(*([contender() for contender in contenders] for _ in range(rounds)), strict=True)
    return [Measure(median(run.seconds for run in runs), max(run.mib for run in runs)) for runs in results]


class Rig(ControlPlane):
    """Runs no controllers. Their load would slow the baseline and cleaner alike, and make the ratio look better."""

    def __init__(self) -> None:
        super().__init__(controllers=None)

    def __enter__(self) -> Self:
        super().__enter__()
        self.install_crds()
        # The floors read uncompressed lists. On loopback gzip only costs CPU, so it has a row of its own.
        self.gzip_kubeconfig = self.write_kubeconfig(self.folder / "gzip-kubeconfig")
        self.kubectl("config", "set", "clusters.sandbox.disable-compression", "true")
        return self

    def fill(self, kind: Kind, namespace: str, bodies: Iterable[Obj]) -> None:
        if not self.cluster.get(NAMESPACE, None, namespace):
            self.cluster.create(NAMESPACE, {"metadata": {"name": namespace}})

        def create(body: Obj) -> None:
            self.cluster.create(kind, body | {"metadata": body["metadata"] | {"namespace": namespace}}, brief=True)

        with ThreadPoolExecutor(16) as pool:
            list(pool.map(create, bodies))

    def config_maps(self, namespace: str, count: int) -> None:
        """Of 2 KB. One in a hundred is stale."""
        data = [{"state": "live" if n else "stale", "payload": "x" * 2000} for n in range(100)]
        bodies = (
            {"metadata": {"name": f"c-{n}", "labels": {"app": "bench"}}, "data": data[n % 100]} for n in range(count)
        )
        self.fill(CONFIG_MAP, namespace, bodies)

    def count(self, namespace: str) -> int:
        return sum(1 for _ in objects(self.cluster, CONFIG_MAP, namespace, metadata_only=True))

    def define(self, name: str, selector: Obj, **spec: object) -> None:
        policy = {"resourceSelectors": [{"kind": "ConfigMap"} | selector]}
        body = {"schedule": "@yearly", "action": "Delete", "resourcePolicySet": policy} | spec
        self.cluster.create(
            CLEANER, {"apiVersion": API_VERSION, "kind": "Cleaner", "metadata": {"name": name}, "spec": body}
        )

    def cleaner(self, *arguments: str, expect: str) -> Measure:
        return measure(COMMAND, *arguments, "--kubeconfig", self.kubeconfig, expect=expect)

    def floor(self, work: str, namespace: str) -> Measure:
        script = Path(__file__).with_name("floor.py")
        return measure(
            sys.executable, "-I", script, work, str(self.port), self.folder / "ca.pem", self.token, namespace
        )
