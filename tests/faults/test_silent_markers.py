"""No marker is ignored, removed or outlasted without a word."""

import json

import pytest

from cleaner.api.names import KEEP, KEEP_UNTIL, LAST_APPLIED
from cleaner.api.objects import meta_of
from tests.faults.test_stale_guards import KEPT
from tests.support.build import by_name, cleaner_manifest, manifest, scan_objects
from tests.support.world import MINE

PASSWORD = "hunter2-swordfish"
APPLIED = {LAST_APPLIED: json.dumps({"stringData": {"password": PASSWORD}})}
UNTIL = {KEEP_UNTIL: "2099-01-01T00:00:00Z"}


@pytest.mark.parametrize("marker", [LAST_APPLIED, f"{LAST_APPLIED}=a guess"])
def test_last_applied_annotation_keeps_and_its_value_is_neither_held_nor_quoted(world, marker):
    secret = world.create(manifest("Secret", "applied", labels=MINE, annotations=APPLIED))
    world.create(manifest("Secret", "child", annotations=APPLIED, owners=[world.config_map("owner")]))
    world.config_map("by-hand")
    world.cleaner(world.selector(), world.selector("Secret"), keepAnnotations=[marker])
    entries = by_name(world.run().report)
    assert {name: entry.code for name, entry in entries.items()} == {
        "applied": "Marker",
        "owner": "Dependent",
        "by-hand": "Deleted",
    }
    assert entries["applied"].reason == f"kept by its annotation {LAST_APPLIED}"
    assert PASSWORD not in f"{meta_of(secret)} {entries}"


def test_keep_for_a_time_names_what_keeps_the_object_longer(world):
    world.config_map("a", annotations=KEPT | UNTIL)
    world.annotate(manifest("Namespace", world.name), KEPT)
    done = world.cli("keep", "cm/a", "-n", world.name, "--for", "1s")
    assert (done.returncode, done.stdout) == (0, f"ConfigMap a is kept: {KEEP_UNTIL}={UNTIL[KEEP_UNTIL]}\n")
    own, inherited = done.stderr.splitlines()
    assert f"{KEEP}=true stays" in own and f"`cleaner unkeep configmap/a -n {world.name}`" in own
    assert f"`cleaner unkeep namespace/{world.name}`" in inherited


def test_transform_that_removes_a_keep_marker_says_so(world):
    obj = world.config_map("a", annotations=KEPT)
    world.config_map("plain", annotations={"a": "b"})
    patch = '{"metadata": {"annotations": null}}'
    world.cleaner(action="Transform", patch=patch, resourceDeleteConditions={"occurrences": 1})
    waiting, done = world.run(), world.run()
    entries = by_name(done.report)
    assert entries["a"].reason == f"transformed; the Transform removes the keep marker in its annotation {KEEP}=true"
    assert entries["plain"].reason == "transformed"
    assert "annotations" not in world.get(obj)["metadata"]
    for outcome in (waiting, done):
        assert [text for text in outcome.warnings if f"keep marker on ConfigMap {world.name}/a," in text]


@pytest.mark.parametrize(
    ("before", "change", "said"),
    [
        ({"annotations": KEPT}, {"annotations": {KEEP: "false"}}, "removes"),
        ({"labels": {"kor/used": "true"}}, {"labels": None}, "removes"),
        ({"annotations": {"mine": "x"}}, {"annotations": None}, "removes"),
        ({"annotations": UNTIL}, {"annotations": {KEEP_UNTIL: "2098-01-01"}}, "shortens"),
        ({"annotations": UNTIL}, {"annotations": {KEEP_UNTIL: "2100-01-01"}}, None),
        ({"annotations": {KEEP_UNTIL: "2001-01-01"}}, {"annotations": None}, None),
        ({"annotations": KEPT}, {"annotations": None, "labels": KEPT}, None),
        ({"annotations": KEPT}, {"annotations": {KEEP: 7}}, None),
    ],
)
def test_scan_says_when_a_transform_would_weaken_a_marker(before, change, said):
    spec = {"action": "Transform", "patch": json.dumps({"metadata": change}), "keepAnnotations": ["mine"]}
    obj = manifest("ConfigMap", "a", namespace="a", **before)
    entry = scan_objects(cleaner_manifest({"kind": "ConfigMap"}, **spec), [obj])["a"]
    assert entry.code == "Due"
    assert f"the Transform {said} the keep marker" in entry.reason if said else "marker" not in entry.reason
