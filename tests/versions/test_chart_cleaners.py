"""Cleaners in the chart's values, from a first install on a cluster that has no CRD yet."""

import shutil

import pytest
import yaml

from cleaner.api.catalog import CLEANER, CRD
from cleaner.api.names import GROUP
from cleaner.kube.source import objects
from cleaner.sandbox.control_plane import ControlPlane
from tests.support.build import cleaner_manifest, crd_manifest
from tests.support.installing import CHART, helm
from tests.support.world import World

# As Helm 3 writes, which cannot change an object in the upgrade that adopts it.
CLIENT_SIDE = "--server-side=false"


@pytest.fixture(scope="module")
def own_plane():
    with ControlPlane(controllers=None) as plane:
        yield plane


@pytest.fixture
def world(own_plane, tmp_path):
    with World(own_plane, tmp_path) as world:
        yield world
    crds = (
        f"{plural}.{GROUP}"
        for plural in ("cleaners", "reports", "historychunks", "namespacedreports", "namespacedcleaners")
    )
    own_plane.kubectl("delete", "crd", *crds, "--ignore-not-found")


def entry(name, annotations=None, **spec):
    return {"name": name, "annotations": annotations or {}, "spec": cleaner_manifest(**spec)["spec"]}


def release(world, verb, *flags, cleaners=None, chart=CHART, **more):
    values = None if cleaners is None else {"cleaners": cleaners}
    named = [world.name, *([chart] if verb in ("install", "upgrade") else []), *flags]
    return helm(verb, *named, "--namespace", world.name, plane=world.plane, values=values, **more)


def stored(world, what=lambda cleaner: cleaner["spec"]["action"]):
    return {cleaner["metadata"]["name"]: what(cleaner) for cleaner in objects(world.cluster, CLEANER)}


def uids(world):
    return stored(world, lambda cleaner: cleaner["metadata"]["uid"])


def test_upgrades_change_add_and_remove_them_and_keep_their_history(world):
    release(world, "install", cleaners=[entry("same"), entry("changed", suspend=True), entry("dropped")])
    first = uids(world)
    world.cluster.create(CLEANER, cleaner_manifest(name="by-hand"))

    release(world, "upgrade", cleaners=[entry("same"), entry("changed", action="Scan"), entry("added")])

    assert stored(world) == {"same": "Delete", "changed": "Scan", "added": "Delete", "by-hand": "Delete"}
    assert "suspend" not in world.cluster.get(CLEANER, None, "changed")["spec"]
    assert [uids(world)[name] for name in ("same", "changed")] == [first["same"], first["changed"]]

    release(world, "upgrade", cleaners=[entry("changed")])
    assert stored(world) == {"changed": "Delete", "by-hand": "Delete"}

    release(world, "uninstall")
    assert list(stored(world)) == ["by-hand"]


def test_a_blank_list_removes_nothing_and_an_empty_one_all(world):
    release(world, "install", cleaners=[entry("a")])
    for _ in range(2):  # Before and after an upgrade has adopted it.
        assert "cleaners: is blank" in release(world, "upgrade", "--set", "cleaners=null", check=False).stderr
        assert list(stored(world)) == ["a"]
        release(world, "upgrade", cleaners=[entry("a")])
    release(world, "upgrade", cleaners=[])
    assert stored(world) == {}


def test_uninstalling_straight_after_the_first_install_removes_all_but_the_kept(world):
    release(world, "install", cleaners=[entry("gone"), entry("kept", {"helm.sh/resource-policy": "keep"})])
    assert list(stored(world)) == ["gone", "kept"]
    release(world, "uninstall")
    assert list(stored(world)) == ["kept"]


def test_without_server_side_apply_a_change_is_made_or_refused_and_never_lost(world):
    release(world, "install", CLIENT_SIDE, cleaners=[entry("a")])
    first = uids(world)

    assert "--reuse-values" in release(world, "upgrade", cleaners=[entry("a", action="Scan")], check=False).stderr
    release(world, "upgrade", "--reuse-values")
    release(world, "upgrade", cleaners=[entry("a", action="Scan")])

    assert (stored(world), uids(world)) == ({"a": "Scan"}, first)


def test_rolling_back_to_the_first_install_brings_its_cleaners_back(world):
    release(world, "install", cleaners=[entry("a", action="Scan")])
    release(world, "upgrade", cleaners=[entry("a"), entry("b")])
    release(world, "rollback", "1")
    assert stored(world) == {"a": "Scan"}


def test_a_typo_installs_nothing(world):
    done = release(world, "install", cleaners=[entry("a", resourceDeleteConditions={"ocurrences": 5})], check=False)
    assert "ocurrences" in done.stderr
    assert world.cluster.get(CRD, None, f"cleaners.{GROUP}") is None


def test_they_are_not_handed_to_a_crd_that_would_drop_their_conditions(world):
    theirs = crd_manifest(GROUP, "Cleaner", scope="Cluster")
    theirs["spec"]["versions"][0]["name"] = "v1alpha1"
    world.plane.install_crds([theirs])
    done = release(world, "install", "--set=crds.manage=never", cleaners=[entry("a")], check=False)
    assert "k8s-cleaner's CRD" in done.stderr
    assert stored(world) == {}


def test_a_release_from_before_this_value_upgrades_with_its_own_values(world):
    older = shutil.copytree(CHART, world.folder / "older")
    values = yaml.safe_load((older / "values.yaml").read_text())
    del values["cleaners"]
    (older / "values.yaml").write_text(yaml.safe_dump(values))
    release(world, "install", chart=older)
    release(world, "upgrade", "--reuse-values")
    release(world, "upgrade", "--reuse-values", cleaners=[entry("a")])
    assert list(stored(world)) == ["a"]
