"""Fixtures for the fault tests, most of which shorten waits or shrink pages and Reports."""

import time
from types import SimpleNamespace

import pytest

from cleaner.kube import cluster, connection, retry
from cleaner.run import permit, pipeline, workers
from cleaner.store import reports
from tests.faults.scene import Scene
from tests.faults.victims import Victims
from tests.support.proxy import Proxy


@pytest.fixture
def scene(world):
    with Proxy(world.plane, world.folder) as proxy:
        scene = Scene(world, proxy)
        yield scene
        scene.check()


@pytest.fixture
def workload_scene(workloads):
    with Proxy(workloads.plane, workloads.folder) as proxy:
        scene = Scene(workloads, proxy)
        yield scene
        scene.check()


@pytest.fixture(scope="session")
def victims():
    with Victims() as victims:
        yield victims


@pytest.fixture
def hurried(monkeypatch):
    """Keeps the number of retries, but removes the pauses between them."""
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda seconds: None)
    monkeypatch.setattr(connection, "time", clock)
    monkeypatch.setattr(retry, "time", clock)
    monkeypatch.setattr(pipeline, "RECORDING_PATIENCE", 0)


@pytest.fixture
def short_pages(monkeypatch):
    whole = cluster.Cluster._page

    def page(self, path, accept, query, token):
        return whole(self, path, accept, query | ({"limit": 2} if "/namespaces/" in path else {}), token)

    monkeypatch.setattr(cluster.Cluster, "_page", page)


@pytest.fixture
def in_turn(monkeypatch):
    """One object at a time, each after fresh checks, as when deletes are slow."""
    monkeypatch.setattr(workers, "AT_ONCE", 1)
    monkeypatch.setattr(permit, "FRESH_FOR", 0)


@pytest.fixture
def small_parts(monkeypatch):
    """Two entries to a Report object."""
    monkeypatch.setattr(reports, "PART_BYTES", 700)
    return reports.PART_BYTES
