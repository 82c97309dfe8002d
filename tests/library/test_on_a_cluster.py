"""Ready-made Cleaners at work, beside Kubernetes' own workload controllers and garbage collector."""

from datetime import timedelta

import pytest

from cleaner.library import shelf
from cleaner.sandbox.processes import wait_for
from tests.support.build import manifest

SLEEP, WAKE = "scale-to-zero-at-night", "wake-in-the-morning"
SAVED = "cleaner.projectsveltos.io/wake-replicas"


def install(world, name, action):
    cleaner = shelf.manifest_of(name)
    world.create(cleaner | {"spec": cleaner["spec"] | {"action": action}})


@pytest.fixture
def team(workloads):
    workloads.patch(manifest("Namespace", workloads.name), {"metadata": {"labels": {"sleep-at-night": "true"}}})
    for name in (SLEEP, WAKE):
        install(workloads, name, "Transform")
    return workloads


def evening(world):
    world.run(SLEEP, after=timedelta(hours=13))


def morning(world):
    world.run(WAKE, after=timedelta(hours=11))


def scale(world, workload, replicas):
    world.patch(workload, {"spec": {"replicas": replicas}})


def replicas(world, *workloads):
    return [world.get(workload)["spec"]["replicas"] for workload in workloads]


def test_workloads_sleep_and_wake_night_after_night(team):
    web, database = team.deployment("web", 3), team.stateful_set("db", 2)
    for _ in range(3):
        evening(team)
        assert replicas(team, web, database) == [0, 0]
        team.pods(web, 0), team.pods(database, 0)
        morning(team)
        assert replicas(team, web, database) == [3, 2]
        team.pods(web, 3), team.pods(database, 2)
        assert team.get(web)["metadata"]["labels"] == web["metadata"]["labels"]


def test_scaling_by_hand_is_respected(team):
    web = team.deployment("web", 3)
    evening(team)
    scale(team, web, 1)
    morning(team)
    assert replicas(team, web) == [1]

    scale(team, web, 4)
    evening(team)
    assert replicas(team, web) == [0]
    morning(team)
    assert replicas(team, web) == [4]

    scale(team, web, 0)
    evening(team)
    morning(team)
    assert replicas(team, web) == [0]


def test_workload_wakes_after_a_missed_morning_and_after_its_namespace_opts_out(team):
    web = team.deployment("web", 2)
    evening(team)
    evening(team)
    team.patch(manifest("Namespace", team.name), {"metadata": {"labels": {"sleep-at-night": None}}})
    morning(team)
    assert replicas(team, web) == [2]


def test_unreadable_saved_count_changes_nothing(team):
    web = team.deployment("web", 0)
    team.patch(web, {"metadata": {"labels": {SAVED: "1e3"}}})
    morning(team)
    assert [entry.state for entry in team.report(WAKE).entries] == ["Unknown"]
    assert replicas(team, web) == [0]
    team.remove(web)


def test_expired_job_takes_its_pods(workloads):
    job = workloads.finish(workloads.job("once", annotations={"janitor/ttl": "1s"}))
    (pod,) = workloads.pods(job)
    install(workloads, "expired-objects", "Delete")
    for _ in range(2):
        workloads.run("expired-objects", after=timedelta(hours=2))
    assert workloads.get(job) is None
    wait_for(lambda: workloads.get(pod) is None, "the Job's Pod to go")
