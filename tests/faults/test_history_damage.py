"""Tests a deleted or corrupted Report and a clock that goes back. History may restart, but never jump ahead."""

from datetime import timedelta

import pytest

from cleaner.api.catalog import REPORT
from cleaner.api.times import format_time
from cleaner.policy.trigger import Trigger
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import ALWAYS, DELETE, UPDATE_REPORT
from tests.support.build import NOW, states
from tests.support.proxy import after, before, refuse

ENTRY = "/spec/resourceInfo/0"
DAY = timedelta(days=1)


def put(path, value):
    return [{"op": "add", "path": path, "value": value}]


NONSENSE = {
    "no entries": [{"op": "replace", "path": "/spec", "value": {}}],
    "an entry twice": [{"op": "copy", "from": ENTRY, "path": "/spec/resourceInfo/-"}],
    "no first time": [{"op": "remove", "path": f"{ENTRY}/firstOccurrence"}],
    "the zero time": put(f"{ENTRY}/firstOccurrence", "0001-01-01T00:00:00Z"),
    "a negative count": put(f"{ENTRY}/occurrences", -5),
    "the largest count": put(f"{ENTRY}/occurrences", 2**63 - 1),
    "another object's UID": put(f"{ENTRY}/resource/uid", "0") + put(f"{ENTRY}/occurrences", 99),
    "older than the object": [
        {"op": "remove", "path": f"{ENTRY}/resource/uid"},
        *put(f"{ENTRY}/firstOccurrence", "2001-01-01T00:00:00Z"),
    ],
}
HARMLESS = {
    "the last time there is": put("/spec/runTime", "9999-12-31T23:59:59Z"),
    "a time before the first": put("/spec/lastScheduleTime", "0001-01-01T00:00:00+10:00"),
    "parts that are not its own": put("/spec/parts", ["", "..", "a/b", "other.part-000000000000-2"]),
    "a state that says go": put(f"{ENTRY}/state", "Eligible"),
    "no label and no owner": put("/metadata/labels", {}) + put("/metadata/ownerReferences", []),
}


@pytest.mark.parametrize("edit", [*NONSENSE, *HARMLESS, "deleted"])
def test_damaged_report_deletes_nothing_early_and_is_fixed(scene, world, edit):
    scene.wanted(world.config_map("a"))
    world.cleaner(resourceDeleteConditions={"occurrences": 2})
    before = scene.run().report.spec.run_time
    if edit == "deleted":
        world.remove(scene.stored())
    else:
        world.patch(scene.stored(), (NONSENSE | HARMLESS)[edit])
    assert scene.run().failure is None
    assert scene.counts() == {"a": 2 if edit in HARMLESS else 1}
    assert before < world.report().spec.run_time < before + DAY
    assert scene.report_objects() == {world.name} and scene.stored()["metadata"]["ownerReferences"]


def test_deleted_part_restarts_its_own_objects_only(scene, world, small_parts):
    for name in "abcde":
        scene.kept(name)
    world.cleaner()
    scene.run()
    part = world.cluster.get(REPORT, None, scene.stored()["spec"]["parts"][0])
    world.remove(part)
    scene.run()
    lost = {entry["resource"]["name"] for entry in part["spec"]["resourceInfo"]}
    assert scene.counts() == {name: 1 if name in lost else 2 for name in "abcde"}


def test_new_cleaner_does_not_inherit_the_history_of_an_earlier_one_of_that_name(scene, world):
    scene.wanted(world.config_map("a"))
    old = world.cleaner(resourceDeleteConditions={"occurrences": 1})
    scene.run()
    world.patch(scene.stored(), {"metadata": {"finalizers": ["example.com/slow-collector"]}})
    world.callback(world.patch, scene.stored(), {"metadata": {"finalizers": None}})
    world.remove(old)
    wait_for(lambda: not world.get(old))
    world.cleaner(resourceDeleteConditions={"occurrences": 1})
    scene.run()
    assert scene.counts() == {"a": 1}


@pytest.mark.parametrize("damage", ["deleted", "emptied", "deleted, without the right to list"])
def test_report_lost_in_mid_run_stops_the_deleting_and_is_written_again(scene, world, in_turn, damage):
    world.config_map("a")
    scene.wanted(world.config_map("b"))
    world.cleaner()
    if "right" in damage:
        scene.on(r"GET .*/reports\?", refuse(403), times=ALWAYS)
    emptied = {"spec": {"resourceInfo": []}}
    scene.on(
        DELETE,
        after(lambda: world.patch(scene.stored(), emptied) if damage == "emptied" else world.remove(scene.stored())),
    )
    assert "Report was deleted or edited" in scene.run().failure[1]
    assert states(world.report()) == {"a": "Deleted", "b": "Eligible"}


