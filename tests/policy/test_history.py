"""Tests how an object's history carries over from one run to the next."""

from dataclasses import replace
from datetime import timedelta

import pytest

from cleaner.api.catalog import POD
from cleaner.api.objects import Meta, Ref
from cleaner.api.report import Entry
from cleaner.policy.history import merge
from cleaner.policy.match import Match
from tests.support.build import NOW

REF = Ref(api_version="v1", kind="Pod", namespace="a", name="b", uid="1")
FIRST = NOW - timedelta(days=3)
OLD = Entry(resource=REF, first_occurrence=FIRST, occurrences=3)


def history(previous, created=FIRST, **more):
    (entry,) = merge(previous, [Match(POD, Meta(REF, "1", created))], NOW, **more)
    return entry.occurrences, entry.first_occurrence


def test_an_entry_without_uid_belongs_to_an_object_that_is_no_newer():
    nameless = replace(OLD, resource=replace(REF, uid=None))
    assert history([nameless]) == (4, FIRST)
    assert history([nameless], created=FIRST + timedelta(seconds=1)) == (1, NOW)


def test_history_follows_the_uid_across_api_versions():
    assert history([replace(OLD, resource=replace(REF, api_version="v2"))]) == (4, FIRST)


def test_a_run_that_is_resumed_does_not_count_twice():
    assert history([OLD], counted=True) == (3, FIRST)
    assert history([], counted=True) == (1, NOW)


@pytest.mark.parametrize(
    "previous", [[OLD, OLD], [replace(OLD, occurrences=-5)], [replace(OLD, first_occurrence=None)]]
)
def test_history_that_makes_no_sense_starts_at_one(previous):
    assert history(previous) == (1, NOW)
