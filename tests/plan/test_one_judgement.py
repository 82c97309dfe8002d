"""A scan, `explain` and the run that follows them give each object the same state, code and reason."""

from typing import get_args

import pytest

from cleaner.api.names import KEEP
from cleaner.explain import explain
from cleaner.policy.reasons import CODES, Code
from cleaner.scan import scan
from cleaner.validation import load_cleaner
from tests.support.build import by_name, claim_spec, manifest
from tests.support.world import MINE

KEPT = {KEEP: "true"}
PATCH = {"action": "Scan", "patch": '{"data": {"a": "new"}}'}
REPLACE = PATCH | {"forceReplace": True}
FROZEN = {"immutable": True, "data": {"a": "old"}}


def plain(**fields):
    return lambda world: world.config_map("it", **fields)


def owner_of(child, **fields):
    def build(world):
        owner = world.config_map("it", **fields)
        world.create(manifest("Secret", "child", owners=[owner], annotations=child))
        return owner

    return build


def claim(world):
    return world.create(manifest("PersistentVolumeClaim", "it", labels=MINE, spec=claim_spec()))


CASES = {
    "due": ("Due", plain(), {}, {}),
    "young": ("Waiting", plain(), {}, {"resourceDeleteConditions": {"timestamp": "2999-01-01"}}),
    "marked": ("Marker", plain(annotations=KEPT), {}, {}),
    "a PVC": ("Protected", claim, {}, {}),
    "owns a kept object": ("Dependent", owner_of(KEPT), {}, {}),
    "owns a Secret, with rollback": ("NoBackup", owner_of(None), {}, {"rollback": {"storage": "Report"}}),
    "the rule fails": ("RuleFailed", plain(), {"where": "age(data.since) > `0`"}, {}),
    "patched already": ("NoChange", plain(data={"a": "new"}), {}, PATCH),
    "immutable": ("Due", plain(**FROZEN), {}, PATCH),
    "to be replaced": ("Due", plain(**FROZEN), {}, REPLACE),
    "to be replaced, marked": ("Marker", plain(annotations=KEPT, **FROZEN), {}, REPLACE),
    "to be replaced, owns a kept object": ("Dependent", owner_of(KEPT, **FROZEN), {}, REPLACE),
    "to be replaced, has a finalizer": (
        "NotReplaceable",
        plain(metadata={"finalizers": ["example.com/slow"]}, **FROZEN),
        {},
        REPLACE,
    ),
}


@pytest.mark.parametrize(("code", "build", "selector", "spec"), CASES.values(), ids=CASES)
def test_scan_explain_and_run_agree(world, code, build, selector, spec):
    obj = build(world)
    cleaner = load_cleaner(world.cleaner(world.selector(obj["kind"], **selector), **{"action": "Scan"} | spec))
    scanned = by_name(scan(cleaner, world.cluster, world.now).report)["it"]
    standings = explain(world.cluster, world.kind_of(obj), world.name, "it", world.now).cleaners
    (explained,) = (standing for standing in standings if standing.cleaner == world.name)
    world.run()
    stored = by_name(world.report())["it"]
    answers = {(each.state, each.code, each.reason) for each in (scanned, explained, stored)}
    assert answers == {(CODES[code][0], code, stored.reason)}


def test_a_run_over_the_blast_radius_says_so_by_code(world):
    objects = [world.config_map(name) for name in "ab"]
    world.cleaner(blastRadiusLimit={"maxCount": 1})
    assert [entry.code for entry in world.run().report.entries] == ["BlastRadius"] * 2
    assert all(map(world.exists, objects))


def test_every_code_has_a_state_and_a_meaning():
    assert list(CODES) == list(get_args(Code))
