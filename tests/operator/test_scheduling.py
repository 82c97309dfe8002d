"""Tests that the operator follows schedules across restarts and edits."""

from datetime import timedelta

from cleaner.api.times import format_time, parse_time, utc_now
from cleaner.sandbox.processes import wait_for
from tests.support.operating import events, run_now

EVERY_SECOND = {"schedule": "@every 1s", "action": "Scan"}


def count(world, name=None):
    report = world.report(name)
    return report.entries[0].occurrences if report else 0


def test_history_survives_a_restart_and_missed_times_collapse_into_one_run(world):
    world.config_map("old")
    operator, hourly = world.operator(), world.cleaner(schedule="@every 1h", action="Scan")
    late = world.cleaner(name=f"{world.name}-late", schedule="@yearly", action="Scan", startingDeadlineSeconds=1)
    run_now(world, hourly), run_now(world, late)
    first = world.report().entries[0].first_occurrence
    assert operator.stop(grace=60) == 0
    missed = parse_time(hourly["metadata"]["creationTimestamp"]) - timedelta(hours=5)
    world.patch(hourly, {"status": {"nextScheduleTime": format_time(missed)}}, "status")
    world.patch(late, {"status": {"nextScheduleTime": "2020-01-01T00:00:00Z"}}, "status")
    world.operator()
    wait_for(lambda: parse_time(world.status()["nextScheduleTime"]) > utc_now())
    assert (count(world), world.report().entries[0].first_occurrence) == (2, first)
    wait_for(lambda: "MissedSchedule" in events(world, late))
    assert count(world, f"{world.name}-late") == 1


def test_schedules_follow_edits_and_a_slow_or_broken_cleaner_holds_up_no_other(world):
    world.config_map("old")
    slow = [world.config_map(f"slow-{n}", labels={"test": "slow"}) for n in range(3)]
    operator = world.operator()
    world.cleaner(world.selector("Nonsense"), name=f"{world.name}-broken", **EVERY_SECOND)
    selector = world.selector(labelSelector="test=slow")
    world.cleaner(selector, name=f"{world.name}-slow", schedule="@every 1s", maxDeletesPerSecond=0.001)
    wait_for(lambda: not all(map(world.exists, slow)))

    cleaner = world.cleaner(schedule="30 2 * * *", timeZone="Asia/Kolkata", action="Scan")
    assert wait_for(lambda: world.status().get("nextScheduleTime")).endswith("T21:00:00Z")
    world.patch(cleaner, {"spec": EVERY_SECOND})
    wait_for(lambda: count(world) >= 2)
    world.patch(cleaner, {"spec": {"suspend": True}})
    wait_for(lambda: "nextScheduleTime" not in world.status())
    suspended_at, clock = count(world), world.cleaner(name=f"{world.name}-clock", **EVERY_SECOND)
    wait_for(lambda: count(world, clock["metadata"]["name"]) >= 2)
    assert count(world) == suspended_at

    assert operator.stop(grace=60) == 0
    assert sum(map(world.exists, slow)) == 2
    assert world.report(f"{world.name}-slow").spec.summary.deleted == 1


def test_an_operator_can_require_the_report_notification(world):
    old, cleaner = world.config_map("old"), world.cleaner()
    world.operator("--require-report-notification")
    assert "CleanerReport" in run_now(world, cleaner)["failureMessage"]
    assert (world.report(), world.exists(old)) == (None, True)
    world.patch(cleaner, {"spec": {"notifications": [{"name": "report", "type": "CleanerReport"}]}})
    assert run_now(world, cleaner)["summary"]["deleted"] == 1
