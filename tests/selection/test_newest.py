"""Tests `keepNewest`."""

from datetime import timedelta

from cleaner.actions import action_of
from cleaner.plan.candidates import merge, select
from cleaner.plan.context import RunContext
from cleaner.plan.decide import decide, decide_again
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest, manifest, scan_objects, states


def made(name, day, namespace="a", metadata=None, **more):
    created = {"creationTimestamp": f"2027-01-{day:02}T00:00:00Z"} if day else {}
    return manifest("ConfigMap", name, namespace=namespace, metadata=created | (metadata or {}), **more)


def older(objects, count=1, group_by=None, **selector):
    keep = {"count": count} | ({"groupBy": group_by} if group_by else {})
    entries = scan_objects(cleaner_manifest({"kind": "ConfigMap", "keepNewest": keep} | selector), objects)
    return {name: entry.state for name, entry in entries.items()}


def test_newest_by_creation_time_drop_out_in_each_namespace():
    objects = [made("a", 3), made("b", 1), made("c", 2), made("alone", 1, namespace="b")]
    assert older(objects, count=2) == {"b": "Eligible"}
    assert older(objects, count=3) == {}


def test_each_group_keeps_its_own_newest():
    objects = [made(f"{app}-{day}", day, data={"app": app}) for app, day in (("x", 1), ("x", 2), ("y", 3), ("y", 4))]
    assert list(older(objects, group_by="data.app")) == ["x-1", "y-3"]


def test_within_one_second_the_higher_number_is_newer():
    assert list(older([made("app.v10", 1), made("app.v9", 1)])) == ["app.v9"]


def test_only_matches_take_a_place():
    objects = [made("old", 1), made("newest-match", 2), made("other", 3)]
    assert list(older(objects, where="metadata.name != 'other'")) == ["old"]


def test_terminating_object_takes_no_place():
    going = made("going", 2, metadata={"deletionTimestamp": "2027-01-03T00:00:00Z"})
    assert "last-one" not in older([made("last-one", 1), going], excludeDeleted=False)


def test_object_without_a_group_or_a_creation_time_is_unknown_and_takes_no_place():
    objects = [made("only", 1, labels={"app": "x"}), made("no-label", 2), made("no-time", None, labels={"app": "x"})]
    assert older(objects, group_by="metadata.labels.app") == {"no-label": "Unknown", "no-time": "Unknown"}


def test_null_inside_a_group_counts_as_null():
    objects = [made(app, 1, labels={"app": app}) for app in "xy"]
    for group_by in ("[kind, metadata.labels.ap]", "{app: [metadata.labels.ap]}"):
        assert older(objects, group_by=group_by) == {"x": "Unknown", "y": "Unknown"}


def test_group_may_be_chosen_by_a_test():
    objects = [made(f"v{day}", day, data={"phase": phase}) for day, phase in enumerate(("Failed", "A", "B"), 1)]
    assert list(older(objects, group_by="data.phase == 'Failed' && 'bad' || 'good'")) == ["v2"]


def test_newest_are_counted_across_pages():
    objects = [made(f"v{number}", 1) for number in range(1200)]
    assert {obj["metadata"]["name"] for obj in objects} - set(older(objects, count=2)) == {"v1198", "v1199"}


def test_each_kind_keeps_its_own_newest():
    cleaner = cleaner_manifest({"kind": "*", "namespace": "a", "keepNewest": {"count": 1}})
    objects = [made("old", 1), made("new", 2), made("secret", 3) | {"kind": "Secret"}]
    assert list(scan_objects(cleaner, objects)) == ["old"]


def test_runs_delete_down_to_the_count_and_no_further(world):
    objects = [world.config_map(f"v{number}") for number in range(1, 5)]
    world.cleaner(world.selector(keepNewest={"count": 2}))
    world.run()
    assert states(world.report()) == {"v1": "Deleted", "v2": "Deleted"}
    world.run(after=timedelta(days=1))
    assert [world.exists(obj) for obj in objects] == [False, False, True, True]


def test_object_that_moves_to_another_group_during_the_run_is_no_longer_due(world):
    moved, touched, _ = (world.config_map(f"v{number}", {"app": "x"}) for number in (1, 2, 3))
    cleaner = load_cleaner(cleaner_manifest(world.selector(keepNewest={"count": 1, "groupBy": "metadata.labels.app"})))
    context = RunContext(cleaner, action_of(cleaner.spec), world.cluster, NOW)
    selection = select(context)
    plan = decide(context, merge(context, None, selection))
    world.patch(moved, {"metadata": {"labels": {"app": "y"}}})
    world.annotate(touched, {"note": "changed"})
    assert [decide_again(context, plan, old, selection.again(old.match)).due for old in plan.due] == [False, True]
