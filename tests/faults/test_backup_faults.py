"""Tests that nothing is deleted without its backup, and that what a killed run deleted can be restored."""

import resource
import shutil
import signal
from contextlib import contextmanager

import pytest

from cleaner.policy.trigger import Trigger
from tests.faults.scene import ALWAYS, CREATE_REPORT, DELETE
from tests.support.build import NOW, manifest, states
from tests.support.proxy import after, before, cut, refuse

PLACES = pytest.mark.parametrize("where", ["folder", "rollback"])
LARGE = {"text": "x" * 100_000}


@contextmanager
def no_room_beyond(size):
    """The kernel refuses longer files halfway through the write, as a full disk does, and this needs no mount."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_missing_folder_deletes_nothing_and_loses_no_history(scene, world):
    obj = world.config_map("a")
    world.cleaner(**scene.backup("folder"))
    scene.backup_folder.rmdir()
    assert "does not exist" in scene.run().failure[1]
    assert world.exists(obj) and not scene.backup_folder.exists()
    scene.backup_folder.mkdir()
    scene.run()
    assert (states(world.report()), scene.counts()) == ({"a": "Deleted"}, {"a": 2})


def test_full_folder_holds_exactly_what_it_cannot_take(scene, world):
    world.config_map("small")
    scene.wanted(world.config_map("large", data=LARGE))
    owner = scene.wanted(world.config_map("owner"))
    scene.wanted(world.create(manifest("ConfigMap", "child", owners=[owner], data=LARGE)))
    world.cleaner(**scene.backup("folder"))
    with no_room_beyond(50_000):
        scene.run()
    assert states(world.report()) == {"small": "Deleted", "large": "Failed", "owner": "Failed"}
    assert "backup cannot be stored" in scene.entries()["large"].reason
    assert scene.entries()["large"].code == "BackupFailed"
    assert not list(scene.backup_folder.rglob("large.yaml")) and not list(scene.backup_folder.rglob("*.tmp"))


def test_rollback_that_cannot_be_stored_deletes_nothing(scene, world):
    scene.wanted(world.config_map("a"))
    world.cleaner(**scene.backup("rollback"))
    scene.on(CREATE_REPORT, lambda e: refuse(403)(e) if b"backup-of" in e.body else e.pass_on(), times=ALWAYS)
    scene.run()
    assert states(world.report()) == {"a": "Failed"}


@PLACES
def test_object_that_changes_in_mid_run_is_backed_up_as_it_is_deleted(scene, world, where):
    obj = world.config_map("a", data={"n": "old"})
    world.cleaner(**scene.backup(where))
    scene.on(DELETE, before(lambda: world.patch(obj, {"data": {"n": "new"}})))
    assert states(scene.run().report) == {"a": "Deleted"}
    assert world.cli("restore", world.name).returncode == 0
    assert world.get(obj)["data"] == {"n": "new"}


def test_changed_object_stays_if_the_folder_has_gone_meanwhile(scene, world):
    obj = scene.wanted(world.config_map("a"))
    world.cleaner(**scene.backup("folder"))
    scene.on(DELETE, before(lambda: (world.patch(obj, {"data": {"n": "new"}}), shutil.rmtree(scene.backup_folder))))
    scene.run()
    assert "backup cannot be stored" in scene.entries()["a"].reason


@PLACES
def test_what_a_killed_run_deleted_can_be_restored_after_it_is_resumed(scene, world, victims, where):
    objects = [world.config_map(name, data={"n": name}) for name in "ab"]
    world.cleaner(maxDeletesPerSecond=1, **scene.backup(where))
    scene.on(DELETE, after(victims.kill, cut))
    victims.start(world.name, scene.proxy.kubeconfig, scheduled=NOW)
    assert victims.wait() == -signal.SIGKILL
    world.patch(objects[1], {"data": {"n": "edited"}})
    report = scene.run(trigger=Trigger(NOW)).report
    assert states(report) == {"a": "Deleted", "b": "Deleted"}
    assert [bool(entry.full_resource) for entry in report.entries] == [where != "folder"] * 2
    restored = world.cli("restore", world.name)
    assert [(world.get(obj) or {}).get("data") for obj in objects] == [{"n": "a"}, {"n": "edited"}], restored
