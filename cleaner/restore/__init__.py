"""Puts back what a run removed or changed."""

from cleaner.restore.restoring import Restored, restore
from cleaner.restore.runs import BackedUpRun, backed_up_runs

__all__ = ["BackedUpRun", "Restored", "backed_up_runs", "restore"]
