"""Bounds how long a run waits.

A socket's own timeout starts again with each byte, so it never ends an answer that drips. Here one thread looks at all
waits a few times a second, and breaks off those whose time is up.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from datetime import timedelta
from math import inf
from typing import Self, TypeVar

from cleaner.api.errors import CleanerError
from cleaner.api.times import format_duration
from cleaner.kube.errors import ApiError

T = TypeVar("T")
LOOK_EVERY = 0.2
_UNNAMED = "the time limit"


class TimedOut(CleanerError):
    """The work as a whole took too long. Trying it again at once would only take as long."""


class TooSlow(CleanerError):
    """One answer took longer than its own limit, although the work as a whole has time left."""

    transient = True


class Deadline:
    """Once it has `passed`, no object is acted on. Waits end then too, unless a stage has asked for `overtime`."""

    def __init__(self, seconds: float = inf, name: str = _UNNAMED) -> None:
        self.restart(seconds, name)

    def restart(self, seconds: float, name: str = _UNNAMED) -> None:
        self._name, self._started = name, time.monotonic()
        self.set_length(seconds)

    def set_length(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = self._cutoff = self._started + seconds

    def overtime(self, seconds: float) -> None:
        """Lets waits go on for this long after the deadline, or from now if that has passed."""
        self._cutoff = max(self._end, time.monotonic()) + seconds

    def keep_open(self, seconds: float) -> None:
        """Lets waits go on for at least this long from now."""
        self._cutoff = max(self._cutoff, time.monotonic() + seconds)

    @property
    def remaining(self) -> float:
        """Seconds until it passes."""
        return self._end - time.monotonic()

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end

    @property
    def left(self) -> float:
        """Seconds until waits end. It is negative afterwards."""
        return self._cutoff - time.monotonic()

    def __str__(self) -> str:
        length = format_duration(timedelta(seconds=self._seconds)) if self._seconds < inf else "none"
        return f"{self._name} of {length} ran out"

    def check(self) -> None:
        """Raises as a request with no answer does, so that no caller takes what it has read so far for the whole."""
        if time.monotonic() >= self._cutoff:
            raise ApiError(0, str(self))

    @contextmanager
    def blamed(self, advice: str) -> Iterator[None]:
        """Turns a failure that it has caused into TimedOut."""
        try:
            yield
        except CleanerError as error:
            if not (self.passed and error.transient):
                raise
            raise TimedOut(f"{error if str(self) in str(error) else f'{self}: {error}'}; {advice}") from None

    def wait_for(self, work: Callable[[], T]) -> T:
        """For work that cannot be broken off. It runs in a thread, which is left behind when the time is up."""
        self.check()
        done = Future[T]()

        def run() -> None:
            try:
                done.set_result(work())
            except BaseException as error:
                done.set_exception(error)

        threading.Thread(target=run, name="bounded", daemon=True).start()
        while not wait([done], LOOK_EVERY).done:
            self.check()
        return done.result()


class Wait:
    """Surrounds one wait, which ends with the deadline or after `seconds`. `on_expiry` says how to end it."""

    def __init__(self, deadline: Deadline | None, seconds: float = inf) -> None:
        self._deadline, self._end = deadline, time.monotonic() + seconds
        self._lock = threading.Lock()
        self._break_off: Callable[[], None] | None = None
        self.expired = False

    def __enter__(self) -> Self:
        self._outer, _current.wait = _current.wait, self
        _watchdog.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _watchdog.waits.discard(self)
        _current.wait = self._outer
        if self._break_off:
            self.on_expiry(None)

    def on_expiry(self, break_off: Callable[[], None] | None) -> None:
        with self._lock:
            self._break_off = break_off

    def end_if_late(self) -> None:
        if time.monotonic() >= self._end or (self._deadline and self._deadline.left <= 0):
            with self._lock, suppress(OSError):
                if self._break_off:
                    self.expired = True
                    self._break_off()


def on_expiry(break_off: Callable[[], None] | None) -> None:
    """Tells this thread's Wait, if it is in one. None says that there is no longer anything to break off."""
    if _current.wait:
        _current.wait.on_expiry(break_off)


class _Current(threading.local):
    wait: Wait | None = None


class _Watchdog:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.waits: set[Wait] = set()
        self._running, self._starting = False, threading.Lock()

    def add(self, one: Wait) -> None:
        self.waits.add(one)
        if not self._running:
            with self._starting:
                if not self._running:
                    threading.Thread(target=self._serve, name="deadlines", daemon=True).start()
                    self._running = True

    def _serve(self) -> None:
        while True:
            time.sleep(LOOK_EVERY)
            for one in self.waits.copy():
                one.end_if_late()


_current, _watchdog = _Current(), _Watchdog()
os.register_at_fork(after_in_child=_watchdog.reset)  # A child has none of our threads.
