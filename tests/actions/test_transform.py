"""Tests Transform by patch and by Lua, where an update is enough."""

import json

import pytest

from cleaner.api.errors import InvalidCleaner
from cleaner.api.names import IGNORE, KEEP, LAST_APPLIED
from cleaner.validation import load_cleaner
from tests.support.build import by_name, cleaner_manifest, cli, manifest, scan_objects, states
from tests.support.proxy import Proxy, before
from tests.support.world import MINE

SET = '{"data": {"mode": "off"}}'
LUA = 'function transform() obj.data.mode = "off"; return {resource = obj, message = "switched off"} end'
SETTINGS = manifest("ConfigMap", "settings", namespace="a", data={"mode": "on", "other": "1"})


def scanned(patch, obj=SETTINGS):
    cleaner = cleaner_manifest({"kind": obj["kind"]}, action="Transform", patch=patch)
    return scan_objects(cleaner, [obj])[obj["metadata"]["name"]]


@pytest.mark.parametrize("how", [{"patch": SET}, {"transform": LUA}])
def test_object_near_one_mib_is_changed_once_under_its_own_manager(world, how):
    obj = world.config_map("settings", data={"mode": "on", "bulk": "é" * 500_000})
    world.cleaner(action="Transform", **how)
    assert states(world.run().report) == {"settings": "Transformed"}
    live = world.get(obj)
    assert live["data"] == obj["data"] | {"mode": "off"}
    owned = {entry["manager"]: entry["fieldsV1"] for entry in live["metadata"]["managedFields"]}
    assert owned["cleaner-transform"] == {"f:data": {"f:mode": {}}}
    with Proxy(world.plane, world.folder) as proxy:
        assert states(world.run(cluster=proxy.cluster).report) == {"settings": "Eligible"}
        assert proxy.seen("(PUT|PATCH) .*/configmaps") == []


def test_conditions_and_ignore_hold_a_transform_but_keep_does_not(world):
    world.config_map("kept", annotations={KEEP: "true"})
    world.config_map("ignored", annotations={IGNORE: "true"})
    world.cleaner(action="Transform", patch=SET, resourceDeleteConditions={"occurrences": 1})
    assert states(world.run().report) == {"kept": "Pending", "ignored": "Kept"}
    assert states(world.run().report) == {"kept": "Transformed", "ignored": "Kept"}


def test_edit_between_reading_and_writing_is_not_overwritten(world):
    busy, leaving = world.config_map("busy"), world.config_map("leaving")
    world.cleaner(action="Transform", patch=SET)
    with Proxy(world.plane, world.folder) as proxy:
        proxy.on("PUT .*/busy", before(lambda: world.patch(busy, {"data": {"theirs": "1"}})))
        proxy.on("PUT .*/leaving", before(lambda: world.patch(leaving, {"metadata": {"labels": None}})))
        assert states(world.run(cluster=proxy.cluster).report) == {"busy": "Transformed", "leaving": "Pending"}
    assert world.get(busy)["data"] == {"theirs": "1", "mode": "off"}
    assert "data" not in world.get(leaving)


def test_change_that_the_server_drops_is_not_called_transformed(world):
    world.config_map("settings")
    world.cleaner(action="Transform", patch='{"spec": {"replicas": 0}}')
    assert states(world.run().report) == {"settings": "Eligible"}


def test_refusal_never_quotes_a_secret(world):
    world.create(manifest("Secret", "key", labels=MINE, stringData={"password": "hunter2"}))
    script = "function transform() obj.metadata.labels.copy = obj.data.password; return {resource = obj} end"
    world.cleaner(world.selector("Secret"), action="Transform", transform=script)
    entry = by_name(world.run().report)["key"]
    assert entry.state == "Failed"
    assert "metadata.labels" in entry.reason
    assert "aHVudGVyMg" not in entry.reason


@pytest.mark.parametrize(
    ("patch", "data"),
    [
        ('{"data": {"other": null}, "metadata": {"labels": {"absent": null}}}', {"mode": "on"}),
        ("data:\n  mode: 'off'", {"mode": "off", "other": "1"}),
        ('[{"op": "move", "from": "/data/other", "path": "/data/new"}]', {"mode": "on", "new": "1"}),
    ],
)
def test_patch_is_a_merge_patch_or_a_json_patch_in_json_or_yaml(patch, data):
    assert scanned(patch).transformed == SETTINGS | {"data": data}


