"""Tests that a `transform` script changes only what it means to."""

import json
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cleaner.kube.manifests import Manifests
from cleaner.selection.lua import transform
from cleaner.selection.rule import Reading
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest, manifest, states
from tests.support.lua import function, transformed

RETURN = "return {resource = obj}"
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.text()
VALUES = st.recursive(
    SCALARS | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.just("name"), inner),
    max_leaves=15,
)


def spec_after(change, spec):
    obj = manifest("Widget", "a", spec=spec)
    before = deepcopy(obj)
    ((resource, _, error),) = transformed(f"local spec = obj.spec {change} {RETURN}", obj)
    assert (error, obj) == (None, before)
    return resource["spec"]


def test_any_object_comes_back_as_it_went_in():
    reading = Reading(load_cleaner(cleaner_manifest()), Manifests([]), Manifests([]), NOW)

    @given(VALUES)
    def check(value):
        obj = manifest("Widget", "a", spec=value)
        ((resource, _, _),) = transform(function(RETURN, "transform"), [obj], reading)
        assert json.dumps(resource) == json.dumps(obj)

    with reading.cleanup:
        check()


@pytest.mark.parametrize(
    ("change", "before", "after"),
    [
        ("spec.n = spec.n / 2", {"n": 6}, {"n": 3}),
        ("spec.n = spec.n / 4", {"n": 6}, {"n": 1.5}),
        ("spec.a = nil", {"a": 1, "b": None}, {"b": None}),
        ("table.remove(spec.list)", {"list": [1]}, {"list": []}),
        ("spec.list[2] = nil", {"list": [1, 2, 3]}, {"list": [1, 3]}),
        ("spec.map.a = nil", {"map": {"a": 1}}, {"map": {}}),
        ("spec.list, spec.new = {}, {}", {"list": [1]}, {"list": [], "new": {}}),
        ("spec.b, spec.a = spec.a, nil", {"a": [[], {}, 2**60 + 1]}, {"b": [[], {}, 2**60 + 1]}),
        (
            "table.remove(spec, 1)",
            [{"name": "a", "x": {}, "gone": None}, {"name": "b", "x": [], "y": None}],
            [{"name": "b", "x": [], "y": None}],
        ),
    ],
)
def test_change_keeps_the_types_around_it(change, before, after):
    assert json.dumps(spec_after(change, before)) == json.dumps(after)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return", "but returned nothing"),
        ("return obj", "resource must be the changed object"),
        (f"obj.spec.replicas = 0 {RETURN}", "transform: line 2: attempt to index field 'spec'"),
        (f"obj.me = obj {RETURN}", "contains itself"),
        (f"obj.x = print {RETURN}", "has a function"),
        (f"obj.x = 0 / 0 {RETURN}", "not finite"),
        (f"obj.x = {{1, a = 2}} {RETURN}", "both a list and a map"),
        (f"local t = ('x'):rep(1000) for _ = 1, 60 do t = {{t, t}} end obj.x = t {RETURN}", "larger than 8 MiB"),
    ],
)
def test_result_that_is_no_object_is_an_error(body, words):
    ((resource, _, error),) = transformed(body, manifest("ConfigMap", "a"))
    assert resource is None
    assert words in error


def test_large_object_is_transformed_on_the_cluster(world):
    text = 'ünï "✓"\n' * 80_000
    obj = world.config_map("large", data={"text": text})
    script = function(
        "obj.data.size = tostring(#obj.data.text) return {resource = obj, message = 'sized'}", "transform"
    )
    world.cleaner(action="Transform", transform=script)
    report = world.run().report
    assert (states(report), report.entries[0].message) == ({"large": "Transformed"}, "sized")
    assert world.get(obj)["data"] == {"text": text, "size": str(len(text.encode()))}
