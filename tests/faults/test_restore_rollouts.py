"""A backup leaves out only the ReplicaSet that the restored Deployment will make again."""

from cleaner.restore import backed_up_runs, restore
from cleaner.sandbox.processes import wait_for
from tests.support.build import states

ROLLBACK = {"rollback": {"storage": "Report"}}
OLD, NEW = "example.com/app", "example.com/broken"


def observed(world, app):
    wait_for(lambda: (live := world.get(app))["status"].get("observedGeneration") == live["metadata"]["generation"])


def in_mid_rollout(world, name):
    """No Pod becomes ready here, so both ReplicaSets keep their replica."""
    app = world.deployment(name)
    world.patch(app, {"spec": {"template": {"spec": {"containers": [{"name": "main", "image": NEW}]}}}})
    wait_for(lambda: world.get(app)["status"].get("replicas") == 2, "both ReplicaSets to have a Pod")
    return app


def image(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]["image"]


def revisions(world, app):
    found = world.dependents(world.get(app), "ReplicaSet", 2)
    return {image(one): one["metadata"]["annotations"]["deployment.kubernetes.io/revision"] for one in found}


def test_stuck_rollout_can_be_undone_and_a_paused_deployment_has_its_pods_after_a_restore(workloads):
    world = workloads
    stuck, paused = in_mid_rollout(world, "stuck"), world.deployment("paused")
    observed(world, world.patch(paused, {"spec": {"paused": True}}))
    world.cleaner(world.selector("Deployment", group="apps"), **ROLLBACK)
    assert states(world.run().report) == {"stuck": "Deleted", "paused": "Deleted"}
    (run,) = backed_up_runs(world.cluster, world.key)
    assert [image(run.load(copy)) for copy in run.copies if not copy.matched] == [OLD, OLD]
    wait_for(lambda: not world.listed("ReplicaSet") + world.listed("Pod"), "the cascade")

    assert {result.code for result in restore(world.cluster, world.key, world.now)} == {"Restored"}
    world.pods(world.get(paused))
    wait_for(lambda: revisions(world, stuck) == {OLD: "1", NEW: "2"}, "the revisions to be numbered")
    world.plane.kubectl("rollout", "undo", "deployment/stuck", "-n", world.name)
    assert image(world.get(stuck)) == OLD


def test_history_that_the_account_may_not_read_is_not_dropped(workloads):
    world = workloads
    in_mid_rollout(world, "stuck")
    observed(world, world.deployment("plain"))
    account = world.account({"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["*"]})
    world.cleaner(world.selector("Deployment", group="apps"), serviceAccountRef=account, **ROLLBACK)
    found = {entry.resource.name: entry.code for entry in world.run().report.entries}
    assert found == {"stuck": "BackupFailed", "plain": "Deleted"}
