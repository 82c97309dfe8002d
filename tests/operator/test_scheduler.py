"""How many Cleaners are worked on at once."""

import threading

from cleaner.operator import scheduler
from cleaner.operator.scheduler import AT_ONCE, Scheduler
from cleaner.policy.key import CleanerKey
from cleaner.sandbox.processes import wait_for


def test_work_waits_for_the_lease_and_not_for_cleaners_that_hang(monkeypatch):
    monkeypatch.setattr(scheduler, "SLOW", 0.05)
    leading, released, started = threading.Event(), threading.Event(), []

    def hang(key):
        started.append(key.name)
        released.wait()

    under_test = Scheduler(hang, leading.is_set)
    for number in range(2 * AT_ONCE + 1):
        under_test.wake(CleanerKey.named(str(number)))
    under_test.forget(CleanerKey.named("0"))
    created = under_test.last_turn
    threading.Thread(target=under_test.serve, daemon=True).start()
    wait_for(lambda: under_test.last_turn > created + 0.1, "a whole turn")
    assert not started

    leading.set()

    wait_for(lambda: len(started) == 2 * AT_ONCE, "all to start")
    released.set()
    assert under_test.stop(10)
    assert "0" not in started


def test_slow_runs_stay_within_the_cap_and_wait_their_turn(monkeypatch):
    monkeypatch.setattr(scheduler, "SLOW", 0)
    may_end, started = threading.Semaphore(0), []

    def always_due(key):
        started.append(key.name)
        may_end.acquire()
        return None if key.namespace else 0.0

    under_test = Scheduler(always_due, most=2)
    for name in "abcd":
        under_test.wake(CleanerKey.named(name), 1.0)
    threading.Thread(target=under_test.serve, daemon=True).start()
    wait_for(lambda: len(started) == 2, "the first two")
    turn = under_test.last_turn
    wait_for(lambda: under_test.last_turn > turn, "another turn")
    assert sorted(started) == ["a", "b"]

    under_test.wake(CleanerKey("team", "late"))
    for count in (3, 4, 5):
        may_end.release()
        wait_for(lambda count=count: len(started) == count, "the next run")
    # A namespace with no run goes first. The Cleaners that have just run are due again, and wait behind the others.
    assert started[2:] == ["late", "c", "d"]
    under_test.stop(0)
    may_end.release(2)
