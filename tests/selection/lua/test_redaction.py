"""Tests that a script's output never shows a Secret's values."""

import base64
import json

import pytest

from cleaner.api.errors import CleanerError
from cleaner.api.names import LAST_APPLIED
from tests.support.build import cleaner_manifest, cli, manifest, scan_objects
from tests.support.lua import config_maps, failure, function, said, transformed

PLAIN = "hunter2-Swordfish"
ENCODED = base64.b64encode(PLAIN.encode()).decode()
SECRET = manifest(
    "Secret",
    "db-login",
    namespace="shop",
    annotations={LAST_APPLIED: json.dumps({"stringData": {"password": PLAIN}}), "owner": "payments"},
    data={"password": ENCODED},
    stringData={"pin": "482913", "short": "x7"},
    metadata={"resourceVersion": "1"},  # Without one, stringData is moved into data.
)


@pytest.mark.parametrize(
    "expression",
    [
        "obj.data.password",
        "obj.data.password:sub(1, 12)",
        "obj.data.password:sub(1, -2):reverse()",
        f"obj.metadata.annotations['{LAST_APPLIED}']",
        f"obj.metadata.annotations['{LAST_APPLIED}']:match('hun.*fish')",
        f"obj.metadata.annotations['{LAST_APPLIED}']:match('Sw%a+'):upper()",
        "obj.stringData.pin",
        "obj.stringData.short",
    ],
)
def test_value_is_redacted_however_the_script_spells_it(expression):
    assert said(f"'it is ' .. {expression}", [SECRET]) == "it is <redacted>"


def test_what_is_no_secret_stays_readable():
    expression = (
        "('%s/%s of %s: no use of %s for %dd, since %s'):format(obj.metadata.namespace, obj.metadata.name, "
        "obj.metadata.annotations.owner, next(obj.data), 30, os.date('%A %FT%TZ'))"
    )
    expected = "shop/db-login of payments: no use of password for 30d, since Tuesday 2027-03-02T03:00:00Z"
    assert said(expression, [SECRET]) == expected
    assert "line 2: attempt to index field 'spec' (a nil value)" in failure("return obj.spec.x", [SECRET])


def test_errors_and_messages_of_a_transform_are_redacted():
    assert transformed("error(obj.data.password)", SECRET)[0][2] == "transform: line 2: <redacted>"
    ((resource, message, _),) = transformed("return {resource = obj, message = obj.data.password}", SECRET)
    assert (resource, message) == (SECRET, "<redacted>")


def test_aggregated_script_cannot_quote_a_secret_on_another_object():
    def run(body):
        cleaner = cleaner_manifest({"kind": "Secret"}, {"kind": "ConfigMap"}, aggregated=function(body))
        return scan_objects(cleaner, [SECRET, *config_maps("a")])

    entries = run("return {resources = {{resource = resources[2], message = resources[1].data.password}}}")
    assert entries["a"].message == "<redacted>"
    for body in (
        "error(resources[1].data.password)",
        "resources[2].metadata.name = resources[1].data.password return {resources = {{resource = resources[2]}}}",
    ):
        with pytest.raises(CleanerError, match="<redacted>") as raised:
            run(body)
        assert ENCODED not in str(raised.value)


def test_nothing_that_a_command_writes_holds_a_value(tmp_path):
    script = function("print('value', obj.data.password) error(obj.data.password)")
    (tmp_path / "c.json").write_text(json.dumps(cleaner_manifest({"kind": "Secret", "evaluate": script})))
    (tmp_path / "o.json").write_text(json.dumps(SECRET))
    done = cli("scan", "-f", tmp_path / "c.json", "--objects", tmp_path / "o.json", "-o", "json", "--verbose")
    assert "value <redacted>" in done.stderr
    assert "line 2: <redacted>" in done.stdout
    assert ENCODED not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("value", "cut"),
    [
        ("9f3a71c04be2d85a6c19e0f47b23d8a1", ":sub(1, 26)"),
        ("9f3a71c04be2d85a6c19e0f47b23d8a1", ":sub(3, 6):upper()"),
        ("9f3a71c04be2d85a6c19e0f47b23d8a1", ":reverse()"),
        ("4111111111111234", ":sub(-5)"),
        ("a!b@9#c$2%x^7&y", ":sub(2, 9)"),
        ("the first of many steps", ":sub(3, 15)"),
        ("-".join(map(str, range(1000, 1200))), ":sub(300, 320)"),
    ],
)
def test_piece_of_a_value_that_has_no_telling_word_is_redacted(value, cut):
    secret = SECRET | {"stringData": {"key": value}}
    assert said(f"'is: ' .. obj.stringData.key{cut}", [secret]) == "is: <redacted>"


def test_value_in_another_tools_copy_is_redacted_although_the_secret_has_changed_since():
    copy = json.dumps({"data": {"password": base64.b64encode(b"EarlierPassword").decode()}})
    secret = manifest("Secret", "db", namespace="shop", annotations={"kapp.k14s.io/original": copy})
    assert said("obj.metadata.annotations['kapp.k14s.io/original']:sub(24, 34)", [secret]) == "<redacted>"


def test_durations_and_public_hashes_stay_readable():
    secret = SECRET | {"metadata": SECRET["metadata"] | {"labels": {"hash": "7c9d5f6b84"}}}
    assert said("(1 + 1) .. 'd3h' .. 20 .. 'm ' .. obj.metadata.labels.hash", [secret]) == "2d3h20m 7c9d5f6b84"
