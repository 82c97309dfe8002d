"""Asks the cluster's Argo CD Applications whether the label `app.kubernetes.io/instance` on an object is theirs."""

import threading
from collections import defaultdict

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, ManagedBy, Ref, ref_of
from cleaner.kube.source import Source, objects
from cleaner.policy.inventories import APPLICATION, Place, is_listed, listed_by
from cleaner.policy.managed import ARGO, manager


class ApplicationReader:
    """Reads nothing until it is asked, and each Application once. Safe to share between threads."""

    def __init__(self, source: Source) -> None:
        self._source, self._lock = source, threading.Lock()
        self._kind: Kind | None = None
        self._homes: dict[str, list[str | None]] | None = None  # By name, the namespaces with such an Application.
        self._listed: dict[tuple[str | None, str], frozenset[Place]] = {}
        self._failure: str | None = None

    def confirm(self, ref: Ref, label: ManagedBy) -> ManagedBy | str | None:
        """The Application that lists the object, or why that cannot be known."""
        with self._lock:
            try:
                return self._failure or self._confirm(ref, label)
            except CleanerError as error:
                self._failure = str(error)
                return self._failure

    def _confirm(self, ref: Ref, label: ManagedBy) -> ManagedBy | None:
        if self._homes is None:
            self._kind, self._homes = self._source.catalog().get(*APPLICATION), defaultdict(list)
            for obj in objects(self._source, self._kind, None, metadata_only=True) if self._kind else ():
                self._homes[obj["metadata"]["name"]].append(ref_of(obj).namespace)
        for home in self._homes.get(label.name, ()):
            if self._kind and label.namespace in (None, home):
                if (home, label.name) not in self._listed:
                    self._listed[home, label.name] = listed_by(self._source.get(self._kind, home, label.name) or {})
                if is_listed(ref, self._listed[home, label.name]):
                    return manager(ARGO, label.name, label.namespace)
        return None
