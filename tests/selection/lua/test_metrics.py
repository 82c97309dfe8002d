"""Tests `metricQueries` against a real Prometheus."""

import base64
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import urllib3

from cleaner.api.errors import CleanerError
from cleaner.sandbox.processes import Process, free_ports
from cleaner.sandbox.programs import program
from tests.support.build import manifest, states
from tests.support.lua import config_maps, function, said
from tests.support.serving import running


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder, (port,) = tmp_path_factory.mktemp("prometheus"), free_ports(1)
    (folder / "config.yaml").write_text("{}")
    flags = f"--config.file={folder}/config.yaml", f"--storage.tsdb.path={folder}/data"
    process = Process([program("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{port}"], folder / "log")
    with running(process, f"http://127.0.0.1:{port}/-/ready", "Prometheus"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def gateway(prometheus):
    """An authenticating proxy before Prometheus, under /tenant. Its refusal repeats what it was sent."""
    accepted = "Bearer s3cr3t-token", f"Basic {base64.b64encode(b'ann:s3cr3t').decode()}"

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            given = self.headers["Authorization"]
            status, body = 401, f'{{"error": "refused {given}"}}'.encode()
            if given in accepted and self.path.startswith("/tenant/query?"):
                status, body = 200, urllib3.request("GET", prometheus + self.path.replace("/tenant", "/api/v1")).data
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def metric(query, url, keys=None, **source):
    objects = config_maps("a")
    if keys:
        objects.append(manifest("Secret", "login", namespace="ops", stringData=keys))
        source |= {"path": "/tenant/query", "secretRef": {"namespace": "ops", "name": "login"}}
    queries = [{"name": "größe", "query": query}]
    return said("metrics['größe']", objects, metricSource={"url": url} | source, metricQueries=queries)


@pytest.mark.parametrize(("query", "value"), [("1 + 1.5", "2.5"), ("sum(vector(4))", "4"), ("1 / 0", "inf")])
def test_scalar_or_single_series_is_a_number(prometheus, query, value):
    assert metric(query, prometheus) == value


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("no_such_metric", "gives no series"),
        ('vector(1) or label_replace(vector(2), "a", "b", "", "")', "gives 2 series"),
        ("vector(1)[5m:1m]", "gives a matrix"),
        ("0 / 0", "gives NaN"),
        ("sum(", "HTTP 400: .*parse error"),
    ],
)
def test_query_that_gives_no_number_fails_the_run(prometheus, query, words):
    with pytest.raises(CleanerError, match=f"metricQueries: größe: .*{words}"):
        metric(query, prometheus)


@pytest.mark.parametrize("keys", [{"token": "s3cr3t-token\n"}, {"username": "ann", "password": "s3cr3t"}])
def test_secret_holds_a_token_or_a_password(gateway, keys):
    assert metric("7", gateway, keys) == "7"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"token": "s3cr3t-wrong"}, "HTTP 401: refused Bearer <redacted>"),
        ({"username": "ann", "password": "s3cr3t-wrong"}, "HTTP 401: refused Basic <redacted>"),
        ({"token": "s3cr3t\nmore"}, "not one line"),
        ({"password": "s3cr3t"}, "needs the key token"),
    ],
)
def test_bad_credentials_fail_the_run_without_showing(gateway, keys, words):
    with pytest.raises(CleanerError, match=words) as raised:
        metric("7", gateway, keys)
    assert "s3cr3t" not in str(raised.value)


def test_run_deletes_by_a_metric_and_never_without_it(world, prometheus):
    obj = world.config_map("a")
    idle = {
        "evaluate": function("return {matching = (metrics.requests or 0) == 0}"),
        "metricQueries": [{"name": "requests", "query": "sum(requests_total) or vector(0)"}],
    }
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = {"url": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        world.cleaner(world.selector(metricSource=down, **idle), name=f"{world.name}-down")
        assert "no answer from metricSource.url" in str(world.run(f"{world.name}-down").error)
    assert world.exists(obj)
    world.cleaner(world.selector(metricSource={"url": prometheus}, **idle))
    assert states(world.run().report) == {"a": "Deleted"}
