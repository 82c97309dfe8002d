"""The built image, run as the chart's Pods, does the main job. `make test-image` builds it first."""

import random
import secrets

import pytest

from cleaner.api.catalog import NAMESPACE
from cleaner.api.names import KEEP
from cleaner.sandbox.control_plane import WORKLOAD_CONTROLLERS, ControlPlane
from cleaner.sandbox.processes import free_ports
from tests.image.containers import Buildah, Docker
from tests.image.kubelet import Kubelet
from tests.support.build import by_name, cleaner_manifest, crd_manifest, manifest, states
from tests.support.installing import install
from tests.support.lua import function
from tests.support.operating import run_now
from tests.support.serving import log_lines
from tests.support.workloads import Workloads
from tools.image import has_docker

CHARTS_USER, OPENSHIFT_USER = "65532:65532", "1000680000:0"


@pytest.fixture(scope="module")
def engine():
    with Docker() if has_docker() else Buildah() as engine:
        yield engine


@pytest.fixture
def world(tmp_path):
    """On a cluster that has nothing of ours."""
    with ControlPlane(WORKLOAD_CONTROLLERS) as plane, Workloads(plane, tmp_path) as world:
        yield world


@pytest.mark.parametrize("user", [CHARTS_USER, OPENSHIFT_USER], ids=["Kubernetes", "OpenShift"])
def test_an_object_is_reported_counted_shown_backed_up_and_deleted(engine, world, user):
    if user == OPENSHIFT_USER:
        world.plane.install_crds([crd_manifest("security.openshift.io", "SecurityContextConstraint", scope="Cluster")])
    # The dashboard's port is fixed, so the Pods get a loopback address of their own.
    host, (port,) = f"127.{random.randint(1, 254)}.{random.randint(1, 254)}.1", free_ports(1)
    namespace, token = f"{world.name}-system", secrets.token_hex(16)
    world.cluster.create(NAMESPACE, manifest("Namespace", namespace))
    world.create(manifest("Secret", "token", namespace=namespace, stringData={"token": token}))
    cleaner = cleaner_manifest(
        world.selector(evaluate=function("return {matching = obj.data == nil}")),
        name=world.name,
        timeZone="Europe/Berlin",
        resourceDeleteConditions={"occurrences": 2},
        storeResourcePath="/backups",
    )
    values = {
        "cleaners": [{"name": world.name, "spec": cleaner["spec"]}],
        "metrics": {"host": host, "port": port},
        "backups": {"enabled": True},
        "dashboard": {"enabled": True, "tokenSecret": "token"},
    }
    install(world, values)
    doomed, kept = world.config_map("doomed"), world.config_map("marked", annotations={KEEP: "true"})
    unmatched = world.config_map("unmatched", data={"a": "b"})
    kubelet = Kubelet(world, engine, OPENSHIFT_USER)
    operator, metrics = kubelet.start(namespace, "operator", host)
    _, dashboard = kubelet.start(namespace, "dashboard", host)
    assert kubelet.user == user

    for count in (1, 2):
        run_now(world, cleaner)
        entry = by_name(world.report())["doomed"]
        assert (entry.state, entry.occurrences, world.exists(doomed)) == ("Pending", count, True)

    service = {"Host": f"cleaner-{world.name}-dashboard.{namespace}.svc:8080"}
    assert dashboard.get("/", headers=service)[0] == 401
    signed_in = service | {"Authorization": f"Bearer {token}"}
    for path, shown in (("/", world.name), (f"/cleaners/{world.name}", "doomed"), ("/static/style.css", "font")):
        status, page = dashboard.get(path, headers=signed_in)
        assert (path, status, shown in page) == (path, 200, True)

    run_now(world, cleaner)

    assert states(world.report()) == {"doomed": "Deleted", "marked": "Kept"}
    assert [world.exists(obj) for obj in (doomed, kept, unmatched)] == [False, True, True]
    backups = kubelet.volumes["operator", "/backups"] / world.name
    assert backups.stat().st_uid == int(user.partition(":")[0])
    metrics.wait("/metrics", saying="k8s_cleaner_deleted_resources_total{")
    assert operator.stop(grace=30) == 0
    assert [line for line in log_lines(operator) if line["level"].lower() not in ("info", "debug")] == []


def test_the_root_is_read_only_and_the_images_own_user_is_the_charts(engine, tmp_path):
    assert engine.config["User"] == CHARTS_USER
    log = tmp_path / "log"
    process = engine.start(engine, ["touch", "/var/tmp/a"], user=CHARTS_USER, env={}, mounts={}, log=log)
    assert process.child.wait() == 1
    assert "Read-only file system" in log.read_text()
