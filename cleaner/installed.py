"""Lists the Cleaners and NamespacedCleaners, valid or not, each with the reason why it is not acting, if any."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from cleaner.actions import Action, action_of
from cleaner.api.catalog import CLEANER, NAMESPACE, NAMESPACED_CLEANER, NO_CRDS, built_in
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
from cleaner.policy.brakes import PAUSED_BY_ADMINS, Brakes
from cleaner.policy.key import CleanerKey
from cleaner.policy.namespace_limits import NOT_ENABLED, SWITCHED_OFF, TOO_MANY
from cleaner.policy.pause import Pause, annotations_of
from cleaner.selection.scope import selects
from cleaner.store.reports import load_report, report_of
from cleaner.validation import load_cleaner

ABANDONED_AFTER = timedelta(minutes=2)
UNSEEN = "NamespacedCleaners are left out, since you may not list them; they may delete more"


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
        """NS/NAME for a NamespacedCleaner, so that no two have the same."""
        return str(self.key)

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

    @property
    def switched_off(self) -> bool:
        return self.status.reason == NOT_ENABLED

    @property
    def seen_by_operator(self) -> bool:
        """A NamespacedCleaner's status does not name the operator's namespace."""
        return bool(self.status.conditions if self.key.namespace else self.status.operator_namespace)

    def running(self, now: datetime) -> bool:
        """A killed operator leaves activeRun behind. The API server notes when its lock was last renewed."""
        managers = self.manifest["metadata"].get("managedFields") or ()
        times = [server_time(one.get("time")) for one in managers if one.get("subresource") == "status"]
        return self.status.active_run is not None and now - max(filter(None, times), default=now) < ABANDONED_AFTER

    def check_vetted(self) -> None:
        """Raises if it has a metricSource that no run or operator has accepted.

        Only the operator knows --allow-host, and an author must not get round it by way of the dashboard.
        """
        if self.asks_servers and self.key.namespace:  # It could redirect, or its status could be forged.
            raise CleanerError("only the operator asks a NamespacedCleaner's metricSource")
        if self.asks_servers and self.ready_reason in (None, "InvalidSpec"):
            raise CleanerError("its metricSource is not asked until an operator has accepted the Cleaner as it is")

    @property
    def asks_servers(self) -> bool:
        selectors = self.cleaner.spec.resource_policy_set.resource_selectors if self.cleaner else ()
        return any(selector.metric_source for selector in selectors)

    @property
    def backs_up(self) -> bool:
        spec = self.manifest.get("spec") or {}
        return "rollback" in spec or "storeResourcePath" in spec

    @property
    def halt(self) -> str | None:
        """Why it would not act now, even with an action other than Scan."""
        if self.cleaner is None:
            return "it is invalid, and does not run"
        if self.switched_off:
            return SWITCHED_OFF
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
        if self.key.namespace and (known := built_in().get(*kind)) and not known.namespaced:
            return False
        try:
            selectors = self.manifest["spec"]["resourcePolicySet"]["resourceSelectors"]
            return any(selects(selector["kind"], selector.get("group"), kind) for selector in selectors)
        except (LookupError, TypeError, AttributeError):
            return True

    def report(self, cluster: Cluster) -> Report | None:
        return report_of(cluster, self.cleaner) if self.cleaner else load_report(cluster, self.key)


class Installed(NamedTuple):
    cleaners: list[Listed]
    gap: str | None  # Says that NamespacedCleaners may be missing.


def installed(cluster: Cluster, operator_namespace: str | None = None, namespace: str | None = None) -> Installed:
    """With `namespace`, the NamespacedCleaners of other namespaces are left out."""
    try:
        manifests = list(objects(cluster, CLEANER))
    except ApiError as error:
        if error.code != 404:
            raise
        raise CleanerError(NO_CRDS) from None
    namespaced = namespaced_manifests(cluster, namespace)
    cleaners = listed(cluster, [*manifests, *(namespaced or ())], operator_namespace)
    return Installed(cleaners, UNSEEN if namespaced is None else None)


def namespaced_manifests(cluster: Cluster, namespace: str | None) -> list[Obj] | None:
    """None if the cluster may have some that this user may not list."""
    try:
        return list(objects(cluster, NAMESPACED_CLEANER, namespace))
    except ApiError as error:
        if error.code not in (403, 404):
            raise
        return None if cluster.catalog().get(*NAMESPACED_CLEANER.group_kind) else []


def listed(source: Source, manifests: list[Obj], operator_namespace: str | None = None) -> list[Listed]:
    """A NamespacedCleaner's status does not name the operator's namespace, so that of a cluster's Cleaner serves."""
    noted = (parse_status(one).operator_namespace for one in manifests if not CleanerKey.of(one).namespace)
    of_cluster = Lister(source, operator_namespace)
    of_teams = Lister(source, operator_namespace or next(filter(None, noted), None))

    def read(manifest: Obj) -> Listed:
        unloaded = Listed(manifest, parse_status(manifest), None)
        if unloaded.ready_reason == TOO_MANY:  # There can be any number of these, so they are not even checked.
            return replace(unloaded, problem=unloaded.status.failure_message)
        try:
            return (of_teams if unloaded.key.namespace else of_cluster).listed(load_cleaner(manifest), manifest)
        except BadInput as error:
            return replace(unloaded, problem=str(error))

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
        pause = pause and (PAUSED_BY_ADMINS if found.key.namespace else pause)
        return replace(found, pause=pause, brakes=Brakes(cleaner, namespaces))

    def _read_annotations(self, name: str) -> Mapping[str, str] | None:
        """None if the Namespace may not be read."""
        with suppress(CleanerError):
            return annotations_of(self._source.get(NAMESPACE, None, name))
        return None