@pytest.mark.parametrize(
    "patch",
    [
        '{"metadata": {"name": "other"}}',
        '{"metadata": {"namespace": "other"}}',
        '{"metadata": {"uid": "other"}}',
        '{"kind": "Secret"}',
        '{"apiVersion": "v2"}',
        '{"metadata": null}',
        '{"metadata": {"annotations": "text"}}',
        '[{"op": "remove", "path": "/data/absent"}]',
        '[{"op": "test", "path": "/data/mode", "value": "off"}]',
        '[{"op": "replace", "path": "", "value": 1}]',
        '[{"op": "copy", "from": "/data/mode/0/x", "path": "/data/mode/y"}]',
    ],
)
def test_object_is_left_alone_if_the_patch_does_not_fit_or_changes_its_identity(patch):
    entry = scanned(patch)
    assert (entry.state, entry.transformed) == ("Unknown", None)


@pytest.mark.parametrize(
    "patch",
    [
        "{}",
        "text",
        "{",
        "[1]",
        "a: 1\n---\nb: 2",
        '[{"op": "explode", "path": "/a"}]',
        '[{"op": "add", "path": "/a"}]',
        '[{"op": "add", "path": "a", "value": 1}]',
        '[{"op": "move", "path": "/a", "from": 1}]',
        "data: {a: .nan}",
        "data: {a: 99999999999999999999999}",
        "data: !!set {a}",
    ],
)
def test_what_is_no_patch_is_refused(patch):
    with pytest.raises(InvalidCleaner, match=r"spec\.patch"):
        load_cleaner(cleaner_manifest(action="Transform", patch=patch))


def test_json_patch_that_multiplies_the_object_is_stopped():
    steps = [{"op": "copy", "from": "/data", "path": f"/data/{number}"} for number in range(40)]
    assert "larger than" in scanned(json.dumps(steps), SETTINGS | {"data": {"a": "x" * 10_000}}).reason


def test_scan_shows_no_value_of_a_secret():
    secret = manifest("Secret", "key", namespace="a", annotations={LAST_APPLIED: "c2VjcmV0"}, data={"a": "c2VjcmV0"})
    for patch in ('{"stringData": {"b": "c2VjcmV0"}}', '[{"op": "test", "path": "/data/a", "value": "x"}]'):
        assert "c2VjcmV0" not in repr(scanned(patch, secret))


@pytest.mark.parametrize(
    "patch",
    [
        '{"metadata": {"labels": {"a": "b"}}}',
        '{"data": 5}',
        '{"stringData": [{"a": "hunter2"}]}',
        '{"metadata": {"labels": {"hunter2": "is hunter2"}}}',
        '[{"op": "move", "from": "/data", "path": "/Data"}]',
        '[{"op": "copy", "from": "/data/pw", "path": "/stringData"}]',
    ],
)
def test_scan_shows_no_value_that_is_repeated_elsewhere_in_a_secret(patch):
    annotations = {"kapp.k14s.io/original": '{"data":{"pw":"aHVudGVyMg=="}}', "url": "db://u:hunter2@h", "note": "kept"}
    shown = repr(
        scanned(patch, manifest("Secret", "key", annotations=annotations, data={"pw": "aHVudGVyMg=="})).transformed
    )
    assert ("aHVudGVyMg" in shown, "hunter2" in shown, "kept" in shown) == (False, False, True)


def test_scan_shows_no_earlier_value_that_a_tools_copy_holds():
    annotations = {"kapp.k14s.io/original": '{"data":{"pw":"b2xkZXI="}}'}
    secret = manifest("Secret", "key", annotations=annotations, data={"pw": "bmV3ZXI="})
    assert "b2xkZXI" not in repr(scanned('{"type": "Opaque"}', secret).transformed)


def test_short_or_common_values_leave_the_rest_of_a_secret_readable():
    values = {"a": "e", "b": "v1", "c": "Secret", "d": "shop"}
    secret = manifest("Secret", "shop-key", namespace="shop", labels={"tier": "web"}, stringData=values)
    shown = scanned('{"type": "Opaque"}', secret).transformed
    del secret["stringData"]
    assert shown == secret | {"type": "Opaque", "data": dict.fromkeys(values, "<redacted>")}


def test_scan_prints_the_difference(tmp_path):
    (tmp_path / "objects.json").write_text(json.dumps(SETTINGS))
    cleaner = json.dumps(cleaner_manifest(action="Scan", patch='{"data": {"mode": "idle"}}'))
    lines = cli("scan", "-f", "-", "--objects", tmp_path / "objects.json", stdin=cleaner).stdout.splitlines()
    assert [line for line in lines if line.startswith(("- ", "+ "))] == ["-  mode: 'on'", "+  mode: idle"]
