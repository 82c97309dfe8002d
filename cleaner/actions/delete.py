"""The Delete action. It sends one request for each object, with the UID and resourceVersion as preconditions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from cleaner.actions.lost_answers import look_again
from cleaner.actions.protocol import Worker
from cleaner.api.catalog import POD
from cleaner.api.cleaner import Action, CleanerSpec
from cleaner.api.errors import CleanerError, Problem
from cleaner.api.objects import Meta, Obj
from cleaner.api.report import State
from cleaner.kube.errors import ApiError, in_doubt
from cleaner.plan.cascade_guard import CascadeGuard
from cleaner.plan.intent import Foresight
from cleaner.policy.decision import Decision, Result
from cleaner.policy.match import Match
from cleaner.policy.propagation import propagation_policy
from cleaner.policy.reasons import Reason
from cleaner.policy.releases import with_what_stays
from cleaner.policy.waiting import waits_for
from cleaner.selection.rule import Reading

if TYPE_CHECKING:
    from cleaner.kube.cluster import Cluster

_DELETED = Reason("Deleted", "deleted")
_INFERRED = _DELETED._replace(inferred=True)


class Delete:
    name: Action = "Delete"
    done_state: State = "Deleted"
    done, removes, needs_objects = "deleted", True, False

    def __init__(self, spec: CleanerSpec) -> None:
        self._spec = spec

    def problems(self) -> Iterable[Problem]:
        return ()

    def prepare(self, matches: Sequence[Match], reading: Reading) -> Sequence[Match]:
        return matches

    def foresee(self, match: Match, guard: CascadeGuard, *, changed: bool) -> Foresight:
        return Foresight(guard.fallout(match, changed=changed))

    def apply(self, decision: Decision, worker: Worker) -> Result:
        with worker.checked(decision, deleting=True) as cluster:
            return Result(decision, with_what_stays(delete(cluster, self._spec, decision.match), decision.fallout.left))

    def may_have_acted(self, match: Match, since: datetime) -> bool:
        return False  # Deleting an object twice does no harm.


def request_for(spec: CleanerSpec, meta: Meta) -> tuple[Obj, bool]:
    """The DeleteOptions, and whether to evict."""
    settings = spec.delete_options
    options: Obj = {}
    if policy := propagation_policy(spec, meta):
        options["propagationPolicy"] = policy
    if settings and settings.grace_period_seconds is not None:
        options["gracePeriodSeconds"] = settings.grace_period_seconds
    return options, bool(settings and settings.evict and meta.ref.group_kind == POD.group_kind)


def delete(cluster: Cluster, spec: CleanerSpec, match: Match) -> Reason:
    """Raises ApiError with 409 if the object has changed since it was judged."""
    ref, (options, evict) = match.meta.ref, request_for(spec, match.meta)
    try:
        answer = cluster.delete(match.kind, match.meta, options, evict=evict)
        if answer.get("status") != "Success" and (answer.get("metadata") or {}).get("uid") != ref.uid:
            raise ApiError(0, "the API server's answer does not say that it was deleted", maybe_done=True)
    except CleanerError as error:
        if isinstance(error, ApiError) and error.says_absent(ref.name):
            return _INFERRED if error.maybe_done else Reason("AlreadyGone", "it was already gone")
        if in_doubt(error) and (reason := _deleted_after_all(cluster, match)):
            return reason
        raise
    if evict:
        with suppress(ApiError):
            answer = cluster.get(match.kind, ref.namespace, ref.name) or answer
    return _terminating(answer, ref.uid) or (Reason("Deleted", "evicted") if evict else _DELETED)


def _deleted_after_all(cluster: Cluster, match: Match) -> Reason | None:
    """Checks whether an attempt whose response was lost deleted the object, whatever the later attempts returned."""
    live = look_again(cluster, match, "deleted")
    reason = _DELETED if live is None else _terminating(live, match.meta.ref.uid)
    return reason and reason._replace(inferred=True)


def _terminating(answer: Obj, uid: str | None) -> Reason | None:
    metadata = answer.get("metadata") or {}
    if metadata.get("uid") != uid or not metadata.get("deletionTimestamp"):
        return None
    why = waits_for(answer)
    return Reason("Deleted", f"deleted, and terminating: {why}", lingers=True) if why else None
