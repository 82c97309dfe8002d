"""Which run and which objects `cleaner restore` puts back, and what it leaves alone."""

import base64
import json
from datetime import timedelta

import pytest

from cleaner.actions.fresh import UNDONE
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.names import API_VERSION, IGNORE_UNTIL
from cleaner.api.times import format_time, parse_time, utc_now
from cleaner.restore import backed_up_runs, restore
from cleaner.sandbox.processes import wait_for
from cleaner.store.backup import Backups
from tests.support.build import manifest, states
from tests.support.proxy import Proxy, refuse

ROLLBACK = {"rollback": {"storage": "Report"}}


@pytest.fixture(params=["folder", "rollback"])
def backup(request, world):
    return ROLLBACK if request.param == "rollback" else {"storeResourcePath": str(world.folder)}


def restored(world, **more):
    return {result.ref.name: result for result in restore(world.cluster, world.key, world.now, **more)}


def test_last_run_that_acted_comes_back_after_later_runs_and_stays(world, backup):
    world.cleaner(schedule="@daily", **backup)
    first = world.config_map("first")
    first_run = world.run().report.spec.run_time
    second = world.config_map("second", data={"a": "1"})
    world.run()
    world.run()
    assert [[ref.name for ref in run.refs] for run in backed_up_runs(world.cluster, world.key)] == [
        ["second"],
        ["first"],
    ]
    assert list(restored(world)) == ["second"]
    back = world.get(second)
    assert back["data"] == {"a": "1"}
    assert back["metadata"]["annotations"][IGNORE_UNTIL] == format_time(world.now + timedelta(weeks=1))
    assert world.get(first) is None
    assert states(world.run().report) == {"second": "Kept"}
    assert restored(world)["second"].words == "restored already"
    assert list(restored(world, run=first_run)) == ["first"]


def test_marker_outlasts_a_next_run_that_is_far_off(world):
    old = world.config_map("old")
    world.cleaner(schedule="@every 30d", **ROLLBACK)
    world.run()
    restored(world)
    assert parse_time(world.get(old)["metadata"]["annotations"][IGNORE_UNTIL]) > utc_now() + timedelta(days=30)


@pytest.mark.parametrize("spec", [{}, {"action": "Transform", "patch": '{"data": {"a": "changed"}}'}])
def test_another_object_of_that_name_is_never_overwritten(world, spec):
    old = world.config_map("name", data={"a": "old"})
    world.cleaner(**ROLLBACK, **spec)
    world.run()
    world.remove(old)
    new = world.config_map("name", data={"a": "new"})
    assert not restored(world)["name"].ok
    assert world.get(new) == new


def test_transform_is_undone_and_later_edits_stay(world, backup):
    obj = world.config_map("settings", data={"changed": "1", "removed": "2"})
    patch = {"data": {"changed": "x", "removed": None, "added": "y"}, "metadata": {"annotations": {"by": "patch"}}}
    world.cleaner(action="Transform", patch=json.dumps(patch), **backup)
    world.run()
    edited = world.patch(obj, {"data": {"later": "edit"}})
    assert restored(world, dry_run=True)["settings"].words == "would be changed back"
    assert world.get(obj) == edited
    assert restored(world)["settings"].ok
    assert world.exists(obj)
    assert world.get(obj)["data"] == {"changed": "1", "removed": "2", "later": "edit"}
    assert list(world.get(obj)["metadata"]["annotations"]) == [IGNORE_UNTIL, UNDONE]


def test_transformed_object_that_someone_deleted_comes_back_only_by_name(world):
    obj = world.config_map("settings", data={"a": "1"})
    world.cleaner(action="Transform", patch='{"data": {"a": "2"}}', **ROLLBACK)
    world.run()
    world.remove(obj)
    assert not restored(world)["settings"].ok
    assert restored(world, only=["cm/settings"])["settings"].ok
    assert world.get(obj)["data"] == {"a": "1"}


