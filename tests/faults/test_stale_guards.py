"""Tests changes to other objects between the judging of an object and its delete. No precondition can catch these."""

import itertools

import pytest

from cleaner.api.names import KEEP
from cleaner.policy import cascade
from cleaner.sandbox.processes import wait_for
from cleaner.selection import recheck
from tests.faults.scene import ALWAYS, CREATE_REPORT, DELETE
from tests.support.build import claim_spec, crd_manifest, manifest, pod_spec
from tests.support.proxy import after, before, refuse
from tests.support.world import MINE

KEPT = {KEEP: "true"}
LIST_SECRETS = r"GET .*/secrets\?"


def once_judged(scene, change):
    """Makes the change when the run has read and judged everything, and has deleted nothing."""
    scene.on(CREATE_REPORT, after(change))


def codes(scene):
    return {name: entry.code for name, entry in scene.entries().items()}


@pytest.fixture
def users_always_old(monkeypatch):
    monkeypatch.setattr(recheck, "USERS_FRESH_FOR", 0)
    monkeypatch.setattr(recheck, "USERS_FRESH_FACTOR", 0)


@pytest.mark.parametrize("read", ["by list", "by name"])
@pytest.mark.parametrize("marked", ["child", "grandchild"])
def test_marker_put_on_a_dependent_in_mid_run_holds_its_owner(scene, world, monkeypatch, marked, read):
    monkeypatch.setattr(cascade, "LISTED_FOR_EACH", 0 if read == "by name" else 50)
    owner = scene.wanted(world.config_map("owner"))
    family = {"child": world.create(manifest("Secret", "child", owners=[owner]))}
    family["grandchild"] = world.create(manifest("ServiceAccount", "grandchild", owners=[family["child"]]))
    world.cleaner()
    once_judged(scene, lambda: scene.wanted(world.annotate(family[marked], KEPT)))
    scene.run()
    assert codes(scene) == {"owner": "Dependent"} and marked in scene.entries()["owner"].reason
    assert bool(scene.proxy.seen(LIST_SECRETS + ".*metadata.name=child")) == (read == "by name")


def test_dependents_are_read_again_before_each_attempt(scene, world, hurried):
    owner = scene.wanted(world.config_map("owner"))
    child = world.create(manifest("Secret", "child", owners=[owner]))
    world.cleaner()
    scene.on(DELETE, before(lambda: scene.wanted(world.annotate(child, KEPT)), refuse(429)))
    scene.run()
    assert codes(scene) == {"owner": "Dependent"}


def test_kept_dependent_that_loses_its_other_owners_reference_holds_its_last_owner(scene, world):
    owner, other = scene.wanted(world.config_map("owner")), world.create(manifest("ConfigMap", "other"))
    child = scene.wanted(world.create(manifest("Secret", "child", annotations=KEPT, owners=[owner, other])))
    world.cleaner()
    once_judged(scene, lambda: world.patch(child, [{"op": "remove", "path": "/metadata/ownerReferences/1"}]))
    scene.run()
    assert codes(scene) == {"owner": "Dependent"}


def test_marker_put_on_the_namespace_of_a_dependent_holds_its_cluster_scoped_owner(scene, world):
    owner = manifest("ClusterRole", world.name, "rbac.authorization.k8s.io/v1", labels={"run": world.name})
    scene.wanted(world.create(manifest("Secret", "child", owners=[scene.wanted(world.create(owner))])))
    world.cleaner({"group": "rbac.authorization.k8s.io", "kind": "ClusterRole", "labelSelector": f"run={world.name}"})
    once_judged(scene, lambda: world.annotate(manifest("Namespace", world.name), KEPT))
    scene.run()
    assert codes(scene) == {world.name: "Dependent"}


@pytest.mark.parametrize(("status", "code"), [(503, "ListFailed"), (403, "Unchecked")])
def test_dependent_that_cannot_be_read_again_holds_its_owner(scene, world, hurried, status, code):
    scene.wanted(world.create(manifest("Secret", "child", owners=[scene.wanted(world.config_map("owner"))])))
    world.cleaner()
    scene.on(LIST_SECRETS, refuse(status), skip=1, times=ALWAYS)
    scene.run()
    assert codes(scene) == {"owner": code}


@pytest.mark.parametrize(
    "arrival",
    [manifest("Secret", "new", annotations=KEPT), manifest("PersistentVolumeClaim", "new", spec=claim_spec())],
    ids=["kept", "protected"],
)
def test_object_made_in_a_namespace_in_mid_run_holds_it(scene, world, arrival):
    scene.wanted(world.patch(manifest("Namespace", world.name), {"metadata": {"labels": {"run": world.name}}}))
    world.cleaner({"kind": "Namespace", "labelSelector": f"run={world.name}"}, allowProtectedKinds=["Namespace"])
    once_judged(scene, lambda: scene.wanted(world.create(arrival)))
    scene.run()
    assert codes(scene) == {world.name: "Dependent"} and "/new" in scene.entries()[world.name].reason


def test_kept_object_made_in_mid_run_holds_its_crd(scene, world):
    group = f"{world.name}.example.com"
    crd = scene.wanted(world.create(crd_manifest(group, "Widget")))
    wait_for(lambda: world.cluster.catalog().get(group, "Widget"))
    selector = {"group": "apiextensions.k8s.io", "kind": crd["kind"], "fieldSelector": f"metadata.name=widgets.{group}"}
    world.cleaner(selector, allowProtectedKinds=[crd["kind"]])
    once_judged(scene, lambda: scene.wanted(world.create(manifest("Widget", "new", f"{group}/v1", annotations=KEPT))))
    scene.run()
    assert list(codes(scene).values()) == ["Dependent"]


