"""Finds a Cleaner's errors and warnings without running it."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain

from cleaner.actions import action_of
from cleaner.api.catalog import UnknownKind, built_in
from cleaner.api.cleaner import OWNER, Cleaner
from cleaner.api.errors import InvalidCleaner, Problem
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.api.objects import Obj
from cleaner.api.parsing import parse_cleaner
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.times import parse_time
from cleaner.kube.source import Source
from cleaner.policy.keeping import PROTECTED_KINDS
from cleaner.policy.reviewed_rule import lapsed_approval
from cleaner.policy.window_warnings import window_problems
from cleaner.selection import check
from cleaner.selection.surprises import surprises


def load_cleaner(manifest: Obj) -> Cleaner:
    """Raises InvalidCleaner with every error that shows without a cluster."""
    cleaner = parse_cleaner(manifest)
    if problems := list(chain(check.errors(cleaner), action_of(cleaner.spec).problems())):
        raise InvalidCleaner(problems)
    return cleaner


def check_against(cleaner: Cleaner, source: Source) -> None:
    if problems := list(check.errors_against(cleaner, source)):
        raise InvalidCleaner(problems)


def check_before_run(cleaner: Cleaner, source: Source) -> list[str]:
    """Raises InvalidCleaner, or gives the warnings that a run, a scan and the Cleaner's status show."""
    check_against(cleaner, source)
    return list(dict.fromkeys(run_warnings(cleaner)))


def doubtful_kinds(cleaner: Cleaner) -> Iterator[tuple[Problem, bool]]:
    """Yields unknown kinds in built-in groups, each with whether it is certainly a typo.

    Other groups need a cluster.
    """
    groups = {kind.group for kind in built_in().preferred()}
    for path, selector in check.selectors_of(cleaner):
        if selector.kind != "*" and (selector.group in groups or "." not in selector.group):
            try:
                built_in().find(selector.group, selector.kind)
            except UnknownKind as error:
                yield Problem((*path, "kind"), str(error)), built_in().is_slip(selector.group, selector.kind)


def held_kinds(cleaner: Cleaner) -> Iterator[Problem]:
    spec = cleaner.spec
    for path, selector in check.selectors_of(cleaner):
        name = PROTECTED_KINDS.get((selector.group, selector.kind))
        if name and name not in spec.allow_protected_kinds and action_of(spec).removes:
            named = "it" if name == selector.kind else name
            message = f"{selector.kind} is a protected kind, and is kept until allowProtectedKinds names {named}"
            yield Problem((*path, "kind"), message)


def run_warnings(cleaner: Cleaner) -> list[str]:
    """The warnings about what is matched or deleted, which scans, runs and the Cleaner's status show too."""
    return [*(problem.message for problem in held_kinds(cleaner)), *map(str, surprises(cleaner))]


def warnings(cleaner: Cleaner, now: datetime) -> Iterator[Problem]:
    spec = cleaner.spec
    if cleaner.metadata.namespace and not confined_to(spec):
        fix = "set namespace in each selector, or write a NamespacedCleaner"
        message = f"confines nothing, since a Cleaner is cluster-scoped; {fix}"
        yield Problem(("metadata", "namespace"), message)
    if "action" not in spec.model_fields_set:
        yield Problem(("spec", "action"), "is missing, which means Delete; say Delete, or start with Scan")
    if (fields := cleaner.schedule.fields) and (times := _burst(fields)):
        yield Problem(("spec", "schedule"), f"fires {times}, and every run counts; for one run, put 0 in place of *")
    yield from window_problems(cleaner, now)
    if spec.conditions.reviewed_at and parse_time(spec.conditions.reviewed_at) > now:
        path = ("spec", "resourceDeleteConditions", "reviewedAt")
        yield Problem(path, "is in the future, so objects that nobody has seen pass; let `cleaner approve` set it")
    if lapsed := lapsed_approval(cleaner):
        yield Problem(("spec", "resourceDeleteConditions", "reviewedRule"), lapsed)
    for index, notification in enumerate(spec.notifications):
        if notification.per_owner and notification.per_owner.secret_name == OWNER:
            message = f"lets an object's label choose any Secret in that namespace; add a prefix, as in slack-{OWNER}"
            yield Problem(("spec", "notifications", index, "perOwner", "secretName"), message)
    policy = spec.delete_options and spec.delete_options.propagation_policy
    for where, selector in check.selectors_of(cleaner):
        narrowed = selector.names_namespaces and not confined_to(spec)
        if not (selector.filters_objects or narrowed or spec.resource_policy_set.aggregated_selection):
            scope = "its namespace" if confined_to(spec) else "the cluster"
            yield Problem(where, f"has no filter, so it matches every {selector.kind} in {scope}")
        for index, test in enumerate(selector.label_filters):
            if test.value and not test.compares:
                message = f"is ignored, since {test.operation} tests only the key; use Equal to compare it"
                yield Problem((*where, "labelFilters", index, "value"), message)
        if (selector.include_events or selector.log_source or selector.metric_source) and not selector.evaluate:
            yield Problem(where, "Events, logs and metrics filter nothing alone; add an evaluate that reads them")
        if _may_select_jobs(selector) and not policy and action_of(spec).removes:
            yield Problem(where, "a deleted Job leaves its Pods; set deleteOptions.propagationPolicy to Background")
    yield from held_kinds(cleaner)
    yield from surprises(cleaner)


def _may_select_jobs(selector: ResourceSelector) -> bool:
    if selector.kind == "*" and "group" not in selector.model_fields_set:
        return True
    return selector.group == "batch" and selector.kind in ("Job", "*")


def _burst(fields: tuple[str, ...]) -> str | None:
    """`* 0 * * *` reads like "at midnight", and means every minute of that hour."""
    minute, hour, *days = fields
    if minute in ("*", "*/1") and any(field not in ("*", "*/1") for field in (hour, *days)):
        return "every minute, 60 times in each of its hours"
    return None
