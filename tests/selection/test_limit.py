"""`scan -n`: only one namespace is shown, and each object in it is judged as in an unlimited scan."""

import json

import pytest

from cleaner.api.documents import to_yaml
from cleaner.api.names import KEEP
from tests.support.build import claim_spec, cleaner_manifest, cli, manifest, scan_objects

RBAC = "rbac.authorization.k8s.io/v1"
MAPS = [manifest("ConfigMap", "here", namespace="shop"), manifest("ConfigMap", "there", namespace="bank")]


def states_in_shop(cleaner, objects):
    limited = scan_objects(cleaner, objects, namespace="shop")
    whole = scan_objects(cleaner, objects)
    assert limited == {name: whole[name] for name in limited}
    return {name: entry.state for name, entry in limited.items()}


def test_only_the_namespace_and_its_objects_are_shown():
    others = [manifest("Namespace", "shop"), manifest("Namespace", "bank"), manifest("Node", "n")]
    cleaner = cleaner_manifest({"kind": "ConfigMap"}, {"kind": "Namespace"}, {"kind": "Node"})
    assert states_in_shop(cleaner, MAPS + others) == {"here": "Eligible", "shop": "Kept"}
    assert states_in_shop(cleaner_manifest({"kind": "ConfigMap", "namespace": "bank"}), MAPS) == {}


def test_a_user_in_another_namespace_counts():
    subjects = [{"kind": "ServiceAccount", "namespace": "shop", "name": "used"}]
    objects = [manifest("ServiceAccount", name, namespace="shop") for name in ("used", "idle")]
    objects.append(manifest("RoleBinding", "b", RBAC, namespace="bank", subjects=subjects, roleRef={}))
    assert list(states_in_shop(cleaner_manifest({"kind": "ServiceAccount", "unused": True}), objects)) == ["idle"]


def test_aggregated_selection_sees_every_namespace():
    script = "function evaluate() return {resources = #resources == 1 and {{resource = resources[1]}} or {}} end"
    assert states_in_shop(cleaner_manifest(aggregated=script), MAPS) == {}


def test_blast_radius_counts_every_namespace():
    assert states_in_shop(cleaner_manifest(blastRadiusLimit={"maxCount": 1}), MAPS) == {"here": "Eligible"}


def test_a_cluster_scoped_owner_that_is_due_spares_no_dependent():
    node = manifest("Node", "n")
    kept = manifest("Secret", "kept", namespace="shop", annotations={KEEP: "true"}, owners=[MAPS[0], node])
    cleaner = cleaner_manifest({"kind": "ConfigMap"}, {"kind": "Node"})
    assert states_in_shop(cleaner, [*MAPS, node, kept]) == {"here": "Kept"}


def test_a_kept_dependent_of_a_selected_kind_is_found_in_another_namespace():
    spec = {"persistentVolumeReclaimPolicy": "Delete", "claimRef": {"namespace": "shop", "name": "data"}}
    volume = manifest("PersistentVolume", "v", spec=spec)
    claim = manifest("PersistentVolumeClaim", "data", namespace="shop", spec=claim_spec())
    kept = manifest("ConfigMap", "kept", namespace="bank", annotations={KEEP: "true"}, owners=[volume])
    kinds = ["PersistentVolumeClaim"]
    cleaner = cleaner_manifest({"kind": "ConfigMap"}, {"kind": kinds[0]}, allowProtectedKinds=kinds)
    assert states_in_shop(cleaner, [*MAPS, volume, claim, kept]) == {"here": "Eligible", "data": "Kept"}


def test_manifests_with_no_namespace_are_put_in_it(tmp_path):
    objects = [manifest("ConfigMap", "bare"), MAPS[1], manifest("Node", "n"), manifest("Widget", "w", "example.com/v1")]
    (tmp_path / "objects.yaml").write_text(to_yaml(objects))
    cleaner = to_yaml([cleaner_manifest({"kind": "*", "where": "metadata.name"})])
    done = cli("scan", "-f", "-", "--objects", tmp_path, "-n", "shop", "-o", "json", stdin=cleaner)
    found = [entry["resource"] for entry in json.loads(done.stdout)["spec"]["resourceInfo"]]
    assert [(ref["namespace"], ref["name"]) for ref in found] == [("shop", "bare"), ("shop", "w")]


@pytest.mark.parametrize("name", ["", "Shop", "a,b"])
def test_a_namespace_that_cannot_exist_is_refused(name):
    done = cli("scan", "--library", "-n", name)
    assert (done.returncode, "--namespace" in done.stderr) == (2, True)


def test_a_scan_that_can_show_nothing_says_why(world, tmp_path):
    nodes, maps = (to_yaml([cleaner_manifest({"kind": kind})]) for kind in ("Node", "ConfigMap"))
    (tmp_path / "objects.yaml").write_text(to_yaml(MAPS))
    assert "does not exist" in world.cli("scan", "-f", "-", "-n", "shpo", stdin=maps).stderr
    assert "cluster-scoped" in world.cli("scan", "-f", "-", "-n", world.name, stdin=nodes).stderr
    assert world.cli("scan", "-f", "-", "-n", world.name, stdin=maps).stderr == ""
    assert "nothing in" in cli("scan", "-f", "-", "-n", "shpo", "--objects", tmp_path, stdin=maps).stderr


def test_rights_in_one_namespace_are_enough(world):
    world.config_map("old")
    kubeconfig = world.kubeconfig_of(world.account({"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}))
    cleaner = to_yaml([cleaner_manifest({"kind": "*", "labelSelector": "test=mine"})])
    assert world.cli("scan", "-f", "-", stdin=cleaner, kubeconfig=kubeconfig).returncode == 1
    done = world.cli("scan", "-f", "-", "-n", world.name, "-o", "json", stdin=cleaner, kubeconfig=kubeconfig)
    (entry,) = json.loads(done.stdout)["spec"]["resourceInfo"]
    assert (entry["resource"]["name"], entry["state"]) == ("old", "Eligible")
