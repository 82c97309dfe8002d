"""Says in which stages a run may use what other runs have read. No check that guards a write ever does."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from cleaner.api.cleaner import Cleaner
from cleaner.kube.cluster import Cluster
from cleaner.kube.shared_reads import Share, SharedReads
from cleaner.plan.context import RunContext
from cleaner.policy.trigger import Trigger
from cleaner.selection.select import Selection


def share_for(reads: SharedReads, cleaner: Cleaner, trigger: Trigger) -> Share:
    """Whoever asks for a run sees the cluster as it is. So does a run that follows another since it was due."""
    due, last = trigger.scheduled, cleaner.status.last_run_time
    return Share(reads, None if due is None or (last and last >= due) else due)


class Sharing:
    def __init__(self, context: RunContext[Cluster]) -> None:
        self._context = context
        self._share = context.operator_client.share or Share(SharedReads(), None)

    def selecting(self) -> AbstractContextManager[None]:
        """Preconditions and the last checks cover all that a match rests on, except what a script read."""
        policy = self._context.cleaner.spec.resource_policy_set
        scripted = policy.aggregated_selection or any(one.include_events for one in policy.resource_selectors)
        return self._share.stage(sharing=not (self._context.acts and scripted))

    @contextmanager
    def deciding(self, selection: Selection) -> Iterator[None]:
        """The cascade guard reads for itself if the run acts, or if a shared list could be older than a match."""
        since = self._share.since
        newest = max((match.meta.created for match in selection.matches if match.meta.created), default=None)
        sharing = not self._context.acts and not (since and newest and newest >= since)
        if self._share.oldest and not sharing:
            self._context.surveyor.forget()
        with self._share.stage(sharing=sharing):
            yield

    def dating(self) -> AbstractContextManager[None]:
        return self._share.stage()

    def acting(self) -> AbstractContextManager[None]:
        return self._share.reads.acting()
