"""Tests writes that take effect but whose response never arrives."""

import pytest

from cleaner.api.names import KEEP
from tests.faults.scene import ALWAYS, COUNT_UP, DELETE, LIST, UPDATE
from tests.support.build import manifest, pod_spec, states
from tests.support.proxy import after, before, cut, garble, lose_answer, refuse

pytestmark = pytest.mark.usefixtures("hurried", "in_turn")


@pytest.mark.parametrize("fault", [lose_answer, garble, after(lambda: None, refuse(504))], ids=["cut", "half", "504"])
def test_delete_whose_answer_is_lost_is_reported_as_deleted(scene, world, fault):
    world.config_map("a")
    world.cleaner()
    scene.on(DELETE, fault)
    assert scene.run().failure is None
    assert (scene.entries()["a"].state, scene.entries()["a"].reason) == ("Deleted", "deleted")
    assert scene.entries()["a"].code == "Deleted"


def test_repeated_delete_spares_the_object_that_took_the_name(scene, world):
    world.config_map("a")
    world.cleaner()
    scene.on(DELETE, after(lambda: scene.wanted(world.config_map("a")), cut))
    scene.run()
    assert states(world.report()) == {"a": "Deleted"}


def test_lost_answer_still_names_the_finalizer(scene, world):
    world.config_map("a", metadata={"finalizers": ["example.com/hold"]})
    world.cleaner()
    scene.on(DELETE, lose_answer)
    scene.run()
    assert scene.entries()["a"].state == "Deleted" and "example.com/hold" in scene.entries()["a"].reason


@pytest.mark.parametrize("took_effect", [True, False])
@pytest.mark.parametrize("change", ["suspend", "marker"])
def test_retry_does_not_outlive_its_permission(scene, world, change, took_effect):
    obj = world.config_map("a")
    world.cleaner()

    def forbid():
        if change == "suspend":
            scene.edit_cleaner(suspend=True)
        else:
            world.annotate(manifest("Namespace", world.name), {KEEP: "true"})

    scene.on(DELETE, (after if took_effect else before)(forbid, cut))
    scene.run()
    assert len(scene.proxy.seen(DELETE)) == 1 and world.exists(obj) != took_effect
    assert scene.entries()["a"].state == ("Deleted" if took_effect else "Kept" if change == "marker" else "Eligible")


def test_delete_whose_outcome_cannot_be_learnt_says_so(scene, world):
    world.config_map("a")
    world.cleaner()
    scene.on(DELETE, lose_answer)
    scene.on(DELETE, cut, times=ALWAYS)
    scene.on(LIST + ".*fieldSelector", cut, times=ALWAYS)
    scene.run()
    assert scene.entries()["a"].state == "Failed" and "may have been deleted" in scene.entries()["a"].reason


def test_eviction_whose_answer_is_lost_spares_the_next_pod_of_that_name(scene, world):
    pod = manifest("Pod", "a", labels={"test": "mine"}, spec=pod_spec())
    world.create(pod)
    world.cleaner(world.selector("Pod"), deleteOptions={"evict": True})
    scene.on("POST .*/eviction", after(lambda: scene.wanted(world.create(pod)), cut))
    scene.run()
    assert states(world.report()) == {"a": "Deleted"}


@pytest.mark.parametrize("where", ["data.n", "data.n == '1'"], ids=["still matches", "no longer matches"])
def test_transform_whose_answer_is_lost_is_applied_once(scene, world, where):
    obj = world.config_map("a", data={"n": "1"})
    world.cleaner(world.selector(where=where), action="Transform", transform=COUNT_UP)
    scene.on(UPDATE, lose_answer)
    assert scene.run().failure is None
    assert world.get(obj)["data"] == {"n": "2"} and states(world.report()) == {"a": "Transformed"}


def test_transform_is_not_repeated_when_another_write_hides_its_outcome(scene, world):
    obj = world.config_map("a", data={"n": "1"})
    world.cleaner(action="Transform", transform=COUNT_UP)
    scene.on(UPDATE, after(lambda: world.patch(obj, {"data": {"n": "7"}}), cut))
    scene.run()
    assert world.get(obj)["data"] == {"n": "7"} and "not made again" in scene.entries()["a"].reason
    assert scene.entries()["a"].code == "AnswerLost"


def test_transform_that_never_arrived_is_sent_again(scene, world):
    obj = world.config_map("a", data={"n": "1"})
    world.cleaner(action="Transform", transform=COUNT_UP)
    scene.on(UPDATE, cut)
    scene.run()
    assert world.get(obj)["data"] == {"n": "2"} and states(world.report()) == {"a": "Transformed"}
