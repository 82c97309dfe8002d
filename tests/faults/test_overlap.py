"""Tests runs that start at the same time, and runs that lose their lock."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from cleaner.api.catalog import CLEANER
from cleaner.api.errors import CleanerError
from cleaner.api.names import KEEP
from cleaner.policy.key import CleanerKey
from cleaner.policy.trigger import Trigger
from cleaner.run import lock
from cleaner.run.runner import Runner
from cleaner.sandbox.processes import wait_for
from cleaner.store.reports import load_report
from tests.faults.scene import (
    ALWAYS,
    CREATE_REPORT,
    DELETE,
    LIST,
    READ_CLEANER,
    READ_REPORT,
    UPDATE_REPORT,
    WRITE_STATUS,
)
from tests.support.build import NOW, manifest, states
from tests.support.proxy import after, before, cut

ELSEWHERE = {"holder": "another-machine/1/00000000", "renewals": 0}


def together(*works):
    with ThreadPoolExecutor(len(works)) as pool:
        return [future.result() for future in [pool.submit(work) for work in works]]


def set_lock(scene, active):
    scene.world.patch(scene.stored(CLEANER), {"status": {"activeRun": active}}, "status")


@pytest.fixture
def short_lock(monkeypatch):
    for name, seconds in {"RENEW_EVERY": 0.1, "TRUSTED_FOR": 0.7, "TAKEN_AFTER": 1.0}.items():
        monkeypatch.setattr(lock, name, seconds)


def test_two_processes_started_together_run_in_turn_and_each_count(scene, world, victims):
    world.config_map("a")
    scene.kept()
    world.cleaner(resourceDeleteConditions={"occurrences": 1})
    # Both have seen that the lock is free before either asks for it.
    scene.on(WRITE_STATUS, before(threading.Barrier(2, timeout=60).wait), times=2)
    victims.start(world.name, scene.proxy.kubeconfig)
    assert scene.run(true=False).failure is None
    assert victims.wait() == 0
    assert scene.counts() == {"a": 2, "kept": 2} and states(world.report())["a"] == "Deleted"
    assert len({write.json["spec"]["runTime"] for write in scene.proxy.seen(f"{CREATE_REPORT}|{UPDATE_REPORT}")}) == 2


@pytest.mark.parametrize("trigger", [Trigger(NOW), Trigger(run_now="please")], ids=["scheduled", "run-now"])
def test_two_operators_make_one_run_of_one_trigger(scene, world, trigger):
    scene.kept()
    world.cleaner()
    scene.on(WRITE_STATUS, before(threading.Barrier(2, timeout=60).wait), times=2)
    outcomes = together(*[lambda: Runner(scene.proxy.cluster).run(world.key, trigger)] * 2)
    assert outcomes.count(None) == 1 and scene.counts() == {"kept": 1}


def test_run_waits_while_another_machine_renews_its_lock_and_takes_over_when_it_stops(scene, world, short_lock):
    scene.kept()
    world.cleaner()
    set_lock(scene, ELSEWHERE)
    renewing = scene.on(READ_CLEANER, before(lambda: set_lock(scene, {"renewals": renewing.hits})), times=8)
    scene.run()
    taking = scene.proxy.seen(WRITE_STATUS)[0]
    assert len([read for read in scene.proxy.seen(READ_CLEANER) if read.arrived < taking.arrived]) > 8
    assert scene.counts() == {"kept": 1}


def test_slow_run_renews_its_lock(scene, world, short_lock):
    scene.kept()
    world.cleaner()
    scene.on(LIST, before(lambda: wait_for(lambda: world.status()["activeRun"]["renewals"] > 2, timeout=10)))
    assert scene.run().failure is None


def test_run_that_lost_its_lock_stops_deleting_and_leaves_the_status_alone(scene, world, in_turn, monkeypatch):
    monkeypatch.setattr(lock, "TRUSTED_FOR", 0)
    monkeypatch.setattr(lock, "RENEW_EVERY", 600)
    world.config_map("a")
    scene.wanted(world.config_map("b"))
    world.cleaner()
    scene.on(DELETE, after(lambda: set_lock(scene, ELSEWHERE)))
    assert "taken over" in scene.run(true=False).failure[1]
    assert world.status() == {"activeRun": world.status()["activeRun"] | {"holder": ELSEWHERE["holder"]}}
    assert not scene.proxy.seen(UPDATE_REPORT)


def test_run_that_cannot_renew_its_lock_stops_deleting(scene, world, in_turn, hurried, monkeypatch):
    monkeypatch.setattr(lock, "TRUSTED_FOR", 0)
    monkeypatch.setattr(lock, "RENEW_EVERY", 600)
    world.config_map("a")
    scene.wanted(world.config_map("b"))
    world.cleaner()
    scene.on(DELETE, after(lambda: scene.on(WRITE_STATUS, cut, times=ALWAYS)))
    assert scene.run(true=False).unfinished


@pytest.mark.parametrize("step", [UPDATE_REPORT, r"GET .*/reports\?.*labelSelector"])
def test_stalled_run_cannot_harm_the_report_of_the_run_that_took_over(scene, world, small_parts, step, monkeypatch):
    for name in ("RENEW_EVERY", "TRUSTED_FOR"):  # It stalls after its last look at the lock.
        monkeypatch.setattr(lock, name, 600)
    for name in "abcde":
        scene.kept(name)
    world.cleaner()
    world.run()
    later = []

    def take_over():
        set_lock(scene, None)
        later.append(world.run().report)

    scene.on(step, before(take_over))
    scene.run(true=False)
    assert world.report().spec.run_time == later[0].spec.run_time and world.report().entries == later[0].entries


def test_reader_sees_one_whole_run_while_the_next_replaces_its_parts(scene, world, small_parts):
    for name in "abcde":
        scene.kept(name)
    world.cleaner()
    world.run()
    scene.on(READ_REPORT + ".*part", after(world.run))
    assert [entry.occurrences for entry in load_report(scene.proxy.cluster, world.key).entries] == [2] * 5


def test_two_cleaners_with_one_target_delete_it_once_and_keep_their_own_history(scene, world):
    world.config_map("a")
    scene.kept()
    names = [world.cleaner(name=name)["metadata"]["name"] for name in (world.name, f"{world.name}-too")]
    scene.on(DELETE, before(threading.Barrier(2, timeout=60).wait), times=2)
    outcomes = together(*(lambda name=name: Runner(scene.proxy.cluster).run(CleanerKey.named(name)) for name in names))
    assert [outcome.failure for outcome in outcomes] == [None, None]
    assert [states(world.report(name)) for name in names] == [{"a": "Deleted", "kept": "Kept"}] * 2
    assert [scene.entries(name)["kept"].occurrences for name in names] == [1, 1]


def test_two_cleaners_do_not_each_delete_one_owner_of_a_kept_child(scene, world):
    owners = [world.config_map(side, {"side": side}) for side in "ab"]
    scene.wanted(world.create(manifest("ConfigMap", "child", annotations={KEEP: "true"}, owners=owners)))
    names = [f"{world.name}-{side}" for side in "ab"]
    for name in names:
        world.cleaner(world.selector(labelSelector=f"side={name[-1]}"), name=name)

    def until_the_other_deletes_too():
        with suppress(CleanerError):
            wait_for(lambda: len(scene.proxy.seen(DELETE)) > 1, timeout=0.7)

    scene.on(CREATE_REPORT, after(threading.Barrier(2, timeout=60).wait), times=2)
    scene.on(DELETE, before(until_the_other_deletes_too))
    together(*(lambda name=name: Runner(scene.proxy.cluster).run(CleanerKey.named(name)) for name in names))
    assert sorted(map(world.exists, owners)) == [False, True]
