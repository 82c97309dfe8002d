"""Reads a list before its consumer asks for it, and holds the pages compressed, up to a limit."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from cleaner.api.objects import Obj

MOST_BYTES = 16 * 2**20  # Compressed.


@dataclass(frozen=True)
class Packed:
    """Each iteration gives new objects, so that no consumer can change what another gets."""

    pages: list[bytes]
    complete: bool  # If not, the list was too large, and the iterator that it came from has the rest.

    @property
    def size(self) -> int:
        return sum(map(len, self.pages))

    def __iter__(self) -> Iterator[list[Obj]]:
        return (orjson.loads(zlib.decompress(page)) for page in self.pages)


def read_ahead(pages: Iterator[list[Obj]], most_bytes: int | None = None) -> Packed:
    packed, size = [], 0
    for page in pages:
        packed.append(zlib.compress(orjson.dumps(page), 1))
        if (size := size + len(packed[-1])) > (most_bytes or MOST_BYTES):
            return Packed(packed, complete=False)
    return Packed(packed, complete=True)
