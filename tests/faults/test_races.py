"""Tests changes between judging an object and deleting it. The proxy holds a request while the change is made."""

import itertools
from types import SimpleNamespace

import pytest

from cleaner.api.catalog import CLEANER, NAMESPACE
from cleaner.api.names import IGNORE, KEEP, PAUSED
from cleaner.policy.stopped import Stopped
from cleaner.run import permit
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import ALWAYS, COUNT_UP, CREATE_REPORT, DELETE, READ_NAMESPACE, UPDATE
from tests.support.build import manifest, states
from tests.support.proxy import after, before, refuse

CHANGES = {
    "marker added": (lambda world, obj: world.annotate(obj, {KEEP: "true"}), "Kept"),
    "label removed": (lambda world, obj: world.patch(obj, {"metadata": {"labels": None}}), "Pending"),
    "rule no longer true": (lambda world, obj: world.patch(obj, {"data": {"n": "in use"}}), "Pending"),
    "created again": (lambda world, obj: world.remove(obj) or world.config_map("a", data={"n": "1"}), "Pending"),
}


@pytest.mark.parametrize(("change", "state"), CHANGES.values(), ids=CHANGES)
def test_object_that_changes_while_its_delete_is_on_the_way_stays(scene, world, change, state):
    obj = world.config_map("a", data={"n": "1"})
    world.cleaner(world.selector(where="data.n == '1'"))
    scene.on(DELETE, before(lambda: scene.wanted(change(world, obj))))
    assert scene.run().failure is None
    assert states(world.report()) == {"a": state}
    assert state != "Pending" or scene.entries()["a"].code == "Changed"


def test_object_that_someone_else_deletes_first_is_already_gone(scene, world):
    obj = world.config_map("a")
    world.cleaner()
    scene.on(DELETE, before(lambda: world.remove(obj)))
    assert [(entry.state, entry.code) for entry in scene.run().report.entries] == [("Deleted", "AlreadyGone")]


def test_object_created_again_in_mid_run_starts_at_one(scene, world):
    obj = world.config_map("a")
    world.cleaner(resourceDeleteConditions={"occurrences": 1})
    scene.run()
    scene.on(DELETE, before(lambda: world.remove(obj) or scene.wanted(world.config_map("a"))))
    scene.run()
    scene.run()
    assert scene.counts() == {"a": 1}


def test_object_that_stops_orphaning_in_mid_run_is_held_by_its_kept_child(scene, world):
    policy = "cleaner.projectsveltos.io/propagation-policy"
    owner = scene.wanted(world.config_map("owner", annotations={policy: "Orphan"}))
    scene.wanted(world.create(manifest("ConfigMap", "child", annotations={KEEP: "true"}, owners=[owner])))
    world.cleaner()
    scene.on(DELETE, before(lambda: world.annotate(owner, {policy: None})))
    scene.run()
    assert "child" in scene.entries()["owner"].reason


@pytest.mark.parametrize(("conflicts", "state"), [(3, "Deleted"), (4, "Failed")])
def test_busy_object_is_judged_again_up_to_three_times(scene, world, conflicts, state):
    obj, beats = world.config_map("a"), itertools.count()
    world.cleaner()
    scene.on(DELETE, before(lambda: world.annotate(obj, {"beat": str(next(beats))})), times=conflicts)
    scene.run()
    assert len(scene.proxy.seen(DELETE)) == 4
    assert (scene.entries()["a"].state, scene.counts()) == (state, {"a": 1})


@pytest.mark.parametrize(
    ("change", "state", "data"),
    [
        (lambda world, obj: world.patch(obj, {"data": {"n": "5"}}), "Transformed", {"n": "6"}),
        (lambda world, obj: world.annotate(obj, {IGNORE: "true"}), "Kept", {"n": "1"}),
        (CHANGES["created again"][0], "Pending", {"n": "1"}),
        (lambda world, obj: world.remove(obj), "Pending", None),
    ],
    ids=["edited", "marker added", "created again", "deleted"],
)
def test_transform_never_writes_over_a_change(scene, world, change, state, data):
    obj = world.config_map("a", data={"n": "1"})
    world.cleaner(action="Transform", transform=COUNT_UP)
    scene.on(UPDATE, before(lambda: change(world, obj)))
    scene.run()
    assert (scene.entries()["a"].state, (world.get(obj) or {}).get("data")) == (state, data)


def test_marker_put_on_the_namespace_holds_what_is_left(scene, world, in_turn):
    world.config_map("a")
    scene.wanted(world.config_map("b"))
    world.cleaner()
    scene.on(DELETE, after(lambda: world.annotate(manifest("Namespace", world.name), {KEEP: "true"})))
    scene.run()
    assert scene.entries()["b"].state == "Kept" and f"Namespace {world.name}" in scene.entries()["b"].reason


def test_namespace_relabelled_while_its_delete_is_on_the_way_stays(scene, world):
    preview = scene.wanted(world.create(manifest("Namespace", f"{world.name}-pr", labels={"preview": world.name})))
    selector = {"kind": "Namespace", "namespaceSelector": f"preview={world.name}"}
    world.cleaner(selector, allowProtectedKinds=["Namespace"])
    scene.on(r"DELETE /api/v1/namespaces/", before(lambda: world.patch(preview, {"metadata": {"labels": None}})))
    scene.run()
    assert states(world.report()) == {f"{world.name}-pr": "Pending"}


