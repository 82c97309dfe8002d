"""Tests approving a Report and keeping an object."""

import json
from datetime import timedelta

import pytest
import yaml

from cleaner.api.errors import CleanerError
from cleaner.api.names import KEEP, KEEP_UNTIL
from cleaner.api.times import parse_time, utc_now
from cleaner.review import approve, open_review
from tests.support.build import states


def test_approval_deletes_what_was_shown_and_no_new_match(world):
    world.config_map("seen")
    returning, cleaner = world.config_map("recreated"), world.cleaner(action="Scan")
    world.run()
    world.config_map("newcomer")
    refused = world.cli("approve", world.name, stdin="n\n")
    assert (refused.returncode, world.get(cleaner)["spec"]["action"]) == (1, "Scan")
    approved = world.cli("approve", world.name, "--yes")
    assert "seen" in approved.stdout
    world.remove(returning)
    world.config_map("recreated")
    assert states(world.run().report) == {"seen": "Deleted", "newcomer": "Pending", "recreated": "Pending"}
    assert set(states(world.run(after=timedelta(days=999)).report).values()) == {"Pending"}


def test_approving_a_cleaner_that_helm_manages_warns_before_it_asks(world):
    cleaner = world.cleaner(action="Scan")
    world.run()
    assert "--print" not in world.cli("approve", world.name, stdin="n\n").stderr
    world.annotate(cleaner, {"meta.helm.sh/release-name": "platform"})
    assert "--print" in world.cli("approve", world.name, stdin="n\n").stderr


def test_approving_a_scan_of_a_transform_never_deletes(world):
    obj = world.config_map("a")
    cleaner = world.cleaner(action="Scan", patch='{"data": {"a": "b"}}', resourceDeleteConditions={"occurrences": 1})
    world.run()
    printed = yaml.safe_load(world.cli("approve", world.name, "--print").stdout)["spec"]
    assert world.get(cleaner)["spec"]["action"] == "Scan"
    approve(world.cluster, open_review(world.cluster, world.key))
    assert printed.items() <= world.get(cleaner)["spec"].items()
    assert (printed["action"], printed["resourceDeleteConditions"]["occurrences"]) == ("Transform", 1)
    assert printed["resourceDeleteConditions"]["reviewedRule"]
    world.run()
    assert world.get(obj)["data"] == {"a": "b"}


@pytest.mark.parametrize("change", ["entries", "cleaner"])
def test_approval_fails_after_an_edit_while_it_was_shown(world, change):
    cleaner = world.cleaner(action="Scan", patch='{"data": {"a": "b"}}')
    world.run()
    shown = open_review(world.cluster, world.key)
    if change == "entries":
        added = {"resource": {"apiVersion": "v1", "kind": "ConfigMap", "name": "unseen"}}
        added |= {"firstOccurrence": "2020-01-01T00:00:00Z", "occurrences": 1}
        world.patch(cleaner | {"kind": "Report"}, {"spec": {"resourceInfo": [added]}})
    else:
        world.patch(cleaner, {"spec": {"patch": None}})
    with pytest.raises(CleanerError, match=r"changed|edited"):
        approve(world.cluster, shown)
    assert world.get(cleaner)["spec"]["action"] == "Scan"


def test_keep_sets_the_marker(world):
    always, week = world.config_map("always"), world.config_map("week")
    world.cleaner()
    assert world.cli("keep", "cm/always", "-n", world.name).returncode == 0
    for span in ("7d", "1h"):
        assert world.cli("keep", "ConfigMap/week", "-n", world.name, "--for", span).returncode == 0
    assert world.get(always)["metadata"]["annotations"] == {KEEP: "true"}
    assert parse_time(world.get(week)["metadata"]["annotations"][KEEP_UNTIL]) - utc_now() > timedelta(days=6)
    assert states(world.run().report) == {"always": "Kept", "week": "Kept"}
    later = json.loads(world.cli("scan", world.name, "--now", "2099-01-01", "-o", "json").stdout)
    assert [entry["state"] for entry in later["spec"]["resourceInfo"]] == ["Kept", "Eligible"]
