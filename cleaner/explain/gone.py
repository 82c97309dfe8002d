"""Finds out from the history, Reports and backups which Cleaner deleted an object, and how to restore it."""

import shlex
from collections.abc import Iterator
from datetime import datetime

from cleaner.api.catalog import is_release
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Ref
from cleaner.api.report import Report
from cleaner.api.times import format_time
from cleaner.explain.answer import Explanation, Trace
from cleaner.explain.recorded import Past, lost_namespace, past_of
from cleaner.explain.standing import entries_at
from cleaner.forecast.entrant import Reports
from cleaner.installed import Listed
from cleaner.kube.cluster import Cluster
from cleaner.restore import backed_up_runs
from cleaner.restore.ended_releases import ended_releases
from cleaner.store.backup.in_reports import Reports as BackupReports
from cleaner.store.history.items import target


def explain_gone(cluster: Cluster, ref: Ref, cleaners: list[Listed], reports: Reports, now: datetime) -> Explanation:
    past, traces, notes, unread = past_of(cluster, ref, now), list[Trace](), list[str](), set[str]()
    for listed in cleaners:
        backed_up: list[Trace] = []
        try:
            backed_up = list(_in_backups(cluster, listed, ref))
        except CleanerError as error:
            unread.add(listed.name)
            notes.append(f"the backups of Cleaner {listed.name} cannot be read: {error}")
        try:
            report = reports(listed) if listed.selects(ref.group_kind) else None
        except CleanerError as error:
            report = None
            notes.append(f"the Report of Cleaner {listed.name} cannot be read: {error}")
        traces += _merged(list(_in_report(listed, report, ref)), backed_up)
    installed = {listed.name for listed in cleaners}
    for trace, link in past.traces:
        trace.installed = trace.cleaner in installed and not (link and link.elsewhere)
        if link and (link.elsewhere or trace.cleaner in unread):
            trace.restore = link.restore
    traces = _merged([trace for trace, _ in reversed(past.traces)], traces)
    traces.sort(key=lambda trace: (trace.deleted, trace.time.timestamp() if trace.time else 0), reverse=True)
    found = Explanation(resource=ref, outlook="Gone", answer="", traces=traces, notes=[*past.gaps, *notes])
    if traces and (last := traces[0]).deleted:
        found.answer = _deletion(ref, last, past)
        if not any(trace.restore for trace in traces):
            found.notes.append("no backup of it was found; a Cleaner makes them with rollback or storeResourcePath")
        return found
    lost = None if past.gaps else lost_namespace(cluster, ref, now)
    if lost:
        found.notes.append(f"{lost}, and it may have gone with that")
    elif not past.gaps:
        found.notes.append("the history has no record that it was deleted")
    if traces:
        found.answer = f"{ref} is gone, but no Report or backup says that a Cleaner deleted it."
    else:
        doubt = "; unless it went before the history's oldest record, check its name and namespace"
        hint = doubt if ref.namespace and not (lost or past.gaps) else ""
        found.outlook, found.answer = "NotFound", f"{ref} does not exist, and no Report or backup names it{hint}."
    return found


def _merged(preferred: list[Trace], others: list[Trace]) -> list[Trace]:
    """Leaves one trace for each run, with the command from its backup."""
    by_run = {(trace.cleaner, trace.time): trace for trace in others}
    for trace in preferred:
        if trace.action != "Restore" and (other := by_run.pop((trace.cleaner, trace.time), None)):
            trace.restore = other.restore or trace.restore
    return [*preferred, *by_run.values()]


def _deletion(ref: Ref, last: Trace, past: Past) -> str:
    words = f"{ref} {'was probably' if last.uncertain else 'was'} deleted by Cleaner {last.cleaner}"
    words += f" in its run of {format_time(last.time)}" if last.time else ""
    words += f", with {last.goes_with}" if last.goes_with else ""
    if past.restored and last.action:
        return f"{words}, and restored at {format_time(past.restored)}. No record says what deleted it after that."
    return f"{words}."


def _in_report(listed: Listed, report: Report | None, ref: Ref) -> Iterator[Trace]:
    for entry in entries_at(report, ref):
        if report and ref.uid in (None, entry.resource.uid):
            matched = f"; it matched: {entry.message}" if entry.message else ""
            words = f"its Report says {entry.state}{matched}"
            deleted = entry.state == "Deleted" and entry.code != "AlreadyGone"
            yield Trace(cleaner=listed.name, time=report.spec.run_time, deleted=deleted, words=words)


def _in_backups(cluster: Cluster, listed: Listed, ref: Ref) -> Iterator[Trace]:
    """Looks in this Cleaner's backups whatever it selects, since the object may have been a dependent."""
    if not (listed.backs_up or BackupReports(cluster, listed.key).exist()):
        return
    for run in backed_up_runs(cluster, listed.key):
        ended = ended_releases(run, lambda release: release.place == ref.place) if is_release(ref) else ()
        for copy in (*run.copies, *(release for release, _ in ended)):
            if copy.resource.place == ref.place and ref.uid in (None, copy.resource.uid):
                command = [
                    "cleaner",
                    "restore",
                    *listed.key.arguments.split(),
                    "--run",
                    format_time(run.time),
                    *target(ref),
                ]
                # A copy is stored before the run acts, so by itself it proves no deletion.
                known = f"as {copy.state}" if copy.state in ("Deleted", "Transformed") else f"for a {run.action}"
                yield Trace(
                    cleaner=listed.name,
                    time=run.time,
                    deleted=copy.state == "Deleted",
                    words=f"its backup holds it {known}",
                    restore=shlex.join(command),
                )
