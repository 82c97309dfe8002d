"""Tests the dashboard's keep, run now, approve and restore."""

from datetime import timedelta

import pytest

from cleaner.api import names
from cleaner.api.parsing import parse_cleaner
from cleaner.api.times import format_time, parse_time
from cleaner.policy.reviewed_rule import rule_digest
from cleaner.policy.trigger import Trigger
from tests.support.build import manifest, pod_spec
from tests.support.pages import confirm, fields, link, text


@pytest.fixture
def client(visit):
    return visit(allow_changes=True)


@pytest.fixture
def scan(world):
    cleaner = world.cleaner(action="Scan")
    world.config_map("old")
    world.run()
    return cleaner


def test_keep_asks_first_and_then_marks_the_object(world, client):
    obj = world.config_map("old")
    world.cleaner(resourceDeleteConditions={"occurrences": 1})
    world.run()
    address = link(client.get(f"/cleaners/{world.name}"), "Keep")
    assert "Keep old?" in text(client.get(address))
    assert world.get(obj) == obj
    page = text(confirm(client, address, **{"for": "7d"}))
    assert "kept by its annotation" in page
    assert "-02-29T00:00:00Z" in page  # The marker ends before the next run.
    assert parse_time(world.get(obj)["metadata"]["annotations"][names.KEEP_UNTIL]) > world.now + timedelta(days=6)
    world.run()
    assert world.exists(obj)


def test_run_now_asks_the_operator(world, client, scan):
    address = f"/cleaners/{world.name}/run"
    assert "only writes the Report" in text(client.get(address))
    assert "annotations" not in world.get(scan)["metadata"]
    confirm(client, address)
    assert names.RUN_NOW in world.get(scan)["metadata"]["annotations"]


def test_run_now_fails_if_the_scan_became_a_delete_since_the_confirmation(world, client, scan):
    address = f"/cleaners/{world.name}/run"
    shown = fields(client.get(address))
    world.patch(scan, {"spec": {"action": "Delete"}})
    assert client.post(address, data=shown).status_code == 409
    assert "annotations" not in world.get(scan)["metadata"]


def test_approve_sets_the_action_and_the_time_of_the_report_shown(world, client, scan):
    assert "Approved" in text(confirm(client, f"/cleaners/{world.name}/approve"))
    spec = parse_cleaner(world.get(scan)).spec
    approval = {"reviewedAt": format_time(world.now), "reviewedRule": rule_digest(spec)}
    assert (spec.action, spec.conditions.dump()) == ("Delete", approval)


def test_approve_counts_only_what_it_would_delete_and_says_that_a_window_is_closed(world, client):
    world.config_map("old")
    world.config_map("for-now", annotations={names.KEEP_UNTIL: "2100-01-01"})
    for name in "abc":
        world.config_map(name, annotations={names.KEEP: "true"})
    world.cleaner(action="Scan", windows={"deny": [{"from": "2020-01-01", "until": "2100-01-01"}]})
    world.run()
    page = text(client.get(address := f"/cleaners/{world.name}/approve"))
    assert "will delete 2 objects (1 Eligible, 1 Kept until a date)" in page
    assert "also covers 3 Kept objects" in page
    assert "is acted on yet: the Cleaner is in a period of windows.deny" in text(confirm(client, address))


def test_approve_fails_after_an_edit_since_the_confirmation(world, client, scan):
    address = f"/cleaners/{world.name}/approve"
    shown = fields(client.get(address))
    world.patch(scan, {"spec": {"schedule": "@daily"}})
    answer = client.post(address, data=shown)
    assert (answer.status_code, "Nothing was approved" in text(answer)) == (409, True)
    assert world.get(scan)["spec"]["action"] == "Scan"


def test_restore_puts_back_one_object_or_the_run_that_was_shown(world, client):
    one, two = world.config_map("one"), world.config_map("two")
    world.cleaner(rollback={"storage": "Report"})
    world.run()
    whole_run = link(client.get(f"/cleaners/{world.name}/backups"), "Restore")
    later = world.config_map("later")
    world.run()
    only_one = link(client.get(f"/explain?kind=cm&namespace={world.name}&name=one"), "Restore")
    assert "1 of 1 object restored" in text(confirm(client, only_one))
    assert (bool(world.get(one)), bool(world.get(two))) == (True, False)
    confirm(client, whole_run)
    assert (bool(world.get(two)), bool(world.get(later))) == (True, False)


def test_restore_does_not_count_what_it_leaves_out(world, client):
    job = {"template": {"spec": pod_spec(restartPolicy="Never")}}
    spec = {"schedule": "@yearly", "jobTemplate": {"spec": job}}
    owner = world.create(manifest("CronJob", "nightly", "batch/v1", labels={"test": "mine"}, spec=spec))
    child = manifest("Job", "nightly-1", "batch/v1", owners=[owner], spec=job)
    child["metadata"]["ownerReferences"][0]["controller"] = True
    world.create(child)
    world.cleaner(world.selector("CronJob", group="batch"), rollback={"storage": "Report"})
    world.run()
    page = text(client.get(f"/cleaners/{world.name}/restore?run={format_time(world.now)}"))
    assert ("Restore 1 object?" in page, "nightly-1 is left out" in page) == (True, True)


def test_without_allow_changes_none_is_offered_or_made(world, visit, scan):
    # With one token, the two dashboards accept each other's forms, so only the setting stands in the way.
    headers, report = {"Authorization": "Bearer same"}, f"/cleaners/{world.name}"
    reader, before = visit(token="same"), world.get(scan)
    form = fields(visit(token="same", allow_changes=True).get(f"{report}/approve", headers=headers))
    assert not {"Keep", "Approve", "Run"} & set(text(reader.get(report, headers=headers)).split())
    for address in (f"{report}/approve", f"{report}/run", f"{report}/restore", "/keep", "/unkeep"):
        answer = reader.post(address, data=form, headers=headers)
        assert (answer.status_code, "--allow-changes" in answer.text) == (403, True)
    assert world.get(scan) == before


def test_run_now_that_was_confirmed_outside_a_window_does_not_act_once_it_has_opened(world, client):
    obj, end = world.config_map("old"), format_time(world.now + timedelta(hours=1))
    cleaner = world.cleaner(windows={"deny": [{"from": "2020-01-01", "until": end, "reason": "<b>launch"}]})
    address = f"/cleaners/{world.name}/run"
    page = text(client.get(address))
    assert "only writes the Report" in page
    assert f"(<b>launch); nothing is acted on until {end}" in page
    confirm(client, address)
    request = world.get(cleaner)["metadata"]["annotations"][names.RUN_NOW]
    assert world.run(after=timedelta(hours=2), trigger=Trigger(run_now=request)).stopped.reason == "Unconfirmed"
    assert world.exists(obj)
