"""Fixtures that start the dashboard, in this process or as the real command."""

import pytest

from cleaner.sandbox.processes import wait_for
from cleaner.web import forecasts
from cleaner.web.app import create_app
from cleaner.web.settings import Settings


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """On a busy machine, a page would otherwise fall back to the Reports."""
    monkeypatch.setattr(forecasts, "WAITED_FOR", 20)


@pytest.fixture
def visit(world):
    """Gives a client of a dashboard with these settings."""
    return lambda cluster=None, **settings: create_app(cluster or world.cluster, Settings(**settings)).test_client()


@pytest.fixture
def start_dashboard(world):
    """Starts the real command on a free port of loopback, and gives its address."""

    def start(*arguments):
        process = world.start("dashboard", "--port", "0", *arguments)

        def address():
            process.check()
            return next((line for line in process.log.read_text().splitlines() if line.startswith("http://")), None)

        return wait_for(address, "the dashboard's address")

    return start
