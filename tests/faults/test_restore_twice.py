"""A second restore of a Transform changes nothing, whatever has happened to the object since the first."""

import pytest

from cleaner.api.names import IGNORE_UNTIL
from cleaner.restore import restore
from cleaner.store.backup import Backups
from tests.support.build import states
from tests.support.proxy import Proxy, refuse

ASLEEP = {"action": "Transform", "patch": '{"data": {"replicas": "0"}}', "rollback": {"storage": "Report"}}


def words(world, cluster=None, **which):
    return {one.ref.name: one.words for one in restore(cluster or world.cluster, world.key, world.now, **which)}


def scale(world, obj, replicas):
    return world.patch(obj, {"data": {"replicas": replicas}})


def transformed(world, name="app", **more):
    obj = world.config_map(name, data={"replicas": "2"}, **more)
    world.cleaner(**ASLEEP, forceReplace=True)
    assert set(states(world.run().report).values()) == {"Transformed"}
    return obj


@pytest.mark.parametrize("first", ["changed back", "created", "as it was already", "replaced by the original"])
def test_later_edit_stays(world, first):
    obj = transformed(world, immutable=first.startswith("replaced"))
    if first == "created":
        world.remove(obj)
    elif first == "as it was already":
        scale(world, obj, "2")
    assert words(world, only=["cm/app"]) == {"app": first}
    edited = world.get(obj) if obj["immutable"] else scale(world, obj, "5")
    assert words(world, dry_run=True) == words(world) == {"app": "restored already"}
    assert world.exists(edited) and world.get(obj)["data"] == edited["data"]


def test_later_run_is_restored_and_the_earlier_one_stays_restored(world):
    obj, earlier = transformed(world), world.report().spec.run_time
    words(world)
    scale(world, obj, "5")
    world.annotate(obj, {IGNORE_UNTIL: None})
    assert states(world.run().report) == {"app": "Transformed"}
    assert words(world) == {"app": "changed back"}
    assert words(world, run=earlier) == {"app": "restored already"}
    assert world.get(obj)["data"] == {"replicas": "5"}


def test_restore_that_was_cut_short_is_completed(world):
    missed, reached = world.config_map("missed", data={"replicas": "2"}), transformed(world, "reached")
    with Proxy(world.plane, world.folder) as proxy:
        proxy.on("PUT .*/missed", refuse(403))
        words(world, proxy.cluster)
    scale(world, reached, "5")
    assert words(world) == {"missed": "changed back", "reached": "restored already"}
    assert [world.get(obj)["data"]["replicas"] for obj in (missed, reached)] == ["2", "5"]


def test_second_restore_of_a_killed_run_does_not_go_on_to_the_run_before(world, monkeypatch):
    obj = transformed(world)
    scale(world, obj, "5")
    monkeypatch.setattr(Backups, "finish", lambda *_: [])
    world.run()
    assert [words(world), words(world)] == [{"app": "changed back"}, {"app": "restored already"}]
    assert world.get(obj)["data"] == {"replicas": "5"}
