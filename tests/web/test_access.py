"""Tests who can reach the dashboard: host names, origins, tokens and forms."""

import os
import socket
from urllib.request import urlopen

import pytest

from cleaner.api.errors import BadInput
from cleaner.web.settings import TOKEN_VARIABLE, Settings
from tests.support.pages import fields

TOKEN = "correct horse"
# Settings only: no test listens there.
EXPOSED = {"host": "0.0.0.0", "token": TOKEN}


@pytest.mark.parametrize(
    ("host", "code"),
    [
        ("localhost:8080", 200),
        ("127.0.0.1:1234", 200),
        ("[::1]:8080", 200),
        ("Cleaner.example.com", 200),
        ("other.example.com", 400),
        ("localhost.example.com", 400),
        ("192.0.2.1", 400),
    ],
)
def test_answers_only_to_loopback_and_to_the_names_given(visit, host, code):
    assert visit(allowed_hosts=("cleaner.example.com",)).get("/", headers={"Host": host}).status_code == code


@pytest.mark.parametrize(
    ("headers", "proof", "code"),
    [
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, {}, 303),
        ({"Origin": "http://other.example.com"}, {}, 403),
        ({"Origin": "http://localhost:9999"}, {}, 403),
        ({"Origin": "null"}, {}, 403),
        ({"Sec-Fetch-Site": "same-site"}, {}, 403),
        ({"Origin": "http://localhost"}, {"csrf_token": ""}, 403),
        ({"Origin": "http://localhost"}, {"csrf_token": "é"}, 403),
    ],
)
def test_only_our_own_form_changes_anything(world, visit, headers, proof, code):
    obj, client = world.config_map("old"), visit(allow_changes=True)
    address = f"/keep?kind=ConfigMap&namespace={world.name}&name=old"
    assert client.post(address, data=fields(client.get(address)) | proof, headers=headers).status_code == code
    assert (world.get(obj) != obj) == (code == 303)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "cleaner.example.com", ""])
def test_off_loopback_a_token_is_required(host):
    with pytest.raises(BadInput):
        Settings(host=host)


def test_the_token_is_needed_for_all_but_the_health_check(world, visit):
    world.cleaner()
    client = visit(**EXPOSED)
    for address in ("/", "/objects", f"/cleaners/{world.name}", "/nowhere"):
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            refused = client.get(address, headers=headers)
            assert (refused.status_code, world.name in refused.text, fields(refused)) == (401, False, {})
    assert world.name in client.get("/", headers={"Authorization": f"Bearer {TOKEN}", "Host": "192.0.2.1"}).text
    assert client.get("/healthz", headers={"Host": "anything"}).status_code == 200


def test_signing_in_leads_to_the_shared_address_and_a_new_token_ends_the_session(visit):
    client, address = visit(**EXPOSED), "/objects?state=Kept&q=a+b"
    assert client.post(address, data={"token": "wrong"}).status_code == 401
    answer = client.post(address, data={"token": TOKEN}, headers={"Origin": "https://localhost"})
    assert answer.location == address
    assert all(flag in answer.headers["Set-Cookie"] for flag in ("HttpOnly", "Secure", "SameSite=Lax"))
    for token, code in ((TOKEN, 200), ("another", 401)):
        restarted = visit(token=token)
        restarted.set_cookie("cleaner_session", client.get_cookie("cleaner_session").value)
        assert restarted.get(address).status_code == code


def test_pages_allow_no_script_no_frame_and_no_copy(visit):
    for address in ("/", "/nowhere"):
        headers = visit().get(address).headers
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(headers["Content-Security-Policy"].split("; "))
        assert headers["Cache-Control"] == "no-store"


def test_the_command_prints_an_address_that_answers(start_dashboard):
    address = start_dashboard()
    assert address.startswith("http://127.0.0.1:")
    with urlopen(f"{address}healthz") as answer:
        assert answer.read() == b"ok\n"


def test_the_command_refuses_another_address_without_a_token(world):
    done = world.cli("dashboard", "--host", "192.0.2.1", env=os.environ | {TOKEN_VARIABLE: " "}, timeout=60)
    assert (done.returncode, TOKEN_VARIABLE in done.stderr) == (2, True)


def test_the_command_names_a_port_that_is_taken(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = world.cli("dashboard", "--port", taken.getsockname()[1], timeout=60)
    assert (done.returncode, "choose another --port" in done.stderr) == (1, True)
