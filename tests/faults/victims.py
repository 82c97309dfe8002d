"""Starts real processes for tests to kill. Each is forked after the imports, which are most of a run's time."""

import json
import os
import signal
import subprocess
import sys
import threading
import traceback
from pathlib import Path


class Victims:
    """One at a time. A victim is reaped only by `wait`, so `kill` can never hit another process."""

    def __enter__(self):
        command, root = [sys.executable, "-m", __name__], Path(__file__).parents[2]
        self._parent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=root)
        self._pid, self._lock = None, threading.Lock()
        return self

    def __exit__(self, *_):
        self.kill()
        self._parent.communicate()

    def start(self, name, kubeconfig, *, scheduled=None, part_bytes=None):
        """`cleaner run`, or with `scheduled` the run that the operator makes for that time."""
        job = {"name": name, "kubeconfig": str(kubeconfig), "part_bytes": part_bytes}
        with self._lock:
            self._pid = self._ask(job | {"scheduled": scheduled and scheduled.isoformat()})

    def kill(self, number=signal.SIGKILL):
        with self._lock:
            if self._pid:
                os.kill(self._pid, number)

    def wait(self):
        """Its exit status, which is minus the signal if it was killed."""
        self._ask("wait")
        with self._lock:
            self._pid = None
            return self._ask("reap")

    def _ask(self, message):
        print(json.dumps(message), file=self._parent.stdin, flush=True)
        return json.loads(self._parent.stdout.readline())


def _serve():
    from datetime import datetime

    import cleaner.cli.app
    import cleaner.cli.show
    import cleaner.store.backup
    from cleaner.kube.cluster import connect
    from cleaner.kube.credentials import Target
    from cleaner.policy.key import CleanerKey
    from cleaner.policy.trigger import Trigger
    from cleaner.run.runner import Runner
    from cleaner.store import reports

    def run(name, kubeconfig, scheduled, part_bytes):
        os.dup2(2, 1)
        reports.PART_BYTES = part_bytes or reports.PART_BYTES
        if scheduled:
            Runner(connect(Target(kubeconfig))).run(CleanerKey.named(name), Trigger(datetime.fromisoformat(scheduled)))
        else:
            sys.argv = ["cleaner", "run", name, "--kubeconfig", kubeconfig]
            cleaner.cli.main()

    pid = None
    for message in map(json.loads, sys.stdin):
        if message == "wait":
            answer = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT).si_pid
        elif message == "reap":
            answer = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        elif not (answer := (pid := os.fork())):
            _end_after(run, message)
        print(answer, flush=True)


def _end_after(work, arguments):
    status = 0
    try:
        work(**arguments)
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
        status = 70
    os._exit(status)


if __name__ == "__main__":
    _serve()
