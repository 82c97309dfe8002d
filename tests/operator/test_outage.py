"""Tests that the operator waits for a missing API server or CRD, and carries on when it is back."""

from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from tests.support.operating import run_now
from tests.support.serving import Endpoints, log_lines
from tests.support.world import World


def test_it_waits_for_the_api_server_and_the_crds_and_outlives_both(tmp_path):
    with ControlPlane(controllers=None) as plane, World(plane, tmp_path) as world:
        endpoints = Endpoints()
        plane.stop_api_server()
        operator = world.start("operator", endpoints.flag)
        endpoints.wait("/readyz", 503, "no answer from the API server", operator)

        plane.start_api_server()
        endpoints.wait("/readyz", 503, "no Cleaner CRD", operator)
        plane.install_crds()
        endpoints.wait("/readyz")

        plane.stop_api_server()
        endpoints.wait("/readyz", 503)
        assert endpoints.get("/healthz")[0] == 200
        wait_for(lambda: endpoints.value("leader") == 0, "the Lease to run out")

        plane.start_api_server()
        doomed = world.config_map("doomed")
        run_now(world, world.cleaner())
        assert not world.exists(doomed)
        endpoints.wait("/readyz")

        plane.kubectl("delete", "crd", "--all")
        endpoints.wait("/readyz", 503, "no Cleaner CRD", operator)
        plane.install_crds()
        assert run_now(world, world.cleaner())["summary"]

        assert operator.stop(grace=30) == 0
        assert len(log_lines(operator)) < 25