@pytest.mark.parametrize(("also", "state"), [("Secret", "Kept"), ("ConfigMap", "Deleted")])
def test_relabelled_namespace_holds_what_no_selector_reaches_any_more(scene, world, in_turn, also, state):
    namespace = manifest("Namespace", world.name)
    world.patch(namespace, {"metadata": {"labels": {"preview": world.name}}})
    world.config_map("a")
    world.config_map("b")
    by_label = {"kind": "ConfigMap", "namespaceSelector": f"preview={world.name}", "labelSelector": "test=mine"}
    world.cleaner(by_label, world.selector(also))
    scene.on(DELETE, after(lambda: world.patch(namespace, {"metadata": {"labels": {"preview": None}}})))
    scene.run()
    assert states(world.report()) == {"a": "Deleted", "b": state}


def test_answer_that_came_late_is_not_trusted_as_fresh(scene, world, in_turn, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(permit, "time", clock)
    monkeypatch.setattr(permit, "FRESH_FOR", 0.2)
    world.config_map("a")
    scene.wanted(world.config_map("b"))
    world.cleaner()

    def mark_and_stall():
        world.annotate(manifest("Namespace", world.name), {KEEP: "true"})
        clock.now += 30

    scene.on(READ_NAMESPACE, after(mark_and_stall), skip=1)
    scene.run()
    assert scene.entries()["b"].state == "Kept"


def test_namespace_that_can_no_longer_be_read_holds_its_objects(scene, world):
    scene.wanted(world.config_map("a"))
    world.cleaner()
    scene.on(READ_NAMESPACE, refuse(403), skip=1, times=ALWAYS)
    scene.run()
    assert "may have a keep marker" in scene.entries()["a"].reason
    assert scene.entries()["a"].code == "Unchecked"


@pytest.mark.parametrize("fate", ["stays", "terminating", "gone", "created again"])
def test_owner_goes_only_while_the_other_owner_of_a_kept_child_lives(scene, world, fate):
    finalizers = ["example.com/hold"] * (fate == "terminating")
    other = world.create(manifest("ConfigMap", "other", metadata={"finalizers": finalizers}))
    owner = world.config_map("owner")
    scene.wanted(world.create(manifest("ConfigMap", "child", annotations={KEEP: "true"}, owners=[owner, other])))
    world.cleaner()

    def change():
        if fate != "stays":
            world.remove(other)
        if fate == "created again":
            world.create(manifest("ConfigMap", "other"))

    scene.on(CREATE_REPORT, after(change))
    scene.run()
    assert states(world.report()) == {"owner": "Deleted" if fate == "stays" else "Kept"}
    assert fate == "stays" or "child" in scene.entries()["owner"].reason


STOPS = {
    "Suspended": lambda scene: scene.edit_cleaner(suspend=True),
    "Edited": lambda scene: scene.edit_cleaner(action="Scan"),
    "Paused": lambda scene: scene.world.annotate(manifest("Namespace", f"{scene.world.name}-system"), {PAUSED: "yes"}),
}


@pytest.mark.parametrize("reason", STOPS)
@pytest.mark.parametrize(("step", "deleted"), [(CREATE_REPORT, 0), (DELETE, 1)], ids=["before acting", "while acting"])
def test_run_stops_deleting_when_told_to(scene, world, in_turn, monkeypatch, reason, step, deleted):
    if step == CREATE_REPORT:
        monkeypatch.setattr(permit, "FRESH_FOR", 60)  # The first delete checks again, however recent the last check.
    objects = [world.config_map(name) for name in "abc"]
    world.cluster.create(NAMESPACE, manifest("Namespace", f"{world.name}-system"))
    world.cleaner()
    scene.on(step, after(lambda: STOPS[reason](scene)))
    assert scene.run(operator_namespace=f"{world.name}-system").stopped.reason == reason
    assert all(map(world.exists, objects[deleted:])) and world.report().spec.summary.deleted == deleted
    assert "not acted on" in scene.entries()["c"].reason
    assert scene.entries()["c"].code == ("Stopped" if reason == "Edited" else reason)


@pytest.mark.parametrize("fate", ["deleted", "terminating", "created again"])
def test_run_stops_deleting_when_its_cleaner_goes(scene, world, in_turn, fate):
    world.config_map("a")
    scene.wanted(world.config_map("b"))
    cleaner = world.cleaner()
    # It orphans the Report, whose loss would stop the run by itself.

    def remove():
        path = f"/apis/{CLEANER.api_version}/cleaners/{world.name}"
        if fate == "terminating":
            world.patch(cleaner, {"metadata": {"finalizers": ["example.com/hold"]}})
            world.callback(world.patch, cleaner, {"metadata": {"finalizers": None}})
        world.cluster.connection.request(
            "DELETE", path, world.cluster.request_policy, body={"propagationPolicy": "Orphan"}
        )
        if fate != "terminating":
            wait_for(lambda: not world.get(cleaner))
        if fate == "created again":
            world.cleaner()

    scene.on(DELETE, after(remove))
    assert scene.run(true=False).stopped.reason == "Deleted"


def test_run_stops_deleting_when_its_process_may_no_longer_act(scene, world, in_turn):
    world.config_map("a")
    scene.wanted(world.config_map("b"))
    world.cleaner()

    def ensure_active():
        if scene.proxy.seen(DELETE):
            raise Stopped("Interrupted", "no longer the leader", transient=True)

    assert scene.run(ensure_active=ensure_active).unfinished
    assert states(world.report()) == {"a": "Deleted", "b": "Eligible"}
