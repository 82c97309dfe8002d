"""A long-lived process that makes one Cleaner's runs, and that can be killed. It is forked after the imports."""

import asyncio
import multiprocessing
from datetime import UTC, datetime

from cleaner.api.errors import CleanerError
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.policy.key import CleanerKey
from cleaner.policy.trigger import Trigger
from cleaner.run.runner import Runner

LONGEST_RUN = 180
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__])


class Worker:
    def __init__(self, kubeconfig, name, home):
        self._arguments, self._process, self._killed = (str(kubeconfig), name, home), None, False

    async def run(self, now, scheduled):
        """Gives how the run ended, which is finished, failed or killed, and its error."""
        if self._killed:  # At a request that outlived the last run.
            self.close()
        if not self._process:
            self._pipe, theirs = _FORKS.Pipe()
            self._process = _FORKS.Process(target=_serve, args=(theirs, *self._arguments), daemon=True)
            self._process.start()
            theirs.close()
        self._killed, answered, loop = False, asyncio.Event(), asyncio.get_running_loop()
        self._pipe.send((now, scheduled))
        loop.add_reader(self._pipe, answered.set)
        try:
            await asyncio.wait_for(answered.wait(), LONGEST_RUN)
        finally:
            loop.remove_reader(self._pipe)
        if not self._killed:
            return self._pipe.recv()
        self.close()
        return "killed", None

    def kill(self):
        if self._process:
            self._killed = True
            self._process.kill()

    def close(self):
        if self._process:
            self.kill()
            self._process.join()
            self._process.close()
            self._pipe.close()
            self._process = None


def _serve(pipe, kubeconfig, name, home):
    cluster = connect(Target(kubeconfig))
    while True:
        now, scheduled = (datetime.fromtimestamp(time, UTC) for time in pipe.recv())
        try:
            outcome = Runner(cluster, home, clock=lambda now=now: now).run(CleanerKey.named(name), Trigger(scheduled))
            error = outcome and outcome.error
        except CleanerError as raised:
            error = raised
        pipe.send(("failed", str(error)) if error else ("finished", None))
