"""Which proxy the environment chooses. Requests go no further than a proxy on loopback, which refuses them."""

import os
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Credentials, Target
from cleaner.kube.errors import ApiError
from tests.support.kubeconfigs import kubectl, write_kubeconfig

PROXY = "http://127.0.0.1:3128"
NAME = "https://api.eu.example.com:6443"
DIRECT = [
    *((NAME, entry) for entry in ("*", "*.example.com", ".example.com", "example.com", "api.eu.example.com")),
    *((NAME, entry) for entry in ("EXAMPLE.com", "example.com:6443", "*.example.com:6443", "a.test, example.com ,")),
    ("https://example.com", "example.com:443"),
    *(("https://192.0.2.7", entry) for entry in ("192.0.2.7", "192.0.2.7:443", "192.0.2.0/24", "192.0.2.9/24")),
    *(("https://[2001:db8::1]", entry) for entry in ("2001:db8:0::1", "[2001:db8::1]:443", "2001:db8::/32")),
    *((server, "") for server in ("https://localhost", "https://127.0.0.2:6443", "https://[::1]")),
]
PROXIED = [
    *((NAME, entry) for entry in ("", "ample.com", "example.com:443", "*example.com", "api.*", ":6443", "a b")),
    *(("https://eu.example.com", entry) for entry in ("*.eu.example.com", ".eu.example.com", "api.eu.example.com")),
]
PROXIED_ADDRESSES = [
    *(("https://192.0.2.7", entry) for entry in ("192.0.2.70", "192.0.2.7:6443", "192.0.2.8/29", "2.7", "::/0")),
    ("https://[2001:db8::1]", "[2001:db8::1]:80"),
]


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    def chosen(server, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        path = write_kubeconfig(tmp_path / "config", {"server": server}, {"token": "t"})
        return Credentials(Target(path)).configuration.proxy

    return chosen


@pytest.fixture
def refusing_proxy():
    class Refuse(StreamRequestHandler):
        def handle(self):
            server.asked.append(b"".join(iter(self.rfile.readline, b"\r\n")).split()[1])
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with ThreadingTCPServer(("127.0.0.1", 0), Refuse) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("server", "no_proxy"), DIRECT)
def test_server_is_reached_directly(chosen, server, no_proxy):
    assert chosen(server, HTTPS_PROXY=PROXY, NO_PROXY=no_proxy) is None


@pytest.mark.parametrize(("server", "no_proxy"), PROXIED_ADDRESSES)
def test_address_that_no_entry_covers_gets_the_proxy(chosen, server, no_proxy):
    assert chosen(server, HTTPS_PROXY=PROXY, NO_PROXY=no_proxy) == PROXY


@pytest.mark.parametrize(("server", "no_proxy"), PROXIED)
def test_server_is_reached_through_the_proxy_that_kubectl_takes(chosen, refusing_proxy, tmp_path, server, no_proxy):
    address = f"127.0.0.1:{refusing_proxy.server_address[1]}"
    assert chosen(server, HTTPS_PROXY=address, NO_PROXY=no_proxy) == f"http://{address}"
    cluster = connect(Target(str(tmp_path / "config"))).impatient(30)
    with pytest.raises(ApiError):
        cluster.connection.request("GET", "/version", cluster.request_policy)
    kubectl(tmp_path, tmp_path / "config", "get", "--raw", "/version")
    assert len(refusing_proxy.asked) == 2 and len(set(refusing_proxy.asked)) == 1


@pytest.mark.parametrize(
    ("variables", "proxy"),
    [
        ({"ALL_PROXY": "socks5://127.0.0.1:1080"}, None),
        ({"all_proxy": PROXY}, None),
        ({"HTTP_PROXY": PROXY}, None),
        ({"https_proxy": PROXY, "HTTPS_PROXY": ""}, PROXY),
        ({"https_proxy": "http://127.0.0.1:1", "HTTPS_PROXY": PROXY}, PROXY),
        ({"HTTPS_PROXY": PROXY, "no_proxy": "*"}, None),
        ({"HTTPS_PROXY": PROXY, "no_proxy": "*", "NO_PROXY": "a.test"}, PROXY),
    ],
)
def test_variables_are_read_as_go_reads_them(chosen, variables, proxy):
    assert chosen(NAME, **variables) == proxy
