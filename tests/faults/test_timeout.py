"""A run ends at its timeout whatever it waits for, says so, and leaves the next run free to go on."""

import os
import socket
import threading
import time
from contextlib import suppress

import pytest

from cleaner.api.catalog import CLEANER
from cleaner.api.errors import InvalidCleaner
from cleaner.api.times import utc_now
from cleaner.explain import explain
from cleaner.forecast.cleaners import Question, forecast
from cleaner.forecast.lineup import Lineup
from cleaner.kube.deadline import Deadline, TimedOut
from cleaner.operator import main
from cleaner.policy.time_limit import outlasts_limit, time_limit
from cleaner.policy.trigger import Trigger
from cleaner.run import workers
from cleaner.sandbox.processes import wait_for
from cleaner.scan import scan
from cleaner.selection.lua import script
from cleaner.validation import load_cleaner
from tests.faults.scene import ALWAYS, DELETE, LIST
from tests.support.build import cleaner_manifest
from tests.support.lua import function
from tests.support.proxy import drip


@pytest.fixture
def dripping():
    """A server on loopback whose headers never end. `hung_up` is set when the client closes the connection."""
    hung_up, requests = threading.Event(), []

    def answer(client):
        with client, suppress(OSError):
            requests.append(client.recv(65536))
            client.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while not over.wait(0.03):
                client.sendall(b"x")
        hung_up.set()

    def serve():
        with suppress(OSError):
            while True:
                threading.Thread(target=answer, args=(listener.accept()[0],), daemon=True).start()

    over = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", hung_up, requests
        over.set()
        listener.shutdown(socket.SHUT_RDWR)


def timed_out(scene):
    """Runs, and checks what every run that times out must leave behind."""
    outcome = scene.run(trigger=Trigger(run_now="1"))
    status = scene.world.status()
    assert (status["conditions"][0]["reason"], status["conditions"][0]["status"]) == ("TimedOut", "False"), status[
        "failureMessage"
    ]
    assert "spec.timeout" in status["failureMessage"]
    assert "activeRun" not in status
    assert status["lastRunNow"] == "1" and not outcome.unfinished
    return outcome


@pytest.mark.parametrize("request_", [LIST, r"GET /apis$", r"GET /api/v1/namespaces/[^/]+/secrets\?"])
def test_a_read_that_drips_ends_the_run_before_anything_is_decided(scene, world, request_):
    scene.wanted(world.config_map("a"))
    world.cleaner(timeout="2s")
    scene.on(request_, drip, times=ALWAYS)
    assert timed_out(scene).report is None
    assert "uncheckedKinds" not in world.status()


def test_metrics_that_drip_end_a_scan_and_are_hung_up_on(world, dripping):
    url, hung_up, _ = dripping
    metrics = {"metricSource": {"url": url}, "metricQueries": [{"name": "up", "query": "up"}]}
    selector = world.selector(evaluate=function("return {}"), **metrics)
    with pytest.raises(TimedOut, match="metricQueries: up: the Cleaner's timeout of 2s ran out"):
        scan(load_cleaner(cleaner_manifest(selector, timeout="2s")), world.cluster, utc_now())
    assert hung_up.wait(30)


@pytest.mark.parametrize("limit", ["the Cleaner's", "the query's"])
def test_metrics_that_drip_leave_one_cleaner_uncertain_and_the_others_their_dates(world, dripping, monkeypatch, limit):
    url, _, requests = dripping
    slow, other = world.config_map("slow"), world.config_map("other")
    names = world.name, f"{world.name}-other"
    selector = world.selector(fieldSelector="metadata.name=slow", evaluate=function("return {matching = true}"))
    world.cleaner(selector, resourceDeleteConditions={"occurrences": 3})
    world.cleaner(world.selector(fieldSelector="metadata.name=other"), name=names[1])
    world.run()
    selector |= {"metricSource": {"url": url}, "metricQueries": [{"name": "up", "query": "up"}]}
    change = {"resourcePolicySet": {"resourceSelectors": [selector]}}
    if limit == "the query's":
        monkeypatch.setattr("cleaner.selection.lua.metrics.TIMEOUT_SECONDS", 0.3)
    else:
        change["timeout"] = "1s"
    world.patch(world.cluster.get(CLEANER, None, world.name), {"spec": change})

    lineup, question = Lineup.of_cluster(world.cluster, None), Question(world.now)
    for _ in range(2):  # As `diff` does.
        found = forecast(world.cluster, [lineup.cleaners[name] for name in names], lineup.report, question)
        assert list(found.going) == [other["metadata"]["uid"]]
        assert "in time" in found.held[slow["metadata"]["uid"]].hold.text
    assert len(requests) == 1
    answer = explain(world.cluster, world.kind_of(slow), world.name, "slow", world.now).answer
    assert ("when is not known" in answer, len(requests)) == (True, 2)


