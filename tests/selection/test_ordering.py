"""Tests comparing quantities, and the refusal to compare them as text."""

import pytest

from cleaner.selection.expression_check import mistakes
from tests.support.build import cleaner_manifest, manifest, scan_objects

STORAGE = "spec.resources.requests.storage"


def states(where, **values):
    objects = [manifest("Widget", name, "example.com/v1", spec=spec) for name, spec in values.items()]
    cleaner = cleaner_manifest({"group": "example.com", "kind": "Widget", "where": where})
    return {name: entry.state for name, entry in scan_objects(cleaner, objects).items()}


def test_quantity_compares_amounts():
    sizes = {size.lower(): {"size": size} for size in ("8Gi", "600Mi", "50Gi", "53G", "54G", "100Gi", "1Ti")}
    assert set(states("quantity(spec.size) > quantity('50Gi')", **sizes)) == {"54g", "100gi", "1ti"}
    cpus = {"text": {"cpu": "500m"}, "number": {"cpu": 0.5}, "other": {"cpu": "5"}}
    assert set(states("quantity(spec.cpu) == quantity('0.5')", **cpus)) == {"text", "number"}


def test_quantities_can_be_summed_and_sorted():
    where = "sum(spec.all[].quantity(@)) == `11.5` && max_by(spec.all, &quantity(@)) == '9'"
    assert states(where, it={"all": ["2500m", "9"]}) == {"it": "Eligible"}


@pytest.mark.parametrize("spec", [{}, {"size": "lots"}, {"size": True}])
def test_a_missing_or_unreadable_quantity_is_unknown_even_when_negated(spec):
    assert states("!(quantity(spec.size) > `1`)", it=spec) == {"it": "Unknown"}


@pytest.mark.parametrize(
    "where",
    [
        f"{STORAGE} > '50Gi'",
        "'500m' <= spec.cpu",
        f"{STORAGE} > '10'",
        f"{STORAGE} != quantity('8Gi')",
        'spec.size >= `"50GB"`',
        "metadata.annotations.ttl > '7d'",
        f"status.capacity.storage > {STORAGE}",
        f"{STORAGE} > quantity('50Gi')",
        f"quantity({STORAGE}) != '50Gi'",
        "spec.containers[?resources.limits.memory > resources.requests.memory]",
        "max_by(spec.containers, &resources.limits.cpu).name == 'a'",
        "sort_by(spec.containers, &resources.limits.cpu)[0].name == 'a'",
        "max(spec.containers[].resources.limits.memory) == '1Gi'",
    ],
)
def test_ordering_amounts_as_text_is_refused_with_a_pointer_to_quantity(where):
    assert "quantity(" in mistakes(where)[0]


@pytest.mark.parametrize("argument", ["'50GB'", '"50Gi"', "'spec.size'", "`true`"])
def test_a_constant_that_is_no_quantity_is_refused(argument):
    assert mistakes(f"quantity(spec.size) > quantity({argument})")


@pytest.mark.parametrize(
    "where",
    [
        "spec.a > spec.b",
        "!(spec.a < spec.b)",
        "spec.a > `1`",
        "spec.a < '10'",
        "spec.a != quantity('8Gi')",
        "!(duration('1d') == spec.a)",
        "(spec.none || '50Gi') < spec.a",
        "max([spec.a, spec.b]) == spec.a",
        "sort([spec.a, spec.b])[0] == spec.b",
        "min_by([spec.a, spec.b], &@) == spec.b",
    ],
)
def test_amounts_that_show_only_at_run_time_make_the_entry_unknown(where):
    values = {"size": {"a": "8Gi", "b": "50Gi"}, "count": {"a": "9", "b": "10"}, "cpu": {"a": "500m", "b": "2"}}
    assert states(where, **values) == dict.fromkeys(values, "Unknown")


@pytest.mark.parametrize(
    ("where", "yes", "no"),
    [
        ("spec.readyAt < '2027-01-01T00:00:00Z'", "2026-12-31T23:59:59Z", "2027-01-01T00:00:01Z"),
        ("spec.readyAt < '2027-01-01'", "2026-12-31T23:59:59Z", "2027-01-01T00:00:01Z"),
        ("spec.readyAt < '2027'", "2026-12-31T23:59:59Z", "2027-01-01T00:00:01Z"),
        ("spec.readyAt < '20270101'", "20261231", "20270102"),
        ("max([spec.readyAt, '2027-01-01']) == '2027-01-01'", "2026-12-31", "2027-01-02"),
        ("spec.readyAt < '1750000000'", "1749999999", "1750000001"),
        ("spec.readyAt < '202606'", "202605", "202612"),
        ("spec.readyAt < '09'", "08", "23"),
        ("spec.readyAt < 'm'", "10", "zebra"),
        ("spec.readyAt < `5`", 4, None),
    ],
)
def test_times_names_and_numbers_keep_their_order(where, yes, no):
    assert states(where, yes={"readyAt": yes}, no={"readyAt": no}) == {"yes": "Eligible"}
