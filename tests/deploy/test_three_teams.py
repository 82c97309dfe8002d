"""The story of docs/teams.md, with the chart's operator on its own schedule and the built-in roles."""

import re
import shlex

import pytest
import yaml

from cleaner.api.times import parse_time
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from tests.notify.servers import Service
from tests.support.build import by_name, manifest
from tests.support.installing import ROOT, install, start_pod
from tests.support.teams import Person
from tests.support.world import RBAC, World

PREVIEWS = {"shop": "pr-1", "search": "pr-2", "payments": "pr-3"}


@pytest.fixture
def world(tmp_path):
    with ControlPlane() as plane, World(plane, tmp_path) as world:
        yield world


def person(world, namespace, role):
    account = {"namespace": namespace, "name": f"{role}-{namespace}"}
    world.create(manifest("ServiceAccount", account["name"], namespace=namespace))
    reference = {"apiGroup": RBAC.partition("/")[0], "kind": "ClusterRole", "name": role}
    subjects = [{"kind": "ServiceAccount"} | account]
    world.create(manifest("RoleBinding", role, RBAC, namespace=namespace, subjects=subjects, roleRef=reference))
    return Person(world.kubeconfig_of(account))


def the_guides_cleaner():
    """With seconds in place of days, and a Webhook in place of Slack."""
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/teams.md").read_text(), re.DOTALL)
    (cleaner,) = (yaml.safe_load(block) for block in blocks if "kind: Cleaner" in block)
    cleaner["spec"] |= {"schedule": "@every 3s", "resourceDeleteConditions": {"notifiedFor": "6s"}}
    cleaner["spec"]["notifications"][0]["type"] = "Webhook"
    return cleaner


def test_of_three_teams_only_the_one_that_was_warned_and_did_not_postpone_loses_its_namespace(world):
    service, broken = (world.enter_context(Service()) for _ in range(2))
    broken.usual = (404, "", {})
    start_pod(world, install(world, {"clusterName": "staging"}))
    world.create(manifest("Namespace", "ops"))
    spaces = {}
    for team, name in PREVIEWS.items():
        spaces[team] = world.create(manifest("Namespace", name, labels={"purpose": "preview", "team": team}))
        url = f"{(broken if team == 'shop' else service).url}/{team}"
        world.create(manifest("Secret", f"slack-{team}", namespace="ops", stringData={"WEBHOOK_URL": url}))
    world.create(manifest("Secret", "slack", namespace="ops", stringData={"WEBHOOK_URL": f"{service.url}/ops"}))
    search, payments = person(world, "pr-2", "edit"), person(world, "pr-3", "view")

    def heard(team):
        return [one.json for one in (*service.requests, *broken.requests) if one.path == f"/{team}"]

    world.create(the_guides_cleaner())
    wait_for(lambda: heard("search") and heard("payments"), "the warnings")

    command = re.search(r"cleaner keep .*--for \w+", heard("search")[0]["text"])[0]
    assert search.cli(*shlex.split(command)[1:]).status == 0
    (told,) = map(parse_time, re.findall(r"pr-3.* at (\S+Z)", heard("payments")[0]["text"]))
    assert "staging" in heard("payments")[0]["text"]
    wait_for(lambda: payments.cli("report", "-n", "pr-3", "previews").status == 0, "the copy")
    (seen,) = payments.cli("report", "-n", "pr-3", "previews", "-o", "json").data["spec"]["resourceInfo"]
    assert (seen["resource"]["name"], parse_time(seen["deleteAfter"])) == ("pr-3", told)
    assert payments.cli("report", "-n", "pr-2", "previews").status != 0

    last = wait_for(lambda: next((one for one in heard("payments") if "Deleted (1)" in one["text"]), None), "pr-3")
    deleted_in = parse_time(last["runTime"])
    wait_for(lambda: world.report("previews").spec.run_time > deleted_in, "one more run")

    entries = by_name(world.report("previews"))
    assert {team for team, space in spaces.items() if world.exists(space)} == {"shop", "search"}
    assert deleted_in >= told > parse_time(heard("payments")[heard("payments").index(last) - 1]["runTime"])
    assert (entries["pr-1"].state, entries["pr-2"].state) == ("Pending", "Kept")
    assert "shop" in entries["pr-1"].reason and "404" in entries["pr-1"].reason
    for team, name in PREVIEWS.items():
        assert set(re.findall(r"\bpr-\d\b", str(heard(team)))) == {name}
