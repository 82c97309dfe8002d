"""What status and commands say of a NamespacedCleaner that is turned off, waits, or cannot act."""

import json
import threading
import time
from datetime import timedelta

from cleaner.api.catalog import NAMESPACED_CLEANER
from cleaner.api.names import RUN_NOW
from cleaner.api.selectors import parse_labels
from cleaner.api.times import format_time, utc_now
from cleaner.installed import listed
from cleaner.operator.metrics import Metrics
from cleaner.operator.namespaced_roster import NamespacedRoster
from cleaner.operator.reconcile import Reconciler
from cleaner.operator.scheduler import Scheduler
from cleaner.operator.switched_off import mark_as_off
from cleaner.operator.waiting_runs import SHOWN_AFTER, WaitingRuns
from cleaner.policy.key import CleanerKey
from cleaner.policy.timing import timing
from cleaner.run.runner import Runner
from cleaner.sandbox.processes import wait_for
from cleaner.store.history.items import Record
from cleaner.validation import load_cleaner
from cleaner.web.health import health
from tests.support.namespaced import MINE, rule
from tests.support.teams import COPIES, member
from tests.support.world import World


def stored(team):
    return team.cluster.get(NAMESPACED_CLEANER, *team.key)


def reconcile(team, ran=lambda *_: None, **more):
    roster = NamespacedRoster((), Scheduler(lambda key: None), Metrics(lambda: True), 10)
    roster.saw(stored(team))
    Reconciler(Runner(team.cluster, **more).serving(team.key), (), ran, roster)(team.key)


def reason(team, name="tidy"):
    return team.status(name)["conditions"][0]["reason"]


def test_turned_off_it_promises_nothing_and_makes_up_for_no_run(team):
    team.janitor()
    old, written = team.config_map("old"), team.cleaner(schedule="0 3 * * *")
    reconcile(team)
    assert "no operator has seen" not in team.command("explain", "cm/old", "-n", team.name)[1]
    missed = format_time((utc_now() - timedelta(days=2)).replace(hour=3, minute=0, second=0))
    team.cluster.patch(NAMESPACED_CLEANER, *team.key, {"status": {"nextScheduleTime": missed}}, subresource="status")
    team.patch(written, {"metadata": {"labels": {"shard": team.name}}})
    mark_as_off(team.cluster, parse_labels("shard=another"), lambda: True)
    assert reason(team) == "Scheduled"
    mark_as_off(team.cluster, parse_labels(f"shard={team.name}"), lambda: True)

    assert health(listed(team.cluster, [stored(team)])[0], utc_now()).word == "Not running"
    for command in (("explain", "cm/old"), ("forecast",), ("run", "tidy")):
        printed = team.command(*command, "-n", team.name)[1]
        assert ("turned off" in printed, "will be deleted" in printed) == (True, False), printed

    team.annotate(written, {RUN_NOW: "long ago"})
    reconcile(team), reconcile(team)
    assert (team.exists(old), reason(team)) == (True, "Scheduled")


def test_one_that_waits_says_so_and_then_that_it_runs(team):
    team.janitor()
    team.config_map("old")
    written, released = team.cleaner(schedule="@daily"), threading.Event()
    scheduler = Scheduler(lambda key: released.wait() and None, most=2)
    team.callback(scheduler.stop, 5), team.callback(released.set)
    scheduler.wake(CleanerKey("a", "slow")), scheduler.wake(team.key, 1)
    threading.Thread(target=scheduler.serve, daemon=True).start()
    wait_for(lambda: list(scheduler.waiting()) == [team.key], "the queue")
    waiting = WaitingRuns(team.cluster, scheduler, lambda key: True, lambda: True)
    waiting.show(time.time() + SHOWN_AFTER)
    assert (reason(team), "waitingSince" in team.status()) == ("Queued", True)
    assert next(waiting.collect()).samples[0].value == 1
    assert timing(load_cleaner(stored(team)), utc_now() + timedelta(days=2)).due

    during = set()
    team.annotate(written, {RUN_NOW: "now"})
    reconcile(team, progress=lambda _: during.add(reason(team)))
    assert (during, reason(team), "waitingSince" in team.status()) == ({"Running"}, "Succeeded", False)


def test_namespaces_take_turns():
    started = []
    scheduler = Scheduler(started.append, most=2)
    for key in ("a/x", "a/y", "a/z", "b/x"):
        scheduler.wake(CleanerKey.parse(key))
    threading.Thread(target=scheduler.serve, daemon=True).start()
    wait_for(lambda: len(started) == 4, "the runs")
    scheduler.stop(5)
    assert list(map(str, started)) == ["a/x", "b/x", "a/y", "a/z"]


def test_a_date_is_not_the_last_word_while_another_report_is_out_of_date(team):
    team.janitor()
    team.config_map("old")
    viewer, here = member(team, "view"), ("-n", team.name)
    daily = {"schedule": "0 3 * * *", "resourceDeleteConditions": {"duration": "9d"}}
    team.callback(team.remove, World.cleaner(team, notifications=COPIES, **daily))
    World.run(team)
    own = team.cleaner(**daily | {"resourceDeleteConditions": {"duration": "20d"}})
    team.run()
    found = viewer.cli("explain", "cm/old", *here, "-o", "json").data
    assert (f"will be deleted by Cleaner {team.name} " in found["answer"], found.get("sooner")) == (True, None)

    team.patch(own, {"spec": {"resourceDeleteConditions": None}})
    found = viewer.cli("explain", "cm/old", *here, "-o", "json").data
    assert ("may go sooner" in found["answer"], str(team.key) in found["sooner"]) == (True, True)
    assert viewer.cli("forecast", *here, "-o", "json").data["items"][0]["sooner"] == found["sooner"]
    assert "1 object may go" in viewer.cli("forecast", *here, "--days", "3").out


def test_nothing_may_go_by_a_scan_or_by_one_that_is_refused(team):
    team.janitor()
    team.config_map("old")
    team.cleaner(MINE | {"evaluate": 'function evaluate() error("x") end'}, action="Scan", schedule="@daily")
    team.cleaner({"kind": "Secret"}, name="forbidden", action="Scan", schedule="@daily")
    team.cleaner(name="refused", serviceAccountName="nobody", schedule="@daily")
    team.run("refused")
    for _ in ("from the objects", "from the Report"):
        printed = team.command("forecast", "-n", team.name)[1]
        assert not any(words in printed for words in ("may go", "may delete")), printed
        assert f"{team.name}/refused is invalid" in printed
        team.run()


def test_a_missing_right_shows_before_anything_is_due(team):
    team.account(rule("configmaps", "get list"), name="janitor")
    team.bind("view", "later")  # Once this binding holds, so does the one before it.
    team.config_map("old")
    team.cleaner(action="Scan")
    assert "janitor may not delete configmaps" in team.command("scan", "-n", team.name, "tidy")[1]
    assert "janitor may not delete configmaps" in json.dumps(team.run().warnings)
    team.bind("edit", "able")
    team.cleaner(name="able", action="Scan", serviceAccountName="able")
    assert not team.run("able").warnings


def test_its_restore_command_names_the_namespace_once():
    resource = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "a"}
    record = Record(CleanerKey("shop", "tidy"), {"runTime": "T"}, {"resource": resource})
    assert record.restore_command() == "cleaner restore -n shop tidy --run T configmap/a"
