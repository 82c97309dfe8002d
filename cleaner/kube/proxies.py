"""Chooses a proxy from the environment by Go's rules, which are kubectl's.

Python's rules differ: they read ALL_PROXY, prefer the lower-case variables, and do not know `*.example.com`.
"""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

_PORTS = {"http": 80, "https": 443}


def proxy_for(url: str) -> str | None:
    address = urlsplit(url)
    host, port = address.hostname or "", address.port or _PORTS.get(address.scheme)
    if _is_loopback(host) or is_exempt(host, port, _variable("NO_PROXY")):
        return None
    return _variable(f"{address.scheme.upper()}_PROXY") or None


def is_exempt(host: str, port: int | None, no_proxy: str) -> bool:
    """Whether an entry of `no_proxy` covers the host. An entry that cannot be read covers nothing."""
    return any(_covers(entry.strip(), host.lower(), port) for entry in no_proxy.lower().split(","))


def _covers(entry: str, host: str, port: int | None) -> bool:
    if entry == "*":
        return True
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    name, colon, wanted_port = entry.rpartition(":")
    if not colon:
        name, wanted_port = entry, ""
    if not name or wanted_port not in ("", str(port)):
        return False
    if _is_address(host):
        name = name.removeprefix("[").removesuffix("]")
        return _is_address(name) and ip_address(name) == ip_address(host)
    if name.startswith((".", "*.")):
        return host.endswith(name.removeprefix("*"))
    return host == name or host.endswith(f".{name}")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _is_loopback(host: str) -> bool:
    return ip_address(host).is_loopback if _is_address(host) else host == "localhost"


def _is_address(host: str) -> bool:
    with suppress(ValueError):
        ip_address(host)
        return True
    return False
