"""The hosts that a Cleaner may lead the operator to, as `--allow-host` lists them.

Nothing here parses a URL. Each caller asks about the host and port that its own HTTP or mail client has parsed, so no
difference between two parsers can let another host through.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import NamedTuple, Self

from cleaner.api.errors import CleanerError

_NAME = re.compile(r"([a-z0-9_-]+\.)*[a-z0-9_-]+\.?")
_ENTRY = re.compile(r"(?P<wildcard>\*\.)?(?P<host>\[[^\]]*\]|[^:]*)(:(?P<port>[0-9]{1,5}))?")
_FORMS = "write it as example.com, example.com:8443, *.example.com, 10.0.0.1 or [fd00::1]:9090"


class HostNotAllowed(CleanerError):
    """An address is outside `--allow-host`, or cannot be checked against it."""


class _Entry(NamedTuple):
    host: str
    port: int | None
    wildcard: bool

    def covers(self, host: str, port: int) -> bool:
        return self.port in (None, port) and (host.endswith(f".{self.host}") if self.wildcard else host == self.host)


@dataclass(frozen=True)
class AllowedHosts:
    """With no entries, every host is allowed, unless `only_listed` is set."""

    entries: tuple[_Entry, ...] = ()
    only_listed: bool = False

    @classmethod
    def parse(cls, texts: Iterable[str]) -> Self:
        """Raises ValueError."""
        return cls(tuple(map(_entry, texts)))

    @property
    def limited(self) -> bool:
        return self.only_listed or bool(self.entries)

    def allows(self, host: str, port: int) -> bool:
        name = _canonical(host)
        return not self.limited or (name is not None and any(entry.covers(name, port) for entry in self.entries))

    def check(self, host: str, port: int, subject: str, *, secret: bool = False) -> None:
        """`subject` is what leads there. With `secret`, the host comes from a Secret, and the error omits it."""
        if not self.allows(host, port):
            shown = "a host or port that" if secret else f"{host}:{port}, which"
            fix = "use one that it lists, or ask an admin to add this one"
            raise HostNotAllowed(f"{subject} leads to {shown} the operator's --allow-host does not list; {fix}")


def _entry(text: str) -> _Entry:
    found = _ENTRY.fullmatch(f"[{text}]" if text.count(":") > 1 and "[" not in text else text)
    if not found or not (host := _canonical(found["host"])):
        raise ValueError(f"{text!r} is not a host; {_FORMS}")
    if found["wildcard"] and not re.search(r"(^|\.)[a-z][-\w]*\.?$", host):
        raise ValueError(f"{text!r} has * before an address, and * stands only for part of a name; {_FORMS}")
    if found["port"] and not 0 < int(found["port"]) < 65536:
        raise ValueError(f"{text!r} has no valid port; {_FORMS}")
    return _Entry(host, int(found["port"]) if found["port"] else None, bool(found["wildcard"]))


def _canonical(host: str) -> str | None:
    """None for anything but a plain name or address, since a resolver or a proxy might read that differently.

    A trailing dot stays. In a Pod, `prometheus.team` is a Service, and `prometheus.team.` is a host on the internet.
    """
    if not host.isascii() or "%" in host:
        return None
    with suppress(ValueError):
        return str(ip_address(host[1:-1] if host.startswith("[") and host.endswith("]") else host))
    return host.lower() if _NAME.fullmatch(host.lower()) else None
