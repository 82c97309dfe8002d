"""TLS settings and connection pools. Requests, deletes and the operator's watch all use the one context made here."""

import ssl
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3

from cleaner.api.errors import BadInput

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
        return urllib3.PoolManager(**settings)
    if (address := urlsplit(proxy)).username:
        login = f"{unquote(address.username)}:{unquote(address.password or '')}"
        settings["proxy_headers"] = urllib3.make_headers(proxy_basic_auth=login)
    return urllib3.ProxyManager(proxy, proxy_ssl_context=tls, **settings)
