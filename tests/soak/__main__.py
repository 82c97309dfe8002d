"""`make soak`. It fails on a breach, if the checker missed anything, or if a long soak left something untried."""

import argparse
import sys
import time
from functools import partial

from tests.soak.driver import soak, unseen
from tests.soak.proxy import FAULTS
from tests.soak.scenes import scenes

# From this many runs on, each of these counts must be above zero.
FULL = 5000
EXPECTED = {
    "runs": ("finished", "failed", "killed", "resumed after a kill"),
    "faults": (*FAULTS, "a kind cannot be listed"),
    "acts": tuple(scene.name for scene in scenes("")),
    "went with": ("configmaps", "replicasets", "pods", "persistentvolumeclaims"),
    "met": ("an older Report", "an approval of another rule", "an Unknown object", "a copy of a removed TTL"),
    "held back": (
        *("NoMatch", "Marker", "NamespaceMarker", "Dependent", "Contents", "ScaledAway"),
        *("InUse", "Newest", "Paused", "Edited"),
    ),
}
HEADINGS = {
    "acts": "deleted or transformed, by Cleaner",
    "went with": "went with them",
    "met": "runs that met",
    "held back": "due, and held back by a change in mid-run",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--runs", type=int, default=10_000)
    given, began = parser.parse_args(), time.monotonic()
    breaches, counts = soak(given.seed, given.runs, partial(print, flush=True))
    for topic in dict.fromkeys([*EXPECTED, *counts]):
        names = dict.fromkeys([*EXPECTED.get(topic, ()), *counts[topic]])
        print(f"{HEADINGS.get(topic, topic)}:", ", ".join(f"{name} {counts[topic][name]}" for name in names))
    untried = [f"{topic}: {name}" for topic, names in EXPECTED.items() for name in names if not counts[topic][name]]
    if untried:
        print("Never happened:", "; ".join(untried))
    if gap := unseen(counts, given.runs):
        print(gap)
    print(f"SEED={given.seed} RUNS={given.runs}: {len(breaches)} breaches in {time.monotonic() - began:.0f} s")
    return bool(breaches or gap or (untried and given.runs >= FULL))


if __name__ == "__main__":
    sys.exit(main())
