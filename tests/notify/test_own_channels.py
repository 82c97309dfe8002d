"""Tests that an owner's own channel gets the whole wait, and that a hanging one does not delay the next run."""

import time
from datetime import timedelta

import pytest

from cleaner.allowed_hosts import AllowedHosts
from cleaner.api.catalog import SECRET
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.notify import delivery
from cleaner.run import pipeline
from tests.notify.samples import entry, news
from tests.notify.servers import HANG
from tests.support.build import NOW


@pytest.fixture
def old(world, teams):
    """The shared channel has been told that it goes in the next run."""
    old = world.config_map("old", {"team": "a"})
    teams.cleaner(conditions={"notifiedFor": "1h"}, notifications=[teams.notification(onlyOnChange=True)])
    entry = teams.run()["old"]
    assert (entry.notified_shared, entry.delete_after) == (True, teams.at(1))
    return old


def test_the_wait_starts_again_when_the_owner_gets_a_secret(teams, old):
    teams.channel("a")
    assert (teams.run_until(2), teams.told("a")) == ({"old": 2}, {"old": [2]})


def test_a_secret_that_is_created_after_the_decision_stops_the_delete(teams, old, monkeypatch):
    def act(*arguments, real=pipeline.act):
        teams.channel("a")
        return real(*arguments)

    monkeypatch.setattr(pipeline, "act", act)
    assert "has a Secret now" in teams.run()["old"].reason
    assert teams.run_until(3) == {"old": 3}


def test_a_secret_that_cannot_be_read_holds_the_object_and_leaves_its_warning(teams, old, monkeypatch):
    def get(cluster, kind, *arguments, real=Cluster.get, **more):
        if kind == SECRET:
            raise ApiError(403, "forbidden")
        return real(cluster, kind, *arguments, **more)

    with monkeypatch.context() as patch:
        patch.setattr(Cluster, "get", get)
        assert "cannot be read" in teams.run()["old"].reason
    assert teams.run_until(2) == {"old": 2}


def test_the_shared_channel_does_not_stand_in_for_an_owner_with_a_secret_for_another_notification(world, teams):
    teams.channel("a", works=False)
    both = [teams.notification(name="other", perOwner={"secretName": "other-{owner}"}), teams.notification()]
    spec = {"resourceDeleteConditions": {"notifiedFor": "1d"}, "ownerKeys": ["team"], "notifications": both}
    told = news(*(entry(owner, days=2, owner=owner) for owner in "ab"), **spec)
    sent = delivery.send(told, world.cluster, AllowedHosts())
    assert (set(sent.warned), sent.by_proxy) == ({"uid-shop-b"}, {"uid-shop-b"})
    assert "HTTP 404" in sent.unreached["uid-shop-a"]


@pytest.mark.parametrize(
    ("schedule", "late", "seconds"), [("0 3 * * *", 0, 40), ("* * * * *", 35, 24), ("* * * * *", 90, 10)]
)
def test_messages_have_until_the_next_run_within_limits(schedule, late, seconds):
    assert delivery._seconds_for_messages(news(schedule=schedule), NOW + timedelta(seconds=late)) == seconds


def test_a_channel_that_hangs_is_given_up_when_the_next_run_is_due(world, teams, monkeypatch):
    monkeypatch.setattr(delivery, "LEAST_SECONDS", 0.5)
    teams.broken.usual = HANG
    teams.channel("a", works=False)
    spec = {"schedule": "@every 1s", "ownerKeys": ["team"], "notifications": [teams.notification()]}
    told, started = news(entry("old", days=1, owner="a"), **spec), time.monotonic()
    [status] = delivery.send(told, world.cluster, AllowedHosts(), lambda: NOW).deliveries
    assert (status.unreached_owners, time.monotonic() - started < 10) == (1, True)
