"""No expression takes more than its budget on one object, however it multiplies its values."""

import pytest

from cleaner.selection import expression_budget
from cleaner.selection.expression import Expression, TooCostly
from tests.support.build import NOW, cleaner_manifest, manifest, scan_objects

DOUBLED = "@" + " | [@,@]" * 32
OBJ = manifest("ConfigMap", "a", namespace="shop", data={"long": "x" * 100_000})


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(expression_budget, "MOST_STEPS", 20_000)


@pytest.mark.parametrize(
    "text",
    [
        DOUBLED,
        "@" + " | {a: @, b: @}" * 32,
        f"{DOUBLED} | to_string(@) == 'a'",
        f"({DOUBLED}) == ({DOUBLED})",
        f"contains([{DOUBLED}], {DOUBLED})",
        f"{DOUBLED} | length(@{'[]' * 32}) > `0`",
        f"{DOUBLED} | length(@{'[*]' * 32}) > `0`",
        "[@]" + " | [@,@][]" * 32 + " | length(@) > `0`",
        "kind" + " | join('', [@,@])" * 40 + " | length(@) > `0`",
        "kind" + " | to_string([@])" * 40 + " | length(@) > `0`",
        f"length(join(data.long, [kind]{' | [@,@][]' * 10})) > `0`",
        f"{DOUBLED} | " + "map(&" * 30 + "@" + ", @)" * 30 + " | length(@) > `0`",
        "[data.long]" + " | [@,@][]" * 10 + " | length(sort_by(@, &@)) > `0`",
    ],
    ids=range(13),
)
def test_whatever_multiplies_a_value_is_stopped(small_budget, text):
    with pytest.raises(TooCostly):
        Expression(text, NOW)(OBJ)


def test_large_objects_fit_the_budget():
    obj = {"data": {"text": "x" * 2**20}, "items": [{"name": f"n{number}", "tags": [1]} for number in range(20_000)]}
    text = "!contains(to_string(@), 'y') && length(items[?name != 'n1'].tags[]) == `19999` && items == items"
    assert Expression(text, NOW)(obj) is True


def test_a_costly_where_gives_up_on_one_namespace(small_budget):
    objects = [manifest("ConfigMap", f"c{number}", namespace="shop", data={"a": "x" * 10**6}) for number in range(9)]
    objects.append(manifest("ConfigMap", "other", namespace="till", data={"a": "x"}))
    entries = scan_objects(cleaner_manifest({"kind": "ConfigMap", "where": "contains(data.a, 'x')"}), objects)
    assert entries.pop("other").state == "Eligible"
    assert {entry.state for entry in entries.values()} == {"Unknown"}
    assert "limit of 1,000,000 steps" in entries["c0"].reason and "gave up on namespace shop" in entries["c8"].reason
