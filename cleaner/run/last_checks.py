"""The checks before each attempt at a write. They cover what can change while the object itself stays the same."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from cleaner.actions.protocol import NotDone
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Meta
from cleaner.kube.cluster import Cluster
from cleaner.plan.context import RunContext
from cleaner.plan.own_channels import has_own_channel, warned_by_proxy
from cleaner.plan.plan import Plan
from cleaner.policy.backups import has_maker, worth_reading
from cleaner.policy.cascade import NO_FALLOUT, Fallout
from cleaner.policy.decision import Decision
from cleaner.policy.keeping import governing_namespace
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason
from cleaner.run.permit import FRESH_FOR, WritePermit
from cleaner.run.shared_owners import alone_in, spared_in
from cleaner.selection.select import Selection

# A write that hangs, as behind a dead webhook, is tried once more. Each attempt holds one of the run's threads.
HUNG_ATTEMPTS = 2


class FalloutChanged(CleanerError):
    """Nothing keeps the object, but other things would go with it than were planned and backed up."""

    def __init__(self, fallout: Fallout) -> None:
        super().__init__("what would go with it keeps changing")
        self.fallout = fallout


class LastChecks:
    """Shared by the threads of one run."""

    def __init__(
        self, context: RunContext[Cluster], plan: Plan, selection: Selection, permit: WritePermit, *, backed_up: bool
    ) -> None:
        self._context, self._guard, self._selection, self._permit = context, plan.guard, selection, permit
        self._backed_up = backed_up
        warned = plan.decisions if context.cleaner.spec.conditions.notified_for else ()
        self._warned = {one.match.key: one.candidate for one in warned if one.candidate.notice}
        self._own_channels: dict[str, bool | None] = {}
        self._client = context.acting_client.hanging_at_most(HUNG_ATTEMPTS)

    @contextmanager
    def client(self, decision: Decision, *, deleting: bool) -> Iterator[Cluster]:
        """Each write of this client may raise NotDone, FalloutChanged or Stopped."""
        with alone_in(spared_in(decision.fallout), self._permit.check) if decision.fallout.spared else nullcontext():
            client = self._client.affecting(decision.fallout.taken)
            yield client.before_each_write(partial(self._check, decision, deleting))

    def _check(self, decision: Decision, deleting: bool) -> None:
        self._permit.check()
        _unless(self._by_itself(decision.match, deleting))
        if decision.fallout is not NO_FALLOUT or self._selection.recheck.needed:
            self._check_others(decision)
            _unless(self._by_itself(decision.match, deleting))
        self._permit.check()  # Again, since those reads can be slow.

    def _by_itself(self, match: Match, deleting: bool) -> Reason | None:
        context = self._context
        if namespace := governing_namespace(match.meta.ref):
            self._permit.refresh(namespace, partial(context.namespaces.read, namespace))
        if match.meta.copied:
            context.sources.read([match.meta], context.keeping.markers.keys)
        reason = context.keeping.reason(match, deleting=deleting)
        reason = reason or self._warning_lapsed(match.meta)
        if namespace and not reason:
            return self._selection.out_of_scope(match, context.namespaces.known.get(namespace))
        return reason

    def _warning_lapsed(self, meta: Meta) -> Reason | None:
        """A Namespace's owner and markers can change while the objects in it stay the same."""
        old = self._warned.get(meta.ref.key)
        if old is None:
            return None
        if not self._context.notices.checked(replace(old, match=replace(old.match, meta=meta))).notice:
            return Reason("Waiting", f"notifiedFor: {meta.ref} got another owner or a marker during the run")
        if owner := warned_by_proxy(old):
            self._permit.refresh(f"Secrets of {owner}", partial(self._read_own_channel, owner))
            if (found := self._own_channels.get(owner)) is not False:
                why = "has a Secret now" if found else "may have a Secret now, which cannot be read"
                return Reason(
                    "Waiting", f"notifiedFor: only the shared channel was warned, and the owner of {meta.ref} {why}"
                )
        return None

    def _read_own_channel(self, owner: str) -> None:
        self._own_channels[owner] = has_own_channel(self._client, self._context.cleaner.spec, owner)

    def _check_others(self, decision: Decision) -> None:
        """If reading the object's users was slow, its dependents are read once more, so that both are fresh."""
        for _ in range(2):
            if decision.fallout is not NO_FALLOUT:
                self._check_dependents(decision)
            started = time.monotonic()
            _unless(self._selection.recheck.hold(decision.match, self._permit.refresh))
            if decision.fallout is NO_FALLOUT or time.monotonic() - started < FRESH_FOR:
                return

    def _check_dependents(self, decision: Decision) -> None:
        planned = decision.fallout
        fresh = self._guard.read_again(decision.match, planned)
        _unless(fresh.hold)
        for meta in fresh.taken if self._warned else ():
            _unless(self._warning_lapsed(meta))
        copied, to_copy = (_versions_to_copy(each) if self._backed_up else {} for each in (planned, fresh))
        # A busy dependent must not hold its owner for ever, so after one new plan only a missing copy counts.
        differs = not planned.read_again and (fresh.causes != planned.causes or to_copy != copied)
        if differs or to_copy.keys() - copied.keys() or spared_in(fresh) - spared_in(planned):
            raise FalloutChanged(fresh)


def _versions_to_copy(fallout: Fallout) -> dict[str, str]:
    metas = (meta for meta in fallout.taken if worth_reading(meta))
    return {meta.ref.key: meta.resource_version for meta in metas if not (meta.ref.kind == "Pod" and has_maker(meta))}


def _unless(reason: Reason | None) -> None:
    if reason:
        raise NotDone(reason)
