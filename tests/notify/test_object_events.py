"""Tests the Event notification type."""

import re
import shlex

from cleaner.allowed_hosts import AllowedHosts
from cleaner.api.catalog import EVENT
from cleaner.api.names import KEEP
from cleaner.api.report import KeptBy
from cleaner.api.times import format_time
from cleaner.kube.source import objects
from cleaner.notify import object_events
from cleaner.notify.delivery import send
from cleaner.notify.news import News
from cleaner.sandbox.processes import wait_for
from tests.notify.samples import entry, news
from tests.support.build import NOW, manifest

EVENTS = [{"name": "events", "type": "Event"}]
LATER = {"schedule": "0 3 * * *", "resourceDeleteConditions": {"duration": "30d"}, "notifications": EVENTS}


def events_on(world, obj):
    found = objects(world.cluster, EVENT, obj["metadata"].get("namespace", "default"))
    return [event for event in found if event["involvedObject"].get("uid") == obj["metadata"]["uid"]]


def tell(world, *entries):
    told = news(*entries, notifications=EVENTS)
    return send(News(told.cleaner, told.report, None, NOW), world.cluster, AllowedHosts()).deliveries[0].failure_message


def test_pending_object_is_warned_when_and_the_advice_keeps_it(world):
    old = world.config_map("old")
    world.cleaner(**LATER)
    [pending] = world.run().report.entries
    [event] = events_on(world, old)
    assert (event["reason"], event["type"]) == ("K8sCleaner", "Warning")
    assert f"will be deleted by Cleaner {world.name} at {format_time(pending.delete_after)}" in event["message"]

    world.plane.kubectl(*shlex.split(re.search("`kubectl (.*?)`", event["message"])[1]))
    assert world.run().report.entries[0].state == "Kept"
    [event] = events_on(world, old)
    assert event["type"] == "Normal"
    assert "leaves it alone" in event["message"]
    assert KEEP in event["message"]


def test_runs_refresh_one_event(world):
    old = world.config_map("old")
    world.cleaner(**LATER)
    for _ in range(3):
        world.run()
    [event] = events_on(world, old)
    assert (event["count"], event["lastTimestamp"]) == (3, format_time(world.now))


def test_rights_to_create_events_are_enough(world):
    rules = [
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "delete"]},
        {"apiGroups": [""], "resources": ["events"], "verbs": ["create"]},
    ]
    old = world.config_map("old")
    world.cleaner(serviceAccountRef=world.account(*rules), **LATER)
    wait_for(lambda: world.run().report)
    for _ in range(3):
        assert world.run().undelivered == []
    assert len(events_on(world, old)) == 2


def test_missing_rights_show_in_status(world):
    account = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]})
    world.config_map("old")
    world.cleaner(serviceAccountRef=account, **LATER)
    wait_for(lambda: world.run().report)
    assert "1 of 1 Event could not be written: events is forbidden" in world.status()["failureMessage"]


def test_deleted_object_gets_an_event(world):
    old = world.config_map("old")
    world.cleaner(notifications=EVENTS)
    world.run()
    assert events_on(world, old)[0]["message"].startswith("This object was deleted by Cleaner")


def test_scan_does_not_warn_of_a_deletion(world):
    old = world.config_map("old")
    world.cleaner(action="Scan", **LATER)
    world.run()
    [event] = events_on(world, old)
    assert event["type"] == "Normal"
    assert "only scans" in event["message"]
    assert "will be" not in event["message"]


def test_cluster_scoped_object_has_its_event_in_default(world):
    role = world.create(manifest("ClusterRole", world.name, "rbac.authorization.k8s.io/v1", labels={"t": world.name}))
    world.cleaner(
        {"group": "rbac.authorization.k8s.io", "kind": "ClusterRole", "labelSelector": f"t={world.name}"}, **LATER
    )
    world.run()
    [event] = events_on(world, role)
    assert f"clusterrole.rbac.authorization.k8s.io/{world.name} {KEEP}=true" in event["message"]


def test_failed_run_is_an_event_on_the_cleaner(world):
    cleaner = world.cleaner(world.selector("Nonesuch"), notifications=EVENTS)
    world.run()
    [event] = events_on(world, cleaner)
    assert event["type"] == "Warning"
    assert "Nonesuch" in event["message"]


def test_events_are_bounded_with_the_soonest_of_each_namespace_first(world, monkeypatch):
    monkeypatch.setattr(object_events, "MAX_EVENTS", 3)
    quiet = world.create(manifest("Namespace", f"{world.name}-quiet"))["metadata"]["name"]
    loud = [entry(f"day-{day}", days=day, namespace=world.name) for day in range(9, 0, -1)]
    assert tell(world, *loud, entry("far", days=99, namespace=quiet)) is None
    warned = [event for namespace in (world.name, quiet) for event in objects(world.cluster, EVENT, namespace)]
    assert {event["involvedObject"]["name"] for event in warned} == {"day-1", "day-2", "far"}
    assert any("7 objects got no Event" in event["message"] for event in objects(world.cluster, EVENT, "default"))


def test_events_get_no_events(world):
    assert tell(world, entry("e", days=1, kind="Event", namespace=world.name)) is None
    assert list(objects(world.cluster, EVENT, world.name)) == []


def test_namespace_that_is_gone_or_going_is_no_failure(world):
    going = world.create(manifest("Namespace", f"{world.name}-going"))
    world.remove(going)
    entries = [entry("a", "Deleted", namespace=f"{world.name}-{state}") for state in ("going", "gone")]
    assert tell(world, *entries) is None


def test_event_names_no_object_of_another_namespace(world):
    by = KeptBy(marker=KEEP, resource=entry("hidden", namespace="theirs").resource)
    kept = entry("a", "Kept", namespace=world.name, code="Dependent", reason="it takes theirs/hidden", kept_by=by)
    assert tell(world, kept) is None
    [event] = objects(world.cluster, EVENT, world.name)
    assert KEEP in event["message"] and "hidden" not in event["message"]
