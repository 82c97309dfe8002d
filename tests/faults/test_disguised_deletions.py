"""Tests the ways in which an object goes without a delete request of its own."""

from datetime import timedelta

import pytest

from cleaner.policy.trigger import Trigger
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import ALWAYS, CREATE_REPORT, UPDATE, UPDATE_REPORT
from tests.faults.test_stale_guards import KEPT, codes
from tests.support.build import NOW, claim_spec, manifest
from tests.support.proxy import after, lose_answer, refuse
from tests.support.world import MINE

NEVER = "example.com/never"
CLEAR = '{"metadata": {"finalizers": null}}'
CLAIMS = ["PersistentVolumeClaim"]


def stuck(world, obj, finalizers=(NEVER,)):
    created = world.create(obj | {"metadata": obj["metadata"] | {"labels": MINE, "finalizers": list(finalizers)}})
    world.remove(created)
    return created


def finalizer_cleaner(world, kind="ConfigMap", patch=CLEAR):
    selector = world.selector(kind, excludeDeleted=False, where="metadata.deletionTimestamp")
    world.cleaner(selector, action="Transform", patch=patch)


@pytest.mark.parametrize(
    "obj", [manifest("ConfigMap", "a"), manifest("PersistentVolumeClaim", "a", spec=claim_spec())], ids=["plain", "PVC"]
)
def test_taking_the_last_finalizer_off_a_terminating_object_is_a_deletion(scene, world, obj):
    created = stuck(world, obj)
    finalizer_cleaner(world, obj["kind"])
    assert scene.run().report.spec.summary.deleted == 1
    assert codes(scene) == {"a": "Deleted"} and world.get(created) is None


def test_taking_one_of_two_finalizers_off_is_a_transform(scene, world):
    created = stuck(world, manifest("ConfigMap", "a"), [NEVER, "example.com/other"])
    finalizer_cleaner(world, patch='{"metadata": {"finalizers": ["example.com/other"]}}')
    scene.run()
    assert codes(scene) == {"a": "Transformed"} and world.get(created)


@pytest.mark.parametrize("when", ["before", "in mid-run"])
@pytest.mark.parametrize(("marked", "code"), [("itself", "Marker"), ("Namespace", "Marker"), ("child", "Dependent")])
def test_keep_marker_holds_the_finalizers_of_a_terminating_object(scene, world, marked, code, when):
    created = stuck(world, manifest("ConfigMap", "a"))
    child = world.create(manifest("Secret", "child", owners=[created]))
    target = {"itself": created, "Namespace": manifest("Namespace", world.name), "child": child}[marked]
    finalizer_cleaner(world)
    if when == "before":
        world.annotate(target, KEPT)
    else:
        scene.on(CREATE_REPORT, after(lambda: world.annotate(target, KEPT)))
    scene.run()
    assert codes(scene) == {"a": code} and world.get(created) and world.exists(child)


def test_removal_of_a_finalizer_is_recorded_when_its_answer_is_lost(scene, world, hurried):
    stuck(world, manifest("ConfigMap", "a"))
    finalizer_cleaner(world)
    scene.on(UPDATE, lose_answer)
    scene.run()
    assert codes(scene) == {"a": "Deleted"}


def test_removal_of_a_finalizer_is_recorded_by_the_run_that_resumes(scene, world, hurried):
    stuck(world, manifest("ConfigMap", "a"))
    finalizer_cleaner(world)
    outage = scene.on(UPDATE_REPORT, refuse(503), times=ALWAYS)
    assert scene.run(trigger=Trigger(NOW), true=False).unfinished
    outage.times = 0
    scene.run(trigger=Trigger(NOW))
    assert codes(scene) == {"a": "Deleted"}


def test_owner_reference_to_nothing_is_a_deletion(scene, world):
    scene.kept()
    plain = world.config_map("plain")
    nobody = '{"apiVersion": "v1", "kind": "ConfigMap", "name": "nobody", "uid": "0"}'
    world.cleaner(action="Transform", patch=f'{{"metadata": {{"ownerReferences": [{nobody}]}}}}')
    scene.run()
    assert codes(scene) == {"kept": "Marker", "plain": "Transformed"}
    assert "lets Kubernetes delete it" in scene.entries()["plain"].reason
    wait_for(lambda: not world.get(plain))


