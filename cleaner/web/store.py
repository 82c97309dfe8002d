"""Reads and caches what the pages show. A Report is loaded once for each resourceVersion, so large ones stay quick."""

import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from math import inf
from operator import attrgetter

from flask import abort, current_app

from cleaner.api.catalog import CLEANER, REPORT
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Kind, Meta, Ref, meta_of
from cleaner.api.report import Entry, Report, State, summarise
from cleaner.api.selectors import name_is
from cleaner.installed import Listed, list_cleaners, listed
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey
from cleaner.web.settings import Settings

PATIENCE = 30.0
READS_AT_ONCE = 8
# What needs a look comes first.
STATES: tuple[State, ...] = ("Failed", "Unknown", "Eligible", "Pending", "Kept", "Deleted", "Transformed")


@dataclass(frozen=True, slots=True)
class Row:
    cleaner: str
    entry: Entry
    text: str  # What a search looks in, in lower case.
    order: tuple[int, float]


class Loaded:
    """A Report, ready to be searched."""

    def __init__(self, report: Report, version: str = "") -> None:
        """`version` is the stored Report's resourceVersion."""
        self.report, self.version, self.summary = report, version, summarise(report.entries)
        for entry in report.entries:
            entry.full_resource = entry.transformed = None  # So that no page can show an object's contents.
        self.rows = sorted((_row(report.name, entry) for entry in report.entries), key=attrgetter("order"))
        self.forecasts = Counter((entry.state, entry.delete_after) for entry in report.entries)
        self.kinds = {entry.resource.kind for entry in report.entries}
        self.namespaces = {entry.resource.namespace for entry in report.entries if entry.resource.namespace}


def _row(cleaner: str, entry: Entry) -> Row:
    due = entry.delete_after.timestamp() if entry.delete_after else inf
    text = f"{entry.resource} {entry.message or ''} {entry.reason or ''}".lower()
    return Row(cleaner, entry, text, (STATES.index(entry.state), due))


class Store:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self.cluster, self.settings = cluster, settings
        # An error page is better than one that never loads.
        self.reader = cluster.impatient(PATIENCE)
        self._loaded: dict[CleanerKey, tuple[tuple[str, str], Loaded | None]] = {}
        self._loading: dict[CleanerKey, threading.Lock] = defaultdict(threading.Lock)
        self._created = lru_cache(10_000)(self._read_created)

    def cleaners(self) -> list[Listed]:
        cleaners = list_cleaners(self.reader, self.settings.operator_namespace)
        for key in self._loaded.keys() - {each.key for each in cleaners}:
            self._loaded.pop(key, None)
        return cleaners

    def cleaner(self, name: str) -> Listed:
        manifest = self.reader.get(CLEANER, None, name)
        if manifest is None:
            abort(404, f"There is no Cleaner named {name}.")
        return listed(self.reader, [manifest], self.settings.operator_namespace)[0]

    def loaded(self, cleaner: Listed) -> Loaded | None:
        head = self._meta(REPORT, *cleaner.key)
        if head is None:
            return None
        version = cleaner.manifest["metadata"]["uid"], head.resource_version
        with self._loading[cleaner.key]:
            known = self._loaded.get(cleaner.key)
            if known is None or known[0] != version:
                report = cleaner.report(self.reader)
                known = self._loaded[cleaner.key] = version, Loaded(report, head.resource_version) if report else None
        return known[1]

    def all_loaded(self, cleaners: list[Listed]) -> dict[str, Loaded]:
        with ThreadPoolExecutor(READS_AT_ONCE) as pool:
            pairs = zip(cleaners, pool.map(self.loaded, cleaners), strict=True)
        return {cleaner.name: loaded for cleaner, loaded in pairs if loaded}

    def report(self, cleaner: Listed) -> Report | None:
        loaded = self.loaded(cleaner)
        return loaded.report if loaded else None

    def creation_times(self, refs: list[Ref]) -> dict[Ref, datetime | None]:
        """Reads creation times, which entries do not store. None if the object is gone or may not be read."""

        def created(ref: Ref) -> datetime | None:
            with suppress(CleanerError):
                return self._created(ref)
            return None

        with ThreadPoolExecutor(READS_AT_ONCE) as pool:
            return dict(zip(refs, pool.map(created, refs), strict=True))

    def _read_created(self, ref: Ref) -> datetime | None:
        meta = self._meta(self.reader.kind(*ref.group_kind), ref.namespace, ref.name)
        return meta.created if meta and ref.uid in (None, meta.ref.uid) else None

    def _meta(self, kind: Kind, namespace: str | None, name: str) -> Meta | None:
        fields = (name_is(name),)
        found = [obj for page in self.reader.pages(kind, namespace, fields=fields, metadata_only=True) for obj in page]
        return meta_of(found[0]) if found else None


def store() -> Store:
    found: Store = current_app.extensions["cleaner"]
    return found
