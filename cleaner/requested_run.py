"""Asks the operator to run a NamespacedCleaner, and waits for the result.

Only the operator may write its Report and its lock, and only the operator knows its limits and can read for its guards.
"""

import secrets
import time
from typing import NamedTuple

from cleaner.api.errors import CleanerError
from cleaner.api.names import RUN_NOW
from cleaner.api.parsing import parse_status
from cleaner.api.report import Report
from cleaner.api.status import CleanerStatus
from cleaner.api.times import format_time, utc_now
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey
from cleaner.policy.namespace_limits import NOT_ENABLED, SWITCHED_OFF
from cleaner.progress import Progress
from cleaner.store.cleaners import get_cleaner
from cleaner.store.reports import load_report

# In seconds.
SEEN_WITHIN = 15.0
STARTS_WITHIN = 20 * 60.0  # Other runs of its namespace may come first.
_POLL = 0.25


class Requested(NamedTuple):
    status: CleanerStatus
    report: Report | None  # None if the run stored none.


def request_run(cluster: Cluster, key: CleanerKey, progress: Progress) -> Requested:
    """A request is not left for an operator that has never seen the Cleaner, since it could run much later."""
    end, request = time.monotonic() + SEEN_WITHIN, f"{format_time(utc_now())} {secrets.token_hex(4)}"
    while (reason := parse_status(get_cleaner(cluster, key)).reason) in (None, NOT_ENABLED):
        if reason:
            raise CleanerError(f"{key.title}: {SWITCHED_OFF}; ask an admin")
        if time.monotonic() > end:
            raise CleanerError(f"no operator has seen {key.title}; ask an admin whether --namespaced-cleaners is on")
        progress("Waiting for the operator")
        time.sleep(_POLL)
    cluster.patch(key.kind, *key, {"metadata": {"annotations": {RUN_NOW: request}}})
    end = time.monotonic() + STARTS_WITHIN
    while (status := parse_status(manifest := get_cleaner(cluster, key))).last_run_now != request:
        if (manifest["metadata"].get("annotations") or {}).get(RUN_NOW) != request:
            raise CleanerError(f"someone else has asked for a run since; see cleaner report {key.arguments}")
        turn = status.run_now_after if status.run_now_after and status.run_now_after > utc_now() else None
        if status.active_run or status.waiting_since or turn:
            end = time.monotonic() + STARTS_WITHIN
        elif time.monotonic() > end:
            raise CleanerError("the operator has not started the run; the request stays, and it may run later")
        if turn:
            progress(f"The operator limits how often it runs, so the request waits until {format_time(turn)}")
        else:
            progress("Waiting for other runs to end" if status.waiting_since else "Waiting for the run")
        time.sleep(_POLL)
    report = load_report(cluster, key)
    return Requested(status, report if report and report.spec.last_run_now == request else None)
