"""Tests selectors with `kind: "*"`."""

import pytest

from cleaner.api.errors import BadInput
from cleaner.scan import scan
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest, manifest

RBAC = "rbac.authorization.k8s.io"


@pytest.fixture
def kinds(world):
    """Plants one object of each of several kinds, and gives the kinds of the entries that a selector finds."""
    labels = {"t": world.name}
    world.config_map("it", labels)
    world.create(manifest("Event", "it", labels=labels, involvedObject={"namespace": world.name}))
    world.create(manifest("Role", "it", f"{RBAC}/v1", labels=labels))
    world.create(manifest("ClusterRole", world.name, f"{RBAC}/v1", labels=labels))
    scaling = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "it"}, "maxReplicas": 2}
    world.create(manifest("HorizontalPodAutoscaler", "it", "autoscaling/v1", labels=labels, spec=scaling))

    def found(**more):
        selector = {"kind": "*", "labelSelector": f"t={world.name}"} | more
        cleaner = load_cleaner(cleaner_manifest(selector, resourceDeleteConditions={"occurrences": 1}))
        return sorted(entry.resource.kind for entry in scan(cleaner, world.cluster, NOW).report.entries)

    return found


def test_each_object_is_found_once_whatever_groups_and_versions_serve_it(kinds):
    assert kinds() == ["ClusterRole", "ConfigMap", "Event", "HorizontalPodAutoscaler", "Role"]


def test_group_narrows_it_even_to_the_core_group(kinds):
    assert kinds(group=RBAC) == ["ClusterRole", "Role"]
    assert kinds(group="") == ["ConfigMap", "Event"]


def test_any_namespace_filter_leaves_out_cluster_scoped_kinds(world, kinds):
    assert kinds(group=RBAC, namespace=world.name) == ["Role"]
    assert kinds(group=RBAC, namespaceSelector=f"kubernetes.io/metadata.name={world.name}") == ["Role"]
    assert kinds(group=RBAC, excludeNamespaces=["prod"]) == ["Role"]


def test_group_that_is_not_served_is_an_error(kinds):
    with pytest.raises(BadInput, match='no deletable kind in group "app"'):
        kinds(group="app")


@pytest.mark.parametrize("more", [{}, {"group": "apps"}, {"expired": False}, {"excludeNamespaces": ["prod"]}])
def test_it_needs_a_filter(more):
    with pytest.raises(BadInput, match="needs a filter"):
        load_cleaner(cleaner_manifest({"kind": "*"} | more))
