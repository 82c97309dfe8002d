"""Keeps two runs of one Cleaner apart, across processes.

The lock lives in the Cleaner's status, so it needs no namespace and no further rights. It compares no clocks: a
waiting run takes over when it has seen the lock stand still for longer than its holder may trust it.
"""

import os
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from cleaner.api.catalog import CLEANER
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.api.parsing import parse_status
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.key import CleanerKey
from cleaner.policy.stopped import Stopped
from cleaner.store.cleaners import get_cleaner

RENEW_EVERY = 2.0
TRUSTED_FOR = 7.0
TAKEN_AFTER = 10.0
_POLL = 0.2


class RunLock:
    def __init__(self, cluster: Cluster, key: CleanerKey) -> None:
        self._cluster, self._key = cluster, key
        self._holder = f"{MACHINE}/{os.getpid()}/{secrets.token_hex(4)}"
        self._renewals, self._trusted_until = 0, 0.0
        self._released = threading.Event()

    def acquire(self, waiting: Callable[[], None]) -> Obj:
        """Waits for any other run, calling `waiting` meanwhile. Gives the Cleaner as it is once the lock is ours."""
        seen, since = None, 0.0
        _HELD.add(self._holder)
        try:
            while True:
                manifest = get_cleaner(self._cluster, self._key)
                active = parse_status(manifest).active_run
                if active != seen:
                    seen, since = active, time.monotonic()
                free = active is None or active.holder == self._holder or is_dead(active.holder)
                if (free or time.monotonic() - since > TAKEN_AFTER) and (taken := self._take(manifest)):
                    threading.Thread(target=self._keep_renewing, daemon=True).start()
                    return taken
                waiting()
                time.sleep(_POLL)
        except BaseException:
            _HELD.discard(self._holder)
            raise

    def check(self) -> None:
        if time.monotonic() > self._trusted_until:
            self.confirm()

    def confirm(self, cluster: Cluster | None = None) -> None:
        started = time.monotonic()
        self._renewals += 1
        self._patch([{"op": "replace", "path": "/status/activeRun/renewals", "value": self._renewals}], cluster)
        self._trusted_until = started + TRUSTED_FOR

    def release(self, status: Obj) -> None:
        """Writes the run's status in the same step. None removes a field."""
        self._released.set()
        self._trusted_until = 0
        # Adding first makes the removal of a field that is not there succeed.
        steps = [{"op": "add", "path": f"/status/{key}", "value": value} for key, value in status.items()]
        gone = [key for key, value in status.items() if value is None]
        steps += [{"op": "remove", "path": f"/status/{key}"} for key in (*gone, "activeRun")]
        try:
            with suppress(Stopped):
                self._patch(steps)
        finally:
            _HELD.discard(self._holder)

    def _take(self, manifest: Obj) -> Obj | None:
        started = time.monotonic()
        claim = {"activeRun": {"holder": self._holder, "renewals": 0}}
        patch = {"metadata": {"resourceVersion": manifest["metadata"]["resourceVersion"]}, "status": claim}
        try:
            taken = self._cluster.patch(CLEANER, *self._key, patch, subresource="status")
        except ApiError as error:
            if error.code == 409:
                return None
            raise error.during("cannot mark the Cleaner as running") from None
        if parse_status(taken).active_run is None:
            raise CleanerError("the Cleaner CRD is not ours; update it with: cleaner crds | kubectl apply -f -")
        self._trusted_until = started + TRUSTED_FOR
        return taken

    def _patch(self, steps: list[Obj], cluster: Cluster | None = None) -> None:
        ours = {"op": "test", "path": "/status/activeRun/holder", "value": self._holder}
        try:
            (cluster or self._cluster).patch(CLEANER, *self._key, [ours, *steps], subresource="status")
        except ApiError as error:
            if error.code not in (404, 422) or self._still_ours(cluster or self._cluster):
                raise
            self._trusted_until = 0
            raise Stopped("Superseded", "the Cleaner was deleted, or another run has taken over") from None

    def _still_ours(self, cluster: Cluster) -> bool:
        """A webhook or an outdated CRD refuses a status with the same code as a failed test."""
        active = parse_status(cluster.get(CLEANER, *self._key) or {}).active_run
        return active is not None and active.holder == self._holder

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_EVERY):
            with suppress(CleanerError):
                self.confirm(self._cluster.impatient(TRUSTED_FOR))


def _machine() -> str:
    """Equal for two processes only if they see the same process ids."""
    try:
        boot, pids = Path("/proc/sys/kernel/random/boot_id").read_text(), Path("/proc/self/ns/pid").readlink()
    except OSError:
        return secrets.token_hex(6)
    return sha256(f"{os.uname().nodename}{boot}{pids}".encode()).hexdigest()[:12]


MACHINE = _machine()
_HELD: set[str] = set()


def is_dead(holder: str) -> bool:
    """A holder on this machine need not be waited out."""
    machine, _, rest = holder.partition("/")
    pid = rest.partition("/")[0]
    if machine != MACHINE or not pid.isdecimal():
        return False
    if int(pid) == os.getpid():
        return holder not in _HELD
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except (OSError, OverflowError):
        pass
    return False
