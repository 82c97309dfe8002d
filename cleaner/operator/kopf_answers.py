"""Passes what kopf reads through our own decoder. kopf's recurses, so one deeply nested Cleaner would end the watch."""

from collections.abc import AsyncIterator
from typing import Any, Self, cast

import aiohttp
import orjson

from cleaner.kube.decoding import decode


class DecodedAnswer(aiohttp.ClientResponse):
    async def start(self, connection: aiohttp.connector.Connection) -> Self:
        await super().start(connection)
        if "watch" in self.url.query and self.ok:
            self.content = cast(aiohttp.StreamReader, _Events(self.content))
        return self

    async def json(self, **more: Any) -> Any:
        return decode(await self.read(), above=2) if self.ok else await super().json(**more)


class _Events:
    """Stands in for the stream of a watch, which has one event on each line."""

    def __init__(self, stream: aiohttp.StreamReader) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        unfinished = b""
        async for chunk in self._stream.iter_chunked(size):
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            for line in filter(None, lines):
                yield orjson.dumps(decode(line, above=1)) + b"\n"
