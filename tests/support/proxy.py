"""A proxy on loopback in front of the real API server. It logs every exchange, and injects faults where told to.

A fault is a function that gets the Exchange, may pass it on, and returns the Answer for the client. Returning None
closes the connection.
"""

import itertools
import json
import re
import socket
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import urllib3

from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.sandbox.processes import wait_for

_PASSED_ON = ("accept", "authorization", "content-type", "impersonate-user", "user-agent")


@dataclass(frozen=True)
class Answer:
    code: int
    body: bytes
    headers: dict = field(default_factory=lambda: {"Content-Type": "application/json"})
    sent_bytes: int | None = None  # The connection is closed after this many bytes.
    drips: bool = False  # A space is sent every few hundredths of a second, and the answer never ends.


class Exchange:
    """`arrived` and `answered` are ticks of one counter. `real` is the API server's answer, if it was asked."""

    def __init__(self, proxy, method, target, headers, body):
        self._proxy, self.method, self.target, self.headers, self.body = proxy, method, target, headers, body
        self.arrived, self.answered, self.real = next(proxy.ticks), None, None

    def __repr__(self):
        return f"{self.method} {unquote(self.target)}"

    @cached_property
    def json(self):
        return json.loads(self.body)

    @property
    def succeeded(self):
        return self.real is not None and self.real.code < 300

    def open(self, **more):
        url, upstream = self._proxy.plane.server + self.target, self._proxy.upstream
        return upstream.urlopen(self.method, url, body=self.body or None, headers=self.headers, retries=False, **more)

    def pass_on(self):
        with suppress(urllib3.exceptions.HTTPError):
            answer = self.open()
            headers = {key: answer.headers[key] for key in ("Content-Type", "Retry-After") if key in answer.headers}
            self.answered, self.real = next(self._proxy.ticks), Answer(answer.status, answer.data, headers)
        return self.real


@dataclass
class Rule:
    pattern: str
    fault: object
    times: float
    skip: int
    hits: int = 0

    def takes(self, exchange):
        if self.hits >= self.times or not re.search(self.pattern, repr(exchange)):
            return False
        self.skip -= 1
        self.hits += self.skip < 0
        return self.skip < 0


class Proxy:
    """Use it in a `with` block. `kubeconfig` and `cluster` go through it."""

    def __init__(self, plane, folder):
        self.plane, self.ticks = plane, itertools.count()
        self.log, self.rules, self.errors = [], [], []
        self.observers = []  # Each is called with every Exchange as it arrives.
        self._lock, self._busy, self._lines = threading.Lock(), set(), set()
        self.upstream = urllib3.PoolManager(maxsize=64, ca_certs=str(plane.folder / "ca.pem"))
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(plane.certificate)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        address = f"https://127.0.0.1:{self._server.server_port}"
        self.kubeconfig = plane.write_kubeconfig(folder / f"proxy-{self._server.server_port}.yaml", server=address)
        self.cluster = connect(Target(str(self.kubeconfig)))

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        for line in list(self._lines):
            with suppress(OSError):
                socket.socket.shutdown(line, socket.SHUT_RDWR)
        self.upstream.clear()
        if self.errors:
            raise self.errors[0]

    def on(self, pattern, fault, *, times=1, skip=0):
        """`pattern` is searched in text such as "DELETE /api/v1/...?query". The first rule that fits wins."""
        self.rules.append(rule := Rule(pattern, fault, times, skip))
        return rule

    def seen(self, pattern):
        return [exchange for exchange in self.log if re.search(pattern, repr(exchange))]

    def settle(self):
        """Waits for requests that outlive their sender."""
        wait_for(lambda: not self._busy, "the requests under way")

    def answer(self, exchange):
        with self._lock:
            self.log.append(exchange)
            self._busy.add(exchange)
            fault = next((rule.fault for rule in self.rules if rule.takes(exchange)), Exchange.pass_on)
        try:
            for observer in self.observers:
                observer(exchange)
            return fault(exchange)
        except Exception as error:
            self.errors.append(error)
        finally:
            self._busy.discard(exchange)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def finish_request(self, request, address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError, urllib3.exceptions.HTTPError), self.proxy.tls.wrap_socket(request, True) as line:
            self.proxy._lines.add(line)
            super().finish_request(line, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def relay(self):
        length = int(self.headers.get("Content-Length", 0))
        headers = {key: value for key, value in self.headers.items() if key.lower() in _PASSED_ON}
        exchange = Exchange(self.server.proxy, self.command, self.path, headers, self.rfile.read(length))
        self.close_connection = True
        if len(exchange.body) < length:
            return
        if "watch=true" in self.path:
            self._stream(exchange.open(preload_content=False))
        elif (answer := self.server.proxy.answer(exchange)) and answer.drips:
            self._begin(answer.code, answer.headers | {"Content-Length": 10**9})
            while True:
                self.wfile.write(b" ")
                time.sleep(0.03)
        elif answer:
            self._begin(answer.code, answer.headers | {"Content-Length": len(answer.body)})
            self.wfile.write(answer.body[: answer.sent_bytes])
            self.close_connection = answer.sent_bytes is not None

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def _begin(self, code, headers):
        self.send_response(code)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def _stream(self, answer):
        with answer:
            self._begin(answer.status, {"Content-Type": "application/json", "Connection": "close"})
            for chunk in answer.stream(None):
                self.wfile.write(chunk)


def reply(code, body, **headers):
    """Answers in the server's place. `body` is bytes, or a value to send as JSON."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return lambda exchange: Answer(code, data, {name.replace("_", "-"): value for name, value in headers.items()})


def refuse(code, **headers):
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": f"injected {code}"}
    return reply(code, status, **headers)


def cut(exchange):
    """The request never reaches the server."""


def drip(exchange):
    """The server handles the request, and the answer never ends."""
    return replace(exchange.pass_on(), drips=True)


def lose_answer(exchange):
    exchange.pass_on()


def cut_halfway(exchange):
    answer = exchange.pass_on()
    return replace(answer, sent_bytes=len(answer.body) // 2)


def garble(exchange):
    """Half of the answer, sent as if it were whole."""
    answer = exchange.pass_on()
    return replace(answer, body=answer.body[: len(answer.body) // 2])


def before(action, then=Exchange.pass_on):
    """Holds the request while `action` runs."""

    def fault(exchange):
        action()
        return then(exchange)

    return fault


def after(action, then=lambda exchange: exchange.real):
    """Passes the request on, and holds its answer while `action` runs."""

    def fault(exchange):
        exchange.pass_on()
        action()
        return then(exchange)

    return fault
