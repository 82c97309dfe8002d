"""Every act has exactly one record in the history, whichever step a process dies at and whichever request fails."""

import signal
from datetime import timedelta

import pytest

from cleaner.api.catalog import CLEANER, RELEASE
from cleaner.api.names import IGNORE_UNTIL
from cleaner.api.times import utc_now
from cleaner.explain import explain
from cleaner.policy.trigger import Trigger
from cleaner.restore import Restoration, restore
from cleaner.restore.recording import RestoreRecorder
from cleaner.run.runner import Runner
from cleaner.sandbox.processes import wait_for
from cleaner.store.history import chunks
from cleaner.store.history.recovery import Recovery
from cleaner.store.history.search import Query, search
from tests.faults.scene import ALWAYS, COUNT_UP, DELETE, UPDATE, UPDATE_REPORT
from tests.support.build import NOW, by_name, manifest
from tests.support.history import acts, is_settled, items
from tests.support.proxy import Proxy, after, before, cut, lose_answer, refuse
from tests.support.releases import RELEASES, record

OPEN, CLOSE = r"POST .*/historychunks\?", r"PUT .*/historychunks/"
STEPS = {
    "before the intents": (before, OPEN),
    "intents stored": (after, OPEN),
    "first act": (after, f"{DELETE}|{UPDATE}"),
    "before the records": (before, CLOSE),
    "records stored": (after, CLOSE),
    "last Report stored": (after, UPDATE_REPORT),
}


def kill_at(scene, victims, step):
    when, pattern = STEPS[step]
    scene.on(pattern, when(victims.kill, cut))
    victims.start(scene.world.name, scene.proxy.kubeconfig, scheduled=NOW)
    assert victims.wait() == -signal.SIGKILL
    scene.proxy.settle()


def pace(step):
    """Leaves the second object undone when the process dies after the first."""
    return {"maxDeletesPerSecond": 1} if step == "first act" else {}


@pytest.mark.parametrize("step", STEPS)
def test_deletion_has_one_record_with_what_went_with_it(scene, world, victims, step):
    objects = [world.config_map(name) for name in "ab"]
    world.create(manifest("ConfigMap", "child", owners=objects[:1]))
    scene.kept()
    world.cleaner(**pace(step))
    kill_at(scene, victims, step)

    # Before any recovery, a reader already sees what went, and nothing else.
    assert acts(world) == [("Delete", obj["metadata"]["name"]) for obj in objects if not world.exists(obj)]
    world.run(trigger=Trigger(NOW))

    assert acts(world) == [("Delete", "a"), ("Delete", "b")] and is_settled(world)
    (first,) = (item for item in items(world) if item["resource"]["name"] == "a")
    assert [ref["name"] for ref in first["goesWith"]] == ["child"]
    assert first["uncertain"] == (step in ("first act", "before the records"))


@pytest.mark.parametrize("step", list(STEPS)[1:5])
def test_transform_has_one_record(scene, world, victims, step):
    objects = [world.config_map(name, data={"n": "1"}) for name in "ab"]
    world.cleaner(action="Transform", transform=COUNT_UP, **pace(step))
    kill_at(scene, victims, step)
    world.annotate(objects[1], {"edited": "by someone else"})
    world.run(trigger=Trigger(NOW))
    assert [world.get(obj)["data"]["n"] for obj in objects] == ["2", "2"]
    assert acts(world) == [("Transform", "a"), ("Transform", "b")] and is_settled(world)


def test_kill_during_the_recovery_and_a_cleaner_that_is_then_deleted(scene, world, victims):
    world.config_map("a")
    world.cleaner()
    kill_at(scene, victims, "before the records")
    kill_at(scene, victims, "before the records")  # Now it is the recovery that writes them.
    world.remove(scene.stored(CLEANER))
    Recovery(world.cluster).settle(chunks.heads(world.cluster, world.key), utc_now())
    assert acts(world) == [("Delete", "a")] and is_settled(world)


def test_recovery_leaves_a_living_run_alone(scene, world):
    def recover():
        Recovery(world.cluster).settle(chunks.heads(world.cluster, world.key), utc_now())
        assert not is_settled(world)

    world.config_map("a")
    world.cleaner()
    scene.on(DELETE, after(recover))
    scene.run()
    assert [item["uncertain"] for item in items(world)] == [False]


class Died(BaseException):
    """No handler catches it, so nothing more is written, as after a kill."""


