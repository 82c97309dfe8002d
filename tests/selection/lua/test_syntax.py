"""Tests that scripts are checked without being run."""

import json

import pytest

from cleaner.selection.lua import compile_error
from tests.support.build import cleaner_manifest, cli
from tests.support.lua import function


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (function("local x = 1\nif x then"), "line 4: 'end' expected"),
        (function("return 7 // 2"), "line 2: unexpected symbol"),
        (function("goto there\n::here::"), "no visible label 'there'"),
        ("function evaluated() end", "defines no global function evaluate"),
        ("local function evaluate() end", "defines no global function evaluate"),
        ("\x1bLuaQ", "is compiled Lua"),
        ("x = " + "(" * 5000, "too many syntax levels"),
        (function("--" + "x" * 300_000), "longer than 256 KiB"),
    ],
    ids=lambda value: value[:30],
)
def test_mistake_is_named(script, words):
    assert words in compile_error(script, "evaluate")


@pytest.mark.parametrize("script", ["evaluate = function() end", "while true do end function evaluate () end"])
def test_script_is_compiled_and_never_run(script):
    assert compile_error(script, "evaluate") is None


def test_validate_compiles_all_three_scripts(tmp_path):
    broken = function("x = = 1")
    selector = {"kind": "Pod", "evaluate": broken}
    cleaner = cleaner_manifest(selector, aggregated=broken, action="Transform", transform=broken)
    (tmp_path / "cleaner.json").write_text(json.dumps(cleaner))
    done = cli("validate", "-f", tmp_path / "cleaner.json")
    assert done.returncode == 2
    for field in ("evaluate", "aggregatedSelection", "transform"):
        assert f".{field}: line 2: unexpected symbol" in done.stdout + done.stderr
