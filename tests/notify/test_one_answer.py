"""Tests that the commands and the dashboard give the date of the Report, and say when it rests on a warning."""

import json

from typer.testing import CliRunner

from cleaner.api.documents import to_yaml
from cleaner.api.names import API_VERSION
from cleaner.api.times import format_time, utc_now
from cleaner.cli.app import build_app
from cleaner.sandbox.processes import wait_for
from cleaner.scan import scan
from cleaner.validation import load_cleaner
from cleaner.web import forecasts
from tests.notify.teams import DAY, HOUR
from tests.support.build import NOW, by_name, cleaner_manifest, manifest
from tests.support.pages import replica, text


def command(*arguments):
    return CliRunner().invoke(build_app(arguments[0]), list(map(str, arguments)), catch_exceptions=False)


def test_all_give_the_reports_date_and_what_it_rests_on(world, teams, monkeypatch):
    def ask(*arguments):
        return json.loads(command(*arguments, "-o", "json", "--kubeconfig", world.plane.kubeconfig).stdout)

    monkeypatch.setattr(forecasts, "WAITED_FOR", 20)
    for owner in "ab":
        world.config_map(owner, {"team": owner})
        teams.channel(owner, works=owner == "a")
    teams.cleaner(schedule=f"0 {(utc_now() + 12 * HOUR).hour} * * *")
    entries = by_name(world.run().report)
    dates = {name: (format_time(one.delete_after), one.assumes) for name, one in entries.items()}
    assert (dates["a"][1], dates["b"][1]) == (None, "a warning reaches its owner b (the last one did not)")

    items = ask("forecast", world.name)["items"]
    assert {one["resource"]["name"]: (one["at"], one.get("assumes")) for one in items} == dates
    (scanned,) = (one for one in ask("scan", world.name)["spec"]["resourceInfo"] if one["owner"] == "a")
    assert (scanned["deleteAfter"], scanned.get("assumes")) == dates["a"]
    for name, (date, assumes) in dates.items():
        answer = ask("explain", f"configmap/{name}", "-n", world.name)
        assert (answer["deleteAfter"], answer["answer"].endswith(f", if {assumes}.")) == (date, bool(assumes))
    assert f"The date holds if {dates['b'][1]}" in text(replica(world.cluster).get(f"/cleaners/{world.name}"))

    spec = teams.manifest["spec"] | {"resourceDeleteConditions": {"notifiedFor": "1h"}}
    (path := world.folder / "sooner.yaml").write_text(
        to_yaml([manifest("Cleaner", world.name, API_VERSION, spec=spec)])
    )
    (sooner,) = (one for one in ask("diff", "-f", path)["items"] if one["resource"]["name"] == "a")
    assert (sooner["before"], sooner["assumes"]) == (dates["a"][0], "a warning reaches its owner a")
    world.patch(teams.manifest, {"spec": spec})
    assert sooner["after"] == ask("explain", "configmap/a", "-n", world.name)["deleteAfter"]


def test_a_cleaner_test_takes_the_warning_to_be_delivered(tmp_path):
    slack = {"name": "a", "type": "Slack", "notificationRef": {"namespace": "ops", "name": "slack"}}
    spec = {"schedule": "0 3 * * *", "resourceDeleteConditions": {"notifiedFor": "47h"}, "notifications": [slack]}
    (tmp_path / "cleaner.yaml").write_text(to_yaml([cleaner_manifest(**spec)]))
    case = {
        "apiVersion": API_VERSION,
        "kind": "CleanerTest",
        "cleaners": ["cleaner.yaml"],
        "now": format_time(NOW - HOUR),
    }
    case["objects"] = [manifest("ConfigMap", "old", namespace="shop")]
    case["expect"] = [{"object": "configmap/old", "namespace": "shop", "goesAt": format_time(NOW + 2 * DAY)}]
    (tmp_path / "a.test.yaml").write_text(to_yaml([case]))
    result = command("test", tmp_path / "a.test.yaml")
    assert result.exit_code == 0, result.output


def test_an_object_whose_namespace_cannot_be_read_is_kept_and_keeps_its_owner(world, teams):
    world.patch(manifest("Namespace", world.name), {"metadata": {"labels": {"team": "a"}}})
    world.config_map("old")
    teams.cleaner()
    teams.run()
    account = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]})
    client = world.cluster.as_account(account["namespace"], account["name"])
    wait_for(
        lambda: (
            world.plane.kubectl(
                "auth",
                "can-i",
                "list",
                "configmaps",
                "-n",
                world.name,
                "--as",
                f"system:serviceaccount:{world.name}:team",
                check=False,
            ).returncode
            == 0
        )
    )
    scanned = scan(load_cleaner(teams.manifest), client, teams.at(3), previous=world.report(), dated=False)
    assert [(one.code, one.owner, one.notified_at) for one in scanned.report.entries] == [("Unchecked", "a", None)]