def test_a_transforms_script_is_ended_in_a_forecast(world, monkeypatch):
    monkeypatch.setattr(script, "ONE_OBJECT", script.Limits(1000, 16))
    world.config_map("a")
    world.cleaner(action="Transform", transform="function transform() while true do end end", timeout="1s")
    lineup = Lineup.of_cluster(world.cluster, None)
    found = forecast(world.cluster, [lineup.cleaners[world.name]], lineup.report, Question(world.now))
    assert "timeout of 1s ran out" in found.errors[world.name]


def test_a_script_is_ended_by_the_timeout(scene, world, monkeypatch):
    monkeypatch.setattr(script, "ONE_OBJECT", script.Limits(1000, 16))
    scene.wanted(world.config_map("a"))
    world.cleaner(world.selector(evaluate=function("while true do end")), timeout="1s")
    assert timed_out(scene).report is None


def test_a_bucket_that_drips_leaves_the_objects_alone(scene, world, dripping, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in {"ENDPOINT_URL": dripping[0], "ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setattr("cleaner.store.backup.timed_place.GRACE", 0)
    scene.wanted(world.config_map("a"))
    world.cleaner(storeResourcePath="s3://backups", timeout="2s")
    warnings, entry = timed_out(scene).warnings, scene.entries()["a"]
    assert (entry.state, entry.code, "timeout" in entry.reason) == ("Eligible", "Stopped", True)
    assert any("backup was not stored" in warning for warning in warnings)
    assert len(dripping[2]) == 1


def test_a_delete_whose_answer_drips_is_in_doubt_and_the_last_one_sent(scene, world, in_turn, monkeypatch):
    monkeypatch.setattr(workers, "OVERTIME", 0.5)
    world.config_map("a"), world.config_map("b"), world.config_map("c")
    world.cleaner(timeout="3s", schedule="@daily")
    scene.on(DELETE, drip, skip=1)

    timed_out(scene)

    entries = scene.entries()
    assert {name: entry.code for name, entry in entries.items()} == {"a": "Deleted", "b": "AnswerLost", "c": "Stopped"}
    assert len(scene.proxy.seen(DELETE)) == 2
    assert entries["c"].delete_after is None or "timeout" in entries["c"].assumes
    scene.edit_cleaner(timeout="5m")
    assert scene.run().failure is None and scene.entries()["c"].code == "Deleted"


def test_the_default_leaves_room_for_the_pace_and_a_written_timeout_does_not():
    def spec(**fields):
        return load_cleaner(cleaner_manifest(**fields)).spec

    assert time_limit(spec(), 10**6) == 1800
    assert time_limit(spec(maxDeletesPerSecond=0.5), 3600) == 1800 + 7200
    assert time_limit(spec(maxDeletesPerSecond=5e-324), 2) == 24 * 3600
    assert not outlasts_limit(spec(maxDeletesPerSecond=0.5), 3600)
    assert outlasts_limit(spec(maxDeletesPerSecond=0.5), 50_000)
    assert outlasts_limit(spec(maxDeletesPerSecond=0.5, timeout="2h"), 3600)
    for mistake in ("0s", "10", "-1m", "999999w"):
        with pytest.raises(InvalidCleaner, match=r"spec\.timeout"):
            spec(timeout=mistake)


def test_a_run_that_is_stuck_past_its_deadline_fails_the_health_check(world, monkeypatch):
    released = threading.Event()

    def stuck(runner, *_):
        runner.cluster.request_policy.deadline.restart(0)
        return lambda key: released.wait()

    monkeypatch.setattr(main, "Reconciler", stuck)
    monkeypatch.setattr(main, "RUN_STUCK_AFTER", 0.01)
    monkeypatch.setattr(world.cluster.connection, "observe", world.cluster.connection.observe)
    operator = main.Operator(world.cluster, main.Settings(world.name))
    assert operator.unhealthy() is None
    threading.Thread(target=operator._reconcile, args=(world.key,), daemon=True).start()
    assert f"Cleaner {world.name} is stuck" in wait_for(operator.unhealthy, "the health check to fail")
    released.set()
    wait_for(lambda: operator.unhealthy() is None, "the health check to pass")


def test_overtime_lets_waits_go_on_and_does_not_move_the_deadline():
    deadline = Deadline(0)
    deadline.overtime(100)
    assert deadline.passed and deadline.wait_for(time.monotonic)
