"""Watches the Cleaners with kopf.

Only kopf's event handler is used: its timers add finalizers, and its change handlers copy the spec into an annotation.
kopf stops watching when the CRD is deleted, and never looks again for a CRD that was missing at its start. So it runs
only while Cleaners can be listed, and is restarted after every outage.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any, cast

import aiohttp
import kopf

from cleaner.api import names
from cleaner.api.catalog import CLEANER, NO_CRDS
from cleaner.api.errors import CleanerError
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.source import objects
from cleaner.operator.kopf_answers import DecodedAnswer
from cleaner.operator.roster import Roster
from cleaner.policy.key import CleanerKey

PROBE_EVERY = 2.0
PATIENCE = 5.0
STARTS_WITHIN = 30.0
PRUNE_EVERY = 120.0
_PATH = f"/apis/{names.API_VERSION}/{CLEANER.plural}"
log = logging.getLogger(__name__)


class Watch:
    def __init__(self, cluster: Cluster, roster: Roster) -> None:
        self._cluster, self._roster = cluster.impatient(PATIENCE), roster
        self.trouble: str | None = "starting"
        self._watching = False
        self._said: object = None

    def serve(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if self._can_list():
                asyncio.run(self._supervise(stopping))
            stopping.wait(1)

    async def _supervise(self, stopping: threading.Event) -> None:
        self._watching, started, pruned = False, time.monotonic(), -PRUNE_EVERY
        self._roster.wake_all()  # Cleaners that are backing off can be retried now.
        stop = asyncio.Event()
        task = asyncio.create_task(self._kopf(stop))
        while not (stopping.is_set() or task.done()):
            if time.monotonic() - pruned > PRUNE_EVERY:
                pruned = time.monotonic()
                with suppress(CleanerError):
                    await asyncio.to_thread(self._roster.prune, self._living)
            await asyncio.wait([task], timeout=PROBE_EVERY)
            if not await asyncio.to_thread(self._can_list):
                break
            if not self._watching and time.monotonic() - started > STARTS_WITHIN:
                self._report("silent", "cannot watch Cleaners; check that the operator may list and watch them")
                break
        stop.set()
        try:
            await task
        except Exception as error:
            self._report("broke", f"the watch on Cleaners broke with {type(error).__name__}, and starts again")

    def _can_list(self) -> bool:
        try:
            self._cluster.connection.request("GET", _PATH, self._cluster.request_policy, query={"limit": 1})
        except ApiError as error:
            if error.code != 429:  # A 429 means that the server is reachable.
                self._report(error.code, NO_CRDS if error.code == 404 else f"cannot list Cleaners: {error}")
                return False
        return True

    def _report(self, cause: object, trouble: str) -> None:
        """Logs each cause once, however its wording varies."""
        self.trouble, self._watching = trouble, False
        if cause != self._said:
            self._said = cause
            log.warning("waiting: %s", trouble)

    def _living(self) -> list[str]:
        return [obj["metadata"]["uid"] for obj in objects(self._cluster, CLEANER, metadata_only=True)]

    async def _kopf(self, stop: asyncio.Event) -> None:
        registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
        settings.posting.enabled = False
        settings.scanning.disabled = True  # It would need the right to watch CRDs.
        settings.process.ultimate_exiting_timeout = None  # It would kill the whole process.
        settings.watching.server_timeout, settings.watching.client_timeout = 300, 330
        settings.watching.connect_timeout = 10
        settings.networking.error_backoffs = _Forever()
        sessions: list[aiohttp.ClientSession] = []

        @kopf.on.login(registry=registry)
        async def login(**_: Any) -> kopf.AiohttpSession:
            credentials = self._cluster.connection.credentials
            if sessions:  # The server has refused the last one.
                await asyncio.sleep(1)
                await asyncio.to_thread(credentials.reload)
            sessions[:] = [self._session()]
            return kopf.AiohttpSession(server=credentials.server, aiohttp_session=sessions[0])

        @kopf.on.event(names.GROUP, names.VERSION, CLEANER.plural, registry=registry)
        async def changed(event: kopf.RawEvent, **_: Any) -> None:
            manifest: Any = event["object"]
            if event["type"] == "DELETED":
                self._roster.gone(CleanerKey.of(manifest), manifest["metadata"]["uid"])
            else:
                self._roster.saw(manifest)

        try:
            await kopf.operator(
                registry=registry,
                settings=settings,
                standalone=True,
                clusterwide=True,
                stop_flag=stop,
                # Unused without peering. kopf's default looks up the user's name, which a container's UID lacks.
                identity=cast(Any, "cleaner"),
            )
        finally:
            for session in sessions:
                await session.close()

    def _session(self) -> aiohttp.ClientSession:
        """Builds the session, since kopf's own supports neither tls-server-name nor a rotated token."""
        credentials = self._cluster.connection.credentials
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=credentials.tls),
            headers={"User-Agent": "cleaner", "Accept-Encoding": credentials.accept_encoding},
            proxy=credentials.configuration.proxy,
            middlewares=[self._send],
            response_class=DecodedAnswer,
        )

    async def _send(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        connection = self._cluster.connection
        request.headers.extend(connection.credentials.headers())
        request.server_hostname = connection.credentials.configuration.tls_server_name
        response = await send(request)
        connection.observe(request.method, response.status)
        if "watch" in request.url.query and response.ok:
            if self.trouble:
                log.info("watching Cleaners")
            self._watching, self.trouble, self._said = True, None, None
        return response


class _Forever:
    """An endless list of backoffs. With a finite one, kopf gives up on the request and reconnects with no pause."""

    def __iter__(self) -> Iterator[float]:
        return repeat(1)
