"""Puts our keep marker on an object, and takes our markers off."""

from datetime import datetime, timedelta

from cleaner.api import names
from cleaner.api.errors import BadInput
from cleaner.api.objects import Kind, Obj
from cleaner.api.times import format_time, parse_time
from cleaner.kube.cluster import Cluster

OUR_MARKERS = (names.KEEP, names.KEEP_UNTIL, names.IGNORE, names.IGNORE_UNTIL)


def keep(cluster: Cluster, kind: Kind, namespace: str | None, name: str, span: timedelta | None, now: datetime) -> str:
    """Sets the marker, and gives it as key=value. A later keep-until is never shortened."""
    obj = _get(cluster, kind, namespace, name)
    key, value = (names.KEEP, "true") if span is None else (names.KEEP_UNTIL, format_time(now + span))
    if span is not None and (present := (obj["metadata"].get("annotations") or {}).get(key)) is not None:
        try:
            value = present if parse_time(present) > now + span else value
        except ValueError:
            value = present  # An unreadable time keeps for ever.
    cluster.patch(kind, namespace, name, {"metadata": {"annotations": {key: value}}})
    return f"{key}={value}"


def unkeep(cluster: Cluster, kind: Kind, namespace: str | None, name: str) -> list[str]:
    """Takes our markers off, and gives each as key=value. Other tools' markers stay."""
    metadata = _get(cluster, kind, namespace, name)["metadata"]
    found = {
        place: ours
        for place in ("annotations", "labels")
        if (ours := {key: value for key, value in (metadata.get(place) or {}).items() if key in OUR_MARKERS})
    }
    if found:
        change = {place: dict.fromkeys(ours) for place, ours in found.items()}
        cluster.patch(kind, namespace, name, {"metadata": change | {"uid": metadata["uid"]}})
    return [f"{key}={value}" for ours in found.values() for key, value in ours.items()]


def _get(cluster: Cluster, kind: Kind, namespace: str | None, name: str) -> Obj:
    obj = cluster.get(kind, namespace, name)
    if obj is None:
        where = f" in namespace {namespace}; name its namespace with -n" if kind.namespaced else ""
        raise BadInput(f"there is no {kind.kind} {name}{where}")
    return obj
