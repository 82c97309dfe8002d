"""Restores objects that went without a delete request of their own, and owners whose dependents changed in mid-run."""

from datetime import timedelta

import pytest

from cleaner.restore import backed_up_runs
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import ALWAYS, DELETE, UPDATE_REPORT
from tests.faults.test_disguised_deletions import CLAIMS, CLEAR, NEVER, scale_to, stuck
from tests.faults.test_restore_whole import codes
from tests.faults.test_stale_guards import codes as reported
from tests.support.build import claim_spec, manifest
from tests.support.proxy import after, before, refuse

ROLLBACK = {"rollback": {"storage": "Report"}}
PLACES = ["folder", "rollback"]


def backed_up(world):
    (run,) = backed_up_runs(world.cluster, world.key)
    return {copy.resource.name: copy.state for copy in run.copies}


def gone(world, *objects):
    wait_for(lambda: not any(map(world.get, objects)), "Kubernetes to delete them")


def owners(world, obj):
    return [owner["uid"] for owner in world.get(obj)["metadata"].get("ownerReferences", ())]


def uid(world, obj):
    return world.get(obj)["metadata"]["uid"]


def transform_terminating(world, patch, **backup):
    selector = world.selector(excludeDeleted=False, where="metadata.deletionTimestamp")
    world.cleaner(selector, action="Transform", patch=patch, **backup)


@pytest.mark.parametrize("place", PLACES)
def test_object_that_a_transform_deleted_is_created_again_with_its_dependents(scene, world, place):
    owner = stuck(world, manifest("ConfigMap", "owner", data={"a": "1"}))
    child = world.create(manifest("ConfigMap", "child", owners=[owner]))
    transform_terminating(world, CLEAR, **scene.backup(place))
    scene.run()
    gone(world, owner, child)
    assert backed_up(world) == {"owner": "Deleted", "child": "Deleted"}
    for _ in range(2):
        assert codes(world) == {"owner": "Restored", "child": "Restored"}
    assert (world.get(owner)["data"], owners(world, child)) == ({"a": "1"}, [uid(world, owner)])


def test_dependent_is_not_called_deleted_while_another_finalizer_holds_its_owner(world):
    owner = stuck(world, manifest("ConfigMap", "owner"), [NEVER, "example.com/other"])
    world.create(manifest("ConfigMap", "child", owners=[owner]))
    transform_terminating(world, '{"metadata": {"finalizers": ["example.com/other"]}}', **ROLLBACK)
    world.run()
    assert backed_up(world) == {"owner": "Transformed", "child": "Due"}


@pytest.mark.parametrize("place", PLACES)
def test_entry_that_went_with_its_owner_comes_back_with_it_or_alone(scene, world, place):
    owner = world.config_map("owner")
    world.cleaner(resourceDeleteConditions={"duration": "1h"}, **scene.backup(place))
    scene.run()
    child = world.config_map("child", owners=[owner])
    grandchild = world.create(manifest("ConfigMap", "grandchild", owners=[child]))
    scene.run(after=timedelta(hours=1))
    assert reported(scene) == {"owner": "Deleted", "child": "WithOwner"}
    gone(world, child, grandchild)

    assert codes(world, only=["cm/child"]) == {"child": "Restored", "grandchild": "Restored"}
    assert (world.get(owner), owners(world, child)) == (None, [])
    assert codes(world) == dict.fromkeys(["owner", "child", "grandchild"], "Restored")
    assert (owners(world, child), owners(world, grandchild)) == ([uid(world, owner)], [uid(world, child)])


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("place", PLACES)
def test_dependents_come_back_as_they_were_just_before_the_delete(scene, world, hurried, place, finished):
    owner = world.config_map("owner")
    edited, removed = (world.create(manifest("ConfigMap", name, owners=[owner])) for name in ("edited", "removed"))
    world.cleaner(**scene.backup(place))

    def change():
        world.patch(edited, {"data": {"n": "newer"}})
        world.remove(removed)
        world.create(manifest("ConfigMap", "late", owners=[owner]))

    scene.on(DELETE, before(change, refuse(503)))
    if not finished:
        scene.on(UPDATE_REPORT, refuse(503), times=ALWAYS)
    scene.run(true=finished)
    gone(world, owner, edited)
    assert codes(world) == dict.fromkeys(["owner", "edited", "late"], "Restored")
    assert (world.get(edited)["data"], world.get(removed)) == ({"n": "newer"}, None)


def test_dependents_stay_in_the_backup_when_the_answer_to_the_delete_is_lost(scene, world, hurried):
    child = world.create(manifest("ConfigMap", "child", owners=[world.config_map("owner")]))
    world.cleaner(**scene.backup("folder"))
    scene.on(DELETE, after(lambda: gone(world, child), lambda exchange: None))
    scene.run()
    assert codes(world) == {"owner": "Restored", "child": "Restored"}


@pytest.fixture
def database(workloads):
    policy = {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}
    return workloads.patch(workloads.stateful_set("db", 1), {"spec": policy})


def scaled_down(world):
    """Gives the PVC that goes."""
    claim = world.annotate(manifest(CLAIMS[0], "data-db-0", namespace=world.name), {"mine": "yes"})
    scale_to(world, 0, allowProtectedKinds=CLAIMS, **ROLLBACK)
    assert world.run().report.entries[0].code == "Transformed"
    return claim


def test_pvc_that_a_scale_down_took_is_back_before_its_stateful_set_is_scaled_up(workloads, database):
    world = workloads
    world.create(manifest(CLAIMS[0], "data-db-7", spec=claim_spec()))  # It has no Pod, so the controller leaves it.
    claim = scaled_down(world)
    gone(world, claim)
    assert backed_up(world) == {"db": "Transformed", "data-db-0": "Deleted", "data-db-7": "Due"}
    assert list(codes(world).items()) == [("data-db-0", "Restored"), ("data-db-7", "Untouched"), ("db", "Restored")]
    world.pods(database)
    assert world.get(claim)["metadata"]["annotations"]["mine"] == "yes"


def test_pvc_is_saved_if_its_pod_is_still_terminating(workloads, database, monkeypatch):
    world = workloads
    monkeypatch.setattr("cleaner.restore.restorer.PATIENCE", 0)
    pod = world.patch(*world.pods(database), {"metadata": {"finalizers": [NEVER]}})
    claim = scaled_down(world)
    wait_for(lambda: world.get(pod)["metadata"].get("deletionTimestamp") and owners(world, claim))
    assert codes(world) == {"data-db-0": "Restored", "db": "Restored"}
    assert owners(world, claim) == []


def test_stateful_set_is_not_scaled_up_while_its_pvc_cannot_be_restored(workloads, database, monkeypatch):
    world = workloads
    monkeypatch.setattr("cleaner.restore.restorer.PATIENCE", 0)
    world.patch(*world.listed(CLAIMS[0]), {"metadata": {"finalizers": [NEVER]}})
    claim = scaled_down(world)
    wait_for(lambda: world.get(claim)["metadata"].get("deletionTimestamp"))
    assert codes(world) == {"data-db-0": "Failed", "db": "Failed"}
    world.patch(claim, {"metadata": {"finalizers": None}})
    gone(world, claim)
    assert codes(world) == {"data-db-0": "Restored", "db": "Restored"}
    assert world.get(claim)["metadata"]["annotations"]["mine"] == "yes"
