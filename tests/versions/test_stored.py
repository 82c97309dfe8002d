"""Cleaners that 0.1.0 stored, nulls and all, after its CRD is upgraded to today's."""

import copy
from pathlib import Path

import pytest
import yaml

from cleaner.api.catalog import CLEANER, CRD
from cleaner.api.crds import crds
from cleaner.api.errors import InvalidCleaner
from cleaner.kube.errors import ApiError
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from cleaner.sandbox.programs import KUBERNETES_VERSION
from cleaner.validation import load_cleaner
from tests.support.build import cleaner_manifest
from tests.support.world import World

RELEASED = yaml.safe_load((Path(__file__).parent / "released_crd.yaml").read_text())
SPEC = RELEASED["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]


def without_rules(node):
    if isinstance(node, dict):
        return {key: without_rules(child) for key, child in node.items() if key != "x-kubernetes-validations"}
    return [without_rules(child) for child in node] if isinstance(node, list) else node


def filled(node):
    """A value with every field that the schema has."""
    if "enum" in node:
        return node["enum"][0]
    if "properties" in node:
        return {name: filled(child) for name, child in node["properties"].items()}
    return [filled(node["items"])] if "items" in node else {"string": "a", "boolean": True}.get(node["type"], 1)


def with_one_null(node):
    """The filled value, once for each place in it that can hold a null."""
    if node.get("nullable") and "enum" not in node:
        yield None
    if "items" in node:
        yield from ([item] for item in with_one_null(node["items"]))
    for name, child in node.get("properties", {}).items():
        yield from (filled(node) | {name: value} for value in with_one_null(child))


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The world, and the Cleaners with nulls. Before 1.33 that CRD installs only with its rules taken out."""
    with ControlPlane(controllers=None) as plane, World(plane, tmp_path_factory.mktemp("stored")) as world:
        plane.install_crds([RELEASED if KUBERNETES_VERSION >= "1.33" else without_rules(RELEASED), crds()[1]])
        world.cleaner(action="Scan")
        specs = [filled(SPEC), *with_one_null(SPEC)]
        stored = [world.create(cleaner_manifest(name=f"old-{n}") | {"spec": spec}) for n, spec in enumerate(specs)]
        assert [cleaner["spec"] for cleaner in stored] == specs
        assert len(stored) > 70
        today = crds()[0]
        # One more rule shows when the server has begun to use it.
        today["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"].append(
            {"rule": "self.metadata.name != 'upgraded'"}
        )
        plane.cluster.patch(CRD, None, today["metadata"]["name"], {"spec": today["spec"]})
        wait_for(lambda: refuses(plane, cleaner_manifest(name="upgraded")), "the new CRD")
        yield world, stored


def refuses(plane, cleaner):
    try:
        plane.cluster.create(CLEANER, cleaner, dry_run=True)
    except ApiError as error:
        return error.code == 422
    return False


def test_a_valid_one_still_runs(upgraded):
    world, _ = upgraded
    world.config_map("old")
    world.run()
    assert world.status()["summary"]["matched"] == 1


def test_each_opens_takes_a_status_and_can_be_edited_and_deleted(upgraded):
    world, stored = upgraded
    for cleaner in stored:
        spec = copy.deepcopy(cleaner["spec"])
        assert world.get(cleaner)["spec"] == spec
        with pytest.raises(InvalidCleaner):
            load_cleaner(world.get(cleaner))
        assert world.patch(cleaner, {"status": {"failureMessage": "blank"}}, "status")["status"]
        world.patch(cleaner, {"metadata": {"finalizers": ["example.com/held"]}})
        assert world.patch(cleaner, {"spec": {"schedule": "@daily"}})["spec"] == spec | {"schedule": "@daily"}
        world.remove(cleaner)
        world.patch(cleaner, {"metadata": {"finalizers": None}})
        assert world.get(cleaner) is None
