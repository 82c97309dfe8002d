"""`auth-provider: oidc`, with an issuer on loopback that accepts each refresh token once."""

import base64
import json
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote_plus

import pytest
import trustme
import yaml

from cleaner.api.errors import CleanerError
from cleaner.kube import token_store
from cleaner.kube.credentials import Credentials, Target
from tests.support.kubeconfigs import kubectl, write_kubeconfig


def jwt(lifetime, number=0):
    claims = json.dumps({"exp": int(time.time() + lifetime), "n": number}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


class Issuer(BaseHTTPRequestHandler):
    """/whoami stands in for the cluster, and gives back the token that it was shown."""

    def log_message(self, *_):
        pass

    def answer(self, code, value):
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body := json.dumps(value).encode())))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.server.asked += 1
        endpoint = {"token_endpoint": f"{self.server.url}/token"}
        self.answer(200, self.headers["Authorization"] if self.path.startswith("/whoami") else endpoint)

    def do_POST(self):
        issuer, form = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        client = [form.get("client_id"), form.get("client_secret", "")]
        if issuer.wants_header:
            login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
            client = list(map(unquote_plus, login.split(":")))
        if client != ["cli", issuer.secret]:
            return self.answer(401, {"error": "invalid_client"})
        if form["refresh_token"] != f"refresh-{len(issuer.issued)}":
            return self.answer(400, {"error": "invalid_grant", "error_description": form["refresh_token"]})
        issuer.issued.append(jwt(issuer.lifetime, len(issuer.issued)))
        tokens = {"access_token": "a", "id_token": issuer.issued[-1], "refresh_token": f"refresh-{len(issuer.issued)}"}
        return self.answer(200, {key: value for key, value in tokens.items() if key != issuer.omits})


@pytest.fixture
def issuer(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as server:
        server.socket, server.url = tls.wrap_socket(server.socket, True), f"https://127.0.0.1:{server.server_port}"
        server.issued, server.asked, server.lifetime = [], 0, 3600
        server.secret, server.wants_header, server.omits = "", False, None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def logged_in(issuer, tmp_path):
    def logged_in(**changes):
        authority = str(tmp_path / "ca.pem")
        config = {"idp-issuer-url": f"{issuer.url}/", "client-id": "cli", "idp-certificate-authority": authority}
        config |= {"id-token": jwt(-60), "refresh-token": "refresh-0"}
        config |= {key.replace("_", "-"): value for key, value in changes.items()}
        user = {"auth-provider": {"name": "oidc", "config": {key: value for key, value in config.items() if value}}}
        return write_kubeconfig(tmp_path / "config", {"server": issuer.url, "certificate-authority": authority}, user)

    return logged_in


def token(path):
    return dict(Credentials(Target(path)).headers())["Authorization"].removeprefix("Bearer ")


def stored(path):
    return yaml.safe_load(Path(path).read_text())["users"][0]["user"]["auth-provider"]["config"]


def test_valid_token_is_used_without_asking_or_writing(issuer, logged_in):
    path = logged_in(id_token=(valid := jwt(60)))
    before = Path(path).read_bytes()
    assert token(path) == valid
    assert (issuer.asked, Path(path).read_bytes()) == (0, before)


@pytest.mark.parametrize(("secret", "wants_header"), [("", False), ("", True), ("s +:é", False), ("s +:é", True)])
def test_we_and_kubectl_take_turns_with_a_rotating_refresh_token(issuer, logged_in, tmp_path, secret, wants_header):
    issuer.secret, issuer.wants_header, issuer.lifetime = secret, wants_header, 1
    path = logged_in(client_secret=secret, id_token=None)
    assert token(path) == issuer.issued[0]
    assert json.loads(kubectl(tmp_path, path, "get", "--raw", "/whoami").stdout) == f"Bearer {issuer.issued[1]}"
    assert token(path) == issuer.issued[2]


def test_running_process_renews_its_token(issuer, logged_in, monkeypatch):
    monkeypatch.setattr("cleaner.kube.credentials.SOONEST_AGAIN", 0)
    issuer.lifetime = 1
    credentials = Credentials(Target(logged_in()))
    credentials.refresh()
    assert credentials.headers() == [("Authorization", f"Bearer {issuer.issued[1]}")]


def test_commands_that_start_together_spend_the_refresh_token_once(issuer, logged_in):
    path = logged_in()
    with ThreadPoolExecutor(4) as pool:
        assert list(set(pool.map(token, [path] * 4))) == issuer.issued


@pytest.mark.parametrize(("dump", "load"), [(yaml.safe_dump, yaml.safe_load), (json.dumps, json.loads)])
def test_only_the_tokens_change_and_only_in_the_file_that_holds_the_user(issuer, logged_in, tmp_path, dump, load):
    config = yaml.safe_load(Path(logged_in()).read_text())
    config["users"].append({"name": "café", "user": {"token": "0123", "as": "yes"}})
    (tmp_path / "real").write_text(dump(config))
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    (tmp_path / "first").write_text("current-context: it\n")
    token(":".join(str(tmp_path / name) for name in ("first", "link", "config")))
    config["users"][0]["user"]["auth-provider"]["config"] |= {
        "id-token": issuer.issued[0],
        "refresh-token": "refresh-1",
    }
    assert load((tmp_path / "real").read_text()) == config
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert stored(tmp_path / "config")["refresh-token"] == "refresh-0" and not list(tmp_path.glob("*.lock"))


def test_issuer_that_is_not_trusted_is_not_read(issuer, logged_in):
    with pytest.raises(CleanerError, match="CERTIFICATE_VERIFY_FAILED"):
        token(logged_in(idp_certificate_authority=None))
    assert issuer.asked == 0


def test_refresh_token_is_not_spent_if_the_next_cannot_be_stored(issuer, logged_in, tmp_path, monkeypatch):
    monkeypatch.setattr(token_store, "LOCK_PATIENCE", 0)
    (tmp_path / "config.lock").touch()
    with pytest.raises(CleanerError, match=r"config\.lock"):
        token(logged_in())
    assert issuer.issued == [] and (tmp_path / "config.lock").exists()


def test_new_refresh_token_is_stored_even_without_an_id_token(issuer, logged_in):
    issuer.omits, path = "id_token", logged_in()
    with pytest.raises(CleanerError, match="no id_token"):
        token(path)
    assert stored(path)["refresh-token"] == "refresh-1"


def test_refresh_token_stays_if_the_issuer_gives_no_other(issuer, logged_in):
    issuer.omits, path = "refresh_token", logged_in()
    assert token(path) == stored(path)["id-token"]
    assert stored(path)["refresh-token"] == "refresh-0"


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"refresh_token": "hunter2"}, "invalid_grant"),
        ({"refresh_token": None}, "no refresh-token"),
        ({"id_token": "hunter2"}, "not a JWT"),
    ],
)
def test_failed_login_is_an_error_that_quotes_no_token(logged_in, changes, said):
    with pytest.raises(CleanerError, match=said) as caught:
        token(logged_in(**changes))
    assert "hunter2" not in str(caught.value)
