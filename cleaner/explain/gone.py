"""Finds out from Reports and backups which Cleaner deleted an object, and how to restore it."""

import shlex
from collections.abc import Iterator

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Ref
from cleaner.api.report import Report
from cleaner.api.times import format_time
from cleaner.explain.answer import Explanation, Trace
from cleaner.explain.standing import entries_at
from cleaner.forecast.entrant import Reports
from cleaner.installed import Listed
from cleaner.kube.cluster import Cluster
from cleaner.restore import backed_up_runs
from cleaner.store.backup.in_reports import Reports as BackupReports


def target(ref: Ref) -> list[str]:
    """The arguments that name an object, for our commands and for kubectl."""
    kind = ".".join(filter(None, (ref.kind.lower(), ref.group_kind[0])))
    return [f"{kind}/{ref.name}", *(("-n", ref.namespace) if ref.namespace else ())]


def explain_gone(cluster: Cluster, ref: Ref, cleaners: list[Listed], reports: Reports) -> Explanation:
    traces, notes = list[Trace](), []
    for listed in cleaners:
        backed_up: list[Trace] = []
        try:
            backed_up = list(_in_backups(cluster, listed, ref))
        except CleanerError as error:
            notes.append(f"the backups of Cleaner {listed.name} cannot be read: {error}")
        try:
            report = reports(listed) if listed.selects(ref.group_kind) else None
        except CleanerError as error:
            report = None
            notes.append(f"the Report of Cleaner {listed.name} cannot be read: {error}")
        reported = list(_in_report(listed, report, ref))
        for trace in reported:
            if copy := next((copy for copy in backed_up if copy.time == trace.time), None):
                trace.restore = copy.restore
                backed_up.remove(copy)
        traces += reported + backed_up
    traces.sort(key=lambda trace: (trace.deleted, trace.time.timestamp() if trace.time else 0), reverse=True)
    found = Explanation(resource=ref, outlook="Gone", answer="", traces=traces, notes=notes)
    if not traces:
        hint = "; check its name and namespace" if ref.namespace else ""
        found.outlook, found.answer = "NotFound", f"{ref} does not exist, and no Report or backup names it{hint}."
    elif (last := traces[0]).deleted:
        when = f" in its run of {format_time(last.time)}" if last.time else ""
        found.answer = f"{ref} was deleted by Cleaner {last.cleaner}{when}."
        if not any(trace.restore for trace in traces):
            found.notes.append("no backup of it was found; a Cleaner makes them with rollback or storeResourcePath")
    else:
        found.answer = f"{ref} is gone, but no Report or backup says that a Cleaner deleted it."
    return found


def _in_report(listed: Listed, report: Report | None, ref: Ref) -> Iterator[Trace]:
    for entry in entries_at(report, ref):
        if report and ref.uid in (None, entry.resource.uid):
            matched = f"; it matched: {entry.message}" if entry.message else ""
            words = f"its Report says {entry.state}{matched}"
            yield Trace(cleaner=listed.name, time=report.spec.run_time, deleted=entry.state == "Deleted", words=words)


def _in_backups(cluster: Cluster, listed: Listed, ref: Ref) -> Iterator[Trace]:
    """Looks in this Cleaner's backups whatever it selects, since the object may have been a dependent."""
    if not (listed.backs_up or BackupReports(cluster, listed.key).exist()):
        return
    for run in backed_up_runs(cluster, listed.key):
        for copy in run.copies:
            if copy.resource.place == ref.place and ref.uid in (None, copy.resource.uid):
                command = ["cleaner", "restore", listed.name, "--run", format_time(run.time), *target(ref)]
                # A copy is stored before the run acts, so by itself it proves no deletion.
                known = f"as {copy.state}" if copy.state in ("Deleted", "Transformed") else f"for a {run.action}"
                yield Trace(
                    cleaner=listed.name,
                    time=run.time,
                    deleted=copy.state == "Deleted",
                    words=f"its backup holds it {known}",
                    restore=shlex.join(command),
                )
