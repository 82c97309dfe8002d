"""Tests `evaluate` scripts and the Lua library that they can use."""

import logging

import pytest

from tests.support.build import NOW, manifest
from tests.support.lua import config_maps, failure, function, judged, said, saying

FIRST_ONLY = 'return {matching = obj.metadata.name == "a", message = "naïve ✓"}'


def test_only_objects_that_the_script_matches_are_entries():
    entries = judged(function(FIRST_ONLY), config_maps("a", "b"))
    assert {name: entry.message for name, entry in entries.items()} == {"a": "naïve ✓"}


def test_object_is_also_the_argument():
    assert judged("function evaluate(it) return {matching = it == obj and it.kind == 'ConfigMap'} end")


def test_result_keys_are_read_in_any_case():
    assert judged(function("return {Matching = true, MESSAGE = 'yes'}"))["a"].message == "yes"


@pytest.mark.parametrize("result", ["{}", "{message = 'x'}", "{matching = false, Matching = true}"])
def test_result_without_a_true_matching_is_no_match(result):
    assert not judged(function(f"return {result}"))


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("", "but returned nothing"),
        ("true", "but returned a boolean"),
        ("{true, 'message'}", "but returned a list"),
        ("{matching = 'false'}", "true or false, not a string"),
        ("{matching = 0}", "true or false, not a number"),
        ("{matching = true, message = {}}", "message must be a string"),
    ],
)
def test_result_of_the_wrong_shape_is_an_error(result, words):
    assert words in failure(f"return {result}")


