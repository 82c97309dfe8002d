"""Tests when a run sends notifications, and what its status says when one fails."""

from datetime import timedelta
from typing import get_args

import pytest

from cleaner.api.cleaner import NotificationType
from cleaner.api.names import KEEP
from cleaner.api.times import format_time
from cleaner.notify import delivery
from cleaner.notify.owner_secrets import KEYS
from cleaner.sandbox.processes import wait_for
from tests.notify.samples import entry, news
from tests.notify.servers import HANG

LATER = {"schedule": "0 3 * * *", "resourceDeleteConditions": {"occurrences": 30}}


@pytest.fixture
def hook(notification, service):
    return lambda to=service, **more: notification("Webhook", {"WEBHOOK_URL": f"{to.url}/s3cr3t"}, **more)


@pytest.fixture
def sent_by_run(world, service):
    def run(**more):
        before = len(service.requests)
        world.run(**more)
        return [request.json for request in service.requests[before:]]

    return run


def test_every_type_has_a_sender():
    assert {*delivery.SENDERS, "CleanerReport", "NamespacedReport", "Event"} == set(get_args(NotificationType))
    assert KEYS.keys() == delivery.SENDERS.keys()


def test_run_is_announced_and_the_status_says_when(world, hook, sent_by_run):
    world.config_map("old")
    world.cleaner(notifications=[{"name": "report", "type": "CleanerReport"}, hook(name="team")])
    [document] = sent_by_run()
    assert [(entry["resource"]["name"], entry["state"]) for entry in document["entries"]] == [("old", "Deleted")]
    [status] = world.status()["notifications"]
    assert (status["name"], status["lastSentTime"]) == ("team", format_time(world.now))

    assert sent_by_run() == [], "nothing matches any more"
    assert world.status()["notifications"][0]["lastSentTime"] == status["lastSentTime"]


def test_every_run_is_announced_by_default(world, hook, sent_by_run):
    world.config_map("old")
    world.cleaner(notifications=[hook()], **LATER)
    assert [len(sent_by_run()) for _ in range(2)] == [1, 1]


def test_only_on_change_tells_of_new_objects_states_and_conditions(world, hook, sent_by_run):
    old = world.config_map("old")
    cleaner = world.cleaner(notifications=[hook(onlyOnChange=True)], **LATER)
    for change in (
        lambda: None,
        lambda: world.config_map("new"),
        lambda: world.annotate(old, {KEEP: "true"}),
        lambda: world.patch(cleaner, {"spec": {"resourceDeleteConditions": {"occurrences": 20}}}),
        lambda: world.patch(cleaner, {"spec": {"resourceDeleteConditions": {"occurrences": 1}}}),
    ):
        change()
        assert [len(sent_by_run()) for _ in range(2)] == [1, 0]


def test_only_on_change_tells_of_a_transform_once(world, hook, sent_by_run):
    world.config_map("old")
    world.cleaner(notifications=[hook(onlyOnChange=True)], action="Transform", patch='{"data": {"a": "b"}}')
    assert [len(sent_by_run()) for _ in range(2)] == [1, 0]


def test_only_on_change_makes_up_for_a_failed_delivery(world, hook, service, sent_by_run):
    world.config_map("old")
    world.cleaner(notifications=[hook(onlyOnChange=True)], **LATER)
    service.answers = [(400, "", {})]
    assert [len(sent_by_run()) for _ in range(3)] == [1, 1, 0]
    assert "failureMessage" not in world.status()


def test_failed_run_is_announced_but_not_at_each_retry(world, hook, sent_by_run):
    world.cleaner(world.selector("Nonesuch"), notifications=[hook()])
    [document] = sent_by_run()
    assert "Nonesuch" in document["failure"]
    assert "the run failed" in document["text"]
    assert document["summary"] is None
    assert sent_by_run() == []
    assert len(sent_by_run(after=timedelta(minutes=15))) == 1


def test_failure_that_returns_is_announced_again(world, hook, sent_by_run):
    cleaner = world.cleaner(notifications=[hook(onlyOnChange=True)])
    counts = []
    for kind in ("Nonesuch", "ConfigMap", "Nonesuch"):
        world.patch(cleaner, {"spec": {"resourcePolicySet": {"resourceSelectors": [world.selector(kind)]}}})
        counts.append(len(sent_by_run()))
    assert counts == [1, 0, 1]


def test_failed_deliveries_show_in_status_and_stop_nothing(world, hook, notification, start_service, sent_by_run):
    broken = start_service()
    broken.usual = (500, "", {})
    lost = {"name": "lost", "type": "Webhook", "notificationRef": {"namespace": world.name, "name": "nonesuch"}}
    old = world.config_map("old")
    world.cleaner(notifications=[hook(broken), lost, notification("Teams", {"URL": "s3cr3t"}), hook()])
    assert len(sent_by_run()) == 1
    assert not world.exists(old)
    status = world.status()
    assert status["conditions"][0]["reason"] == "NotificationFailed"
    *problems, last = [sent.get("failureMessage") for sent in status["notifications"]]
    for problem, words in zip(problems, ("HTTP 500", "does not exist", "has no TEAMS_WEBHOOK_URL"), strict=True):
        assert words in problem
    assert last is None
    assert "s3cr3t" not in str(status)


def test_hanging_delivery_is_left_behind(world, hook, start_service, sent_by_run, monkeypatch):
    stuck = start_service()
    stuck.usual = HANG
    monkeypatch.setattr(delivery, "SECONDS", 3)
    monkeypatch.setitem(delivery.SENDERS, "Teams", lambda *_: stuck.closing.wait())
    world.config_map("old")
    world.cleaner(notifications=[hook(stuck), hook(stuck) | {"type": "Teams"}, hook()])
    assert len(sent_by_run()) == 1
    silent, endless, good = [sent.get("failureMessage") for sent in world.status()["notifications"]]
    assert silent
    assert (endless, good) == ("not delivered within 3s", None)


def test_fault_in_a_sender_is_contained_and_its_text_withheld(send, service, monkeypatch, caplog):
    def broken(news, settings):
        raise RuntimeError(settings.required("WEBHOOK_URL"))

    monkeypatch.setitem(delivery.SENDERS, "Webhook", broken)
    assert "internal error (RuntimeError)" in send("Webhook", {"WEBHOOK_URL": f"{service.url}/s3cr3t"})
    assert "in broken" in caplog.text
    assert "s3cr3t" not in caplog.text


def test_secret_is_read_with_the_cleaners_own_rights(world, hook, service):
    account = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]})
    world.config_map("old")
    world.cleaner(serviceAccountRef=account, action="Scan", notifications=[hook()])
    wait_for(lambda: world.run().report)
    assert "forbidden" in world.status()["notifications"][0]["failureMessage"]
    assert service.requests == []


def test_command_tells_of_a_failed_delivery_without_its_url(world, notification, service):
    service.usual = (404, "/s3cr3t", {})
    world.config_map("old")
    world.cleaner(notifications=[notification("Webhook", {"WEBHOOK_URL": f"{service.url}/s3cr3t"})])
    result = world.cli("run", world.name)
    assert "HTTP 404" in result.stderr
    assert "s3cr3t" not in result.stdout + result.stderr


def test_it_is_a_change_when_another_cleaner_will_delete_an_object_first():
    told = [
        news(entry("a", days=1, deleted_by=other), notifications=[{"name": "a", "type": "Event"}])
        for other in (None, "b")
    ]
    assert len({one.digest(one.cleaner.spec.notifications[0]) for one in told}) == 2
