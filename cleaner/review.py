"""Approves a Report, so that its Cleaner acts on the objects in it and on no others.

An approval names the run that was read, which need not be the newest. An object passes `reviewedAt` only if it has been
in every Report since that run, so whatever matched while someone was reading stays unapproved.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, Self

from cleaner.actions import action_of
from cleaner.api.cleaner import Action, Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.names import APPROVAL
from cleaner.api.objects import Obj
from cleaner.api.report import Entry, Report
from cleaner.api.times import format_time, parse_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError, in_doubt
from cleaner.policy.approver import approval_note
from cleaner.policy.key import CleanerKey
from cleaner.policy.reviewed_rule import rule_digest
from cleaner.store.cleaners import get_cleaner
from cleaner.store.history.journal import caller, through_dashboard
from cleaner.store.reports import report_of
from cleaner.validation import load_cleaner

_OLD_CRD = (
    "this cluster's Cleaner CRD has no reviewedRule, without which an approval would outlast an edit of the rule; "
    "upgrade the operator and its CRDs (cleaner crds | kubectl apply -f -), then approve again"
)


class NotApproved(CleanerError):
    """The Report cannot be approved as it was read, and nothing was changed."""


class Receipt(NamedTuple):
    """Identifies what was read, in a text short enough for a link or a form."""

    uid: str
    generation: int
    run_time: datetime
    objects: int
    digest: str

    def __str__(self) -> str:
        return f"{self.uid}.{self.generation}.{self.run_time.timestamp():.0f}.{self.objects}.{self.digest}"

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            uid, generation, seconds, objects, digest = text.split(".")
            return cls(uid, int(generation), datetime.fromtimestamp(int(seconds), UTC), int(objects), digest)
        except (ValueError, OverflowError, OSError):
            raise NotApproved("the request does not say which Report was read; read it again") from None


@dataclass(frozen=True)
class Review:
    """A Cleaner, its Report, and the run whose objects are to be approved."""

    cleaner: Cleaner
    report: Report
    run_time: datetime

    @property
    def action(self) -> Action:
        return action_of(self.cleaner.spec).name

    @property
    def rule(self) -> str:
        return rule_digest(self.cleaner.spec)

    @property
    def helm_release(self) -> str | None:
        """The release that manages the Cleaner. Its next upgrade would conflict with an approval made here."""
        return self.cleaner.metadata.annotations.get("meta.helm.sh/release-name")

    @property
    def change(self) -> Obj:
        approval = {"reviewedAt": format_time(self.run_time), "reviewedRule": self.rule}
        conditions = self.cleaner.spec.conditions.dump() | approval
        return {"spec": {"action": self.action, "resourceDeleteConditions": conditions}}

    @cached_property
    def covered(self) -> list[Entry]:
        """The entries that would pass `reviewedAt`."""
        time = self.run_time
        return [entry for entry in self.report.entries if entry.first_occurrence and entry.first_occurrence <= time]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(entry.resource.key for entry in self.covered)

    @cached_property
    def receipt(self) -> Receipt:
        metadata, digest = self.cleaner.metadata, sha256("\n".join(sorted(self.keys)).encode()).hexdigest()[:16]
        return Receipt(metadata.uid or "", metadata.generation or 0, self.run_time, len(self.keys), digest)

    def as_of(self, read: Receipt) -> Self:
        """Goes back to the run that was read. Later runs can only have taken objects out of what that run covers."""
        earlier = replace(self, run_time=read.run_time)
        if (read.uid, read.generation) != (earlier.receipt.uid, earlier.receipt.generation):
            raise _changed(self.cleaner)
        shrunk = read.run_time < self.run_time and earlier.receipt.objects < read.objects
        if read.run_time > self.run_time or not (earlier.receipt == read or shrunk):
            raise _changed(self.cleaner, "the Report of ")
        return earlier


def review_of(cleaner: Cleaner, report: Report | None) -> Review:
    key = CleanerKey.of(cleaner)
    if report is None or report.spec.run_time is None:
        raise NotApproved(f"{key.title} has no Report to review yet; run it first: cleaner run {key.arguments}")
    # Else a Report that shows a Transform could approve a Delete.
    if report.spec.cleaner_generation not in (None, cleaner.metadata.generation):
        raise NotApproved(f"{key.title} was edited after its Report was written; let it run again, then approve")
    return Review(cleaner, report, report.spec.run_time)


def open_review(cluster: Cluster, key: CleanerKey) -> Review:
    cleaner = _read(cluster, key)
    return review_of(cleaner, report_of(cluster, cleaner))


def is_approved(cleaner: Cleaner, read: Receipt) -> bool:
    """Whether the Cleaner's approval is in force, and is of that very run."""
    conditions = cleaner.spec.conditions
    if cleaner.metadata.uid != read.uid or cleaner.spec.action == "Scan" or not conditions.reviewed_at:
        return False
    return parse_time(conditions.reviewed_at) == read.run_time and conditions.reviewed_rule == rule_digest(cleaner.spec)


