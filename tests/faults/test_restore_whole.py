"""A restore brings back all that a deletion took, or says what it did not."""

import shutil

from cleaner.restore import restore
from cleaner.restore.results import headline, the_rest
from cleaner.sandbox.processes import wait_for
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
