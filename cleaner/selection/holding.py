"""Bounds the memory that a run's matches take."""

import os
import re
from collections.abc import Hashable
from dataclasses import replace
from itertools import chain
from math import inf
from pathlib import Path

from cleaner.api.catalog import SECRET
from cleaner.api.documents import MIB
from cleaner.api.errors import CleanerError
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.objects import Obj, shortened
from cleaner.api.quantity import format_quantity
from cleaner.policy.backups import Allowance
from cleaner.policy.markers import Markers
from cleaner.policy.match import Match
from cleaner.policy.namespace_limits import NamespaceLimits
from cleaner.policy.placeholders import json_size
from cleaner.selection.rule import Reading

MOST_MIB = 64  # As JSON.
MEMORY_FOR_EACH = 16  # Objects with many small fields take up to this many times their JSON, with a script's copies.
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
VARIABLE = "CLEANER_MAX_MATCHES_MIB"
_ONE_MORE_MATCH = 200  # Bytes, for each further selector that matches an object.
_ASK = "narrow resourceSelectors, or ask an admin to raise it"


class TooLarge(CleanerError):
    """The matches, or what scripts and patches make of them, take more memory than they may."""


class Holding:
    """A backup can read an object again. A script over all matches and a Transform cannot, so they have a limit.

    A NamespacedCleaner always has one. Whatever is counted again, under the same key, replaces its earlier size.
    """

    def __init__(self, reading: Reading) -> None:
        spec, self._limits = reading.cleaner.spec, reading.limits
        script = spec.resource_policy_set.aggregated_selection
        self._needs_all = "aggregatedSelection" if script else "a Transform" if spec.transforms else None
        self._most = most_mib(CGROUP_LIMIT, aggregated=bool(script)) if self._needs_all else inf
        self._team_bytes = _team_bytes(reading)
        self._allowance = Allowance(spec)
        self._marker_keys = Markers(spec.keep_annotations, reading.now).keys
        self._first_selector: dict[str, Hashable] = {}  # By the key of each match.
        self._sizes: dict[Hashable, int] = {}
        self._bytes = 0

    @staticmethod
    def of(reading: Reading) -> "Holding | None":
        """Manifests are held anyway, so they have none."""
        if reading.source.live and __name__ not in reading.shared:
            reading.shared[__name__] = Holding(reading)
        return reading.shared.get(__name__)

    @property
    def longest_answer(self) -> int | None:
        """In bytes, for a script over all matches."""
        return self._team_bytes

    def hold(self, match: Match, selector: Hashable, listing: Hashable) -> None:
        """Each selector has its own Match of an object, and each `listing` its own copy of it."""
        meta = match.meta
        # A Secret's annotations can repeat its values, which `policy/secrecy.py` must know in order to hide them.
        if meta.annotations and not self._needs_all and meta.ref.kind != SECRET.kind:
            annotations = shortened(meta.annotations, self._marker_keys)
            match.meta = meta if annotations is meta.annotations else replace(meta, annotations=annotations)
        if match.obj is not None and not self._needs_all:
            match.obj = self._allowance.held(match.obj)
        if not (self._needs_all or self._team_bytes):
            return
        repeated = self._first_selector.setdefault(match.key, selector) != selector
        if self._limits and len(self._first_selector) > (most := self._limits.max_matches):
            raise TooLarge(f"more than {most:,} objects match, which is the operator's --namespace-max-matches; {_ASK}")
        if self._needs_all and match.obj:
            size = json_size(match.obj)
        else:
            size = sum(len(key) + len(text) for key, text in chain(meta.labels.items(), match.meta.annotations.items()))
        self._count(match, ("object", listing if self._team_bytes else None), size)
        self._count(match, selector, _length(match.message, match.error, match.doubt) + _ONE_MORE_MATCH * repeated)

    def hold_result(self, match: Match, wanted: Obj | None, *texts: str | None) -> None:
        """MEMORY_FOR_EACH allows for a result of the object's own size, so only what a Transform adds is counted."""
        growth = json_size(wanted) - json_size(match.obj) if wanted and match.obj else 0
        self._count(match, "result", max(0, growth) + _length(*texts))

    def hold_choice(self, match: Match) -> None:
        self._count(match, "choice", _length(match.message, match.error))

    def _count(self, match: Match, part: Hashable, size: int) -> None:
        self._bytes += size - self._sizes.pop((match.key, part), 0)
        if size:
            self._sizes[match.key, part] = size
        if self._team_bytes and self._bytes > self._team_bytes:
            raise self.too_large()
        if self._bytes > self._most * MIB:
            raise TooLarge(
                f"{self._needs_all} holds all matches in memory, and they have more than {self._most} MiB as JSON "
                f"(reached at {match.meta.ref}, match {len(self._first_selector):,}); narrow resourceSelectors, "
                f"split the Cleaner, or raise the memory limit or {VARIABLE}"
            )

    def too_large(self) -> TooLarge:
        over = f"the matches and their results take more than {format_quantity(self._team_bytes or 0)} of memory"
        if self._limits:
            return TooLarge(f"{over}, which is the operator's --namespace-max-memory; {_ASK}")
        return TooLarge(f"{over}, which is the limit for a NamespacedCleaner outside a run; {VARIABLE} raises it")


def _team_bytes(reading: Reading) -> int | None:
    """Only the operator knows its flags, so a forecast holds a NamespacedCleaner to their default."""
    if reading.limits:
        return reading.limits.max_memory
    if not (reading.among_others and confined_to(reading.cleaner.spec)):
        return None
    return (_chosen_mib() or 0) * MIB or NamespaceLimits().max_memory


def _length(*texts: str | None) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts if text)


def most_mib(cgroup_limit: Path, *, aggregated: bool) -> float:
    """A Transform is refused only where a memory limit would soon end the process anyway."""
    if chosen := _chosen_mib():
        return chosen
    try:
        return max(MOST_MIB, int(cgroup_limit.read_text()) // MIB // MEMORY_FOR_EACH)
    except (OSError, ValueError):  # There is no container, or its limit is "max".
        return MOST_MIB if aggregated else inf


def _chosen_mib() -> int | None:
    if not (text := os.environ.get(VARIABLE, "").strip()):
        return None
    if not re.fullmatch("[1-9][0-9]{0,6}", text):
        raise CleanerError(f"{VARIABLE} must be a number of MiB, such as 128, and is {text[:40]!r}")
    return int(text)
