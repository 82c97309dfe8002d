"""Tests that `keep` and `unkeep` say what is true."""

import pytest

from cleaner import marking
from cleaner.api.names import IGNORE_UNTIL, KEEP
from tests.support.build import manifest

HELM = {"helm.sh/resource-policy": "keep"}


@pytest.mark.parametrize("name", ["owner", "child", "grandchild"])
def test_keep_says_when_it_is_too_late(world, name):
    owner = world.config_map("owner", metadata={"finalizers": ["example.com/slow"]})
    world.config_map("grandchild", owners=[world.config_map("child", owners=[owner])])
    world.remove(owner)
    with pytest.raises(marking.TooLate):
        marking.keep(world.cluster, world.kind_of(owner), world.name, name, None, world.now)
    assert world.get(manifest("ConfigMap", name, namespace=world.name))["metadata"]["annotations"] == {KEEP: "true"}


def test_unkeep_takes_our_markers_off_and_names_those_that_still_hold(world):
    obj = world.config_map("a", {KEEP: "true"}, annotations={IGNORE_UNTIL: "2099-01-01"} | HELM)
    world.annotate(manifest("Namespace", world.name), {KEEP: "true"})
    done = world.cli("unkeep", "cm/a", "-n", world.name)
    metadata = world.get(obj)["metadata"]
    assert (done.returncode, metadata["annotations"], metadata["labels"]) == (0, HELM, {"test": "mine"})
    assert "helm.sh/resource-policy" in done.stderr and f"Namespace {world.name}" in done.stderr
    assert marking.unkeep(world.cluster, world.kind_of(obj), world.name, "a") == []
