"""From `helm install` on an empty cluster to a restore, with the chart's own arguments and rights."""

import json

import pytest

from cleaner.api.names import KEEP
from cleaner.library import shelf
from cleaner.sandbox.control_plane import WORKLOAD_CONTROLLERS, ControlPlane
from cleaner.sandbox.processes import wait_for
from cleaner.sandbox.programs import KUBERNETES_VERSION
from tests.support.build import by_name, cleaner_manifest, states
from tests.support.installing import CHART, helm, install, start_pod
from tests.support.operating import run_now
from tests.support.workloads import Workloads, pod_template


@pytest.fixture(scope="module")
def empty_plane():
    with ControlPlane(WORKLOAD_CONTROLLERS) as plane:
        served = json.loads(plane.kubectl("version", "-o", "json").stdout)["serverVersion"]["gitVersion"]
        assert served.startswith(f"v{KUBERNETES_VERSION}.")
        yield plane


@pytest.fixture
def world(empty_plane, tmp_path):
    with Workloads(empty_plane, tmp_path) as world:
        yield world


def test_the_installed_operator_deletes_a_cascade_holds_a_kept_one_and_the_deletion_is_undone(world):
    cleaner = cleaner_manifest(
        world.selector("Deployment", group="apps"),
        name=world.name,
        resourceDeleteConditions={"occurrences": 1},
        rollback={"storage": "Report"},
    )
    start_pod(world, install(world, {"cleaners": [{"name": world.name, "spec": cleaner["spec"]}]}))
    doomed, held = world.deployment("doomed", 2), world.deployment("held")
    (kept,) = world.pods(held)
    world.annotate(kept, {KEEP: "true"})
    dependents = world.dependents(doomed, "ReplicaSet") + world.pods(doomed, 2)

    run_now(world, cleaner)
    assert by_name(world.report())["doomed"].state == "Pending"
    status = run_now(world, cleaner)

    assert states(world.report()) == {"doomed": "Deleted", "held": "Kept"}
    assert "uncheckedKinds" not in status
    wait_for(lambda: not any(map(world.get, [doomed, *dependents])), "the cascade")
    assert world.exists(held)
    assert world.exists(kept)

    done = world.cli("restore", world.name)

    assert done.returncode == 0, done.stderr
    restored = world.get(doomed)
    assert restored["spec"] == doomed["spec"]
    world.pods(restored, 2)


def test_the_library_finds_waste_and_leaves_what_is_used(world):
    world.config_map("forgotten")
    world.config_map("mounted")
    world.deployment("web", template=pod_template("web", volumes=[{"name": "a", "configMap": {"name": "mounted"}}]))

    done = world.cli("scan", "--library", "-o", "json")

    assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr
    reports = {report["metadata"]["name"]: report["spec"] for report in json.loads(done.stdout)["items"]}
    assert list(reports) == shelf.names()
    found = [entry["resource"] for report in reports.values() for entry in report.get("resourceInfo", ())]
    assert [resource["name"] for resource in found if resource.get("namespace") == world.name] == ["forgotten"]


def test_admission_policies_hold_or_say_which_kubernetes_they_need(world):
    values = {"admission": {"requireGracePeriod": True}}
    if KUBERNETES_VERSION == "1.29":
        done = helm("install", "guarded", CHART, plane=world.plane, values=values, check=False)
        assert done.returncode
        assert "admission.requireGracePeriod needs Kubernetes 1.30" in done.stderr
        return
    install(world, values)

    def creating(**spec):
        cleaner = json.dumps(cleaner_manifest(**spec))
        return world.plane.kubectl("create", "--dry-run=server", "-f", "-", stdin=cleaner, check=False).stderr

    wait_for(lambda: "ValidatingAdmissionPolicy" in creating(), "the policy")
    assert creating(resourceDeleteConditions={"occurrences": 1}) == ""
