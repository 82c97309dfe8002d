"""Puts back what a run removed or changed."""

from cleaner.restore.restoring import Restoration, restore
from cleaner.restore.results import Restored
from cleaner.restore.runs import BackedUpRun, History, backed_up_runs

__all__ = ["BackedUpRun", "History", "Restoration", "Restored", "backed_up_runs", "restore"]