def test_annotation_on_the_report_neither_stops_the_run_nor_is_lost(scene, world, in_turn):
    world.config_map("a")
    world.config_map("b")
    world.cleaner()
    scene.on(DELETE, after(lambda: world.annotate(scene.stored(), {"seen-by": "audit"})))
    scene.on(UPDATE_REPORT, before(lambda: world.annotate(scene.stored(), {"seen-twice": "audit"})))
    assert scene.run().report.spec.summary.deleted == 2
    assert set(scene.stored()["metadata"]["annotations"]) == {"seen-by", "seen-twice"}


def test_run_in_which_the_rule_fails_on_an_object_does_not_count_for_it(scene, world):
    obj = scene.wanted(world.config_map("a", data={"ttl": "1h"}))
    world.cleaner(world.selector(where="duration(data.ttl) > `0`"), resourceDeleteConditions={"occurrences": 2})
    for ttl, state, count in (("1h", "Pending", 1), ("soon", "Unknown", 1), ("1h", "Pending", 2)):
        world.patch(obj, {"data": {"ttl": ttl}})
        scene.run()
        assert (scene.entries()["a"].state, scene.counts()["a"]) == (state, count)


def test_clock_that_steps_back_loses_no_count_and_shortens_no_wait(scene, world):
    scene.wanted(world.config_map("a"))
    world.cleaner(resourceDeleteConditions={"duration": "1h"})
    times = [scene.run().report.spec.run_time]
    scene.wanted(world.config_map("new"))
    times += [scene.run(after=step).report.spec.run_time for step in (-DAY, timedelta(), timedelta(seconds=1))]
    assert times == sorted(set(times))
    assert scene.counts() == {"a": 4, "new": 3}


@pytest.mark.parametrize("report", ["kept", "deleted"])
def test_new_match_does_not_count_as_reviewed_when_the_clock_steps_back(scene, world, report):
    world.cleaner(action="Scan")
    reviewed = scene.run().report.spec.run_time
    scene.edit_cleaner(action="Delete", resourceDeleteConditions={"reviewedAt": format_time(reviewed)})
    scene.wanted(world.config_map("new"))
    if report == "deleted":
        world.remove(scene.stored())
    scene.run(after=-DAY)
    assert states(world.report()) == {"new": "Pending"}


def test_scheduled_time_that_comes_round_again_is_not_run_again(scene, world):
    scene.kept()
    world.cleaner()
    scene.run(trigger=Trigger(NOW))
    assert [scene.run(trigger=Trigger(time), after=-DAY) for time in (NOW - DAY, NOW)] == [None, None]
    assert scene.counts() == {"kept": 1}


def test_time_spent_unknown_does_not_count_toward_the_duration(scene, world):
    obj = world.config_map("a", data={"ttl": "1h"})
    world.cleaner(world.selector(where="duration(data.ttl) > `0`"), resourceDeleteConditions={"duration": "3d"})
    first = scene.run().report.spec.run_time
    steps = [("1h", 1, "Pending"), ("soon", 1, "Unknown"), ("soon", 5, "Unknown"), ("1h", 1, "Pending")]
    for ttl, days, state in [*steps, ("1h", 1, "Pending"), ("1h", 1, "Deleted")]:
        world.patch(obj, {"data": {"ttl": ttl}})
        scene.run(after=days * DAY)
        assert (scene.entries()["a"].state, scene.entries()["a"].first_occurrence) == (state, first)
    assert scene.entries()["a"].unknown_seconds == 7 * DAY.total_seconds()


@pytest.mark.parametrize("how", ["written over", "created again"])
def test_older_report_that_is_put_back_is_no_history(scene, world, how):
    obj = scene.wanted(world.config_map("a"))
    world.cleaner(resourceDeleteConditions={"duration": "1d"})
    scene.run()
    old = scene.stored()["spec"]
    world.patch(obj, {"metadata": {"labels": None}})
    scene.run(after=DAY)
    world.patch(obj, {"metadata": {"labels": obj["metadata"]["labels"]}})
    if how == "written over":
        world.patch(scene.stored(), put("/spec", old))
    else:
        stored = scene.stored()
        world.remove(stored)
        world.create(stored | {"metadata": {"name": world.name}, "spec": old})
    outcome = scene.run(after=DAY)
    assert (states(world.report()), scene.counts()) == ({"a": "Pending"}, {"a": 1})
    assert "the stored Report is an old one" in outcome.warnings[0]


def test_object_seen_not_to_match_in_mid_run_starts_again(scene, world):
    obj = scene.wanted(world.config_map("a"))
    world.cleaner(resourceDeleteConditions={"occurrences": 1})
    scene.run()
    scene.on(DELETE, before(lambda: world.patch(obj, {"metadata": {"labels": None}})))
    scene.run()
    world.patch(obj, {"metadata": {"labels": obj["metadata"]["labels"]}})
    scene.run()
    assert scene.counts() == {"a": 1}
