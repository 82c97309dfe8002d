"""The process in which scripts run. Only killing a process can stop Lua in the middle of a string pattern.

It is started by its path and imports nothing of ours, so that it starts quickly. A request is a line of JSON and then
one line for each input, and each call is answered with one line. Text is read and written as Latin-1, so that bytes
pass through Lua unchanged, whether or not they are UTF-8.
"""

import _thread
import json
import os
import resource
import select
import signal
import sys
from typing import Any

BYTES = "latin-1"
# What the kernel allows beyond the script's time, in which Lua can stop itself and name the line.
GRACE_SECONDS = 1.0
RESULT_SECONDS = 30.0


class Interpreter:
    def __init__(self, dialect: str, sources: list[str]) -> None:
        self._module = __import__(f"lupa.{dialect}", fromlist=["LuaRuntime"])
        self._lua = self._module.LuaRuntime(
            encoding=BYTES, register_eval=False, register_builtins=False, overflow_handler=float, max_memory=0
        )
        parts: list[Any] = []
        for source in sources:
            parts.append(self._lua.execute(source, *parts, name="=sandbox"))
        api = parts[-1]
        self._prepare, self._shaped, self._start, self._finish = api.prepare, api.shaped, api.start, api.finish

    def serve(self, request: dict[str, Any]) -> None:
        self._prepare(self._lua.table_from(request, recursive=True))
        lines = (sys.stdin.buffer.readline() for _ in range(request["count"]))
        if request["field"] == "aggregatedSelection":
            signal.setitimer(signal.ITIMER_PROF, request["seconds"] + RESULT_SECONDS)
            resources = self._lua.table_from(self._load(line, shaped=False) for line in lines)
            self._call(self._lua.table(resources=resources), request)
        else:
            # All are read first, since the parent reads no answer until it has written them.
            for line in list(lines):
                self._call(self._load(line, shaped=request["field"] == "transform"), request)

    def _load(self, line: bytes, *, shaped: bool) -> Any:
        value = json.loads(line.decode(BYTES))
        # lupa's own conversion is much quicker, but leaves a hole for a null in a list, at which ipairs would stop.
        if shaped or (b"null" in line and (b",null" in line or b"[null" in line)):
            return self._build(value)
        return self._lua.table_from(value, recursive=True)

    def _build(self, value: Any) -> Any:
        if isinstance(value, dict):
            return self._shaped(self._lua.table_from({key: self._build(item) for key, item in value.items()}), "{}")
        if isinstance(value, list):
            return self._shaped(self._lua.table_from([self._build(item) for item in value if item is not None]), "[]")
        return value

    def _call(self, inputs: Any, request: dict[str, Any]) -> None:
        # Garbage grows to the size of what is alive before it is collected.
        self._lua.set_max_memory(2 * self._lua.get_memory_used() + request["bytes"])
        signal.setitimer(signal.ITIMER_PROF, request["seconds"] + GRACE_SECONDS)
        try:  # noqa: SIM105 - contextlib would add to the start
            self._start(inputs, int.from_bytes(os.urandom(3)))
        except self._module.LuaMemoryError:
            pass
        self._lua.set_max_memory(0)
        signal.setitimer(signal.ITIMER_PROF, RESULT_SECONDS)
        answer = self._finish()
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.buffer.write(answer.encode(BYTES))
        sys.stdout.buffer.flush()


def _end_with_parent() -> None:
    """The parent's end of the pipe closes however it ends. Lua runs without the GIL, so this thread is not held up."""
    watch = select.poll()
    watch.register(sys.stdin, select.POLLHUP)
    watch.poll()
    os._exit(0)


def main(packages: str, *paths: str) -> None:
    sys.path.append(packages)
    sys.setrecursionlimit(5000)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    _thread.start_new_thread(_end_with_parent, ())
    # A crash must not leave objects on disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    sources = []
    for path in paths:
        with open(path, encoding=BYTES) as file:  # noqa: PTH123 - pathlib would add to the start
            sources.append(file.read())
    interpreters: dict[str, Interpreter] = {}
    for line in sys.stdin.buffer:
        request = json.loads(line.decode(BYTES))
        if request["dialect"] not in interpreters:
            interpreters[request["dialect"]] = Interpreter(request["dialect"], sources)
        interpreters[request["dialect"]].serve(request)


if __name__ == "__main__":
    main(*sys.argv[1:])
