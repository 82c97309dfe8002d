"""The models for the part of a Cleaner that says which objects match."""

import re
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cleaner.api.model import Written, readable_by
from cleaner.api.selectors import (
    Operator,
    Requirement,
    check_label_key,
    check_label_value,
    parse_fields,
    parse_labels,
)

_OPERATORS: dict[str, Operator] = {"Equal": "in", "Different": "notin", "Has": "exists", "DoesNotHave": "absent"}


def check_namespace(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        raise ValueError(f"{name!r} is not a namespace; name exactly one, in lower-case letters, digits and '-'")


def _check_namespace_pattern(pattern: str) -> None:
    if not re.fullmatch(r"([-a-z0-9*?]|\[!?[-a-z0-9]+\]){1,100}", pattern):
        raise ValueError(f"{pattern!r} can match no namespace; give one name or one pattern such as prod-* an item")


NamespaceName = Annotated[str, readable_by(check_namespace)]
LabelSelector = Annotated[str, readable_by(parse_labels)]


class LabelFilter(Written):
    key: Annotated[str, readable_by(check_label_key)]
    """The label's key."""
    operation: Literal["Equal", "Different", "Has", "DoesNotHave"]
    """The test. Different is also true of objects without the label."""
    value: Annotated[str, readable_by(check_label_value)] | None = None
    """The value to compare with, for Equal and Different."""

    @model_validator(mode="after")
    def _value_fits(self) -> Self:
        if self.compares and self.value is None:
            raise ValueError(f"operation {self.operation} needs a value")
        return self

    @property
    def compares(self) -> bool:
        return self.operation in ("Equal", "Different")


class KeepNewest(Written):
    count: int = Field(ge=1)
    """How many of the newest matches to leave out, in each namespace and group."""
    group_by: str | None = None
    """JMESPath that gives an object's group, such as metadata.labels.app. Default: one group."""


class LogSource(Written):
    containers: list[str] = Field(default=[], max_length=100)
    """The containers to read. Default: all."""
    tail_lines: int = Field(default=50, ge=1)
    """How many lines to read from the end of each log."""
    previous: bool = False
    """Also read the logs of each container's previous instance."""


class SecretRef(Written):
    namespace: NamespaceName
    """The Secret's namespace."""
    name: str
    """The Secret's name."""


class MetricSource(Written):
    url: str = Field(pattern=r"^https?://")
    """The base address of a Prometheus-compatible server."""
    path: str = "api/v1/query"
    """The path of its instant queries."""
    secret_ref: SecretRef | None = None
    """A Secret with token, or with username and password."""


class MetricQuery(Written):
    name: str
    """The key in the script's metrics table."""
    query: str
    """A PromQL instant query that gives a scalar or exactly one series."""


class ResourceSelector(Written):
    """Selects objects of one kind. Every field that is set must match."""

    group: str = ""
    """The API group. Default: the core group."""
    version: str | None = None
    """The API version. Default: the server's preferred one."""
    kind: str
    """The kind, such as Deployment. "*" is every deletable kind, and needs a filter."""
    namespace: NamespaceName | None = None
    """One namespace. With namespaceSelector: the union of both. With neither: all namespaces."""
    namespace_selector: LabelSelector | None = None
    """A label selector for namespaces. If it matches none, nothing is selected."""
    exclude_namespaces: list[Annotated[str, readable_by(_check_namespace_pattern)]] = Field(default=[], max_length=1000)
    """Namespaces to leave out, by name or by a pattern such as prod-*."""
    label_filters: list[LabelFilter] = Field(default=[], max_length=50)
    """Tests of the object's labels."""
    label_selector: LabelSelector | None = None
    """A label selector, as for kubectl -l."""
    field_selector: Annotated[str, readable_by(parse_fields)] | None = None
    """A field selector, as for kubectl --field-selector."""
    exclude_deleted: bool = True
    """Leave out objects that are already being deleted."""
    where: str | None = None
    """JMESPath that must be true of the object. It can call age(), duration(), quantity() and regex_match()."""
    evaluate: str | None = None
    """Lua with a function evaluate() that reads obj and returns {matching, message}."""
    include_events: bool = False
    """Give evaluate the object's Events, as events."""
    log_source: LogSource | None = None
    """Give evaluate a Pod's logs, as logs and logsByContainer."""
    metric_source: MetricSource | None = None
    """The Prometheus server that answers metricQueries."""
    metric_queries: list[MetricQuery] = Field(default=[], max_length=50)
    """Queries whose results evaluate reads as metrics[name]."""
    unused: bool = False
    """Match only objects that nothing refers to."""
    expired: bool = False
    """Match only objects whose own TTL annotation or label has run out."""
    ttl_from: list[Annotated[str, readable_by(check_label_key)]] = Field(default=[], max_length=20)
    """With expired: annotations that hold a time, such as that of the last deploy. A TTL counts from the latest."""
    keep_newest: KeepNewest | None = None
    """Leave out the newest matches."""

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if self.metric_queries and not self.metric_source:
            raise ValueError("metricQueries needs a metricSource")
        if self.ttl_from and not self.expired:
            raise ValueError("ttlFrom only says when a TTL starts; add expired: true")
        if self.kind == "*" and not (self.filters_objects or self.names_namespaces):
            raise ValueError('kind "*" needs a filter, such as expired, labelSelector or namespace')
        if self.kind == "*" and self.version:
            raise ValueError('kind "*" takes each kind at its preferred version; remove version')
        return self

    @property
    def names_namespaces(self) -> bool:
        return bool(self.namespace or self.namespace_selector)

    @property
    def filters_namespaces(self) -> bool:
        return self.names_namespaces or bool(self.exclude_namespaces)

    @property
    def filters_objects(self) -> bool:
        rules = self.field_selector, self.where, self.evaluate, self.unused, self.expired, self.keep_newest
        return bool(self.labels) or any(rules)

    @cached_property
    def labels(self) -> tuple[Requirement, ...]:
        """labelFilters and labelSelector as one selector."""
        filters = tuple(
            Requirement(test.key, _OPERATORS[test.operation], (test.value,) if test.value else ())
            for test in self.label_filters
        )
        return filters + (parse_labels(self.label_selector) if self.label_selector else ())


class ResourcePolicySet(Written):
    resource_selectors: list[ResourceSelector] = Field(max_length=100)
    """An object matches if any selector matches it."""
    aggregated_selection: str | None = None
    """Lua with a function evaluate() that reads all matches as resources and returns those to go on with."""
