"""Kills a real process with SIGKILL, during `cleaner run` and during a scheduled run that is then resumed."""

import random
import signal
import threading
from datetime import timedelta

import pytest

from cleaner.api.catalog import CLEANER
from cleaner.api.names import RUN_NOW
from cleaner.api.times import format_time
from cleaner.policy.trigger import Trigger
from cleaner.sandbox.processes import wait_for
from tests.faults import scene as steps
from tests.faults.scene import COUNT_UP, DELETE, UPDATE, UPDATE_REPORT, WRITE_STATUS
from tests.support.build import NOW, states
from tests.support.proxy import after, before, cut

DUE = "abcd"
# The request at which the process dies, how many such go before it, and whether the run has counted by then.
STEPS = {
    "lock taken": (after, WRITE_STATUS, 0, False),
    "Report read": (after, steps.READ_REPORT, 0, False),
    "objects listed": (after, steps.LIST, 0, False),
    "cascade read": (after, steps.SURVEY, 0, False),
    "between two parts": (after, steps.CREATE_REPORT, 0, False),
    "between the parts and the head": (before, UPDATE_REPORT, 0, False),
    "head stored": (after, UPDATE_REPORT, 0, True),
    "first delete": (after, DELETE, 0, True),
    "last delete": (after, DELETE, len(DUE) - 1, True),
    "between the last parts and head": (before, UPDATE_REPORT, 1, True),
    "last head stored": (after, UPDATE_REPORT, 1, True),
    "a spare part removed": (after, steps.REMOVE_PART, 0, True),
    "status written": (after, "RELEASE", 0, True),
}
MODES = pytest.mark.parametrize("scheduled", [None, NOW], ids=["cleaner run", "scheduled"])


@pytest.fixture
def third_run_deletes(scene, world, small_parts):
    """After two runs, with a Report in several parts. `new` and `kept` show every count, and must outlive the test."""
    for name in DUE:
        world.config_map(name)
    scene.kept()
    world.cleaner(resourceDeleteConditions={"occurrences": 2}, **scene.backup("folder"))
    world.run()
    world.run()
    scene.wanted(world.config_map("new"))
    assert scene.stored()["spec"]["parts"]


def recover(scene, world, scheduled):
    """Gives whether the killed run had counted."""
    scene.proxy.settle()
    first, counts = scene.entries()["kept"].first_occurrence, scene.counts()
    counted = "new" in counts
    assert counts == dict.fromkeys([*DUE, "kept"], 2 + counted) | ({"new": 1} if counted else {})
    world.run(trigger=Trigger(scheduled))
    twice = counted and not scheduled
    assert (scene.counts()["kept"], scene.counts()["new"]) == (3 + twice, 1 + twice)
    assert scene.entries()["kept"].first_occurrence == first
    assert not any(world.get({"apiVersion": "v1", "kind": "ConfigMap", "metadata": name}) for name in _due(world))
    copies = {path.stem for path in scene.backup_folder.glob("*/_runs/**/*.yaml")}
    assert copies == set(DUE)
    if scheduled:
        assert states(world.report()) == dict.fromkeys(DUE, "Deleted") | {"kept": "Kept", "new": "Pending"}
        assert world.status()["lastScheduleTime"] == format_time(scheduled)
    assert scene.has_no_spare_parts() and "activeRun" not in world.status()
    return counted


def _due(world):
    return [{"namespace": world.name, "name": name} for name in DUE]


def kill_at_release(scene, kill):
    """Renewals of the lock go to the same address."""
    scene.on(WRITE_STATUS, lambda e: kill(e) if b'"remove"' in e.body else e.pass_on(), times=1000)


@MODES
@pytest.mark.parametrize("step", STEPS)
def test_kill_at_each_step(scene, world, victims, third_run_deletes, small_parts, step, scheduled):
    when, pattern, skip, counted = STEPS[step]
    if pattern == "RELEASE":
        kill_at_release(scene, when(victims.kill, cut))
    else:
        scene.on(pattern, when(victims.kill, cut), skip=skip)
    victims.start(world.name, scene.proxy.kubeconfig, scheduled=scheduled, part_bytes=small_parts)
    assert victims.wait() == -signal.SIGKILL
    assert recover(scene, world, scheduled) == counted


@MODES
@pytest.mark.parametrize("seed", range(3))
def test_kill_at_a_random_moment(scene, world, victims, third_run_deletes, small_parts, seed, scheduled):
    """The moment is some time after one of the run's writes, which keeps it inside the run on any machine."""
    dice = random.Random(f"{seed} {scheduled}")
    timer = threading.Timer(dice.uniform(0, 0.03), victims.kill)
    scene.on("^(?!GET)", before(timer.start), skip=dice.randrange(14))
    victims.start(world.name, scene.proxy.kubeconfig, scheduled=scheduled, part_bytes=small_parts)
    assert victims.wait() in (-signal.SIGKILL, 0)
    timer.join()
    recover(scene, world, scheduled)


