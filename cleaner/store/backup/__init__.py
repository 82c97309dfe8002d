"""Copies objects before a run acts on them. docs/backups.md describes the format."""

from cleaner.store.backup.backups import Backups

__all__ = ["Backups"]
