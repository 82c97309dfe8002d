"""Runs a kubeconfig's credential plugin, and caches the credential until it is about to expire.

The Python client's implementation is not used. It runs the plugin before every request in a token's last five minutes,
has no timeout, and continues anonymously when the plugin fails.
"""

import base64
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from math import inf
from pathlib import Path

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.api.text import plain
from cleaner.api.times import server_time

PATIENCE = 60.0
RENEW_BEFORE = 30.0


@dataclass(frozen=True)
class Grant:
    user: Obj  # A token or a certificate, as a kubeconfig would have it.
    renew_at: float  # Unix time.


def run_plugin(plugin: Obj, cluster: Obj) -> Grant:
    command = plugin["command"]
    interactive = plugin.get("interactiveMode") != "Never" and os.isatty(0) and sys.stderr.isatty()
    spec = {"interactive": interactive} | ({"cluster": _described(cluster)} if plugin.get("provideClusterInfo") else {})
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    env = os.environ | {item["name"]: str(item["value"]) for item in plugin.get("env") or ()}
    try:
        done = subprocess.run(
            [command, *map(str, plugin.get("args") or ())],
            env=env | {"KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if interactive else subprocess.PIPE,
            timeout=None if interactive else PATIENCE,
            check=False,
        )
    except OSError as error:
        hint = f"; {plugin['installHint']}" if plugin.get("installHint") else ""
        raise CleanerError(f"cannot start the credential plugin {command}: {error.strerror}{hint}") from None
    except subprocess.TimeoutExpired:
        raise CleanerError(f"the credential plugin {command} gave no answer in {PATIENCE:g}s") from None
    if done.returncode:
        said = plain((done.stderr or b"").decode(errors="replace").strip(), 500)
        raise CleanerError(f"the credential plugin {command} ended with status {done.returncode}: {said}")
    try:
        return _grant(json.loads(done.stdout)["status"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise CleanerError(f"the credential plugin {command} printed no token and no certificate") from None


def _grant(status: Obj) -> Grant:
    user = {"token": status["token"]} if status.get("token") else {}
    if not user or status.get("clientCertificateData"):
        user["client-certificate-data"] = base64.b64encode(status["clientCertificateData"].encode()).decode()
        user["client-key-data"] = base64.b64encode(status["clientKeyData"].encode()).decode()
    if (expiry := server_time(status.get("expirationTimestamp"))) is None:
        return Grant(user, inf)
    left = max(0, expiry.timestamp() - time.time())
    return Grant(user, expiry.timestamp() - min(RENEW_BEFORE, left / 4))


def _described(cluster: Obj) -> Obj:
    described = {key: value for key, value in cluster.items() if key not in ("extensions", "certificate-authority")}
    if path := cluster.get("certificate-authority"):
        described.setdefault("certificate-authority-data", base64.b64encode(Path(path).read_bytes()).decode())
    for extension in cluster.get("extensions") or ():
        if extension.get("name") == "client.authentication.k8s.io/exec":
            described["config"] = extension.get("extension")
    return described
