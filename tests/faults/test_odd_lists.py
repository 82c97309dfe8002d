"""Lists that real servers give in odd forms, and lists that expire halfway."""

import pytest

from cleaner.api.catalog import built_in
from cleaner.kube.errors import ApiError
from cleaner.kube.paging import LIST_ATTEMPTS, ListChanged
from cleaner.kube.source import objects
from tests.faults.scene import ALWAYS, LIST, NEXT_PAGE
from tests.support.build import manifest, states
from tests.support.proxy import before, refuse, reply

pytestmark = pytest.mark.usefixtures("hurried")
CONFIG_MAP = built_in().find("", "ConfigMap")
SUCCESS = {"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success"}


def listed(scene):
    names = (obj["metadata"]["name"] for obj in objects(scene.proxy.cluster, CONFIG_MAP, scene.world.name))
    return (name for name in names if name != "kube-root-ca.crt")


@pytest.mark.parametrize("kind", ["ValidatingAdmissionPolicyList", "PartialObjectMetadataList"])
def test_empty_list_without_items_does_not_end_a_run(scene, world, kind):
    world.config_map("a")
    world.cleaner()
    empty = reply(200, {"kind": kind, "metadata": {"resourceVersion": "7"}})
    scene.on(r"GET .*/validatingadmissionpolicies\?", empty, times=ALWAYS)
    assert scene.run().failure is None
    assert states(world.report()) == {"a": "Deleted"}


@pytest.mark.parametrize(
    "answer",
    [
        SUCCESS,
        SUCCESS | {"items": []},
        {"metadata": {}},
        {"kind": "ConfigMapList"},
        {"kind": "SecretList", "metadata": {}},
        {"kind": "ConfigMap", "metadata": {"name": "a"}},
        {"kind": "Table", "metadata": {}, "rows": []},
        *({"kind": "ConfigMapList", "metadata": {}, "items": items} for items in ({}, "", 0, 7, [None])),
    ],
    ids=str,
)
def test_answer_that_is_not_the_list_never_passes_for_no_objects(scene, answer):
    scene.on(LIST, reply(200, answer))
    with pytest.raises(ApiError):
        list(listed(scene))


def test_openshifts_project_requests_do_not_end_a_run(scene, world):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"kind": "ProjectRequest", "plural": "projectrequests"}
    spec = {"group": "project.openshift.io", "scope": "Cluster", "names": names, "versions": [version]}
    name = "projectrequests.project.openshift.io"
    crd = manifest("CustomResourceDefinition", name, "apiextensions.k8s.io/v1", spec=spec)
    world.plane.install_crds([crd])
    world.callback(world.plane.kubectl, "delete", "crd", name)
    rule = scene.on(r"GET .*/projectrequests\?", reply(200, SUCCESS), times=ALWAYS)
    with pytest.raises(ApiError):
        list(objects(scene.proxy.cluster, world.cluster.kind(spec["group"], names["kind"])))
    world.config_map("a")
    world.cleaner(world.selector(unused=True))

    assert scene.run().failure is None

    assert states(world.report()) == {"a": "Deleted"} and rule.hits == 1


@pytest.mark.parametrize("pages_before", [0, 1])
def test_expired_list_goes_on_with_each_object_once(scene, world, short_pages, pages_before):
    for name in "bcdefg":
        world.config_map(name)
    scene.on(NEXT_PAGE, before(lambda: world.config_map("a"), then=refuse(410)), skip=pages_before)
    scene.on(NEXT_PAGE, refuse(410), skip=pages_before + 1)
    assert sorted(listed(scene)) == list("abcdefg")


def test_list_that_always_expires_fails(scene, world, short_pages):
    for name in "abc":
        world.config_map(name)
    rule = scene.on(NEXT_PAGE, refuse(410), times=ALWAYS)
    with pytest.raises(ApiError):
        list(listed(scene))
    assert rule.hits == LIST_ATTEMPTS


@pytest.mark.parametrize("change", ["edited", "deleted", "recreated"])
def test_expired_list_never_mixes_two_moments(scene, world, short_pages, change):
    first, *_ = (world.config_map(name) for name in "abc")

    def spoil():
        world.annotate(first, {"a": "b"}) if change == "edited" else world.remove(first)
        if change == "recreated":
            world.config_map("a")

    scene.on(NEXT_PAGE, before(spoil, then=refuse(410)))
    seen = []
    with pytest.raises(ListChanged):
        seen.extend(listed(scene))
    assert seen.count("a") == 1
