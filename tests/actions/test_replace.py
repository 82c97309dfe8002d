"""Tests a Transform of an immutable field, which deletes the object and creates it again."""

import base64
import json

import pytest

from cleaner.actions.immutable import FLUX_FORCE
from cleaner.api.catalog import REPORT, SECRET
from cleaner.api.names import KEEP
from cleaner.kube.source import objects
from cleaner.restore import backed_up_runs, restore
from cleaner.sandbox.processes import wait_for
from cleaner.scan import scan
from cleaner.validation import load_cleaner
from tests.support.build import by_name, manifest, pod_spec, states
from tests.support.proxy import Proxy, after, before, lose_answer, refuse
from tests.support.world import MINE

FORCE = {"action": "Transform", "patch": '{"data": {"a": "bmV3"}}', "forceReplace": True}
CREATE = r"POST .*/(configmaps|secrets)\?(?!.*dryRun)"
OLD, NEW = {"a": "b2xkLXZhbHVl"}, {"a": "bmV3"}


@pytest.fixture
def proxy(world):
    with Proxy(world.plane, world.folder) as proxy:
        yield proxy


def frozen(world, name="frozen", kind="ConfigMap", **more):
    return world.create(manifest(kind, name, **{"labels": MINE, "immutable": True, "data": OLD} | more))


def scanned(world, cleaner):
    return by_name(scan(load_cleaner(cleaner), world.cluster, world.now).report)


def test_immutable_field_fails_with_a_hint_unless_flux_forces_it(world):
    plain, forced = frozen(world), frozen(world, "forced", annotations={FLUX_FORCE: " Enabled"})
    cleaner = world.cleaner(**FORCE | {"forceReplace": False})
    assert "forceReplace" in scanned(world, cleaner)["frozen"].reason
    entries = by_name(world.run().report)
    assert (entries["frozen"].state, entries["forced"].state) == ("Failed", "Transformed")
    assert (entries["frozen"].code, entries["forced"].code) == ("Immutable", "Replaced")
    assert "data is immutable; set forceReplace" in entries["frozen"].reason
    assert world.get(plain) == plain
    assert world.get(forced)["data"] == NEW


def test_large_object_is_replaced_once_and_its_copy_is_removed(world):
    obj = frozen(world, data=OLD | {"bulk": "x" * 1_000_000})
    world.cleaner(**FORCE)
    assert states(world.run().report) == {"frozen": "Transformed"}
    replacement = world.get(obj)
    assert replacement["data"] == obj["data"] | NEW
    assert backed_up_runs(world.cluster, world.key) == []
    world.run()
    assert world.get(obj) == replacement


def test_replace_obeys_the_rules_of_a_deletion_and_a_scan_says_so(world):
    marked, owner = frozen(world, "marked", annotations={KEEP: "true"}), frozen(world, "owner")
    world.create(manifest("Secret", "precious", owners=[owner], annotations={KEEP: "true"}))
    finalized = frozen(world, "finalized", metadata={"finalizers": ["example.com/slow"]})
    cleaner = world.cleaner(**FORCE)
    for entries in (scanned(world, cleaner), by_name(world.run().report)):
        for name, cause in (("marked", KEEP), ("owner", "precious"), ("finalized", "example.com/slow")):
            assert (entries[name].state, cause in entries[name].reason) == ("Kept", True)
    assert all(map(world.exists, (marked, owner, finalized)))


def test_replace_that_no_scan_foresaw_obeys_them_too_and_backs_up_what_it_takes(world):
    kept, free = (world.create(manifest("Pod", name, labels=MINE, spec=pod_spec())) for name in ("kept", "free"))
    world.create(manifest("Secret", "precious", owners=[kept], annotations={KEEP: "true"}))
    world.create(manifest("Secret", "taken", owners=[free]))
    change = FORCE | {"patch": '{"spec": {"restartPolicy": "Never"}}'}
    world.cleaner(world.selector("Pod"), storeResourcePath=str(world.folder), **change)
    assert states(world.run().report) == {"kept": "Kept", "free": "Transformed"}
    assert world.exists(kept)
    assert {ref.name for ref in backed_up_runs(world.cluster, world.key)[0].refs} == {"free", "taken"}


@pytest.mark.parametrize("immutable", [True, False])
def test_invalid_result_deletes_nothing(world, immutable):
    obj = frozen(world, immutable=immutable)
    world.cleaner(**FORCE | {"patch": '{"data": {"this key is immutable": "1"}}'})
    entry = by_name(world.run().report)["frozen"]
    assert (entry.state, "dry run" in entry.reason) == ("Failed", immutable)
    assert world.exists(obj)


@pytest.mark.parametrize(("verbs", "data"), [(["delete"], OLD), (["create"], OLD), (["create", "delete"], NEW)])
def test_replace_needs_the_rights_to_create_and_delete_and_no_more(world, verbs, data):
    obj = frozen(world)
    account = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "update", *verbs]})
    world.cleaner(serviceAccountRef=account, **FORCE)
    world.run()
    assert world.get(obj)["data"] == data


def test_nothing_is_deleted_without_a_copy(world, proxy):
    obj = frozen(world)
    world.cleaner(**FORCE)
    proxy.on("POST .*/reports", refuse(403), skip=1)
    assert states(world.run(cluster=proxy.cluster).report) == {"frozen": "Failed"}
    assert world.exists(obj)


