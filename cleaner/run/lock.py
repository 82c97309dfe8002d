"""Prevents two runs of one Cleaner from overlapping, even in different processes.

The lock is a lease (`kube/lease.py`) whose record is in the Cleaner's status, so it needs no namespace and no further
rights.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.api.parsing import parse_status
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.lease import Lease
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
        self._lease, self._renewals = Lease(TRUSTED_FOR), 0
        self._released = threading.Event()

    def acquire(self, waiting: Callable[[], None]) -> Obj:
        """Waits for any other run, calling `waiting` meanwhile. Gives the Cleaner as it is once the lock is ours."""
        try:
            while True:
                manifest = get_cleaner(self._cluster, self._key)
                active = parse_status(manifest).active_run
                free = self._lease.may_take(active.holder if active else None, active, TAKEN_AFTER)
                if free and (taken := self._take(manifest)):
                    threading.Thread(target=self._keep_renewing, daemon=True).start()
                    return taken
                waiting()
                time.sleep(_POLL)
        except BaseException:
            self._lease.close()
            raise

    def check(self) -> None:
        if not self._lease.trusted:
            self.confirm()

    def confirm(self, cluster: Cluster | None = None) -> None:
        self._renewals += 1
        with self._lease.writing():
            self._patch([{"op": "replace", "path": "/status/activeRun/renewals", "value": self._renewals}], cluster)

    def release(self, status: Obj) -> None:
        """Writes the run's status in the same step. None removes a field."""
        self._released.set()
        self._lease.distrust()
        # Adding first makes the removal of a field that is not there succeed.
        steps = [{"op": "add", "path": f"/status/{key}", "value": value} for key, value in status.items()]
        gone = [key for key, value in status.items() if value is None]
        steps += [{"op": "remove", "path": f"/status/{key}"} for key in (*gone, "activeRun")]
        try:
            with suppress(Stopped):
                self._patch(steps)
        finally:
            self._lease.close()

    def _take(self, manifest: Obj) -> Obj | None:
        status = {"activeRun": {"holder": self._lease.holder, "renewals": 0}}
        patch = {"metadata": {"resourceVersion": manifest["metadata"]["resourceVersion"]}, "status": status}
        try:
            with self._lease.writing():
                taken = self._cluster.patch(self._key.kind, *self._key, patch, subresource="status")
        except ApiError as error:
            if error.code == 409:
                return None
            raise error.during("cannot mark the Cleaner as running") from None
        if parse_status(taken).active_run is None:
            raise CleanerError("the Cleaner CRD is not ours; update it with: cleaner crds | kubectl apply -f -")
        return taken

    def _patch(self, steps: list[Obj], cluster: Cluster | None = None) -> None:
        ours = {"op": "test", "path": "/status/activeRun/holder", "value": self._lease.holder}
        try:
            (cluster or self._cluster).patch(self._key.kind, *self._key, [ours, *steps], subresource="status")
        except ApiError as error:
            if error.code not in (404, 422) or self._still_ours(cluster or self._cluster):
                raise
            self._lease.distrust()
            raise Stopped("Superseded", "the Cleaner was deleted, or another run has taken over") from None

    def _still_ours(self, cluster: Cluster) -> bool:
        """A webhook or an outdated CRD refuses a status with the same code as a failed test."""
        active = parse_status(cluster.get(self._key.kind, *self._key) or {}).active_run
        return active is not None and active.holder == self._lease.holder

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_EVERY):
            with suppress(CleanerError):
                self.confirm(self._cluster.impatient(TRUSTED_FOR))
