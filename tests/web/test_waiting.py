"""A forecast is reused only while it holds, and no page waits long for it or for the API server."""

import threading
from contextlib import contextmanager

import pytest

from cleaner.api.catalog import CLEANER
from cleaner.api.errors import CleanerError
from cleaner.sandbox.processes import wait_for
from cleaner.web import background, forecasts
from tests.support.pages import confirm, fields, text
from tests.support.proxy import Proxy, before, refuse

OBJECTS = r"GET .*/configmaps\?.*labelSelector"
ONE, NONE, FALLBACK = "Due within 24 hours 1", "Due within 24 hours 0", "from the last Reports alone"


@pytest.fixture
def proxy(world):
    world.config_map("old")
    world.cleaner(schedule="@every 20h", resourceDeleteConditions={"occurrences": 1})
    world.run()
    with Proxy(world.plane, world.folder) as proxy:
        yield proxy
        proxy.settle()


@contextmanager
def hanging(proxy, pattern):
    released = threading.Event()
    proxy.on(pattern, before(released.wait))
    try:
        yield
    finally:
        released.set()


def test_a_forecast_is_reused_until_a_change_or_for_a_minute(world, visit, proxy, monkeypatch):
    client = visit(proxy.cluster, allow_changes=True)
    assert ONE in text(client.get("/"))
    client.get("/objects"), client.get(f"/cleaners/{world.name}")
    assert len(proxy.seen(OBJECTS)) == 1
    confirm(client, f"/keep?kind=cm&namespace={world.name}&name=old")
    assert NONE in text(client.get("/"))
    world.config_map("new")
    assert NONE in text(client.get("/"))
    monkeypatch.setattr(forecasts, "REUSED_FOR", 0)
    assert "Due within 7 days 1" in text(client.get("/"))


def test_pages_use_the_reports_while_the_one_live_forecast_is_under_way(world, visit, proxy, monkeypatch):
    monkeypatch.setattr(forecasts, "WAITED_FOR", 0)
    client = visit(proxy.cluster)
    with hanging(proxy, OBJECTS):
        page = text(client.get("/"))
        assert (ONE in page, FALLBACK in page) == (True, True)
        wait_for(lambda: proxy.seen(OBJECTS), "the live forecast")
        world.patch(proxy.cluster.get(CLEANER, *world.key), {"spec": {"schedule": "@every 30h"}})
        assert NONE in text(client.get("/"))
        assert len(proxy.seen("/configmaps")) == 1
    assert NONE in wait_for(lambda: FALLBACK not in (page := text(client.get("/"))) and page, "the live forecast")


def test_a_forecast_that_could_read_no_objects_serves_while_it_is_tried_again(visit, proxy, monkeypatch):
    client = visit(proxy.cluster)
    proxy.on(OBJECTS, refuse(403))
    assert "from the last Report," in text(client.get("/"))
    with monkeypatch.context() as patch, hanging(proxy, OBJECTS):
        patch.setattr(forecasts, "REUSED_FOR", 0)
        page = text(client.get("/"))
        assert (ONE in page, "from the last Report," in page) == (True, True)
    wait_for(lambda: "from the last Report" not in text(client.get("/")), "the live forecast")


@pytest.mark.parametrize(
    ("error", "words"), [(CleanerError("no survey"), "failed: no survey"), (KeyError("hunter2"), "error (KeyError)")]
)
def test_pages_use_the_reports_if_the_live_forecast_fails(visit, proxy, monkeypatch, error, words):
    def failing(source, cleaners, reports, question, real=forecasts.forecast):
        if not question.reports_only:
            raise error
        return real(source, cleaners, reports, question)

    monkeypatch.setattr(forecasts, "forecast", failing)
    page = text(visit().get("/"))
    assert (ONE in page, FALLBACK in page, words in page, "hunter2" in page) == (True, True, True, False)


def test_a_page_gives_up_on_a_server_that_hangs_and_a_change_says_that_it_goes_on(world, visit, proxy, monkeypatch):
    monkeypatch.setattr(background, "MOST_AT_ONCE", 2)
    client, keep = visit(proxy.cluster, allow_changes=True), f"/keep?kind=cm&namespace={world.name}&name=old"
    form = fields(client.get(keep))
    with monkeypatch.context() as patch, hanging(proxy, "GET .*/cleaners"), hanging(proxy, "PATCH"):
        patch.setattr(background, "LONGEST_WAIT", 0.05)
        page, change = client.get("/"), client.post(keep, data=form)
        assert (page.status_code, "The cluster does not answer" in text(page)) == (503, True)
        assert (change.status_code, "may still be made" in text(change)) == (503, True)
        assert ("Too many" in text(client.get("/objects")), client.get("/healthz").status_code) == (True, 200)
    wait_for(lambda: NONE in text(client.get("/")), "the keep")
