"""Tests the dashboard's read-only pages."""

import base64
from datetime import timedelta

import pytest

from cleaner.api import names
from cleaner.api.catalog import REPORT
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from cleaner.store import reports
from cleaner.web import listing
from cleaner.web.app import create_app
from cleaner.web.settings import Settings
from tests.support.build import manifest
from tests.support.lua import function
from tests.support.pages import link, listed, text
from tests.support.workloads import replicated

WAITING = {"occurrences": 3}
CLOSED = {"deny": [{"from": "2020-01-01", "until": "2100-01-01"}]}


@pytest.fixture
def report(world):
    """The address of a Report with two kinds and two states."""
    world.config_map("alpha"), world.config_map("beta"), world.config_map("held", annotations={names.KEEP: "true"})
    world.create(manifest("Secret", "gamma", labels={"test": "mine"}))
    world.cleaner(world.selector(), world.selector("Secret"), schedule="@every 24h", resourceDeleteConditions=WAITING)
    world.run()
    return f"/cleaners/{world.name}"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["alpha", "beta", "gamma", "held"]),
        ("q=ALPH", ["alpha"]),
        ("q=annotation+configmap", ["held"]),
        ("state=Kept", ["held"]),
        ("kind=Secret", ["gamma"]),
        ("kind=ConfigMap&state=Pending", ["alpha", "beta"]),
        ("namespace=elsewhere", []),
    ],
)
def test_the_address_searches_and_filters(visit, report, query, expected):
    assert listed(visit().get(f"{report}?{query}")) == expected


def test_lists_and_explain_take_the_same_spellings_of_a_kind(world, visit):
    world.create(replicated("Deployment", "shop", 0)), world.config_map("other")
    world.cleaner(world.selector(), world.selector("Deployment", group="apps"), resourceDeleteConditions=WAITING)
    world.run()
    client = visit()
    for kind in ("deploy", "deployments", "Deployment", "deployment.apps", "deployments.v1.apps", "deploy&group=apps"):
        assert listed(client.get(f"/objects?kind={kind}")) == ["shop"]
        assert "will be deleted" in text(client.get(f"/explain?kind={kind}&namespace={world.name}&name=shop"))
    assert listed(client.get("/objects?kind=nonsense")) == listed(client.get("/objects?kind=deployment.batch")) == []
    assert client.get("/explain").status_code == 200
    typo = client.get("/explain?kind=deploymnt&name=shop")
    assert (typo.status_code, "did you mean" in text(typo), 'value="shop"' in typo.text) == (400, True, True)


def test_explain_folds_what_never_matches_dates_what_will_and_is_green_only_when_sure(world, visit):
    world.config_map("young")
    world.cleaner(world.selector(labelSelector="other=yes"))
    client, address = visit(), f"/explain?kind=cm&namespace={world.name}&name=young"
    assert "answer good" in client.get(address).text
    world.cleaner(world.selector(evaluate=function("return {matching = false}")), name=f"{world.name}-script")
    assert "answer warn" in client.get(address).text
    world.cleaner(world.selector(where="age(metadata.creationTimestamp) > duration('9d')"), name=f"{world.name}-age")
    shown, folded = client.get(address).text.split("<details")
    assert ("No match yet" in shown, "will be deleted in " in shown, "-script" in shown) == (True, True, False)
    assert "2 Cleaners that do not match" in folded


def test_a_report_that_loses_a_part_says_so(world, visit, monkeypatch):
    monkeypatch.setattr(reports, "PART_BYTES", 1)
    world.config_map("one"), world.config_map("two"), world.cleaner(action="Scan")
    world.run()
    client, words = visit(allow_changes=True), "is lost, with the entries of 1 of its 2 objects"
    assert words not in text(client.get(f"/cleaners/{world.name}"))
    (part,) = world.cluster.get(REPORT, *world.key)["spec"]["parts"]
    world.remove(world.cluster.get(REPORT, None, part))
    wait_for(lambda: words in text(client.get("/")), "the notice")
    assert listed(client.get(f"/cleaners/{world.name}")) == ["one"]


