"""Tests the search for kept dependents when the list of one kind fails."""

import pytest

from cleaner.api.catalog import CRD
from cleaner.api.names import KEEP
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import ALWAYS
from tests.support.build import claim_spec, crd_manifest, manifest, states
from tests.support.proxy import before, refuse

pytestmark = pytest.mark.usefixtures("hurried")
SECRETS = r"GET /api/v1/namespaces/[^/]+/secrets\?"
WIDGETS = r"GET /apis/.*/widgets\?"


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
