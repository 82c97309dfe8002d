"""A restore brings back all that a deletion took, or says what it did not."""

import shutil
from dataclasses import replace
from datetime import timedelta

import pytest

from cleaner.api.objects import meta_of
from cleaner.api.times import utc_now
from cleaner.policy.cascade import Fallout
from cleaner.policy.decision import Decision
from cleaner.policy.history import Candidate
from cleaner.policy.judge import DUE
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason
from cleaner.restore import backed_up_runs, restore
from cleaner.restore.results import headline, the_rest
from cleaner.sandbox.processes import wait_for
from cleaner.store.backup import Backups
from cleaner.store.backup.allowed_places import AllowedPlaces
from cleaner.validation import load_cleaner
from tests.support.build import manifest, states

HELD = {"metadata": {"finalizers": ["example.com/hold"]}}
RELEASED = {"metadata": {"finalizers": None}}
PULL = [{"name": "registry"}]


def codes(world, **which):
    return {result.ref.name: result.code for result in restore(world.cluster, world.key, world.now, **which)}


def default_account(world):
    return wait_for(lambda: world.get(manifest("ServiceAccount", "default", namespace=world.name)))


def namespace_cleaner(world):
    selector = {"kind": "Namespace", "namespace": world.name, "excludeDeleted": False}
    world.cleaner(selector, allowProtectedKinds=["Namespace"], storeResourcePath=str(world.folder))


def test_namespace_that_stayed_terminating_comes_back_whole_one_object_first_and_says_when_it_cannot(world):
    """One test, since each deletion of a Namespace takes its controller five seconds."""
    namespace = world.patch(manifest("Namespace", world.name), HELD)
    account = world.patch(default_account(world), {"imagePullSecrets": PULL})
    one, two = world.config_map("one"), world.config_map("two", data={"a": "1"})
    namespace_cleaner(world)
    world.run()
    wait_for(lambda: not any(map(world.get, (one, two, account))), "the Namespace to be emptied")
    assert states(world.run().report) == {world.name: "Deleted"}
    world.patch(namespace, RELEASED)
    wait_for(lambda: not world.get(namespace), "the Namespace to go")

    later_runs = shutil.copytree(world.folder / world.name, world.folder / "expired" / world.name)
    shutil.rmtree(min(later_runs.glob("_runs/*")))
    assert codes(world, source=str(later_runs.parent), dry_run=True) == {world.name: "Partly"}

    assert codes(world, only=["cm/one"]) == {world.name: "Restored", "one": "Restored"}
    world.patch(default_account(world), {"imagePullSecrets": [{"name": "added-since"}]})
    assert codes(world) == dict.fromkeys([world.name, "default", "one", "two"], "Restored")
    assert world.get(two)["data"] == {"a": "1"}
    assert world.get(account)["imagePullSecrets"] == [{"name": "added-since"}, *PULL]

    done = world.cli("restore", world.name, "--from", later_runs.parent)
    assert (done.returncode, done.stderr) == (1, "error: 1 object could be restored only in part\n")
    assert "only partly restored" in done.stdout


def test_default_account_that_someone_has_set_up_anew_is_left_alone(world):
    old = world.patch(default_account(world), {"imagePullSecrets": PULL})
    world.cleaner({"kind": "ServiceAccount", "namespace": world.name}, storeResourcePath=str(world.folder))
    world.run()
    theirs = world.patch(default_account(world), {"automountServiceAccountToken": False})
    assert (codes(world), world.get(old)) == ({"default": "Failed"}, theirs)
    world.patch(old, {"automountServiceAccountToken": None})
    assert (codes(world), world.get(old)["imagePullSecrets"]) == ({"default": "Restored"}, PULL)


def test_object_that_is_left_out_is_not_counted_as_restored(world):
    spec = {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]}}}
    schedule = {"schedule": "@yearly", "jobTemplate": {"spec": spec}}
    cron = world.create(manifest("CronJob", "cron", "batch/v1", spec=schedule))
    job = manifest("Job", "job", "batch/v1", owners=[cron], spec=spec)
    job["metadata"]["ownerReferences"][0]["controller"] = True
    world.create(job)
    world.cleaner({"group": "batch", "kind": "CronJob", "namespace": world.name}, storeResourcePath=str(world.folder))
    world.run()
    results = restore(world.cluster, world.key, world.now)
    assert (headline(results), the_rest(results)) == ("1 of 2 objects restored", "1 left out")


