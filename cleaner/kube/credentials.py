"""Finds the cluster as kubectl does, and keeps its credentials fresh."""

import logging
import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kubernetes import config
from kubernetes.client import Configuration

from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Obj
from cleaner.kube.exec_plugin import Grant, run_plugin
from cleaner.kube.express import Express
from cleaner.kube.kubeconfig import Context, read_context
from cleaner.kube.oidc import oidc_grant
from cleaner.kube.proxies import proxy_for
from cleaner.kube.transport import new_pool, proxy_address, tls_context

READ_AGAIN_AFTER = 60.0
SOONEST_AGAIN = 1.0
WAITS_FOR_RENEWAL = 2.0
POD_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Target:
    """Which cluster to use, as given by --kubeconfig and --context."""

    kubeconfig: str | None = None
    context: str | None = None


class Credentials:
    """The credentials for one cluster.

    The context is chosen once, so `kubectl config use-context` cannot move a run.
    """

    def __init__(self, target: Target) -> None:
        # `Path.home` raises for a user with no HOME and no passwd entry, and this does not.
        default = Path(os.path.expanduser("~/.kube/config"))  # noqa: PTH111
        named = target.kubeconfig or os.environ.get("KUBECONFIG")
        self._in_pod = not (named or target.context or default.exists()) and "KUBERNETES_SERVICE_HOST" in os.environ
        self._files, self._context = named or str(default), target.context
        self._lock = threading.Lock()
        self._grant: Grant | None = None
        self._transport: object = None
        self._trouble = self.server = ""
        self._read_at = self._stale_at = 0.0
        try:
            self._load()
        except BadInput as error:
            source = "the Pod's ServiceAccount" if self._in_pod else self._files
            raise BadInput(f"cannot use {source}: {error}; check --kubeconfig, --context and KUBECONFIG") from None

    def headers(self, *, impersonating: bool = False) -> list[tuple[str, str]]:
        """Returns the authentication headers. A request's own impersonation replaces the kubeconfig's `as`."""
        return self._authorization if impersonating else self._authorization + self._impersonation

    def refresh(self) -> None:
        """Picks up a rotated file, and renews a token that is about to expire."""
        if time.time() >= self._stale_at:
            self._again(refused=False)

    def reload(self) -> None:
        """Call this when the server rejects the current credentials."""
        self._again(refused=True)

    def _again(self, *, refused: bool) -> None:
        asked = time.monotonic()
        # A slow plugin or issuer holds up only those whose credentials the server has refused.
        if not self._lock.acquire(timeout=-1 if refused else WAITS_FOR_RENEWAL):
            return
        try:
            if self._read_at > asked:
                return  # Another thread has just done it.
            if refused:
                self._grant = None
            try:
                self._load()
                self._trouble = ""
            except CleanerError as error:
                self._stale_at = time.time() + 5 * SOONEST_AGAIN
                if str(error) != self._trouble:
                    log.warning("cannot renew the credentials, so the old ones stay in use: %s", error)
                self._trouble = str(error)
            self._read_at = time.monotonic()
        finally:
            self._lock.release()

    def _load(self) -> None:
        try:
            context = _pod_context() if self._in_pod else read_context(self._files, self._context)
            configuration = _configuration(context.cluster, self._user(context))
            if self.server not in ("", configuration.host):
                raise BadInput(f"context {context.name} now names another server; start again to use that")
            impersonation = _impersonation(context.user)
            self._connect(configuration)
        except OSError as error:
            raise BadInput(f"{error.filename}: {error.strerror}") from None
        except config.ConfigException as error:
            raise BadInput(str(error)) from None
        except CleanerError:
            raise
        except Exception:
            # The message could quote a token.
            raise BadInput("it is not a valid kubeconfig") from None
        self._context, self.namespace = context.name, context.namespace
        token = configuration.api_key.get("BearerToken")
        self._authorization = [("Authorization", str(token))] if token else []
        self._impersonation = impersonation
        self.accept_encoding = "identity" if context.cluster.get("disable-compression") else "gzip"
        now = time.time()
        self._stale_at = now + READ_AGAIN_AFTER
        if self._grant:
            self._stale_at = min(self._stale_at, max(self._grant.renew_at, now + SOONEST_AGAIN))

    def _user(self, context: Context) -> Obj:
        """Returns the kubeconfig's user, with the current token from its token file, OIDC issuer or plugin."""
        user = {key: value for key, value in context.user.items() if key not in ("exec", "tokenFile")}
        oidc = user.get("auth-provider", {}).get("name") == "oidc" and user.pop("auth-provider")
        if "tokenFile" in context.user:
            user["token"] = Path(context.user["tokenFile"]).read_text()
            if not user["token"].strip():
                raise BadInput(f"{context.user['tokenFile']} is empty")
        elif oidc and "token" not in user:
            self._grant = oidc_grant(context)
            user |= self._grant.user
        elif "exec" in context.user and not _has_login(user):
            if self._grant is None or time.time() >= self._grant.renew_at:
                self._grant = run_plugin(context.user["exec"], context.cluster)
            user |= self._grant.user
        if "token" in user:
            user["token"] = user["token"].strip()
            if not user["token"].isprintable():
                raise BadInput("the token has a line break or a control character in it")
        return user

    def _connect(self, configuration: Any) -> None:
        """Connections are kept unless a certificate or the way to the server has changed."""
        files = (configuration.ssl_ca_cert, configuration.cert_file, configuration.key_file)
        authority, *client = (Path(file).read_bytes() if file else None for file in files)
        transport = (configuration.proxy, configuration.tls_server_name, configuration.verify_ssl, authority, *client)
        if transport != self._transport:
            self.tls = tls_context(authority, verify=configuration.verify_ssl, certificate=files[1], key=files[2])
            self.pool = new_pool(self.tls, configuration.proxy, configuration.tls_server_name)
            self.express = Express(self.pool, configuration.host)
            self.configuration, self.server, self._transport = configuration, configuration.host, transport


def _configuration(cluster: Obj, user: Obj) -> Any:
    if not str(cluster.get("server")).startswith(("https://", "http://")):
        raise BadInput("its cluster needs a server that starts with https://")
    single = {
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": user}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
    }
    configuration: Any = Configuration()
    config.load_kube_config_from_dict(single, "it", configuration, persist_config=False)
    configuration.proxy = proxy_address(cluster.get("proxy-url") or proxy_for(configuration.host))
    return configuration


def _has_login(user: Obj) -> bool:
    """kubectl runs no plugin for a user who has a token, a name and password, or a certificate with its key."""
    certified = all(field in user or f"{field}-data" in user for field in ("client-certificate", "client-key"))
    return certified or "token" in user or "username" in user


def _impersonation(user: Obj) -> list[tuple[str, str]]:
    """Returns the headers for the kubeconfig's `as` fields. Ignoring them would act with more rights than intended."""
    headers = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    headers = [(name, value) for name, value in headers if value]
    for key, values in (user.get("as-user-extra") or {}).items():
        if not isinstance(values, list):
            raise BadInput(f"as-user-extra: {key} must be a list")
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return [(name, str(value)) for name, value in headers]


def _pod_context() -> Context:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = {"server": server, "certificate-authority": str(POD_ACCOUNT / "ca.crt")}
    return Context("in-cluster", pod_namespace() or "default", cluster, {"tokenFile": str(POD_ACCOUNT / "token")})


def pod_namespace() -> str | None:
    file = POD_ACCOUNT / "namespace"
    return file.read_text().strip() if file.exists() else None