def test_named_object_comes_from_its_own_run_with_its_dependents_and_no_other(world):
    owner, other = world.config_map("owner"), world.config_map("other")
    child = world.create(manifest("ConfigMap", "child", owners=[owner]))
    world.cleaner(**ROLLBACK)
    world.run()
    world.config_map("later")
    world.run()
    assert list(restored(world, only=["configmaps/owner"])) == ["owner", "child"]
    assert world.get(child)["metadata"]["ownerReferences"][0]["uid"] == world.get(owner)["metadata"]["uid"]
    assert world.get(other) is None
    for wrong in (
        {"only": ["cm/typo"]},
        {"only": ["owner"]},
        {"namespace": "elsewhere"},
        {"run": parse_time("2001-01-01")},
    ):
        with pytest.raises(BadInput):
            restored(world, **wrong)


def test_dependent_restored_without_its_owner_is_not_left_to_the_garbage_collector(world):
    child = world.create(manifest("ConfigMap", "child", owners=[world.config_map("owner")]))
    world.cleaner(**ROLLBACK)
    world.run()
    wait_for(lambda: world.get(child) is None)
    assert "owner is gone" in restored(world, only=["cm/child"])["child"].words
    assert "ownerReferences" not in world.get(child)["metadata"]


def test_run_that_never_recorded_its_end_is_restored_as_far_as_it_got(world, backup, monkeypatch):
    monkeypatch.setattr(Backups, "finish", lambda *_: [])
    gone, spared = world.config_map("gone"), world.config_map("spared")
    world.cleaner(**backup)
    with Proxy(world.plane, world.folder) as proxy:
        proxy.on("DELETE .*/spared", refuse(403), times=2)
        world.run(cluster=proxy.cluster)
        world.run(cluster=proxy.cluster)
    assert {name: result.words for name, result in restored(world).items()} == {
        "gone": "created",
        "spared": "still there",
    }
    assert world.get(gone)
    assert world.get(spared) == spared


def test_full_resources_that_k8s_cleaner_wrote_are_restored(world):
    old = world.config_map("old", data={"a": "1"})
    world.remove(old)
    resource = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": world.name, "name": "old"}
    entry = {"resource": resource, "fullResource": base64.b64encode(json.dumps(old).encode()).decode()}
    world.cleaner(**ROLLBACK)
    world.create(manifest("Report", world.name, API_VERSION, spec={"action": "Delete", "resourceInfo": [entry]}))
    assert restored(world)["old"].ok
    assert world.get(old)["data"] == {"a": "1"}


def test_damaged_file_fails_alone_and_a_later_format_is_refused(world):
    world.config_map("damaged")
    world.config_map("whole")
    world.cleaner(storeResourcePath=str(world.folder))
    world.run()
    (run,) = world.folder.glob("*/_runs/*")
    next(run.rglob("damaged.yaml")).write_text("[")
    assert {name: result.ok for name, result in restored(world).items()} == {"damaged": False, "whole": True}
    next(run.glob("_index-*")).write_text('{"format": 2}')
    with pytest.raises(CleanerError, match="format 2"):
        restored(world)


def test_cleaner_without_backups_says_what_to_set(world):
    world.cleaner()
    with pytest.raises(CleanerError, match="neither rollback nor storeResourcePath"):
        restored(world)


def test_command_restores_from_a_moved_folder_after_the_cleaner_is_gone(world):
    old, taken = world.config_map("old"), world.config_map("taken")
    (folder := world.folder / "volume").mkdir()
    cleaner = world.cleaner(storeResourcePath=str(folder))
    time = format_time(world.run().report.spec.run_time)
    copy = folder.rename(world.folder / "copy")
    with pytest.raises(CleanerError, match="--from"):
        restored(world)
    world.remove(cleaner)
    listed = world.cli("restore", world.name, "--from", copy, "--list")
    assert listed.stdout.splitlines()[1].split() == [time, "ConfigMap", world.name, "old", "Deleted"]
    dry = world.cli("restore", world.name, "--from", copy, "--run", time, "configmap/old", "--dry-run")
    assert (dry.returncode, world.get(old)) == (0, None)
    assert "would be created" in dry.stdout
    world.create(manifest("ConfigMap", taken["metadata"]["name"]))
    done = world.cli("restore", world.name, "--from", copy)
    assert (done.returncode, done.stderr) == (1, "error: 1 object could not be restored\n")
    assert world.get(old)
