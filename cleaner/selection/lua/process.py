"""Manages the Lua worker process. One serves a whole run. It starts when first needed, and again after it is killed."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Generator, Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, cast

import orjson

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.kube.deadline import Deadline, Wait
from cleaner.kube.errors import ApiError
from cleaner.selection.rule import Reading

_FOLDER = Path(__file__).parent
_SOURCES = ("library.lua", "results.lua", "call.lua")  # Each is given those before it.
# Python itself may need these to start. Nothing else of our environment reaches the worker.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


class Worker:
    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    @staticmethod
    def of(reading: Reading) -> "Worker":
        fresh = Worker(reading.deadline)
        worker: Worker = reading.shared.setdefault("lua", fresh)
        if worker is fresh:
            reading.cleanup.callback(worker.stop)
        return worker

    def ask(self, request: Obj, inputs: Iterable[bytes], calls: int, longest: int | None = None) -> Generator[Obj]:
        """An answer for each call. If the worker dies, the last one has its exit status as `ended`.

        An answer of more than `longest` bytes is not read. It is the last one, and has only `unread`.
        """
        self._deadline.check()
        with self._lock, Wait(self._deadline) as wait:
            child = self._child = self._child or _start()
            wait.on_expiry(child.kill)
            requests, answers = cast(IO[bytes], child.stdin), cast(IO[bytes], child.stdout)
            try:
                with suppress(BrokenPipeError):
                    requests.write(json.dumps(request, ensure_ascii=False).encode() + b"\n")
                    requests.writelines(line + b"\n" for line in inputs)
                    requests.flush()
                while calls:
                    line = answers.readline(longest or -1)
                    if len(line) == longest and not line.endswith(b"\n"):
                        yield {"unread": True}
                        return
                    if not line.endswith(b"\n"):
                        if wait.expired:
                            raise ApiError(0, f"{self._deadline} while a script was running")
                        yield {"ended": child.wait()}
                        return
                    calls -= 1
                    yield orjson.loads(line.decode(errors="replace"))
            finally:
                # Unread answers would be mistaken for answers to the next request.
                if calls or wait.expired:
                    self.stop()

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()
            with suppress(BrokenPipeError), child:
                pass
            child.wait()


def _start() -> subprocess.Popen[bytes]:
    lupa = find_spec("lupa")
    if lupa is None or lupa.origin is None:
        raise CleanerError("Lua scripts need the Python package lupa; install it")
    paths = _FOLDER / "worker.py", Path(lupa.origin).parent.parent, *(_FOLDER / name for name in _SOURCES)
    try:
        return subprocess.Popen(
            [sys.executable, "-ISB", *paths],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A traceback could quote a Secret.
            env={"TZ": "UTC0"} | {name: os.environ[name] for name in _INHERITED if name in os.environ},
            bufsize=1 << 16,
            start_new_session=True,
        )
    except OSError as error:
        raise CleanerError(f"cannot start the process that runs Lua: {error}") from None
