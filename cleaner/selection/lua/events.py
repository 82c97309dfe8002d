"""Gives scripts an object's Events, for `includeEvents`. Each namespace's Events are listed once per run."""

from collections import defaultdict

from cleaner.api.catalog import EVENT
from cleaner.api.objects import Obj
from cleaner.api.times import format_time, server_time
from cleaner.kube.source import Source, objects
from cleaner.selection.rule import Reading

_NO_TIME = "0001-01-01T00:00:00Z"  # Go's zero time, which k8s-cleaner gives.
# Events by the kind and name of their object, each with the UID that it names, if any.
_Index = dict[tuple[str, str], list[tuple[str | None, Obj]]]


class Events:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._namespaces: dict[str, _Index] = {}

    @staticmethod
    def of(reading: Reading) -> "Events":
        events: Events = reading.shared.setdefault("events", Events(reading.source))
        return events

    def on(self, obj: Obj) -> list[Obj]:
        """Returns the object's Events, newest first, without those about an earlier object of that name."""
        metadata = obj["metadata"]
        # Events about cluster-scoped objects are kept in `default`.
        namespace = metadata.get("namespace") or "default"
        if namespace not in self._namespaces:
            self._namespaces[namespace] = self._read(namespace)
        about, uid = self._namespaces[namespace].get((obj["kind"], metadata["name"]), ()), metadata.get("uid")
        # The kubelet gives its Node's name as the UID.
        found = [event for named, event in about if not uid or named in (None, uid, metadata["name"])]
        return sorted(found, key=lambda event: event["lastTimestamp"], reverse=True)

    def _read(self, namespace: str) -> _Index:
        index: _Index = defaultdict(list)
        for event in objects(self._source, EVENT, namespace):
            about = event.get("involvedObject") or {}
            index[about.get("kind", ""), about.get("name", "")].append((about.get("uid") or None, _brief(event)))
        return index


def _brief(event: Obj) -> Obj:
    """Those written through events.k8s.io keep their count and time in other fields."""
    series = event.get("series") or {}
    times = series.get("lastObservedTime"), event.get("lastTimestamp"), event.get("eventTime")
    time = server_time(next(filter(None, times), None) or event["metadata"].get("creationTimestamp"))
    return {key: event.get(key) or "" for key in ("reason", "message", "type")} | {
        "count": series.get("count") or event.get("count") or 1,
        "lastTimestamp": format_time(time.replace(microsecond=0)) if time else _NO_TIME,
    }
