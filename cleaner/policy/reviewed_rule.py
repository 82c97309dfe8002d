"""Computes `reviewedRule`, the digest of what a Cleaner selects and what it does to it.

Users commit the value, so it must never change for the same rule. Defaults are left out before hashing, which also
leaves out every field that a later release adds, until a Cleaner sets it.
"""

import json
from contextlib import suppress
from hashlib import sha256

from cleaner.api.cleaner import Cleaner, CleanerSpec
from cleaner.api.documents import parse_documents
from cleaner.api.errors import BadInput
from cleaner.api.objects import Obj
from cleaner.api.resource_selector import ResourceSelector
from cleaner.api.selectors import Requirement, parse_fields, parse_labels
from cleaner.policy.key import CleanerKey

# Every other field is part of the rule, so a new field that is forgotten here asks for one approval too many.
NOT_PART_OF_THE_RULE = {
    "action",  # `transform` and `patch` say what acting means, for a Scan too.
    *("schedule", "time_zone", "windows", "suspend", "starting_deadline_seconds"),
    *("resource_delete_conditions", "occurrence_threshold"),
    *("blast_radius_limit", "max_deletes_per_second", "timeout"),
    *("store_resource_path", "rollback", "backup_retention"),
    *("notifications", "owner_keys"),
}
_SETS = ("allowProtectedKinds", "keepAnnotations", "keepManaged", "excludeNamespaces", "ttlFrom")
_PROGRAMS = ("where", "evaluate", "aggregatedSelection", "transform")


def rule_digest(spec: CleanerSpec) -> str:
    """Twelve hex digits. The first is a letter, so that YAML cannot take the value for a number."""
    digest = sha256(json.dumps(_rule(spec), sort_keys=True).encode())
    return "abcdef"[digest.digest()[-1] % 6] + digest.hexdigest()[:11]


def lapsed_approval(cleaner: Cleaner) -> str | None:
    """Says why the Cleaner's approval does not hold, if it was given for another rule."""
    reviewed = cleaner.spec.conditions.reviewed_rule
    if reviewed is None or reviewed == rule_digest(cleaner.spec):
        return None
    return f"the rule changed since it was approved, so it needs `cleaner approve {CleanerKey.of(cleaner).arguments}`"


def _rule(spec: CleanerSpec) -> Obj:
    rule = _tidy(spec.model_dump(mode="json", exclude_defaults=True, exclude=NOT_PART_OF_THE_RULE))
    selectors = [_selector(selector) for selector in spec.resource_policy_set.resource_selectors]
    rule["resourcePolicySet"] = _tidy(rule["resourcePolicySet"]) | {"resourceSelectors": selectors}
    if not rule.get("deleteOptions"):
        rule.pop("deleteOptions", None)
    if spec.patch:
        with suppress(BadInput, TypeError):  # Validation refuses such a patch, and its text serves until then.
            values = [document.value for document in parse_documents(spec.patch, "line", lines=False)]
            rule["patch"] = json.dumps(values, sort_keys=True)
    return rule


def _selector(selector: ResourceSelector) -> Obj:
    fields = _tidy(selector.model_dump(mode="json", exclude_defaults=True, exclude={"label_filters"}))
    if selector.kind == "*" and "group" in selector.model_fields_set:
        fields["group"] = selector.group  # Here "" is the core group, and no group is every group.
    if (selector.group, selector.version) == ("", "v1"):
        del fields["version"]  # The core group has no other.
    if selector.labels:
        fields["labelSelector"] = _terms(selector.labels)
    if selector.namespace_selector:
        fields["namespaceSelector"] = _terms(parse_labels(selector.namespace_selector))
    if selector.field_selector:
        fields["fieldSelector"] = _terms(parse_fields(selector.field_selector))
    return fields


def _terms(requirements: tuple[Requirement, ...]) -> list[tuple[str, ...]]:
    return sorted({(term.key, term.operator, *sorted(set(term.values))) for term in requirements})


def _tidy(fields: Obj) -> Obj:
    """Removes the order of lists that are sets, and the last newline, in which YAML's `|` and `|-` differ."""
    sets = {key: sorted(set(fields[key])) for key in _SETS if key in fields}
    return fields | sets | {key: fields[key].strip() for key in _PROGRAMS if key in fields}
