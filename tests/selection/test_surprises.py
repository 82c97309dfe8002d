"""Tests the warnings about selectors that are valid but misleading."""

import pytest

from cleaner.api.documents import to_yaml
from cleaner.selection.surprises import surprises
from cleaner.validation import load_cleaner, warnings
from tests.support.build import NOW, cleaner_manifest, cli, manifest

SCRIPT = "function evaluate() return {matching = obj.metadata.deletionTimestamp %s nil} end"


def warned_fields(*selectors, **spec):
    return [problem.path[-1] for problem in surprises(load_cleaner(cleaner_manifest(*selectors, **spec)))]


@pytest.mark.parametrize(
    "rule",
    [
        {"where": "metadata.deletionTimestamp"},
        {"where": "metadata.deletionTimestamp != `null`"},
        {"where": "!(metadata.deletionTimestamp == `null`)"},
        {"where": "metadata | deletionTimestamp && age(deletionTimestamp) > duration('1h')"},
        {"where": "metadata.deletionGracePeriodSeconds == `0`"},
        {"where": "status.phase == 'Terminating'"},
        {"fieldSelector": "status.phase=Terminating"},
        {"evaluate": SCRIPT % "~="},
    ],
    ids=str,
)
def test_a_rule_for_terminating_objects_needs_exclude_deleted_off(rule):
    assert warned_fields({"kind": "Namespace"} | rule) == list(rule)
    assert warned_fields({"kind": "Namespace", "excludeDeleted": False} | rule) == []


@pytest.mark.parametrize(
    "rule",
    [
        {"where": "!(metadata.deletionTimestamp) && metadata.labels.app"},
        {"where": "metadata.deletionTimestamp == `null`"},
        {"where": "metadata.labels.deletionTimestamp"},
        {"where": "status.phase != 'Terminating'"},
        {"evaluate": SCRIPT % "=="},
    ],
    ids=str,
)
def test_a_rule_that_does_not_look_for_them_gets_no_warning(rule):
    assert warned_fields({"kind": "Namespace"} | rule) == []


def test_aggregated_selection_needs_one_selector_that_lets_them_in():
    assert warned_fields({"kind": "Pod"}, aggregated=SCRIPT % "~=") == ["aggregatedSelection"]
    assert warned_fields({"kind": "Pod"}, {"kind": "Node", "excludeDeleted": False}, aggregated=SCRIPT % "~=") == []


@pytest.mark.parametrize("labels", [{"labelSelector": "a"}, {"labelFilters": [{"key": "a", "operation": "Has"}]}])
def test_max_percentage_beside_label_filters(labels):
    assert warned_fields({"kind": "Pod"} | labels, blastRadiusLimit={"maxPercentage": 10}) == ["maxPercentage"]
    assert warned_fields({"kind": "Pod"} | labels, blastRadiusLimit={"maxCount": 10}) == []
    assert warned_fields({"kind": "Pod"}, blastRadiusLimit={"maxPercentage": 10}) == []


@pytest.mark.parametrize(("group", "count"), [({}, 1), ({"group": "batch"}, 1), ({"group": "apps"}, 0)])
def test_every_kind_includes_jobs_which_need_a_propagation_policy(group, count):
    cleaner = load_cleaner(cleaner_manifest({"kind": "*", "expired": True} | group))
    assert len(list(warnings(cleaner, NOW))) == count


def test_a_run_puts_the_warning_in_the_status(world):
    world.cleaner(world.selector(where="metadata.deletionTimestamp"))
    world.run()
    assert "excludeDeleted: false" in world.status()["warnings"][0]


def test_validate_and_scan_both_warn(tmp_path):
    (tmp_path / "objects.yaml").write_text(to_yaml([manifest("Pod", "a", namespace="shop")]))
    cleaner = to_yaml([cleaner_manifest({"kind": "Pod", "where": "metadata.deletionTimestamp"})])
    for command in (["validate"], ["scan", "--objects", tmp_path]):
        done = cli(*command, "-f", "-", stdin=cleaner)
        assert (done.returncode, done.stderr.count("excludeDeleted: false")) == (0, 1)