def test_paging_keeps_the_filters(visit, report, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    client = visit()
    second = client.get(report + link(client.get(f"{report}?state=Pending"), "Next"))
    assert listed(second) == listed(client.get(f"{report}?state=Pending&page=99")) == ["gamma"]


@pytest.mark.parametrize("query", ["state=Gone", "page=two", "due=soon", "going=maybe", "q=" + "x" * 301])
def test_an_address_that_cannot_be_read_is_refused(visit, query):
    assert visit().get(f"/objects?{query}").status_code == 400


def test_the_chart_counts_a_day_and_links_to_its_objects(world, visit, report):
    client, day = visit(), world.report().entries[0].delete_after.date()
    assert (
        f'href="/objects?due={day}" title="{day.day} {day:%b}: 3 will be deleted, 0 would be"' in client.get("/").text
    )
    assert listed(client.get(f"/objects?due={day}")) == ["alpha", "beta", "gamma"]
    assert listed(client.get(f"/objects?due={day + timedelta(days=1)}")) == []


def test_a_scan_is_not_charted_as_a_deletion(world, visit):
    world.config_map("old")
    world.cleaner(action="Scan", schedule="@every 1h")
    world.run()
    assert "0 will be deleted, 1 would be" in visit().get("/").text


def test_progress_follows_new_runs_and_an_unchanged_report_is_not_read_again(world, visit, report, monkeypatch):
    client, paths, request = visit(), [], world.cluster.connection.request
    assert 'value="0.25" aria-label="occurrences"' in client.get(report).text
    with monkeypatch.context() as patch:
        patch.setattr(world.cluster.connection, "request", lambda *a, **k: paths.append(a[1]) or request(*a, **k))
        client.get(report)
    assert paths
    assert not [path for path in paths if path.endswith(f"/reports/{world.name}")]
    world.run()
    assert 'value="0.5" aria-label="occurrences"' in client.get(report).text


def test_object_age_is_from_the_report_and_an_older_report_gives_its_reason(world, visit):
    world.config_map("young")
    world.cleaner(resourceDeleteConditions={"objectAge": "45d"})
    world.run()
    page = visit().get(f"/cleaners/{world.name}")
    assert "old, deleted after 45d" in text(page)
    assert "at the last run" not in text(page)
    world.cluster.patch(REPORT, *world.key, [{"op": "remove", "path": "/spec/resourceInfo/0/creationTimestamp"}])
    assert "old, deleted after 45d (at the last run)" in text(visit().get(f"/cleaners/{world.name}"))


@pytest.mark.parametrize(
    ("spec", "status", "words"),
    [
        ({"suspend": True}, {}, "Suspended"),
        ({"schedule": "61 * * * *"}, {}, "Invalid"),
        ({"windows": CLOSED}, {}, "Outside window the Cleaner is in a period of windows.deny"),
        ({"windows": CLOSED}, {"nextScheduleTime": "2020-01-01T00:00:00Z"}, "Overdue"),
        ({}, {"failureMessage": "cannot list Pods"}, "Failing cannot list Pods"),
        ({}, {"nextScheduleTime": "2020-01-01T00:00:00Z"}, "Overdue"),
        ({}, {"operatorNamespace": "ops", "lastRunTime": "2020-01-01T00:00:00Z"}, "Healthy"),
    ],
)
def test_the_overview_shows_health(world, visit, spec, status, words):
    world.patch(world.cleaner(**spec), {"status": status}, "status")
    assert words in text(visit().get("/"))
    assert "No Report yet" in text(visit().get(f"/cleaners/{world.name}"))


def test_text_from_the_cluster_stays_text(world, visit):
    world.config_map("odd", annotations={names.KEEP: "<b>yes</b>\u202e"})
    world.cleaner()
    world.run()
    for address in (f"/cleaners/{world.name}", f"/explain?kind=cm&namespace={world.name}&name=odd"):
        assert "&lt;b&gt;yes&lt;/b&gt;\\u202e" in visit().get(address).text


def test_no_page_shows_an_objects_contents(world, visit):
    world.create(manifest("Secret", "login", labels={"test": "mine"}, stringData={"password": "hunter2"}))
    world.config_map("old", data={"password": "hunter2"})
    world.cleaner(rollback={"storage": "Report"})
    world.cleaner(world.selector("Secret"), name=f"{world.name}-s", action="Scan", patch="stringData: {new: hunter2}")
    world.run(), world.run(f"{world.name}-s")
    copy, client = world.report().entries[0].full_resource, visit()
    explained = (f"/explain?namespace={world.name}&kind={end}" for end in ("Secret&name=login", "cm&name=old"))
    for address in ("/", "/objects", *(f"/cleaners/{world.name}{end}" for end in ("", "-s", "/backups")), *explained):
        page = client.get(address)
        assert page.status_code == 200
        assert not any(secret in page.text for secret in ("hunter2", base64.b64encode(b"hunter2").decode(), copy[:40]))


def test_a_missing_right_and_a_missing_cleaner_are_named(world, visit):
    account = world.account({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]})
    refused = visit(connect(Target(str(world.kubeconfig_of(account))))).get("/")
    assert (refused.status_code, 'cannot list resource "cleaners"' in text(refused)) == (403, True)
    missing = visit().get("/cleaners/nothing")
    assert (missing.status_code, "no Cleaner named nothing" in text(missing)) == (404, True)


def test_a_cluster_without_crds_without_cleaners_or_without_an_answer_says_what_to_do():
    with ControlPlane(controllers=None) as plane:
        client = create_app(plane.cluster, Settings()).test_client()
        assert "cleaner crds | kubectl apply" in text(client.get("/"))
        plane.install_crds()
        assert "No Cleaners yet" in text(client.get("/"))
        plane.stop_api_server()
        assert "The cluster does not answer" in text(client.get("/"))
        assert client.get("/healthz").status_code == 200
