"""Finds out whether the backup of a recorded act is still there, and gives the command that restores it."""

from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import NamedTuple

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, Ref
from cleaner.api.times import parse_duration, server_time
from cleaner.kube.cluster import Cluster
from cleaner.policy.key import CleanerKey
from cleaner.store.backup.allowed_places import S3
from cleaner.store.backup.in_files import Files
from cleaner.store.backup.in_reports import Reports
from cleaner.store.backup.places import place_at
from cleaner.store.history.items import Record


class Link(NamedTuple):
    restore: str | None  # The command, or None if the backup has expired.
    elsewhere: bool = False  # The Cleaner is gone or names another place, so only the command can reach it.

    def dump(self) -> Obj:
        return {"restore": self.restore, "expired": self.restore is None}


class BackupLinks:
    """Reads each Cleaner and its list of backups once. A backup that cannot be checked is taken to be there."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._cleaner, self._in_reports = cache(self._read_cleaner), cache(self._list_reports)
        self._in_folder = cache(_list_folder)

    def of(self, record: Record, ref: Ref | None = None) -> Link | None:
        """None if the run made no backup. `ref` is one of the objects that went with the record's own."""
        key, places, run = record.cleaner, record.batch.get("backup"), server_time(record.batch.get("runTime"))
        if not (places and run):
            return None
        if places.get("rollback") and ((runs := self._in_reports(key)) is None or run in runs):
            return Link(record.restore_command(None, ref))
        if not (place := places.get("place")):
            return Link(None)
        cleaner = self._cleaner(key) or {}
        if (cleaner.get("spec") or {}).get("storeResourcePath") != place:
            return Link(record.restore_command(place, ref), elsewhere=True)
        runs = self._in_folder(key, place)
        expired = _expired(cleaner, run) if runs is None else run not in runs
        return Link(None if expired else record.restore_command(None, ref))

    def _read_cleaner(self, key: CleanerKey) -> Obj | None:
        """None if it cannot be read, and empty if it is gone."""
        with suppress(CleanerError):
            return self._cluster.get(key.kind, *key) or {}
        return None

    def _list_reports(self, key: CleanerKey) -> set[datetime] | None:
        if not (cleaner := self._cleaner(key)):
            return None if cleaner is None else set()  # Backups in Reports go with their Cleaner.
        with suppress(CleanerError):
            return {run.id.time for run in Reports(self._cluster, key, cleaner["metadata"]["uid"]).runs()}
        return None


def _list_folder(key: CleanerKey, place: str) -> set[datetime] | None:
    """None unless the Cleaner's backups can be seen from here. A bucket is not asked, since that needs credentials."""
    with suppress(CleanerError):
        if not place.startswith(S3):
            return {run.id.time for run in Files(place_at(place), key).runs()} or None
    return None


def _expired(cleaner: Obj, run: datetime) -> bool:
    """Backups expire when the Cleaner runs."""
    last = server_time((cleaner.get("status") or {}).get("lastRunTime"))
    with suppress(ValueError):
        return last is not None and last - run > parse_duration(cleaner["spec"].get("backupRetention") or "")
    return False
