"""The dashboard's backup pages, and what it and the command say about rights before a restore starts."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cleaner.api.names import IGNORE_UNTIL
from cleaner.api.times import format_time, parse_time
from cleaner.restore import Restoration
from cleaner.sandbox.processes import wait_for
from cleaner.web.app import create_app
from cleaner.web.settings import Settings
from cleaner.web.words import moment
from tests.support.build import manifest
from tests.support.installing import EVERY_OPTION, rendered
from tests.support.pages import confirm, fields, link, listed, text
from tests.support.world import MINE, RBAC

GROUP = RBAC.partition("/")[0]


def dashboard(cluster):
    return create_app(cluster, Settings(allow_changes=True))


def restore_address(world):
    return f"/cleaners/{world.name}/restore?run={format_time(world.now)}"


def test_one_object_of_an_earlier_run_is_restored_even_after_rollback_is_removed(world):
    one, two = world.config_map("one"), world.config_map("two")
    cleaner = world.cleaner(rollback={"storage": "Report"})
    world.run()
    world.patch(cleaner, {"spec": {"rollback": None}})
    world.run()
    client = dashboard(world.cluster).test_client()

    runs = client.get(link(client.get(f"/cleaners/{world.name}"), "Backups"))
    objects = link(runs, "2 objects")
    assert listed(client.get(objects)) == ["one", "two"]
    address = link(client.get(f"{objects}&q=two"), "Restore")
    assert "for at least a week" in text(client.get(address))
    done = text(confirm(client, address))

    assert "1 of 1 object restored" in done
    until = parse_time(world.get(two)["metadata"]["annotations"][IGNORE_UNTIL])
    assert f"ignores what was restored until {moment(until)}" in done
    assert (world.get(one), bool(world.get(two))) == (None, True)
    assert "cleaner restore" in text(client.get(f"/explain?kind=cm&namespace={world.name}&name=one"))


def test_form_that_is_sent_twice_at_once_restores_once_and_both_answers_say_so(world):
    spec = {"type": "NodePort", "ports": [{"port": 80}]}
    services = [world.create(manifest("Service", f"s{n}", labels=MINE, spec=spec)) for n in range(8)]
    world.cleaner(world.selector("Service"), rollback={"storage": "Report"})
    world.run()
    app, address = dashboard(world.cluster), restore_address(world)
    form = fields(app.test_client().get(address))

    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda _: text(app.test_client().post(address, data=form)), range(2)))

    assert all("8 of 8 objects restored" in answer for answer in answers)
    assert sorted(answer.count("Restored already") for answer in answers) == [0, 8]
    assert [world.get(service)["spec"] for service in services] == [service["spec"] for service in services]


@pytest.fixture(scope="module")
def chart_rules():
    roles = (obj for obj in rendered(EVERY_OPTION) if obj["kind"] == "ClusterRole")
    return next(role["rules"] for role in roles if role["metadata"]["name"].endswith("-dashboard"))


def test_what_the_charts_rights_cannot_restore_is_said_first_and_is_what_then_fails(world, chart_rules):
    account = world.account(*chart_rules, cluster_wide=True)
    for name, verb in (("lister", "list"), ("getter", "get")):
        rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]
        world.create(manifest("Role", name, RBAC, labels=MINE, rules=rules))
        role = {"apiGroup": GROUP, "kind": "Role", "name": name}
        world.create(manifest("RoleBinding", f"{name}s", RBAC, labels=MINE, roleRef=role))
    world.cleaner(
        *(world.selector(kind, group=GROUP) for kind in ("Role", "RoleBinding")), rollback={"storage": "Report"}
    )
    world.run()
    limited = world.cluster.as_account(**account)
    client = dashboard(limited).test_client()
    page = wait_for(lambda: (found := client.get(restore_address(world))).status_code == 200 and text(found))

    assert "Restore 2 objects?" in page
    assert f"Role {world.name}/lister: it grants list on pods" in page
    assert f"RoleBinding {world.name}/listers: it grants list on pods" in page
    done = text(confirm(client, restore_address(world)))
    assert "2 of 4 objects restored The rest: 2 not restored" in done
    assert world.get(manifest("RoleBinding", "getters", RBAC, namespace=world.name))

    command = world.cli("restore", world.name, kubeconfig=world.kubeconfig_of(account))
    assert command.returncode == 1
    assert command.stderr.startswith(f"warning: Role {world.name}/lister cannot be restored: it grants list on pods")

    admin = Restoration(world.cluster, world.key, world.now)
    assert admin.obstacles() == {}
    admin.carry_out()
    assert Restoration(limited, world.key, world.now).obstacles() == {}


def test_missing_verb_is_named(world):
    world.config_map("old")
    world.cleaner(rollback={"storage": "Report"})
    world.run()
    reader = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}
    client = dashboard(world.cluster.as_account(**world.account(reader, cluster_wide=True))).test_client()
    page = wait_for(lambda: (found := client.get(restore_address(world))).status_code == 200 and found)
    assert f"needs the right to create configmaps in {world.name}" in text(page)
    assert "<button" not in page.text.partition("<main")[2]