def approve(cluster: Cluster, shown: Review, *, on_dashboard: bool = False) -> bool:
    """Returns False if this approval was in force already."""
    key, read = CleanerKey.of(shown.cleaner), shown.receipt
    cleaner = _read(cluster, key)
    if is_approved(cleaner, read):
        return False
    try:
        if not review_of(cleaner, report_of(cluster, cleaner)).as_of(read).keys <= shown.keys:
            raise _changed(cleaner, "the Report of ")
        check_crd(cluster, shown)
        user = through_dashboard(caller(cluster)) if on_dashboard else caller(cluster)
        note = approval_note(cleaner, format_time(shown.run_time), shown.rule, user)
        cluster.patch(key.kind, *key, [*_steps(shown), *_noting(cleaner, note)])
    except CleanerError as error:
        # The same approval may have been sent twice at once, or its first attempt's answer may have been lost.
        if is_approved(_read(cluster, key), read):
            return in_doubt(error)
        # A failed JSON Patch test has no causes, while a refusal by the schema or an admission policy does.
        if isinstance(error, ApiError) and error.code == 422 and not error.causes:
            raise _changed(cleaner) from None
        raise
    return True


def check_crd(cluster: Cluster, shown: Review) -> None:
    """Tries the approval as a dry run. A CRD that drops `reviewedRule` would store a wider one than was given."""
    key = CleanerKey.of(shown.cleaner)
    try:
        stored = cluster.patch(key.kind, *key, _steps(shown), dry_run=True)["spec"]
    except ApiError as error:
        raise (NotApproved(_OLD_CRD) if any(map(_is_unknown_condition, error.causes)) else error) from None
    if not shown.change["spec"].items() <= stored.items():
        raise NotApproved(_OLD_CRD)


def _steps(shown: Review) -> list[Obj]:
    metadata = shown.cleaner.metadata
    return [
        {"op": "test", "path": "/metadata/uid", "value": metadata.uid},
        {"op": "test", "path": "/metadata/generation", "value": metadata.generation},
        *({"op": "add", "path": f"/spec/{field}", "value": value} for field, value in shown.change["spec"].items()),
    ]


def _noting(cleaner: Cleaner, note: str) -> list[Obj]:
    """The note goes in the same write as the approval. A JSON Patch cannot add a key to a map that is not there."""
    path = "/metadata/annotations"
    if cleaner.metadata.annotations:
        return [{"op": "add", "path": f"{path}/{APPROVAL.replace('/', '~1')}", "value": note}]
    return [{"op": "test", "path": path, "value": None}, {"op": "add", "path": path, "value": {APPROVAL: note}}]


def _is_unknown_condition(cause: Obj) -> bool:
    return cause.get("field") == "spec.resourceDeleteConditions" and "unknown field" in str(cause.get("message"))


def _read(cluster: Cluster, key: CleanerKey) -> Cleaner:
    return load_cleaner(get_cleaner(cluster, key))


def _changed(cleaner: Cleaner, part: str = "") -> NotApproved:
    return NotApproved(f"{part}{CleanerKey.of(cleaner).title} changed while it was shown; read it again")
