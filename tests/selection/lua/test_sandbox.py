"""Tests the Lua sandbox and its time and memory limits."""

import json
import os
import subprocess

import pytest

from cleaner.api.errors import CleanerError
from cleaner.api.names import RUN_NOW
from cleaner.sandbox.processes import Process, wait_for
from cleaner.selection import runaways
from cleaner.selection.lua import script
from tests.support.build import CLEANER_COMMAND, cleaner_manifest, manifest, scan_objects
from tests.support.lua import config_maps, failure, function, judged, said

LOOP = "while true do end"


@pytest.fixture
def short_limits(monkeypatch):
    monkeypatch.setattr(script, "ONE_OBJECT", script.Limits(0.2, 16))
    monkeypatch.setattr(script, "ALL_OBJECTS", script.Limits(0.2, 16))


def workers(parent):
    """The processor seconds of each, by its process ID."""
    listing = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,time=,args="], capture_output=True, text=True, check=True)
    rows = [line.split() for line in listing.stdout.splitlines() if "lua/worker.py" in line]
    return {int(row[0]): float(row[2].rpartition(":")[2]) for row in rows if parent in (None, int(row[1]))}


def test_globals_are_exactly_the_allowed_ones():
    names = "(function(t) local all = {} for k in pairs(t) do all[#all + 1] = k end return table.concat(all, ' ') end)"
    assert said(f"{names}(_G)") == (
        "_G _VERSION assert collectgarbage coroutine error evaluate events getmetatable ipairs logs logsByContainer "
        "logsPrevious logsPreviousByContainer math metrics next obj os pairs pcall print rawequal rawget rawset select "
        "setmetatable string table tonumber tostring type unpack xpcall"
    )
    assert said(f"{names}(os)") == "clock date difftime time"
    assert said("string.dump or ('').dump") == "nil"


@pytest.mark.parametrize(
    "reach",
    [
        "io.open('FILE', 'w')",
        "os.execute('touch FILE')",
        "os.getenv('HOME')",
        "require('os')",
        "dofile('FILE')",
        "loadstring('return 1')",
        "getfenv(0)",
        "debug.getregistry()",
        "python.eval('1')",
    ],
)
def test_reaching_for_the_host_is_stopped_with_a_clear_message(reach, tmp_path):
    reason = failure(reach.replace("FILE", str(tmp_path / "made")))
    assert "line 2" in reason
    assert "not available in the sandbox" in reason
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("runaway", "words"),
    [
        (LOOP, "line 2: stopped at the time limit"),
        (f"pcall(function() {LOOP} end)", "stopped at the time limit"),
        ("string.find(('a'):rep(60), ('a*'):rep(30) .. 'b')", "stopped at the time limit"),
        ("local s = 'x' while true do s = s .. s end", "line 2: stopped at the memory limit of 16 MiB"),
        ("local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(1e3):rep(1e2) .. i end", "stopped at the memory limit"),
    ],
)
def test_runaway_costs_only_its_own_object(short_limits, runaway, words):
    body = f"if obj.metadata.name == 'b' then {runaway} end return {{matching = true}}"
    entries = judged(function(body), config_maps("a", "b", "c"))
    assert [entry.state for entry in entries.values()] == ["Eligible", "Unknown", "Eligible"]
    assert words in entries["b"].reason


def test_garbage_does_not_count_against_the_memory_limit():
    body = "local big = ('x'):rep(1e6) for i = 1, 400 do local copy = big .. i end return {matching = true}"
    assert judged(function(body))["a"].state == "Eligible"


def test_script_that_runs_away_in_one_namespace_gives_up_only_there(short_limits):
    others = [manifest("ConfigMap", name, namespace=name) for name in ("before", "till")]
    objects = [others[0], *config_maps(*(f"c{n}" for n in range(500))), others[1]]
    entries = judged(
        function(f"if obj.metadata.namespace == 'shop' then {LOOP} end return {{matching = true}}"), objects
    )
    assert [entries.pop(name).state for name in ("before", "till")] == ["Eligible", "Eligible"]
    assert {entry.state for entry in entries.values()} == {"Unknown"}
    assert sum("gave up on namespace shop" in entry.reason for entry in entries.values()) == 494


def test_script_that_is_slow_in_one_namespace_gives_up_only_there(monkeypatch):
    monkeypatch.setattr(script, "ONE_NAMESPACE", script.Limits(0.1, 0, 0.001))
    objects = [*config_maps(*"abcdefgh"), manifest("ConfigMap", "other", namespace="till")]
    entries = judged(function("while os.clock() < 0.05 do end return {matching = true}"), objects)
    assert (entries["other"].state, entries["h"].state, "too slow" in entries["h"].reason) == (
        "Eligible",
        "Unknown",
        True,
    )


def test_script_that_runs_away_in_every_namespace_fails_the_run_after_a_few(short_limits, monkeypatch):
    monkeypatch.setattr(runaways, "MOST_IN_A_RUN", 3)
    with pytest.raises(CleanerError, match=r"time limit.*given up after 4 such objects"):
        judged(function(LOOP), [manifest("ConfigMap", "a", namespace=f"n{n}") for n in range(5000)])
    assert not workers(os.getpid())


def test_script_that_is_slow_on_every_object_fails_the_run(monkeypatch):
    monkeypatch.setattr(script, "WHOLE_RUN", script.Limits(0.1, 0, 0.001))
    with pytest.raises(CleanerError, match="too slow"):
        judged(function("while os.clock() < 0.05 do end return {}"), config_maps(*"abcdefgh"))


@pytest.mark.parametrize(("runaway", "limit"), [(LOOP, "time"), ("local s = 'x' while 1 do s = s .. s end", "memory")])
def test_runaway_aggregated_script_fails_the_run(short_limits, runaway, limit):
    with pytest.raises(CleanerError, match=f"aggregatedSelection: line 2: stopped at the {limit} limit"):
        scan_objects(cleaner_manifest(aggregated=function(runaway)), config_maps("a"))


def test_worker_ends_with_its_run():
    judged(function("return {}"))
    assert not workers(os.getpid())


def test_busy_worker_dies_with_its_parent(tmp_path):
    # With this many objects, the script's own limit is further off than the wait below.
    files = {
        "cleaner.json": cleaner_manifest(aggregated=function(LOOP)),
        "objects.json": {"apiVersion": "v1", "kind": "List", "items": config_maps(*map(str, range(10_000)))},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    command = [*CLEANER_COMMAND, "scan", "-f", tmp_path / "cleaner.json", "--objects", tmp_path / "objects.json"]
    parent = Process(command, tmp_path / "log")
    try:
        (busy,) = wait_for(lambda: [pid for pid, seconds in workers(parent.child.pid).items() if seconds >= 1])
    finally:
        parent.stop()
    wait_for(lambda: busy not in workers(None), "the worker's end", timeout=15)


def test_other_cleaners_run_while_a_script_runs_away(world):
    obj, asked = world.config_map("a"), {RUN_NOW: "1"}
    runaway = world.cleaner(name=f"{world.name}-runaway", aggregated=function(LOOP))
    other = world.cleaner()
    operator = world.operator()
    world.annotate(runaway, asked)
    (busy,) = wait_for(lambda: workers(operator.child.pid), "the runaway script", timeout=120)
    world.annotate(other, asked)
    wait_for(lambda: not world.exists(obj), "the other Cleaner's run")
    assert busy in workers(operator.child.pid)
