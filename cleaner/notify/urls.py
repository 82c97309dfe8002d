"""Reads a notification's URL as urllib does when it connects."""

from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit
from urllib.request import Request


class _TlsAddress(HTTPConnection):
    """Parses as HTTPSConnection does, without loading any certificates."""

    default_port = 443


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def host_and_port(url: str) -> tuple[str, int]:
    """Makes no connection. Raises ValueError."""
    request = Request(without_login(url))
    try:
        connection = (_TlsAddress if request.type == "https" else HTTPConnection)(request.host)
    except HTTPException:
        raise ValueError("not an address") from None
    return connection.host, connection.port
