"""Tests that each mistake in a Cleaner is reported with its field and its fix."""

import json

import pytest

from cleaner.api.errors import InvalidCleaner
from cleaner.api.names import LAST_APPLIED
from cleaner.validation import load_cleaner
from tests.support.build import cleaner_manifest
from tests.support.mistakes import MISTAKES

# The API server refuses these itself.
REFUSED = {
    "misspelt": ({}, {"resourceDeleteConditions": {"ocurrences": 3}}, "unknown field; did you mean occurrences?"),
    "misplaced": ({}, {"occurrences": 3}, "it belongs under spec.resourceDeleteConditions"),
    "snake case": ({"label_selector": "a"}, {}, "did you mean labelSelector?"),
    "number as duration": ({}, {"resourceDeleteConditions": {"duration": 30}}, "30 is not a duration"),
    "text as number": ({}, {"resourceDeleteConditions": {"occurrences": "3"}}, "must be a whole number"),
    "boolean as number": ({}, {"resourceDeleteConditions": {"occurrences": False}}, "must be a whole number"),
    "negative": ({}, {"resourceDeleteConditions": {"occurrences": -1}}, "greater than or equal to 0"),
    "action": ({}, {"action": "scan"}, "must be 'Delete', 'Scan' or 'Transform'"),
    "null action": ({}, {"action": None}, "spec.action: is blank"),
}


@pytest.mark.parametrize(("selector", "spec", "message"), (MISTAKES | REFUSED).values(), ids=MISTAKES | REFUSED)
def test_a_mistake_names_its_field_and_its_fix(selector, spec, message):
    with pytest.raises(InvalidCleaner) as raised:
        load_cleaner(cleaner_manifest({"kind": "ConfigMap", "namespace": "a"} | selector, **spec))
    assert message in str(raised.value)
    assert len(raised.value.problems) == 1


def test_only_the_group_may_be_empty():
    cleaner = load_cleaner(cleaner_manifest({"group": "", "kind": "Pod"}))
    assert cleaner.spec.resource_policy_set.resource_selectors[0].group == ""


def test_a_cleaner_cannot_take_the_name_of_a_part():
    with pytest.raises(InvalidCleaner, match="reserved"):
        load_cleaner(cleaner_manifest(name="a.part-0123456789ab-2"))


STORED = {"uid": "1", "finalizers": ["a/b"], "managedFields": [{}], "ofANewerServer": 1}
CONDITIONS = {"resourceDeleteConditions": {"occurrences": 3}}


def with_metadata(metadata, applied=None):
    annotations = {"annotations": {LAST_APPLIED: json.dumps({"metadata": applied})}} if applied else {}
    return cleaner_manifest() | {"metadata": {"name": "test"} | metadata | annotations}


@pytest.mark.parametrize(
    ("cleaner", "message"),
    [
        (with_metadata(CONDITIONS), "metadata.resourceDeleteConditions: unknown field; it belongs under spec"),
        (with_metadata({"lables": {}}), "did you mean labels"),
        (with_metadata(STORED | CONDITIONS), "it belongs under spec"),
        (with_metadata(STORED, applied=CONDITIONS), "in the applied file; it belongs under spec"),
    ],
)
def test_a_stray_key_in_metadata_is_refused(cleaner, message):
    with pytest.raises(InvalidCleaner, match=message):
        load_cleaner(cleaner)


def test_a_stored_cleaner_loads_with_metadata_that_we_do_not_know():
    assert load_cleaner(with_metadata(STORED, applied={"namespace": "", "ofANewerServer": 1})).name == "test"
