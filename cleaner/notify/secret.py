"""Reads a notification's settings from its Secret. Errors name the keys, and never the values."""

import re
from contextlib import suppress
from urllib.parse import quote, unquote, urlsplit

from cleaner.allowed_hosts import AllowedHosts
from cleaner.api.errors import CleanerError
from cleaner.api.text import plain
from cleaner.notify.urls import host_and_port
from cleaner.redaction import Redactor

_PRINTABLE = re.compile(r"[!-~]+")
_CUTS = re.compile(r"[\s,<>]+"), re.compile(r"[\s,<>/?&=:@#]+")  # Into a list's items; into a URL's parts.


class Settings:
    def __init__(self, secret: str, values: dict[str, str], hosts: AllowedHosts) -> None:
        self._secret, self._values, self.hosts = secret, values, hosts

    def optional(self, key: str) -> str:
        """Without the newline that `echo` and editors leave at the end."""
        return self._values.get(key, "").strip()

    def password(self, key: str) -> str:
        return self._values.get(key, "").rstrip("\r\n")

    def required(self, key: str) -> str:
        if value := self.optional(key):
            return value
        raise CleanerError(f"the Secret {self._secret} has no {key}; add it")

    def token(self, key: str) -> str:
        """A value that goes into a header or a path."""
        if _PRINTABLE.fullmatch(value := self.required(key)):
            return value
        raise self.wrong(key, "has spaces, line breaks or characters beyond ASCII; remove them")

    def bearer(self, key: str) -> dict[str, str]:
        """The header that carries the token."""
        return {"Authorization": f"Bearer {self.token(key)}"}

    def url(self, key: str, default: str = "") -> str:
        """An address that urllib may connect to."""
        if default and not self.optional(key):
            self.hosts.check(*host_and_port(default), f"the Secret {self._secret}, which has no {key},")
            return default
        value = self.token(key)
        with suppress(ValueError):
            parts = urlsplit(value)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                self.check_host(key, *host_and_port(value))
                return value
        raise self.wrong(key, "is not a URL that starts with https:// or http://")

    def check_host(self, key: str, host: str, port: int) -> None:
        self.hosts.check(host, port, self.naming(key), secret=True)

    def naming(self, key: str) -> str:
        return f"{key} in the Secret {self._secret}"

    def wrong(self, key: str, problem: str) -> CleanerError:
        return CleanerError(f"{self.naming(key)} {problem}")

    def quote(self, foreign: object) -> str:
        """Redacts text from a server or a library, which may repeat a value or any part of a URL."""
        hidden = set[str]()
        for value in filter(None, map(str.strip, self._values.values())):
            bare = re.sub("^https?://", "", value)
            pieces = [piece for cuts in _CUTS for piece in cuts.split(bare) if len(piece) > 3]
            for piece in (value, *pieces):
                hidden |= {piece, quote(piece, safe=""), unquote(piece)}
        return plain(Redactor(hidden, shortest=1, any_case=True).hide(str(foreign)), 200)
