"""One namespace whose deletes hang or fail does not hold up the others."""

import threading

from cleaner.kube import connection
from cleaner.kube.head_start import HeadStart
from cleaner.run import workers
from cleaner.run.shared_owners import alone_in
from cleaner.run.turns import STRIKES, Turns
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import ALWAYS, DELETE
from tests.support.build import manifest
from tests.support.proxy import before, refuse


def test_a_namespace_that_hangs_is_left_for_the_next_run_while_another_is_cleaned(scene, world, hurried, monkeypatch):
    monkeypatch.setattr(workers, "AT_ONCE", 4)
    monkeypatch.setattr(connection, "HANGS_AFTER", 0)
    healthy, labels = f"{world.name}-z", {"test": world.name}
    world.create(manifest("Namespace", healthy))
    for number in range(12):
        scene.wanted(world.config_map(f"stuck-{number}", labels))
        world.create(manifest("ConfigMap", f"fine-{number}", namespace=healthy, labels=labels))
    world.cleaner({"kind": "ConfigMap", "labelSelector": f"test={world.name}"}, schedule="@daily")

    def hang():
        wait_for(lambda: len(scene.proxy.seen(DELETE + "fine")) == 12, "the other namespace's deletes")

    scene.on(DELETE + "stuck", before(hang, refuse(500)), times=ALWAYS)

    outcome = scene.run()

    entries = scene.entries()
    assert {entry.code for name, entry in entries.items() if name.startswith("fine")} == {"Deleted"}
    failed, left = ([entry for entry in entries.values() if entry.code == code] for code in ("Refused", "Postponed"))
    assert len(failed) + len(left) == 12 and len(failed) <= 4 + STRIKES - 1
    assert len(scene.proxy.seen(DELETE + "stuck")) == 2 * len(failed)
    assert all(f"in namespace {world.name} " in entry.reason and not entry.delete_after for entry in left)
    assert outcome.failure[0] == "ObjectsFailed"


def test_refusals_do_not_give_a_namespace_up(scene, world, in_turn):
    for name in "abcde":
        world.config_map(name)
    world.cleaner()
    scene.on(DELETE, refuse(403), times=4)
    scene.run()
    assert [entry.code for entry in scene.entries().values()] == [*["Refused"] * 4, "Deleted"]


def test_lanes_take_turns_and_one_that_works_again_goes_on():
    turns, order = Turns(["a1", "a2", "a3", "a4", "a5", "a6", "b1", "b2", "c1"], lambda item: item[0]), []
    while turn := turns.take():
        order.append(turn.item)
        turns.end(turn, failed=turn.item[0] == "a" and len(order) != 6)
    assert "".join(item[0] for item in order) == "abcabaaaa"
    assert turns.left_over() == []


def test_a_single_lane_is_given_up_too_and_failures_side_by_side_count_once():
    turns = Turns(range(20), lambda item: "a")
    turns.end(turns.take(), failed=False)
    for turn in [turns.take() for _ in range(5)]:
        turns.end(turn, failed=True)
    while turn := turns.take():
        turns.end(turn, failed=True)
    assert len(turns.left_over()) == 20 - 1 - 5 - (STRIKES - 1)


def test_deletes_that_spare_dependents_wait_only_for_the_same_namespace():
    waited, entered = threading.Event(), threading.Event()

    def enter():
        with alone_in({"shop", "till"}, waited.set):
            entered.set()

    with alone_in({"shop"}, waited.set):
        threading.Thread(target=enter, daemon=True).start()
        assert waited.wait(30)
        with alone_in({"till"}, waited.set):
            assert not entered.is_set()
    assert entered.wait(30)


def test_a_shared_reading_that_hangs_holds_the_others_only_for_its_head_start():
    start = HeadStart(0.01)
    with start.taken(), start.taken():
        pass
