"""`explain`, `forecast -n` and `report -n` for someone who may only view one namespace."""

from datetime import timedelta

import pytest

from cleaner.api.catalog import NAMESPACED_REPORT
from cleaner.api.names import KEEP, KEEP_UNTIL
from cleaner.api.namespaced_report import copy_name
from cleaner.api.times import format_time
from cleaner.store.published import Copies
from tests.support.build import manifest
from tests.support.namespaced import Team
from tests.support.teams import COPIES, admin, member, previews
from tests.support.world import World

LATER = {"schedule": "0 3 * * *", "resourceDeleteConditions": {"duration": "2d"}}


@pytest.fixture
def viewer(world):
    return member(world, "view")


def explained(world, person, target):
    done = person.cli("explain", target, "-n", world.name, "-o", "json")
    assert done.status == (done.data["outlook"] in ("Uncertain", "NotFound"))
    assert not (done.data["outlook"] == "Uncertain" and done.data["sure"])
    return done.data


def going(world, person, *names):
    items = person.cli("forecast", *names, "-n", world.name, "-o", "json").data["items"]
    return {item["resource"]["name"]: item["at"] for item in items}


def test_a_viewer_gets_the_admins_dates_for_an_entry_and_what_goes_with_it(world, viewer):
    world.create(manifest("ConfigMap", "child", owners=[world.config_map("old")]))
    world.create(manifest("ConfigMap", "other"))
    world.cleaner(notifications=COPIES, **LATER)
    date = format_time(world.run().report.entries[0].delete_after)
    assert going(world, viewer) == going(world, admin(world), world.name) == {"old": date, "child": date}
    found = explained(world, viewer, "cm/child")
    assert (found["outlook"], found["deleteAfter"], found["cleaners"][0]["through"]["name"]) == ("Going", date, "old")
    assert format_time(world.now) in found["cleaners"][0]["notes"][0]
    assert explained(world, viewer, "cm/other")["outlook"] == "Uncertain"
    assert explained(world, viewer, "cm/none")["outlook"] == "NotFound"
    shown = viewer.cli("report", "-n", world.name, world.name)
    assert shown.status == 0 and date in shown.out and "from its run of" in shown.err


def test_a_cleaner_that_publishes_nothing_is_never_taken_for_safety(world, viewer):
    old = world.config_map("old")
    world.cleaner(**LATER)
    world.run()
    found = explained(world, viewer, "cm/old")
    assert found["outlook"] == "Uncertain" and "cannot be seen" in found["notes"][0]
    done = viewer.cli("forecast", "-n", world.name, "-o", "json")
    assert (done.status, done.data["items"], done.data["partial"]) == (1, [], True)
    assert viewer.cli("report", "-n", world.name, world.name).status == 1
    assert "old" in admin(world).cli("report", "-n", world.name, world.name).out
    world.annotate(old, {KEEP_UNTIL: "2999-01-01"})
    found = explained(world, viewer, "cm/old")
    assert (found["outlook"], found["sure"]) == ("Staying", False)
    world.annotate(old, {KEEP: "true"})
    assert explained(world, viewer, "cm/old")["sure"]


def test_everything_goes_with_its_namespace_until_something_in_it_is_kept(world, viewer):
    inside = world.create(manifest("ConfigMap", "inside"))
    previews(world)
    date = format_time(world.run().report.entries[0].delete_after)
    assert {world.name: date, "inside": date}.items() <= going(world, viewer).items()
    for target in ("cm/inside", "secret/unreadable", f"ns/{world.name}"):
        assert explained(world, viewer, target)["deleteAfter"] == date
    world.annotate(inside, {KEEP_UNTIL: format_time(world.now + timedelta(days=9))})
    assert going(world, viewer) == {}
    found = explained(world, viewer, f"ns/{world.name}")
    assert (found["outlook"], found["cleaners"][0]["state"]) == ("Waiting", "Kept")
    assert explained(world, viewer, "secret/unreadable")["outlook"] == "Waiting"


