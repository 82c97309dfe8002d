"""Tests the ways to reach a real cluster: kubeconfigs, ServiceAccounts, credential plugins and proxies."""

import base64
import json
import select
import socket
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
import yaml

from cleaner.api.catalog import NAMESPACE
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.times import format_time, utc_now
from cleaner.kube import credentials
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Credentials, Target
from cleaner.kube.errors import ApiError
from cleaner.kube.source import objects
from cleaner.sandbox.processes import wait_for
from tests.support.build import manifest
from tests.support.kubeconfigs import kubectl
from tests.support.operating import run_now
from tests.support.serving import Endpoints, wait_for_log

EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}


def whoami(cluster):
    path, body = "/apis/authentication.k8s.io/v1/selfsubjectreviews", {"kind": "SelfSubjectReview"}
    return json.loads(cluster.connection.request("POST", path, cluster.request_policy, body=body))["status"]["userInfo"]


def kubeconfig(world, user=None, name="kubeconfig", **cluster):
    path = world.plane.write_kubeconfig(world.folder / name, user=user)
    config = yaml.safe_load(path.read_text())
    config["clusters"][0]["cluster"] |= {key.replace("_", "-"): value for key, value in cluster.items()}
    path.write_text(json.dumps(config))
    return str(path)


def plugin(world, status):
    """A user whose plugin prints answer.json, and adds a line to calls."""
    (world.folder / "answer.json").write_text(json.dumps({"kind": "ExecCredential", "status": status}))
    script = world.folder / "plugin"
    script.write_text('#!/bin/sh\ncd "$FOLDER" && echo "$KUBERNETES_EXEC_INFO" >> calls && cat answer.json\n')
    script.chmod(0o700)
    env = [{"name": "FOLDER", "value": str(world.folder)}]
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin", "env": env}}


def calls(world):
    return len((world.folder / "calls").read_text().splitlines())


def token_of(world, name):
    return world.plane.kubectl("create", "token", name, "-n", world.name).stdout


def certificate(world, name):
    issued = world.plane.authority.issue_cert(name, common_name=name, organization_name="system:masters")
    issued.cert_chain_pems[0].write_to_path(world.folder / "client.pem")
    issued.private_key_pem.write_to_path(world.folder / "client.key")
    return {"client-certificate": "client.pem", "client-key": "client.key"}


@pytest.fixture
def proxy(plane):
    """Tunnels every CONNECT to the test's API server, whatever host it names."""

    class Tunnel(StreamRequestHandler):
        def handle(self):
            server.asked.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
            with suppress(OSError), socket.create_connection(("127.0.0.1", plane.port)) as upstream:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.connection: upstream, upstream: self.connection}
                server.lines.append(self.connection)
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.asked, server.lines = True, [], []
        server.url = f"http://me:p%40ss@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_first_of_several_files_wins_and_paths_count_from_their_own_file(world, monkeypatch):
    (world.folder / "users").mkdir()
    (world.folder / "users/token").write_text(f"{world.plane.token}\n")
    context = {"name": "mine", "context": {"cluster": "sandbox", "user": "me", "namespace": "here"}}
    files = {
        "empty": None,
        "blank": {"current-context": ""},
        "first": {"current-context": "mine", "contexts": [context]},
        "users/config": {"users": [{"name": "me", "user": {"tokenFile": "token"}}]},
    }
    for name, config in files.items():
        (world.folder / name).write_text(json.dumps(config) if config else "")
    last = kubeconfig(world, {"token": "wrong"})
    monkeypatch.setenv("KUBECONFIG", ":".join([*(str(world.folder / name) for name in ("missing", *files)), last]))

    cluster = connect(Target())

    assert whoami(cluster)["username"] == "admin"
    assert cluster.connection.credentials.namespace == "here"
    with pytest.raises(ApiError, match="Unauthorized"):
        whoami(connect(Target(context="sandbox")))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("users: [{token: hunter2", "not a valid kubeconfig"),
        ("- hunter2", "not a valid kubeconfig"),
        ("{}", "no current-context"),
        ("{current-context: prod, contexts: [{name: prd}]}", "no context named prod; did you mean prd"),
        ("{current-context: a, contexts: [{name: a, context: {cluster: b}}], clusters: [{name: b}]}", "needs a server"),
    ],
)
def test_a_bad_kubeconfig_is_explained_and_not_quoted(tmp_path, text, said):
    (tmp_path / "config").write_text(text)
    with pytest.raises(BadInput, match=said) as caught:
        Credentials(Target(str(tmp_path / "config")))
    assert "hunter2" not in str(caught.value)


