"""What scripts and patches return counts toward the limits on memory."""

import json

import pytest

from cleaner.policy.namespace_limits import NamespaceLimits
from cleaner.run.restrictions import Restrictions
from cleaner.selection.holding import VARIABLE
from tests.support.build import cleaner_manifest
from tests.support.namespaced import MINE


def growing(size):
    script = f'function transform() obj.data = {{a = string.rep("x", {size})}} return {{resource = obj}} end'
    return {"action": "Transform", "transform": script}


def choosing(times):
    item = '{resource = resources[i % #resources + 1], message = string.rep("x", 900)}'
    body = f"local all = {{}} for i = 1, {times} do all[i] = {item} end return {{resources = all}}"
    return {"aggregated": f"function evaluate() {body} end"}


def test_results_messages_and_errors_count_toward_a_teams_memory(team):
    team.janitor()
    for name in "abcde":
        team.config_map(name)
    restrictions = Restrictions(namespaces=NamespaceLimits(max_memory=4096))
    said = 'function evaluate() return {matching = true, message = string.rep("x", 900)} end'
    cases = {
        "script": ([], growing(900)),
        "patch": ([], {"action": "Transform", "patch": json.dumps({"data": {"a": "x" * 900}})}),
        "message": ([MINE | {"evaluate": said}], {}),
        "error": ([MINE | {"evaluate": 'function evaluate() error(string.rep("x", 900)) end'}], {}),
        "choice": ([], choosing(3)),
        "repeats": ([], choosing(1000)),
        "selectors": ([MINE] * 10, {}),
    }
    for name, (selectors, spec) in cases.items():
        team.cleaner(*selectors, name=name, **spec)
        assert "--namespace-max-memory" in str(team.run(name, restrictions=restrictions).error), name
    team.cleaner(name="small", **growing(10))
    assert team.run("small", restrictions=restrictions).error is None


@pytest.mark.parametrize("of_team", [True, False])
def test_a_forecast_stops_reading_results_that_are_too_large(team, monkeypatch, of_team):
    team.janitor()
    team.config_map("a"), team.config_map("b")
    if of_team:
        team.cleaner(schedule="@daily", **growing(4_500_000))
    else:
        monkeypatch.setenv(VARIABLE, "1")
        written = cleaner_manifest(team.selector(), name=team.name, schedule="@daily", **growing(600_000))
        team.callback(team.remove, team.create(written))
    _, printed = team.command("forecast", "-n", team.name, "tidy" if of_team else team.name)
    assert ("more than 8Mi" if of_team else "more than 1 MiB") in printed
    assert "will be transformed" not in printed