@pytest.mark.parametrize("marker", [{KEEP: "true"}, {KEEP_UNTIL: "2999-01-01"}], ids=["taken off", "shortened"])
def test_a_marker_that_was_lifted_after_the_run_no_longer_counts(world, viewer, marker):
    old = world.config_map("old", annotations=marker)
    world.cleaner(notifications=COPIES, **LATER)
    world.run()
    assert explained(world, viewer, "cm/old")["cleaners"][0]["state"] == "Kept"
    world.annotate(old, {KEEP: None, KEEP_UNTIL: "2001-01-01"})
    found = explained(world, viewer, "cm/old")
    assert (found["outlook"], found["cleaners"][0]["state"], found.get("deleteAfter")) == ("Waiting", "Pending", None)


def test_a_copy_says_when_it_is_out_of_date(world, viewer):
    world.config_map("old")
    cleaner = world.cleaner(notifications=COPIES, **LATER)
    world.run()
    copy = world.cluster.get(NAMESPACED_REPORT, world.name, copy_name(world.name))
    world.patch(copy, {"spec": {"copyOf": {"refreshBy": format_time(world.now - timedelta(hours=1)), "omitted": 7}}})
    notes = " ".join(explained(world, viewer, "cm/old")["notes"])
    assert "overdue" in notes and "7 entries" in notes
    for why, outlook in (("Edited", "Waiting"), ("Invalid", "Waiting"), ("Suspended", "Uncertain")):
        Copies(world.cluster, cleaner).mark_stale(why)
        found = explained(world, viewer, "cm/old")
        assert (found["outlook"], found.get("deleteAfter")) == (outlook, None)
        assert why.lower() in " ".join(found["notes"])


def test_a_scan_announces_no_deletion(world, viewer):
    world.config_map("old")
    world.cleaner(notifications=COPIES, action="Scan", **LATER)
    world.run()
    data = viewer.cli("forecast", "-n", world.name, "-o", "json").data
    assert data["items"] == [] and [item["code"] for item in data["held"]] == ["Scan"]
    assert "would be deleted" in viewer.cli("explain", "cm/old", "-n", world.name).out


def test_a_namespaced_cleaners_report_gives_dates_too_and_comes_before_a_copy(plane, tmp_path):
    with Team(plane, tmp_path) as team:
        viewer, _ = member(team, "view"), team.janitor()
        team.config_map("own")
        team.config_map("theirs", {"test": "other"})
        own = team.cleaner(team.selector(), name=team.name, **LATER)
        World.cleaner(team, team.selector(labelSelector="test=other"), notifications=COPIES, **LATER)
        date = format_time(team.run(team.name).report.entries[0].delete_after)
        World.run(team)
        assert going(team, viewer) == {"own": date, "theirs": date}
        assert explained(team, viewer, "cm/own")["cleaners"][0]["cleaner"] == f"{team.name}/{team.name}"
        for name, expected in ((team.name, "own"), (f"cluster.{team.name}", "theirs")):
            spec = viewer.cli("report", "-n", team.name, name, "-o", "json").data["spec"]
            assert spec["upcoming"] == {"what": f"ConfigMap/{expected}", "at": date}
        team.patch(own, {"spec": {"resourceDeleteConditions": {"duration": "1h"}}})
        assert explained(team, viewer, "cm/own")["outlook"] == "Waiting"


def test_the_first_line_names_a_coming_transform_whatever_keeps_the_object(world, viewer):
    for name, marker in (("kept", {KEEP: "true"}), ("until", {KEEP_UNTIL: "2999-01-01"}), ("bare", {})):
        world.config_map(name, annotations=marker)
    world.cleaner(notifications=COPIES, action="Transform", patch="data: {a: b}", **LATER)
    date = format_time(world.run().report.entries[0].delete_after)
    for person, name in ((viewer, "kept"), (viewer, "until"), (viewer, "bare"), (admin(world), "kept")):
        answer = explained(world, person, f"cm/{name}")["answer"]
        assert answer.count(f"will be transformed by Cleaner {world.name} in its run of {date}") == 1


def test_a_refusal_says_what_a_team_can_do(viewer):
    assert "add -n NAMESPACE" in viewer.cli("report", "previews").err
    for command in (["explain", "cm/old"], ["forecast"], ["report"]):
        done = viewer.cli(*command, "-n", "default")
        assert (done.status, "NamespacedReports in the namespace default" in done.err) == (1, True)