def test_an_edited_kubeconfig_never_moves_a_process_to_another_server(world):
    cluster = connect(Target(kubeconfig(world)))
    kubeconfig(world, {"token": "for the other one"}, server=f"https://localhost:{world.plane.port}")
    cluster.connection.credentials.reload()
    assert cluster.connection.credentials.server == world.plane.server
    assert whoami(cluster)["username"] == "admin"


def test_a_user_with_no_home_and_no_passwd_entry_can_connect(world, monkeypatch):
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert whoami(connect(Target(str(world.plane.kubeconfig))))["username"] == "admin"
    monkeypatch.delenv("KUBECONFIG")
    with pytest.raises(BadInput, match="no such file"):
        connect(Target())


def test_a_context_that_impersonates_has_only_those_rights(world):
    cluster = connect(Target(kubeconfig(world, {"token": world.plane.token, "as": "guest", "as-groups": ["a", "b"]})))
    assert whoami(cluster) == {"username": "guest", "groups": ["a", "b", "system:authenticated"]}


def test_extra_fields_of_an_impersonated_user_arrive_as_kubectl_sends_them(world):
    extra = {"scopes": ["view", "edit"], "example.com/a b%": ["x"]}
    path = kubeconfig(world, {"token": world.plane.token, "as": "guest", "as-user-extra": extra})
    theirs = json.loads(kubectl(world.folder, path, "auth", "whoami", "-o", "json").stdout)["status"]["userInfo"]
    assert whoami(connect(Target(path))) == theirs
    assert theirs["extra"] == extra


def test_no_plugin_runs_for_a_user_with_a_client_certificate(world):
    user = plugin(world, {"token": world.plane.token}) | certificate(world, "certified")
    user["exec"]["interactiveMode"] = "Never"
    path = kubeconfig(world, user)
    assert "certified" in kubectl(world.folder, path, "auth", "whoami").stdout
    assert whoami(connect(Target(path)))["username"] == "certified"
    assert not (world.folder / "calls").exists()


@pytest.mark.parametrize(("disabled", "encoding"), [(False, "gzip"), (True, None)])
def test_large_lists_come_compressed_unless_the_kubeconfig_says_no(world, monkeypatch, disabled, encoding):
    large = world.config_map("large", data={"text": "a" * 200_000})
    cluster = connect(Target(kubeconfig(world, disable_compression=disabled)))
    pool, answers = cluster.connection.credentials.pool, []
    send = pool.urlopen
    monkeypatch.setattr(pool, "urlopen", lambda *args, **more: answers.append(send(*args, **more)) or answers[-1])
    assert large["data"] in [obj["data"] for obj in objects(cluster, world.kind_of(large), world.name)]
    assert answers[-1].headers.get("Content-Encoding") == encoding


def test_a_pod_uses_its_service_account_and_follows_its_rotated_token(world, monkeypatch):
    for name in ("old", "new"):
        world.create(manifest("ServiceAccount", name))
    (world.folder / "token").write_text(token_of(world, "old"))
    (world.folder / "namespace").write_text(world.name)
    world.plane.authority.cert_pem.write_to_path(world.folder / "ca.crt")
    monkeypatch.setattr(credentials, "POD_ACCOUNT", world.folder)
    monkeypatch.setattr(credentials, "READ_AGAIN_AFTER", 0)
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(world.folder))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(world.plane.port))
    cluster = connect(Target())
    pool = cluster.connection.credentials.pool
    assert whoami(cluster)["username"].endswith(":old")

    (world.folder / "token").write_text(token_of(world, "new"))

    assert whoami(cluster)["username"].endswith(":new")
    assert cluster.connection.credentials.namespace == world.name
    assert cluster.connection.credentials.pool is pool


