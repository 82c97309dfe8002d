"""Every supported kind at once, on control planes that no other test writes to."""

import json

import pytest

from cleaner.api.catalog import CRD
from cleaner.api.objects import ref_of
from cleaner.api.times import utc_now
from cleaner.kube.source import objects
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from cleaner.scan import scan
from cleaner.selection.unused.kinds import GROUPS
from cleaner.validation import load_cleaner
from tests.selection.unused.objects import (
    CUSTOM_KINDS,
    EVERY_KIND,
    HERE,
    THERE,
    config_map,
    idle,
    make,
    reads,
    workload,
)
from tests.selection.unused.ways import NEAR_MISSES, SELF_EVIDENT, SURROUNDINGS, WASTE, WAYS
from tests.support.build import cleaner_manifest, cli
from tests.support.world import World

SCAN = cleaner_manifest(*EVERY_KIND, action="Scan")


def found(cluster):
    result = scan(load_cleaner(SCAN), cluster, utc_now())
    assert [entry.reason for entry in result.report.entries if entry.state == "Unknown"] == []
    return {str(entry.resource) for entry in result.report.entries}


def wait_for_defaults(cluster, *namespaces):
    wanted = [(cluster.kind("", "ConfigMap"), "kube-root-ca.crt"), (cluster.kind("", "ServiceAccount"), "default")]
    wait_for(lambda: all(cluster.get(kind, n, name) for kind, name in wanted for n in namespaces), "the defaults")


def plant(world, obj):
    """Status and debug containers can only be added to what exists."""
    if obj["kind"] == CRD.kind:
        world.plane.install_crds([obj])
        return world.get(obj)
    spec = dict(obj.get("spec", {}))
    debugging = spec.pop("ephemeralContainers", None)
    created = world.cluster.create(world.kind_of(obj), obj | ({"spec": spec} if spec else {}))
    if debugging:
        world.patch(created, {"spec": {"ephemeralContainers": debugging}}, "ephemeralcontainers")
    if "status" in obj and obj["apiVersion"].rpartition("/")[0] in GROUPS.values():
        world.patch(created, {"status": obj["status"]}, "status")
    return created


def test_with_every_default_controller_only_waste_is_unused(tmp_path):
    with ControlPlane(controllers="*") as plane:
        cluster = plane.cluster
        wait_for_defaults(cluster, "default", "kube-system", "kube-public", "kube-node-lease")
        assert found(cluster) == set()

        world = World(plane, tmp_path)
        for obj in make("Namespace", HERE), config_map("first"), config_map("second"), config_map("never"):
            world.create(obj)
        deployment = world.create(workload("Deployment", "web", reads("first"), strategy={"type": "Recreate"}))

        def replicas():
            return sorted(obj["spec"]["replicas"] for obj in objects(cluster, cluster.kind("apps", "ReplicaSet")))

        wait_for(lambda: replicas() == [1], "the first ReplicaSet")
        world.patch(deployment, {"spec": {"template": {"spec": reads("second")}}})
        wait_for(lambda: replicas() == [0, 1], "the old ReplicaSet, kept for rollback")
        assert found(cluster) == {f"ConfigMap {HERE}/never", f"Namespace {world.name}"}


@pytest.mark.timeout(600)
def test_nothing_in_use_is_named_and_all_waste_goes_after_its_grace_period(tmp_path):
    with ControlPlane() as plane:
        cluster = plane.cluster
        plane.install_crds()
        wait_for_defaults(cluster, "default", "kube-system", "kube-public", "kube-node-lease")
        assert found(cluster) == set()

        world = World(plane, tmp_path)
        world.create(make("LimitRange", "limits", world.name))
        plane.install_crds(CUSTOM_KINDS)
        in_use = [make("Namespace", HERE), make("Namespace", THERE), *SURROUNDINGS]
        in_use += [obj for used, users in WAYS.values() for obj in (used, *users)]
        used = [plant(world, obj) for obj in (*in_use, *SELF_EVIDENT)]
        owner = plant(world, workload("Deployment", "owner"))
        owned = [config_map("owned", owners=[owner]), idle("owned"), workload("ReplicaSet", "owned", replicas=0)]
        for obj in owned:
            obj["metadata"]["ownerReferences"] = owned[0]["metadata"]["ownerReferences"]
            used.append(plant(world, obj))
        waste = [plant(world, obj) for obj in WASTE]
        for obj in NEAR_MISSES:
            plant(world, obj)
        wait_for_defaults(cluster, "waste-namespace")
        expected = {str(ref_of(obj)) for obj in waste}
        assert {obj["kind"] for obj in waste} == set(GROUPS)
        assert found(cluster) == expected

        dump = [obj for kind in cluster.catalog().stored() for obj in objects(cluster, kind)]
        (tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": dump}))
        (tmp_path / "scan.json").write_text(json.dumps(SCAN))
        offline = cli("scan", "-f", tmp_path / "scan.json", "--objects", tmp_path / "dump.json", "-o", "json")
        assert offline.returncode == 0, offline.stderr
        entries = json.loads(offline.stdout)["spec"]["resourceInfo"]
        assert {entry["resource"]["uid"] for entry in entries} == {ref_of(obj).uid for obj in waste}
        assert all(entry["message"].startswith("unused: ") for entry in entries)

        protected = ["Namespace", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition"]
        world.cleaner(*EVERY_KIND, resourceDeleteConditions={"occurrences": 2}, allowProtectedKinds=protected)
        for run, state in enumerate(("Pending", "Pending", "Deleted"), 1):
            assert all(map(world.exists, waste))
            assert world.run().error is None
            entries = {str(entry.resource): (entry.state, entry.occurrences) for entry in world.report().entries}
            assert entries == dict.fromkeys(expected, (state, run))
        assert not any(map(world.exists, waste))
        assert all(map(world.exists, used))
