"""The Cleaner resource.

The CRD, `kubectl explain`, the reference page and validation errors all come from this model.
"""

import re
from datetime import datetime
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from cleaner.api.model import DurationText, Recorded, Time, TimeText, Written, readable_by
from cleaner.api.names import PART_SUFFIX
from cleaner.api.quantity import parse_size
from cleaner.api.resource_selector import NamespaceName, ResourcePolicySet
from cleaner.api.schedule import Schedule, parse_schedule, parse_zone
from cleaner.api.selectors import check_label_key
from cleaner.api.status import CleanerStatus
from cleaner.api.times import parse_duration
from cleaner.api.windows import Windows

Action = Literal["Delete", "Scan", "Transform"]
PropagationPolicy = Literal["Background", "Foreground", "Orphan"]
ProtectedKind = Literal["Namespace", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition"]
NotificationType = Literal[
    "CleanerReport",
    "NamespacedReport",
    "Event",
    "Slack",
    "Webex",
    "Discord",
    "Teams",
    "Telegram",
    "SMTP",
    "Webhook",
    "Apprise",
]
OWNER = "{owner}"
_SUBDOMAIN = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


def _check_name(name: str) -> None:
    if len(name) > 253 or not _SUBDOMAIN.fullmatch(name):
        raise ValueError(f"{name!r} is not a name; use at most 253 lower-case letters, digits, '-' and '.'")


def _check_secret_pattern(pattern: str) -> None:
    if pattern.count(OWNER) != 1:
        raise ValueError(f"{pattern!r} must hold {OWNER} once, as in slack-{OWNER}")
    if len(name := pattern.replace(OWNER, "a")) > 253 or not _SUBDOMAIN.fullmatch(name):
        raise ValueError(f"{pattern!r} gives no Secret's name; around {OWNER}, use lower-case letters, digits, - and .")


def _check_marker(marker: str) -> None:
    key, equals, value = marker.partition("=")
    check_label_key(key.strip())
    if equals and not value.strip():
        raise ValueError(f"{marker!r} has a blank value; write key or key=value")


def _check_rule_digest(digest: str) -> None:
    if not re.fullmatch(r"[0-9a-f]{12}", digest):
        raise ValueError(f"{digest!r} is not 12 hex digits; copy it from what `cleaner approve --print` prints")


def _check_backup_path(path: str) -> None:
    if "://" in path and not re.match(r"s3://[^/\s]+", path):
        raise ValueError(f"{path!r} is neither a folder nor s3://bucket/prefix")


def _check_timeout(text: str) -> None:
    if parse_duration(text).total_seconds() < 1:
        raise ValueError(f"{text!r} is less than 1s; write a duration such as 30m, or leave it out for the default")


Name = Annotated[str, readable_by(_check_name)]


class Conditions(Written):
    """What must be true before an object is deleted or transformed."""

    occurrences: int | None = Field(default=None, ge=0)
    """Passes when the object has matched in more than this many runs in a row: 2 deletes in the third run."""
    duration: DurationText | None = None
    """Passes when the object has been in the Report for this long, such as 72h or 30d."""
    object_age: DurationText | None = None
    """Passes when the object was created at least this long ago."""
    timestamp: TimeText | None = None
    """Passes from this time on: RFC 3339, or a date, which means 00:00 UTC."""
    notified_for: DurationText | None = None
    """Passes when a message that said the object will be deleted or changed reached its owner this long ago."""
    reviewed_at: TimeText | None = None
    """Passes for objects that have been in the Report since this time or earlier. `cleaner approve` sets it."""
    reviewed_rule: Annotated[str, readable_by(_check_rule_digest)] | None = None
    """With reviewedAt: passes while the selection and the change are as reviewed. `cleaner approve` sets it."""

    @model_validator(mode="after")
    def _rule_has_its_time(self) -> Self:
        if self.reviewed_rule and not self.reviewed_at:
            raise ValueError(
                "reviewedRule needs reviewedAt, which says which objects were reviewed; set both or neither"
            )
        return self


class DeleteOptions(Written):
    propagation_policy: PropagationPolicy | None = None
    """What happens to the object's dependents. An annotation on the object overrides it. Default: the server's."""
    grace_period_seconds: int | None = Field(default=None, ge=0)
    """How long the object gets to terminate. Default: its own period."""
    evict: bool = False
    """Remove Pods by eviction, which respects disruption budgets."""
    skip_helm_hooks: bool = False
    """Uninstall a Helm release that has delete hooks, without running them. Default: such a release is kept."""


class BlastRadiusLimit(Written):
    max_count: int | None = Field(default=None, ge=0)
    """The most objects that one run may act on."""
    max_percentage: int | None = Field(default=None, ge=1, le=100)
    """The same, as a share of the objects that the selectors considered before labels and rules filtered them."""


class Rollback(Written):
    storage: Literal["Report"] = "Report"
    """Where the copies go. Secrets and objects over 256 KiB do not fit a Report: use storeResourcePath for them."""
    max_size: Annotated[str, readable_by(parse_size)] = "64Mi"
    """The most that this Cleaner's copies may take in etcd. Beyond it, objects are Kept."""


class ServiceAccountRef(Written):
    namespace: NamespaceName
    """The ServiceAccount's namespace."""
    name: Name
    """The ServiceAccount's name."""


class NotificationRef(Written):
    api_version: Literal["v1"] = "v1"
    """Always v1."""
    kind: Literal["Secret"] = "Secret"
    """Always Secret."""
    namespace: NamespaceName
    """The Secret's namespace."""
    name: Name
    """The Secret's name."""
    uid: str | None = None
    """Accepted as part of an object reference, and not used."""
    resource_version: str | None = None
    """Accepted as part of an object reference, and not used."""
    field_path: str | None = None
    """Accepted as part of an object reference, and not used."""


class PerOwner(Written):
    secret_name: Annotated[str, readable_by(_check_secret_pattern)]
    """The name of each owner's Secret, such as slack-{owner}, in the namespace of notificationRef."""

    def secret_of(self, owner: str) -> str | None:
        """None if no Secret can have that name. The owner is used as it is, so two owners never share a Secret."""
        name = self.secret_name.replace(OWNER, owner)
        return name if owner and len(name) <= 253 and _SUBDOMAIN.fullmatch(name) else None


class Notification(Written):
    name: str
    """A name that is unique within this Cleaner."""
    type: NotificationType
    """Where the message goes. NamespacedReport copies the Report into each namespace. CleanerReport does nothing."""
    notification_ref: NotificationRef | None = None
    """The Secret with the service's address and credentials. Event and the two Report types need none."""
    per_owner: PerOwner | None = None
    """Send each owner their own objects. notificationRef then serves those with no owner, or no Secret of their own."""
    only_on_change: bool = False
    """Send only when the Report's objects or their states differ from the last message."""

    @property
    def is_message(self) -> bool:
        """Whether it is sent to people, at an address in a Secret. Only a message counts as a warning."""
        return self.type not in ("CleanerReport", "NamespacedReport", "Event")

    @model_validator(mode="after")
    def _has_its_secret(self) -> Self:
        if self.notification_ref is None and self.is_message:
            raise ValueError(f"type {self.type} needs a notificationRef with the namespace and name of its Secret")
        if self.per_owner and not self.is_message:
            raise ValueError(f"type {self.type} takes no Secret, so it cannot have perOwner; remove perOwner")
        return self


class CleanerSpec(Written):
    schedule: Annotated[str, readable_by(parse_schedule)]
    """When to run: five cron fields, @daily and the like, or @every 90s. A CRON_TZ= or TZ= prefix sets the zone."""
    time_zone: Annotated[str, readable_by(parse_zone)] | None = None
    """The time zone of the schedule and the windows, such as Europe/Berlin. Default: UTC."""
    windows: Windows | None = None
    """When runs may act, scheduled or asked for. At other times a run still counts and reports. Default: always."""
    suspend: bool = False
    """Stops scheduled runs, and all deleting and transforming. A run that is asked for still writes its Report."""
    starting_deadline_seconds: int | None = Field(default=None, ge=0, le=10**9)
    """Skip a scheduled run that cannot start within this many seconds of its time. Default: run however late."""
    action: Action = "Delete"
    """What to do with objects that pass every condition. Scan only reports them."""
    resource_policy_set: ResourcePolicySet
    """Which objects match."""
    resource_delete_conditions: Conditions | None = None
    """All that are set must pass before an object is deleted or transformed. With none, the first run acts."""
    occurrence_threshold: int | None = Field(default=None, ge=0)
    """k8s-cleaner's condition: passes when the object has matched in at least this many runs in a row."""
    delete_options: DeleteOptions | None = None
    """How objects are deleted."""
    keep_annotations: list[Annotated[str, readable_by(_check_marker)]] = Field(default=[], max_length=100)
    """More annotations that keep an object, each as key or key=value."""
    keep_managed: list[Literal["ArgoCD", "Flux", "Helm"]] = Field(default=[], max_length=10)
    """Leave alone what these tools manage, and whatever would take such an object with it."""
    max_recreations: int | None = Field(default=None, ge=1, le=10**6)
    """Keep an object once one of its name has come back this often after this Cleaner deleted it."""
    allow_protected_kinds: list[ProtectedKind] = Field(default=[], max_length=20)
    """Which of the kinds that hold data or other objects this Cleaner may delete."""
    blast_radius_limit: BlastRadiusLimit | None = None
    """If a run would act on more objects than this, it acts on none."""
    max_deletes_per_second: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The fastest that objects are deleted or transformed. Default: no limit."""
    timeout: Annotated[str, readable_by(_check_timeout)] | None = None
    """A run stops after this long. Default: 30m plus the time that maxDeletesPerSecond needs, and at most 24h."""
    transform: str | None = None
    """Lua with a function transform() that reads obj and returns {resource, message}."""
    patch: str | None = None
    """In place of transform: a merge patch or a JSON Patch, as JSON or YAML text."""
    force_replace: bool = False
    """When a Transform changes an immutable field, delete the object and create it again."""
    store_resource_path: Annotated[str, readable_by(_check_backup_path)] | None = None
    """Back objects up here before acting on them: a folder that exists, or s3://bucket/prefix."""
    rollback: Rollback | None = None
    """Back objects up in the cluster before acting on them."""
    backup_retention: DurationText | None = None
    """Remove backups older than this. Default: never for storeResourcePath, 30d for rollback."""
    service_account_ref: ServiceAccountRef | None = None
    """Select and act with this ServiceAccount's rights, not the operator's."""
    owner_keys: list[Annotated[str, readable_by(check_label_key)]] = Field(default=[], max_length=20)
    """Labels or annotations that name an object's owner. The first on the object counts, else on its Namespace."""
    notifications: list[Notification] = Field(default=[], max_length=50)
    """Where to send messages about what was done and what is about to be done."""

    @field_validator("windows")
    @classmethod
    def _periods_end_after_they_begin(cls, windows: Windows | None, info: ValidationInfo) -> Windows | None:
        try:
            zone = parse_schedule(info.data["schedule"], info.data["time_zone"]).zone
        except (KeyError, ValueError):
            return windows  # The schedule has an error of its own.
        for index, denial in enumerate(windows.deny if windows else ()):
            try:
                denial.period(zone)
            except ValueError as error:
                raise ValueError(f"deny[{index}]: {error}") from None
        return windows

    @field_validator("notifications")
    @classmethod
    def _names_differ(cls, notifications: list[Notification]) -> list[Notification]:
        names = [notification.name for notification in notifications]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two are named {repeated!r}; give each its own name")
        return notifications

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        parse_schedule(self.schedule, self.time_zone)
        if self.transform and self.patch:
            raise ValueError("transform and patch are both set; keep one")
        if self.action == "Delete" and self.transforms:
            change = "transform" if self.transform else "patch"
            raise ValueError(f"{change} is set but the action is Delete; set action to Transform or Scan")
        if self.action == "Transform" and not self.transforms:
            raise ValueError("the action is Transform; add transform or patch")
        if self.conditions.notified_for and not any(notification.is_message for notification in self.notifications):
            raise ValueError(
                "resourceDeleteConditions.notifiedFor is set, but no notification can warn anybody; "
                "add one that takes a Secret, such as Slack, SMTP or Webhook"
            )
        if not self.owner_keys and any(notification.per_owner for notification in self.notifications):
            raise ValueError("a notification has perOwner, but nothing says who the owners are; add ownerKeys")
        return self

    @property
    def transforms(self) -> bool:
        """Whether acting means Transform. A Scan shows what acting would do."""
        return bool(self.transform or self.patch)

    @property
    def conditions(self) -> Conditions:
        return self.resource_delete_conditions or Conditions.model_construct()


class Metadata(Recorded):
    name: Name
    namespace: str | None = None
    uid: str | None = None
    generation: int | None = None
    resource_version: str | None = None
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    labels: dict[str, str] = Field(default={})
    annotations: dict[str, str] = Field(default={})

    @field_validator("name")
    @classmethod
    def _is_not_reserved(cls, name: str) -> str:
        if re.search(PART_SUFFIX, name):
            raise ValueError("names that end like this are reserved for parts of Reports; choose another")
        return name


class Cleaner(Written):
    """Selects objects on a schedule, counts them in a Report, and deletes those that pass every condition."""

    api_version: Literal["apps.projectsveltos.io/v1alpha1"]
    kind: Literal["Cleaner"]
    metadata: Metadata
    spec: CleanerSpec
    """What to select, when, and what to do with it."""
    status: CleanerStatus = Field(default_factory=CleanerStatus)
    """How the last run went."""

    @property
    def name(self) -> str:
        return self.metadata.name

    @cached_property
    def schedule(self) -> Schedule:
        return parse_schedule(self.spec.schedule, self.spec.time_zone)

    def anchor(self, now: datetime) -> datetime:
        """What `@every` counts from."""
        return self.metadata.creation_timestamp or now

    def next_run(self, now: datetime) -> datetime | None:
        return self.schedule.next(now, self.anchor(now))
