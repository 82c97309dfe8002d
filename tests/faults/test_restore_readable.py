"""An object is deleted only if its backup can be read back as it was."""

import json

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cleaner.api.errors import CleanerError
from cleaner.restore import restore
from cleaner.store.backup import object_file
from tests.support.build import by_name, cleaner_manifest, crd_manifest, manifest, scan_objects
from tests.support.world import MINE

ODD = [
    "<<",
    "=",
    "~",
    "null",
    "on",
    "1e3",
    "0o7",
    "1_0",
    "12:30",
    "2001-01-01",
    "",
    " a\n b\n\n",
    "a\r\n",
    "\x85\n",
    "\0",
]
ODD += ["\ufeffa", "a\u2028b\n", "\n", "\t\n", "- a", "!!x", "*a", "#", "? ", "k" * 2000, "0x_", "._", "\U0001f600\n"]
TEXT = st.sampled_from(ODD) | st.text()
NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)


def nested(levels):
    return json.loads('{"a":' * levels + "1" + "}" * levels)


@settings(max_examples=40)
@given(VALUES)
def test_any_value_is_read_back_from_its_file_as_it_was(value):
    obj = manifest("Widget", "w", spec=value)
    assert orjson.dumps(object_file.read(object_file.written(obj))) == orjson.dumps(obj)


def test_object_that_yaml_would_change_is_written_as_json(monkeypatch):
    obj = manifest("Widget", "w", spec={"on": True})
    monkeypatch.setattr(object_file, "to_yaml", lambda documents: json.dumps(obj | {"spec": {"on": 1}}) + " # YAML")
    assert json.loads(object_file.written(obj))["spec"]["on"] is True


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"data": nested(99)}, "Due"),
        ({"data": nested(100)}, "NoBackup"),
        ({"data": {"escapes": "\1" * 600_000}}, "NoBackup"),
        ({"annotations": {"a": "x" * (256 * 1024 - 1)}}, "NoBackup"),
    ],
    ids=["deepest", "deeper", "large", "annotated"],
)
def test_scan_shows_what_could_not_be_brought_back(fields, code):
    obj = manifest("ConfigMap", "odd", namespace="a", **fields)
    assert scan_objects(cleaner_manifest(action="Scan", storeResourcePath="/backups"), [obj])["odd"].code == code
    assert scan_objects(cleaner_manifest(), [obj])["odd"].code == "Due"
    if code == "Due":
        assert object_file.read(object_file.written(obj)) == obj


@pytest.fixture
def widget(world):
    crd = crd_manifest(f"{world.name}.example.com", "Widget")
    world.plane.install_crds([crd])
    world.callback(world.remove, crd)
    return lambda name, **more: world.create(manifest("Widget", name, f"{world.name}.example.com/v1", **more))


def create_deep(world, name, levels, **more):
    """Sends text, since our own client cannot write an object this deep."""
    obj = manifest("Widget", name, f"{world.name}.example.com/v1", spec=nested(levels), **more)
    path = f"/apis/{obj['apiVersion']}/namespaces/{world.name}/widgets"
    world.cluster.connection.request("POST", path, world.cluster.request_policy, body=json.dumps(obj).encode())


def test_deep_objects_and_their_owners_are_kept_and_odd_ones_come_back(world, widget):
    odd = widget("odd", labels=MINE, spec={text: [text, 1e21, 2**63 - 1, 0.5, None] for text in ODD})
    create_deep(world, "deep", 110, labels=MINE)
    create_deep(world, "deeper", 600, labels=MINE)
    create_deep(world, "dependent", 600, owners=[widget("owner", labels=MINE)])
    selector = world.selector("Widget", group=f"{world.name}.example.com")

    def codes():
        outcome = world.run()
        assert not any("internal error" in warning for warning in outcome.warnings)
        return {name: entry.code for name, entry in by_name(outcome.report).items()}

    cleaner = world.cleaner(selector, action="Scan", storeResourcePath=str(world.folder))
    assert codes() == {"odd": "Due", "owner": "Due", "deep": "NoBackup", "deeper": "RuleFailed"}
    world.patch(cleaner, {"spec": {"action": "Delete"}})
    assert codes() == {"odd": "Deleted", "deeper": "RuleFailed"} | dict.fromkeys(["deep", "owner"], "NoBackup")
    restore(world.cluster, world.key, world.now)
    assert world.get(odd)["spec"] == odd["spec"]

    world.patch(cleaner, {"spec": {"storeResourcePath": None, "rollback": {"storage": "Report"}}})
    assert codes() == {"odd": "Marker", "deep": "Deleted", "deeper": "RuleFailed", "owner": "NoBackup"}
    assert [result.code for result in restore(world.cluster, world.key, world.now)] == ["Restored"]
    assert world.get(odd | {"metadata": odd["metadata"] | {"name": "deep"}})["spec"] == nested(110)


def test_object_too_deep_for_a_file_is_refused_without_recursion():
    with pytest.raises(CleanerError, match="deeper than 100"):
        object_file.written(manifest("Widget", "w", spec=nested(900)))
