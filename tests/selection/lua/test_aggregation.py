"""Tests `aggregatedSelection` scripts."""

import pytest

from cleaner.api.errors import CleanerError
from cleaner.selection.lua.syntax import MANY_OBJECTS
from tests.support.build import cleaner_manifest, manifest, pod_spec, scan_objects, states
from tests.support.lua import config_maps, function, saying

UNMOUNTED = function("""
  local mounted, unused = {}, {}
  for _, it in ipairs(resources) do
    for _, volume in ipairs(it.kind == "Pod" and it.spec.volumes or {}) do mounted[volume.configMap.name] = true end
  end
  for _, it in ipairs(resources) do
    if it.kind == "ConfigMap" and not mounted[it.metadata.name] then
      table.insert(unused, {resource = it, message = "no Pod mounts " .. it.metadata.name})
    end
  end
  return {resources = unused}""")


def chosen(body, selector=None):
    objects = [manifest("ConfigMap", name, namespace="shop", metadata={"uid": f"uid-{name}"}) for name in "ab"]
    return scan_objects(cleaner_manifest(selector or {"kind": "ConfigMap"}, aggregated=function(body)), objects)


def test_script_chooses_among_the_matches_of_all_selectors(world):
    used, unused = world.config_map("used"), world.config_map("unused")
    volumes = [{"name": "settings", "configMap": {"name": "used"}}]
    pod = world.create(manifest("Pod", "app", spec=pod_spec(volumes=volumes)))
    world.cleaner(world.selector(), {"kind": "Pod", "namespace": world.name}, aggregated=UNMOUNTED)
    report = world.run().report
    assert (states(report), report.entries[0].message) == ({"unused": "Deleted"}, "no Pod mounts unused")
    assert [world.exists(obj) for obj in (used, unused, pod)] == [True, False, True]


@pytest.mark.parametrize("result", ["{}", "{resources = {}}", "{message = ''}"])
def test_resources_may_be_absent_or_empty(result):
    assert not chosen(f"return {result}")


def test_script_runs_even_with_no_matches():
    assert not chosen("assert(#resources == 0) return {}", {"kind": "Pod"})


def test_object_returned_twice_or_as_a_copy_is_one_entry():
    copy = "{apiVersion = 'v1', kind = 'ConfigMap', metadata = {namespace = 'shop', name = 'b'}}"
    assert list(chosen(f"return {{Resources = {{{{Resource = resources[2]}}, {{resource = {copy}}}}}}}")) == ["b"]


def test_selectors_message_stands_unless_the_script_gives_one():
    body = "return {resources = {{resource = resources[1]}, {resource = resources[2], message = 'second'}}}"
    entries = chosen(body, {"kind": "ConfigMap", "evaluate": saying("'first'")})
    assert [entry.message for entry in entries.values()] == ["first", "second"]


def test_script_cannot_take_a_keep_marker_off():
    kept = manifest("ConfigMap", "a", annotations={"cleaner.projectsveltos.io/keep": "true"})
    script = function("resources[1].metadata.annotations = nil return {resources = {{resource = resources[1]}}}")
    assert scan_objects(cleaner_manifest(aggregated=script), [kept])["a"].state == "Kept"


@pytest.mark.parametrize(
    "change", ["metadata.name = 'other'", "metadata.name = 'b'", "metadata.namespace = 'prod'", "kind = 'Secret'"]
)
def test_object_that_it_was_not_given_fails_the_run(change):
    with pytest.raises(CleanerError, match="an object that it was not given"):
        chosen(f"resources[1].{change} return {{resources = {{{{resource = resources[1]}}}}}}")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return resources[1].spec.x", "aggregatedSelection: line 2: attempt to index"),
        ("return resources", "but returned a list"),
        ("return {resources = resources}", "each item of resources must be {resource = "),
        ("return {resources = {a = {resource = resources[1]}}}", "must be a list, not a map"),
    ],
)
def test_failure_or_a_result_of_the_wrong_shape_fails_the_run(body, words):
    with pytest.raises(CleanerError, match=words):
        chosen(body)


def test_object_that_could_not_be_judged_fails_the_run():
    selectors = {"kind": "ConfigMap"}, {"kind": "Pod", "evaluate": function("error('no')")}
    with pytest.raises(CleanerError, match="needs every object judged"):
        scan_objects(cleaner_manifest(*selectors, aggregated=UNMOUNTED), [*config_maps("a"), manifest("Pod", "p")])


def test_script_works_the_same_over_very_many_objects():
    objects = [manifest("ConfigMap", f"c{n}", data={"x": f"{n}{'x' * 2000}"}) for n in range(MANY_OBJECTS + 1)]
    body = "return {resources = {{resource = resources[table.getn(resources)], message = _VERSION .. unpack({1})}}}"
    entries = scan_objects(cleaner_manifest(aggregated=function(body)), objects)
    assert {name: entry.message for name, entry in entries.items()} == {f"c{MANY_OBJECTS}": "Lua 5.11"}
