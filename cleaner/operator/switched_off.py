"""Tells NamespacedCleaners that they are not being run, when the operator has no `--namespaced-cleaners`.

Their next run is taken out of their status too, so that none is made up for when they are turned on again.
"""

import logging
import threading
from collections.abc import Callable

from cleaner.api.catalog import NAMESPACED_CLEANER
from cleaner.api.parsing import parse_status
from cleaner.api.selectors import Requirement, labels_match
from cleaner.api.times import utc_now
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.metadata_watch import MetadataWatch
from cleaner.policy.key import CleanerKey
from cleaner.policy.namespace_limits import NOT_ENABLED, SWITCHED_OFF
from cleaner.run.outcome import as_cleaner_error, readiness

AGAIN_AFTER = 300.0  # Seconds. An admin can still create one.
AFTER_A_FAILURE = 15.0
log = logging.getLogger(__name__)


def keep_marking(
    cluster: Cluster, selector: tuple[Requirement, ...], leading: Callable[[], bool], stopping: threading.Event
) -> None:
    pause = 0.5
    while not stopping.wait(pause):
        try:
            pause = 0.5
            if leading():
                mark_as_off(cluster, selector, lambda: leading() and not stopping.is_set())
                pause = AGAIN_AFTER
        except Exception as error:
            # An install from before NamespacedCleaners has neither the CRD nor the rights.
            lasting = isinstance(error, ApiError) and error.code in (403, 404)
            pause = AGAIN_AFTER if lasting else AFTER_A_FAILURE
            log.debug("cannot mark NamespacedCleaners as not running: %s", as_cleaner_error(error, "the marking"))


def mark_as_off(cluster: Cluster, selector: tuple[Requirement, ...], active: Callable[[], bool]) -> None:
    listed = MetadataWatch(cluster, NAMESPACED_CLEANER).listed()
    for key in [CleanerKey.of(one) for one in listed if labels_match(selector, one["metadata"].get("labels") or {})]:
        manifest = cluster.get(key.kind, *key) if active() else None
        if manifest and parse_status(manifest).reason != NOT_ENABLED:
            status = readiness(manifest, False, NOT_ENABLED, SWITCHED_OFF, utc_now())
            status |= dict.fromkeys(("nextScheduleTime", "runNowAfter", "waitingSince"))
            cluster.patch(key.kind, *key, {"status": status}, subresource="status")
