"""Scans with every ready-made Cleaner, for `cleaner scan --library`. Each kind is listed once for all of them."""

from dataclasses import dataclass, field
from datetime import datetime

from cleaner.api.catalog import built_in
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind
from cleaner.api.parsing import parse_cleaner
from cleaner.api.report import Report, summarise
from cleaner.api.text import counted
from cleaner.api.times import utc_now
from cleaner.kube.cluster import Cluster
from cleaner.kube.deadline import Deadline
from cleaner.kube.errors import ApiError
from cleaner.kube.snapshot import Snapshot
from cleaner.kube.source import Source, objects
from cleaner.library import shelf
from cleaner.policy import time_limit
from cleaner.progress import Progress, quietly
from cleaner.scan import scan


@dataclass
class Sweep:
    source: Snapshot
    namespace: str | None = None  # With `scan -n`.
    scanned: list[tuple[Cleaner, Report]] = field(default_factory=list)
    failed: dict[str, CleanerError] = field(default_factory=dict)  # By Cleaner, why it could not run.
    warnings: list[str] = field(default_factory=list)

    @property
    def saw_anything(self) -> bool:
        """Whether any scan could read something. With a namespace, scans of cluster-scoped kinds always succeed."""
        selectors = (one for cleaner, _ in self.scanned for one in cleaner.spec.resource_policy_set.resource_selectors)
        kinds = (built_in().get(selector.group, selector.kind) for selector in selectors)
        return any(not self.namespace or kind is None or kind.namespaced for kind in kinds)


def sweep(
    source: Source,
    now: datetime,
    operator_namespace: str | None = None,
    progress: Progress = quietly,
    namespace: str | None = None,
) -> Sweep:
    source = source.until(Deadline(time_limit.DEFAULT)) if isinstance(source, Cluster) else source
    started, found, cleaners = utc_now(), Sweep(Snapshot(source), namespace), shelf.cleaners()
    # The one for every kind comes last, when most kinds have been listed already.
    cleaners.sort(key=_selects_every_kind)
    for number, cleaner in enumerate(cleaners, 1):
        progress(f"Scanning {cleaner.name} ({number} of {len(cleaners)})")
        try:
            chosen = _within_rights(cleaner, found) if namespace and _selects_every_kind(cleaner) else cleaner
            result = scan(
                chosen, found.source, now, namespace=namespace, operator_namespace=operator_namespace, dated=False
            )
        except CleanerError as error:
            # With no answer or no login, each further Cleaner would only wait to fail the same way.
            if getattr(error, "code", None) in (0, 401):
                raise
            found.failed[cleaner.name] = error
        else:
            found.scanned.append((cleaner, result.report))
            found.warnings += result.warnings
    found.scanned.sort(key=lambda pair: pair[0].name)
    # The users of an object that was created during the scan may be missing from lists that were made earlier.
    if source.live and (too_new := found.source.created_after(started)):
        for _, report in found.scanned:
            report.spec.resource_info = [entry for entry in report.entries if entry.resource.uid not in too_new]
            report.spec.summary = summarise(report.entries)
    return found


def _selects_every_kind(cleaner: Cleaner) -> bool:
    return cleaner.spec.resource_policy_set.resource_selectors[0].kind == "*"


def _within_rights(cleaner: Cleaner, found: Sweep) -> Cleaner:
    """Even a namespace's admin may not list every kind in it, so `kind: "*"` becomes the kinds that the user may."""
    kinds = [kind for kind in found.source.catalog().stored("delete") if kind.namespaced]
    allowed = [kind for kind in kinds if _may_list(found, kind)]
    if len(allowed) in (0, len(kinds)):
        return cleaner
    hidden = ", ".join(sorted(kind.plural for kind in kinds if kind not in allowed))
    skipped = counted(len(kinds) - len(allowed), "kind")
    found.warnings.append(f"{cleaner.name} left out {skipped} that you may not list: {hidden}")
    manifest = shelf.manifest_of(cleaner.name)
    policy = manifest["spec"]["resourcePolicySet"]
    wildcard, *others = policy["resourceSelectors"]
    policy["resourceSelectors"] = [wildcard | {"group": kind.group, "kind": kind.kind} for kind in allowed] + others
    return parse_cleaner(manifest)


def _may_list(found: Sweep, kind: Kind) -> bool:
    try:
        next(objects(found.source, kind, found.namespace, metadata_only=True), None)
    except ApiError as error:
        if error.code != 403:
            raise
        return False
    return True
