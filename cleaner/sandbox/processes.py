"""Starts child processes that cannot outlive this one, and waits for conditions."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from cleaner.api.errors import CleanerError

T = TypeVar("T")

# The watcher's pipe closes however this process ends. The watcher then kills the child.
_WATCHER = "import os,sys; sys.stdin.read() or os.kill(int(sys.argv[1]), 9)"


class Process:
    def __init__(self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None) -> None:
        self.name, self.log = Path(command[0]).name, log
        with log.open("ab") as output:
            self.child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env, start_new_session=True
            )
        watcher = [sys.executable, "-IS", "-c", _WATCHER, str(self.child.pid)]
        self._watcher = subprocess.Popen(watcher, stdin=subprocess.PIPE, start_new_session=True)

    def check(self) -> None:
        if self.child.poll() is not None:
            tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-10:])
            raise CleanerError(f"{self.name} ended with status {self.child.returncode}:\n{tail}")

    def wait_to_say(self, text: str, timeout: float = 60) -> None:
        def said() -> bool:
            self.check()
            return text in self.log.read_text(errors="replace")

        wait_for(said, f"{self.name} to say {text}", timeout)

    def stop(self, grace: float = 0) -> int:
        """Asks the process to end, and kills it after `grace` seconds."""
        try:
            if grace:
                self.child.terminate()
                self.child.wait(grace)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.child.kill()
            if self._watcher.returncode is None:
                self._watcher.communicate(b"ended")
        return self.child.wait()


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_for(condition: Callable[[], T | None], what: str = "a condition", timeout: float = 60) -> T:
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise CleanerError(f"waited {timeout:g}s in vain for {what}")
        time.sleep(0.05)
    return value
