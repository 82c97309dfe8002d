"""Checks, just before a write, the other objects on which a match rests: its users, and those that keepNewest spared.

A change to them leaves the match's resourceVersion as it is, so no precondition can catch it.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.kube.shared_reads import borrowed_since
from cleaner.policy.match import Match
from cleaner.policy.reasons import Reason
from cleaner.policy.stopped import Stopped
from cleaner.selection.matcher import Matcher
from cleaner.selection.rule import Reading

# The promise is 5 s, or three times what the reading took. These leave time for the checks that follow.
USERS_FRESH_FOR = 4.0
USERS_FRESH_FACTOR = 2.5
READ_BY_NAME = 10  # Up to this many spared objects are read one by one, and more with one list.
_IN_USE = Reason("Changed", "it came into use, changed or went during the run, and no longer matches")
# Calls the function, unless one with that key was called a moment ago.
Refresh = Callable[[str, Callable[[], None]], None]


class Recheck:
    """Create it before the selection reads anything. `lock` guards the rules, which take one thread at a time."""

    def __init__(self, reading: Reading, matchers: Iterable[Matcher], lock: threading.Lock) -> None:
        self._reading, self._lock = reading, lock
        self.needed = any(matcher.reads_users or matcher.newest for matcher in matchers)
        self._matched_by: dict[str, list[Matcher]] = defaultdict(list)
        self._users_read_at, self._users_took, self._users_renewed = time.monotonic(), 0.0, False
        self._spared_gone: dict[str, Reason] = {}

    def note(self, matcher: Matcher, matches: Iterable[Match]) -> None:
        for match in matches if self.needed else ():
            if not (match.error or match.doubt):
                self._matched_by[match.key].append(matcher)

    def forget(self, match: Match) -> None:
        self._matched_by.pop(match.key, None)

    def hold(self, match: Match, refresh: Refresh) -> Reason | None:
        """Returns None if one of the selectors that matched the object still does."""
        reason = None
        for matcher in self._matched_by.get(match.key, ()):
            if not (reason := self._by_users(matcher, match) or self._by_spared(matcher, match, refresh)):
                break
        return reason

    def _by_users(self, matcher: Matcher, match: Match) -> Reason | None:
        if not matcher.reads_users:
            return None
        with self._lock:
            self._drop_old_users()
            if not self._users_renewed:
                return None
        fresh = self._judge(matcher, match, matcher.read(match.kind, match.meta.ref))
        if fresh is None:
            return _IN_USE
        if fresh[0].error:
            return Reason("RuleFailed", fresh[0].error)
        return Reason("MayBeInUse", fresh[0].doubt) if fresh[0].doubt else None

    def _drop_old_users(self) -> None:
        # Lists from other runs were not read in the order that makes an object older than the reading of its users.
        borrowed = not self._users_renewed and borrowed_since(self._reading.operator_client)
        age = time.monotonic() - self._users_read_at
        if borrowed or age >= max(USERS_FRESH_FOR, USERS_FRESH_FACTOR * self._users_took):
            self._reading.users.clear()
            self._users_read_at, self._users_took, self._users_renewed = time.monotonic(), 0.0, True

    def _judge(self, matcher: Matcher, match: Match, objects: list[Obj]) -> tuple[Match, Obj] | None:
        with self._lock:
            self._drop_old_users()
            started = time.monotonic()
            try:
                return next(matcher.matches(match.kind, matcher.considered(match.kind, objects)), None)
            except CleanerError as error:
                # Otherwise each object that is left would try the whole reading again.
                why = f"cannot check whether the objects still match: {error}"
                raise Stopped("Interrupted", why, transient=error.transient) from None
            finally:
                self._users_took = max(self._users_took, time.monotonic() - started)

    def _by_spared(self, matcher: Matcher, match: Match, refresh: Refresh) -> Reason | None:
        if not matcher.newest or not (spared := matcher.newest.spared_for(match)):
            return None
        group = f"{id(matcher)}/{spared[0].key}"
        if group not in self._spared_gone:
            refresh(group, partial(self._read_spared, matcher, spared, group))
        return self._spared_gone.get(group)

    def _read_spared(self, matcher: Matcher, spared: list[Match], group: str) -> None:
        unchanged = set()
        if len(spared) > READ_BY_NAME:
            kind, namespace = spared[0].kind, spared[0].meta.ref.namespace
            pages = self._reading.source.pages(kind, namespace, labels=matcher.selector.labels, metadata_only=True)
            unchanged = {_version(obj) for page in pages for obj in page}
        for match in spared:
            if (match.key, match.meta.resource_version) not in unchanged and not self._still_newest(matcher, match):
                what = f"{match.meta.ref}, which keepNewest spared, went or stopped matching during the run"
                self._spared_gone[group] = Reason("NewestGone", f"{what}; the next run chooses the newest again")
                return

    def _still_newest(self, matcher: Matcher, match: Match) -> bool:
        objects = matcher.read(match.kind, match.meta.ref)
        if any(_version(obj) == (match.key, match.meta.resource_version) for obj in objects):
            return True
        fresh = self._judge(matcher, match, objects)
        if fresh is None or fresh[0].error or fresh[0].meta.terminating:
            return False
        return matcher.newest is not None and matcher.newest.same_group(*fresh)


def _version(obj: Obj) -> tuple[str, str]:
    return obj["metadata"].get("uid"), obj["metadata"].get("resourceVersion")
