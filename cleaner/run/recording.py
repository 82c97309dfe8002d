"""Puts one run on record: what it is about to do before it acts, and what it did afterwards."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.kube.cluster import Cluster
from cleaner.kube.retry import retry_for
from cleaner.plan.context import RunContext
from cleaner.plan.plan import Plan
from cleaner.policy.approver import approver
from cleaner.policy.decision import Decision
from cleaner.policy.freed import Freed
from cleaner.policy.stopped import Stopped
from cleaner.run.holdings import holdings
from cleaner.run.outcome import Recording
from cleaner.run.records import ACTIONS, records, sign_of
from cleaner.store.history import chunks
from cleaner.store.history.evidence import carried_out
from cleaner.store.history.journal import Journal, caller
from cleaner.store.history.ledger import read_ledger
from cleaner.store.history.records import key_of
from cleaner.store.history.recovery import Recovery

# After these, the write may have taken effect all the same.
_IN_DOUBT = ("AnswerLost", "Error")


class Recorder:
    """Its writes do not wait for the lock or the permit: what was done must be recorded, whatever stopped the run."""

    def __init__(self, context: RunContext[Cluster]) -> None:
        self._context, self._spec = context, context.cleaner.spec
        self._readers = context.operator_client, context.acting_client
        self._journal = Journal(context.operator_client, context.key)
        self._heads = list[chunks.Head]()
        self._held = dict[str, Freed]()
        self._unavailable: str | None = None
        self._warnings = list[str]()
        self._freed = dict[str, Freed]()
        self._stored = False

    @property
    def recording(self) -> Recording:
        missing = [f"nothing is recorded in the history: {self._unavailable}"] if self._unavailable else []
        return Recording(self._stored, self._freed, [*missing, *self._warnings])

    def recover(self) -> None:
        """Settles what an earlier run of this Cleaner left open, before this one changes the evidence."""
        context = self._context
        if not context.acts:
            return
        try:
            self._heads = chunks.heads(context.operator_client, context.key, cached=True)
            Recovery(*self._readers).settle(self._heads, context.clock())
        except CleanerError as error:
            self._unavailable = chunks.unavailable(error)
            if not self._unavailable:
                self._warnings.append(f"the history could not be checked for an interrupted run: {error}")

    def begin(self, plan: Plan) -> Stopped | None:
        """Returns why the run may not act, if its records should be stored and cannot be.

        Without the CRD or the right to write it, a run works as it did before there was a history.
        """
        context, due, now = self._context, plan.due, self._context.clock()
        context.progress("Storing the history")
        self._held, warnings = holdings(self._readers, due, removes=context.intent.removes)
        self._warnings += warnings
        try:
            self._journal.open(self._shared(plan), self._intents(due), now, self._heads)
        except CleanerError as error:
            self._unavailable = chunks.unavailable(error)
            if self._unavailable:
                return None
            return Stopped("Interrupted", f"cannot store the history first: {error}", transient=error.transient)
        self._unavailable = None
        with suppress(CleanerError):
            ledger = read_ledger(context.operator_client)
            gap = None if context.key.namespace else ledger.gap(now - ledger.limits.retention)
            self._warnings += filter(None, [gap])
        return None

    def end(self, plan: Plan, patience: float) -> None:
        """Never raises. If the records cannot be stored, recovery makes them from those that were written ahead."""
        acted, uncertain = self._acted_on(plan.decisions)
        done = records(self._spec, acted, self._held)
        freed = defaultdict[str, list[Sequence[int]]](list)
        for record in done:
            if uncertain and key_of(record) in uncertain:
                record |= {"uncertain": True, "action": uncertain[key_of(record)]}
            for namespace, amounts in record.get("freedIn", {}).items():
                freed[namespace].append(amounts)
        self._freed = {namespace: Freed.total(parts) for namespace, parts in freed.items()}
        self._stored = bool(done) and not self._unavailable
        try:
            retry_for(patience, lambda: self._journal.close(done))
        except CleanerError as error:
            self._warnings.append(f"the history will show what this run did as uncertain: {error}")

    def _acted_on(self, decisions: Sequence[Decision]) -> tuple[list[Decision], dict[str, str]]:
        """Also returns, by key, the likely action of those that are uncertain.

        Deleting an object that is already terminating is an act only if it makes the object go.
        """
        removes = self._context.intent.removes

        def in_doubt(one: Decision) -> bool:
            code = one.reason.code
            return code in _IN_DOUBT or (removes and code == "Deleted" and one.match.meta.terminating)

        doubtful = list(filter(in_doubt, decisions))
        shown = carried_out(self._readers, self._intents(doubtful))
        done, unknown = ({key_of(intent): intent["action"] for intent in found} for found in shown)
        undone = {one.match.key for one in doubtful} - done.keys() - unknown.keys()
        lost = {one.match.key for one in doubtful if one.reason.code in _IN_DOUBT}
        uncertain = unknown | {key: action for key, action in done.items() if key in lost}
        acted = (one for one in decisions if one.reason.code in ACTIONS or one.reason.code in _IN_DOUBT)
        return [one for one in acted if one.match.key not in undone], uncertain

    def _intents(self, decisions: Sequence[Decision]) -> list[Obj]:
        intents, now = records(self._spec, decisions, self._held), self._context.clock()
        for intent, decision in zip(intents, decisions, strict=True):
            if sign := sign_of(self._spec, decision, now):
                intent["sign"] = sign
        return intents

    def _shared(self, plan: Plan) -> Obj:
        cleaner, spec = self._context.cleaner, self._spec
        account, active = spec.service_account_ref, cleaner.status.active_run
        places = {"rollback": spec.rollback is not None, "place": spec.store_resource_path}
        return plan.header.model_dump(mode="json", include={"run_time", "rule"}) | {
            "cleanerUid": cleaner.metadata.uid,
            "generation": cleaner.metadata.generation,
            "actor": caller(self._context.operator_client),
            "serviceAccount": f"{account.namespace}/{account.name}" if account else None,
            "approvedBy": approver(cleaner),
            "backup": {name: value for name, value in places.items() if value} or None,
            "holder": active.holder if active else None,
        }
