"""Lists the cluster's Cleaners, valid or not, each with the reason why it is not acting, if there is one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache

from cleaner.actions import Action, action_of
from cleaner.api.catalog import CLEANER, NAMESPACE, NO_CRDS
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.names import PAUSED
from cleaner.api.objects import GroupKind, Obj
from cleaner.api.parsing import parse_status
from cleaner.api.report import Report
from cleaner.api.status import CleanerStatus
from cleaner.api.times import server_time
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source, objects
from cleaner.plan.context import operator_namespaces
from cleaner.policy.brakes import Brakes
from cleaner.policy.key import CleanerKey
from cleaner.policy.pause import Pause, annotations_of
from cleaner.selection.scope import selects
from cleaner.store.reports import load_report, report_of
from cleaner.validation import load_cleaner

ABANDONED_AFTER = timedelta(minutes=2)


@dataclass(frozen=True)
class Listed:
    manifest: Obj
    status: CleanerStatus
    cleaner: Cleaner | None  # None if it is invalid.
    problem: str | None = None  # Why it is invalid.
    pause: str | None = None
    brakes: Brakes | None = None  # None if it is invalid.

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])

    @property
    def key(self) -> CleanerKey:
        return CleanerKey.of(self.manifest)

    @property
    def action(self) -> Action | None:
        return action_of(self.cleaner.spec) if self.cleaner else None

    @property
    def ready_reason(self) -> str | None:
        """The reason of the Ready condition, or None if the Cleaner was edited since it was set."""
        current = self.status.observed_generation == self.manifest["metadata"].get("generation")
        return self.status.conditions[0].reason if current and self.status.conditions else None

    def running(self, now: datetime) -> bool:
        """A killed operator leaves activeRun behind. The API server notes when its lock was last renewed."""
        managers = self.manifest["metadata"].get("managedFields") or ()
        times = [server_time(one.get("time")) for one in managers if one.get("subresource") == "status"]
        return self.status.active_run is not None and now - max(filter(None, times), default=now) < ABANDONED_AFTER

    def check_vetted(self) -> None:
        """Raises if it has a metricSource that no run or operator has accepted.

        Only the operator knows --allow-host, and an author must not get round it by way of the dashboard.
        """
        selectors = self.cleaner.spec.resource_policy_set.resource_selectors if self.cleaner else ()
        if self.ready_reason in (None, "InvalidSpec") and any(selector.metric_source for selector in selectors):
            raise CleanerError("its metricSource is not asked until an operator has accepted the Cleaner as it is")

    @property
    def backs_up(self) -> bool:
        spec = self.manifest.get("spec") or {}
        return "rollback" in spec or "storeResourcePath" in spec

    @property
    def halt(self) -> str | None:
        """Why it would not act now, even with an action other than Scan."""
        if self.cleaner is None:
            return "it is invalid, and does not run"
        if self.cleaner.spec.suspend:
            return "it is suspended"
        if self.ready_reason == "BlastRadiusExceeded":
            return "its last run exceeded blastRadiusLimit; it acts again once fewer objects are due"
        return self.pause

    @property
    def restraint(self) -> str | None:
        """Why it acts on nothing as things stand."""
        scans = self.cleaner is not None and self.cleaner.spec.action == "Scan"
        return "; ".join(filter(None, ("its action is Scan, which only reports" if scans else None, self.halt))) or None

    def selects(self, kind: GroupKind) -> bool:
        """Whether it may select this kind. It reads the raw manifest, so it works for an invalid Cleaner too."""
        try:
            selectors = self.manifest["spec"]["resourcePolicySet"]["resourceSelectors"]
            return any(selects(selector["kind"], selector.get("group"), kind) for selector in selectors)
        except (LookupError, TypeError, AttributeError):
            return True

    def report(self, cluster: Cluster) -> Report | None:
        return report_of(cluster, self.cleaner) if self.cleaner else load_report(cluster, self.key)


def list_cleaners(cluster: Cluster, operator_namespace: str | None = None) -> list[Listed]:
    try:
        manifests = list(objects(cluster, CLEANER))
    except ApiError as error:
        if error.code != 404:
            raise
        raise CleanerError(NO_CRDS) from None
    return listed(cluster, manifests, operator_namespace)


def listed(source: Source, manifests: list[Obj], operator_namespace: str | None = None) -> list[Listed]:
    lister = Lister(source, operator_namespace)

    def read(manifest: Obj) -> Listed:
        try:
            return lister.listed(load_cleaner(manifest), manifest)
        except BadInput as error:
            return Listed(manifest, parse_status(manifest), None, str(error))

    return list(map(read, manifests))


class Lister:
    """Reads each of the operator's Namespaces once."""

    def __init__(self, source: Source, operator_namespace: str | None) -> None:
        self._source, self._operator_namespace = source, operator_namespace
        self._annotations = cache(self._read_annotations)

    def listed(self, cleaner: Cleaner, manifest: Obj | None = None) -> Listed:
        found = Listed(manifest or cleaner.dump(), cleaner.status, cleaner)
        assumed = {PAUSED: "true"} if found.ready_reason == "Paused" else {}
        namespaces = {
            name: assumed if (known := self._annotations(name)) is None else known
            for name in sorted(operator_namespaces(cleaner, self._operator_namespace))
        }
        paused = next((name for name in namespaces if Pause.read(name, namespaces[name]).paused), None)
        pause = paused and f"cleaning is paused by the annotation {PAUSED} on Namespace {paused}"
        return replace(found, pause=pause, brakes=Brakes(cleaner, namespaces))

    def _read_annotations(self, name: str) -> Mapping[str, str] | None:
        """None if the Namespace may not be read."""
        with suppress(CleanerError):
            return annotations_of(self._source.get(NAMESPACE, None, name))
        return None
