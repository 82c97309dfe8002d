"""TLS settings and connection pools. Requests, deletes and the operator's watch all use the one context made here."""

import socket
import ssl
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from cleaner.api.errors import BadInput
from cleaner.kube.deadline import on_expiry

POOL_SIZE = 64


def tls_context(
    authority: bytes | None, *, verify: bool = True, certificate: str | None = None, key: str | None = None
) -> ssl.SSLContext:
    """Checks a server as kubectl does. `authority` is PEM; without it, the system's authorities are trusted."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Python 3.13's default context adds VERIFY_X509_STRICT. That refuses the authorities of older EKS and GKE
    # clusters, which lack key identifiers. As in Go, an authority need not be a root.
    context.verify_flags = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN
    context.hostname_checks_common_name = False
    try:
        if not verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif authority is None:
            context.load_default_certs()
        else:
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
    except (ssl.SSLError, ValueError):
        raise BadInput("its certificate authority is not a PEM certificate") from None
    try:
        if certificate:
            context.load_cert_chain(certificate, key, password="")  # Without one, OpenSSL would ask on the terminal.
    except ssl.SSLError:
        raise BadInput("its client certificate and key are not a matching pair in unencrypted PEM") from None
    return context


def proxy_address(proxy: str | None) -> str | None:
    """Adds the scheme, which a user may leave out."""
    if not proxy:
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if (scheme := urlsplit(proxy).scheme) not in ("http", "https"):
        raise BadInput(f"a {scheme} proxy is not supported; use an http or https one")
    return proxy


def new_pool(tls: ssl.SSLContext, proxy: str | None, server_name: str | None = None) -> urllib3.PoolManager:
    settings: dict[str, Any] = {"ssl_context": tls, "cert_reqs": tls.verify_mode, "maxsize": POOL_SIZE}
    if server_name:
        settings["server_hostname"] = server_name
    if not proxy:
        return breakable(urllib3.PoolManager(**settings))
    if (address := urlsplit(proxy)).username:
        login = f"{unquote(address.username)}:{unquote(address.password or '')}"
        settings["proxy_headers"] = urllib3.make_headers(proxy_basic_auth=login)
    return breakable(urllib3.ProxyManager(proxy, proxy_ssl_context=tls, **settings))


def breakable(manager: urllib3.PoolManager) -> urllib3.PoolManager:
    """Lets a `Wait` break off the requests that are made inside it."""
    manager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}
    return manager


def hang_up(line: Any) -> None:
    """Wakes the thread that waits on this socket. Closing it would not, and TLS's own shutdown is not thread-safe."""
    if line is not None:
        socket.socket.shutdown(getattr(line, "socket", line), socket.SHUT_RDWR)  # TLS inside TLS wraps its socket.


class _Connection(HTTPConnection):
    def connect(self) -> None:
        on_expiry(lambda: hang_up(self.sock))
        super().connect()

    def request(self, *arguments: Any, **more: Any) -> None:
        on_expiry(lambda: hang_up(self.sock))
        super().request(*arguments, **more)
        on_expiry(partial(hang_up, self.sock))  # An answer that ends with the connection takes the socket from us.


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls: Any = _Connection

    def _put_conn(self, conn: Any) -> None:
        on_expiry(None)  # From here on, the connection may carry another run's request.
        super()._put_conn(conn)


class _TlsPool(_Pool, urllib3.HTTPSConnectionPool):
    ConnectionCls: Any = _TlsConnection


# urllib3 puts these names into its errors, which users read.
_Connection.__name__, _TlsConnection.__name__ = "HTTPConnection", "HTTPSConnection"
_Pool.__name__, _TlsPool.__name__ = "HTTPConnectionPool", "HTTPSConnectionPool"
