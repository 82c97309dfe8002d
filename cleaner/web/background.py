"""Runs work on a thread of its own, so that a page can stop waiting for it.

Timeouts on requests cannot limit a page: it makes many requests, an answer can trickle in, and a credential plugin can
hang before any request is sent.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import TypeVar

from werkzeug.exceptions import ServiceUnavailable

T = TypeVar("T")
LONGEST_WAIT = 28.0
# Work that no page waits for any more still holds its thread, until its own requests time out.
MOST_AT_ONCE = 32


class TookTooLong(ServiceUnavailable):
    """The work goes on, so a change may still be made."""


def in_background(work: Callable[[], T]) -> "Future[T]":
    """Unlike a pool's thread, this one does not keep the process from ending."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class TimeLimit:
    def __init__(self) -> None:
        self._places = threading.BoundedSemaphore(MOST_AT_ONCE)

    def run(self, work: Callable[[], T]) -> T:
        """`work` sees the caller's request."""
        if not self._places.acquire(blocking=False):
            raise ServiceUnavailable("Too many earlier pages still wait for the API server, so this one was not begun.")
        context = copy_context()
        future = in_background(lambda: context.run(work))
        future.add_done_callback(lambda _: self._places.release())
        if not wait([future], LONGEST_WAIT).done:
            raise TookTooLong(f"The API server has not given all the answers after {LONGEST_WAIT:g} seconds.")
        return future.result()
