"""A fast path for DELETE requests, which are nearly all that a large run sends.

urllib3 and http.client spend more CPU on a request than etcd does. Here urllib3 only makes the connection. A request is
one socket write, and llhttp parses the response. docs/performance.md says what that saves.
"""

import time
from collections import deque
from collections.abc import Iterable
from urllib.parse import urlsplit

import httptools
import urllib3
from urllib3.connection import HTTPSConnection

from cleaner.kube.deadline import on_expiry
from cleaner.kube.transport import hang_up

_POOLS_OWN = ("maxsize", "block", "retries", "timeout")
_JUST_USED = 0.1  # Seconds. Asking whether a connection is still open costs a system call.


class _Answer:
    """llhttp calls these as it reads."""

    def __init__(self) -> None:
        self.parser = httptools.HttpResponseParser(self)
        self.body: list[bytes] = []
        self.retry_after = ""
        self.complete = self.reusable = self.ends_with_connection = False
        self._framed = False

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name == b"retry-after":
            self.retry_after = value.decode("latin-1").strip()
        self._framed |= name in (b"content-length", b"transfer-encoding")

    def on_headers_complete(self) -> None:
        self.ends_with_connection = not self._framed

    def on_body(self, data: bytes) -> None:
        self.body.append(data)

    def on_message_complete(self) -> None:
        self.complete, self.reusable = self.parser.get_status_code() >= 200, self.parser.should_keep_alive()


class Express:
    """Connects as `pool` would, with its certificates. Safe to share between threads."""

    def __init__(self, pool: urllib3.PoolManager, server: str) -> None:
        self._address = urlsplit(server.rstrip("/"))
        self._settings = {key: value for key, value in pool.connection_pool_kw.items() if key not in _POOLS_OWN}
        self._idle: deque[tuple[HTTPSConnection, float]] = deque()
        self.usable = self._address.scheme == "https" and not isinstance(pool, urllib3.ProxyManager)

    def delete(
        self, url: str, headers: Iterable[tuple[str, str]], body: bytes, timeout: urllib3.Timeout
    ) -> tuple[int, bytes, str]:
        """The status, the body and Retry-After. Raises OSError or urllib3's HTTPError when there is no whole answer."""
        lines = [f"DELETE {self._address.path}{url} HTTP/1.1", f"Host: {self._address.netloc}"]
        lines += [f"Content-Length: {len(body)}", *(f"{name}: {value}" for name, value in headers)]
        if not "".join(lines).isprintable():
            raise OSError("a header has a control character in it")
        connection, answer = self._connection(timeout), _Answer()
        on_expiry(lambda: hang_up(connection.sock))
        try:
            assert connection.sock is not None
            connection.sock.sendall("\r\n".join(lines).encode() + b"\r\n\r\n" + body)
            while not answer.complete:
                if data := connection.sock.recv(65536):
                    answer.parser.feed_data(data)
                elif answer.ends_with_connection:
                    break
                else:
                    raise ConnectionError("the connection closed before the answer was whole")
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            raise ConnectionError("the answer is not HTTP") from None
        finally:
            on_expiry(None)
            if answer.complete and answer.reusable:
                self._idle.append((connection, time.monotonic()))
            else:
                connection.close()
        return answer.parser.get_status_code(), b"".join(answer.body), answer.retry_after

    def _connection(self, timeout: urllib3.Timeout) -> HTTPSConnection:
        while True:
            try:
                connection, used = self._idle.pop()
            except IndexError:
                break
            if time.monotonic() - used < _JUST_USED or connection.is_connected:
                return connection
            connection.close()
        host, port = self._address.hostname or "", self._address.port
        connection = HTTPSConnection(host, port, timeout=timeout.connect_timeout, **self._settings)
        connection.connect()
        assert connection.sock is not None
        connection.sock.settimeout(timeout.read_timeout)
        return connection
