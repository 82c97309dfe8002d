"""Tests faults that would disturb other tests, on a control plane of their own."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from cleaner.api.catalog import NAMESPACE
from cleaner.policy.trigger import Trigger
from cleaner.run import pipeline
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import CREATE_REPORT, DELETE
from tests.support.build import NOW, manifest, states
from tests.support.proxy import after, cut

AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


@pytest.fixture(scope="module")
def plane():
    with ControlPlane(controllers="garbagecollector") as plane:
        plane.install_crds()
        yield plane


def add_dead_api(world, group):
    """Its Service does not exist, so the API server has nothing to call."""
    spec = {"group": group, "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100}
    spec["service"] = {"namespace": world.name, "name": "missing"}
    world.create(manifest("APIService", f"v1beta1.{group}", "apiregistration.k8s.io/v1", spec=spec))
    discover = partial(
        world.cluster.connection.request, "GET", "/apis", world.cluster.request_policy, accept=AGGREGATED
    )
    wait_for(lambda: f'"{group}"'.encode() in discover(), "discovery to name the API", 20)


def namespace_and_config_map_are_due(world):
    namespace = world.cluster.create(NAMESPACE, manifest("Namespace", f"{world.name}-old", labels={"of": world.name}))
    world.config_map("a")
    selector = {"kind": "Namespace", "labelSelector": f"of={world.name}"}
    world.cleaner(selector, world.selector(), allowProtectedKinds=["Namespace"])
    return namespace


def test_dead_metrics_api_holds_no_namespace(scene, world):
    add_dead_api(world, "metrics.k8s.io")
    namespace_and_config_map_are_due(world)
    scene.run()
    assert set(states(world.report()).values()) == {"Deleted"} and "uncheckedKinds" not in world.status()


def test_other_dead_api_holds_all_for_one_run_and_then_namespaces_and_nothing_else(scene, world):
    add_dead_api(world, "dead.example.com")
    name = scene.wanted(namespace_and_config_map_are_due(world))["metadata"]["name"]
    assert scene.run().failure[0] == "ListFailed"
    assert states(world.report()) == {name: "Kept", "a": "Kept"}
    assert scene.run().failure is None
    assert states(world.report()) == {name: "Kept", "a": "Deleted"}
    assert "dead.example.com" in scene.entries()[name].reason
    assert world.status()["uncheckedKinds"] == ["dead.example.com/v1beta1"]


def test_kind_of_a_dead_api_is_not_taken_for_no_objects(scene, world):
    scene.wanted(world.config_map("a"))
    world.cleaner(resourceDeleteConditions={"occurrences": 1})
    scene.run()
    add_dead_api(world, "down.example.com")
    selectors = [world.selector(), world.selector("Thing", group="down.example.com")]
    scene.edit_cleaner(resourcePolicySet={"resourceSelectors": selectors})
    outcome = scene.run()
    assert "not answering" in outcome.failure[1] and scene.counts() == {"a": 1}


def test_api_server_restart_in_mid_run_loses_no_record_and_no_count(scene, world, in_turn, monkeypatch):
    monkeypatch.setattr(pipeline, "RECORDING_PATIENCE", 120)
    for name in "abc":
        world.config_map(name)
    scene.kept()
    world.cleaner(resourceDeleteConditions={"occurrences": 1}, **scene.backup("folder"))
    scene.run()
    starting = threading.Thread(target=world.plane.start_api_server)
    scene.on(DELETE, after(lambda: (world.plane.stop_api_server(), starting.start()), cut))
    world.run(cluster=scene.proxy.cluster, trigger=Trigger(NOW))
    starting.join()
    # As the operator does. There is nothing left to do if the retries outlasted the restart.
    scene.run(trigger=Trigger(NOW))
    assert states(world.report()) == dict.fromkeys("abc", "Deleted") | {"kept": "Kept"}
    assert set(scene.counts().values()) == {2}


def test_report_too_large_for_one_object_survives_a_crash_between_its_parts(scene, world, victims):
    # The API server stores this message in 6,000 bytes, so that a few hundred entries are more than etcd takes.
    script = "function evaluate() return {matching = true, message = string.rep('<', 1000)} end"
    with ThreadPoolExecutor(8) as pool:
        names = [obj["metadata"]["name"] for obj in pool.map(world.config_map, (f"c{n}" for n in range(350)))]
    world.cleaner(world.selector(evaluate=script), resourceDeleteConditions={"occurrences": 9})
    assert world.run().failure is None and len(scene.stored()["spec"]["parts"]) >= 2
    scene.on(CREATE_REPORT, after(victims.kill, cut))
    victims.start(world.name, scene.proxy.kubeconfig, scheduled=NOW)
    assert victims.wait() == -signal.SIGKILL
    printed = json.loads(world.cli("report", world.name, "-o", "json").stdout)["spec"]["resourceInfo"]
    assert {entry["resource"]["name"]: entry["occurrences"] for entry in printed} == dict.fromkeys(names, 1)
    assert not scene.has_no_spare_parts()
    scene.run(trigger=Trigger(NOW))
    assert scene.counts() == dict.fromkeys(names, 2) and scene.has_no_spare_parts()
