"""/metrics and /healthz."""

import time

import pytest

from cleaner.api.catalog import NAMESPACE
from cleaner.api.names import FREEZE, KEEP, PAUSED, PROPAGATION_POLICY
from cleaner.api.times import parse_time
from cleaner.operator.main import STUCK_AFTER, Operator, Settings
from cleaner.operator.pause_gauge import PauseGauge
from cleaner.sandbox.processes import wait_for
from tests.support.operating import run_now
from tests.support.promtool import promtool
from tests.support.serving import Endpoints
from tests.support.world import World


@pytest.fixture(scope="module")
def endpoints(plane, tmp_path_factory):
    with World(plane, tmp_path_factory.mktemp("metrics")) as world:
        endpoints = Endpoints()
        endpoints.wait("/readyz", process=world.operator(endpoints.flag, "--history-max-size=1Gi"))
        yield endpoints


def test_series_follow_a_cleaner_through_every_action_and_go_with_it(world, endpoints):
    def values(*names, **labels):
        return [endpoints.value(name, cleaner_instance=world.name, **labels) for name in names]

    def run(**spec):
        runs = values("runs_total")
        world.patch(cleaner, {"spec": spec})
        status = run_now(world, cleaner)
        due = [parse_time(status["lastRunTime"]).timestamp()]
        wait_for(lambda: values("runs_total") != runs and values("last_success_timestamp_seconds") == due, "metrics")

    world.config_map("first")
    world.config_map("second")
    world.config_map("kept", annotations={KEEP: "true"})
    world.config_map("unreadable", annotations={PROPAGATION_POLICY: "sideways"})
    cleaner, kind = world.cleaner(), {"resource_apiversion": "v1", "resource_type": "ConfigMap"}

    run(action="Scan")
    assert values("scan_resources_total", **kind) == values("current_resources_count") == [4]
    assert values("entries", state="Eligible") == values("entries", state="Kept") == [2]

    run(action="Transform", patch='{"data": {"a": "b"}}')
    assert values("updated_resources_total", **kind) == values("current_updated_resources_count") == [4]

    run(action="Delete", patch=None)
    assert values("deleted_resources_total", **kind) == values("current_deleted_resources_count") == [2]
    assert values("current_updated_resources_count", "current_error_resources_count", "ready") == [0, 0, 1]
    assert values("runs_total", result="succeeded") == [3]
    assert endpoints.value("run_duration_seconds_count") >= 3
    assert endpoints.value("api_requests_total", method="DELETE", code="200") == 2
    assert endpoints.value("paused", cause="Freeze") == 0
    wait_for(lambda: (endpoints.value("history_records") or 0) >= 6, "the history's upkeep", 90)
    assert endpoints.value("history_max_bytes") == 1 << 30
    promtool("check", "metrics", stdin=endpoints.get("/metrics")[1])

    world.remove(cleaner)
    wait_for(lambda: world.name not in endpoints.get("/metrics")[1], "the series to go")


def test_a_run_with_errors_is_counted_and_is_no_success(world, endpoints):
    world.config_map("broken")
    run_now(world, world.cleaner(world.selector(evaluate="function evaluate() error('no') end")))
    mine = {"cleaner_instance": world.name}

    wait_for(lambda: endpoints.value("runs_total", result="failed", **mine), "the run")
    wait_for(lambda: endpoints.value("ready", **mine) == 0, "the status")

    assert endpoints.value("error_resources_total", **mine) == 1
    assert endpoints.value("current_error_resources_count", **mine) == 1
    assert endpoints.value("last_success_timestamp_seconds", **mine) is None


def test_a_port_that_is_taken_is_an_error(world, endpoints):
    done = world.cli("operator", endpoints.flag)
    assert done.returncode == 1
    assert "cannot listen" in done.stderr


def test_a_scheduler_that_is_stuck_is_unhealthy(world):
    world.callback(setattr, world.cluster.connection, "observe", world.cluster.connection.observe)
    operator = Operator(world.cluster, Settings(world.name))
    assert operator.unhealthy() is None
    operator.scheduler.last_turn = time.monotonic() - STUCK_AFTER - 1
    assert "stuck" in operator.unhealthy()


def test_a_pause_and_a_freeze_show_without_a_run(world):
    home = world.cluster.get(NAMESPACE, None, world.name)
    causes = ("Paused", "Freeze", "UnreadableFreeze")
    for annotations, expected in (
        ({FREEZE: "2020-01-01/2020-01-02"}, [0, 0, 0]),
        ({FREEZE: "2020-01-01/2200-01-01"}, [0, 1, 0]),
        ({FREEZE: "soon", PAUSED: "true"}, [1, 0, 1]),
    ):
        world.annotate(home, annotations)
        (gauge,) = PauseGauge(world.cluster, world.name, lambda: True).collect()
        assert {sample.labels["cause"]: sample.value for sample in gauge.samples} == dict(
            zip(causes, expected, strict=True)
        )
    (standby,) = PauseGauge(world.cluster, world.name, lambda: False).collect()
    assert standby.samples == []