def test_failure_on_one_object_names_the_line_and_spares_the_others():
    objects = [*config_maps("a"), manifest("ConfigMap", "b", data={"x": "1"})]
    entries = judged(function("local hs = {}\nhs.matching = obj.data.x == '1'\nreturn hs"), objects)
    assert (entries["a"].state, entries["b"].state) == ("Unknown", "Eligible")
    assert "evaluate: line 3: attempt to index field 'data' (a nil value)" in entries["a"].reason


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("error('mine')", "mine"),
        ("error({message = 'mine'})", "mine"),
        ("error()", "error() was called"),
        ("for _ in pairs(obj.none) do end", "bad argument #1 to 'pairs'"),
        ("os.difftime(os.time(), obj.none)", "bad argument #2 to 'difftime'"),
        ("os.time({year = obj.none, month = 1, day = 1})", "field 'year' is missing"),
        ("os.time({year = 2027, month = 1, day = 1, hour = 'noon'})", "field 'hour' is missing or not a number"),
        ("os.date('%Y', obj.none)", "bad argument #2 to 'date'"),
        ("coroutine.yield({matching = true})", "attempt to yield"),
        ("local function f() return 1 + f() end f()", "stack overflow"),
    ],
)
def test_errors_of_every_origin_name_the_scripts_line(statement, words):
    assert f"evaluate: line 2: {words}" in failure(statement)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("_VERSION .. select('#', unpack({1, 2})) .. table.getn({1})", "Lua 5.121"),
        ("6 / 2", "3"),
        ("2 ^ 53", "9007199254740992"),
        ("0.1 + 0.2", "0.30000000000000004"),
        ("table.concat({1e15, 0.5, 'x'}, ' ')", "1000000000000000 0.5 x"),
        ("string.format('%s %s %v %d%% %5.1f', nil, true, 3, 2.9, 2)", "nil true 3 2%   2.0"),
        ("tonumber('08') + tonumber('0x10') + tonumber('1.5') + tonumber('11', 2)", "28.5"),
        ("tonumber('12e345') or tonumber('inf') or tonumber('') or tonumber(nil)", "nil"),
        ("os.time()", str(int(NOW.timestamp()))),
        ("os.time({year = '2027', month = '03', day = '02', hour = '03', min = '00', sec = '09'}) - os.time()", "9"),
        ("os.time({year = 2027, month = 2, day = 30, isdst = true}) - os.time()", str(9 * 3600)),
        ("os.time(os.date('!*t')) - os.time()", "0"),
        ("os.date('%Y-%m-%dT%H:%M:%SZ')", "2027-03-02T03:00:00Z"),
        ("os.date('!%a %-d %b %l%P %Z %%', 3600)", "Thu 1 Jan 1am UTC %"),
        ("os.date('%F %T%z|%e|%G-W%V-%u', 1798761600)", "2027-01-01 00:00:00+0000| 1|2026-W53-5"),
        ("os.date()", "02 Mar 27 03:00 UTC"),
        ("os.date('*t').wday", "3"),
        ("#events .. logs .. logsPrevious .. tostring(next(metrics) or next(logsByContainer))", "0nil"),
        ("next(logsPreviousByContainer)", "nil"),
        ("('é'):sub(1, 1)", "\ufffd"),
    ],
)
def test_library_answers_as_k8s_cleaners_does_and_in_utc(expression, expected, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert said(expression) == expected


def test_pairs_goes_through_numbers_and_then_names_in_order():
    body = """local t, s = {z = 1, [20] = 1, b = 1, [3] = 1, a = 1}, ''
        for key in pairs(t) do s = s .. key .. ' ' t.b = nil end
        return {matching = true, message = s}"""
    assert judged(function(body))["a"].message == "3 20 a z "


def test_goto_works_as_in_gopher_lua():
    body = """local sum = 0
        for _, n in ipairs({unpack({1, 2, 3})}) do
          if n == 2 then goto continue end
          sum = sum + n
          ::continue::
        end
        return {matching = io == nil, message = ('%d'):format(sum + 0.5) .. os.date(' %F ') .. table.maxn({1})}"""
    assert judged(function(body))["a"].message == "4 2027-03-02 1"


def test_nulls_are_absent_and_leave_no_hole_in_a_list():
    obj = manifest("ConfigMap", "a", spec={"none": None, "list": [None, 1, None, [2]]})
    assert said("tostring(obj.spec.none) .. #obj.spec.list .. obj.spec.list[2][1]", [obj]) == "nil22"


@pytest.mark.parametrize("prefix", ["", "goto on ::on:: "])
def test_no_state_passes_from_one_object_to_the_next(prefix):
    script = (
        prefix
        + "local calls = 0\n"
        + function("""
        calls = calls + 1
        local found = seen or string.seen or table.seen or math.seen or os.seen or ("").seen or events[1] or metrics.x
        seen, string.seen, table.seen, math.seen, os.seen, events[1], metrics.x = 1, 1, 1, 1, 1, 1, 1
        local message = calls .. tostring(found)
        getmetatable("").__index, tostring = {seen = 1}, nil
        return {matching = true, message = message}""")
    )
    assert [entry.message for entry in judged(script, config_maps("a", "b")).values()] == ["1nil", "1nil"]


def test_script_can_add_methods_to_strings():
    script = "function string.twice(s) return s .. s end\n" + saying("obj.metadata.name:twice()")
    assert judged(script)["a"].message == "aa"


def test_print_goes_to_the_debug_log_only(caplog, capfd, monkeypatch):
    monkeypatch.setattr(logging.getLogger("cleaner"), "propagate", True)
    with caplog.at_level(logging.DEBUG, "cleaner"):
        judged(function("print('seen', 1, nil) return {}"))
    assert [(r.levelname, r.message) for r in caplog.records if "seen" in r.message] == [
        ("DEBUG", "Cleaner test: evaluate on ConfigMap shop/a: seen 1 nil")
    ]
    assert capfd.readouterr().out == ""


def test_verdicts_stay_with_their_objects_across_batches():
    objects = [manifest("ConfigMap", f"c{n}", data={"x": "x" * 9000}) for n in range(700)]
    entries = judged(saying("obj.metadata.name"), objects)
    assert {name: entry.message for name, entry in entries.items()} == {f"c{n}": f"c{n}" for n in range(700)}
