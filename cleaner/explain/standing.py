"""Works out what one Cleaner will do with one object, from the live object and its history in the stored Report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from cleaner.actions import action_of
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError, InvalidCleaner
from cleaner.api.objects import Kind, Obj, Ref, meta_of
from cleaner.api.report import Entry, Report, ReportSpec
from cleaner.explain.answer import Standing, conditions_of
from cleaner.forecast.cleaners import Question
from cleaner.forecast.entrant import Reports
from cleaner.forecast.sight import CallersContext
from cleaner.forecast.time_limits import until
from cleaner.installed import Listed
from cleaner.kube.deadline import Deadline
from cleaner.kube.source import Source
from cleaner.plan.candidates import Candidates, with_origin
from cleaner.plan.decide import decide
from cleaner.policy.cascade import Fallout
from cleaner.policy.history import Candidate, merge
from cleaner.policy.kept_matches import ended_by
from cleaner.policy.match import Match
from cleaner.policy.recreations import Recreations
from cleaner.policy.reviewed_rule import lapsed_approval
from cleaner.selection.one_object import match_or_why_not, matches_among, selected_among
from cleaner.validation import check_against


class Inquiry:
    def __init__(self, cluster: Source, reports: Reports, question: Question) -> None:
        self._cluster, self._reports, self._question = cluster, reports, question

    def standing(self, listed: Listed, kind: Kind, obj: Obj) -> tuple[Standing, Fallout]:
        standing, meta = blank(listed), meta_of(obj)
        if (cleaner := listed.cleaner) is None:
            return standing, Fallout()
        action, found = action_of(cleaner.spec), None
        question, deadline = self._question, Deadline()
        given = cleaner, action, until(self._cluster, deadline), question.now
        context = CallersContext(*given, operator_namespace=question.operator_namespace, deadline=deadline)
        asked = False  # Whether its rule may be run here, and works.
        try:
            with context, question.limits.evaluating(context):
                check_against(cleaner, self._cluster)
                if listed.ready_reason == "InvalidSpec":  # Its scripts and queries must not run here either.
                    return blank(replace(listed, cleaner=None, problem=listed.status.failure_message)), Fallout()
                if self._question.vetted_only or listed.key.namespace:
                    listed.check_vetted()
                found = match_or_why_not(context.reading, kind, obj)
                deadline.check()
                if isinstance(found, str):
                    standing.state, standing.reason = "NoMatch", found
                    return standing, Fallout()
                (found,) = action.prepare([found], context.reading)
                deadline.check()
                asked = True
        except InvalidCleaner as error:
            return blank(replace(listed, cleaner=None, problem=str(error))), Fallout()
        except CleanerError as error:
            standing.reason, found = str(error), None
        history = self._history(listed, meta.ref, standing)
        stored = next((entry for entry in history or () if entry.resource.uid in (None, meta.ref.uid)), None)
        if not isinstance(found, Match):
            if stored is None:
                standing.notes += ["it is not in the last Report"] if history is not None else []
                return standing, Fallout()
            standing.notes.append(f"the match is the last run's, since it cannot be checked now: {standing.reason}")
            found = Match(kind, meta, stored.message, stored.reason if stored.state == "Unknown" else None, True, obj)
            found.doubt = stored.reason if stored.code == "MayBeInUse" else None
        report = self._reports(listed) if history is not None else None
        ask = partial(self._matches_among, cleaner)
        fallout = _judge(context, found, stored, standing, report, ask if asked else None)
        if history is None and standing.open:
            standing.state, standing.reason = "Unchecked", "it matches, but its history cannot be read"
            standing.conditions, standing.delete_after, standing.occurrences, standing.code = [], None, None, None
        elif stored is None and history is not None:
            standing.notes.append("it is not in the Report yet; the next run is its first")
        elif stored and stored.state in ("Failed", "Kept") and standing.open:
            standing.notes.append(f"in the last run it was {stored.state}: {stored.reason}")
        if standing.open and not standing.restraint and not listed.seen_by_operator:
            standing.notes.append("no operator has seen this Cleaner yet; the forecast assumes that one runs it")
        if standing.open and listed.ready_reason in ("RunFailed", "TimedOut"):
            standing.notes.append(f"the Cleaner is failing: {listed.status.failure_message}")
        return standing, fallout

    def _matches_among(self, cleaner: Cleaner, refs: Sequence[Ref]) -> Sequence[Match]:
        action, question, deadline = action_of(cleaner.spec), self._question, Deadline()
        given = cleaner, action, until(self._cluster, deadline), question.now
        context = CallersContext(*given, operator_namespace=question.operator_namespace, deadline=deadline)
        with context, question.limits.evaluating(context):
            matches = action.prepare(matches_among(context.reading, refs), context.reading)
            deadline.check()
            return matches

    def reported(self, listed: Listed, ref: Ref) -> Standing | None:
        """Answers from the Report alone, for an object that the user may not read."""
        standing = blank(listed)
        history = self._history(listed, ref, standing)
        if history is None:
            return standing
        if not history or listed.cleaner is None:
            return None
        _fill(standing, history[0])
        standing.subject = history[0].resource
        if standing.open and (lapsed := lapsed_approval(listed.cleaner)):
            standing.state, standing.code, standing.reason, standing.delete_after = "Pending", "Waiting", lapsed, None
        return standing

    def _history(self, listed: Listed, ref: Ref, standing: Standing) -> list[Entry] | None:
        try:
            return entries_at(self._reports(listed), ref)
        except CleanerError as error:
            standing.notes.append(f"its Report cannot be read: {error}")
            return None


def _judge(
    context: CallersContext,
    match: Match,
    stored: Entry | None,
    standing: Standing,
    report: Report | None,
    ask: Callable[[Sequence[Ref]], Sequence[Match]] | None,
) -> Fallout:
    """Fills in the standing from the run's own judgement, with the history as the last run left it."""
    next_run = context.cleaner.next_run(context.now) or context.now
    (candidate,) = merge(
        [stored] if stored else [], [match], context.now, context.cleaner.status.last_run_time, counted=True
    )
    is_new = stored is None or candidate.first_occurrence != stored.first_occurrence
    if is_new:
        candidate = replace(candidate, first_occurrence=candidate.first_occurrence and next_run, occurrences=0)
    recreations = Recreations.after(report.spec if report else None)
    candidate = with_origin(context, recreations, candidate)
    header, others = ReportSpec(run_time=next_run), list[Candidate]()
    decision = decide(context, Candidates(header, [candidate]), look_ahead=True).decisions[0]
    # Another match that would go with it may be kept, which only that match's own judgement shows.
    if ask and (along := selected_among(context.cleaner.spec, ended_by(match.meta, decision.fallout))):
        try:
            entries, last = report.entries if report else [], context.cleaner.status.last_run_time
            others = list(merge(entries, ask(along), context.now, last, counted=True))
        except CleanerError as error:
            standing.notes.append(f"whether this Cleaner keeps something that would go with it is not known: {error}")
    if others:
        together = [candidate, *(with_origin(context, recreations, other) for other in others)]
        decision = decide(context, Candidates(header, together), look_ahead=True).decisions[0]
    _fill(standing, decision.entry())
    if decision.due and not context.cleaner.spec.suspend:
        standing.delete_after = next_run
    if is_new:
        standing.first_occurrence = None
    standing.conditions = conditions_of(context.conditions.checks(decision.candidate, match.meta.created), context.now)
    standing.notes += context.notes
    standing.saw_all = not (context.surveyor.hidden or context.surveyor.failed)
    if taken := decision.fallout.taken:
        named = ", ".join(str(meta.ref) for meta in taken[:3])
        more = f" and {len(taken) - 3:,} more" if len(taken) > 3 else ""
        standing.notes.append(f"it would take with it {named}{more}")
    return decision.fallout


def entries_at(report: Report | None, ref: Ref) -> list[Entry]:
    """The entries of that kind, namespace and name, whatever their UID."""
    entries = report.entries if report else ()
    return [entry for entry in entries if entry.resource.name == ref.name and entry.resource.place == ref.place]


def blank(listed: Listed) -> Standing:
    if listed.cleaner is None:
        return Standing(cleaner=listed.name, state="Invalid", reason=listed.problem, restraint=listed.restraint)
    spec = listed.cleaner.spec
    action = action_of(spec)
    return Standing(
        cleaner=listed.name,
        action=spec.action,
        transforms=not action.removes,
        done=action.done,
        state="Unchecked",
        restraint=listed.restraint,
    )


def _fill(standing: Standing, entry: Entry) -> None:
    standing.state, standing.reason, standing.message = entry.state, entry.reason, entry.message
    standing.first_occurrence, standing.occurrences = entry.first_occurrence, entry.occurrences
    standing.code, standing.delete_after = entry.code, entry.delete_after
