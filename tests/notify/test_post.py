"""Tests the retries, rate limits, TLS and proxies of HTTP notifications."""

import socket
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from cleaner.notify import attempts
from cleaner.notify.attempts import Deadline, Undelivered, persist_in_turn
from tests.notify.servers import HANG


@pytest.fixture
def post(send):
    return lambda url, **values: send("Webhook", {"WEBHOOK_URL": url} | values)


def test_server_error_is_retried(post, service):
    service.answers = [(500, "", {}), (503, "", {})]
    assert post(service.url) is None
    assert len(service.requests) == 3


def test_retries_end(post, service):
    service.usual = (500, "no such path /s3cr3t", {})
    assert post(f"{service.url}/s3cr3t") == "the service answered HTTP 500"
    assert len(service.requests) == 4


def test_unanswered_request_is_retried(post, service, monkeypatch):
    monkeypatch.setattr(attempts, "ATTEMPT_SECONDS", 1)
    service.answers = [HANG]
    assert post(service.url) is None


def test_refused_connection_is_told_without_the_url(post):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert (
            post(f"http://127.0.0.1:{deaf.getsockname()[1]}/s3cr3t") == "no answer from the server: Connection refused"
        )


@pytest.mark.parametrize("as_date", [False, True])
def test_long_retry_after_holds_later_runs_too(as_date, post, service):
    wait = format_datetime(datetime.now(UTC) + timedelta(seconds=900), usegmt=True) if as_date else "900"
    service.answers = [(429, "", {"Retry-After": wait})]
    assert "rate limit" in post(service.url)
    assert "rate limit" in post(service.url)
    assert len(service.requests) == 1
    assert post(f"{service.url}/other") is None


def test_messages_to_one_destination_are_spaced():
    sent = []
    persist_in_turn(lambda: sent.append(1), Deadline(30), "channel", spacing=600)
    with pytest.raises(Undelivered, match="rate limit"):
        persist_in_turn(lambda: sent.append(2), Deadline(30), "channel", spacing=600)
    assert sent == [1]


@pytest.mark.parametrize("status", [302, 307])
def test_redirect_is_not_followed(status, post, service, start_service):
    elsewhere = start_service()
    service.usual = (status, "", {"Location": elsewhere.url})
    assert "redirect" in post(service.url, WEBHOOK_TOKEN="s3cr3t")
    assert service.requests[0].headers["Authorization"] == "Bearer s3cr3t"
    assert elsewhere.requests == []


def test_login_in_the_url_becomes_basic_authentication(post, service):
    assert post(f"http://ann:p%40ss@{service.place}/in?a=b") is None
    [request] = service.requests
    assert (request.path, request.headers["Authorization"]) == ("/in?a=b", f"Basic {b64encode(b'ann:p@ss').decode()}")


def test_certificate_must_be_trusted_by_ssl_cert_file(post, start_service, tls, trust):
    service = start_service(tls)
    assert "certificate is not trusted" in post(service.url)
    assert service.requests == []
    trust()
    assert post(service.url) is None


def test_https_proxy_is_asked_for_a_tunnel(post, start_service, tls, monkeypatch):
    service, proxy = start_service(tls), start_service()
    proxy.usual = (403, "", {})
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    assert "403" in post(f"{service.url}/s3cr3t")
    assert {(request.method, request.path) for request in proxy.requests} == {("CONNECT", service.place)}


@pytest.mark.parametrize("no_proxy", ["127.0.0.1", ".svc, 127.0.0.0/8"])
def test_no_proxy_takes_hosts_and_ranges(no_proxy, post, start_service, tls, trust, monkeypatch):
    service, proxy = start_service(tls), start_service()
    trust()
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert post(service.url) is None
    assert proxy.requests == []


@pytest.mark.parametrize("url", ["file://{folder}/s3cr3t", "s3cr3t", "{url}/s3cr3t\r\nX: y", "{url}x/s3cr3t"])
def test_bad_url_is_refused_by_its_key(url, post, service, tmp_path):
    problem = post(url.format(folder=tmp_path, url=service.url))
    assert problem.startswith("WEBHOOK_URL in the Secret")
    assert "s3cr3t" not in problem