def test_run_that_is_killed_again_and_again_counts_once(scene, world, victims, third_run_deletes, small_parts):
    for when, pattern in ((after, UPDATE_REPORT), (after, DELETE), (after, UPDATE_REPORT)):
        scene.on(pattern, when(victims.kill, cut))
        victims.start(world.name, scene.proxy.kubeconfig, scheduled=NOW, part_bytes=small_parts)
        assert victims.wait() == -signal.SIGKILL
        scene.proxy.settle()
    recover(scene, world, NOW)
    scene.run(trigger=Trigger(NOW + timedelta(days=1)))
    assert scene.counts() == {"kept": 4, "new": 2}


@pytest.mark.parametrize(("when", "pattern"), [(after, UPDATE), (after, UPDATE_REPORT)], ids=["updating", "recorded"])
def test_transform_that_is_resumed_is_applied_once(scene, world, victims, when, pattern):
    objects = [world.config_map(name, data={"n": "1"}) for name in "ab"]
    world.cleaner(action="Transform", transform=COUNT_UP, maxDeletesPerSecond=1 if pattern == UPDATE else 100)
    for step in (pattern, UPDATE_REPORT):
        scene.on(step, when(victims.kill, cut))
        victims.start(world.name, scene.proxy.kubeconfig, scheduled=NOW)
        assert victims.wait() == -signal.SIGKILL
    world.run(trigger=Trigger(NOW))
    assert [world.get(obj)["data"]["n"] for obj in objects] == ["2", "2"]
    world.run(trigger=Trigger(NOW + timedelta(days=1)))
    assert [world.get(obj)["data"]["n"] for obj in objects] == ["3", "3"]


def test_forced_replace_that_is_resumed_is_made_once(scene, world, victims):
    obj = world.config_map("a", data={"n": "1"}, immutable=True)
    world.cleaner(action="Transform", transform=COUNT_UP, forceReplace=True)
    scene.on(UPDATE_REPORT, before(victims.kill, cut))
    victims.start(world.name, scene.proxy.kubeconfig, scheduled=NOW)
    assert victims.wait() == -signal.SIGKILL
    world.run(trigger=Trigger(NOW))
    assert world.get(obj)["data"] == {"n": "2"}


def test_operator_that_is_killed_while_deleting_resumes_the_run(scene, world, third_run_deletes):
    world.patch(scene.stored(CLEANER), {"metadata": {"labels": {"shard": world.name}, "annotations": {RUN_NOW: "go"}}})
    arguments = "--cleaner-selector", f"shard={world.name}"
    scene.on(DELETE, after(lambda: first.child.kill(), cut))
    first = world.operator(*arguments, kubeconfig=scene.proxy.kubeconfig)
    assert first.child.wait(120) == -signal.SIGKILL
    # Its successor need not wait out the leader's Lease.
    world.plane.kubectl("delete", "leases", "--all", "-n", f"{world.name}-system")
    second = world.operator(*arguments, kubeconfig=scene.proxy.kubeconfig)
    wait_for(lambda: world.status().get("lastRunNow") == "go", "the run to be taken up", 120)
    second.stop()
    assert scene.counts() == dict.fromkeys([*DUE, "kept"], 3) | {"new": 1}
    assert world.status()["summary"]["deleted"] == len(DUE)


@pytest.mark.parametrize("run_between", [False, True])
def test_run_that_is_resumed_keeps_its_time_and_gives_new_matches_a_later_one(scene, world, victims, run_between):
    world.config_map("a")
    world.cleaner(resourceDeleteConditions={"occurrences": 5})
    scene.on(steps.CREATE_REPORT, after(victims.kill, cut))
    victims.start(world.name, scene.proxy.kubeconfig, scheduled=NOW)
    victims.wait()
    last = (world.run().report if run_between else world.report()).spec.run_time
    world.config_map("new")
    assert (scene.run(trigger=Trigger(NOW)).report.spec.run_time > last) == run_between
    assert scene.entries()["new"].first_occurrence > last


def test_blast_radius_spans_the_attempts_at_one_run(scene, world, victims):
    world.config_map("a")
    world.cleaner(blastRadiusLimit={"maxCount": 1})
    scene.on(DELETE, after(victims.kill, cut))
    victims.start(world.name, scene.proxy.kubeconfig, scheduled=NOW)
    victims.wait()
    scene.wanted(world.config_map("b"))
    assert scene.run(trigger=Trigger(NOW)).failure[0] == "BlastRadiusExceeded"


def test_object_that_only_stopped_matching_is_not_passed_off_as_deleted(scene, world, victims):
    obj = scene.wanted(world.config_map("a"))
    world.cleaner()
    scene.on(DELETE, before(victims.kill, cut))
    victims.start(world.name, scene.proxy.kubeconfig, scheduled=NOW)
    victims.wait()
    world.patch(obj, {"metadata": {"labels": None}})
    assert scene.run(trigger=Trigger(NOW)).report.entries == []


def test_sigterm_stops_the_deleting_and_records_it(scene, world, victims):
    world.config_map("a")
    scene.wanted(world.config_map("b"))
    world.cleaner(maxDeletesPerSecond=1)
    scene.on(DELETE, after(lambda: victims.kill(signal.SIGTERM)))
    victims.start(world.name, scene.proxy.kubeconfig)
    assert victims.wait() == 1
    assert states(world.report()) == {"a": "Deleted", "b": "Eligible"} and "activeRun" not in world.status()
