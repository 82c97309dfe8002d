"""The Report resource. Entries are slotted dataclasses, since one Report can have 50,000 of them."""

from collections import Counter
from collections.abc import Iterable, Sized
from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from cleaner.api.cleaner import Action
from cleaner.api.model import Recorded, Time
from cleaner.api.names import API_VERSION, CLEANER_LABEL
from cleaner.api.objects import ManagedBy, Ref
from cleaner.api.status import Summary

State = Literal["Pending", "Kept", "Eligible", "Deleted", "Transformed", "Failed", "Unknown"]
MOST_FOLLOWED = 500  # Objects in `lingering` of all entries together, and in `spec.terminating`.


@dataclass(frozen=True, slots=True, kw_only=True)
class KeptBy:
    """The marker that keeps an object."""

    marker: Annotated[str, Field(description="The key of the annotation or label.")]
    resource: Annotated[Ref | None, Field(description="The object that has it, if that is another one.")] = None


@dataclass(slots=True, kw_only=True)
class Entry:
    """One object that matched."""

    __pydantic_config__ = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    resource: Annotated[Ref, Field(description="The object.")]
    creation_timestamp: Annotated[Time | None, Field(description="When the object was created.")] = None
    first_occurrence: Annotated[Time | None, Field(description="The run since which it has matched.")] = None
    occurrences: Annotated[int, Field(description="In how many runs in a row it has matched.")] = 0
    unknown_seconds: Annotated[
        int | None, Field(description="How much of the time since firstOccurrence does not count toward duration.")
    ] = None
    message: Annotated[str | None, Field(description="Why it matched.")] = None
    state: Annotated[State, Field(description="Where it stands.")] = "Pending"
    code: Annotated[
        str | None, Field(description="Why it stands there, in one word for programs. Later releases add codes.")
    ] = None
    reason: Annotated[str | None, Field(description="The same, for people.")] = None
    delete_after: Annotated[
        Time | None, Field(description="A forecast: the scheduled run in which it will be deleted or transformed.")
    ] = None
    goes_with: Annotated[
        Ref | None, Field(description="With deleteAfter: the owner or Namespace whose deletion will take it.")
    ] = None
    deleted_by: Annotated[
        str | None, Field(description="With deleteAfter: the other Cleaner that will delete it before this one does.")
    ] = None
    assumes: Annotated[
        str | None, Field(description="With deleteAfter: what the date rests on, beyond nobody changing the cluster.")
    ] = None
    kept_until: Annotated[Time | None, Field(description="When the marker that keeps it ends, if it does.")] = None
    owner: Annotated[str | None, Field(description="Whose it is, by the Cleaner's ownerKeys.")] = None
    notified_at: Annotated[
        Time | None, Field(description="When its owner was first told that it will be deleted or changed.")
    ] = None
    announced_for: Annotated[
        Time | None, Field(description="With notifiedAt: the latest date that a warning gave. It does not go earlier.")
    ] = None
    announced_as: Annotated[
        str | None, Field(description="With notifiedAt: digests of the action and the timing that were announced.")
    ] = None
    notified_shared: Annotated[
        bool | None,
        Field(description="With notifiedAt: the warning went to notificationRef, as its owner had no Secret."),
    ] = None
    undelivered: Annotated[str | None, Field(description="Why the last warning did not reach its owner.")] = None
    kept_by: Annotated[KeptBy | None, Field(description="The marker that keeps it, if one does.")] = None
    kept_since: Annotated[Time | None, Field(description="The run since which it has been Kept.")] = None
    kept_earlier: Annotated[
        bool | None, Field(description="It may have been Kept before keptSince too, when that was not recorded.")
    ] = None
    managed_by: Annotated[ManagedBy | None, Field(description="The tool that applies it, and will put it back.")] = None
    recreated: Annotated[
        int | None, Field(description="How often an object of this name came back after this Cleaner deleted it.")
    ] = None
    terminating: Annotated[
        bool | None, Field(description="It is Deleted, and may still be there. The next run looks for it.")
    ] = None
    lingering: Annotated[
        list[Ref] | None,
        Field(
            max_length=MOST_FOLLOWED,
            description="What went with it, and may still be there. The next run looks for these.",
        ),
    ] = None
    full_resource: Annotated[
        str | None, Field(description="With rollback: the object before the run acted on it, as JSON in base64.")
    ] = None
    transformed: Annotated[
        dict[str, Any] | None, Field(description="Only in what `cleaner scan` prints: the object after Transform.")
    ] = None


