"""The stages of one run. Each takes a value and returns one. The Report is stored before anything is acted on."""

from dataclasses import replace
from functools import partial

from cleaner.forecast.for_report import Dates
from cleaner.forecast.recent import Recent
from cleaner.forecast.room import Room
from cleaner.kube.cluster import Cluster
from cleaner.kube.retry import retry_for
from cleaner.notify.origin import Origin
from cleaner.plan.candidates import merge, select
from cleaner.plan.context import RunContext
from cleaner.plan.decide import decide
from cleaner.plan.missing_rights import missing_rights
from cleaner.plan.plan import Plan
from cleaner.policy.confirmation import why_unconfirmed
from cleaner.policy.decision import Result
from cleaner.run.lock import RunLock
from cleaner.run.notifying import warned
from cleaner.run.outcome import Outcome, as_cleaner_error
from cleaner.run.permit import WritePermit
from cleaner.run.recording import Recorder
from cleaner.run.restrictions import Restrictions
from cleaner.run.resume import resume
from cleaner.run.sharing import Sharing
from cleaner.run.workers import act
from cleaner.store.backup import Backups
from cleaner.store.reports import ReportStore
from cleaner.validation import check_before_run

# Seconds to keep retrying the last writes, so that an API server restart does not lose the record of the run.
RECORDING_PATIENCE = 20.0
# Seconds beyond its timeout that a run gets to store its history, and again for a Report and to close its backup.
RECORDING_OVERTIME = 60.0


def run(
    context: RunContext[Cluster], lock: RunLock, restrictions: Restrictions, recent: Recent, origin: Origin
) -> Outcome:
    """Raises if it fails before the Report is stored, and has then acted on nothing."""
    store_client = context.operator_client.before_each_write(lock.check)
    reports = ReportStore(store_client, context.cleaner, lock.confirm)
    permit = WritePermit(context, lock, reports)
    recorder = Recorder(context)

    recorder.recover()
    previous = reports.load()
    permit.unconfirmed = why_unconfirmed(context.trigger.run_now, context.cleaner, previous)
    warnings = [*reports.warnings, *check_before_run(context.cleaner, context.operator_client)]
    sharing = Sharing(context)
    with sharing.selecting():
        selection = select(context)
    with sharing.deciding(selection):
        plan = decide(context, merge(context, previous, selection))
    plan = resume(context, plan, previous)
    del previous  # It can be as large as the new Report.
    context.deadline.check()  # A read that the deadline broke off must not pass for a kind that cannot be listed.
    # What is acted on now shows a missing right by itself.
    warnings += missing_rights(context, (one for one in plan.decisions if not (context.acts and one.due)))

    places, budget = restrictions.places, restrictions.rollback_budget
    backups = Backups(context.cleaner, plan.run_time, store_client, context.acting_client, places, budget)
    plan = replace(plan, carried=backups.shown_in(plan.carried)) if plan.carried else plan
    if context.acts and plan.due:
        plan = permit.applied_to(plan)
        stored = backups.store(plan.due, context.progress)
        plan = plan.after(stored).keeping_together()
        if permit.out_of_time() and permit.stopped:
            late = [result for result in stored if result.reason.code == "BackupFailed"]
            warnings += [f"the backup was not stored before the timeout: {one.final.reason.text}" for one in late[:1]]
            plan = permit.applied_to(plan.after(Result(one.decision, permit.stopped.for_entries) for one in late))
        if backups.lacked_room:
            plan = replace(plan, header=plan.header.model_copy(update={"rollback_full": True}))
    dates = Dates(context, selection, Room(context.operator_client, budget), recent)
    with sharing.dating():
        shown = dates.given_to(plan)
    _save(context, reports, shown)

    if context.acts and plan.due:
        if unrecorded := recorder.begin(plan):
            permit.stop(unrecorded)
        with sharing.acting():
            plan = plan.after(act(context, plan, selection, permit, backups))
        context.deadline.overtime(RECORDING_OVERTIME)
        plan = plan.as_it_ended()
        recorder.end(plan, RECORDING_PATIENCE)
        shown = dates.given_to(plan)
        try:
            retry_for(RECORDING_PATIENCE, lambda: _save(context, reports, shown))
        except Exception as error:
            failure = as_cleaner_error(error, "storing the Report")
            return Outcome.of(shown, permit.stopped, error=failure).having(recorder.recording)

    warnings += [*context.reading.warnings, *dates.warnings, *backups.finish(plan.decisions, context.now)]
    outcome = Outcome.of(shown, permit.stopped, warnings=warnings).having(recorder.recording)
    if context.cleaner.spec.conditions.notified_for or context.cleaner.spec.transforms:
        outcome = warned(context, outcome, origin, plan, dates, partial(_save, context, reports))
    reports.remove_spare_parts()
    return outcome


def _save(context: RunContext[Cluster], reports: ReportStore, plan: Plan) -> None:
    context.progress("Storing the Report")
    context.deadline.overtime(RECORDING_OVERTIME)
    reports.save(plan.report)