def test_original_is_put_back_when_its_replacement_is_refused(world, proxy):
    obj = frozen(world)
    world.cleaner(**FORCE)
    proxy.on(CREATE, refuse(403))
    entry = by_name(world.run(cluster=proxy.cluster).report)["frozen"]
    assert (entry.state, "put back" in entry.reason) == ("Failed", True)
    assert world.get(obj)["data"] == OLD


def test_secret_that_could_not_be_put_back_is_restored_and_no_report_ever_held_its_values(world, proxy):
    annotations = {"kapp.k14s.io/original": json.dumps({"data": OLD})}
    secret = frozen(world, kind="Secret", annotations=annotations)
    world.cleaner(world.selector("Secret"), **FORCE)
    proxy.on(CREATE, refuse(403), skip=1, times=2)
    entry = by_name(world.run(cluster=proxy.cluster).report)["frozen"]
    assert (entry.code, "cleaner restore" in entry.reason) == ("ReplaceLost", True)
    assert world.get(secret) is None
    entries = [e for report in objects(world.cluster, REPORT) for e in report["spec"].get("resourceInfo", ())]
    assert not any(OLD["a"] in f"{entry}{base64.b64decode(entry.get('fullResource', ''))}" for entry in entries)
    assert all(result.ok for result in restore(world.cluster, world.key, world.now))
    assert world.get(secret)["data"] == OLD
    assert annotations.items() <= world.get(secret)["metadata"]["annotations"].items()


def test_replaced_secret_leaves_no_copy_of_its_values(world):
    frozen(world, kind="Secret")
    world.cleaner(world.selector("Secret"), **FORCE)
    assert states(world.run().report) == {"frozen": "Transformed"}
    assert [secret["data"] for secret in objects(world.cluster, SECRET, world.name)] == [NEW]


@pytest.mark.parametrize("answer", [lambda exchange: exchange.real, lambda exchange: None], ids=["answered", "lost"])
def test_once_the_delete_is_sent_no_pause_stops_the_create(world, proxy, answer, monkeypatch):
    monkeypatch.setattr("cleaner.run.permit.FRESH_FOR", 0)
    obj, cleaner = frozen(world), world.cleaner(**FORCE)
    proxy.on("DELETE .*/frozen", after(lambda: world.patch(cleaner, {"spec": {"suspend": True}}), answer))
    proxy.on(CREATE, lose_answer)
    assert states(world.run(cluster=proxy.cluster).report) == {"frozen": "Transformed"}
    assert world.get(obj)["data"] == NEW


def test_run_killed_between_the_delete_and_the_create_can_be_restored(world, proxy):
    obj = frozen(world)
    world.cleaner(**FORCE)
    proxy.on("DELETE .*/frozen", after(lambda: run.child.kill()))
    run = world.start("run", world.name, kubeconfig=proxy.kubeconfig)
    run.child.wait()
    assert world.get(obj) is None
    world.run()
    assert [result.words for result in restore(world.cluster, world.key, world.now)] == ["created"]
    assert world.get(obj)["data"] == OLD


def test_object_that_someone_else_deleted_is_not_created_again(world, proxy):
    obj = frozen(world)
    world.cleaner(**FORCE)
    proxy.on("DELETE .*/frozen", before(lambda: world.remove(obj)))
    world.run(cluster=proxy.cluster)
    assert world.get(obj) is None


def test_job_is_replaced_although_its_selector_names_its_uid(workloads):
    job = workloads.job("job")
    patch = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "example.com/new"}]
    workloads.cleaner(workloads.selector("Job", group="batch"), **FORCE | {"patch": json.dumps(patch)})
    assert states(workloads.run().report) == {"job": "Transformed"}
    (pod,) = workloads.pods(workloads.get(job))
    assert pod["spec"]["containers"][0]["image"] == "example.com/new"


def test_service_passes_its_dry_run_and_keeps_its_node_port(world):
    spec = {"type": "NodePort", "ports": [{"port": 80}]}
    service = world.create(manifest("Service", "web", labels=MINE, spec=spec))
    world.cleaner(world.selector("Service"), **FORCE | {"patch": '{"spec": {"clusterIP": "10.96.0.77"}}'})
    assert states(world.run().report) == {"web": "Transformed"}
    spec = world.get(service)["spec"]
    assert (spec["clusterIP"], spec["ports"]) == ("10.96.0.77", service["spec"]["ports"])


def test_restore_undoes_a_replace_with_its_dependents_unless_the_replacement_is_kept(world):
    obj = frozen(world)
    child = world.create(manifest("ConfigMap", "child", owners=[obj]))
    world.cleaner(rollback={"storage": "Report"}, **FORCE)
    world.run()
    wait_for(lambda: world.get(child) is None)
    kept = world.annotate(obj, {KEEP: "true"})
    assert not restore(world.cluster, world.key, world.now)[0].ok
    assert world.exists(kept)
    world.annotate(obj, {KEEP: None})
    world.remove(child)
    assert all(result.ok for result in restore(world.cluster, world.key, world.now))
    assert world.get(obj)["data"] == OLD
    assert world.get(child)["metadata"]["ownerReferences"][0]["uid"] == world.get(obj)["metadata"]["uid"]
