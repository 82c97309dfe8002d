"""Implements the notification type NamespacedReport: a copy of the Report in each namespace that has entries.

The copies are written with the operator's rights, since no team's account may write a NamespacedReport. They go only
where the run found a match, so only where the Cleaner's own account can list the matches.
"""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256
from math import inf

import orjson

from cleaner.actions import action_of
from cleaner.api.catalog import NAMESPACE_KINDS
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import BadInput
from cleaner.api.namespaced_report import CopyOf, NamespacedReportSpec, namespace_of, upcoming
from cleaner.api.objects import Obj
from cleaner.api.parsing import parse_status
from cleaner.api.report import Entry, Report, Terminating, summarise
from cleaner.api.status import Delivery
from cleaner.api.text import counted, plain
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.conditions import ConditionChecker
from cleaner.policy.key import CleanerKey
from cleaner.policy.team_view import as_team_sees
from cleaner.run.outcome import Outcome, as_cleaner_error
from cleaner.store.published import Copies, Copy, Failures
from cleaner.store.reports import batches

# A copy in which only counters have changed is written again by the first run after this time.
REFRESHED_AFTER = timedelta(minutes=59)
NAMESPACES_NAMED = 3
log = logging.getLogger(__name__)


def publish(
    cluster: Cluster, manifest: Obj, load: Callable[[Obj], Cleaner], outcome: Outcome, now: datetime
) -> tuple[Outcome, Obj]:
    """Brings the copies in line with a run. Returns its outcome, and a change to the status. It never raises."""
    names, status, report = _notifications(manifest), parse_status(manifest), outcome.report
    if not names and status.copies_generation is None:
        return outcome, {}
    copies = Copies(cluster, manifest)
    if not names:
        if problem := _problem(copies.remove):
            return replace(outcome, warnings=[*outcome.warnings, f"its copies could not be removed: {problem}"]), {}
        return outcome, {"copiesGeneration": None}
    before = {sent.name: sent for sent in status.notifications}
    deliveries = [before.get(name) or Delivery(name=name) for name in names]
    if report is None:
        if not outcome.unfinished:  # Otherwise the run is tried again at once.
            _problem(partial(copies.mark_stale, "Invalid" if isinstance(outcome.error, BadInput) else "Failing"))
        return replace(outcome, deliveries=[*outcome.deliveries, *deliveries] if outcome.deliveries else ()), {}
    problem = _problem(lambda: copies.replace_with(copies_of(load(manifest), report, now), now))
    change = {"failure_message": problem} if problem else {"failure_message": None, "last_sent_time": now}
    deliveries = [*outcome.deliveries, *(sent.model_copy(update=change) for sent in deliveries)]
    return replace(outcome, deliveries=deliveries), {"copiesGeneration": manifest["metadata"].get("generation")}


def follow_change(cluster: Cluster, manifest: Obj, *, invalid: bool) -> Obj:
    """Tells the namespaces of an edit at once, since they cannot read the Cleaner. Returns a change to the status."""
    known, generation = parse_status(manifest).copies_generation, manifest["metadata"].get("generation")
    wanted, copies = _notifications(manifest), Copies(cluster, manifest)
    if not (wanted or known) or (known == generation and not invalid):
        return {}
    why = "Invalid" if invalid else "Suspended" if manifest["spec"].get("suspend") else "Edited"
    if problem := _problem(partial(copies.mark_stale, why, unless_current=not invalid) if wanted else copies.remove):
        log.warning("Cleaner %s: its copies in namespaces are out of date: %s", CleanerKey.of(manifest), problem)
        return {}
    return {"copiesGeneration": generation if wanted else None}


def copies_of(cleaner: Cleaner, report: Report, now: datetime) -> dict[str, Copy]:
    """By namespace. One that this run has deleted gets none."""
    action, spec = action_of(cleaner.spec), report.spec
    conditions = ConditionChecker(cleaner, spec.run_time or now, action.done)
    entries, terminating = defaultdict[str, list[Entry]](list), defaultdict[str | None, list[Terminating]](list)
    for entry in report.entries:
        if home := namespace_of(entry.resource):
            entries[home].append(as_team_sees(entry, conditions))
    for one in spec.terminating or ():
        terminating[namespace_of(one.resource)].append(Terminating(resource=one.resource, since=one.since))
    refresh_by = None if cleaner.spec.suspend else cleaner.next_run(now + REFRESHED_AFTER)
    suspended = cleaner.spec.suspend or None
    header = NamespacedReportSpec(
        action=spec.action,
        run_time=spec.run_time,
        cleaner_generation=spec.cleaner_generation,
        resource_delete_conditions=spec.resource_delete_conditions,
        copy_of=CopyOf(cleaner=cleaner.name, deletes=action.removes, suspended=suspended, refresh_by=refresh_by),
    )
    basis = cleaner.metadata.uid, spec.cleaner_generation
    return {
        home: Copy(_digest(basis, some, terminating[home]), refresh_by, partial(_spec, header, some, terminating[home]))
        for home, some in entries.items()
        if not any(one.state == "Deleted" and one.resource.group_kind in NAMESPACE_KINDS for one in some)
    }


def _digest(basis: object, entries: list[Entry], terminating: list[Terminating]) -> str:
    """The reason follows from the other fields and the clock."""
    settled = [replace(entry, occurrences=0, unknown_seconds=None, reason=None) for entry in entries]
    digest = sha256(ascii((basis, [one.resource.key for one in terminating])).encode())
    for _, packed in batches(settled):
        digest.update(orjson.dumps(packed))
    return digest.hexdigest()[:16]


def _spec(header: NamespacedReportSpec, entries: list[Entry], terminating: list[Terminating]) -> Obj:
    """If the entries do not all fit one object, it has the most urgent."""
    fitting, packed = batches(sorted(entries, key=_urgency))[0]
    more = {"summary": summarise(entries, terminating), "upcoming": upcoming(header.action, entries)}
    spec = header.model_copy(update=more | {"terminating": terminating or None}).dump()
    if omitted := len(entries) - fitting.stop:
        spec["copyOf"]["omitted"] = omitted
    return spec | {"resourceInfo": packed}


def _urgency(entry: Entry) -> tuple[bool, float]:
    at_once = entry.state in ("Eligible", "Failed") and entry.code != "NoChange"
    due = entry.delete_after.timestamp() if entry.delete_after else 0 if at_once else inf
    return entry.resource.group_kind not in NAMESPACE_KINDS, due


def _notifications(manifest: Obj) -> list[str]:
    """It reads the manifest, which may be invalid. A NamespacedCleaner's Report is in its namespace already."""
    listed = None if CleanerKey.of(manifest).namespace else (manifest.get("spec") or {}).get("notifications")
    typed = (one for one in listed if isinstance(one, dict)) if isinstance(listed, list) else ()
    return [str(one.get("name")) for one in typed if one.get("type") == "NamespacedReport"]


def _problem(work: Callable[[], Failures]) -> str | None:
    try:
        failures = work()
    except Exception as error:
        if isinstance(error, ApiError) and error.code == 404:
            return "this cluster has no NamespacedReport CRD; install it with: cleaner crds | kubectl apply -f -"
        return plain(str(as_cleaner_error(error, "writing the NamespacedReports")), 500)
    named = [f"{home}: {plain(str(failures[home]), 250)}" for home in sorted(failures)[:NAMESPACES_NAMED]]
    return f"the copy is out of date in {counted(len(failures), 'namespace')}; {'; '.join(named)}" if named else None
