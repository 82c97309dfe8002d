"""The interface that a selector's rules (expired, where, unused, evaluate) implement."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Protocol, runtime_checkable

from cleaner.allowed_hosts import AllowedHosts
from cleaner.api.cleaner import Cleaner
from cleaner.api.objects import Kind, Obj
from cleaner.kube.deadline import Deadline
from cleaner.kube.source import Source
from cleaner.policy.namespace_limits import NamespaceLimits


class Verdict(NamedTuple):
    """A rule's answer for one object. An error makes the entry Unknown."""

    matching: bool
    message: str | None = None
    error: str | None = None
    # It matches, but something may well use it. This says who, and the entry is Kept with the code MayBeInUse.
    doubt: str | None = None
    # The next time at which the answer may differ, although the object stays the same.
    changes: datetime | None = None


NO = Verdict(False)


@dataclass
class Reading:
    """One run's view of the cluster."""

    cleaner: Cleaner
    source: Source  # With the rights of serviceAccountRef, if it is set.
    operator_client: Source  # Has the operator's own rights, for reads that can only prevent a deletion.
    now: datetime
    warnings: list[str] = field(default_factory=list)
    # What rules open is closed when the run ends, since objects are judged again after a conflict.
    cleanup: ExitStack = field(default_factory=ExitStack)
    # What several selectors share, such as a Lua process, under a key of the rule's own.
    shared: dict[str, Any] = field(default_factory=dict)
    # The same for what rules have read of an object's users. It is emptied when it is too old to act on.
    users: dict[str, Any] = field(default_factory=dict)
    # With `scan -n`: the namespace that is shown. `source` may list only that one; `operator_client` is not limited.
    namespace: str | None = None
    hosts: AllowedHosts = field(default_factory=AllowedHosts)  # What a rule may connect to.
    horizon: datetime | None = None  # See RunContext.
    deadline: Deadline = field(default_factory=Deadline)
    limits: NamespaceLimits | None = None  # See RunContext.
    among_others: bool = False  # See RunContext.


class Rule(Protocol):
    """Built for one selector in one run, as `Rule(selector, reading)`. Never called from two threads at once."""

    def needs_body(self, kind: Kind) -> bool:
        """Whether it reads more than apiVersion, kind and metadata."""

    def judge(self, kind: Kind, objects: Sequence[Obj]) -> list[Verdict]:
        """One verdict for each object, which it must not change. A CleanerError fails the run."""


@runtime_checkable
class Timed(Protocol):
    """A rule whose answer depends on the time in a way that can be foreseen. Its verdicts say when they change."""

    def judge_at(self, kind: Kind, obj: Obj, at: datetime) -> Verdict: ...
