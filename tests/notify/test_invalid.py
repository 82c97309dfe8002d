"""Tests that a Cleaner which has become invalid says so once, and only where a run could send a message."""

import pytest

from cleaner.allowed_hosts import AllowedHosts
from cleaner.operator.reconcile import Reconciler
from cleaner.run.restrictions import Restrictions
from cleaner.run.runner import Runner


def reconcile(world, **restrictions):
    runner = Runner(world.cluster, "cleaner-system", restrictions=Restrictions(**restrictions))
    Reconciler(runner, (), lambda *_: None)(world.key)
    return world.status()["conditions"][0]["reason"]


@pytest.mark.parametrize("mistake", [{"where": "a ==="}, {"kind": "Nonesuch"}])
def test_it_says_so_once_and_again_after_it_was_fixed(world, teams, mistake):
    teams.cleaner()
    counts = []
    for change in ({}, mistake, mistake, {}, mistake):
        teams.edit(resourcePolicySet={"resourceSelectors": [world.selector() | change]})
        assert reconcile(world) == ("InvalidSpec" if change else "Scheduled")
        counts.append(len(teams.heard("shared")))
    assert counts == [0, 1, 1, 1, 2]
    message = teams.heard("shared")[0]
    assert (message["invalid"], message["failure"]) == (True, world.status()["failureMessage"])
    assert "is invalid" in message["text"]


def test_a_failed_delivery_is_made_up_for(world, teams, service):
    service.answers = [(400, "", {})]
    teams.cleaner(world.selector(where="a ==="))
    for _ in range(3):
        reconcile(world)
    assert len(service.requests) == 2


def test_it_keeps_to_the_account_and_the_operators_flags(world, teams, service):
    teams.cleaner()
    assert reconcile(world, require_service_account=True) == "InvalidSpec"
    account = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]})
    teams.edit(serviceAccountRef=account, schedule="often")
    assert reconcile(world) == "InvalidSpec"
    assert "forbidden" in world.status()["notifications"][0]["failureMessage"]
    assert service.requests == []


def test_a_host_that_is_not_allowed_is_told_of_through_the_others(world, teams, service, notification):
    teams.cleaner(notifications=[notification("Webhook", {"WEBHOOK_URL": teams.broken.url}), teams.notification()])
    assert reconcile(world, hosts=AllowedHosts.parse([service.place])) == "InvalidSpec"
    assert (len(teams.heard("shared")), teams.broken.requests) == (1, [])
