"""Tests `cleaner library` and `cleaner scan --library`."""

import json

import pytest
import yaml

from cleaner.api.documents import to_yaml
from cleaner.library import shelf
from cleaner.sandbox.control_plane import ControlPlane
from tests.support.build import claim_spec, cli, manifest
from tests.support.world import World


@pytest.fixture(scope="module")
def plane():
    """A cluster with nothing installed, not even our CRDs."""
    with ControlPlane() as plane:
        yield plane


def test_library_lists_its_cleaners_and_prints_one():
    listed = [line.split()[0] for line in cli("library").stdout.splitlines()[1:]]
    assert listed == shelf.names()
    assert len(listed) >= 25
    assert yaml.safe_load(cli("library", "evicted-pods").stdout)["metadata"]["name"] == "evicted-pods"


def test_unknown_name_is_bad_input_with_the_nearest_one():
    done = cli("library", "../evicted-pod")
    assert (done.returncode, done.stdout) == (2, "")
    assert "did you mean evicted-pods?" in done.stderr


def test_first_minute_on_a_cluster_with_nothing_installed(plane, tmp_path):
    fresh = cli("scan", "--library", "--kubeconfig", plane.kubeconfig)
    assert (fresh.returncode, "warning" in fresh.stderr) == (0, False)
    assert "found no waste" in fresh.stdout

    with World(plane, tmp_path) as world:
        claim = world.create(manifest("PersistentVolumeClaim", "data", spec=claim_spec()))
        world.config_map("old")
        world.config_map("marked", annotations={"helm.sh/resource-policy": "keep"})
        done = world.cli("scan", "--library")
        assert [line.split()[:4] for line in done.stdout.splitlines() if line.startswith(world.name)] == [
            [world.name, "ConfigMap", "1", "-"],
            [world.name, "PersistentVolumeClaim", "1", "1Gi"],
        ]
        assert "2 wasted objects, holding 1Gi" in done.stdout
        assert world.exists(claim)


def test_cleaner_that_may_not_read_is_a_warning_and_the_others_go_on(world):
    account = world.account(
        {"apiGroups": [""], "resources": ["pods", "namespaces"], "verbs": ["get", "list"]}, cluster_wide=True
    )
    spec = {"serviceAccountName": account["name"], "containers": [{"name": "c", "image": "i"}]}
    world.patch(
        world.create(manifest("Pod", "p", spec=spec)), {"status": {"phase": "Failed", "reason": "Evicted"}}, "status"
    )
    done = world.cli("scan", "--library", kubeconfig=world.kubeconfig_of(account))
    assert done.returncode == 0
    assert "evicted-pods" in done.stdout
    (skipped,) = (line for line in done.stderr.splitlines() if line.startswith("warning: skipped"))
    assert "unused-configmaps" in skipped
    assert "forbidden" in skipped


def test_user_who_may_read_nothing_gets_an_error_and_not_a_clean_bill(world):
    done = world.cli("scan", "--library", kubeconfig=world.kubeconfig_of(world.account()))
    assert (done.returncode, done.stdout) == (1, "")


def test_json_is_the_list_of_reports_also_for_manifests(tmp_path):
    (tmp_path / "dump.yaml").write_text(to_yaml([manifest("Secret", "old", stringData={"key": "hunter2"})]))
    done = cli("scan", "--library", "--objects", tmp_path, "-o", "json")
    reports = {report["metadata"]["name"]: report["spec"] for report in json.loads(done.stdout)["items"]}
    assert list(reports) == shelf.names()
    assert reports["unused-secrets"]["resourceInfo"][0]["resource"]["name"] == "old"
    assert "hunter2" not in done.stdout
