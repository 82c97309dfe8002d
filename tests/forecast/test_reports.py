"""Tests the dates in a run's Report, and that the messages repeat them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from cleaner.api import names
from cleaner.api.times import format_time
from cleaner.forecast import for_report
from cleaner.forecast.rivals import MOST_RIVALS
from cleaner.kube.cluster import Cluster
from cleaner.notify.message import compose
from cleaner.notify.news import News
from cleaner.policy.key import CleanerKey
from cleaner.policy.trigger import Trigger
from cleaner.run.runner import Runner
from cleaner.validation import load_cleaner
from tests.support.build import NOW, by_name, claim_spec, cleaner_manifest, manifest, scan_objects
from tests.support.world import MINE

DAILY, DAY = "0 3 * * *", timedelta(days=1)
GRACE = {"schedule": DAILY, "resourceDeleteConditions": {"duration": "3d"}}


def config_map(name, **more):
    metadata = {"uid": name, "creationTimestamp": format_time(NOW - DAY)}
    return manifest("ConfigMap", name, namespace="shop", metadata=metadata, **more)


def test_a_marker_that_ends_gives_a_date_and_one_that_does_not_gives_none():
    ends = format_time(NOW + 5.5 * DAY)
    marked = config_map("a", annotations={names.KEEP_UNTIL: ends}), config_map("b", annotations={names.KEEP: "true"})
    entries = scan_objects(cleaner_manifest(**GRACE), marked)
    assert (entries["a"].state, entries["a"].delete_after) == ("Kept", NOW + 6 * DAY)
    assert (format_time(entries["a"].kept_until), entries["b"].delete_after) == (ends, None)


def test_entries_over_the_blast_radius_have_no_date_even_if_the_excess_matches_only_later():
    ttls = [config_map(name, annotations={f"{names.PREFIX}/ttl": ttl}) for name, ttl in (("a", "1h"), ("b", "2d"))]
    spec = {"schedule": DAILY, "resourceDeleteConditions": {"objectAge": "5d"}, "blastRadiusLimit": {"maxCount": 1}}
    (entry,) = scan_objects(cleaner_manifest({"kind": "ConfigMap", "expired": True}, **spec), ttls).values()
    assert (entry.state, entry.delete_after) == ("Pending", None)
    assert f"the run of {format_time(NOW + 4 * DAY)} would not act: blastRadiusLimit" in entry.reason


def test_an_entry_that_stops_matching_first_has_no_date():
    young = {"kind": "ConfigMap", "where": "age(metadata.creationTimestamp) < duration('2d')"}
    (entry,) = scan_objects(cleaner_manifest(young, **GRACE), [config_map("a")]).values()
    assert (entry.delete_after, "no longer matches" in entry.reason) == (None, True)


def test_a_dependent_has_its_owners_date():
    owner = config_map("owner")
    child = config_map("child", owners=[owner])
    child["metadata"]["creationTimestamp"] = format_time(NOW)
    cleaner = cleaner_manifest(schedule=DAILY, resourceDeleteConditions={"objectAge": "3d"})
    entries = scan_objects(cleaner, [owner, child])
    assert (entries["child"].delete_after, entries["child"].goes_with.name) == (NOW + 2 * DAY, "owner")


@pytest.mark.parametrize("conditions", [{"duration": "3d"}, {"reviewedAt": "2020-01-01"}])
def test_a_pending_namespace_with_a_pvc_is_kept_from_the_first_run(conditions):
    objects = (
        manifest("Namespace", "shop"),
        manifest("PersistentVolumeClaim", "data", namespace="shop", spec=claim_spec()),
    )
    spec = {"schedule": DAILY, "allowProtectedKinds": ["Namespace"], "resourceDeleteConditions": conditions}
    entry = scan_objects(cleaner_manifest({"kind": "Namespace"}, **spec), objects)["shop"]
    assert (entry.state, entry.code, entry.delete_after) == ("Kept", "Dependent", None)


def test_windows_move_the_date():
    cleaner = cleaner_manifest(**GRACE, windows={"allow": ["Mon"]})
    assert scan_objects(cleaner, [config_map("a")])["a"].delete_after == NOW + 6 * DAY


def test_a_team_that_asks_for_time_inside_a_namespace_sees_that_it_worked(world):
    home = world.patch(manifest("Namespace", world.name), {"metadata": {"labels": MINE}})
    world.cleaner(world.selector("Namespace"), allowProtectedKinds=["Namespace"], **GRACE)
    (before,) = world.run().report.entries
    world.config_map("needed", annotations={names.KEEP_UNTIL: format_time(before.delete_after + 1.5 * DAY)})
    (after,) = world.run().report.entries
    assert (before.state, after.state, after.delete_after) == ("Pending", "Kept", before.delete_after + 2 * DAY)
    assert ("needed" in after.reason, world.exists(home)) == (True, True)


def test_the_cleaner_that_deletes_first_gives_the_date_and_the_message_names_it(world):
    owner = world.config_map("owner", labels={"soon": "yes"})
    world.config_map("child", owners=[owner]), world.config_map("other")
    soon = world.selector(labelSelector="soon=yes")
    world.cleaner(soon, name=f"{world.name}-soon", schedule=DAILY, resourceDeleteConditions={"occurrences": 1})
    cleaner = load_cleaner(world.cleaner(**GRACE))
    (first,) = world.run(f"{world.name}-soon").report.entries
    entries = by_name(report := world.run().report)
    for name in ("owner", "child"):
        assert (entries[name].delete_after, entries[name].deleted_by) == (first.delete_after, f"{world.name}-soon")
    assert (entries["other"].deleted_by, entries["other"].delete_after > first.delete_after) == (None, True)
    text = compose(News(cleaner, report, None, world.now), lambda text: True)
    assert (
        f"child at {format_time(first.delete_after)}, with ConfigMap {world.name}/owner, by Cleaner {world.name}-soon"
        in text
    )
    world.patch(manifest("Cleaner", f"{world.name}-soon", names.API_VERSION), {"spec": {"suspend": True}})
    assert by_name(world.run().report)["owner"].deleted_by is None


def test_a_paused_cleaner_announces_no_date(world):
    world.config_map("old"), world.cleaner(**GRACE)
    world.create(manifest("Namespace", f"{world.name}-system", annotations={names.PAUSED: "true"}))
    (entry,) = world.run(operator_namespace=f"{world.name}-system").report.entries
    assert (entry.delete_after, "cleaning is paused" in entry.reason) == (None, True)


def test_a_run_that_starts_late_does_not_act_before_the_announced_run(world):
    obj, second = world.config_map("old"), timedelta(seconds=1)
    cleaner = load_cleaner(world.cleaner(schedule=DAILY, resourceDeleteConditions={"duration": "1d"}))
    first = cleaner.next_run(world.now)

    def run(scheduled, late):
        return (
            Runner(world.cluster, clock=lambda: scheduled + late).run(world.key, Trigger(scheduled)).report.entries[0]
        )

    assert run(first, second).delete_after == first + 2 * DAY
    assert run(first + DAY, 5 * second).delete_after == first + 2 * DAY
    assert world.exists(obj)
    assert run(first + 2 * DAY, 0 * second).state == "Deleted"


def test_scheduled_runs_share_a_reading_for_dates_but_never_delete_on_it(world, monkeypatch):
    owner = world.config_map("owner")
    world.cleaner(resourceDeleteConditions={"occurrences": 2})
    listed, pages = [], Cluster.pages
    monkeypatch.setattr(Cluster, "pages", lambda *a, **k: listed.append(a[1].kind) or pages(*a, **k))
    runner = Runner(world.cluster, clock=lambda: world.now)

    def run():
        world.now += timedelta(minutes=1)
        return runner.run(world.key, Trigger(world.now)).report.entries[0].state

    assert run() == "Pending"
    world.create(manifest("Secret", "kept", owners=[owner], annotations={names.KEEP: "true"}))
    assert (run(), listed.count("Secret")) == ("Pending", 1)
    assert (run(), world.exists(owner)) == ("Kept", True)


def test_a_fault_in_the_forecast_loses_only_the_dates(world, monkeypatch):
    old = world.config_map("old")
    world.cleaner(resourceDeleteConditions={"occurrences": 1})
    world.run(), world.config_map("new")
    monkeypatch.setattr(for_report, "play", lambda *arguments: 1 / 0)
    outcome = world.run()
    assert [(entry.state, entry.delete_after) for entry in world.report().entries] == [
        ("Pending", None),
        ("Deleted", None),
    ]
    assert (world.exists(old), outcome.failure) == (False, None)
    assert "the forecast failed: internal error (ZeroDivisionError)" in outcome.warnings[0]


def test_a_date_says_so_if_the_run_cannot_finish_in_its_window():
    spec = GRACE | {"windows": {"allow": ["03:00-03:01"]}, "maxDeletesPerSecond": 0.01}
    entries = scan_objects(cleaner_manifest(**spec), [config_map("a"), config_map("b")])
    assert all("that run cannot finish in time" in entry.assumes for entry in entries.values())


def test_a_report_and_its_message_name_the_cleaners_that_may_come_to_match_first(world):
    world.config_map("old", annotations={f"{names.PREFIX}/ttl": "1d"})
    world.cleaner(world.selector(expired=True), name=f"{world.name}-ttl")
    cleaner, report = load_cleaner(world.cleaner(**GRACE)), world.run().report
    assert f"{world.name}-ttl" in world.report().spec.also_selected_by
    assert "may delete these objects sooner" in compose(News(cleaner, report, None, world.now), lambda text: True)


def test_runs_that_start_together_make_one_survey_and_read_few_other_reports(world, monkeypatch):
    world.config_map("old")
    keys = [CleanerKey.of(world.cleaner(name=f"{world.name}-{number}", **GRACE)) for number in range(MOST_RIVALS + 4)]
    listed, pages, runner = [], Cluster.pages, Runner(world.cluster, clock=lambda: world.now)
    monkeypatch.setattr(Cluster, "pages", lambda *a, **k: listed.append(a[1].kind) or pages(*a, **k))
    with ThreadPoolExecutor(len(keys)) as pool:
        outcomes = list(pool.map(lambda key: replace(runner).run(key, Trigger(world.now)), keys))
    assert all(len(outcome.report.spec.also_selected_by) == MOST_RIVALS for outcome in outcomes)
    assert listed.count("Secret") == 1
