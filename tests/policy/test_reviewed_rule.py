"""Tests what `reviewedRule` covers, and that the same rule always has the same value."""

import pytest

from cleaner.api.cleaner import CleanerSpec
from cleaner.api.errors import InvalidCleaner
from cleaner.api.parsing import parse_cleaner
from cleaner.api.times import utc_now
from cleaner.policy.reviewed_rule import rule_digest
from cleaner.validation import warnings
from tests.support.build import cleaner_manifest

SELECTOR = {"kind": "ConfigMap", "namespace": "shop", "labelSelector": "a=b,c in (d,e)"}
LUA = "function transform() return {resource = obj} end"
OUTSIDE = {
    "action": "Delete",
    "schedule": "@daily",
    "timeZone": "Europe/Berlin",
    "windows": {"allow": ["Mon-Fri 09:00-16:00"]},
    "suspend": True,
    "timeout": "1h",
    "startingDeadlineSeconds": 5,
    "resourceDeleteConditions": {"occurrences": 2},
    "occurrenceThreshold": 2,
    "blastRadiusLimit": {"maxCount": 1},
    "maxDeletesPerSecond": 1.0,
    "storeResourcePath": "/backups",
    "rollback": {},
    "backupRetention": "1d",
    "ownerKeys": ["team"],
    "notifications": [{"name": "events", "type": "Event"}],
}
INSIDE = [
    ("resourcePolicySet", {"resourceSelectors": [SELECTOR | {"namespace": "other"}]}),
    ("resourcePolicySet", {"resourceSelectors": [SELECTOR | {"labelSelector": "a=b"}]}),
    ("resourcePolicySet", {"resourceSelectors": [SELECTOR | {"excludeDeleted": False}]}),
    ("resourcePolicySet", {"resourceSelectors": [SELECTOR | {"logSource": {}}]}),
    ("resourcePolicySet", {"resourceSelectors": [SELECTOR | {"kind": "*"}]}),
    ("resourcePolicySet", {"resourceSelectors": [SELECTOR | {"kind": "*", "group": ""}]}),
    ("resourcePolicySet", {"resourceSelectors": [SELECTOR, {"kind": "Secret"}]}),
    ("resourcePolicySet", {"resourceSelectors": [SELECTOR], "aggregatedSelection": "function evaluate() end"}),
    ("transform", LUA),
    ("patch", '{"data": {"a": "1"}}'),
    ("patch", '{"data": {"a": 1}}'),
    ("forceReplace", True),
    ("deleteOptions", {"propagationPolicy": "Orphan"}),
    ("deleteOptions", {"gracePeriodSeconds": 0}),
    ("deleteOptions", {"evict": True}),
    ("allowProtectedKinds", ["Namespace"]),
    ("keepAnnotations", ["team"]),
    ("keepManaged", ["Flux"]),
    ("maxRecreations", 2),
    ("serviceAccountRef", {"namespace": "shop", "name": "team"}),
]


def digest(selector=SELECTOR, **spec):
    return rule_digest(parse_cleaner(cleaner_manifest(selector, **{"action": "Scan"} | spec)).spec)


def test_values_that_users_have_committed_never_change():
    rich = SELECTOR | {"where": "data.a == 'é'", "fieldSelector": "metadata.name!=a", "keepNewest": {"count": 2}}
    rich |= {"namespaceSelector": "!prod", "excludeNamespaces": ["b", "a-*"]}
    options = {"deleteOptions": {"evict": True}, "allowProtectedKinds": ["Namespace"], "keepAnnotations": ["a=b"]}
    assert digest() == "a44ad251e063"
    assert digest(rich, **options) == "b68c30420233"
    assert digest(patch="spec: {replicas: 0}") == "fdaae5ca9bd4"
    assert digest(transform=LUA) == "efbe4241a3ab"


def test_every_field_is_decided_to_be_inside_or_outside_the_rule():
    assert {*OUTSIDE, *dict(INSIDE)} == {field.alias for field in CleanerSpec.model_fields.values()}


@pytest.mark.parametrize("field", OUTSIDE)
def test_when_and_how_fast_it_runs_is_not_the_rule(field):
    assert digest(**{field: OUTSIDE[field]}) == digest()


def test_each_change_of_what_is_selected_or_done_gives_another_value_that_yaml_reads_as_text():
    values = [digest(), *(digest(**{field: value}) for field, value in INSIDE)]
    assert len(set(values)) == len(values)
    assert all(value[0] in "abcdef" and len(bytes.fromhex(value)) == 6 for value in values)


def test_ways_of_writing_the_same_rule_give_one_value():
    defaults = {"group": "", "version": "v1", "excludeDeleted": True, "unused": False, "includeEvents": False}
    assert digest(defaults | SELECTOR, forceReplace=False, deleteOptions={"evict": False}) == digest()
    filters = [{"key": "a", "operation": "Equal", "value": "b"}]
    assert digest(SELECTOR | {"labelSelector": "c in (e, d)", "labelFilters": filters}) == digest()
    assert digest(patch='{"data": {"a": "1", "b": "2"}}') == digest(patch="data:\n  b: '2'\n  a: '1'\n")
    assert digest(transform=LUA + "\n") == digest(transform=LUA, action="Transform")
    assert digest(keepAnnotations=["a", "b"]) == digest(keepAnnotations=["b", "a"])


def test_a_field_that_a_later_release_adds_changes_nothing_until_it_is_set():
    class Later(CleanerSpec):
        skip_hooks: bool = False

    spec = cleaner_manifest(SELECTOR)["spec"]
    assert rule_digest(Later.model_validate(spec)) == digest()
    assert rule_digest(Later.model_validate(spec | {"skipHooks": True})) != digest()


@pytest.mark.parametrize(
    "conditions", [{"reviewedRule": "a" * 12}, {"reviewedRule": "A" * 12, "reviewedAt": "2020-01-01"}]
)
def test_a_rule_without_a_time_or_in_another_form_is_invalid(conditions):
    with pytest.raises(InvalidCleaner, match="reviewedRule"):
        digest(resourceDeleteConditions=conditions)


@pytest.mark.parametrize("current", [True, False])
def test_validate_warns_of_an_approval_of_another_rule(current):
    conditions = {"reviewedAt": "2020-01-01", "reviewedRule": digest() if current else "a" * 12}
    cleaner = parse_cleaner(cleaner_manifest(SELECTOR, resourceDeleteConditions=conditions))
    assert [problem.path[-1] for problem in warnings(cleaner, utc_now())] == ([] if current else ["reviewedRule"])
