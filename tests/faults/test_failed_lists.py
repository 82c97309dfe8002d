"""Tests the search for kept dependents when the list of one kind fails."""

import pytest

from cleaner.api.catalog import CRD
from cleaner.api.names import KEEP, PROPAGATION_POLICY
from cleaner.explain import explain
from cleaner.policy.stopped import Stopped
from cleaner.policy.trigger import Trigger
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import ALWAYS, DELETE
from tests.support.build import NOW, claim_spec, crd_manifest, manifest, states
from tests.support.proxy import before, refuse

pytestmark = pytest.mark.usefixtures("hurried")
SECRETS = r"GET /api/v1/namespaces/[^/]+/secrets\?"
WIDGETS = r"GET /apis/.*/widgets\?"
ORPHANS = {PROPAGATION_POLICY: "Orphan"}


@pytest.fixture
def widgets(world):
    """The CRD of a kind that is not built in."""
    group = f"{world.name}.example.com"
    crd = world.create(crd_manifest(group, "Widget"))
    wait_for(lambda: world.cluster.catalog().get(group, "Widget"))
    return crd


@pytest.mark.parametrize("code", [400, 404, 500, 502, 503, 504])
def test_owner_of_a_kept_secret_stays_however_often_the_list_of_secrets_fails(scene, world, code):
    owner = scene.wanted(world.config_map("owner"))
    scene.wanted(world.create(manifest("Secret", "child", annotations={KEEP: "true"}, owners=[owner])))
    world.cleaner()
    scene.on(SECRETS, refuse(code), times=ALWAYS)
    for _ in range(3):
        scene.run()
        assert states(world.report()) == {"owner": "Kept"}
        assert scene.entries()["owner"].code == "ListFailed"
        ready = world.status()["conditions"][0]
        assert (ready["status"], ready["reason"]) == ("False", "ListFailed")
    assert scene.counts() == {"owner": 3}


def test_the_run_after_a_brief_fault_deletes(scene, world):
    world.config_map("a")
    world.cleaner()
    scene.on(SECRETS, refuse(503), times=6)
    assert states(scene.run().report) == {"a": "Kept"}
    assert states(scene.run().report) == {"a": "Deleted"}
    assert world.status()["conditions"][0]["status"] == "True" and "uncheckedKinds" not in world.status()


def test_an_add_ons_kind_holds_until_it_has_failed_in_two_runs_in_a_row(scene, world, widgets):
    world.config_map("a")
    world.cleaner()
    scene.on(WIDGETS, refuse(500), times=ALWAYS)
    assert states(scene.run().report) == {"a": "Kept"}
    assert states(scene.run().report) == {"a": "Deleted"}
    assert world.status()["uncheckedKinds"] == [f"Widget.{widgets['spec']['group']}"]


def test_a_kind_that_goes_during_the_run_holds_nothing(scene, world, widgets):
    def remove_the_kind():
        world.remove(widgets)
        wait_for(lambda: not world.cluster.get(CRD, None, widgets["metadata"]["name"]))
        wait_for(lambda: not world.cluster.catalog().get(widgets["spec"]["group"], "Widget"))

    world.config_map("a")
    world.cleaner()
    scene.on(f"GET /apis/{world.name}.*/widgets", before(remove_the_kind, refuse(404)))
    assert states(scene.run().report) == {"a": "Deleted"}


def test_what_can_have_no_dependent_of_the_failed_kind_goes(scene, world):
    world.config_map("a")
    scene.wanted(world.create(manifest("PersistentVolumeClaim", "data", labels={"test": "mine"}, spec=claim_spec())))
    selectors = world.selector(), world.selector("PersistentVolumeClaim")
    world.cleaner(*selectors, allowProtectedKinds=["PersistentVolumeClaim"])
    scene.on(r"GET /api/v1/persistentvolumes\?", refuse(503), times=ALWAYS)
    assert states(scene.run().report) == {"a": "Deleted", "data": "Kept"}


def test_an_orphan_delete_needs_no_list_of_dependents(scene, world):
    world.config_map("a")
    world.cleaner(deleteOptions={"propagationPolicy": "Orphan"})
    scene.on(SECRETS, refuse(503), times=ALWAYS)
    outcome = scene.run()
    assert (states(outcome.report), outcome.failure) == ({"a": "Deleted"}, None)


def test_what_a_failed_list_holds_back_counts_toward_the_blast_radius(scene, world):
    for name in "abc":
        scene.wanted(world.config_map(name))
    scene.wanted(world.config_map("orphans", annotations=ORPHANS))
    world.cleaner(blastRadiusLimit={"maxCount": 2})
    scene.on(SECRETS, refuse(500), times=ALWAYS)
    assert scene.run().failure[0] == "BlastRadiusExceeded"


def test_a_resumed_run_is_not_the_second_in_a_row(scene, world, widgets, in_turn):
    def stop_after_one_delete():
        if scene.proxy.seen(DELETE):
            raise Stopped("Interrupted", "the operator is stopping", transient=True)

    scene.wanted(world.config_map("owner"))
    for name in "ab":
        world.config_map(name, annotations=ORPHANS)
    world.cleaner()
    scene.on(WIDGETS, refuse(503), times=ALWAYS)
    assert scene.run(trigger=Trigger(NOW), ensure_active=stop_after_one_delete).unfinished
    assert scene.run(trigger=Trigger(NOW)).failure[0] == "ListFailed"
    assert states(world.report()) == {"a": "Deleted", "b": "Deleted", "owner": "Kept"}


def test_a_refusal_in_the_run_before_is_not_a_first_failure(scene, world, widgets):
    world.config_map("a")
    world.cleaner()
    scene.on(f"GET /apis/{world.name}.*/widgets", refuse(403))
    assert states(scene.run().report) == {"a": "Deleted"}
    assert world.status()["forbiddenKinds"] == world.status()["uncheckedKinds"] != []
    scene.wanted(world.config_map("b"))
    scene.on(WIDGETS, refuse(500), times=ALWAYS)
    assert scene.run().failure[0] == "ListFailed"


def test_a_namespace_that_a_failed_list_holds_back_fails_the_run_too(scene, world):
    name = scene.wanted(world.create(manifest("Namespace", f"{world.name}-old")))["metadata"]["name"]
    world.cleaner({"kind": "Namespace", "namespace": name}, allowProtectedKinds=["Namespace"])
    scene.on(r"GET /api/v1/secrets\?", refuse(500), times=ALWAYS)
    assert scene.run().failure[0] == "ListFailed"


@pytest.mark.parametrize(("occurrences", "code", "outlook"), [(0, "ListFailed", "Uncertain"), (2, "Waiting", "Going")])
def test_explain_gives_the_runs_answer(scene, world, occurrences, code, outlook):
    obj = scene.wanted(world.config_map("a"))
    world.cleaner(resourceDeleteConditions={"occurrences": occurrences})
    scene.on(SECRETS, refuse(500), times=ALWAYS)
    (entry,) = scene.run().report.entries
    found = explain(scene.proxy.cluster, world.kind_of(obj), world.name, "a", world.now)
    (standing,) = (each for each in found.cleaners if each.cleaner == world.name)
    assert (entry.code, standing.code, found.outlook) == (code, code, outlook)
