"""Stands between one worker and the API server. It injects faults and kills, and keeps nothing.

It writes into each request's User-Agent which run sent it and when, so that the audit log has that too.
"""

import asyncio
import socket
import ssl
import time
from collections import deque
from dataclasses import dataclass, field
from random import Random
from urllib.parse import urlencode

import orjson
from aiohttp import web

from tests.soak.checker.backups import preserve
from tests.soak.checker.record import TAG

FAULTS = ("500", "503", "429", "410", "cut", "lost answer", "half an answer", "late request", "late answer")
_LOST = ("lost answer", "half an answer")


@dataclass
class Script:
    """What befalls one run.

    `fault_rate` is the chance of a fault for a write. A read has a fifth of it. Every list of `unlistable` fails.
    The worker is killed at its write number `kill_at`. `on_request` is called for every request. `on_report` is awaited
    with the first Report before the server gets it, and gives the seconds for which to hold back the answer.
    """

    tag: dict
    random: Random
    fault_rate: float = 0
    unlistable: str | None = None
    kill_at: int | None = None
    on_request: object = None
    on_report: object = None
    writes: int = 0
    first_tried: dict = field(default_factory=dict)


class Lag:
    """How late this process's timers were in the last few seconds. A request may have waited as long to be noticed."""

    def __init__(self):
        self._late, self._due = deque([0.0], maxlen=40), time.monotonic()

    async def measure(self):
        while True:
            self._due = time.monotonic() + 0.05
            await asyncio.sleep(0.05)
            self._late.append(time.monotonic() - self._due)

    def __float__(self):
        return max(*self._late, time.monotonic() - self._due)


class Proxy:
    def __init__(self, plane, session, lag, counts):
        self._plane, self._session, self._lag, self._counts = plane, session, lag, counts
        self._busy, self.errors = 0, []
        self.script = self.kill = None

    async def __aenter__(self):
        tls, listener = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), socket.create_server(("127.0.0.1", 0))
        tls.load_cert_chain(self._plane.certificate)
        self.address = f"https://127.0.0.1:{listener.getsockname()[1]}"
        self._runner = web.ServerRunner(web.Server(self._handle, access_log=None), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, ssl_context=tls).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def end(self, how):
        """Waits for requests that outlived their sender, and then notes in the audit log how the run ended."""
        script, self.script = self.script, None
        while self._busy:
            await asyncio.sleep(0.02)
        if self.errors:
            raise self.errors[0]
        await self._forward("GET", "/version", {}, None, script.tag | {"end": how})

    async def _handle(self, request):
        script, sent = self.script, time.time()
        self._busy += 1
        try:
            body = await request.read()
        except ConnectionError:
            script = None
        try:
            return await self._answer(script, request, body, sent) if script else _cut(request)
        except Exception as error:
            self.errors.append(error)
            return _cut(request)
        finally:
            self._busy -= 1

    async def _answer(self, script, request, body, sent):
        random, writing, key = script.random, request.method != "GET", (request.method, request.raw_path)
        own = "/apps.projectsveltos.io/" in request.path or request.path.endswith("/selfsubjectreviews")
        script.on_request()
        script.writes += writing
        kill = writing and script.writes == script.kill_at
        if kill and random.random() < 0.3:
            self.kill()
            return _cut(request)

        fault = self._fault(script, request)
        # A reading lasts from its first attempt. Each attempt at a delete has to be checked anew.
        if own or not writing:
            sent = script.first_tried.pop(key, sent)
            if fault and not fault.startswith("late"):
                script.first_tried[key] = sent
        if fault == "cut":
            return _cut(request)
        if fault and fault.isdigit():
            status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": int(fault), "message": fault}
            return web.json_response(status, status=int(fault), headers={"Retry-After": "1"} if fault == "429" else {})
        if writing and not own:
            preserve(self._plane.folder / "backups", script.tag["cleaner"])
        if fault == "late request":
            await asyncio.sleep(random.uniform(0.1, 1.5))
        held = random.uniform(0.1, 1.5) if fault == "late answer" else 0
        if script.on_report and request.method in ("POST", "PUT") and "/reports" in request.path:
            report = orjson.loads(body)
            if report["metadata"]["name"] == script.tag["cleaner"]:
                on_report, script.on_report = script.on_report, None
                held += await on_report(report)

        tag = script.tag | {"sent": f"{sent:.4f}", "held": f"{held:.3f}", "lag": f"{float(self._lag):.3f}"}
        headers = {name: request.headers[name] for name in ("Accept", "Content-Type") if name in request.headers}
        tag |= {"fault": fault} if fault in _LOST else {}
        answer, data = await self._forward(request.method, request.raw_path, headers, body or None, tag)
        if writing and answer.ok and not own and "/events" not in request.path and "dryRun" not in request.query:
            self._counts["proxy"]["acts"] += 1
        if kill:
            self.kill()
        if held:
            await asyncio.sleep(held)
        if fault == "half an answer" and request.transport:
            head = f"HTTP/1.1 {answer.status} {answer.reason}\r\nContent-Length: {len(data)}\r\n\r\n"
            request.transport.write(head.encode() + data[: len(data) // 2])
        if kill or fault in _LOST:
            return _cut(request)
        passed = {name: answer.headers[name] for name in ("Content-Type", "Retry-After") if name in answer.headers}
        return web.Response(status=answer.status, body=data, headers=passed)

    def _fault(self, script, request):
        reading = request.method == "GET"
        if reading and request.path.endswith(f"/{script.unlistable}"):
            self._counts["faults"]["a kind cannot be listed"] += 1
            return "503"
        if script.random.random() >= script.fault_rate / (5 if reading else 1):
            return None
        fault = script.random.choice(FAULTS)
        if fault == "410" and "limit" not in request.query:
            return None
        self._counts["faults"][fault] += 1
        return fault

    async def _forward(self, method, target, headers, body, tag):
        url, headers = self._plane.server + target, headers | {"User-Agent": TAG + urlencode(tag)}
        async with self._session.request(method, url, headers=headers, data=body) as answer:
            return answer, await answer.read()


def _cut(request):
    if request.transport:
        request.transport.abort()
    return web.Response()
