"""The short form of `make soak`."""

from tests.soak.driver import soak, unseen

RUNS = 48  # No second kill: the run after a kill waits 10 s for the lock.


def test_a_short_soak_finds_no_breach():
    said = []
    breaches, counts = soak("short", RUNS, said.append)
    assert not breaches, "\n".join(said)
    assert not unseen(counts, RUNS)
    assert counts["runs"]["killed"] and counts["faults"].total()
