"""The models for a Cleaner's status."""

from typing import Literal

from pydantic import Field

from cleaner.api.model import Recorded, Time


class Summary(Recorded):
    """The entries of a Report, by state."""

    matched: int = 0
    """All entries."""
    pending: int = 0
    """Entries with a condition that does not pass yet."""
    eligible: int = 0
    """Entries that pass every condition and are not kept."""
    kept: int = 0
    """Entries that are kept by a marker or a protection."""
    deleted: int = 0
    """Objects deleted in the run."""
    transformed: int = 0
    """Objects changed in the run."""
    failed: int = 0
    """Objects that could not be deleted or changed."""
    unknown: int = 0
    """Objects on which the rule failed."""
    terminating: int = 0
    """Objects that earlier runs deleted and that are still there. They are not entries."""

    def by_state(self) -> dict[str, int]:
        return self.model_dump(exclude={"matched", "terminating"})


class StatusCondition(Recorded):
    type: str
    """Ready."""
    status: Literal["True", "False", "Unknown"]
    """Whether all is well."""
    reason: str
    """Why, in one word for programs."""
    message: str = ""
    """Why, for people."""
    last_transition_time: Time | None = None
    """When status last changed."""
    observed_generation: int | None = None
    """The generation of the Cleaner that this describes."""


class ActiveRun(Recorded):
    holder: str
    """The process that is running the Cleaner."""
    renewals: int = 0
    """Goes up while that process is alive. When it stops changing, another process may take over."""


class Delivery(Recorded):
    name: str
    """The notification's name."""
    last_sent_time: Time | None = None
    """When a message was last delivered."""
    digest: str | None = None
    """Identifies what that message said, for onlyOnChange."""
    failure_message: str | None = None
    """Why the last delivery failed; absent if it did not."""
    unreached_owners: int | None = None
    """With perOwner: how many owners the last run could not reach. failureMessage names the first few."""
    owner_digests: str | None = None
    """With perOwner and onlyOnChange: identifies the last message to each of up to 1,000 owners."""


class CleanerStatus(Recorded):
    observed_generation: int | None = None
    """The generation of the Cleaner that this status describes."""
    last_run_time: Time | None = None
    """The runTime of the last run that wrote a Report."""
    last_schedule_time: Time | None = None
    """The last scheduled time that was dealt with."""
    next_schedule_time: Time | None = None
    """When the operator runs the Cleaner next."""
    last_run_now: str | None = None
    """The last value of the run-now annotation that was dealt with."""
    run_now_after: Time | None = None
    """For a NamespacedCleaner: until when a run-now request waits, since it may not run more often."""
    waiting_since: Time | None = None
    """For a NamespacedCleaner: since when it has waited for other runs to end, if that is more than a few seconds."""
    failure_message: str | None = None
    """What is wrong; absent when all is well."""
    blank_fields: list[str] = Field(default=[])
    """Fields that were blank in the applied file. An export that is applied with this list stays invalid."""
    conditions: list[StatusCondition] = Field(default=[])
    """The Ready condition."""
    summary: Summary | None = None
    """The last Report's entries, by state."""
    terminating_since: Time | None = None
    """When the oldest object in the last Report's terminating list was deleted."""
    warnings: list[str] = Field(default=[])
    """Problems that did not stop the run."""
    unchecked_kinds: list[str] = Field(default=[])
    """Kinds that could not be searched for kept objects. Namespaces and CRDs are held while there are any."""
    forbidden_kinds: list[str] = Field(default=[])
    """Those of uncheckedKinds that the run had no right to list. The lists of the others failed."""
    notifications: list[Delivery] = Field(default=[])
    """How each notification's last delivery went."""
    copies_generation: int | None = None
    """Present while namespaces may have copies of its Report: the generation of the Cleaner that they know of."""
    operator_namespace: str | None = None
    """The namespace of the operator that runs this Cleaner. Commands protect it and honour its pause too."""
    active_run: ActiveRun | None = None
    """Present during a run, so that two never overlap."""

    @property
    def reason(self) -> str | None:
        """That of the Ready condition, even if the Cleaner has been edited since."""
        return self.conditions[0].reason if self.conditions else None
