"""Decides for each object whether it is acted on, when, and if not, why.

Each object is first judged by itself. Only then is it known what is due, and that decides which dependents would lose
their last owner. So cascading deletions are judged in a second pass. What that keeps holds others in turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf

from cleaner.api.objects import Ref
from cleaner.kube.source import Source
from cleaner.plan.candidates import Candidates
from cleaner.plan.cascade_guard import CascadeGuard
from cleaner.plan.context import RunContext
from cleaner.plan.plan import Plan
from cleaner.policy.backups import obstacle
from cleaner.policy.cascade import Fallout
from cleaner.policy.decision import Decision
from cleaner.policy.history import Candidate
from cleaner.policy.judge import judge
from cleaner.policy.keeping import governing_namespace
from cleaner.policy.kept_matches import kept_key
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason
from cleaner.policy.releases import with_what_stays
from cleaner.policy.together import (
    held_by_each_other,
    kept_among,
    unwarned_among,
    with_records_that_go,
    without_what_goes,
)

_CHANGED = Reason("Changed", "it changed, went or was created again during the run, and no longer matches")


def decide(context: RunContext[Source], candidates: Candidates, *, look_ahead: bool = False) -> Plan:
    """With `look_ahead`, what would go with a Pending object is judged too, as if the object were due."""

    def may_go(decision: Decision) -> bool:
        return decision.due or (look_ahead and decision.state == "Pending")

    context.checkpoint(f"Judging {len(candidates.items):,} matches")
    names = {name for candidate in candidates.items if (name := governing_namespace(candidate.match.meta.ref))}
    context.namespaces.read_missing(names)
    context.sources.read((candidate.match.meta for candidate in candidates.items), context.keeping.markers.keys)
    alone = [by_itself(context, candidate) for candidate in candidates.items]
    going = [decision.match.meta for decision in alone if may_go(decision)]
    kept = unwarned_among(alone) | kept_among(alone)
    guard = CascadeGuard(context.operator_client, context.surveyor, context.namespaces, context.keeping, going, kept)
    decisions = [with_fallout(context, guard, decision) if may_go(decision) else decision for decision in alone]
    late = kept_among([now for now, before in zip(decisions, alone, strict=True) if now is not before])
    decisions = with_records_that_go(held_by_each_other(decisions, late, _turns(alone) if look_ahead else None))
    guard.also_keep(kept_among(decisions))
    if reworded := without_what_goes(context.cleaner.spec, list(filter(may_go, decisions))):
        decisions = [reworded.get(decision.match.key, decision) for decision in decisions]
    plan = Plan(context.cleaner, candidates.header, decisions, guard, candidates.considered or 0)
    plan = replace(plan, kept_before=candidates.kept_before, disclosure=context.disclosure)
    return plan if candidates.considered is None else plan.within_blast_radius()


def _turns(alone: Sequence[Decision]) -> Callable[[Ref], float]:
    pending = (one for one in alone if one.state == "Pending")
    times = {kept_key(one.match.meta.ref): one.expected.timestamp() if one.expected else inf for one in pending}
    return lambda ref: times.get(kept_key(ref), 0)


def decide_again(context: RunContext[Source], plan: Plan, old: Decision, match: Match | None) -> Decision:
    """Judges an object that changed during the run. `match` is None if it no longer matches."""
    if match is None:
        return old.because(_CHANGED)
    decision = by_itself(context, replace(old.candidate, match=match))
    if decision.due:
        decision = with_fallout(context, plan.guard, decision, changed=True)
    return replace(decision, full_resource=old.full_resource)


def with_new_fallout(context: RunContext[Source], old: Decision, fallout: Fallout) -> Decision:
    """Judges an object whose dependents changed during the run, and none of which is kept."""
    hold = obstacle(context.cleaner.spec, old.match, fallout)
    return old.because(hold) if hold else replace(old, fallout=fallout)


def by_itself(context: RunContext[Source], candidate: Candidate) -> Decision:
    return judge(
        context.notices.checked(candidate), context.conditions, context.keeping, deleting=context.intent.removes
    )


def with_fallout(
    context: RunContext[Source], guard: CascadeGuard, decision: Decision, *, changed: bool = False
) -> Decision:
    """Keeps the object if something that would go with it is kept, or if the backup cannot hold them all."""
    fallout, remark = context.intent.foresee(decision.match, guard, changed=changed)
    if fallout.hold and fallout.hold.code == "ListFailed" and not decision.due:
        return decision  # A list that fails now says nothing about the run in which it will be due.
    wait = fallout.hold if fallout.hold and fallout.hold.state == "Pending" else None
    fallout = replace(fallout, hold=None) if wait else fallout
    if hold := fallout.hold or obstacle(context.cleaner.spec, decision.match, fallout) or (decision.due and wait):
        return decision.because(hold)
    reason = Reason("Due", remark) if remark and decision.due else decision.reason
    return Decision(decision.candidate, with_what_stays(reason, fallout.left), fallout, decision.expected)
