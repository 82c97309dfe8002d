"""The pages' dates and counts are the forecast's, with an admin's rights and with the chart's."""

import json
import re
from datetime import timedelta

import pytest

from cleaner.api import names
from cleaner.api.catalog import NAMESPACE, REPORT
from cleaner.api.times import format_time, parse_time, utc_now
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.web import access
from tests.support.build import manifest
from tests.support.pages import confirm, listed, text

CHART_RIGHTS = (
    {"apiGroups": [names.GROUP], "resources": ["cleaners", "reports"], "verbs": ["get", "list"]},
    {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]},
)
NEXT_RUN = {"schedule": "@every 20h", "resourceDeleteConditions": {"occurrences": 1}}


@pytest.fixture(params=["admin", "chart"])
def cluster(request, world):
    if request.param == "admin":
        return world.cluster
    return connect(Target(str(world.kubeconfig_of(world.account(*CHART_RIGHTS, cluster_wide=True)))))


def figure(client, name="Due within 24 hours"):
    return int(re.search(rf"{name} (\d+)", text(client.get("/")))[1])


def dates(page):
    """The firm dates in the table."""
    return [parse_time(time) for time in re.findall(r'data-label="Due"><time datetime="([^"]*)"', page.text)]


def test_going_lists_each_object_once_as_the_command_does(world, visit):
    soon = format_time(world.now + timedelta(days=3))
    owner = world.config_map("twice", {"also": "yes"})
    world.create(manifest("Secret", "owned", owners=[owner]))
    world.config_map("for-now", annotations={names.KEEP_UNTIL: soon})
    world.config_map("for-ever", annotations={names.KEEP: "true"})
    world.create(manifest("Secret", "young", labels={"test": "mine"}))
    world.create(manifest("ServiceAccount", "patched", labels={"test": "mine"}))
    world.cleaner(
        world.selector(), world.selector("Secret", where="age(metadata.creationTimestamp) > duration('5d')"), **NEXT_RUN
    )
    world.cleaner(world.selector(labelSelector="also"), name=f"{world.name}-2", **NEXT_RUN | {"schedule": "@every 48h"})
    patch = '{"metadata": {"labels": {"a": "b"}}}'
    world.cleaner(world.selector("ServiceAccount"), name=f"{world.name}-3", action="Transform", patch=patch, **NEXT_RUN)
    for end in ("", "-2", "-3"):
        world.run(world.name + end)
    client, items = visit(), json.loads(world.cli("forecast", "-o", "json").stdout)["items"]
    page = client.get(f"/objects?namespace={world.name}&going=true")
    assert listed(page) == [item["resource"]["name"] for item in items] == ["twice", "owned", "for-now", "young"]
    assert dates(page) == [parse_time(item["at"]) for item in items]
    assert f"Goes with ConfigMap {world.name}/twice" in text(page)
    assert (figure(client), figure(client, "Due within 7 days")) == (2, 4)
    assert listed(client.get(f"/objects?due={items[0]['at'][:10]}")) == ["twice", "owned"]
    assert listed(client.get(f"/cleaners/{world.name}-2?going=true")) == ["twice"]
    assert listed(client.get("/objects?state=Upcoming")) == ["owned", "young"]


def test_a_teams_list_says_that_its_namespace_goes(world, visit, cluster):
    world.patch(manifest("Namespace", world.name), {"metadata": {"labels": {"preview": world.name}}})
    selector = {"kind": "Namespace", "labelSelector": f"preview={world.name}"}
    cleaner = world.cleaner(selector, allowProtectedKinds=["Namespace"], **NEXT_RUN)
    world.config_map("inside")
    world.run()
    client, address = visit(cluster), f"/objects?namespace={world.name}&going=true"
    page = client.get(address)
    assert f"Namespace {world.name} will be deleted, with everything in it" in text(page)
    assert listed(page)[0] == world.name
    reads_objects = cluster is world.cluster
    assert ("inside" in listed(page), "from the last Report" in text(page)) == (reads_objects, not reads_objects)
    world.patch(cleaner, {"spec": {"suspend": True}})
    assert "would be deleted, with everything in it" in text(client.get(address))


def test_dates_follow_every_change_before_the_next_run(world, visit, cluster):
    world.config_map("old")
    cleaner = world.cleaner(action="Scan", **NEXT_RUN)
    world.run()
    client, end = visit(cluster, operator_namespace=f"{world.name}-ops"), format_time(world.now + timedelta(hours=70))
    home = world.cluster.create(NAMESPACE, manifest("Namespace", f"{world.name}-ops"))
    created = parse_time(cleaner["metadata"]["creationTimestamp"])

    def runs():
        """In which of the coming runs it goes."""
        found = [round((time - created) / timedelta(hours=20)) for time in dates(client.get("/objects"))]
        assert figure(client) == found.count(1)
        return found

    assert runs() == []
    confirm(visit(allow_changes=True), f"/cleaners/{world.name}/approve")
    assert runs() == [1]
    for spec, expected in (
        ({"suspend": True}, []),
        ({"suspend": False}, [1]),
        ({"windows": {"deny": [{"from": "2020-01-01", "until": end}]}}, [4]),
        ({"windows": None, "resourceDeleteConditions": {"occurrences": 2}}, [2]),
    ):
        world.patch(cleaner, {"spec": spec})
        assert runs() == expected, spec
    world.annotate(home, {names.FREEZE: f"2020-01-01T00:00:00Z/{end}"})
    assert (runs(), "Frozen" in text(client.get("/"))) == ([4], True)
    world.annotate(home, {names.PAUSED: "true"})
    assert runs() == []


def test_what_is_held_back_has_no_firm_date_and_is_still_listed(world, visit, cluster):
    for name, group in (("many-1", "many"), ("many-2", "many"), ("refused", "one"), ("odd", "one")):
        world.config_map(name, {"group": group})
    world.cleaner(world.selector(labelSelector="group=one"), **NEXT_RUN)
    limit = {"blastRadiusLimit": {"maxCount": 1}}
    world.cleaner(world.selector(labelSelector="group=many"), name=f"{world.name}-2", **NEXT_RUN | limit)
    world.run(), world.run(f"{world.name}-2")
    stored = world.cluster.get(REPORT, *world.key)
    for entry in stored["spec"]["resourceInfo"]:
        del entry["deleteAfter"]
        refused = entry["resource"]["name"] == "refused"
        entry |= {"state": "Failed", "code": "Refused"} if refused else {"state": "Unknown", "code": "RuleFailed"}
    world.cluster.update(REPORT, stored)
    client = visit(cluster)
    assert (figure(client, "Failed"), figure(client, "Unknown")) == (1, 1)
    assert sorted(listed(client.get("/objects?going=true"))) == ["many-1", "many-2", "odd", "refused"]
    for word in ("many", "refused"):
        page = client.get(f"/objects?going=true&q={word}")
        assert (bool(listed(page)), dates(page)) == (True, [])


@pytest.mark.parametrize("spec", [{}, {"startingDeadlineSeconds": 60}])
def test_an_object_whose_run_was_missed_is_overdue(world, visit, cluster, monkeypatch, spec):
    world.config_map("old")
    world.cleaner(**NEXT_RUN | spec)
    world.run()
    client = visit(cluster)
    assert "overdue" not in text(client.get("/objects"))
    monkeypatch.setattr(access, "utc_now", lambda: utc_now() + timedelta(hours=21))
    page = client.get("/objects")
    assert ("overdue" in text(page), "has missed runs" in text(page), dates(page)) == (True, True, [])
