"""The changes that a user makes after reading a Report: approve it, or ask for a run."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

import orjson

from cleaner.actions import action_of
from cleaner.api import names
from cleaner.api.catalog import CLEANER
from cleaner.api.cleaner import Action, Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.api.report import Report
from cleaner.api.times import format_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.policy.key import CleanerKey
from cleaner.store.cleaners import get_cleaner
from cleaner.store.reports import report_of
from cleaner.validation import load_cleaner


@dataclass(frozen=True)
class Review:
    """A Cleaner and its Report, as they were shown."""

    cleaner: Cleaner
    report: Report
    run_time: datetime

    @property
    def action(self) -> Action:
        return action_of(self.cleaner.spec).name

    @property
    def helm_release(self) -> str | None:
        """The release that manages the Cleaner. Its next upgrade would conflict with an approval made here."""
        return self.cleaner.metadata.annotations.get("meta.helm.sh/release-name")

    @property
    def change(self) -> Obj:
        conditions = self.cleaner.spec.conditions.dump() | {"reviewedAt": format_time(self.run_time)}
        return {"spec": {"action": self.action, "resourceDeleteConditions": conditions}}

    @property
    def identity(self) -> str:
        """Equal for two reviews only if neither the Cleaner nor the Report has changed between them."""
        metadata, entries = self.cleaner.metadata, sha256(orjson.dumps(self.report.entries)).hexdigest()
        return f"{metadata.uid}/{metadata.generation}/{format_time(self.run_time)}/{entries}"


def open_review(cluster: Cluster, key: CleanerKey) -> Review:
    cleaner = load_cleaner(get_cleaner(cluster, key))
    report = report_of(cluster, cleaner)
    if report is None or report.spec.run_time is None:
        raise CleanerError(f"Cleaner {key} has no Report to review yet; run it first: cleaner run {key.name}")
    # Else a Report that shows a Transform could approve a Delete.
    if report.spec.cleaner_generation not in (None, cleaner.metadata.generation):
        raise CleanerError(f"Cleaner {key} was edited after its Report was written; let it run again, then approve")
    return Review(cleaner, report, report.spec.run_time)


def approve(cluster: Cluster, shown: Review) -> None:
    metadata, key = shown.cleaner.metadata, CleanerKey.of(shown.cleaner)
    changed = CleanerError(f"Cleaner {key} or its Report changed while it was shown; read it again")
    if open_review(cluster, key).identity != shown.identity:
        raise changed
    steps: list[Obj] = [
        {"op": "test", "path": "/metadata/uid", "value": metadata.uid},
        {"op": "test", "path": "/metadata/generation", "value": metadata.generation},
        *({"op": "add", "path": f"/spec/{field}", "value": value} for field, value in shown.change["spec"].items()),
    ]
    try:
        cluster.patch(CLEANER, *key, steps)
    except ApiError as error:
        # A failed JSON Patch test has no causes, while a refusal by an admission policy does.
        raise (changed if error.code == 422 and not error.causes else error) from None


def ask_for_run(cluster: Cluster, key: CleanerKey, now: datetime) -> None:
    value = f"{format_time(now)}-{secrets.token_hex(2)}"
    cluster.patch(CLEANER, *key, {"metadata": {"annotations": {names.RUN_NOW: value}}})
