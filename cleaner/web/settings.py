"""The dashboard's settings: how it is reached, and whether it may make changes."""

from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from cleaner.api.errors import BadInput

TOKEN_VARIABLE = "CLEANER_DASHBOARD_TOKEN"


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    allow_changes: bool = False
    allowed_hosts: tuple[str, ...] = ()
    token: str | None = field(default=None, repr=False)
    operator_namespace: str | None = None

    def __post_init__(self) -> None:
        if not self.host.strip():
            raise BadInput("--host is blank; give an address such as 127.0.0.1")
        if not self.token and not _is_loopback(self.host):
            raise BadInput(
                f"--host {self.host} is not a loopback address, so the dashboard needs a token; "
                f"set {TOKEN_VARIABLE} to a long random text"
            )
        for name in self.allowed_hosts:
            if "*" in name or not _host_name(name):
                raise BadInput(f"--allow-host: {name!r} is not a host name; give one such as cleaner.example.com")

    def answers_to(self, host_header: str) -> bool:
        """Accepts only known host names, to prevent DNS rebinding. An IP address cannot be rebound."""
        name = _host_name(host_header)
        if not name:
            return False
        known = name == self.host.lower() or name in map(_host_name, self.allowed_hosts)
        return known or _is_loopback(name) or (not _is_loopback(self.host) and _address(name) is not None)


def _host_name(text: str) -> str | None:
    try:
        parts = urlsplit(f"//{text}")
    except ValueError:
        return None
    return parts.hostname if parts.netloc == text and "@" not in text else None


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"
