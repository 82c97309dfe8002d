"""On OpenShift a Project is its Namespace. A cluster gives both one UID, and manifests give them none."""

import pytest

from cleaner.api.names import KEEP
from tests.support.build import cleaner_manifest, manifest, scan_objects

PROJECTS = {"group": "project.openshift.io", "kind": "Project"}
ALLOWED = {"allowProtectedKinds": ["Namespace"]}
KEPT = {KEEP: "true"}


@pytest.fixture(params=[{"uid": "one"}, {}], ids=["dump", "manifests"])
def pair(request):
    def build(name="shop", **on_namespace):
        project = manifest("Project", name, "project.openshift.io/v1", metadata=dict(request.param))
        return [project, manifest("Namespace", name, metadata=dict(request.param), **on_namespace)]

    return build


def state(objects, selector=PROJECTS, **spec):
    (entry,) = scan_objects(cleaner_manifest(selector, **spec), objects).values()
    return entry.state


def test_a_project_is_protected_until_namespaces_are_allowed(pair):
    assert (state(pair()), state(pair(), **ALLOWED)) == ("Kept", "Eligible")


def test_the_project_of_a_system_namespace_is_never_deleted(pair):
    assert state(pair("kube-system"), PROJECTS | {"namespace": "kube-system"}, **ALLOWED) == "Kept"


@pytest.mark.parametrize("marker", [KEPT, {"helm.sh/resource-policy": "keep"}])
def test_a_marker_on_the_namespace_keeps_the_project(pair, marker):
    assert state(pair(annotations=marker), **ALLOWED) == "Kept"


@pytest.mark.parametrize("policy", ["Background", "Orphan"])
@pytest.mark.parametrize(
    "inside",
    [
        manifest("ConfigMap", "x", namespace="shop", annotations=KEPT),
        manifest("PersistentVolumeClaim", "x", namespace="shop"),
    ],
    ids=["kept", "protected"],
)
def test_what_is_kept_inside_keeps_the_project(pair, inside, policy):
    options = {"deleteOptions": {"propagationPolicy": policy}}
    assert state([*pair(), inside], **ALLOWED, **options) == "Kept"
    assert state([pair()[0], inside], **ALLOWED, **options) == "Kept"
    assert state([*pair("other"), inside], **ALLOWED, **options) == "Eligible"


def test_what_the_namespace_owns_keeps_the_project(pair):
    objects = pair()
    role = manifest("ClusterRole", "x", "rbac.authorization.k8s.io/v1", owners=objects[1:], annotations=KEPT)
    assert state([*objects, role], **ALLOWED) == "Kept"


def test_a_marker_on_a_project_keeps_what_is_in_it():
    project = manifest("Project", "shop", "project.openshift.io/v1", annotations=KEPT)
    assert state([project, manifest("ConfigMap", "x", namespace="shop")], {"kind": "ConfigMap"}) == "Kept"


def test_exclude_namespaces_leaves_a_project_out(pair):
    cleaner = cleaner_manifest(PROJECTS | {"excludeNamespaces": ["sh*"]}, **ALLOWED)
    assert scan_objects(cleaner, pair()) == {}
