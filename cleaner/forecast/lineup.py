"""The Cleaners that a forecast plays: the cluster's, with those from files in place of the ones of the same name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from operator import attrgetter

from cleaner.api.catalog import NO_CRDS
from cleaner.api.cleaner import Cleaner
from cleaner.api.errors import CleanerError
from cleaner.api.report import Report
from cleaner.as_applied import Applied, as_applied
from cleaner.installed import Listed, Lister, list_cleaners
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.source import Source


@dataclass
class Lineup:
    cleaners: dict[str, Listed] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _reports: dict[str, Callable[[], Report | None]] = field(default_factory=dict)

    @classmethod
    def of_cluster(cls, cluster: Cluster, operator_namespace: str | None, *, optional: bool = False) -> "Lineup":
        """With `optional`, it is empty if the cluster has no CRDs, or this user may not list Cleaners."""
        try:
            found = list_cleaners(cluster, operator_namespace)
        except CleanerError as error:
            forbidden = isinstance(error, ApiError) and error.code == 403
            if not optional or not (forbidden or str(error) == NO_CRDS):
                raise
            return cls(notes=["the cluster's other Cleaners are left out, since you may not list them"] * forbidden)
        reports = {one.name: cache(partial(one.report, cluster)) for one in found}
        return cls({one.name: one for one in found}, [], dict(reports))

    def report(self, listed: Listed) -> Report | None:
        return self._reports[listed.name]()

    def with_files(self, cleaners: Sequence[Cleaner], source: Source, operator_namespace: str | None) -> "Lineup":
        """As it would be after `kubectl apply`. In a cluster, each has the history of the Cleaner that it replaces."""
        after, lister = (
            Lineup(dict(self.cleaners), list(self.notes), dict(self._reports)),
            Lister(source, operator_namespace),
        )
        for cleaner in cleaners:
            applied = as_applied(source, cleaner) if isinstance(source, Cluster) else Applied(cleaner)
            after.cleaners[cleaner.name] = lister.listed(applied.cleaner)
            after._reports[cleaner.name] = partial(attrgetter("report"), applied)
            after.notes += [f"{cleaner.name}: {applied.note}"] if applied.note else []
        return after
