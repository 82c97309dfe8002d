"""Tests counting and deleting through the real operator process."""

from datetime import timedelta

import pytest

from cleaner.api.names import KEEP
from cleaner.api.times import format_time, parse_time, utc_now
from cleaner.sandbox.processes import wait_for
from tests.support.build import by_name, manifest, states
from tests.support.operating import events, run_now

pytestmark = pytest.mark.usefixtures("operator")
SPAN = timedelta(seconds=2)


@pytest.mark.parametrize(
    "names",
    [
        ["occurrences"],
        ["duration"],
        ["objectAge"],
        ["timestamp"],
        ["occurrences", "duration", "objectAge", "timestamp"],
    ],
    ids="+".join,
)
def test_an_object_goes_in_the_first_run_in_which_all_conditions_pass(world, names):
    warm = world.cleaner(name=f"{world.name}-warm", action="Scan")
    run_now(world, warm)
    old = world.config_map("old")
    created, deadline = parse_time(old["metadata"]["creationTimestamp"]), utc_now() + SPAN
    values = {"occurrences": 2, "duration": "2s", "objectAge": "2s", "timestamp": format_time(deadline)}
    cleaner = world.cleaner(resourceDeleteConditions={name: values[name] for name in names})
    for run in range(1, 9):
        run_now(world, cleaner)
        report = world.report()
        (entry,), now = report.entries, report.spec.run_time
        passes = {
            "occurrences": run > 2,
            "duration": now - entry.first_occurrence >= SPAN,
            "objectAge": now - created >= SPAN,
            "timestamp": now >= deadline,
        }
        due = all(passes[name] for name in names)
        assert (entry.state, entry.occurrences, world.exists(old)) == ("Deleted" if due else "Pending", run, not due)
        if due:
            break
    assert not world.exists(old)


def test_the_counter_starts_again_after_an_absence_and_after_recreation(world):
    world.config_map("steady")
    absent, recreated = world.config_map("absent"), world.config_map("recreated")
    cleaner = world.cleaner(occurrenceThreshold=3)
    run_now(world, cleaner)
    world.patch(absent, {"metadata": {"labels": {"test": None}}})
    run_now(world, cleaner)
    world.patch(absent, {"metadata": {"labels": {"test": "mine"}}})
    world.remove(recreated)
    world.config_map("recreated")
    run_now(world, cleaner)
    found = {name: (entry.state, entry.occurrences) for name, entry in by_name(world.report()).items()}
    assert found == {"steady": ("Deleted", 3), "absent": ("Pending", 1), "recreated": ("Pending", 1)}


def test_history_survives_scan_to_delete_and_a_late_marker_keeps(world):
    old, saved = world.config_map("old"), world.config_map("saved")
    cleaner = world.cleaner(action="Scan", resourceDeleteConditions={"occurrences": 1})
    run_now(world, cleaner), run_now(world, cleaner)
    assert states(world.report()) == {"old": "Eligible", "saved": "Eligible"}
    assert world.exists(old)
    world.annotate(saved, {KEEP: "true"})
    world.patch(cleaner, {"spec": {"action": "Delete"}})
    status = run_now(world, cleaner)
    found = {name: (entry.state, entry.occurrences) for name, entry in by_name(world.report()).items()}
    assert found == {"old": ("Deleted", 3), "saved": ("Kept", 3)}
    assert (world.exists(old), world.exists(saved)) == (False, True)
    assert (status["observedGeneration"], status["summary"]["deleted"], status["conditions"][0]["status"]) == (
        2,
        1,
        "True",
    )
    wait_for(lambda: "RunCompleted" in events(world, cleaner))


def test_deleting_a_cleaner_removes_its_report_and_nothing_else(world):
    old, cleaner = world.config_map("old"), world.cleaner(resourceDeleteConditions={"occurrences": 9})
    run_now(world, cleaner)
    assert world.get(cleaner)["metadata"].get("finalizers") is None
    world.remove(cleaner)
    wait_for(lambda: world.report() is None, timeout=90)
    assert world.exists(old)


def test_the_operators_own_namespace_is_protected(world):
    cleaner = world.cleaner({"kind": "ConfigMap", "labelSelector": world.name})
    home = wait_for(lambda: world.status().get("operatorNamespace"))
    obj = world.create(manifest("ConfigMap", "settings", namespace=home, labels={world.name: "x"}))
    run_now(world, cleaner)
    assert world.cli("run", world.name).returncode == 0
    assert states(world.report()) == {"settings": "Kept"}
    assert world.exists(obj)
