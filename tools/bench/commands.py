"""Benchmarks of single commands."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count as count_up
from pathlib import Path

from cleaner.api.catalog import POD
from cleaner.api.names import PREFIX
from cleaner.sandbox.programs import program
from tools.bench.rig import COMMAND, CONFIG_MAP, Measure, Rig, Row, compare, in_turns, measure

ROUNDS = 3
_NAMES = (f"all-{number}" for number in count_up())
_LUA = 'function evaluate() return {matching = obj.data.state == "stale"} end'
_WITHOUT_EXPRESS = """
from cleaner.cli import main
from cleaner.kube.express import Express
Express.usable = property(lambda self: False, lambda self, value: None)
main()
"""


def start() -> Iterator[Row]:
    example = Path(__file__).parents[2] / "examples" / "all-conditions.yaml"
    floor, helped, validated = in_turns(
        11,
        partial(measure, sys.executable, "-c", "import kubernetes"),
        partial(measure, COMMAND, "--help", expect="validate"),
        partial(measure, COMMAND, "validate", "-f", example, expect="valid"),
    )
    yield compare("`cleaner --help`", helped, "`import kubernetes`", floor, 1)
    yield compare("`cleaner validate`", validated, "`import kubernetes`", floor, 1)


def delete() -> Iterator[Row]:
    with Rig() as rig:
        ours, bare = in_turns(
            ROUNDS, partial(_first_run, rig, COMMAND), partial(_emptied, rig, partial(rig.floor, "delete", "bench"))
        )
    yield compare("`run`, deleting 10,000", ours, "32 bare connections", bare, 1.3)


def clients() -> Iterator[Row]:
    with Rig() as rig:
        without = partial(_first_run, rig, sys.executable, "-I", "-c", _WITHOUT_EXPRESS)
        plain, ours = in_turns(ROUNDS, without, partial(_first_run, rig, COMMAND))
        kubectl = (program("kubectl"), f"--kubeconfig={rig.kubeconfig}", f"--cache-dir={rig.folder}/kubectl")
        theirs = _emptied(
            rig, partial(measure, *kubectl, "delete", "configmaps", "--all", "-n", "bench", "--wait=false")
        )
    yield compare("`run`, deleting 10,000", ours, "`kubectl delete --all --wait=false`", theirs, 1)
    yield compare("the same", ours, "with urllib3 in place of `kube/express.py`", plain, 0.9)


def _first_run(rig: Rig, *command: str) -> Measure:
    rig.define(name := next(_NAMES), {"namespace": "bench"})
    return _emptied(
        rig, partial(measure, *command, "run", name, "--kubeconfig", rig.kubeconfig, expect="10,000 deleted")
    )


def _emptied(rig: Rig, work: Callable[[], Measure]) -> Measure:
    rig.config_maps("bench", 10_000)
    measured = work()
    if rig.count("bench"):
        raise RuntimeError("objects are left")
    return measured


def scan() -> Iterator[Row]:
    with Rig() as rig:
        rig.config_maps("large", 50_000)
        rig.config_maps("small", 5_000)
        rig.define("where", {"namespace": "large", "where": "data.state == 'stale'"})
        rig.define("lua", {"namespace": "large", "evaluate": _LUA})
        gzip = partial(measure, COMMAND, "scan", "where", "--kubeconfig", rig.gzip_kubeconfig, expect="500 eligible")
        bare, where, lua, compressed = in_turns(
            ROUNDS,
            partial(rig.floor, "list", "large"),
            *(partial(rig.cleaner, "scan", name, expect="500 eligible") for name in ("where", "lua")),
            gzip,
        )
        yield compare("`scan` of 50,000 by `where`, 1% matching", where, "a bare paged list", bare, 1.2, 150)
        yield compare("the same by Lua", lua, "the `where` scan", where, 3)
        yield compare("the `where` scan with gzip", compressed, "the same without", where, 2)
        runs = []
        for name, count in (("small", 5_000), ("large", 50_000)):
            rig.define(name, {"namespace": name}, resourceDeleteConditions={"occurrences": 30})
            runs.append(partial(rig.cleaner, "run", name, expect=f"{count:,} pending"))
            runs[-1]()
        small, large = in_turns(ROUNDS, *runs)
        yield compare("`run` with 50,000 Pending entries, again", large, "the same with 5,000", small, 12, 300)


def forecast() -> Iterator[Row]:
    """A quarter-hourly Cleaner has 1,344 runs in 14 days, and here something is due in every one."""
    with Rig() as rig:
        names = (f"c-{number}" for number in range(20_000))
        ttls = ({f"{PREFIX}/ttl": f"{number * 2}m"} for number in range(20_000))
        metadata = ({"name": name, "annotations": ttl} for name, ttl in zip(names, ttls, strict=True))
        rig.fill(CONFIG_MAP, "bench", ({"metadata": one, "data": {"payload": "x" * 2000}} for one in metadata))
        grace = {"resourceDeleteConditions": {"duration": "3d", "occurrences": 3}}
        for name, work, selector, spec in (
            ("ttl", "10,000 TTLs running out", {"expired": True}, {}),
            ("all", "all of them in a grace period", {}, grace),
            ("unused", "the same by `unused`", {"unused": True}, grace),
        ):
            rig.define(name, {"namespace": "bench"} | selector, schedule="*/15 * * * *", **spec)
            scanned, played = in_turns(
                ROUNDS,
                partial(rig.cleaner, "scan", name, expect=" matched: "),
                partial(rig.cleaner, "forecast", name, expect="objects will go"),
            )
            rig.kubectl("delete", "cleaner", name)
            yield compare(f"`forecast` of 14 days over 20,000, with {work}", played, "`scan`", scanned, 3)


def unused() -> Iterator[Row]:
    results: list[Measure] = []
    for count in (1_000, 10_000):
        with Rig() as rig:
            rig.config_maps("bench", count)
            sources = ([{"configMapRef": {"name": f"c-{n - n % 2}"}}] for n in range(count))
            specs = ({"containers": [{"name": "a", "image": "a", "envFrom": source}]} for source in sources)
            rig.fill(POD, "bench", ({"metadata": {"name": f"p-{n}"}, "spec": spec} for n, spec in enumerate(specs)))
            rig.define("unused", {"namespace": "bench", "unused": True})
            results += in_turns(ROUNDS, partial(rig.cleaner, "scan", "unused", expect=f"{count // 2:,} eligible"))
    yield compare("`unused` over 10,000 Pods and 10,000 ConfigMaps", results[1], "a tenth of that", results[0], 12)
