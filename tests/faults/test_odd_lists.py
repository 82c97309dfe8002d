"""Lists that real servers give in odd forms, and lists that expire halfway."""

import json

import pytest

from cleaner.api.catalog import built_in
from cleaner.api.names import KEEP
from cleaner.kube import cluster
from cleaner.kube.errors import ApiError
from cleaner.kube.paging import LIST_ATTEMPTS, ListChanged
from cleaner.kube.source import objects
from tests.faults.scene import ALWAYS, LIST, NEXT_PAGE
from tests.support.build import manifest, pod_spec, states
from tests.support.proxy import before, refuse, reply

pytestmark = pytest.mark.usefixtures("hurried")
CONFIG_MAP = built_in().find("", "ConfigMap")
SUCCESS = {"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success"}


def items(exchange):
    return json.loads(exchange.real.body)["items"]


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
def test_answer_that_is_not_the_list_is_never_taken_for_no_objects(scene, answer):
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


def test_list_that_outlasted_a_slow_reader_is_next_read_before_it_is_handed_over(scene, world, short_pages):
    first, *_ = (world.config_map(name) for name in "abcdefg")
    scene.on(NEXT_PAGE, before(lambda: world.remove(first), then=refuse(410)))
    with pytest.raises(ListChanged):
        list(listed(scene))

    names = listed(scene)
    assert next(names) == "b"
    requests = len(scene.proxy.seen(LIST))
    assert (list(names), len(scene.proxy.seen(LIST))) == (list("cdefg"), requests)


def test_keep_newest_does_not_count_an_object_that_went_while_the_list_expired(scene, world, short_pages):
    """`a` is among the newest three before and after the change. Only a mixture of both lists would have four."""
    oldest, replaced, _ = (world.config_map(name) for name in "abc")
    scene.wanted(oldest)
    world.cleaner(world.selector(keepNewest={"count": 3}))
    scene.on(NEXT_PAGE, before(lambda: (world.remove(replaced), world.config_map("d")), then=refuse(410)))
    assert scene.run().failure is None
    assert states(world.report()) == {}


def test_unused_sees_a_reference_that_moved_while_the_list_expired(scene, world, monkeypatch):
    def template(name, uses):
        volumes = [{"name": "config", "configMap": {"name": uses}}]
        return manifest("PodTemplate", name, template={"spec": pod_spec(volumes=volumes)})

    scene.wanted(world.config_map("needed"))
    world.config_map("waste")
    first, second = world.create(template("a", "other")), world.create(template("b", "needed"))
    world.cleaner(world.selector(unused=True))
    monkeypatch.setattr(cluster, "PAGE_SIZE", 1)

    def move(exchange):
        read = [obj["metadata"]["uid"] for seen in scene.proxy.seen("podtemplates") if seen.real for obj in items(seen)]
        if first["metadata"]["uid"] not in read or not world.exists(second):
            return exchange.pass_on()
        world.patch(first, {"template": template("a", "needed")["template"]})
        world.remove(second)
        return refuse(410)(exchange)

    scene.on(r"GET /api/v1/podtemplates\?.*continue=", move, times=ALWAYS)
    assert scene.run().failure is None
    assert states(world.report()) == {"waste": "Deleted"} and not world.exists(second)


@pytest.mark.parametrize("kind", ["Secret", "ConfigMap"])
def test_cascade_guard_sees_a_marker_that_was_set_while_the_list_expired(scene, world, short_pages, kind):
    """The survey lists the Secrets itself. It takes the ConfigMaps from the selection, which has no label filter."""
    owner = scene.wanted(world.config_map("owner"))
    child, *_ = (scene.wanted(world.create(manifest(kind, name, owners=[owner]))) for name in "abc")
    world.cleaner({"kind": "ConfigMap", "namespace": world.name, "where": "metadata.name == 'owner'"})
    mark = before(lambda: world.annotate(child, {KEEP: "true"}), then=refuse(410))
    scene.on(rf"GET .*/{kind.lower()}s\?.*continue=", mark)
    assert scene.run().failure is None
    assert states(world.report()) == {"owner": "Kept"}
