"""An object that is nested too deeply is Unknown, and holds only what it could use in its own namespace."""

import json

import pytest

from cleaner.api.catalog import CLEANER, NAMESPACE
from cleaner.api.names import KEEP
from cleaner.api.objects import flattened
from cleaner.explain import explain
from cleaner.kube.errors import ApiError
from cleaner.library.sweep import sweep
from cleaner.web.app import create_app
from cleaner.web.settings import Settings
from tests.support.build import by_name, crd_manifest, manifest
from tests.support.operating import run_now
from tests.support.world import MINE, World

EVERY = "function evaluate() return {matching = true} end"
ALL = """function evaluate()
  local chosen = {}
  for _, one in ipairs(resources) do table.insert(chosen, {resource = one}) end
  return {resources = chosen}
end"""


def send(world, obj, change, levels, leaf="{}"):
    """Patches the object with `change`, in which "DEEP" stands for the nested part."""
    kind, metadata = world.kind_of(obj), obj["metadata"]
    path = f"/apis/{kind.api_version}" if kind.group else "/api/v1"
    path += f"/namespaces/{metadata['namespace']}" if kind.namespaced else ""
    body = json.dumps(change).replace('"DEEP"', '{"f:a":' * levels + leaf + "}" * levels).encode()
    world.cluster.connection.request(
        "PATCH",
        f"{path}/{kind.plural}/{metadata['name']}",
        world.cluster.request_policy,
        body=body,
        content_type="application/merge-patch+json",
    )
    world.callback(world.remove, obj)
    assert flattened(world.get(obj))
    return obj


def with_deep_metadata(world, obj):
    entry = {"manager": "deep", "operation": "Update", "apiVersion": obj["apiVersion"], "fieldsType": "FieldsV1"}
    return send(world, obj, {"metadata": {"managedFields": [entry | {"fieldsV1": "DEEP"}]}}, 1100)


def codes(outcome):
    assert outcome.error is None and not any("internal error" in warning for warning in outcome.warnings)
    return {name: entry.code for name, entry in by_name(outcome.report).items()}


@pytest.fixture
def elsewhere(world):
    with World(world.plane, world.folder) as other:
        yield other


@pytest.fixture
def widget(world):
    crd = crd_manifest(group := f"{world.name}.example.com", "Widget")
    world.plane.install_crds([crd])
    world.callback(world.plane.kubectl, "delete", "crd", crd["metadata"]["name"])
    return lambda name: world.create(manifest("Widget", name, f"{group}/v1", labels=MINE))


@pytest.mark.parametrize(
    ("selector", "spec", "done"),
    [
        ({}, {}, "Deleted"),
        ({"where": "!data"}, {"rollback": {"storage": "Report"}}, "Deleted"),
        ({"unused": True}, {}, "Deleted"),
        ({"evaluate": EVERY}, {"action": "Transform", "patch": '{"data": {"a": "b"}}'}, "Transformed"),
    ],
    ids=["labels", "where", "unused", "lua"],
)
def test_deep_managed_fields_affect_only_their_object(world, selector, spec, done):
    deep = with_deep_metadata(world, world.config_map("deep"))
    world.config_map("waste")
    world.cleaner(world.selector(**selector), **spec)
    assert codes(world.run()) == {"deep": "RuleFailed", "waste": done}
    assert "deeper than 200 levels" in by_name(world.report())["deep"].reason and world.exists(deep)


def test_deep_object_keeps_its_namespace_only_by_its_marker(world, elsewhere):
    with_deep_metadata(world, world.config_map("deep", annotations={KEEP: "true"}))
    with_deep_metadata(elsewhere, elsewhere.config_map("deep"))
    selectors = ({"kind": "Namespace", "namespace": each.name} for each in (world, elsewhere))
    world.cleaner(*selectors, allowProtectedKinds=["Namespace"])
    assert codes(world.run()) == {world.name: "Dependent", elsewhere.name: "Deleted"}


def test_script_over_all_matches_goes_on_in_other_namespaces(world, elsewhere):
    with_deep_metadata(world, world.config_map("deep"))
    world.config_map("near")
    elsewhere.config_map("far")
    world.cleaner(world.selector(), elsewhere.selector(), aggregated=ALL)
    assert codes(world.run()) == {"deep": "RuleFailed", "near": "RuleFailed", "far": "Deleted"}
    assert f"ConfigMap {world.name}/deep" in by_name(world.report())["near"].reason


def test_deep_custom_resource_holds_its_own_namespace_and_what_it_names(world, elsewhere, widget):
    deep = send(world, widget("deep"), {"spec": ["DEEP"]}, 9000, leaf=json.dumps(f"{elsewhere.name}/named"))
    world.config_map("near")
    elsewhere.config_map("named")
    elsewhere.config_map("far")
    world.cleaner(world.selector(unused=True), elsewhere.selector(unused=True))
    assert codes(world.run()) == {"near": "RuleFailed", "far": "Deleted"}
    assert f"Widget {world.name}/deep is nested deeper" in by_name(world.report())["near"].reason
    with pytest.raises(ApiError, match="cannot be written"):
        world.cluster.update(world.kind_of(deep), world.get(deep))


def test_deep_body_counts_only_for_a_cleaner_that_needs_it_and_explain_agrees(world, widget):
    deep = send(world, widget("deep"), {"spec": ["DEEP"]}, 300)  # managedFields do not follow it into a list.
    selector = world.selector("Widget", group=f"{world.name}.example.com")
    world.cleaner(selector, action="Scan")
    world.cleaner(selector | {"evaluate": EVERY}, action="Scan", name=(lua := f"{world.name}-lua"))
    expected = {world.name: "Due", lua: "RuleFailed"}
    assert {name: codes(world.run(name))["deep"] for name in expected} == expected
    said = explain(world.cluster, world.kind_of(deep), world.name, "deep", world.now)
    assert {one.cleaner: one.code for one in said.cleaners if one.cleaner in expected} == expected


def test_library_and_dashboard_go_on(world):
    with_deep_metadata(world, world.config_map("deep"))
    with_deep_metadata(world, world.cluster.get(NAMESPACE, None, world.name))
    world.config_map("waste")
    found = sweep(world.cluster, world.now, namespace=world.name)
    assert found.failed == {}
    world.cleaner(resourceDeleteConditions={"duration": "1h"})
    assert codes(world.run()) == {"deep": "RuleFailed", "waste": "Waiting"}
    client = create_app(world.cluster, Settings()).test_client()
    for path in ("/", f"/cleaners/{world.name}", "/objects"):
        assert client.get(path).status_code == 200


def test_operator_watches_on_beside_a_deep_cleaner(world):
    listed = with_deep_metadata(world, world.cleaner())
    world.operator()
    run_now(world, listed)
    watched = with_deep_metadata(world, world.cleaner(name=f"{world.name}-later"))
    assert run_now(world, watched)["lastRunTime"]
    assert flattened(world.cluster.get(CLEANER, None, world.name))