@pytest.mark.parametrize("restored", [0, 1, 2])
def test_restore_that_dies_and_is_repeated_has_one_record_for_each_object(scene, world, restored):
    owner = world.config_map("a")
    child = world.create(manifest("ConfigMap", "b", owners=[owner]))
    world.cleaner(rollback={"storage": "Report"})
    world.run()
    wait_for(lambda: not world.get(child), "the dependent to go")
    waves = iter(range(2))

    def die(*_):
        raise Died

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Died):
        patch.setattr(RestoreRecorder, "end", die)
        Restoration(world.cluster, world.key, world.now).carry_out(progress=lambda _: next(waves) == restored and die())
    assert len(acts(world)) == 1 + restored

    for _ in range(2):
        restore(world.cluster, world.key, world.now)
    Recovery(world.cluster).settle(chunks.heads(world.cluster, world.key), world.now + timedelta(hours=2))
    assert acts(world) == [("Delete", "a"), ("Restore", "a"), ("Restore", "b")] and is_settled(world)


def test_release_that_is_deleted_again_after_a_restore_gets_a_second_record(world, victims):
    world.create(record("web", world.name))
    world.cleaner(RELEASES | {"namespace": world.name}, storeResourcePath=str(world.folder))
    world.now -= timedelta(minutes=1)
    Runner(world.cluster, clock=lambda: world.now).run(world.key)
    restore(world.cluster, world.key, world.now + timedelta(seconds=1))
    world.annotate(record("web", world.name), {IGNORE_UNTIL: None})
    proxy = world.enter_context(Proxy(world.plane, world.folder))
    proxy.on(CLOSE, before(victims.kill, cut), skip=1)  # The intents share the first run's chunk.
    victims.start(world.name, proxy.kubeconfig)
    assert victims.wait() == -signal.SIGKILL
    assert acts(world).count(("Delete", "web")) == 2
    assert "restored" not in explain(world.cluster, RELEASE, world.name, "web", utc_now()).answer


def test_lost_answers_make_no_second_record(scene, world, hurried):
    world.config_map("a")
    world.cleaner()
    for pattern in (OPEN, DELETE, CLOSE):
        scene.on(pattern, lose_answer)
    assert not scene.run().failure
    assert acts(world) == [("Delete", "a")] and is_settled(world)


@pytest.mark.parametrize("code", [500, 422])
def test_nothing_is_deleted_while_its_record_cannot_be_stored(scene, world, hurried, code):
    scene.wanted(world.config_map("a"))
    world.cleaner()
    scene.on(OPEN, refuse(code), times=ALWAYS)
    outcome = scene.run()
    assert "cannot store the history" in outcome.failure[1] and by_name(outcome.report)["a"].code == "Stopped"
    assert outcome.unfinished == (code == 500) and acts(world) == []


def test_records_that_could_not_be_stored_are_recovered_and_a_refusal_has_none(scene, world, hurried):
    world.config_map("a")
    scene.wanted(world.config_map("refused"))
    world.cleaner()
    scene.on(DELETE + "refused", refuse(403), times=ALWAYS)
    broken = scene.on(CLOSE, refuse(500), times=ALWAYS)
    assert any("uncertain" in warning for warning in scene.run().warnings)
    broken.times = 0
    scene.run()
    assert acts(world) == [("Delete", "a")] and is_settled(world)


def test_delete_that_another_cleaner_got_to_first_has_one_record(scene, world, hurried):
    world.config_map("a")
    world.cleaner()
    world.cleaner(name=f"{world.name}-too")
    scene.on(DELETE, before(lambda: world.run(f"{world.name}-too"), cut))
    world.run(cluster=scene.proxy.cluster)

    assert [item["uncertain"] for item in items(world)] == [True]
    (shown,) = search(world.cluster, Query(namespace=world.name), world.now).records
    assert (shown.cleaner.name, shown.uncertain) == (f"{world.name}-too", False)


def test_last_finalizer_that_a_dead_run_took_off_is_a_deletion(scene, world, victims):
    world.remove(world.config_map("a", metadata={"finalizers": ["example.com/hold"]}))
    selector = world.selector(where="metadata.deletionTimestamp", excludeDeleted=False)
    world.cleaner(selector, action="Transform", patch='{"metadata": {"finalizers": null}}')
    kill_at(scene, victims, "before the records")
    assert acts(world) == [("Delete", "a")]
    world.run(trigger=Trigger(NOW))
    assert acts(world) == [("Delete", "a")] and is_settled(world)
