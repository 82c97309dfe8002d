"""Tests cascading deletions against the real garbage collector."""

import pytest

from cleaner.api.names import KEEP, PROPAGATION_POLICY
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.sandbox.processes import wait_for
from cleaner.scan import scan
from cleaner.validation import load_cleaner
from tests.support.build import by_name, claim_spec, crd_manifest, manifest, pod_spec, states

KEPT = {KEEP: "true"}
CLAIMS = ["PersistentVolumeClaim"]
MINE = {"test": "mine"}


def held_by(world, name, obj):
    entry = by_name(world.run().report)[name]
    return entry.state == "Kept" and obj["metadata"]["name"] in entry.reason and world.exists(obj)


def volume_of(claim, policy, marker=None):
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/tmp/data"}}
    spec["claimRef"] = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
    spec["persistentVolumeReclaimPolicy"] = policy
    return manifest("PersistentVolume", claim["spec"]["volumeName"], annotations=marker, spec=spec)


def test_a_kept_grandchild_of_another_kind_keeps_the_owner_in_a_scan_too(world):
    owner = world.config_map("owner")
    child = world.create(manifest("Secret", "child", owners=[owner]))
    grandchild = world.create(manifest("ServiceAccount", "precious", owners=[child], annotations=KEPT))
    cleaner = world.cleaner()
    assert states(scan(load_cleaner(cleaner), world.cluster, world.now).report) == {"owner": "Kept"}
    assert held_by(world, "owner", grandchild)
    world.annotate(grandchild, {KEEP: None})
    assert states(world.run().report) == {"owner": "Deleted"}
    wait_for(lambda: not world.exists(grandchild))


@pytest.mark.parametrize("by_annotation", [True, False])
def test_an_orphan_delete_takes_no_child(world, by_annotation):
    owner = world.config_map("owner", annotations={PROPAGATION_POLICY: "orphan"} if by_annotation else None)
    child = world.create(manifest("Secret", "child", owners=[owner], annotations=KEPT))
    world.cleaner(deleteOptions={"propagationPolicy": "Background" if by_annotation else "Orphan"})
    assert states(world.run().report) == {"owner": "Deleted"}
    wait_for(lambda: world.get(owner) is None)
    assert "ownerReferences" not in world.get(child)["metadata"]


def test_another_owner_spares_the_child_unless_it_is_due_or_terminating(world):
    first, second = world.config_map("first"), world.config_map("second", metadata={"finalizers": ["a.b/c"]})
    child = world.create(manifest("Secret", "child", owners=[first, second], annotations=KEPT))
    world.cleaner()
    assert states(world.run().report) == {"first": "Kept", "second": "Kept"}
    third = world.create(manifest("Secret", "third"))
    world.remove(second)
    assert held_by(world, "first", child)
    world.patch(child, {"metadata": manifest("Secret", "child", owners=[first, third])["metadata"]})
    assert states(world.run().report) == {"first": "Deleted"}
    wait_for(lambda: len(world.get(child)["metadata"]["ownerReferences"]) == 1)


def test_a_namespace_is_kept_by_its_contents(world):
    name = f"{world.name}-preview"
    world.create(manifest("Namespace", name))
    secret = world.create(
        manifest("Secret", "precious", namespace=name, annotations={"helm.sh/resource-policy": "keep"})
    )
    claim = world.create(manifest("PersistentVolumeClaim", "data", namespace=name, spec=claim_spec()))
    cleaner = world.cleaner(
        {"kind": "Namespace", "namespace": name},
        allowProtectedKinds=["Namespace", *CLAIMS],
        deleteOptions={"propagationPolicy": "Orphan"},
    )
    assert held_by(world, name, secret)
    world.remove(secret)
    world.patch(cleaner, {"spec": {"allowProtectedKinds": ["Namespace"]}})
    assert held_by(world, name, claim)
    world.patch(cleaner, {"spec": {"allowProtectedKinds": ["Namespace", *CLAIMS]}})
    assert states(world.run().report) == {name: "Deleted"}


