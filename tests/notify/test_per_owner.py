"""Tests which Secret serves an owner, and what each owner is told."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cleaner.allowed_hosts import AllowedHosts
from cleaner.api.errors import CleanerError
from cleaner.kube.source import NoSecret
from cleaner.notify import delivery
from cleaner.notify.owner_secrets import KEYS, inherited
from cleaner.operator.metrics import Metrics
from cleaner.run.restrictions import Restrictions
from cleaner.sandbox.processes import wait_for
from tests.notify.samples import crowd, entry, news
from tests.notify.servers import HANG, MailServer

WARNING = {"resourceDeleteConditions": {"notifiedFor": "1d"}, "ownerKeys": ["team"]}


def send(world, notification, *entries, failure=None, hosts=()):
    told = news(*entries, failure=failure, notifications=[notification], **WARNING)
    return delivery.send(told, world.cluster, AllowedHosts.parse(hosts))


def names(keys):
    return sorted(key.removeprefix("uid-shop-") for key in keys)


def test_each_owner_hears_of_their_own_objects_and_not_of_the_runs_failure(world, teams):
    teams.channel("a")
    entries = [entry("mine", days=1, owner="a"), entry("other", "Failed", owner="c"), entry("stray", "Deleted")]
    send(world, teams.notification(), *entries, failure="ConfigMap shop/other could not be handled")
    [own], [shared] = teams.heard("a"), teams.heard("shared")
    assert (own["owner"], own["failure"], own["summary"]["matched"]) == ("a", None, 1)
    assert own["text"].startswith("Cleaner test, for a: 1 pending\n")
    assert [word for word in ("other", "stray") if word in str(own)] == []
    assert (shared["summary"]["matched"], "mine" in str(shared), bool(shared["failure"])) == (2, False, True)


@pytest.mark.parametrize("owner", ["A", "a ", "a_", "a/../hook-a", "a?", "a%00", "\uff41", "{owner}", "a" * 260])
def test_an_owners_value_is_never_made_into_anothers(world, teams, owner):
    teams.channel("a")
    send(world, teams.notification(), entry("old", days=1, owner=owner))
    assert [request.path for request in teams.service.requests] == ["/shared"]


@pytest.mark.parametrize("type", KEYS)
def test_credentials_are_inherited_only_with_the_address(type):
    keys = KEYS[type]
    shared = dict.fromkeys((*keys.address, *keys.credentials, *keys.recipient), "shared")
    for key in keys.recipient:
        assert inherited(type, "ops/a", {key: "own"}, shared) == shared | {key: "own"}
    for key, value in ((key, value) for key in keys.address for value in ("own", "")):
        assert inherited(type, "ops/a", {key: value}, shared).keys() == shared.keys() - set(keys.credentials)
    with pytest.raises(CleanerError, match="ops/a has no"):
        inherited(type, "ops/a", {f"{type.upper()}_CHANEL": "own"}, shared)


def test_the_shared_token_goes_only_to_the_shared_address(world, teams, service):
    teams.secret("slack", SLACK_TOKEN="s3cr3t", SLACK_CHANNEL_ID="all", SLACK_API_URL=service.url)
    teams.secret("hook-a", SLACK_CHANNEL_ID="a")
    teams.secret("hook-b", SLACK_CHANNEL_ID="b", SLACK_API_URL=teams.broken.url)
    slack = teams.notification(type="Slack", notificationRef={"namespace": world.name, "name": "slack"})
    sent = send(world, slack, entry("x", days=1, owner="a"), entry("y", days=1, owner="b"))
    [request] = service.requests
    assert (request.json["channel"], request.headers["Authorization"]) == ("a", "Bearer s3cr3t")
    assert (names(sent.warned), teams.broken.requests) == (["x"], [])
    assert "hook-b has no SLACK_TOKEN" in sent.unreached["uid-shop-y"]


def test_an_owners_host_that_is_not_allowed_fails_that_owner_alone(world, teams, service):
    for owner in "ab":
        world.config_map(owner, {"team": owner})
        teams.channel(owner, works=owner == "a")
    teams.cleaner()
    entries = teams.run(restrictions=Restrictions(hosts=AllowedHosts.parse([service.place])))
    assert (bool(entries["a"].notified_at), teams.broken.requests) == (True, [])
    assert "--allow-host" in entries["b"].reason


def test_a_metric_counts_the_owners_that_were_not_reached(world, teams):
    world.config_map("old", {"team": "a"})
    teams.cleaner()
    metrics, counts = Metrics(lambda: True), []
    for works in (False, True):
        teams.channel("a", works=works)
        teams.run()
        metrics.saw(world.get(teams.manifest))
        labels = {"cleaner_instance": world.name}
        counts.append(
            [metrics.registry.get_sample_value(f"k8s_cleaner_{one}", labels) for one in ("unreached_owners", "ready")]
        )
    assert counts == [[1, 0], [0, 1]]


def test_a_secret_that_may_not_be_read_is_not_a_missing_one(world, teams):
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]}]
    rules += [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"], "resourceNames": ["hook"]}]
    world.config_map("old", {"team": "a"})
    teams.cleaner(serviceAccountRef=world.account(*rules))
    entry = wait_for(lambda: world.run().report).entries[0]
    assert (entry.notified_at, "forbidden" in entry.reason) == (None, True)
    assert all(not message["entries"] for message in teams.heard("shared"))


def test_only_on_change_goes_by_each_owners_own_objects(world, teams):
    for owner in "abc":
        world.config_map(owner, {"team": owner})
    teams.channel("a")
    teams.channel("b", works=False)
    teams.cleaner(conditions={"duration": "9d"}, notifications=[teams.notification(onlyOnChange=True)])
    teams.run_until(1)
    assert (len(teams.heard("a")), len(teams.heard("shared")), len(teams.broken.requests)) == (1, 1, 2)
    world.config_map("more", {"team": "a"})
    teams.run()
    assert (len(teams.heard("a")), len(teams.heard("shared"))) == (2, 1)


def test_owners_that_hang_hold_up_no_other_and_the_status_stays_small(world, teams, start_service, monkeypatch):
    stuck, good = start_service(), start_service()
    stuck.usual = HANG

    def values(_, namespace, name):
        if name == "hook":
            raise NoSecret
        return {"WEBHOOK_URL": f"{(good if int(name[5:]) >= 200 else stuck).url}/{name}"}

    monkeypatch.setattr(delivery, "secret_values", values)
    entries = [entry(f"cm-{number}", days=1, owner=f"{number:03}") for number in range(300)]

    def release():
        wait_for(lambda: len(good.requests) == 100)
        stuck.usual = (400, "", {})
        stuck.closing.set()

    started = time.monotonic()
    with ThreadPoolExecutor() as pool:
        released = pool.submit(release)
        sent = send(world, teams.notification(onlyOnChange=True), *entries)
        released.result()
    assert good.requests[-1].time - started < 10, "that is how long one attempt hangs"
    [status] = sent.deliveries
    assert (len(sent.warned), len(sent.unreached), status.unreached_owners) == (100, 200, 200)
    assert len(str(status.dump())) < 3000


@pytest.mark.parametrize("body", [{"ok": False}, {"success": False}, {"error": "no such channel"}])
def test_a_2xx_that_says_failure_warns_nobody(world, teams, service, body):
    service.usual = (200, body, {})
    sent = send(world, teams.notification(), entry("old", days=1))
    assert (sent.warned, names(sent.unreached)) == ({}, ["old"])


def test_a_refused_recipient_is_not_warned(world, teams):
    (server := MailServer()).start()
    try:
        server.refusals["b@example.com"] = ["550 no such user"]
        place = {"SMTP_HOST": "127.0.0.1", "SMTP_PORT": str(server.port), "SMTP_SENDER": "ops@example.com"}
        teams.secret("mail", **place, SMTP_CC="ops@example.com")
        for owner in "ab":
            teams.secret(f"hook-{owner}", SMTP_RECIPIENTS=f"{owner}@example.com")
        mail = teams.notification(type="SMTP", notificationRef={"namespace": world.name, "name": "mail"})
        sent = send(world, mail, entry("x", days=1, owner="a"), entry("y", days=1, owner="b"))
    finally:
        server.stop()
    assert (names(sent.warned), names(sent.unreached)) == (["x"], ["y"])


@pytest.mark.parametrize("type", [type for type in KEYS if type != "SMTP"])
def test_a_message_warns_of_exactly_the_objects_that_it_names(world, notification, service, monkeypatch, type):
    monkeypatch.setattr("cleaner.notify.channel.MOST_MESSAGES", 1)
    keys = KEYS[type]
    values = dict.fromkeys((*keys.credentials, *keys.recipient), "x")
    values[keys.address[0]] = f"json://{service.place}" if type == "Apprise" else service.url
    sent = send(world, notification(type, values), *crowd(200), entry("dateless"), entry("held", "Kept", days=0.5))
    [request] = service.requests
    text = request.json["text"] if type == "Webhook" else request.body.decode()
    assert 0 < len(sent.warned) < 200
    assert names(sent.warned) == sorted(re.findall(r"shop/(cm-\d+) at", text))
