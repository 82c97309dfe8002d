"""Tests that `explain` gives the forecast's date, and never says "safe" of what will go."""

from datetime import timedelta

import pytest

from cleaner.api import names
from cleaner.api.times import format_time, parse_time
from tests.explain.test_explain import DAILY, READ_OURS, ask, limited
from tests.support.build import manifest, pod_spec
from tests.support.world import MINE

DAY = timedelta(days=1)
TTL = f"{names.PREFIX}/ttl"


def run_after(time):
    run = time.replace(hour=3, minute=0, second=0)
    return run if run >= time else run + DAY


def born(obj):
    return parse_time(obj["metadata"]["creationTimestamp"])


@pytest.mark.parametrize("rule", [{"expired": True}, {"where": "age(metadata.creationTimestamp) >= duration('90d')"}])
def test_an_object_that_will_match_later_gets_its_date(world, rule):
    obj = world.config_map("young", annotations={TTL: "90d"})
    world.cleaner(world.selector(**rule), schedule=DAILY, resourceDeleteConditions={"occurrences": 1})
    found = ask(world, obj)
    assert (found.outlook, found.delete_after) == ("Going", run_after(born(obj) + 90 * DAY) + DAY)
    assert (found.cleaners[0].state, found.commands[0].split()[:2]) == ("NoMatch", ["cleaner", "keep"])


def test_an_object_goes_with_a_namespace_whose_ttl_is_still_running(world):
    home = world.patch(manifest("Namespace", world.name), {"metadata": {"labels": MINE, "annotations": {TTL: "5d"}}})
    world.cleaner(world.selector("Namespace", expired=True), schedule=DAILY, allowProtectedKinds=["Namespace"])
    found = ask(world, world.config_map("inside"))
    assert (found.delete_after, found.cleaners[0].through.name) == (run_after(born(home) + 5 * DAY), world.name)


def test_a_script_that_says_no_is_no_promise(world):
    world.cleaner(world.selector(evaluate="function evaluate() return {matching = false} end"))
    found = ask(world, world.config_map("maybe"))
    assert ("does not match now" in found.answer, "will not be deleted" in found.answer, found.sure) == (
        True,
        False,
        False,
    )
    assert ask(world, world.config_map("marked", annotations={names.KEEP: "true"})).sure


def test_a_team_gets_the_date_under_a_cleaner_for_every_kind(world):
    obj = world.config_map("young", annotations={TTL: "3d"})
    world.cleaner({"kind": "*", "labelSelector": "test=mine", "expired": True}, schedule=DAILY)
    own = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]}
    team = limited(world, READ_OURS, own, {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]})
    assert ask(world, obj, team).delete_after == run_after(born(obj) + 3 * DAY)


def test_what_another_cleaner_will_leave_unused_gets_its_date(world):
    settings = world.config_map("settings")
    template = {
        "spec": {"containers": [{"name": "a", "image": "a", "envFrom": [{"configMapRef": {"name": "settings"}}]}]}
    }
    user = world.create(manifest("PodTemplate", "user", labels=MINE, annotations={TTL: "3d"}, template=template))
    world.cleaner(world.selector("PodTemplate", expired=True), name=f"{world.name}-ttl", schedule=DAILY)
    world.cleaner(world.selector(unused=True), schedule=DAILY, resourceDeleteConditions={"duration": "2d"})
    assert ask(world, settings).delete_after == run_after(born(user) + 3 * DAY) + 3 * DAY


def test_what_will_be_over_the_blast_radius_gets_no_date(world):
    obj, _ = world.config_map("a"), world.config_map("b")
    world.cleaner(schedule=DAILY, blastRadiusLimit={"maxCount": 1}, resourceDeleteConditions={"occurrences": 2})
    found = ask(world, obj)
    assert (found.outlook, found.delete_after, found.cleaners[0].delete_after) == ("Staying", None, None)
    assert "blastRadiusLimit" in found.answer


def test_what_the_server_has_refused_gets_no_date(world):
    obj = world.config_map("stuck")
    world.cleaner(
        serviceAccountRef=world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "get"]})
    )
    assert world.run().report.entries[0].code == "Refused"
    found = ask(world, obj)
    assert (found.outlook, found.delete_after, "when is not known" in found.answer) == ("Waiting", None, True)


@pytest.mark.parametrize("left_behind", [{}, {"activeRun": {"holder": "killed"}}])
def test_a_missed_run_is_overdue_and_not_a_day_away(world, left_behind):
    obj, missed = world.config_map("old"), run_after(world.now)
    world.patch(
        world.cleaner(schedule=DAILY), {"status": {"nextScheduleTime": format_time(missed)} | left_behind}, "status"
    )
    world.now = missed + timedelta(hours=1)
    found = ask(world, obj)
    assert (found.delete_after, f"overdue run of {format_time(missed)}" in found.answer) == (world.now, True)


def test_from_the_reports_alone_it_follows_an_approval_and_knows_of_the_namespace(world):
    obj = world.config_map("inside")
    world.patch(manifest("Namespace", world.name), {"metadata": {"labels": MINE}})
    spec = {"schedule": DAILY, "allowProtectedKinds": ["Namespace"], "action": "Scan"}
    cleaner = world.cleaner(world.selector("Namespace"), **spec, resourceDeleteConditions={"reviewedAt": "2020-01-01"})
    reader = limited(world, READ_OURS)
    world.run()
    assert ask(world, obj, reader).delete_after is None
    world.patch(
        cleaner, {"spec": {"action": "Delete", "resourceDeleteConditions": {"reviewedAt": format_time(world.now)}}}
    )
    found = ask(world, obj, reader)
    assert (found.outlook, found.delete_after) == ("Going", run_after(world.now + timedelta(seconds=1)))
    assert f"with Namespace {world.name}" in found.answer


def test_the_command_folds_away_cleaners_that_do_not_match(world):
    world.config_map("old"), world.cleaner(schedule=DAILY)
    for number in range(3):
        world.cleaner(world.selector(labelSelector="other=yes"), name=f"{world.name}-{number}")
    short, whole = (world.cli("explain", "cm/old", "-n", world.name, *more).stdout for more in ([], ["--all"]))
    assert "will be deleted" in short.splitlines()[0]
    assert ("ruled out by" in short, f"{world.name}-2" in short, whole.count("ruled out by") >= 3) == (
        False,
        True,
        True,
    )


@pytest.mark.parametrize("link", ["Transform", "Delete"])
def test_it_is_not_sure_if_an_earlier_step_is_not(world, link):
    obj = world.config_map("used")
    template = {"spec": pod_spec(volumes=[{"name": "settings", "configMap": {"name": "used"}}])}
    world.create(manifest("PodTemplate", "user", labels=MINE, template=template))
    unknown = {"where": "floor(age(metadata.creationTimestamp)) > duration('9d')"}
    if link == "Transform":
        world.cleaner(
            world.selector(**unknown), name=f"{world.name}-a", action=link, patch="metadata: {labels: {a: b}}"
        )
        world.cleaner(world.selector(labelSelector="a=b"))
    else:
        world.cleaner(world.selector("PodTemplate", **unknown), name=f"{world.name}-a")
        world.cleaner(world.selector(unused=True))
    found = ask(world, obj)
    assert (found.sure, "depends on Cleaner" in found.answer) == (False, True)
