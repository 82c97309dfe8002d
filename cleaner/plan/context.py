"""The context of one run, scan or explanation: the Cleaner, the time, the clients and the safety checks' readers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import ClassVar, Generic, Self, TypeVar

from cleaner.allowed_hosts import AllowedHosts
from cleaner.api.cleaner import Cleaner
from cleaner.api.names import OPERATOR_NAMESPACE
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.times import utc_now
from cleaner.kube.accounts import client_of
from cleaner.kube.deadline import Deadline
from cleaner.kube.source import Source
from cleaner.plan.applications import ApplicationReader
from cleaner.plan.intent import Intent
from cleaner.plan.namespaces import NamespaceReader
from cleaner.plan.sources import SourceReader
from cleaner.plan.survey import Surveyor
from cleaner.policy.conditions import ConditionChecker
from cleaner.policy.disclosure import Disclosure
from cleaner.policy.keeping import Keeping
from cleaner.policy.key import CleanerKey
from cleaner.policy.namespace_limits import NamespaceLimits
from cleaner.policy.notice_checker import NoticeChecker
from cleaner.policy.trigger import Trigger
from cleaner.progress import Progress, quietly
from cleaner.selection.account_rights import list_rights
from cleaner.selection.limit import limited
from cleaner.selection.rule import Reading

# A run needs a Cluster, which can write. A scan takes any Source.
S = TypeVar("S", bound=Source, covariant=True)


def operator_namespaces(cleaner: Cleaner, given: str | None) -> set[str]:
    """Returns the operator's namespaces. They are protected, and a pause annotation on any of them applies."""
    noted = None if confined_to(cleaner.spec) else cleaner.status.operator_namespace  # A team may have written it.
    return {name for name in (given, noted) if name} or {OPERATOR_NAMESPACE}


@dataclass(frozen=True)
class RunContext(Generic[S]):
    """Use it in a `with` block, which ends the processes that rules start."""

    cleaner: Cleaner
    intent: Intent
    operator_client: S  # Has the operator's own rights. Used for Reports and safety checks.
    now: datetime
    trigger: Trigger = field(default_factory=Trigger)
    operator_namespace: str | None = None
    progress: Progress = quietly
    # Raises Stopped once this process may no longer act: it is shutting down, or is no longer the leader.
    ensure_active: Callable[[], None] = field(default=lambda: None)
    only_namespace: str | None = None  # For `scan -n`.
    hosts: AllowedHosts = field(default_factory=AllowedHosts, kw_only=True)
    # The time as a run goes on, for windows and freezes. Everything else is judged as of `now`.
    clock: Callable[[], datetime] = field(default=utc_now, kw_only=True)
    # For a forecast: also find what will match until this time, at any cost. A run finds only what comes cheaply.
    horizon: datetime | None = field(default=None, kw_only=True)
    deadline: Deadline = field(default_factory=Deadline, kw_only=True)  # `operator_client` must have the same one.
    # Set in the run of a NamespacedCleaner. A scan has no limits, and shows its results only to whoever asked.
    limits: NamespaceLimits | None = field(default=None, kw_only=True)
    # Whether it serves an answer about all Cleaners, which no team's Cleaner may run out of memory.
    among_others: ClassVar[bool] = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reading.cleanup.close()

    def checkpoint(self, text: str) -> None:
        """Reports progress, and ends the run if the process may no longer act. Call it only before any write."""
        self.ensure_active()
        self.deadline.check()
        self.progress(text)

    @property
    def key(self) -> CleanerKey:
        return CleanerKey.of(self.cleaner)

    @property
    def acts(self) -> bool:
        return self.cleaner.spec.action != "Scan"

    @property
    def operator_namespaces(self) -> set[str]:
        return operator_namespaces(self.cleaner, self.operator_namespace)

    @cached_property
    def acting_client(self) -> S:
        """With the rights of serviceAccountRef, if it is set. It selects, acts and reads the Cleaner's Secrets."""
        return client_of(self.cleaner.spec, self.operator_client)

    @cached_property
    def reading(self) -> Reading:
        reading = Reading(
            self.cleaner,
            self.acting_client,
            self.operator_client,
            self.now,
            hosts=self.hosts,
            horizon=self.horizon,
            deadline=self.deadline,
            limits=self.limits,
            among_others=self.among_others,
        )
        return limited(reading, self.only_namespace)

    @cached_property
    def disclosure(self) -> Disclosure | None:
        if not (self.limits and (namespace := self.key.namespace)):
            return None
        return Disclosure(namespace, self.cleaner.spec, list_rights(self.acting_client, namespace))

    @cached_property
    def conditions(self) -> ConditionChecker:
        return ConditionChecker(self.cleaner, self.now, self.intent.done, self.trigger.scheduled)

    @cached_property
    def namespaces(self) -> NamespaceReader:
        return NamespaceReader(self.operator_client)

    @cached_property
    def sources(self) -> SourceReader:
        return SourceReader(self.operator_client)

    @cached_property
    def applications(self) -> ApplicationReader:
        return ApplicationReader(self.operator_client)

    @cached_property
    def keeping(self) -> Keeping:
        kinds = () if self.operator_client.live else self.operator_client.catalog().preferred()
        namespaced = frozenset(kind.group_kind for kind in kinds if kind.namespaced)
        known = self.namespaces.known, namespaced, self.sources.known, self.applications.confirm
        return Keeping(self.cleaner.spec, self.now, self.operator_namespaces, *known, self.namespaces.keepers)

    @cached_property
    def notices(self) -> NoticeChecker:
        return NoticeChecker(self.conditions, self.keeping, self.namespaces.known, deleting=self.intent.removes)

    @cached_property
    def surveyor(self) -> Surveyor:
        keys = self.keeping.markers.keys.union(self.cleaner.spec.owner_keys)
        return Surveyor(self.operator_client, keys, self.cleaner.status)
