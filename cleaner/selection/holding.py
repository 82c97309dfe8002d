"""Bounds the memory that a run's matches take."""

import os
import re
from dataclasses import replace
from datetime import datetime
from math import inf
from pathlib import Path

from cleaner.api.catalog import SECRET
from cleaner.api.cleaner import CleanerSpec
from cleaner.api.documents import MIB
from cleaner.api.errors import CleanerError
from cleaner.api.objects import shortened
from cleaner.api.quantity import format_quantity
from cleaner.policy.backups import Allowance
from cleaner.policy.markers import Markers
from cleaner.policy.match import Match
from cleaner.policy.namespace_limits import NamespaceLimits
from cleaner.policy.placeholders import json_size

MOST_MIB = 64  # As JSON.
MEMORY_FOR_EACH = 16  # Objects with many small fields take up to this many times their JSON, with a script's copies.
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
VARIABLE = "CLEANER_MAX_MATCHES_MIB"


class Holding:
    """A backup can read an object again. A script over all matches and a Transform cannot, so they have a limit."""

    def __init__(self, spec: CleanerSpec, now: datetime, limits: NamespaceLimits | None = None) -> None:
        self._limits, self._matched, self._namespace_bytes = limits, set[str](), 0
        script = spec.resource_policy_set.aggregated_selection
        self._needs_all = "aggregatedSelection" if script else "a Transform" if spec.transforms else None
        self._most = most_mib(CGROUP_LIMIT, aggregated=bool(script)) if self._needs_all else 0
        self._allowance = Allowance(spec)
        self._marker_keys = Markers(spec.keep_annotations, now).keys
        self._counted: set[str] = set()
        self._bytes = 0

    def hold(self, match: Match) -> None:
        meta = match.meta
        # A Secret's annotations can repeat its values, which `policy/secrecy.py` must know in order to hide them.
        if meta.annotations and not self._needs_all and meta.ref.kind != SECRET.kind:
            annotations = shortened(meta.annotations, self._marker_keys)
            match.meta = meta if annotations is meta.annotations else replace(meta, annotations=annotations)
        if self._limits:
            self._count_for_namespace(match, self._limits)
        if match.obj is None:
            return
        if not self._needs_all:
            match.obj = self._allowance.held(match.obj)
        elif match.key not in self._counted:
            self._counted.add(match.key)
            self._bytes += json_size(match.obj)
            if self._bytes > self._most * MIB:
                raise CleanerError(
                    f"{self._needs_all} holds all matches in memory, and they have more than {self._most} MiB as JSON "
                    f"(reached at {match.meta.ref}, match {len(self._counted):,}); narrow resourceSelectors, split the "
                    f"Cleaner, or raise the memory limit or {VARIABLE}"
                )

    def _count_for_namespace(self, match: Match, limits: NamespaceLimits) -> None:
        if match.key in self._matched:
            return
        self._matched.add(match.key)
        if self._needs_all and match.obj:
            self._namespace_bytes += json_size(match.obj)
        else:
            marks = (*match.meta.labels.items(), *match.meta.annotations.items())
            self._namespace_bytes += sum(len(key) + len(value) for key, value in marks)
        if len(self._matched) > limits.max_matches:
            over = f"more than {limits.max_matches:,} objects match, which is the operator's --namespace-max-matches"
        elif self._namespace_bytes > limits.max_memory:
            most = format_quantity(limits.max_memory)
            over = f"the matches take more than {most} of memory, which is the operator's --namespace-max-memory"
        else:
            return
        raise CleanerError(f"{over}; narrow resourceSelectors, or ask an admin to raise it")


def most_mib(cgroup_limit: Path, *, aggregated: bool) -> float:
    """A Transform is refused only where a memory limit would soon end the process anyway."""
    if not (text := os.environ.get(VARIABLE, "").strip()):
        try:
            return max(MOST_MIB, int(cgroup_limit.read_text()) // MIB // MEMORY_FOR_EACH)
        except (OSError, ValueError):  # There is no container, or its limit is "max".
            return MOST_MIB if aggregated else inf
    if not re.fullmatch("[1-9][0-9]{0,6}", text):
        raise CleanerError(f"{VARIABLE} must be a number of MiB, such as 128, and is {text[:40]!r}")
    return int(text)
