"""Limits how often a wrong token can be tried.

A guess over the limit is refused at once and unread. Making it wait would hold one of the server's few threads.
"""

import threading
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from ipaddress import IPv6Address, IPv6Network, ip_address
from math import ceil

from cachetools import LRUCache

WINDOW = timedelta(minutes=1)
FROM_ONE_CLIENT = 10
FROM_ALL = 60
KNOWN_CLIENTS = 1000


class TooManyGuesses(Exception):
    def __init__(self, wait: timedelta) -> None:
        self.seconds = max(1, ceil(wait.total_seconds()))


class Guesses:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # Only guesses within the limits are recorded, so the limits also bound its length.
        self._wrong: deque[tuple[datetime, str]] = deque()
        # Clients that have given the right token. Guesses from other addresses do not lock them out.
        self._known: LRUCache[str, bool] = LRUCache(KNOWN_CLIENTS)

    def check(self, address: str | None, is_right: Callable[[], bool], now: datetime) -> bool:
        """Calls `is_right` unless a limit is reached. The lock keeps simultaneous guesses within the limits too."""
        client = _client(address or "")
        with self._lock:
            while self._wrong and abs(now - self._wrong[0][0]) >= WINDOW:
                self._wrong.popleft()
            own = [time for time, guesser in self._wrong if guesser == client]
            if len(own) >= FROM_ONE_CLIENT:
                raise TooManyGuesses(own[0] + WINDOW - now)
            if len(self._wrong) >= FROM_ALL and client not in self._known:
                raise TooManyGuesses(self._wrong[-FROM_ALL][0] + WINDOW - now)
            if is_right():
                self._known[client] = True
                return True
            self._wrong.append((now, client))
            return False


def _client(address: str) -> str:
    """One IPv6 host can use a whole /64."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
    return address
