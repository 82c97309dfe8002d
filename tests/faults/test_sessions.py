"""The dashboard's sessions end when they should, and someone without the token learns nothing and stops nobody."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest

from cleaner.api.times import utc_now
from cleaner.web import access, guesses, sessions
from cleaner.web.app import create_app
from cleaner.web.settings import Settings
from tests.support.pages import TOKEN, confirm, fields, text

COOKIE = "cleaner_session"
RIGHT, WRONG = ({"Authorization": f"Bearer {token}"} for token in (TOKEN, "wrong"))
ADMITTED = 404  # Of /nowhere, which needs the token and does not ask the cluster.


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=utc_now())
    monkeypatch.setattr(access, "utc_now", lambda: clock.now)
    return clock


@pytest.fixture
def start(plane, tmp_path, monkeypatch, clock):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return lambda: create_app(plane.cluster, Settings(allow_changes=True, token=TOKEN))


def signed_in(app):
    client = app.test_client()
    assert client.post("/nowhere", data={"token": TOKEN}).status_code == 303
    return client


def copy_of(client, app=None):
    copy = (app or client.application).test_client()
    copy.set_cookie(COOKIE, client.get_cookie(COOKIE).value)
    return copy


def status(client, address="127.0.0.1", **more):
    return client.get("/nowhere", environ_base={"REMOTE_ADDR": address}, **more).status_code


def sign_out(client):
    return client.post("/sign-out", data=fields(client.get("/nowhere")), follow_redirects=True)


def test_sign_out_ends_copies_of_the_cookie_here_on_a_neighbour_and_after_a_restart(start):
    app, neighbour = start(), start()
    client, colleague = signed_in(app), signed_in(app)
    here, there = copy_of(client), copy_of(client, neighbour)
    assert (status(here), status(there)) == (ADMITTED, ADMITTED)
    assert "You are signed out" in text(sign_out(client))
    assert [status(each) for each in (client, here, there, copy_of(here, start()))] == [401] * 4
    assert status(colleague) == ADMITTED
    assert all("You are signed out" in text(sign_out(again)) for again in (client, there))


def test_only_our_own_form_signs_out(start):
    client = signed_in(start())
    assert [client.post("/sign-out").status_code, client.get("/sign-out").status_code] == [403, 405]
    assert status(client) == ADMITTED


def test_sign_out_holds_without_a_folder_and_when_too_many_are_remembered(start, monkeypatch, clock, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    monkeypatch.setattr(sessions, "MOST_SIGN_OUTS", 2)
    app, copies = start(), []
    for _ in range(4):
        clock.now += timedelta(seconds=1)
        copies.append(copy_of(client := signed_in(app)))
        sign_out(client)
    assert ([status(copy) for copy in copies], status(signed_in(app))) == ([401] * 4, ADMITTED)


def test_a_session_ends_twelve_hours_after_sign_in_however_it_is_used(world, start, clock):
    obj, client = world.config_map("a"), signed_in(start())
    address = f"/keep?kind=ConfigMap&namespace={world.name}&name=a"
    clock.now += timedelta(hours=11, minutes=59)
    assert confirm(client, address, **{"for": "7d"}).status_code == 200  # Its message renews the cookie.
    again = client.post(address, data={"token": TOKEN})
    assert (again.status_code, again.location) == (303, address)
    form = fields(client.get(address))
    client.post(address, data=form | {"for": "7d"})  # Its message is left unread.
    before = world.get(obj)
    clock.now += timedelta(minutes=1)
    answer = client.post(address, data=form)
    assert (answer.status_code, "changed nothing" in text(answer), world.name in answer.text) == (401, True, False)
    assert (status(copy_of(client, start())), world.get(obj)) == (401, before)


def test_guesses_by_form_and_header_share_a_limit_that_spares_those_signed_in(start, clock):
    app = start()
    user, stranger = signed_in(app), app.test_client()
    for _ in range(guesses.FROM_ONE_CLIENT // 2):
        assert (stranger.post("/", data={"token": "wrong"}).status_code, status(stranger, headers=WRONG)) == (401, 401)
    clock.now += timedelta(seconds=20)
    answer = stranger.post("/", data={"token": TOKEN})
    assert (answer.status_code, answer.headers["Retry-After"], status(stranger, headers=RIGHT)) == (429, "40", 429)
    assert (status(user), status(stranger, "192.0.2.1", headers=RIGHT)) == (ADMITTED, ADMITTED)
    assert stranger.get("/healthz").status_code == 200
    clock.now += timedelta(seconds=40)
    assert status(stranger, headers=RIGHT) == ADMITTED


def test_simultaneous_guesses_from_many_addresses_are_limited_and_spare_known_scripts(start):
    app = start()
    assert status(app.test_client(), "192.0.2.1", headers=RIGHT) == ADMITTED
    with ThreadPoolExecutor(8) as pool:
        codes = list(pool.map(lambda n: status(app.test_client(), f"198.51.100.{n}", headers=WRONG), range(100)))
    assert (codes.count(401), codes.count(429)) == (guesses.FROM_ALL, 100 - guesses.FROM_ALL)
    assert status(app.test_client(), "192.0.2.1", headers=RIGHT) == ADMITTED


def test_addresses_of_one_ipv6_host_share_a_limit(start):
    client = start().test_client()
    codes = [status(client, f"2001:db8::{n}", headers=WRONG) for n in range(guesses.FROM_ONE_CLIENT + 1)]
    assert (codes[-2:], status(client, "2001:db8:1::1", headers=WRONG)) == ([401, 429], 401)


def test_no_page_names_the_cluster_before_sign_in(plane, start):
    server, client = plane.cluster.connection.credentials.server.partition("://")[2], start().test_client()
    answers = [
        client.get("/"),
        client.get("/static/missing.css"),
        client.get("/static/style.css", headers={"Range": "bytes=999999-"}),
        client.post("/healthz"),
        client.get("/", headers={"Host": "other.example.com"}),
        client.get("/", headers={"Origin": "http://other.example.com"}),
        client.post("/", data={"token": "x" * 20_000}),
    ]
    assert [answer.status_code for answer in answers] == [401, 404, 416, 401, 400, 403, 413]
    assert [answer.request.path for answer in answers if server in answer.text] == []
    assert server in client.get("/nowhere", headers=RIGHT).text
