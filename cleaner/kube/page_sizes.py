"""Sizes the pages of a list by bytes, although the API server only limits how many objects a page has.

Any page can be the large one, so every answer is read only up to `MOST_BYTES`, after decompression. A larger one is
dropped and asked for again with fewer objects, which a `continue` token allows. Lists whose pages fit are not affected.
"""

import threading
from collections.abc import Callable, Hashable

from cachetools import LRUCache

from cleaner.kube.errors import TooLarge

MOST_BYTES = 16 * 2**20
SHRINK, GROW = 8, 2
# Gets the number of objects to ask for, and the most bytes to accept.
Request = Callable[[int, int | None], bytes]


class PageSizes:
    """Remembers which lists need short pages, so that the server need not prepare a huge one each time."""

    def __init__(self) -> None:
        self._limits: LRUCache[Hashable, int] = LRUCache(1000)
        self._lock = threading.Lock()

    def read(self, which: Hashable, usual: int, request: Request) -> bytes:
        with self._lock:
            limit = min(usual, self._limits.get(which, usual))
        while True:
            try:
                # A page of one cannot be made smaller. An API that ignores the limit ends here too.
                data = request(limit, MOST_BYTES if limit > 1 else None)
                break
            except TooLarge:
                limit = max(1, limit // SHRINK)
        if limit < usual:
            # Half of the most leaves room for objects that are larger than this page's.
            fitting = limit * MOST_BYTES // 2 // max(1, len(data))
            with self._lock:
                self._limits[which] = max(1, min(fitting, limit * GROW))
        elif which in self._limits:
            with self._lock:
                self._limits.pop(which, None)
        return data
