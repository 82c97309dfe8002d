"""The algorithm alone, on a clock that the tests move. tests/faults and tests/operator run it on an API server."""

from types import SimpleNamespace

import pytest

from cleaner.kube import lease
from cleaner.kube.lease import Lease

OTHER = "another-machine/1/00000000"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(lease, "time", clock)
    return clock


def test_trust_counts_from_before_the_request_however_late_the_answer_comes(clock):
    mine = Lease(trusted_for=7)
    with mine.writing():
        clock.now += 6
    assert mine.trusted
    clock.now += 1
    assert (mine.trusted, mine.lapsed) == (False, True)


def test_a_write_that_fails_gives_no_trust(clock):
    mine = Lease(trusted_for=7)
    with pytest.raises(OSError), mine.writing():
        raise OSError
    assert (mine.trusted, mine.lapsed) == (False, False)


def test_every_renewal_by_another_starts_the_wait_again(clock):
    mine, answers = Lease(trusted_for=7), []
    for seconds, record in [(0, "first"), (10, "first"), (5, "second"), (10, "second"), (1, "second")]:
        clock.now += seconds
        answers.append(mine.may_take(OTHER, record, taken_after=10))
    assert answers == [False, False, False, False, True]


def test_a_holder_in_this_process_is_waited_for_until_it_closes(clock):
    first, second = Lease(trusted_for=7), Lease(trusted_for=7)
    assert not second.may_take(first.holder, "record", taken_after=10)
    first.close()
    assert second.may_take(first.holder, "record", taken_after=10)
