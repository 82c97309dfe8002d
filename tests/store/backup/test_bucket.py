"""Backups in S3, on a real MinIO."""

import os
import secrets
from datetime import timedelta

import pytest
import yaml
from obstore.store import S3Store

from cleaner.restore import backed_up_runs, restore
from cleaner.sandbox.processes import Process, free_ports
from cleaner.sandbox.programs import program
from tests.support.build import by_name, manifest, states
from tests.support.serving import running
from tests.support.world import MINE, RBAC

USER, PASSWORD = "cleaner", secrets.token_hex(12)


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    folder, (port, console) = tmp_path_factory.mktemp("minio"), free_ports(2)
    (folder / "data/backups").mkdir(parents=True)
    env = {"HOME": str(folder), "MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD}
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off", "MINIO_CI_CD": "on"}
    addresses = f"--address=127.0.0.1:{port}", f"--console-address=127.0.0.1:{console}"
    minio = Process([program("minio"), "server", "--quiet", *addresses, folder / "data"], folder / "log", env)
    with running(minio, f"http://127.0.0.1:{port}/minio/health/cluster", "MinIO"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(autouse=True)
def bucket(endpoint, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", USER)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
    return S3Store("backups", client_options={"allow_http": True})


def test_objects_go_to_the_bucket_come_back_and_expire(world, bucket):
    secret = world.create(manifest("Secret", "key", labels=MINE, stringData={"a": "1"}))
    odd = world.create(manifest("Role", "system:a b#ü?", RBAC, labels=MINE))
    selectors = world.selector("Secret"), world.selector("Role", group=RBAC.partition("/")[0])
    world.cleaner(*selectors, storeResourcePath="s3://backups/some/prefix/", backupRetention="1d")
    outcome = world.run()
    assert (set(states(outcome.report).values()), outcome.warnings) == ({"Deleted"}, [])
    latest = bucket.get(f"some/prefix/{world.name}/{world.name}/Secret/key.yaml").bytes()
    assert yaml.safe_load(bytes(latest))["data"] == secret["data"]
    assert all(result.ok for result in restore(world.cluster, world.name, world.now))
    assert world.get(secret)["data"] == secret["data"]
    assert world.get(odd)
    assert world.run(after=timedelta(days=2)).warnings == []
    assert backed_up_runs(world.cluster, world.name) == []
    assert bucket.list(f"some/prefix/{world.name}").collect() == []


@pytest.mark.parametrize(
    ("path", "variables", "words"),
    [
        ("s3://absent", {}, "bucket does not exist"),
        ("s3://backups", {"AWS_SECRET_ACCESS_KEY": "not-the-password"}, "signature"),
        ("s3://back<ups", {}, "not the name of a bucket"),
    ],
)
def test_nothing_is_deleted_if_the_bucket_refuses(world, monkeypatch, path, variables, words):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    kept = world.config_map("kept")
    world.cleaner(storeResourcePath=path)
    entry = by_name(world.run().report)["kept"]
    assert entry.state == "Failed"
    assert words in entry.reason
    assert world.exists(kept)
