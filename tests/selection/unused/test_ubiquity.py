"""What the platform puts into nearly every namespace."""

import pytest

from cleaner.api.names import KEEP
from cleaner.kube.manifests import Manifests
from cleaner.library.sweep import sweep
from cleaner.library.waste import tally
from tests.selection.unused.judging import DOUBT, USED, WASTE, entries, judged, standing
from tests.selection.unused.objects import RBAC, binding, container, controller, make, pod, rule
from tests.support.build import NOW, claim_spec

TEAMS = [f"team-{number}" for number in range(10)]
FIRST, *OTHERS = NAMESPACES = [make("Namespace", name) for name in TEAMS]
DEVELOPERS = {"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "edit"}}


def copies(kind, teams=TEAMS, **more):
    return [make(kind, "platform", team, **more) for team in teams]


@pytest.mark.parametrize(
    "kind", ["ConfigMap", "Secret", "ServiceAccount", "RoleBinding", "NetworkPolicy", "LimitRange", "ResourceQuota"]
)
def test_it_does_not_keep_a_namespace_from_being_empty(kind):
    assert judged(FIRST, *OTHERS, *copies(kind, TEAMS[:8])) == WASTE
    assert judged(FIRST, *OTHERS, *copies(kind, TEAMS[:7])) == USED
    assert judged(FIRST, *OTHERS, *copies(kind), make(kind, "own", TEAMS[0])) == USED


def test_a_few_namespaces_make_no_platform():
    assert judged(FIRST, *OTHERS[:2], *copies("ConfigMap", TEAMS[:3])) == USED


def test_it_is_not_waste_itself():
    assert entries("Secret", [*NAMESPACES, *copies("Secret")]) == []
    assert {standing(entry) for entry in entries("Secret", [*NAMESPACES, *copies("Secret", TEAMS[:7])])} == {WASTE}


@pytest.mark.parametrize(
    "held",
    [
        copies("PersistentVolumeClaim", spec=claim_spec()),
        copies("Deployment"),
        copies("Widget"),
        copies("Secret", labels={"owner": "helm"}),
        [make("Secret", "password", team, stringData={"value": team}) for team in TEAMS],
        [*copies("ConfigMap", TEAMS[1:], data={"a": "b"}), *copies("ConfigMap", TEAMS[:1], data={"a": "edited"})],
    ],
)
def test_what_every_tenant_has_of_its_own_does(held):
    assert judged(FIRST, *OTHERS, *held) == USED


@pytest.mark.parametrize(("value", "empty"), [(lambda team: team, 0), (lambda team: "same", len(TEAMS))])
def test_the_library_compares_secrets_although_it_drops_their_values(value, empty):
    secrets = [make("Secret", "password", team, stringData={"value": f"hunter2-{value(team)}"}) for team in TEAMS]
    found = sweep(Manifests([*NAMESPACES, *secrets]), NOW)
    assert sum(len(heap.names) for heap in tally(found).heaps if heap.kind == "Namespace") == empty
    assert "hunter2" not in str(list(found.source.pages(found.source.kind("", "Secret"))))


def test_a_copy_that_is_named_from_outside_keeps_its_namespace():
    user = pod("web", TEAMS[1], **container(args=[f"--certificate={TEAMS[0]}/platform"]))
    assert judged(FIRST, *OTHERS, *copies("Secret"), user) == USED
    subject = {"kind": "ServiceAccount", "namespace": TEAMS[0], "name": "platform"}
    bound = binding("b", subjects=[subject], kind="ClusterRoleBinding")
    assert judged(FIRST, *OTHERS, *copies("ServiceAccount"), bound) == USED


def test_a_copy_with_a_marker_keeps_its_namespace():
    assert judged(FIRST, *OTHERS, *copies("ConfigMap", annotations={KEEP: "true"})) == "Kept"


def test_a_namespace_is_in_doubt_if_a_tool_holds_what_would_go_with_it():
    listed = {"kind": "ResourceQuota", "namespace": TEAMS[0], "name": "platform"}
    application = make("Application", "quotas", TEAMS[1], status={"resources": [listed]})
    assert judged(FIRST, *OTHERS, *copies("ResourceQuota"), application) == DOUBT


def test_a_namespace_is_in_doubt_if_the_platforms_binding_lets_a_workload_start_pods_there():
    subjects = [{"kind": "ServiceAccount", "namespace": TEAMS[1], "name": "robot"}]
    bindings = copies("RoleBinding", subjects=subjects, **DEVELOPERS)
    assert judged(FIRST, *OTHERS, *bindings) == WASTE
    assert judged(FIRST, *OTHERS, *bindings, *controller(rule("get", "pods"), namespace=TEAMS[1])) == DOUBT


def test_a_namespace_that_holds_an_object_in_doubt_is_not_empty():
    tracked = make("ConfigMap", "a", TEAMS[0], labels={"argocd.argoproj.io/instance": "shop"})
    assert (judged(tracked, *NAMESPACES), judged(FIRST, *OTHERS, tracked)) == (DOUBT, USED)


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        ({"annotations": {"replicator.v1.mittwald.de/replicate-to": ".*"}}, {}),
        ({"annotations": {"example.com/spread": "true"}}, {}),
        ({}, {"labels": {"example.com/copy": "true"}}),
        ({"labels": {"role": "source"}}, {"labels": {"role": "copy"}}),
        ({"ownerReferences": [{"apiVersion": "example.com/v1", "kind": "Vault", "name": "a", "uid": "1"}]}, {}),
        ({"managedFields": [{"manager": "kubectl"}]}, {"managedFields": [{"manager": "copier"}]}),
        ({"creationTimestamp": "2020-01-01T00:00:00Z"}, {"creationTimestamp": "2020-01-01T00:00:01Z"}),
    ],
)
def test_the_namespace_of_what_may_be_the_original_is_in_doubt(original, copy):
    secrets = copies("Secret")
    for number, obj in enumerate(secrets):
        obj["metadata"] |= copy if number else original
    found = {entry.resource.name: standing(entry) for entry in entries("Namespace", [*NAMESPACES, *secrets])}
    assert found == dict.fromkeys(TEAMS, WASTE) | {TEAMS[0]: DOUBT}


def test_a_value_that_differs_in_every_copy_marks_no_original_but_a_convention_does():
    stamped = [make("Secret", "platform", team, annotations={"copied-to": f"x{team}"}) for team in TEAMS]
    assert judged(FIRST, *OTHERS, *stamped) == WASTE
    assert judged(FIRST, *OTHERS, *copies("Secret", annotations={"kubed.appscode.com/sync": ""})) == DOUBT