def scale_to(world, replicas, **more):
    patch = f'{{"spec": {{"replicas": {replicas}}}}}'
    world.cleaner(world.selector("StatefulSet", group="apps"), action="Transform", patch=patch, **more)


def with_claims_deleted_on_scaling(workloads, name):
    created = workloads.stateful_set(name, 2)
    workloads.patch(created, {"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}})
    return [manifest(CLAIMS[0], f"data-{name}-{number}", namespace=workloads.name) for number in (0, 1)]


def test_scaling_down_is_held_by_the_claims_that_it_would_delete(workload_scene, workloads):
    with_claims_deleted_on_scaling(workloads, "deleting")
    workloads.stateful_set("retaining", 2)
    scale_to(workloads, 0)
    workload_scene.run()
    assert codes(workload_scene) == {"deleting": "Dependent", "retaining": "Transformed"}
    assert "allowProtectedKinds" in workload_scene.entries()["deleting"].reason


def test_scaling_down_deletes_allowed_claims_unless_one_that_would_go_is_kept(workload_scene, workloads):
    claims = {name: with_claims_deleted_on_scaling(workloads, name) for name in ("first", "last")}
    workload_scene.wanted(workloads.annotate(claims["first"][0], KEPT))
    workload_scene.on(CREATE_REPORT, after(lambda: workload_scene.wanted(workloads.annotate(claims["last"][1], KEPT))))
    going = workloads.get(claims["first"][1])
    scale_to(workloads, 1, allowProtectedKinds=CLAIMS)
    workload_scene.run()
    assert codes(workload_scene) == {"first": "Transformed", "last": "Dependent"}
    assert "data-first-1" in workload_scene.entries()["first"].reason
    wait_for(lambda: not workloads.exists(going), "Kubernetes to delete the PVC")


def test_entry_is_deleted_with_its_owner_only_if_it_really_goes(scene, world):
    policy = "cleaner.projectsveltos.io/propagation-policy"
    owners = {name: world.config_map(name) for name in ("owner", "second", "held")}
    owners["orphaning"] = world.config_map("orphaning", annotations={policy: "Orphan"})
    scene.wanted(world.create(manifest("Secret", "precious", annotations=KEPT, owners=[owners["held"]])))
    world.cleaner(resourceDeleteConditions={"duration": "1h"})
    scene.run()
    child = world.config_map("child", owners=[owners["owner"]])
    world.config_map("grandchild", owners=[child])
    world.config_map("of-both", owners=[owners["owner"], owners["second"]])
    scene.wanted(world.config_map("shared", owners=[owners["owner"], owners["held"]]))
    scene.wanted(world.config_map("orphan", owners=[owners["orphaning"]]))
    assert scene.run(after=timedelta(hours=1)).report.spec.summary.deleted == 6
    assert codes(scene) == (
        dict.fromkeys(["owner", "second", "orphaning"], "Deleted")
        | dict.fromkeys(["child", "grandchild", "of-both"], "WithOwner")
        | {"held": "Dependent", "shared": "Waiting", "orphan": "Waiting"}
    )


@pytest.mark.parametrize(
    ("options", "code"), [({"gracePeriodSeconds": 0}, "Waiting"), ({"propagationPolicy": "Background"}, "WithOwner")]
)
def test_pod_goes_with_its_job_only_under_a_propagation_policy(workload_scene, workloads, options, code):
    (pod,) = workloads.pods(workloads.job("job"))
    selectors = workloads.selector("Job", group="batch"), workloads.selector("Pod")
    workloads.cleaner(*selectors, deleteOptions=options, resourceDeleteConditions={"occurrences": 1})
    workload_scene.run()
    workloads.patch(pod, {"metadata": {"labels": MINE}})
    workload_scene.run()
    assert codes(workload_scene) == {"job": "Deleted", pod["metadata"]["name"]: code}
