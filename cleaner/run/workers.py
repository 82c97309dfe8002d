"""Acts on every object that is due, many at a time. One object's failure does not stop the others."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import count
from math import ceil

from cleaner.actions import action_of
from cleaner.actions.protocol import NotDone
from cleaner.api.catalog import is_release
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError, in_doubt
from cleaner.plan.context import RunContext
from cleaner.plan.decide import decide_again, with_new_fallout
from cleaner.plan.plan import Plan
from cleaner.policy.decision import Decision, Result
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason, not_acted_on
from cleaner.policy.stopped import Stopped
from cleaner.policy.time_limit import time_limit
from cleaner.policy.together import kept_among
from cleaner.run.last_checks import FalloutChanged, LastChecks
from cleaner.run.outcome import as_cleaner_error
from cleaner.run.permit import WritePermit
from cleaner.run.turns import Turns
from cleaner.selection.select import Selection
from cleaner.store.backup import Backups

AT_ONCE = 32
RETRIES = 3
# With maxDeletesPerSecond a run has few threads. These further ones go on while other namespaces hang.
SPARE_THREADS = 3
# Seconds beyond the timeout for the answers to writes that were sent before it.
OVERTIME = 10.0
log = logging.getLogger(__name__)


def act(
    context: RunContext[Cluster], plan: Plan, selection: Selection, permit: WritePermit, backups: Backups
) -> list[Result]:
    """One Result for each object that is due."""
    due, worker = plan.due, _Worker(context, plan, selection, permit, backups)
    numbers, spec = count(), context.cleaner.spec

    def work(turns: Turns[Decision]) -> list[Result]:
        results = []
        while turn := turns.take():
            failed = True
            try:
                if (number := next(numbers)) % 50 == 0:
                    context.progress(f"Acting: {number:,} of {len(due):,}")
                results.append(worker.handle(turn.item))
                failed = turn.item.match.key in worker.unanswered
            finally:
                turns.end(turn, failed=failed)
        return results

    permit.forget()
    if not permit.out_of_time():
        context.deadline.set_length(time_limit(spec, sum(decision.writes for decision in due)))
    context.deadline.overtime(OVERTIME)
    results = list[Result]()
    for wave in _waves(due):
        turns = Turns(wave, _lane)
        wanted = ceil(spec.max_deletes_per_second or AT_ONCE) + min(SPARE_THREADS, turns.lanes - 1)
        threads = max(1, min(AT_ONCE, len(wave), wanted))
        with ThreadPoolExecutor(threads) as pool:
            futures = [pool.submit(work, turns) for _ in range(threads)]
            results += (result for future in futures for result in future.result())
        results += (Result(decision, _postponed(lane)) for lane, decision in turns.left_over())
    return results


def _waves(due: list[Decision]) -> list[list[Decision]]:
    """A Helm release goes before its Namespace does. Without its records, nothing would delete the rest of it."""
    taken = {meta.ref.key for decision in due for meta in decision.fallout.taken if is_release(meta.ref)}
    first = [decision for decision in due if decision.match.key in taken] if taken else []
    return [first, [decision for decision in due if decision.match.key not in taken]] if first else [due]


def _lane(decision: Decision) -> str:
    ref = decision.match.meta.ref
    return f"in namespace {ref.namespace}" if ref.namespace else f"for the kind {ref.kind}"


def _postponed(lane: str) -> Reason:
    why = f"requests {lane} kept failing or hanging, as the Failed entries show, so it is left for the next run"
    return not_acted_on("Postponed", why)


def _unanswered(error: Exception) -> bool:
    """Whether the server could not handle the request. A refusal is quick, and says nothing about other objects."""
    if isinstance(error, NotDone):
        return error.reason.code == "AnswerLost"
    budgeted = isinstance(error, ApiError) and any(cause.get("reason") == "DisruptionBudget" for cause in error.causes)
    return isinstance(error, ApiError) and error.transient and not budgeted


class _Worker:
    """Shared by the threads of one run."""

    def __init__(
        self, context: RunContext[Cluster], plan: Plan, selection: Selection, permit: WritePermit, backups: Backups
    ) -> None:
        self.context, self.plan, self.backups = context, plan, backups
        self._selection, self._permit = selection, permit
        self._checks = LastChecks(context, plan, selection, permit, backed_up=backups.asked_for)
        self._action = action_of(context.cleaner.spec)
        self._rate = context.cleaner.spec.max_deletes_per_second
        self._slots, self._preparing = threading.Lock(), threading.Lock()
        self._next_slot = 0.0
        self.unanswered: set[str] = set()  # By key.

    def handle(self, decision: Decision) -> Result:
        if stopped := self._permit.stopped:
            return Result(decision, stopped.for_entries)
        result = self._try(decision)
        if result.reason.state == "Kept":
            self.plan.guard.also_keep(kept_among([result.final]))
        if result.reason.state in ("Deleted", "Transformed", "Failed") and log.isEnabledFor(logging.INFO):
            entry = result.final.entry()
            ref = entry.resource
            facts = {"cleaner": str(self.context.key), "state": entry.state, "code": entry.code}
            facts |= {"apiVersion": ref.api_version, "kind": ref.kind, "namespace": ref.namespace or ""}
            facts |= {"name": ref.name, "uid": ref.uid or ""}
            log.info("%s %s: %s", entry.state, ref, entry.reason, extra={"facts": facts})
        return result

    def checked(self, decision: Decision, *, deleting: bool) -> AbstractContextManager[Cluster]:
        return self._checks.client(decision, deleting=deleting)

    def _try(self, decision: Decision) -> Result:
        """If the object or what goes with it has changed, it is judged and backed up again before the next attempt."""
        conflicts = changes = 0
        try:
            self.wait_for_slot()
            while decision.due:
                try:
                    return self._action.apply(decision, self)
                except FalloutChanged as changed:
                    if (changes := changes + 1) > RETRIES:
                        return Result(decision, Reason("BackupFailed", f"left alone, since {changed}"))
                    decision = with_new_fallout(self.context, decision, changed.fallout)
                except ApiError as error:
                    outdated = error.code == 409 or error.says_absent(decision.match.meta.ref.name)
                    if not outdated or (conflicts := conflicts + 1) > RETRIES:
                        raise
                    decision = decide_again(self.context, self.plan, decision, self._match_again(decision.match))
                if decision.due:
                    decision = self.backups.store_one(decision)
            return Result(decision, decision.reason)
        except Exception as error:
            return Result(decision, self._explain(error, decision.match))

    def _match_again(self, old: Match) -> Match | None:
        if (match := self._selection.again(old)) is None:
            return None
        with self._preparing:  # A script runs in one process, which takes one object at a time.
            return self._action.prepare([match], self.context.reading)[0]

    def _explain(self, error: Exception, match: Match) -> Reason:
        if isinstance(error, Stopped):
            return self._permit.stop(error).for_entries
        if _unanswered(error):
            self.unanswered.add(match.key)
            if self._permit.out_of_time() and isinstance(error, ApiError) and not in_doubt(error):
                assert self._permit.stopped is not None
                return self._permit.stopped.for_entries
        if isinstance(error, NotDone):
            return error.reason
        if isinstance(error, ApiError):
            return Reason("Refused", str(error))
        return Reason("Error", str(as_cleaner_error(error, f"acting on {match.meta.ref}")))

    def wait_for_slot(self) -> None:
        if not self._rate:
            return
        with self._slots:
            slot = max(self._next_slot, time.monotonic())
            self._next_slot = slot + 1 / self._rate
        while (wait := slot - time.monotonic()) > 0:
            time.sleep(min(wait, 0.5))
            self._permit.check()
