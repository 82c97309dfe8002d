"""Tests that a misspelt or blank field never makes a Cleaner delete more, however it is written to the server."""

import copy
import json

import pytest

from cleaner.api.catalog import CLEANER, CRD
from cleaner.api.crds import crds
from cleaner.api.errors import InvalidCleaner
from cleaner.validation import load_cleaner
from tests.support.build import cleaner_manifest

SELECTOR = ("spec", "resourcePolicySet", "resourceSelectors", 0)
CONDITIONS = ("spec", "resourceDeleteConditions")
# Where, the field as it was meant, and the field and value that are written in its place.
MISTAKES = {
    "misspelt condition": (CONDITIONS, "occurrences", "ocurrences", 5),
    "misspelt namespace": (SELECTOR, "namespace", "namspace", "a"),
    "misspelt and blank": (CONDITIONS, "occurrences", "ocurrences", None),
    "blank condition": (CONDITIONS, "occurrences", "occurrences", None),
    "blank namespace": (SELECTOR, "namespace", "namespace", None),
    "empty namespace": (SELECTOR, "namespace", "namespace", ""),
    "blank action": (("spec",), "action", "action", None),
}
APPLY, SERVER_SIDE = ["apply"], ["apply", "--server-side"]


def careful(name):
    conditions = {"occurrences": 5, "objectAge": "0s"}
    return cleaner_manifest({"kind": "Pod", "namespace": "a"}, name=name, resourceDeleteConditions=conditions)


def mistaken(name, where, meant, written, value):
    level = whole = careful(name)
    for step in where:
        level = level[step]
    del level[meant]
    level[written] = value
    return whole


def write(world, verb, *cleaners, check=False):
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": cleaners})
    return world.plane.kubectl(*verb, "--validate=false", "-f", "-", stdin=listed, check=check)


def assert_harmless(world, name, refusals):
    """The server refused the mistake and has what it had before, or the operator refuses what the server stored."""
    stored = world.cluster.get(CLEANER, None, name)
    if f'"{name}" is invalid' in refusals:
        assert stored is None or stored["spec"] == careful(name)["spec"]
    else:
        with pytest.raises(InvalidCleaner):
            load_cleaner(stored)


@pytest.mark.parametrize(
    ("verb", "edits"),
    [(["create"], False), (APPLY, False), (APPLY, True), (SERVER_SIDE, False), (SERVER_SIDE, True)],
    ids=["create", "apply", "apply again", "server-side apply", "server-side apply again"],
)
def test_a_mistake_in_a_manifest_is_refused(world, verb, edits):
    named = {f"{world.name}-{title.replace(' ', '-')}": mistake for title, mistake in MISTAKES.items()}
    for name in named:
        world.callback(world.remove, careful(name))
    if edits:
        write(world, verb, *map(careful, named), check=True)
    refusals = write(world, verb, *(mistaken(name, *mistake) for name, mistake in named.items())).stderr
    for name in named:
        assert_harmless(world, name, refusals)


@pytest.mark.parametrize("verb", ["apply", "replace"])
@pytest.mark.parametrize("title", ["blank namespace", "blank action"])
def test_a_refused_cleaner_stays_refused_when_it_is_exported_and_applied(world, title, verb):
    world.callback(world.remove, careful(world.name))
    write(world, APPLY, careful(world.name), check=True)
    write(world, APPLY, mistaken(world.name, *MISTAKES[title]), check=True)
    for _ in range(3):
        assert world.run().failure[0] == "InvalidSpec"
        write(world, [verb], world.cluster.get(CLEANER, None, world.name), check=True)
    fixed = careful(world.name)["spec"] | {"action": "Scan"}
    write(world, [verb], world.cluster.get(CLEANER, None, world.name) | {"spec": fixed}, check=True)
    assert world.run().failure is None and "blankFields" not in world.status()


@pytest.mark.parametrize("title", MISTAKES)
def test_a_mistake_in_a_json_patch_is_refused(world, title):
    world.create(careful(world.name))
    where, meant, written, value = MISTAKES[title]
    path = "".join(f"/{step}" for step in where)
    patch = [{"op": "remove", "path": f"{path}/{meant}"}, {"op": "add", "path": f"{path}/{written}", "value": value}]
    done = world.plane.kubectl("patch", "cleaner", world.name, "--type=json", "-p", json.dumps(patch), check=False)
    assert_harmless(world, world.name, done.stderr)


# In a merge patch a null is the way to remove a field, so there it is no mistake that anything could see.
@pytest.mark.parametrize("title", [title for title, mistake in MISTAKES.items() if mistake[-1] is not None])
def test_a_mistake_in_a_merge_patch_is_refused(world, title):
    world.create(careful(world.name))
    patch = json.dumps({"spec": mistaken(world.name, *MISTAKES[title])["spec"]})
    done = world.plane.kubectl("patch", "cleaner", world.name, "--type=merge", "-p", patch, check=False)
    assert_harmless(world, world.name, done.stderr)


def test_the_largest_cleaner_is_within_the_servers_budget_for_rules(world):
    selector = {
        "kind": "Pod",
        "labelFilters": [{"key": "a", "operation": "Equal", "value": "b"}] * 50,
        "metricSource": {"url": "http://prometheus"},
        "metricQueries": [{"name": "a", "query": "1"}] * 50,
    }
    world.cluster.create(CLEANER, cleaner_manifest(*[selector] * 100, name=world.name), dry_run=True)


def test_the_crd_has_room_for_ten_times_its_fields_and_rules(plane):
    crd = crds()[0]
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    for number, fields in enumerate([copy.deepcopy(spec)] * 9):
        spec["properties"][f"more{number}"] = fields
    crd["metadata"]["name"], crd["spec"]["group"] = "cleaners.example.com", "example.com"
    plane.cluster.create(CRD, crd, dry_run=True)
