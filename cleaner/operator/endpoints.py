"""Serves /metrics, /healthz and /readyz."""

import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest

from cleaner.api.errors import CleanerError

Address = tuple[str, int]
Probe = Callable[[], str | None]  # Gives what is wrong, if anything.
_METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def serve_endpoints(address: Address, registry: CollectorRegistry, probes: Mapping[str, Probe]) -> ThreadingTCPServer:
    """Serves from its own threads, so that it answers even when the rest of the operator is stuck."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, generate_latest(registry), _METRICS_TYPE)
            elif path in probes:
                trouble = probes[path]()
                self._answer(503 if trouble else 200, f"{trouble or 'ok'}\n".encode())
            else:
                self._answer(404, b"try /metrics, /healthz or /readyz\n")

        def _answer(self, code: int, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
            self.send_response(code)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def handle(self) -> None:
            with suppress(OSError):  # A scraper that hung up.
                super().handle()

        def log_message(self, format: str, *args: Any) -> None:
            """Probes would drown the log."""

    class Server(ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        allow_reuse_address = daemon_threads = True
        request_queue_size = 64

    try:
        server = Server(address, Handler)
    except OSError as error:
        raise CleanerError(f"--metrics-address: cannot listen on {address[0]}:{address[1]}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, name="endpoints", daemon=True).start()
    return server
