"""Runs inside and outside windows and freezes, on a real API server."""

from collections import Counter
from datetime import timedelta

import pytest

from cleaner.api.catalog import NAMESPACE
from cleaner.api.names import FREEZE
from cleaner.api.times import parse_time
from cleaner.policy.trigger import Trigger
from cleaner.run.runner import Runner
from tests.support.build import manifest

OFFICE = {"timeZone": "Europe/Berlin", "windows": {"allow": ["Mon-Fri 09:00-16:00"]}}
OPENS, CLOSES = parse_time("2040-03-05T08:00:00Z"), parse_time("2040-03-05T15:00:00Z")
SECOND = timedelta(seconds=1)


def run(world, time, trigger=None, **more):
    return Runner(world.cluster, clock=time if callable(time) else lambda: time, **more).run(world.key, trigger)


def ready(world):
    (condition,) = world.status()["conditions"]
    return condition["status"], condition["reason"]


@pytest.mark.parametrize(
    "change", [{}, {"action": "Transform", "patch": '{"data": {"a": "b"}}'}], ids=["Delete", "Transform"]
)
def test_outside_a_window_a_run_counts_and_reports_even_if_it_was_asked_for(world, change):
    obj = world.config_map("old")
    world.cleaner(**OFFICE, **change)
    run(world, OPENS - 2 * SECOND, Trigger(scheduled=OPENS - 2 * SECOND))
    run(world, OPENS - SECOND, Trigger(run_now="please"))
    (entry,) = world.report().entries
    assert (entry.state, entry.code, entry.occurrences) == ("Eligible", "OutsideWindow", 2)
    assert "until 2040-03-05T08:00:00Z" in entry.reason
    assert ready(world) == ("True", "OutsideWindow")
    assert world.get(obj) == obj

    run(world, OPENS)
    assert world.get(obj) != obj


def test_a_window_that_closes_stops_the_run(world):
    objects = [world.config_map(name) for name in "abc"]
    world.cleaner(**OFFICE, maxDeletesPerSecond=1)
    run(world, lambda: CLOSES - SECOND if world.exists(objects[0]) else CLOSES)
    assert Counter(entry.code for entry in world.report().entries) == {"Deleted": 1, "OutsideWindow": 2}
    assert list(map(world.exists, objects)) == [False, True, True]


def test_a_run_that_began_before_the_window_opened_acts_on_nothing(world):
    obj = world.config_map("old")
    world.cleaner(**OFFICE)
    times = iter([OPENS - SECOND])
    run(world, lambda: next(times, OPENS))
    assert world.exists(obj)


def test_a_freeze_pauses_until_its_last_day_is_over_and_for_ever_if_it_is_unreadable(world):
    home = f"{world.name}-system"
    namespace = world.cluster.create(NAMESPACE, manifest("Namespace", home))
    obj = world.config_map("old")
    world.cleaner()
    for freeze, why in (("2040-03-01/2040-03-05", "until 2040-03-06T00:00:00Z"), ("last week", "is not a period")):
        world.annotate(namespace, {FREEZE: freeze})
        (entry,) = run(world, CLOSES, operator_namespace=home).report.entries
        assert (entry.code, ready(world), world.exists(obj)) == ("Paused", ("True", "Paused"), True)
        assert why in entry.reason

    world.annotate(namespace, {FREEZE: "2040-03-01/2040-03-04"})
    run(world, CLOSES, operator_namespace=home)
    assert not world.exists(obj)


def test_a_scan_outside_its_window_shows_what_is_due_and_warns(world):
    world.config_map("old")
    world.cleaner(**OFFICE, action="Scan", schedule="@hourly")
    assert run(world, OPENS).warnings == []
    assert [entry.code for entry in run(world, CLOSES).report.entries] == ["Due"]
    (warning,) = world.status()["warnings"]
    assert "would act on nothing" in warning