class Terminating(Recorded):
    resource: Ref
    """The object."""
    since: Time
    """When it was deleted."""
    reason: str = ""
    """The finalizer, or the object inside it, that it is waiting for."""


class RecordedConditions(Recorded):
    occurrences: int | None = None
    """The Cleaner's occurrences."""
    duration: str | None = None
    """The Cleaner's duration."""
    object_age: str | None = None
    """The Cleaner's objectAge."""
    timestamp: str | None = None
    """The Cleaner's timestamp."""
    notified_for: str | None = None
    """The Cleaner's notifiedFor."""
    reviewed_at: str | None = None
    """The Cleaner's reviewedAt."""
    reviewed_rule: str | None = None
    """The Cleaner's reviewedRule."""


class ReportSpec(Recorded):
    action: Action = "Scan"
    """The Cleaner's action in this run."""
    run_time: Time | None = None
    """When the run started."""
    cleaner_generation: int | None = None
    """The generation of the Cleaner that ran."""
    last_schedule_time: Time | None = None
    """The last scheduled run that is counted here, so that it is not counted again after a crash."""
    last_run_now: str | None = None
    """The last run-now request that is counted here."""
    resource_delete_conditions: RecordedConditions | None = None
    """The Cleaner's conditions in this run."""
    rule: str | None = None
    """The digest of the Cleaner's rule in this run, as in reviewedRule."""
    forecast_basis: str | None = None
    """A digest of the Cleaner's generation, the pause and the freezes. The entries' dates hold while it is the same."""
    also_selected_by: list[str] | None = None
    """Up to ten other Cleaners that delete these kinds here. One that matches an entry later may delete it first."""
    considered: int | None = None
    """With maxPercentage: how many objects the selectors looked at."""
    summary: Summary | None = None
    """All entries by state, those in further parts too."""
    terminating: list[Terminating] | None = None
    """Objects that earlier runs deleted and that are still there, the oldest 500 at most."""
    rollback_full: bool | None = None
    """The run kept objects because the budget of rollback had no room for their copies."""
    deleted_names: str | None = None
    """Digests of names that earlier runs deleted, by which an object that comes back is counted."""
    parts: list[str] | None = None
    """The further Report objects that hold the rest of the entries. `cleaner report` joins them."""
    resource_info: list[Entry] = Field(default=[])
    """One entry for each object that matched."""


class ReportMetadata(Recorded):
    name: str
    labels: dict[str, str] = Field(default={})


class Report(Recorded):
    """What a Cleaner's last run found and did, and each object's history."""

    api_version: str = API_VERSION
    kind: str = "Report"
    metadata: ReportMetadata
    spec: ReportSpec
    """The run and its entries."""

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def entries(self) -> list[Entry]:
        return self.spec.resource_info


def new_report(name: str, spec: ReportSpec) -> Report:
    return Report(metadata=ReportMetadata(name=name, labels={CLEANER_LABEL: label_value(name)}), spec=spec)


def label_value(cleaner_name: str) -> str:
    """Returns the name as a label value. A name over 63 characters is cut short and ends in a hash."""
    if len(cleaner_name) <= 63:
        return cleaner_name
    return f"{cleaner_name[:50]}_{sha256(cleaner_name.encode()).hexdigest()[:12]}"


def summarise(entries: Iterable[Entry], terminating: Sized | None = None) -> Summary:
    states = Counter(entry.state.lower() for entry in entries)
    return Summary(matched=states.total(), terminating=len(terminating or ()), **states)
