"""Fixtures that send notifications to servers on loopback."""

import os
import secrets
from contextlib import ExitStack

import pytest
import trustme

from cleaner.allowed_hosts import AllowedHosts
from cleaner.notify import attempts
from cleaner.notify.delivery import send as send_news
from cleaner.notify.news import News
from tests.notify.samples import entry, news
from tests.notify.servers import Service, tls_context
from tests.notify.teams import Teams
from tests.support.build import NOW, manifest


@pytest.fixture(autouse=True)
def _quick_and_direct(monkeypatch):
    monkeypatch.setattr(attempts, "PAUSES", (0.01,) * len(attempts.PAUSES))
    monkeypatch.setattr(attempts, "_TURNS", attempts._Turns())
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def start_service():
    with ExitStack() as stack:
        yield lambda tls=None: stack.enter_context(Service(tls))


@pytest.fixture
def service(start_service):
    return start_service()


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority):
    return tls_context(authority)


@pytest.fixture
def trust(authority, tmp_path, monkeypatch):
    """Call it to make the servers' certificates trusted."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return lambda: monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))


@pytest.fixture
def notification(world):
    """A notification whose Secret exists."""

    def make(type, values, **more):
        name = f"to-{secrets.token_hex(3)}"
        world.create(manifest("Secret", name, stringData=values))
        return {"name": name, "type": type, "notificationRef": {"namespace": world.name, "name": name}} | more

    return make


@pytest.fixture
def send(world, notification):
    """Delivers the entries, and gives the failure message if there is one."""

    def send(type, values, *entries, failure=None):
        told = news(*entries or [entry("old", days=3)], notifications=[notification(type, values)])
        [delivery] = send_news(News(told.cleaner, told.report, failure, NOW), world.cluster, AllowedHosts()).deliveries
        return delivery.failure_message

    return send


@pytest.fixture
def teams(world, service, start_service):
    return Teams(world, service, start_service)
