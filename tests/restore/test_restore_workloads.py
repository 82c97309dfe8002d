"""Restoring while Kubernetes' own controllers and Helm are at work."""

from cleaner.restore import restore
from cleaner.sandbox.processes import wait_for
from tests.support.build import manifest, states
from tests.support.workloads import replicated


def delete_and_restore(world, selector, gone, **spec):
    world.cleaner(selector, storeResourcePath=str(world.folder), **spec)
    assert set(states(world.run().report).values()) == {"Deleted"}
    wait_for(gone, "the cascade")
    assert [result for result in restore(world.cluster, world.key, world.now) if not result.ok] == []


def test_a_deployment_serves_its_last_version_again_and_can_be_rolled_back(workloads):
    app = workloads.deployment("app")
    workloads.roll_out(app, "example.com/new")

    delete_and_restore(
        workloads,
        workloads.selector("Deployment", group="apps"),
        lambda: not workloads.listed("ReplicaSet") + workloads.listed("Pod"),
    )

    workloads.serving(app, "example.com/new")
    workloads.dependents(workloads.get(app), "ReplicaSet", 2)
    workloads.plane.kubectl("rollout", "undo", "deployment/app", "-n", workloads.name)
    workloads.serving(app, "example.com/app")


def test_a_stateful_set_gets_its_pods_again_on_the_pvcs_that_it_left(workloads):
    database = workloads.stateful_set("db", 2)
    claims = workloads.listed("PersistentVolumeClaim")

    delete_and_restore(
        workloads,
        workloads.selector("StatefulSet", group="apps"),
        lambda: not workloads.listed("Pod") + workloads.listed("ControllerRevision"),
    )

    pods = workloads.pods(workloads.get(database), 2)
    mounted = [pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"] for pod in pods]
    assert mounted == [claim["metadata"]["name"] for claim in claims if workloads.exists(claim)]


def test_a_namespace_comes_back_with_its_helm_release(workloads):
    app, namespace = replicated("Deployment", "app"), manifest("Namespace", workloads.name)
    for version in "12":
        workloads.release("shop", app, manifest("ConfigMap", "settings", data={"version": version}))
    workloads.serving(app, "example.com/app")

    delete_and_restore(
        workloads,
        {"kind": "Namespace", "fieldSelector": f"metadata.name={workloads.name}"},
        lambda: not workloads.get(namespace),
        allowProtectedKinds=["Namespace"],
    )

    assert workloads.revisions("shop") == {1: "superseded", 2: "deployed"}
    assert workloads.get(manifest("ConfigMap", "settings", namespace=workloads.name))["data"] == {"version": "2"}
    workloads.serving(app, "example.com/app")
    workloads.helm("uninstall", "shop")
    wait_for(lambda: not workloads.listed("Deployment") + workloads.listed("Pod"), "Helm to remove what came back")
