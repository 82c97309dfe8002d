"""Tests the objects that Kubernetes' controllers delete with another object, though no ownerReference says so."""

import pytest

from cleaner import marking
from cleaner.api.names import KEEP
from cleaner.restore import backed_up_runs, restore
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import ALWAYS, CREATE_REPORT
from tests.faults.test_stale_guards import KEPT, codes
from tests.support.build import cleaner_manifest, manifest, scan_objects
from tests.support.proxy import after, refuse
from tests.support.world import MINE

ORPHAN = {"deleteOptions": {"propagationPolicy": "Orphan"}}
SUBSETS = [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 5432, "protocol": "TCP"}]}]
TOKEN = "kubernetes.io/service-account-token"
ACCOUNT = "kubernetes.io/service-account.name"


def service(world, name, labels=None, selector=None, **more):
    spec = {"ports": [{"port": 5432}], "selector": selector}
    return world.create(manifest("Service", name, labels=MINE | (labels or {}), spec=spec, **more))


def by_hand(world, name, **more):
    """A Service without a selector, and its Endpoints."""
    return service(world, name), world.create(manifest("Endpoints", name, subsets=SUBSETS, **more))


def generated(world, name, **more):
    made = service(world, name, selector={"app": name}, **more)
    return made, wait_for(lambda: world.get(manifest("Endpoints", name, namespace=world.name)), "its Endpoints")


def token(world, name, annotations=None):
    account = world.create(manifest("ServiceAccount", name, labels=MINE))
    secret = world.create(manifest("Secret", name, type=TOKEN, annotations={ACCOUNT: name} | (annotations or {})))
    return account, wait_for(lambda: (live := world.get(secret)).get("data") and live, "the token")


def restored(world):
    return {f"{one.ref.kind}/{one.ref.name}": one.code for one in restore(world.cluster, world.key, world.now)}


def test_kept_endpoints_hold_their_service_and_the_others_come_back_with_it(workload_scene, workloads):
    world, scene = workloads, workload_scene
    scene.wanted(by_hand(world, "kept", annotations=KEPT)[1])
    scene.wanted(world.annotate(generated(world, "kept-generated")[1], KEPT))
    late = scene.wanted(by_hand(world, "kept-late")[1])
    scene.on(CREATE_REPORT, after(lambda: world.annotate(late, KEPT)))
    (_, written), (_, made) = by_hand(world, "db"), generated(world, "web")
    (mirrored,) = world.dependents(written, "EndpointSlice")
    world.cleaner(world.selector("Service"), **scene.backup("folder"), **ORPHAN)
    scene.run()
    held = dict.fromkeys(["kept", "kept-generated", "kept-late"], "Dependent")
    assert codes(scene) == held | {"db": "Deleted", "web": "Deleted"}
    wait_for(lambda: not any(map(world.get, (written, made, mirrored))), "the Endpoints to go")
    assert restored(world) == dict.fromkeys(["Service/db", "Service/web", "Endpoints/db"], "Restored")
    assert world.get(written)["subsets"] == SUBSETS


def test_endpoints_that_cannot_be_listed_hold_their_service_under_orphan(workload_scene, workloads, hurried):
    workload_scene.wanted(by_hand(workloads, "db", annotations=KEPT)[1])
    workload_scene.on(r"GET .*/endpoints\?", refuse(500), times=ALWAYS)
    workloads.cleaner(workloads.selector("Service"), **ORPHAN)
    workload_scene.run()
    assert codes(workload_scene) == {"db": "ListFailed"}


def test_generated_endpoints_cost_one_read_by_name_and_need_no_rights(workload_scene, workloads):
    generated(workloads, "web")
    account = workloads.account({"apiGroups": [""], "resources": ["services"], "verbs": ["*"]})
    workloads.cleaner(workloads.selector("Service"), serviceAccountRef=account, **workload_scene.backup("rollback"))
    workload_scene.run()
    assert codes(workload_scene) == {"web": "Deleted"}
    _survey, last = [one.target for one in workload_scene.proxy.log if "/endpoints?" in one.target]
    assert "fieldSelector=metadata.name" in last
    assert not [one for one in workload_scene.proxy.log if "/endpoints/" in one.target]


def test_label_that_was_copied_from_a_service_no_longer_holds_it(workloads):
    """Once the selector is gone, the controller leaves the Endpoints as they are."""
    made, endpoints = generated(workloads, "web", labels=KEPT)
    workloads.patch(made, {"spec": {"selector": None}, "metadata": {"labels": {KEEP: None}}})
    workloads.dependents(endpoints, "EndpointSlice", 0)
    assert KEEP in workloads.get(endpoints)["metadata"]["labels"]
    by_hand(workloads, "labelled", labels=KEPT)
    workloads.cleaner(workloads.selector("Service"))
    found = {entry.resource.name: entry.code for entry in workloads.run().report.entries}
    assert found == {"web": "Deleted", "labelled": "Dependent"}


def test_keep_is_too_late_for_the_endpoints_of_a_terminating_service(world):
    held, endpoints = by_hand(world, "db")
    world.patch(held, {"metadata": {"finalizers": ["example.com/hold"]}})
    world.remove(held)
    with pytest.raises(marking.TooLate):
        marking.keep(world.cluster, world.kind_of(endpoints), world.name, "db", None, world.now)


def test_restore_does_not_replace_a_service_whose_endpoints_would_be_lost(world):
    service(world, "db")
    patch = '{"spec": {"clusterIP": "None", "clusterIPs": ["None"]}}'
    world.cleaner(
        world.selector("Service"), action="Transform", patch=patch, forceReplace=True, rollback={"storage": "Report"}
    )
    assert world.run().report.entries[0].code == "Replaced"
    endpoints = world.create(manifest("Endpoints", "db", subsets=SUBSETS))
    assert restored(world) == {"Service/db": "Failed"}
    world.remove(endpoints)
    assert restored(world) == {"Service/db": "Restored"}


def test_kept_token_holds_its_service_account_and_another_comes_back_with_it(workload_scene, workloads):
    world, scene = workloads, workload_scene
    scene.wanted(token(world, "kept", KEPT)[1])
    _, secret = token(world, "robot")
    scene.wanted(world.create(manifest("Secret", "no-token", annotations={ACCOUNT: "robot"} | KEPT)))
    world.cleaner(world.selector("ServiceAccount"), **scene.backup("folder"), **ORPHAN)
    scene.run()
    assert codes(scene) == {"kept": "Dependent", "robot": "Deleted"}
    assert len(backed_up_runs(world.cluster, world.key)[0].copies) == 2
    wait_for(lambda: not world.get(secret), "the token to go")
    assert restored(world) == {"ServiceAccount/robot": "Restored", "Secret/robot": "Restored"}
    wait_for(lambda: "token" in world.get(secret)["data"], "a new token")


def test_manifests_are_tied_too_within_their_namespace():
    objects = [
        manifest("Service", "db", namespace="a"),
        manifest("Endpoints", "db", namespace="a", annotations=KEPT),
        manifest("Service", "other", namespace="a"),
        manifest("Endpoints", "other", namespace="b", annotations=KEPT),
        manifest("ServiceAccount", "robot", namespace="a"),
        manifest("Secret", "key", namespace="a", type=TOKEN, annotations={ACCOUNT: "robot"} | KEPT),
    ]
    entries = scan_objects(cleaner_manifest({"kind": "Service"}, {"kind": "ServiceAccount"}), objects)
    assert {name: one.code for name, one in entries.items()} == {
        "db": "Dependent",
        "other": "Due",
        "robot": "Dependent",
    }
