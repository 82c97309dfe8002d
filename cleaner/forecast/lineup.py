"""The Cleaners that a forecast plays: the cluster's, with those from files in place of the ones of the same name."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from operator import attrgetter

from cleaner.api.catalog import NO_CRDS
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.api.report import Report
from cleaner.as_applied import Applied, as_applied
from cleaner.installed import Listed, Lister, installed, listed, namespaced_manifests
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source
from cleaner.policy.key import CleanerKey


@dataclass
class Lineup:
    cleaners: dict[str, Listed] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    whole: bool = True  # False if NamespacedCleaners may be missing.
    _reports: dict[str, Callable[[], Report | None]] = field(default_factory=dict)

    @classmethod
    def of_cluster(
        cls, cluster: Cluster, operator_namespace: str | None, *, optional: bool = False, namespace: str | None = None
    ) -> "Lineup":
        """With `optional`, it is empty if the cluster has no CRDs, or this user may not list Cleaners.

        With `namespace`, it has the NamespacedCleaners of that one only.
        """
        try:
            found, gap = installed(cluster, operator_namespace, namespace)
        except CleanerError as error:
            forbidden = isinstance(error, ApiError) and error.code == 403
            if not optional or not (forbidden or str(error) == NO_CRDS):
                raise
            return cls(notes=["the cluster's other Cleaners are left out, since you may not list them"] * forbidden)
        return cls._of(cluster, found, [gap] if gap else [])

    @classmethod
    def of_namespaces(cls, cluster: Cluster, operator_namespace: str | None, namespaces: Iterable[str]) -> "Lineup":
        """For someone who may not list the cluster's Cleaners."""
        manifests = list[Obj]()
        for namespace in sorted(namespaces):
            if (found := namespaced_manifests(cluster, namespace)) is None:
                raise CleanerError(f"you may not list the NamespacedCleaners in {namespace}")
            manifests += found
        note = "the cluster's Cleaners are left out, since you may not list them"
        return cls._of(cluster, listed(cluster, manifests, operator_namespace), [note])

    @classmethod
    def _of(cls, cluster: Cluster, found: list[Listed], gaps: list[str]) -> "Lineup":
        reports = {one.name: cache(partial(one.report, cluster)) for one in found}
        return cls({one.name: one for one in found}, gaps, not gaps, dict(reports))

    def report(self, listed: Listed) -> Report | None:
        return self._reports[listed.name]()

    def with_files(self, cleaners: Sequence[Cleaner], source: Source, operator_namespace: str | None) -> "Lineup":
        """As it would be after `kubectl apply`. In a cluster, each has the history of the Cleaner that it replaces."""
        after, lister = (
            Lineup(dict(self.cleaners), list(self.notes), self.whole, dict(self._reports)),
            Lister(source, operator_namespace),
        )
        for cleaner in cleaners:
            name = str(CleanerKey.of(cleaner))
            applied = as_applied(source, cleaner) if isinstance(source, Cluster) else Applied(cleaner)
            after.cleaners[name] = lister.listed(applied.cleaner)
            after._reports[name] = partial(attrgetter("report"), applied)
            after.notes += [f"{name}: {applied.note}"] if applied.note else []
        return after
