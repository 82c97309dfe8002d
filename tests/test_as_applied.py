"""A Cleaner from a file is judged with the history of the cluster's Cleaner of that name."""

import json
from datetime import timedelta

import pytest

from cleaner.api.documents import to_yaml
from cleaner.api.names import GROUP
from cleaner.as_applied import Applied, as_applied
from cleaner.validation import load_cleaner
from tests.support.build import cleaner_manifest, manifest

SECOND_RUN = {"resourceDeleteConditions": {"occurrences": 1}}


def written(world, **spec):
    return cleaner_manifest(world.selector(), name=world.name, **spec)


def test_scan_of_a_file_says_what_the_next_run_does_after_it_is_applied(world):
    obj, stored = world.config_map("old"), world.cleaner(action="Scan", **SECOND_RUN)
    world.run()
    (world.folder / "objects.yaml").write_text(to_yaml([manifest("Namespace", world.name), obj]))

    def scan(*flags, **more):
        closed = {"windows": {"deny": [{"from": "2020-01-01", "until": "2200-01-01"}]}}
        done = world.cli(
            "scan", "-f", "-", "-o", "json", *flags, stdin=to_yaml([written(world, **SECOND_RUN, **closed)]), **more
        )
        assert "would act on nothing" in done.stderr
        (entry,) = json.loads(done.stdout)["spec"]["resourceInfo"]
        return entry["code"], entry["occurrences"], f"history of the cluster's Cleaner {world.name}" in done.stderr

    assert scan() == ("Due", 2, True)
    assert scan("--no-history") == ("Waiting", 1, False)
    assert scan("--objects", world.folder / "objects.yaml", kubeconfig=world.folder / "none") == ("Waiting", 1, False)
    world.patch(stored, {"spec": {"action": "Delete"}})
    world.run()
    assert not world.exists(obj)


def test_the_schedule_counts_from_the_stored_cleaner_and_an_edit_is_a_new_generation(world):
    stored = load_cleaner(world.cleaner(schedule="@every 7h"))
    world.run()
    same = as_applied(world.cluster, load_cleaner(written(world, schedule="@every 7h"))).cleaner
    edited = as_applied(world.cluster, load_cleaner(written(world, schedule="@every 9h"))).cleaner
    created = stored.metadata.creation_timestamp
    assert edited.next_run(created + timedelta(hours=1)) == created + timedelta(hours=9)
    assert edited.status.last_run_time == world.now
    assert (same.metadata.generation, edited.metadata.generation) == (1, 2)


def test_a_file_that_fixes_an_invalid_cleaner_gets_its_history(world):
    world.config_map("old")
    stored = world.cleaner(action="Scan")
    world.run()
    world.patch(stored, {"spec": {"schedule": "every day"}})
    assert len(as_applied(world.cluster, load_cleaner(written(world))).report.entries) == 1


def test_without_a_stored_cleaner_the_file_is_as_written(world):
    cleaner = load_cleaner(written(world))
    assert as_applied(world.cluster, cleaner) == Applied(cleaner)


@pytest.mark.parametrize("readable", ["cleaners", "reports"])
def test_without_the_right_to_read_both_it_is_a_first_run_and_says_so(world, readable):
    world.cleaner()
    world.run()
    account = world.account({"apiGroups": [GROUP], "resources": [readable], "verbs": ["get"]}, cluster_wide=True)
    cleaner = load_cleaner(written(world))
    applied = as_applied(world.cluster.as_account(**account), cleaner)
    assert (applied.cleaner, applied.report) == (cleaner, None)
    assert "may not read" in applied.note
