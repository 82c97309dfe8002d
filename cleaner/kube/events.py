"""Builds and records Kubernetes Events, which `kubectl describe` shows with an object."""

from datetime import datetime

from cleaner.api.catalog import EVENT
from cleaner.api.names import FIELD_MANAGER
from cleaner.api.objects import Obj, Ref
from cleaner.api.text import plain
from cleaner.api.times import format_time
from cleaner.kube.cluster import Cluster


def new_event(about: Ref, reason: str, message: str, now: datetime, *, warning: bool, count: int = 1) -> Obj:
    """Returns an Event without a name. The API server accepts Events on cluster-scoped objects only in `default`."""
    involved = {"apiVersion": about.api_version, "kind": about.kind, "name": about.name}
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"namespace": about.namespace or "default"},
        "involvedObject": involved | {"namespace": about.namespace, "uid": about.uid},
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": plain(message),
        "source": {"component": FIELD_MANAGER},
        "firstTimestamp": format_time(now),
        "lastTimestamp": format_time(now),
        "count": count,
    }


def record_event(cluster: Cluster, about: Ref, reason: str, message: str, now: datetime, *, warning: bool) -> None:
    event = new_event(about, reason, message, now, warning=warning)
    event["metadata"]["generateName"] = "cleaner-"
    cluster.create(EVENT, event, brief=True)
