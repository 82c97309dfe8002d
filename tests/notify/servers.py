"""Servers on loopback that take the place of the services."""

import json
import ssl
import threading
import time
from dataclasses import dataclass
from email import message_from_bytes, policy
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

HANG = "hang"


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    time: float

    @property
    def json(self):
        return json.loads(self.body)


class Service(ThreadingHTTPServer):
    """Gives the `answers` in turn, each (status, body, headers) or HANG, and then `usual`."""

    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.place = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.place}"
        self.requests, self.answers, self.usual = [], [], (200, {"ok": True}, {})
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(Request(self.command, self.path, self.headers, body, time.monotonic()))
        answer = server.answers.pop(0) if server.answers else server.usual
        if answer == HANG:
            server.closing.wait()
            return
        status, content, headers = answer
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_CONNECT = do_POST

    def log_message(self, *_):
        pass


class MailServer(Controller):
    """`refusals` has, for an address, the answers to its next RCPTs."""

    def __init__(self, login=None, **more):
        self.mails, self.refusals, self.logins, self._login = [], {}, [], login
        super().__init__(self, "127.0.0.1", 0, ready_timeout=30, authenticator=self._check, **more)

    def _trigger_server(self):
        self.port = self.server.sockets[0].getsockname()[1]
        super()._trigger_server()

    def _check(self, server, session, envelope, mechanism, data):
        self.logins.append((data.login.decode(), data.password.decode()))
        return AuthResult(success=self.logins[-1] == self._login, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals.get(address):
            return self.refusals[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        envelope.message = message_from_bytes(envelope.content, policy=policy.default)
        envelope.encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.mails.append(envelope)
        return "250 OK"


def tls_context(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context
