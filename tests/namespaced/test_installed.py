"""Installs the chart, and lets two teams work with the built-in roles alone."""

from cleaner.api.catalog import NAMESPACE, NAMESPACED_CLEANER, NAMESPACED_REPORT
from cleaner.api.documents import to_yaml
from cleaner.api.names import RUN_NOW
from cleaner.kube.errors import ApiError
from cleaner.kube.source import objects
from cleaner.sandbox.processes import wait_for
from tests.support.build import cleaner_manifest, manifest
from tests.support.installing import CHART, helm, install, rendered, start_pod
from tests.support.namespaced import allowed, namespaced_manifest, rule
from tests.support.pages import confirm, link, replica, text


def reason(team, name):
    return next((one["reason"] for one in team.status(name).get("conditions", ())), None)


def test_it_is_off_by_default_and_never_widens_a_lower_tier():
    written = to_yaml(one for one in rendered() if one["kind"] != "CustomResourceDefinition")
    assert not any(word in written for word in ("--namespaced-cleaners", "team-edit"))
    values = {"namespacedCleaners": {"enabled": True}, "rbac": {"tier": "read-only"}}
    assert "rbac.impersonate" in helm("template", CHART, values=values, check=False).stderr


def test_a_team_writes_scans_approves_runs_and_restores_with_the_edit_role(team, other):
    limits = {"maxCleaners": 1, "minInterval": "1h", "maxMatches": 2_000_000}
    values = {
        "namespacedCleaners": {"enabled": True, "limits": limits},
        "admission": {"requireRightToImpersonate": True},
    }
    home = install(team, values)
    endpoints = start_pod(team, home)
    team.bind("edit"), other.bind("edit")
    member, viewer = team.bind("edit", "member"), team.bind("view", "viewer")
    editor, old, here = team.cluster.as_account(**member), team.config_map("old"), ("-n", team.name)
    written = namespaced_manifest(namespace=team.name, action="Scan", rollback={})
    (team.folder / "tidy.yaml").write_text(to_yaml([namespaced_manifest(schedule="@daily")]))
    wait_for(lambda: allowed(lambda: editor.create(NAMESPACED_CLEANER, written)), "the aggregated role")
    team.callback(team.remove, written)

    assert not allowed(lambda: editor.patch(NAMESPACED_CLEANER, *team.key, {"status": {}}, subresource="status"))
    assert not allowed(lambda: editor.create(NAMESPACED_REPORT, written | {"kind": "NamespacedReport", "spec": {}}))
    assert not allowed(lambda: team.cluster.as_account(**viewer).patch(NAMESPACED_CLEANER, *team.key, {}))
    author = team.account(rule("namespacedcleaners", "create", NAMESPACED_CLEANER.group), name="author")
    borrowing = namespaced_manifest(name="borrowing", namespace=team.name)

    def refusal():
        try:
            team.cluster.as_account(**author).create(NAMESPACED_CLEANER, borrowing, dry_run=True)
        except ApiError as error:
            return str(error)
        return ""

    wait_for(lambda: "that you may impersonate" in refusal(), "the admission policy")
    assert "Eligible" in team.command("scan", *here, "tidy", account=member)[1]
    assert "may not impersonate" in team.command("scan", *here, "tidy", account=viewer)[1]
    assert "1 object would go" in team.command("diff", *here, "-f", team.folder / "tidy.yaml", account=member)[1]
    assert "1 eligible" in team.command("run", *here, "tidy", account=member)[1]
    assert team.command("approve", *here, "tidy", "--yes", account=member)[0] == 0

    team.annotate(written, {RUN_NOW: "again"})
    wait_for(lambda: team.status().get("runNowAfter"), "the second request to be put off")
    assert team.exists(old)
    assert team.run().report.spec.summary.deleted == 1
    assert team.command("restore", *here, "tidy", account=member)[0] == 0
    assert team.get(old)
    assert "ask an admin" in team.command("history", *here, account=member)[1]
    assert f"{team.name}/tidy" in team.command("history", *here, "--cleaner", "tidy")[1]
    assert endpoints.value("runs_total", cleaner_instance=f"{team.name}/tidy", cleaner_namespace=team.name) == 1
    assert home not in team.visible()

    first = other.cleaner(name="a")
    other.cleaner(name="b")
    wait_for(lambda: (reason(other, "a"), reason(other, "b")) == ("Scheduled", "TooManyCleaners"), "the cap")
    other.remove(first)
    wait_for(lambda: reason(other, "b") == "Scheduled", "the next oldest")

    team.remove(written)
    wait_for(lambda: not list(objects(team.cluster, NAMESPACED_REPORT, team.name)), "its Report and backups to go")


def test_an_admins_answers_count_a_teams_cleaner_and_a_broken_one_spoils_none(team, other):
    team.janitor()
    team.config_map("old")
    team.cleaner(schedule="@daily")
    other.cleaner(schedule="@daily")  # It has no ServiceAccount.
    name, here = f"{team.name}/tidy", ("-n", team.name)

    assert f"will be deleted by Cleaner {name}" in team.command("explain", "configmap/old", *here)[1]
    status, printed = team.command("forecast", *here)
    assert (status, name in printed) == (0, True)
    assert name in team.command("forecast", *here, "tidy")[1]

    team.create(cleaner_manifest(team.selector(), name="tidy", action="Scan"))
    for command in ("scan", "forecast", "restore"):
        assert f"write cluster.tidy for the first, or {name}" in team.command(command, *here, "tidy")[1]
    assert team.command("scan", *here, "cluster.tidy")[1].startswith("tidy (Scan")
    assert team.command("scan", name)[1].startswith(f"{name} (Delete")


def test_the_dashboard_shows_them_to_those_who_may_read_them(team):
    team.janitor()
    team.config_map("old")
    team.cleaner(action="Scan")
    team.run()
    client, name = replica(team.cluster), f"{team.name}/tidy"
    page = client.get(link(client.get("/"), name))
    assert "old" in text(page)
    assert "Approved" in text(confirm(client, link(page, "[^<]*[Aa]pprove")))
    assert team.get(namespaced_manifest(namespace=team.name))["spec"]["action"] == "Delete"

    rules = {"apiGroups": ["apps.projectsveltos.io"], "resources": ["cleaners", "reports"], "verbs": ["get", "list"]}
    account = team.account(rules, name="reader", cluster_wide=True)
    limited = replica(team.cluster.as_account(**account))
    overview = wait_for(lambda: (page := limited.get("/")).status_code == 200 and text(page), "the binding")
    assert name not in overview
    assert "NamespacedCleaners may not be listed" in overview
    assert (
        "NamespacedCleaners are left out"
        in team.command("explain", "configmap/old", "-n", team.name, account=account)[1]
    )


def test_a_namespace_goes_with_its_cleaner_and_its_report(team):
    team.janitor()
    team.cleaner()
    team.run()
    selector = {"kind": "Namespace", "fieldSelector": f"metadata.name={team.name}"}
    team.create(cleaner_manifest(selector, name=team.name, allowProtectedKinds=["Namespace"]))
    assert super(type(team), team).run().report.spec.summary.deleted == 1
    assert not team.exists(team.cluster.get(NAMESPACE, None, team.name) or manifest("Namespace", team.name))
