"""Runs that are due together share lists, and nothing is deleted because a shared list was out of date."""

import pytest

from cleaner.api.names import KEEP
from cleaner.api.times import utc_now
from cleaner.kube import shared_reads
from cleaner.kube.shared_reads import SharedReads
from cleaner.policy.trigger import Trigger
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import LIST
from tests.support.build import by_name, manifest


@pytest.fixture
def together(scene, monkeypatch):
    """Runs a new Cleaner as one of several that were due in the second after the first call."""
    monkeypatch.setattr(shared_reads, "LINGERS_FOR", 60)
    world, shared, due, names = scene.world, SharedReads(), [], []

    def run(*selectors, trigger=None, **spec):
        if not due:
            made = utc_now()
            due.append(wait_for(lambda: (now := utc_now()) > made and now))
        names.append(f"{world.name}-{len(names)}")
        world.cleaner(*selectors, name=names[-1], **spec)
        outcome = scene.run(names[-1], trigger=trigger or Trigger(due[0]), shared=shared)
        return {name: entry.code for name, entry in by_name(outcome.report).items()} if outcome.report else outcome

    return run


def user_of(world, name):
    container = {"name": "a", "image": "a", "envFrom": [{"configMapRef": {"name": name}}]}
    return world.create(manifest("Pod", name, spec={"containers": [container]}))


def test_list_is_shared_until_a_run_acts_but_not_with_another_identity_or_a_run_on_request(scene, together):
    world, selected = scene.world, LIST + ".*labelSelector"
    world.config_map("waste")
    account = world.account({"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]})
    assert together(action="Scan") == together(action="Scan") == {"waste": "Due"}
    assert len(scene.proxy.seen(selected)) == 1
    assert "forbidden" in str(together(action="Scan", serviceAccountRef=account).error)
    world.config_map("later")
    assert set(together(action="Scan", trigger=Trigger(run_now="1"))) == {"waste", "later"}
    assert together() == {"waste": "Deleted"}
    assert together(action="Scan") == {"later": "Due"}


def test_marker_and_kept_dependent_that_came_after_the_shared_lists_still_keep(scene, together):
    world = scene.world
    marked, owner = (scene.wanted(world.config_map(name)) for name in ("marked", "owner"))
    world.config_map("waste")
    everything = {"kind": "ConfigMap", "namespace": world.name, "where": "metadata.labels.test == 'mine'"}
    assert set(together(everything, action="Scan").values()) == {"Due"}
    world.annotate(marked, {KEEP: "true"})
    dependent = manifest("ConfigMap", "dependent", annotations={KEEP: "true"})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
    dependent["metadata"]["ownerReferences"] = [reference]
    scene.wanted(world.create(dependent))
    assert together(everything) == {"marked": "Marker", "owner": "Dependent", "waste": "Deleted"}


def test_user_that_came_after_the_shared_lists_still_keeps(scene, together):
    world = scene.world
    scene.wanted(world.config_map("used"))
    world.config_map("waste")
    assert together(world.selector(unused=True), action="Scan") == {"used": "Due", "waste": "Due"}
    user_of(world, "used")
    assert together(world.selector(unused=True)) == {"used": "Changed", "waste": "Deleted"}


def test_object_that_is_newer_than_the_shared_list_of_its_users_is_not_called_unused(scene, together):
    world = scene.world
    world.config_map("waste")
    together({"kind": "Pod", "where": "spec.nodeName == 'none'"}, action="Scan")
    world.config_map("new")
    user_of(world, "new")
    assert together(world.selector(unused=True), action="Scan") == {"waste": "Due"}


def test_script_that_acts_reads_for_itself(scene, together):
    world = scene.world
    scene.wanted(world.config_map("first"))
    script = "function evaluate() return {resources = #resources == 1 and {{resource = resources[1]}} or {}} end"
    assert together(action="Scan", aggregated=script) == {"first": "Due"}
    world.config_map("second")
    assert together(aggregated=script) == {}
