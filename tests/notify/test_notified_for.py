"""Tests that an object goes only after its owner was warned, and then in the run that the warning named."""

import os
from random import Random

import pytest

from cleaner.api import names
from cleaner.api.errors import CleanerError
from cleaner.api.parsing import parse_cleaner
from cleaner.api.times import format_time
from cleaner.forecast.recent import Recent
from cleaner.notify import channel, webhook
from cleaner.policy.conditions import ConditionChecker
from cleaner.policy.team_view import as_team_sees
from cleaner.run import notifying, pipeline
from cleaner.store.reports import ReportStore
from tests.notify.teams import DAY, HOUR
from tests.support.build import by_name, manifest
from tests.support.world import MINE

A, B = {"team": "a"}, {"team": "b"}


def test_only_what_its_owner_was_told_of_goes_and_on_the_day_it_was_told(world, teams):
    for name, labels in (("reached", A), ("unreached", B), ("no-secret", {"team": "c"}), ("ownerless", {})):
        world.config_map(name, labels)
    teams.channel("a")
    teams.channel("b", works=False)
    everybody = {key: value for key, value in teams.notification(name="all").items() if key != "perOwner"}
    teams.secret("all", WEBHOOK_URL=f"{teams.service.url}/all")
    everybody["notificationRef"] = {"namespace": world.name, "name": "all"}
    teams.cleaner(notifications=[teams.notification(), everybody, {"name": "events", "type": "Event"}])

    reached, unreached = map(teams.run().get, ("reached", "unreached"))
    assert teams.at(0) < reached.notified_at < teams.at(0) + HOUR
    assert (reached.owner, reached.delete_after, reached.assumes) == ("a", teams.at(3), None)
    assert (unreached.state, unreached.notified_at, unreached.delete_after) == ("Pending", None, teams.at(4))
    assert unreached.assumes == "a warning reaches its owner b (the last one did not)"
    assert "its owner b has not been reached (notification teams: the service answered HTTP 404)" in unreached.reason
    assert teams.broken.place not in f"{unreached} {world.status()}"
    assert world.status()["notifications"][0]["unreachedOwners"] == 1
    assert "if a warning" not in teams.heard("a")[0]["text"]
    assert "no-secret [owner c, who has no Secret" in teams.heard("shared")[0]["text"]
    for question in ({}, {"reports_only": True}):
        fates = teams.fates(**question)
        assert [(fates[one.resource.name].at, fates[one.resource.name].assumes) for one in (reached, unreached)] == [
            (one.delete_after, one.assumes) for one in (reached, unreached)
        ]

    assert teams.run_until(3) == {"reached": 3, "no-secret": 3, "ownerless": 3}
    assert teams.told("a") == {"reached": [3, 3, 3]}
    assert teams.told("shared") == {"no-secret": [3, 3, 3], "ownerless": [3, 3, 3]}
    assert by_name(world.report())["unreached"].delete_after == teams.at(7)
    teams.channel("b")
    assert teams.run_until(7) == {"unreached": 7}


def test_a_run_that_is_asked_for_does_not_act_before_the_date_that_was_given(world, teams):
    world.config_map("old")
    teams.cleaner()
    teams.run()
    assert by_name(world.run(after=2.5 * DAY).report)["old"].state == "Pending"
    assert by_name(world.run(after=0.5 * DAY).report)["old"].state == "Deleted"


def test_a_slow_run_names_a_date_that_allows_for_its_delay(world, teams, monkeypatch):
    def slowly(*arguments):
        world.now += 2 * HOUR
        return notifying.warned(*arguments)

    world.config_map("old")
    teams.cleaner(conditions={"notifiedFor": "47h"})
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "warned", slowly)
        teams.run()
    assert (teams.run_until(3), teams.told("shared")) == ({"old": 3}, {"old": [3, 3, 3]})


def test_a_warning_that_could_not_be_stored_is_repeated(world, teams, monkeypatch):
    def save(store, report, real=ReportStore.save):
        if teams.heard("shared"):
            raise CleanerError("cannot store the Report")
        real(store, report)

    world.config_map("old")
    teams.cleaner(notifications=[teams.notification(onlyOnChange=True)])
    with monkeypatch.context() as patch:
        patch.setattr(ReportStore, "save", save)
        entry = teams.run()["old"]
    assert (entry.notified_at, entry.assumes) == (None, "a warning reaches its owner")
    assert (teams.run_until(4), teams.told("shared")) == ({"old": 4}, {"old": [3, 4]})


