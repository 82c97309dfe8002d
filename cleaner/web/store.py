"""Reads and caches what the pages show. A Report is loaded once for each resourceVersion, so large ones stay quick."""

import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from flask import abort, current_app, flash, g

from cleaner.api.catalog import CLEANER
from cleaner.api.names import CLEANER_LABEL
from cleaner.api.objects import Obj
from cleaner.api.report import Report, label_value
from cleaner.api.selectors import Requirement, name_is
from cleaner.installed import Listed, installed, listed
from cleaner.kube.cluster import Cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.source import objects
from cleaner.policy.key import CleanerKey
from cleaner.web.due import Due
from cleaner.web.forecasts import Forecasts
from cleaner.web.rows import Loaded
from cleaner.web.settings import Settings

PATIENCE = 30.0
READS_AT_ONCE = 8


class _Known(NamedTuple):
    version: tuple[str, str]
    parts: frozenset[str]  # The names that the head gives.
    present: frozenset[str]  # Those of them that existed when it was loaded.
    loaded: Loaded | None


class Store:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self.cluster, self.settings = cluster, settings
        # An error page is better than one that waits for retries.
        self.reader = cluster.impatient(PATIENCE)
        self.forecasts = Forecasts(cluster, settings.operator_namespace)
        self._loaded: dict[CleanerKey, _Known] = {}
        self._loading: dict[CleanerKey, threading.Lock] = defaultdict(threading.Lock)

    def cleaners(self) -> list[Listed]:
        cleaners, g.unseen = installed(self.reader, self.settings.operator_namespace)
        for key in self._loaded.keys() - {each.key for each in cleaners}:
            self._loaded.pop(key, None)
        return cleaners

    def cleaner(self, name: str) -> Listed:
        key = CleanerKey.parse(name)
        manifest = self.reader.get(key.kind, *key)
        if manifest is None:
            abort(404, f"There is no {key.kind.kind} named {name}.")
        beside = list[Obj]()
        with suppress(ApiError):  # These tell a NamespacedCleaner where the operator is.
            beside += islice(objects(self.reader, CLEANER), 5) if key.namespace else ()
        return listed(self.reader, [manifest, *beside], self.settings.operator_namespace)[0]

    def due_with(self, cleaner: Listed, now: datetime) -> tuple[Due, str | None]:
        """The forecast for a Cleaner's own pages, which need only the right to read it and its Report."""
        try:
            cleaners = list(({each.name: each for each in self.cleaners()} | {cleaner.name: cleaner}).values())
            reports = self.all_loaded(cleaners)
        except ApiError as error:
            if error.code != 403:
                raise
            cleaners, reports = [cleaner], self.all_loaded([cleaner])
            flash(
                "The other Cleaners or their Reports may not be read, so what they delete first is not known.", "idle"
            )
        return self.forecasts.get(cleaners, reports, now)

    def loaded(self, cleaner: Listed) -> Loaded | None:
        key = cleaner.key
        pages = self.reader.pages(key.report_kind, key.namespace, fields=(name_is(key.name),), metadata_only=True)
        heads = [obj for page in pages for obj in page]
        if not heads:
            return None
        version = cleaner.manifest["metadata"]["uid"], heads[0]["metadata"]["resourceVersion"]
        with self._loading[cleaner.key]:
            known = self._loaded.get(cleaner.key)
            if known is None or known.version != version or known.present != self._present(cleaner, known.parts):
                known = self._loaded[cleaner.key] = self._load(cleaner, version)
        return known.loaded

    def all_loaded(self, cleaners: list[Listed]) -> dict[str, Loaded]:
        with ThreadPoolExecutor(READS_AT_ONCE) as pool:
            pairs = zip(cleaners, pool.map(self.loaded, cleaners), strict=True)
        return {cleaner.name: loaded for cleaner, loaded in pairs if loaded}

    def report(self, cleaner: Listed) -> Report | None:
        loaded = self.loaded(cleaner)
        return loaded.report if loaded else None

    def _load(self, cleaner: Listed, version: tuple[str, str]) -> _Known:
        head = self.reader.get(cleaner.key.report_kind, *cleaner.key) or {}
        parts = frozenset((head.get("spec") or {}).get("parts") or ())
        present, report = self._present(cleaner, parts), cleaner.report(self.reader)
        return _Known(version, parts, present, Loaded(report, version[1], in_parts=bool(parts)) if report else None)

    def _present(self, cleaner: Listed, parts: frozenset[str]) -> frozenset[str]:
        """Deleting a part does not change the head's resourceVersion."""
        if not parts:
            return parts
        key = cleaner.key
        label = (Requirement(CLEANER_LABEL, "in", (label_value(key.name),)),)
        pages = self.reader.pages(key.report_kind, key.namespace, labels=label, metadata_only=True, cached=True)
        return parts.intersection(obj["metadata"]["name"] for page in pages for obj in page)


def store() -> Store:
    found: Store = current_app.extensions["cleaner"]
    return found
