"""Tests that a mistake in a Cleaner shows in its status, deletes nothing and loses no history."""

import pytest

from cleaner.sandbox.processes import wait_for
from tests.support.build import by_name
from tests.support.mistakes import MISTAKES
from tests.support.operating import events, run_now

pytestmark = pytest.mark.usefixtures("operator")
ON_A_CLUSTER = {
    "path": ({"where": "metadata.nme != 'main'"}, {}, "did you mean name"),
    "kind": ({"kind": "ConfigMaps"}, {}, "did you mean kind ConfigMap"),
    "field": ({"fieldSelector": "data.a!=b"}, {}, "cannot list ConfigMap"),
    "forbidden": ({}, {"serviceAccountRef": {"namespace": "default", "name": "nobody"}}, "forbidden"),
}


@pytest.mark.parametrize(
    ("selector", "spec", "message"), (MISTAKES | ON_A_CLUSTER).values(), ids=MISTAKES | ON_A_CLUSTER
)
def test_a_mistake_is_reported_and_changes_nothing(world, selector, spec, message):
    old, cleaner = world.config_map("old"), world.cleaner(action="Scan")
    run_now(world, cleaner)
    policy = {"resourceSelectors": [world.selector() | selector]}
    broken = cleaner["spec"] | {"action": "Delete", "resourcePolicySet": policy} | spec
    world.patch(cleaner, [{"op": "replace", "path": "/spec", "value": broken}])
    status = run_now(world, cleaner)
    (ready,) = status["conditions"]
    assert message in status["failureMessage"]
    assert (ready["status"], ready["message"]) == ("False", status["failureMessage"])
    assert world.exists(old)
    assert by_name(world.report())["old"].occurrences == 1


def test_a_mistake_shows_before_the_first_run_and_clears_when_fixed(world):
    cleaner = world.cleaner(world.selector("Pods"))
    assert "did you mean" in wait_for(lambda: world.status().get("failureMessage"))
    assert events(world, cleaner) == ["InvalidSpec"]
    world.patch(cleaner, {"spec": {"resourcePolicySet": {"resourceSelectors": [world.selector("Pod")]}}})
    wait_for(lambda: "failureMessage" not in world.status())
    assert world.status()["conditions"][0]["status"] == "True"
