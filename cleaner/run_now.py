"""Asks the operator for one run, however often the same confirmation is sent.

The confirmation is itself the value of the run-now annotation. So a second request finds it there, whichever process
it reaches, and nothing needs to be remembered.
"""

from hashlib import sha256
from typing import Literal

from cleaner.api.cleaner import Cleaner
from cleaner.api.names import RUN_NOW
from cleaner.api.report import Report
from cleaner.kube.cluster import Cluster
from cleaner.policy.confirmation import Confirmation, report_time
from cleaner.policy.key import CleanerKey

Answer = Literal["Asked", "Waiting", "Done", "Failed", "AnotherWaits", "Changed"]


def confirmation(cleaner: Cleaner, report: Report | None, *, paused: bool) -> Confirmation:
    """What a run would do as things stand."""
    metadata, acts = cleaner.metadata, cleaner.spec.action != "Scan" and not cleaner.spec.suspend and not paused
    serial = sha256(f"{metadata.uid} {metadata.annotations.get(RUN_NOW)} {paused}".encode()).hexdigest()[:12]
    return Confirmation(acts, metadata.generation or 0, report_time(report), serial)


def another_waits(cleaner: Cleaner, report: Report | None, current: Confirmation) -> bool:
    """Whether an earlier request is still to be carried out. One that is out of date and not begun can be replaced."""
    request = cleaner.metadata.annotations.get(RUN_NOW)
    if not request or request == cleaner.status.last_run_now:
        return False
    earlier = Confirmation.parse(request)
    begun = cleaner.status.active_run is not None or _counts(report, request)
    return begun or earlier is None or earlier._replace(serial=current.serial) == current


def ask_for_run(cluster: Cluster, cleaner: Cleaner, report: Report | None, shown: str, current: Confirmation) -> Answer:
    """Raises the API server's 409 if the Cleaner has been written since it was read."""
    if shown == cleaner.status.last_run_now:
        return "Done" if _counts(report, shown) else "Failed"
    if shown == cleaner.metadata.annotations.get(RUN_NOW):
        return "Waiting"
    if shown != str(current):
        return "Changed"
    if another_waits(cleaner, report, current):
        return "AnotherWaits"
    metadata = {"resourceVersion": cleaner.metadata.resource_version, "annotations": {RUN_NOW: shown}}
    key = CleanerKey.of(cleaner)
    cluster.patch(key.kind, *key, {"metadata": metadata})
    return "Asked"


def _counts(report: Report | None, request: str) -> bool:
    return report is not None and report.spec.last_run_now == request