def test_a_crd_is_kept_by_its_objects_and_while_they_cannot_be_read(world):
    group = f"{world.name}.example.com"
    world.plane.install_crds([crd := crd_manifest(group, "Widget")])
    world.callback(world.remove, crd)
    name = crd["metadata"]["name"]
    widget = world.create(manifest("Widget", "precious", f"{group}/v1", annotations=KEPT))
    selector = {"group": "apiextensions.k8s.io", "kind": crd["kind"], "fieldSelector": f"metadata.name={name}"}
    world.cleaner(selector, allowProtectedKinds=[crd["kind"]])
    assert held_by(world, name, widget)
    world.patch(crd, [{"op": "replace", "path": "/spec/versions/0/served", "value": False}])
    wait_for(lambda: not world.cluster.catalog().get(group, "Widget"))
    assert "serves no version" in by_name(world.run().report)[name].reason


@pytest.mark.parametrize(("policy", "state"), [("Delete", "Kept"), ("Retain", "Deleted")])
def test_a_stateful_set_is_kept_by_the_pvcs_that_its_controller_made(workloads, policy, state):
    database = workloads.stateful_set("db", 2, when_deleted=policy)
    claims = workloads.listed("PersistentVolumeClaim")
    workloads.cleaner(workloads.selector("StatefulSet", group="apps"))
    assert states(workloads.run().report) == {"db": state}
    wait_for(lambda: workloads.exists(database) or not workloads.listed("Pod"), "the cascade")
    assert [workloads.exists(claim) for claim in claims] == [True, True]


def test_a_deployment_is_kept_by_a_kept_pod_and_then_goes_with_all_that_it_made(workloads):
    app = workloads.deployment("app", 2)
    pod = workloads.annotate(workloads.pods(app, 2)[0], KEPT)
    workloads.cleaner(workloads.selector("Deployment", group="apps"))
    assert held_by(workloads, "app", pod)
    workloads.annotate(pod, {KEEP: None})
    assert states(workloads.run().report) == {"app": "Deleted"}
    wait_for(lambda: not workloads.listed("ReplicaSet") + workloads.listed("Pod"), "the cascade")


def test_a_cron_job_is_kept_by_the_kept_pod_of_a_job_that_it_started(workloads):
    nightly = workloads.cron_job("nightly")
    pod = workloads.annotate(*workloads.pods(workloads.start_job(nightly)), KEPT)
    workloads.cleaner(workloads.selector("CronJob", group="batch"))
    assert held_by(workloads, "nightly", pod)


@pytest.mark.parametrize(("policy", "state"), [("Delete", "Kept"), ("Retain", "Deleted")])
def test_a_stateful_set_is_kept_by_pvcs_that_its_controller_has_yet_to_adopt(world, policy, state):
    spec = {
        "selector": {"matchLabels": MINE},
        "template": {"metadata": {"labels": MINE}, "spec": pod_spec()},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec()}],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": policy},
    }
    for name in ("db", "d"):
        world.create(manifest("StatefulSet", name, "apps/v1", labels=MINE, spec=spec))
    world.create(manifest("PersistentVolumeClaim", "data-db-0", spec=claim_spec()))
    world.cleaner(world.selector("StatefulSet", group="apps"))
    assert states(world.run().report) == {"db": state, "d": "Deleted"}


@pytest.mark.parametrize(
    ("policy", "marker", "state"), [("Delete", KEPT, "Kept"), ("Delete", None, "Deleted"), ("Retain", KEPT, "Deleted")]
)
def test_allowing_pvcs_allows_their_volumes_unless_a_marker_keeps_one(world, policy, marker, state):
    claim = world.create(manifest("PersistentVolumeClaim", "data", labels=MINE, spec=claim_spec(volumeName=world.name)))
    world.create(volume_of(claim, policy, marker))
    world.cleaner(world.selector("PersistentVolumeClaim"), allowProtectedKinds=CLAIMS)
    assert states(world.run().report) == {"data": state}


