"""Watches the NamespacedCleaners, apart from the cluster's Cleaners.

Teams can write any number of them, at any size. So only their metadata is read, a page at a time, and no trouble here
makes the operator unready or delays the other watch.
"""

import logging
import threading

from cleaner.api.catalog import NAMESPACED_CLEANER, NO_NAMESPACED_CRDS
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.metadata_watch import MetadataWatch
from cleaner.operator.namespaced_roster import NamespacedRoster
from cleaner.policy.key import CleanerKey
from cleaner.run.outcome import as_cleaner_error

AGAIN_AFTER = 2.0
log = logging.getLogger(__name__)


class NamespacedWatch:
    def __init__(self, cluster: Cluster, roster: NamespacedRoster) -> None:
        self._watch, self._roster = MetadataWatch(cluster, NAMESPACED_CLEANER), roster
        self._said: str | None = "starting"

    def serve(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                self._follow(stopping)
            except Exception as error:
                code = error.code if isinstance(error, ApiError) else None
                why = NO_NAMESPACED_CRDS if code == 404 else str(as_cleaner_error(error, "the watch"))
                if code != 410 and why != self._said:  # After a 410, a new list is all that it takes.
                    self._said = why
                    log.warning("cannot watch NamespacedCleaners: %s", why)
            stopping.wait(AGAIN_AFTER)

    def _follow(self, stopping: threading.Event) -> None:
        self._roster.replace(self._watch.listed())
        if self._said:
            log.info("watching NamespacedCleaners")
        while not stopping.is_set():
            for change, manifest in self._watch.events():
                if change == "DELETED":
                    self._roster.gone(CleanerKey.of(manifest))
                else:
                    self._roster.saw(manifest)
            self._said = None
            stopping.wait(0.1)
