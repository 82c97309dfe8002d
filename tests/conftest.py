"""One real control plane for each test process, and a namespace of its own for each test."""

import logging

import pytest
from hypothesis import settings

from cleaner.sandbox.control_plane import WORKLOAD_CONTROLLERS, ControlPlane
from tests.support.workloads import Workloads
from tests.support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")

# These files mostly wait. They start first, so that no worker is left waiting alone at the end.
SLOW = (
    "faults/test_crashes.py",
    "versions/",
    "soak/test_short_soak.py",
    "operator/test_outage.py",
    "operator/test_failover.py",
    "web/test_browser.py",
    "web/test_pages.py",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.removeprefix("tests/").startswith(SLOW))


@pytest.fixture(scope="session", autouse=True)
def _no_user_kubeconfig(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(tmp_path_factory.mktemp("no-cluster") / "kubeconfig"))
        patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _quick_servers():
    """The tests' data need not outlive a power cut, and Go's programs trade memory for CPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ETCD_UNSAFE_NO_FSYNC", "true")
        patch.setenv("GOGC", "300")
        yield


@pytest.fixture(autouse=True)
def _own_logging(monkeypatch):
    """A command that is called in this process sends the log to its terminal."""
    logger = logging.getLogger("cleaner")
    monkeypatch.setattr(logger, "handlers", list(logger.handlers))
    monkeypatch.setattr(logger, "propagate", logger.propagate)
    level = logger.level
    yield
    logger.setLevel(level)


@pytest.fixture(scope="session")
def plane():
    with ControlPlane() as plane:
        plane.install_crds()
        yield plane


@pytest.fixture
def world(plane, tmp_path):
    with World(plane, tmp_path) as world:
        yield world


@pytest.fixture(scope="session")
def workload_plane():
    """Apart from `plane`, because these controllers would undo the states that other tests set up by hand."""
    with ControlPlane(WORKLOAD_CONTROLLERS) as plane:
        plane.install_crds()
        yield plane


@pytest.fixture
def workloads(workload_plane, tmp_path):
    """A `world` in which Kubernetes' own controllers make the dependents, and Helm makes the releases."""
    with Workloads(workload_plane, tmp_path) as world:
        yield world