def test_what_ends_a_warning_brings_a_new_one_even_with_only_on_change(world, teams):
    objects = {name: world.config_map(name, A) for name in ("same", "given", "kept", "between", "left", "again")}
    teams.channel("a")
    teams.channel("b")
    teams.cleaner(notifications=[teams.notification(onlyOnChange=True)])
    teams.run()
    world.patch(objects["given"], {"metadata": {"labels": B}})
    world.annotate(objects["kept"], {names.KEEP: "true"})
    world.patch(objects["left"], {"metadata": {"labels": {"test": None}}})
    world.remove(objects["again"])
    world.config_map("again", A)
    assert teams.run()["kept"].notified_at is None
    world.annotate(objects["kept"], {names.KEEP: None})
    world.patch(objects["left"], {"metadata": {"labels": MINE}})
    teams.run()
    world.annotate(objects["between"], {names.KEEP_UNTIL: format_time(teams.at(2) + HOUR)})
    assert teams.run_until(6) == {"same": 3, "given": 4, "again": 4, "kept": 5, "left": 5, "between": 6}
    assert (teams.told("b")["given"], teams.told("a")["between"][-1]) == ([4], 6)


PATCH = {"action": "Transform", "patch": "data: {a: b}"}


@pytest.mark.parametrize(
    ("before", "after", "night"),
    [
        ({"action": "Scan"}, {"action": "Delete"}, 4),
        (PATCH, {"action": "Delete", "patch": None}, 4),
        (PATCH, {"patch": "data: {a: c}"}, 4),
        ({"conditions": {"duration": "9d"}}, {"resourceDeleteConditions": {"duration": None}}, 4),
        ({}, {"resourceDeleteConditions": {"duration": "1d"}, "timeout": "1h"}, 3),
    ],
)
def test_an_edit_ends_a_warning_if_the_message_is_no_longer_true(world, teams, before, after, night):
    world.config_map("old")
    teams.cleaner(**before)
    teams.run()
    teams.edit(**after)
    assert teams.run()["old"].delete_after == teams.at(night)
    assert teams.run_until(night) == {"old": night}


def test_each_transform_needs_its_own_warning_and_none_is_sent_for_no_change(world, teams):
    old = world.config_map("old")
    teams.cleaner(**PATCH)
    assert teams.run_until(3) == {"old": 3}
    assert teams.run()["old"].code == "NoChange"
    world.patch(old, {"data": {"a": "back"}})
    assert teams.run()["old"].delete_after == teams.at(8)


@pytest.mark.parametrize("relabelled", ["object", "namespace", "dependent"])
def test_an_owner_that_changes_after_the_decision_stops_the_delete(world, teams, monkeypatch, relabelled):
    home = manifest("Namespace", world.name)
    world.patch(home, {"metadata": {"labels": A}})
    old = world.config_map("old")
    child = world.config_map("child", owners=[old])

    def act(*arguments, real=pipeline.act):
        world.patch({"object": old, "namespace": home, "dependent": child}[relabelled], {"metadata": {"labels": B}})
        return real(*arguments)

    teams.channel("b")
    teams.cleaner(conditions={"notifiedFor": "1h"})
    teams.run()
    monkeypatch.setattr(pipeline, "act", act)
    entries = teams.run()
    assert (world.exists(old), entries["old"].state) == (True, "Pending")
    warned = "child" if relabelled == "dependent" else "old"
    assert (entries[warned].owner, teams.told("b")[warned]) == ("b", [2])
    assert teams.run_until(2)["old"] == 2


def test_a_match_does_not_take_along_one_whose_owner_has_not_been_warned(world, teams):
    home = manifest("Namespace", f"{world.name}-pr", labels=MINE | A)
    world.create(home)
    world.create(manifest("ConfigMap", "theirs", namespace=f"{world.name}-pr", labels=MINE | B))
    teams.channel("a")
    teams.channel("b", works=False)
    namespaces = {"kind": "Namespace", "fieldSelector": f"metadata.name={world.name}-pr"}
    selectors = namespaces, world.selector(namespace=f"{world.name}-pr")
    teams.cleaner(*selectors, conditions={"notifiedFor": "1h"}, allowProtectedKinds=["Namespace"])
    entry = teams.run()[f"{world.name}-pr"]
    assert (entry.delete_after, entry.assumes) == (teams.at(2), "a warning reaches the owners of what goes with it")
    conditions = ConditionChecker(parse_cleaner(teams.manifest), world.now, "deleted")
    assert as_team_sees(entry, conditions).assumes == entry.assumes
    assert teams.run_until(1) == {}
    teams.channel("b")
    entry = teams.run()[f"{world.name}-pr"]
    assert (entry.state, entry.delete_after, entry.assumes) == ("Pending", teams.at(3), None)
    assert teams.run_until(3) == {f"{world.name}-pr": 3, "theirs": 3}


