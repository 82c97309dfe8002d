"""Backups in S3, on a real MinIO."""

import base64
import hmac
import os
import secrets
from datetime import timedelta
from hashlib import sha256
from urllib.parse import urlsplit

import obstore
import pytest
import urllib3
import yaml
from obstore.store import S3Store

from cleaner.api.times import utc_now
from cleaner.restore import backed_up_runs, restore
from cleaner.sandbox.processes import Process, free_ports
from cleaner.sandbox.programs import program
from cleaner.store.backup.bucket import Bucket
from tests.faults.two_clusters import share_a_place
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
    assert all(result.ok for result in restore(world.cluster, world.key, world.now))
    assert world.get(secret)["data"] == secret["data"]
    assert world.get(odd)
    assert world.run(after=timedelta(days=2)).warnings == []
    assert backed_up_runs(world.cluster, world.key) == []
    assert bucket.list(f"some/prefix/{world.name}").collect() == []


def test_bucket_that_two_clusters_share_keeps_their_runs_apart(world, workloads):
    share_a_place(world, workloads, "s3://backups/shared")


def signed_put(url, body=b"", headers=None):
    """A request about a bucket itself, which obstore cannot make."""
    stamp, address = utc_now().strftime("%Y%m%dT%H%M%SZ"), urlsplit(url)
    digest, scope = sha256(body).hexdigest(), [stamp[:8], "us-east-1", "s3", "aws4_request"]
    headers = (headers or {}) | {"host": address.netloc, "x-amz-content-sha256": digest, "x-amz-date": stamp}
    names, lines = ";".join(sorted(headers)), [f"{name}:{value}" for name, value in sorted(headers.items())]
    request = "\n".join(["PUT", address.path, address.query, *lines, "", names, digest])
    text = "\n".join(["AWS4-HMAC-SHA256", stamp, "/".join(scope), sha256(request.encode()).hexdigest()])
    key = f"AWS4{PASSWORD}".encode()
    for part in (*scope, text):
        key = hmac.digest(key, part.encode(), "sha256")
    signature = f"Credential={USER}/{'/'.join(scope)}, SignedHeaders={names}, Signature={key.hex()}"
    answer = urllib3.request(
        "PUT", url, body=body, headers=headers | {"Authorization": f"AWS4-HMAC-SHA256 {signature}"}
    )
    assert answer.status == 200, answer.data


def test_bucket_with_object_lock_takes_a_backup_that_carries_a_checksum(world, endpoint):
    signed_put(f"{endpoint}/locked", headers={"x-amz-bucket-object-lock-enabled": "true"})
    rule = "<Rule><DefaultRetention><Mode>GOVERNANCE</Mode><Days>1</Days></DefaultRetention></Rule>"
    lock = f"<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled>{rule}</ObjectLockConfiguration>"
    signed_put(f"{endpoint}/locked?object-lock=", lock.encode())
    doomed = world.config_map("doomed", data={"a": "1"})
    world.cleaner(storeResourcePath="s3://locked")
    assert states(world.run().report) == {"doomed": "Deleted"}

    # MinIO, unlike S3, would have taken the upload without one. It shows a checksum only if the upload had it.
    key = f"{world.name}/{world.name}/ConfigMap/doomed.yaml"
    url = obstore.sign(S3Store("locked", client_options={"allow_http": True}), "GET", key, timedelta(minutes=5))
    answer = urllib3.request("GET", url, headers={"x-amz-checksum-mode": "ENABLED"})
    assert answer.headers["x-amz-object-lock-mode"] == "GOVERNANCE"
    assert answer.headers["x-amz-checksum-sha256"] == base64.b64encode(sha256(answer.data).digest()).decode()
    assert all(result.ok for result in restore(world.cluster, world.key, world.now))
    assert world.get(doomed)["data"] == doomed["data"]


@pytest.mark.parametrize(
    ("variable", "value", "sent"),
    [("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required", False), ("AWS_CHECKSUM_ALGORITHM", "SHA256", True)],
)
def test_checksum_follows_the_environment(bucket, monkeypatch, variable, value, sent):
    monkeypatch.setenv(variable, value)
    Bucket("s3://backups").put(variable, b"text")
    url = obstore.sign(bucket, "GET", variable, timedelta(minutes=5))
    answer = urllib3.request("GET", url, headers={"x-amz-checksum-mode": "ENABLED"})
    assert (answer.data, "x-amz-checksum-sha256" in answer.headers) == (b"text", sent)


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
