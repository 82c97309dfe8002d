"""Acts on every object that is due, many at a time. One object's failure does not stop the others."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from math import ceil
from typing import TYPE_CHECKING

from cleaner.api.errors import CleanerError
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError, refusal
from cleaner.policy.decide import settle
from cleaner.policy.keeping import governing_namespace
from cleaner.progress import Progress
from cleaner.run import actions
from cleaner.run.lock import Stopped
from cleaner.run.permit import WritePermit
from cleaner.run.plan import Plan, Task

if TYPE_CHECKING:
    from cleaner.store.backup import Backups

AT_ONCE = 32
RETRIES = 3
log = logging.getLogger(__name__)
# Two Cleaners in this process must not each delete one of a kept object's two owners, each trusting the other's.
_SHARED_OWNERS = threading.Lock()


class Held(CleanerError):
    """Something keeps the object after all."""


class Actor:
    def __init__(self, plan: Plan, cluster: Cluster, permit: WritePermit, backups: Backups | None, progress: Progress):
        """`cluster` has the rights to act with."""
        self.plan, self.cluster, self.permit, self.backups = plan, cluster, permit, backups
        self._progress = progress
        self._rate = plan.cleaner.spec.max_deletes_per_second
        self._lock = threading.Lock()
        self._next_slot = 0.0

    def act(self) -> None:
        tasks = [task for task in self.plan.tasks if task.entry.state == "Eligible"]
        queue = enumerate(tasks)

        def work() -> None:
            for number, task in queue:
                if number % 50 == 0:
                    self._progress(f"Acting: {number:,} of {len(tasks):,}")
                if self.permit.stopped:
                    return
                self._handle(task)

        self.permit.forget()
        workers = max(1, min(AT_ONCE, len(tasks), ceil(self._rate or AT_ONCE)))
        with ThreadPoolExecutor(workers) as pool:
            for worker in [pool.submit(work) for _ in range(workers)]:
                worker.result()

    @contextmanager
    def guarded(self, task: Task, *, deleting: bool) -> Iterator[Cluster]:
        """A view of the cluster whose every write first makes the last checks, and raises Held or Stopped."""
        guards, namespace = self.plan.guards, governing_namespace(task.match.meta.ref)

        def last_checks() -> None:
            self.permit.check()
            if namespace:
                self.permit.refresh_namespace(namespace)
            reason = guards.keeping.reason(task.match, deleting=deleting)
            if namespace and not reason:
                reason = self.plan.selection.out_of_scope(task.match, guards.keeping.namespaces.get(namespace))
            if reason := reason or (guards.lost_owner(task.fallout) if deleting else None):
                raise Held(reason)
            self.permit.check()  # Again, since those reads can be slow.

        with _SHARED_OWNERS if deleting and task.fallout.spared else nullcontext():
            yield self.cluster.before_each_write(last_checks)

    def _handle(self, task: Task) -> None:
        entry = task.entry
        try:
            self._wait_for_slot()
            self._try(task)
        except Stopped as stopped:
            self.permit.stop(stopped)
            return
        except Held as held:
            settle(entry, "Kept", str(held))
        except ApiError as error:
            settle(entry, "Failed", refusal(error, task.match.wanted))
        except CleanerError as error:
            settle(entry, "Failed", str(error))
        except Exception as error:
            log.exception("acting on %s broke", entry.resource)
            settle(entry, "Failed", f"internal error ({type(error).__name__}); the log has the details")
        if entry.state in ("Deleted", "Transformed", "Failed") and log.isEnabledFor(logging.INFO):
            ref = entry.resource
            facts = {"cleaner": self.plan.cleaner.name, "state": entry.state, "apiVersion": ref.api_version}
            facts |= {"kind": ref.kind, "namespace": ref.namespace or "", "name": ref.name, "uid": ref.uid or ""}
            log.info("%s %s: %s", entry.state, ref, entry.reason, extra={"facts": facts})

    def _try(self, task: Task) -> None:
        for retry in range(RETRIES + 1):
            try:
                settle(task.entry, *self._write(task))
                return
            except ApiError as error:
                changed = error.code == 409 or error.says_absent(task.match.meta.ref.name)
                if not changed or retry == RETRIES:
                    raise
            if not self.plan.judge_again(task):
                return
            if self.backups and not self.backups.store([task]):
                return

    def _write(self, task: Task) -> actions.Result:
        spec = self.plan.cleaner.spec
        if not spec.transforms:
            with self.guarded(task, deleting=True) as cluster:
                return actions.delete(cluster, spec, task.match)
        try:
            with self.guarded(task, deleting=False) as cluster:
                return actions.update(cluster, task.match)
        except ApiError as error:
            if error.code != 422:
                raise
            from cleaner.run.replace import replace_if_allowed

            return replace_if_allowed(self, task, error)

    def _wait_for_slot(self) -> None:
        if not self._rate:
            return
        with self._lock:
            slot = max(self._next_slot, time.monotonic())
            self._next_slot = slot + 1 / self._rate
        while (wait := slot - time.monotonic()) > 0:
            time.sleep(min(wait, 0.5))
            self.permit.check()