def test_only_a_pods_own_ephemeral_pvc_goes_with_it(world):
    volumes = [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec()}}}]
    for name, spec in {"ephemeral": pod_spec(volumes=volumes), "plain": pod_spec()}.items():
        pod = world.create(manifest("Pod", name, labels=MINE, spec=spec))
        world.create(manifest("PersistentVolumeClaim", f"{name}-scratch", owners=[pod], spec=claim_spec()))
    world.cleaner(world.selector("Pod"))
    assert states(world.run().report) == {"ephemeral": "Deleted", "plain": "Kept"}


def test_a_kind_that_cannot_be_listed_holds_namespaces_and_nothing_else(world):
    name = f"{world.name}-preview"
    world.create(manifest("Namespace", name))
    world.config_map("old")
    resources = ["configmaps", "namespaces", "cleaners", "cleaners/status", "reports"]
    account = world.account({"apiGroups": ["*"], "resources": resources, "verbs": ["*"]}, cluster_wide=True)
    world.cleaner(world.selector(), {"kind": "Namespace", "namespace": name}, allowProtectedKinds=["Namespace"])
    limited = connect(Target(str(world.kubeconfig_of(account))))
    wait_for(lambda: world.cli("scan", world.name, kubeconfig=world.kubeconfig_of(account)).returncode == 0)
    assert states(world.run(cluster=limited).report) == {"old": "Deleted", name: "Kept"}
    assert "Secret" in world.status()["uncheckedKinds"]


def test_what_a_pvcs_volume_owns_in_another_namespace_counts(world):
    claim = world.create(manifest("PersistentVolumeClaim", "data", labels=MINE, spec=claim_spec(volumeName=world.name)))
    volume = world.create(volume_of(claim, "Delete"))
    far = world.create(manifest("ConfigMap", world.name, namespace="default", owners=[volume], annotations=KEPT))
    world.cleaner(world.selector("PersistentVolumeClaim"), allowProtectedKinds=CLAIMS)
    assert held_by(world, "data", far)


def test_a_child_that_the_selection_has_read_already_counts(world):
    owner = world.config_map("owner")
    child = world.config_map("precious", owners=[owner], annotations=KEPT)
    world.cleaner({"kind": "ConfigMap", "namespace": world.name, "where": "metadata.name == 'owner'"})
    assert held_by(world, "owner", child)


def test_references_that_the_garbage_collector_does_not_follow_keep_nothing(world):
    owner, elsewhere = world.config_map("owner"), f"{world.name}-other"
    world.create(manifest("Namespace", elsewhere))
    own_child = world.create(manifest("Secret", "child", owners=[owner]))
    marked = {"namespace": elsewhere, "annotations": KEPT}
    # The collector finds no such owner in that namespace, so it deletes this one at once, while the owner lives.
    held = world.create(manifest("Secret", "held", owners=[owner], metadata={"finalizers": ["a.b/c"]}, **marked))
    wait_for(lambda: not world.exists(held))
    # It can look up the owner of neither of these, so they outlive it.
    unknown_kind = world.create(manifest("Secret", "unknown", owners=[owner | {"kind": "Nothing"}], **marked))
    role = manifest("ClusterRole", world.name, "rbac.authorization.k8s.io/v1", owners=[owner], annotations=KEPT)
    cluster_scoped = world.create(role)
    world.create(manifest("ConfigMap", "wide", namespace=elsewhere, labels=MINE))
    world.cleaner(world.selector(), world.selector(namespace=elsewhere))
    assert states(world.run().report) == {"owner": "Deleted", "wide": "Deleted"}
    wait_for(lambda: not world.exists(own_child))
    assert world.exists(unknown_kind)
    assert world.exists(cluster_scoped)
    world.patch(held, {"metadata": {"finalizers": None}})


def test_a_deep_chain_of_due_owners_goes_in_one_run(world):
    links = [world.config_map("link-0")]
    for number in range(1, 22):
        links.append(world.config_map(f"link-{number}", owners=links[-1:]))
    world.cleaner()
    assert set(states(world.run().report).values()) == {"Deleted"}
    wait_for(lambda: not any(map(world.exists, links)))