def test_what_a_message_has_no_room_for_is_named_in_the_next_or_waits(world, teams, monkeypatch):
    monkeypatch.setattr(webhook, "TEXT_CHARACTERS", 480)
    monkeypatch.setattr(channel, "MOST_MESSAGES", 2)
    for number in range(9):
        world.config_map(f"old-{number}")
    teams.cleaner()
    entries = teams.run()
    assert [message.get("part") for message in teams.heard("shared")] == [None, 2]
    assert {name for name, one in entries.items() if one.notified_at} == teams.told("shared").keys() != entries.keys()
    assert "had no room for it" in entries["old-8"].reason
    assert all(one.notified_at for one in teams.run().values())
    assert teams.run_until(4) == {name: dates[0] for name, dates in teams.told("shared").items()}


def test_what_the_blast_radius_will_hold_back_is_announced_with_that_condition(world, teams):
    for name in "ab":
        world.config_map(name)
    teams.cleaner(conditions={"notifiedFor": "1h"}, blastRadiusLimit={"maxCount": 1})
    assert teams.run()["a"].delete_after is None
    assert ", if blastRadiusLimit allows it" in teams.heard("shared")[0]["text"]
    assert teams.run()["a"].code == "BlastRadius"


@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("CLEANER_SEEDS", "1"))))
def test_every_date_comes_true_while_nobody_changes_anything(world, teams, seed):
    random, made = Random(seed), []
    for number in range(10):
        until = {names.KEEP_UNTIL: format_time(teams.at(random.randrange(5)) + HOUR)} if random.random() < 0.25 else {}
        labels = {"team": random.choice("ab")} | ({"test": "other"} if made and random.random() < 0.2 else {})
        owners = [random.choice(made)] if made and random.random() < 0.4 else []
        made.append(world.config_map(f"old-{number}", labels, annotations=until, owners=owners))
    teams.channel("a")
    conditions = random.choice([{}, {"duration": "4d"}, {"occurrences": 2}])
    conditions["notifiedFor"] = random.choice(["1h", "1d", "47h"])
    windows = random.choice([{}, {"windows": {"allow": ["Mon-Thu"]}}])
    teams.cleaner(conditions=conditions, notifications=[teams.notification(onlyOnChange=seed % 2 == 1)], **windows)
    before, entries = teams.fates(), teams.run()
    dates = {name: (one.delete_after - teams.first) / DAY for name, one in entries.items()}
    for fates in (before, teams.fates(), teams.fates(reports_only=True)):
        assert {name: (fates[name].at - teams.first) / DAY for name in entries} == dates
    assert teams.run_until(max(dates.values())) == dates
    told = teams.told("a") | teams.told("shared")
    assert {name: set(nights) for name, nights in told.items()} == {name: {night} for name, night in dates.items()}


def test_a_namespace_that_a_marker_inside_keeps_for_good_holds_up_no_other_and_is_warned_again(world, teams):
    for name in ("kept", "other"):
        world.create(manifest("Namespace", f"{world.name}-{name}", labels={"of": world.name}))
    inside = world.create(manifest("ConfigMap", "inside", namespace=f"{world.name}-kept"))
    selector = {"kind": "Namespace", "labelSelector": f"of={world.name}"}
    teams.cleaner(selector, conditions={"notifiedFor": "47h"}, allowProtectedKinds=["Namespace"])
    teams.run()
    world.annotate(inside, {names.KEEP: "true"})
    entry = teams.run()[f"{world.name}-kept"]
    assert (entry.state, entry.delete_after, teams.outcome.warnings) == ("Kept", None, [])
    assert f"{world.name}-kept" not in teams.fates()
    world.annotate(inside, {names.KEEP: None})
    assert teams.run_until(4) == {f"{world.name}-other": 2, f"{world.name}-kept": 4}


@pytest.mark.parametrize("undone", ["unmarked", "deleted"])
def test_a_marker_that_is_gone_promises_no_time_though_runs_share_what_they_read(world, teams, undone):
    recent, marker = Recent(), {names.KEEP_UNTIL: format_time(teams.at(9))}
    child = world.create(manifest("ConfigMap", "child", annotations=marker, owners=[world.config_map("old")]))
    world.cleaner(schedule="0 3 * * *", resourceDeleteConditions={"duration": "2d"})
    assert teams.run(recent=recent)["old"].state == "Kept"
    world.remove(child) if undone == "deleted" else world.annotate(child, {names.KEEP_UNTIL: None})
    entry = teams.run(recent=recent)["old"]
    assert (entry.state, entry.delete_after) == ("Pending", teams.at(2))
