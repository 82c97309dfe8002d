"""Tests a selector's kind, namespace, label and field filters."""

import json

import pytest

from cleaner.api.errors import InvalidCleaner
from cleaner.kube import cluster as cluster_module
from cleaner.kube.manifests import Manifests
from cleaner.sandbox.processes import wait_for
from cleaner.scan import scan
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest, crd_manifest, manifest
from tests.support.world import World


@pytest.fixture(scope="module")
def zoo(plane, tmp_path_factory):
    """Three namespaces with the ConfigMaps shop, db and bare in each, and one that is terminating."""
    with World(plane, tmp_path_factory.mktemp("zoo")) as world:
        world.objects = []
        for env in ("dev", "preview", "prod"):
            space = f"{world.name}-{env}"
            world.objects.append(world.create(manifest("Namespace", space, labels={world.name: env})))
            for name, labels in {"shop": {"app": "shop"}, "db": {"app": "db", "size": "9"}, "bare": {}}.items():
                obj = manifest("ConfigMap", name, namespace=space, labels=labels | {world.name: "x"}, data={"n": name})
                world.objects.append(world.create(obj))
        held = {"finalizers": ["example.com/hold"], "namespace": f"{world.name}-dev"}
        leaving = world.create(manifest("ConfigMap", "leaving", labels={world.name: "x"}, metadata=held))
        world.remove(leaving)
        world.objects.append(world.get(leaving))
        yield world


def selected(source, *selectors):
    return [entry.resource for entry in scan(load_cleaner(cleaner_manifest(*selectors)), source, NOW).report.entries]


DEV = {"namespace": "$-dev"}
SHOP = {"fieldSelector": "metadata.name=shop"}


@pytest.mark.parametrize("live", [True, False], ids=["cluster", "manifests"])
@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        ([DEV], "dev/bare dev/db dev/shop"),
        ([SHOP], "dev/shop preview/shop prod/shop"),
        ([SHOP | {"namespaceSelector": "$ in (dev,preview)"}], "dev/shop preview/shop"),
        ([SHOP | DEV | {"namespaceSelector": "$=prod"}], "dev/shop prod/shop"),
        ([{"namespaceSelector": "$=nowhere"}], ""),
        ([SHOP | {"excludeNamespaces": ["*-pr*"]}], "dev/shop"),
        ([DEV | {"excludeNamespaces": ["$-dev"]}], ""),
        ([DEV | {"labelFilters": [{"key": "app", "operation": "Equal", "value": "db"}]}], "dev/db"),
        ([DEV | {"labelFilters": [{"key": "app", "operation": "Different", "value": "db"}]}], "dev/bare dev/shop"),
        ([DEV | {"labelFilters": [{"key": "app", "operation": "Has"}]}], "dev/db dev/shop"),
        ([DEV | {"labelFilters": [{"key": "app", "operation": "DoesNotHave"}]}], "dev/bare"),
        ([DEV | {"labelSelector": "$, app notin (shop), size > 8"}], "dev/db"),
        ([DEV | {"fieldSelector": "metadata.name != db, metadata.name!=bare"}], "dev/shop"),
        ([DEV | {"excludeDeleted": False, "where": "starts_with(metadata.name, 'l')"}], "dev/leaving"),
        ([DEV | {"where": "data.n == 'db'"}], "dev/db"),
        ([DEV | {"labelSelector": "app=db"}, DEV | {"where": "data.n == 'db' || data.n == 'bare'"}], "dev/bare dev/db"),
        (
            [DEV | {"labelSelector": "app=db"}, {"labelSelector": "$,app=shop"}],
            "dev/db dev/shop preview/shop prod/shop",
        ),
    ],
    ids=str,
)
def test_filters_select_the_same_in_a_cluster_and_in_manifests(zoo, monkeypatch, live, selectors, expected):
    monkeypatch.setattr(cluster_module, "PAGE_SIZE", 2)
    monkeypatch.setattr(cluster_module, "METADATA_PAGE_SIZE", 2)
    whole = [{"kind": "ConfigMap", "labelSelector": "$"} | selector for selector in selectors]
    refs = selected(
        zoo.cluster if live else Manifests(zoo.objects), *json.loads(json.dumps(whole).replace("$", zoo.name))
    )
    assert " ".join(f"{ref.namespace.rpartition('-')[2]}/{ref.name}" for ref in refs) == expected


def test_namespace_filters_test_a_namespace_itself(zoo):
    selector = {"kind": "Namespace", "namespaceSelector": zoo.name, "excludeNamespaces": ["*-prod"]}
    assert [ref.name for ref in selected(zoo.cluster, selector)] == [f"{zoo.name}-dev", f"{zoo.name}-preview"]


def test_a_custom_kind_is_found_and_held_to_its_schema_and_scope(world):
    group = f"{world.name}.example.com"
    spec = {"type": "object", "properties": {"size": {"type": "integer"}}}
    schema = {"type": "object", "properties": {"spec": spec}}
    world.plane.install_crds([crd := crd_manifest(group, "Widget", scope="Cluster", schema=schema)])
    world.callback(world.remove, crd)
    for size in (1, 2):
        world.create(manifest("Widget", f"w{size}", f"{group}/v1", spec={"size": size}))
    wait_for(lambda: world.cluster.schema(world.cluster.kind(group, "Widget")))
    widget = {"group": group, "kind": "Widget"}
    assert [ref.name for ref in selected(world.cluster, widget | {"where": "spec.size > `1`"})] == ["w2"]
    for mistake, message in [
        ({"where": "spec.sise != `1`"}, "did you mean size"),
        ({"namespace": "a"}, "cluster-scoped"),
        ({"version": "v2"}, "not served at version v2; use v1"),
    ]:
        with pytest.raises(InvalidCleaner, match=message):
            selected(world.cluster, widget | mistake)


@pytest.mark.parametrize("live", [True, False], ids=["cluster", "manifests"])
@pytest.mark.parametrize(
    ("kind", "hint"), [("Pods", 'Pod with group ""'), ("Deployment", 'Deployment with group "apps"')]
)
def test_an_unknown_kind_is_an_error_and_never_no_objects(plane, live, kind, hint):
    with pytest.raises(InvalidCleaner, match=f"did you mean kind {hint}"):
        selected(plane.cluster if live else Manifests([]), {"kind": kind})
