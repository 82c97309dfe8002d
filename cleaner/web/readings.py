"""Keeps a reader on the Report that they began with, through its pages and filters and on to Approve.

Otherwise a run between two pages would add entries to a page already read, or move them there.
"""

import threading
from dataclasses import dataclass
from typing import Literal

from cachetools import TTLCache

from cleaner.installed import Listed
from cleaner.review import NotApproved, Receipt, review_of
from cleaner.web.rows import Loaded

HELD_FOR = 3600.0
MOST_ENTRIES = 50_000
_OVERHEAD = 50  # What a Report costs beyond its entries, counted in entries.


@dataclass(frozen=True)
class Reading:
    loaded: Loaded | None
    pin: str = ""  # Names the Report in the page's links.
    receipt: Receipt | None = None  # None if this Report cannot be approved.
    # Lost: the Report that was being read is not held here, and `loaded` is the newest.
    state: Literal["Newest", "Earlier", "Lost"] = "Newest"


class Readings:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: TTLCache[tuple[str, str], Reading] = TTLCache(MOST_ENTRIES, HELD_FOR, getsizeof=_size)

    def open(self, listed: Listed, newest: Loaded | None, pin: str) -> Reading:
        if newest is None:
            return Reading(None)
        uid, generation = (listed.manifest["metadata"][field] for field in ("uid", "generation"))
        with self._lock:
            if pin in ("", newest.version):
                reading = self._held.get((uid, newest.version))
                receipt = reading.receipt if reading and reading.loaded is newest else None
                if not (reading and receipt and receipt.generation == generation):
                    reading = Reading(newest, newest.version, _receipt(listed, newest))
                self._held[uid, reading.pin] = reading
                return reading
            if (held := self._held.get((uid, pin))) is None:
                return Reading(newest, pin, state="Lost")
            self._held[uid, pin] = held
            return Reading(held.loaded, pin, held.receipt, "Earlier")


def _receipt(listed: Listed, loaded: Loaded) -> Receipt | None:
    try:
        return review_of(listed.cleaner, loaded.report).receipt if listed.cleaner else None
    except NotApproved:
        return None


def _size(reading: Reading) -> int:
    return min(MOST_ENTRIES, _OVERHEAD + len(reading.loaded.rows if reading.loaded else ()))