@pytest.fixture(params=["folder", "rollback"])
def backup(request, world):
    return (
        {"rollback": {"storage": "Report"}} if request.param == "rollback" else {"storeResourcePath": str(world.folder)}
    )


def backups_of(world, **spec):
    """The backup stage alone, for a test that plays the rest of the run."""
    cleaner, time = load_cleaner(world.cleaner(**spec)), utc_now().replace(microsecond=0)
    return Backups(cleaner, time, world.cluster, world.cluster, AllowedPlaces())


def due(world, obj, *taken, wanted=None):
    match = Match(world.kind_of(obj), meta_of(obj), obj=obj, wanted=wanted)
    return Decision(Candidate(match, world.now, 1), DUE, Fallout(taken=tuple(map(meta_of, taken))))


def finish(world, backups, decision, code):
    assert backups.finish([replace(decision, reason=Reason(code, ""))], world.now + timedelta(seconds=1)) == []


def test_object_that_a_transform_deleted_is_created_again(world, backup):
    stuck = world.patch(world.config_map("stuck", data={"a": "1"}), HELD)
    world.remove(stuck)
    backups = backups_of(world, action="Transform", patch='{"metadata": {"finalizers": null}}', **backup)
    decision = due(world, world.get(stuck), wanted=stuck | {"metadata": stuck["metadata"] | {"finalizers": []}})
    backups.store([decision])
    world.patch(stuck, RELEASED)
    finish(world, backups, decision, "Deleted")
    assert codes(world) == {"stuck": "Restored"}
    assert world.get(stuck)["data"] == {"a": "1"}


@pytest.mark.parametrize("killed", [False, True])
def test_dependents_that_changed_before_the_delete_are_stored_as_they_were_last(world, backup, killed):
    owner, left, stays, came = map(world.config_map, ("owner", "left", "stays", "came"))
    backups = backups_of(world, **backup)
    backups.store([due(world, owner, left, stays)])
    decision = backups.store_one(due(world, owner, stays, came))
    if not killed:
        finish(world, backups, decision, "Deleted")
    (run,) = backed_up_runs(world.cluster, world.key)
    assert {ref.name for ref in run.refs} == {"owner", "stays", "came"}


def test_pvc_that_a_scale_down_took_is_back_before_its_stateful_set_is_scaled_up(workloads):
    world = workloads
    policy = {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}
    database = world.patch(world.stateful_set("db", 1, when_deleted="Delete"), {"spec": policy})
    claim = world.annotate(*world.listed("PersistentVolumeClaim"), {"mine": "yes"})
    backups = backups_of(world, action="Transform", patch='{"spec": {"replicas": 0}}', rollback={"storage": "Report"})
    decision = due(world, database, claim, wanted=database | {"spec": database["spec"] | {"replicas": 0}})
    backups.store([decision])
    world.patch(database, {"spec": {"replicas": 0}})
    finish(world, backups, decision, "Transformed")
    wait_for(lambda: not world.get(claim), "the PVC to go")

    assert list(codes(world).items()) == [("data-db-0", "Restored"), ("db", "Restored")]
    assert world.get(claim)["metadata"]["annotations"]["mine"] == "yes"
    world.pods(database)


def test_pvc_that_went_with_its_stateful_set_is_back_first_and_owned_again(workloads):
    world = workloads
    database = world.stateful_set("db", 1, when_deleted="Delete")
    world.annotate(*world.listed("PersistentVolumeClaim"), {"mine": "yes"})
    world.cleaner(
        world.selector("StatefulSet", group="apps"),
        allowProtectedKinds=["PersistentVolumeClaim"],
        rollback={"storage": "Report"},
    )
    assert states(world.run().report) == {"db": "Deleted"}
    assert list(codes(world).items())[:2] == [("data-db-0", "Restored"), ("db", "Restored")]
    (claim,) = world.dependents(world.get(database), "PersistentVolumeClaim")
    assert claim["metadata"]["annotations"]["mine"] == "yes"
