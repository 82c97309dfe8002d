"""The last stage of a run: it sends the messages, and under notifiedFor stores whom they warned.

A warning is stored only after it was delivered, so a crash can repeat one and never skip one.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from cleaner.api.report import Report
from cleaner.api.text import counted
from cleaner.api.times import parse_duration
from cleaner.forecast.for_report import Dates
from cleaner.kube.cluster import Cluster
from cleaner.notify.changes import change_in_words
from cleaner.notify.origin import Origin
from cleaner.plan.context import RunContext
from cleaner.plan.decide import by_itself
from cleaner.plan.plan import Plan
from cleaner.policy.decision import Decision
from cleaner.policy.notice import Notice, assumption, delivery_time, is_announced
from cleaner.run.outcome import Outcome, as_cleaner_error

if TYPE_CHECKING:
    from cleaner.notify.delivery import Sent

# Seconds for reading the notifications' Secrets and sending, and again for storing the warnings.
PATIENCE = 60.0
_SECOND = timedelta(seconds=1)


def notified(context: RunContext[Cluster], outcome: Outcome, origin: Origin, plan: Plan | None = None) -> Outcome:
    if not any(one.is_message or one.type == "Event" for one in context.cleaner.spec.notifications):
        return replace(outcome, notified=True)
    sent = _send(context, outcome, outcome.report, origin, plan)
    return replace(outcome, deliveries=sent.deliveries, notified=True)


def warned(
    context: RunContext[Cluster],
    outcome: Outcome,
    origin: Origin,
    plan: Plan,
    dates: Dates,
    save: Callable[[Plan], None],
) -> Outcome:
    """`plan` is the run's own, without the forecast's dates. The Report of `outcome` has been stored."""
    period = context.cleaner.spec.conditions.notified_for
    if not (period and context.acts and outcome.report):
        return notified(context, outcome, origin, plan)
    report, stale = outcome.report, False
    context.deadline.keep_open(PATIENCE)
    current = [_with_current_owner(context, decision) for decision in plan.decisions]
    slow = context.clock() - context.now > delivery_time(parse_duration(period)) / 4
    if slow or any(now is not then for now, then in zip(current, plan.decisions, strict=True)):
        plan, stale = replace(plan, decisions=current), True
        report = dates.given_for_messages(plan, context.clock()).report
    told = _with_dates_over_the_limit(report, dates.over_the_limit)
    sent = _send(context, outcome, told, origin, plan)
    outcome = replace(outcome, deliveries=sent.deliveries, notified=True)
    given = {one.resource.key: one.delete_after for one in told.entries if is_announced(one)}
    decisions = [_after(context, one, given.get(one.match.key), sent, plan.run_time) for one in plan.decisions]
    if not (stale or sent.unreached) and all(now is then for now, then in zip(decisions, plan.decisions, strict=True)):
        return outcome
    try:
        context.deadline.keep_open(PATIENCE)
        save(shown := dates.given_for_messages(replace(plan, decisions=decisions), None))
    except Exception as error:
        return replace(outcome, error=as_cleaner_error(error, "storing the warnings"))
    notes = [f"{counted(len(sent.unreached), 'object')} cannot go, since no warning was delivered"] * bool(
        sent.unreached
    )
    return replace(
        outcome, report=shown.report, warnings=list(dict.fromkeys([*outcome.warnings, *dates.warnings, *notes]))
    )


def _send(
    context: RunContext[Cluster], outcome: Outcome, report: Report | None, origin: Origin, plan: Plan | None
) -> Sent:
    from cleaner.notify.delivery import send  # Most runs send nothing, and it is slow to import.
    from cleaner.notify.news import News

    context.deadline.keep_open(PATIENCE)
    matches = (decision.match for decision in plan.decisions) if plan and context.cleaner.spec.transforms else ()
    changes = {one.key: change_in_words(one.obj, one.wanted) for one in matches if one.obj and one.wanted}
    failure = outcome.failure[1] if outcome.failure else None
    news = News(context.cleaner, report, failure, context.now, origin, changes)
    return send(news, context.acting_client, context.hosts, context.clock)


def _with_current_owner(context: RunContext[Cluster], decision: Decision) -> Decision:
    """The checks before a write read Namespaces again, and may have found another owner."""
    if decision.reason.code != "Waiting" or context.notices.checked(decision.candidate) is decision.candidate:
        return decision
    again = by_itself(context, decision.candidate)
    return replace(decision, candidate=again.candidate) if again.due else again


def _with_dates_over_the_limit(report: Report, dates: Mapping[str, datetime]) -> Report:
    """What blastRadiusLimit will hold back has no date in the Report, and is announced all the same.

    Otherwise it would never become due, and the limit would never stop the run that the forecast says it stops.
    """
    if not dates:
        return report
    entries = [
        replace(
            one, delete_after=date, assumes=f"{assumption(one.owner, one.undelivered)}, and blastRadiusLimit allows it"
        )
        if (date := dates.get(one.resource.key)) and one.code == "Waiting" and not one.notified_at
        else one
        for one in report.entries
    ]
    return report.model_copy(update={"spec": report.spec.model_copy(update={"resource_info": entries})})


def _after(
    context: RunContext[Cluster], decision: Decision, date: datetime | None, sent: Sent, run_time: datetime
) -> Decision:
    """`date` is the one that the messages gave. Returns the very same decision if they changed nothing."""
    old, key, terms = decision.candidate, decision.match.key, context.conditions.terms
    notice = old.notice
    if date and terms and (delivered := sent.warned.get(key)):
        # The clock has whole seconds, so the delivery may have been up to a second later.
        at = max(delivered, run_time) + _SECOND
        first = Notice(at, date, terms, shared=key in sent.by_proxy)
        notice = replace(notice, date=max(date, notice.date)) if notice else first
    undelivered = None if notice else sent.unreached.get(key)
    if (notice, undelivered) == (old.notice, old.undelivered):
        return decision
    candidate = replace(old, notice=notice, undelivered=undelivered)
    if decision.warned_enough_from and decision.reason.code == "Waiting":
        return by_itself(context, candidate)
    return replace(decision, candidate=candidate)
