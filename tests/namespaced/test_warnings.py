"""Tests that a NamespacedCleaner warns and waits as any Cleaner does, within its own limits."""

from datetime import timedelta

from cleaner.allowed_hosts import AllowedHosts
from cleaner.run.restrictions import Restrictions
from tests.notify.servers import Service
from tests.support.build import manifest
from tests.support.namespaced import rule

HOOK = {"name": "a", "type": "Webhook", "notificationRef": {"name": "hook"}, "perOwner": {"secretName": "hook-{owner}"}}


def test_it_warns_each_owner_then_deletes_and_says_when_it_is_invalid(team):
    team.janitor(rule("secrets", "get"))
    old = team.config_map("old", {"team": "a"})
    spec = {"schedule": "@daily", "ownerKeys": ["team"], "resourceDeleteConditions": {"notifiedFor": "1d"}}
    cleaner = team.cleaner(notifications=[HOOK], **spec)
    with Service() as service:
        for name in ("hook", "hook-a"):
            team.create(manifest("Secret", name, stringData={"WEBHOOK_URL": f"{service.url}/{name}"}))
        allowed = Restrictions(hosts=AllowedHosts.parse([service.place]))
        [entry] = team.run(restrictions=allowed).report.entries
        assert team.report().entries[0].notified_at and team.exists(old)
        team.now = entry.delete_after - timedelta(seconds=1)
        team.run(restrictions=allowed)
        assert not team.exists(old)

        team.patch(cleaner, {"spec": {"schedule": "often"}})
        team.run(restrictions=allowed)
        team.patch(cleaner, {"spec": {"schedule": "seldom"}})
        team.run(restrictions=Restrictions(hosts=AllowedHosts.parse(["127.0.0.1:1"])))
    heard = [(request.path, request.json["cleaner"], "invalid" in request.json) for request in service.requests]
    name = f"{team.name}/tidy"
    assert heard == [("/hook-a", name, False), ("/hook-a", name, False), ("/hook", name, True)]
    assert service.url not in team.visible()