def test_a_plugin_is_asked_again_when_its_token_expires_and_not_before(world):
    world.create(manifest("ServiceAccount", "next"))
    following, expiry = token_of(world, "next"), utc_now() + timedelta(seconds=3)
    user = plugin(world, {"token": world.plane.token, "expirationTimestamp": format_time(expiry)})
    cluster = connect(Target(kubeconfig(world, user)))
    plugin(world, {"token": following, "expirationTimestamp": format_time(expiry + timedelta(minutes=2))})

    wait_for(lambda: time.time() > expiry.timestamp() or not whoami(cluster), "the token to expire")

    assert all(whoami(cluster)["username"].endswith(":next") for _ in range(5))
    assert calls(world) == 2


def test_a_plugin_is_asked_again_when_the_server_refuses_and_may_give_a_certificate(world):
    cluster = connect(Target(kubeconfig(world, plugin(world, {"token": "revoked"}))))
    pems = [(world.folder / name).read_text() for name in certificate(world, "certified").values()]
    plugin(world, dict(zip(("clientCertificateData", "clientKeyData"), pems, strict=True)))
    assert whoami(cluster)["username"] == "certified"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ([sys.executable, "-c", "exit('log in first')"], "status 1: log in first"),
        (["echo", "hunter2"], "printed no token"),
        (["./missing"], "cannot start"),
    ],
)
def test_a_plugin_that_fails_is_an_error_and_not_an_anonymous_login(world, command, said):
    with pytest.raises(CleanerError, match=said):
        connect(Target(kubeconfig(world, {"exec": {"command": command[0], "args": command[1:]}})))


def test_a_renewed_client_certificate_is_picked_up(world, monkeypatch):
    monkeypatch.setattr(credentials, "READ_AGAIN_AFTER", 0)
    cluster = connect(Target(kubeconfig(world, certificate(world, "old"))))
    assert whoami(cluster)["username"] == "old"
    certificate(world, "new")
    assert whoami(cluster)["username"] == "new"


def test_the_environments_proxy_is_used_except_for_this_machine_and_no_proxy(world, proxy, monkeypatch):
    for name, value in {"HTTPS_PROXY": proxy.url, "NO_PROXY": "direct.invalid"}.items():
        monkeypatch.setenv(name, value)
    assert connect(Target(kubeconfig(world))).get(NAMESPACE, None, "default")
    assert not proxy.asked
    assert Credentials(Target(kubeconfig(world, server="https://direct.invalid"))).configuration.proxy is None
    assert Credentials(Target(kubeconfig(world, server="https://other.invalid"))).configuration.proxy == proxy.url


def test_the_operator_works_through_a_proxy_with_a_certificate_and_a_tls_server_name(world, proxy):
    # Only the proxy leads to the API server, whose certificate does not have this name.
    named = {"server": f"https://localhost:{proxy.server_address[1]}", "tls_server_name": "127.0.0.1"}
    world.operator(kubeconfig=kubeconfig(world, certificate(world, "operator"), proxy_url=proxy.url, **named))
    doomed = world.config_map("doomed")

    run_now(world, world.cleaner())

    assert not world.exists(doomed)
    assert all(base64.b64encode(b"me:p@ss").decode() in request for request in proxy.asked)


def test_the_operator_outlives_its_token(world, proxy):
    old, endpoints = world.account(EVERYTHING, name="old", cluster_wide=True), Endpoints()
    world.account(EVERYTHING, name="new", cluster_wide=True)
    (world.folder / "token").write_text(token_of(world, "old"))
    operator = world.operator(endpoints.flag, kubeconfig=kubeconfig(world, {"tokenFile": "token"}, proxy_url=proxy.url))
    wait_for_log(operator, "watching Cleaners")

    (world.folder / "token").write_text(token_of(world, "new"))
    world.plane.kubectl("delete", "serviceaccount", old["name"], "-n", world.name)
    wait_for(lambda: endpoints.value("api_requests_total", code="401"), "the old token to be refused")
    for line in proxy.lines:  # A watch that is open is not asked for its token again.
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)

    assert run_now(world, world.cleaner())["summary"]