def test_dependents_that_changed_or_came_in_mid_run_are_backed_up_as_they_are_then(scene, world):
    owner = world.config_map("owner")
    child = world.create(manifest("ConfigMap", "child", owners=[owner], data={"n": "old"}))
    world.cleaner(**scene.backup("folder"))

    def change():
        world.patch(child, {"data": {"n": "newer"}})
        world.create(manifest("ConfigMap", "late", owners=[owner]))

    once_judged(scene, change)
    scene.run()
    copies = {path.stem: path.read_text() for path in scene.backup_folder.glob("*/_runs/**/ConfigMap/*.yaml")}
    assert codes(scene) == {"owner": "Deleted"} and "late" in copies and "newer" in copies["child"]


def test_busy_dependent_does_not_hold_its_owner(scene, world):
    child, beats = world.create(manifest("Secret", "child", owners=[world.config_map("owner")])), itertools.count()
    world.cleaner(**scene.backup("folder"))
    scene.on(LIST_SECRETS, before(lambda: world.annotate(child, {"beat": str(next(beats))})), times=ALWAYS)
    scene.run()
    assert codes(scene) == {"owner": "Deleted"}


def test_delete_with_no_dependents_reads_no_other_object(scene, world):
    for name in "abc":
        world.config_map(name)
    world.cleaner()
    scene.run()
    (saved,) = scene.proxy.seen(CREATE_REPORT)
    reads = {repr(one) for one in scene.proxy.seen("GET") if one.arrived > saved.answered}
    assert [read for read in reads if "projectsveltos" not in read and read.count("/") > 4] == []


def test_object_that_comes_into_use_in_mid_run_stays_and_starts_again(scene, world, users_always_old):
    scene.wanted(world.config_map("used"))
    world.config_map("waste")
    world.cleaner(world.selector(unused=True))
    spec = pod_spec(volumes=[{"name": "v", "configMap": {"name": "used"}}])
    once_judged(scene, lambda: world.create(manifest("Pod", "new", spec=spec)))
    scene.run()
    assert codes(scene) == {"used": "Changed", "waste": "Deleted"}


def test_claim_that_is_mounted_in_mid_run_stays(scene, world, users_always_old):
    scene.wanted(world.create(manifest("PersistentVolumeClaim", "data", labels=MINE, spec=claim_spec())))
    selector = world.selector("PersistentVolumeClaim", where="_context.pvc_is_not_mounted")
    world.cleaner(selector, allowProtectedKinds=["PersistentVolumeClaim"])
    spec = pod_spec(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])
    once_judged(scene, lambda: world.create(manifest("Pod", "new", spec=spec)))
    scene.run()
    assert codes(scene) == {"data": "Changed"}


@pytest.mark.parametrize(("status", "code"), [(503, "RuleFailed"), (401, "Stopped")])
def test_users_that_cannot_be_read_again_hold_the_object(scene, world, users_always_old, hurried, status, code):
    scene.wanted(world.config_map("a"))
    world.cleaner(world.selector(unused=True))
    once_judged(scene, lambda: scene.on(r"GET /api/v1/pods\?", refuse(status), times=ALWAYS))
    assert scene.run().failure
    assert codes(scene) == {"a": code}


def test_fresh_users_are_not_read_again(scene, world, monkeypatch):
    monkeypatch.setattr(recheck, "USERS_FRESH_FOR", ALWAYS)
    world.config_map("a")
    world.cleaner(world.selector(unused=True))
    assert scene.run().report.spec.summary.deleted == 1
    assert len(scene.proxy.seen(r"GET /api/v1/pods\?")) == 1


LOSSES = {
    "deleted": lambda world, obj: world.remove(obj),
    "relabelled": lambda world, obj: world.patch(obj, {"metadata": {"labels": {"test": None}}}),
    "moved to another group": lambda world, obj: world.patch(obj, {"data": {"app": "other"}}),
    "terminating": lambda world, obj: world.patch(obj, {"metadata": {"finalizers": ["a.io/b"]}}) and world.remove(obj),
}


@pytest.mark.parametrize(("loss", "by_name"), [*((loss, 10) for loss in LOSSES), ("deleted", 0)])
def test_loss_of_the_newest_in_mid_run_holds_the_rest_of_its_group(scene, world, in_turn, monkeypatch, loss, by_name):
    monkeypatch.setattr(recheck, "READ_BY_NAME", by_name)
    made = {name: world.config_map(name, data={"app": name[0]}) for name in ("a1", "a2", "a3", "b1", "b2")}
    scene.wanted(made["a2"])
    world.cleaner(world.selector(keepNewest={"count": 1, "groupBy": "data.app"}))
    scene.on(DELETE, after(lambda: (LOSSES[loss](world, made["a3"]), world.annotate(made["b2"], {"harmless": "x"}))))
    scene.run()
    assert codes(scene) == {"a1": "Deleted", "a2": "NewestGone", "b1": "Deleted"}


def test_object_that_another_selector_matches_too_goes_without_the_newest(scene, world, in_turn):
    made = [world.config_map(name) for name in ("a1", "a2")]
    world.cleaner(world.selector(keepNewest={"count": 1}), world.selector(fieldSelector="metadata.name=a1"))
    once_judged(scene, lambda: world.remove(made[1]))
    scene.run()
    assert codes(scene) == {"a1": "Deleted"}


def test_lost_answer_does_not_hide_what_went_with_the_owner(scene, world, hurried):
    child = world.config_map("child", owners=[world.config_map("owner")], data={"ttl": "?"})
    world.cleaner(world.selector(where="duration(data.ttl || '1h') > `0`"))
    scene.on(DELETE, after(lambda: wait_for(lambda: not world.get(child)), lambda exchange: None))
    scene.run()
    assert codes(scene) == {"owner": "Deleted", "child": "WithOwner"}
