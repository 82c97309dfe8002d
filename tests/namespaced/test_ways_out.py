"""Tries each way out of a NamespacedCleaner's namespace, on a real API server with real RBAC."""

from datetime import timedelta

import pytest

from cleaner.allowed_hosts import AllowedHosts
from cleaner.api.catalog import CONFIG_MAP, NAMESPACE, NAMESPACED_REPORT, SECRET, built_in
from cleaner.api.names import FREEZE, KEEP, KEEP_UNTIL, PAUSED
from cleaner.api.objects import meta_of
from cleaner.api.viewable import VIEWABLE
from cleaner.kube.errors import ApiError
from cleaner.kube.source import objects
from cleaner.policy.namespace_limits import NamespaceLimits
from cleaner.restore import restore
from cleaner.run.restrictions import Restrictions
from cleaner.run.runner import Runner
from cleaner.sandbox.processes import wait_for
from cleaner.store.backup.report_parts import encoded
from tests.notify.servers import Service
from tests.support.build import by_name, claim_spec, cleaner_manifest, manifest, pod_spec, states
from tests.support.history import acts
from tests.support.namespaced import MINE, namespaced_manifest, rule
from tests.support.releases import RELEASES, owned, record
from tests.support.world import RBAC

LABELS = {"test": "mine"}
ROLES = {"group": "rbac.authorization.k8s.io", "kind": "Role", "labelSelector": "test=mine"}


def codes(outcome):
    assert outcome.report, outcome.error
    return {entry.resource.name: entry.code for entry in outcome.report.entries}


def test_the_client_refuses_whatever_is_outside_although_its_account_is_cluster_admin(team, other):
    theirs, mine = other.config_map("theirs"), team.config_map("mine")
    free = team.cluster.as_account(**team.bind("cluster-admin", everywhere=True))
    client = team.cluster.as_account(team.name, "janitor", confined=True).before_each_write(lambda: None)
    assert free.get(CONFIG_MAP, other.name, "theirs") and client.get(CONFIG_MAP, team.name, "mine")
    for request in (
        lambda: client.get(CONFIG_MAP, other.name, "theirs"),
        lambda: list(objects(client, CONFIG_MAP)),
        lambda: client.delete(CONFIG_MAP, meta_of(theirs)),
        lambda: client.create(CONFIG_MAP, manifest("ConfigMap", "new", namespace=other.name)),
        lambda: client.update(CONFIG_MAP, mine | {"metadata": theirs["metadata"]}),
        lambda: client.log(other.name, "pod", "main", tail_lines=1, previous=False),
        lambda: client.get(NAMESPACE, None, team.name),
        lambda: client.patch(NAMESPACE, None, team.name, {}, subresource="status"),
    ):
        with pytest.raises(ApiError, match="reaches nothing outside its namespace"):
            request()


def test_every_kind_means_those_of_its_own_namespace(team, other):
    team.bind("cluster-admin", everywhere=True)
    team.patch(manifest("Namespace", team.name), {"metadata": {"labels": LABELS}})
    outside = [other.config_map("theirs"), team.create(manifest("ClusterRole", team.name, RBAC, labels=LABELS))]
    team.config_map("mine")
    team.patch(team.cleaner(MINE | {"kind": "*"}), {"metadata": {"labels": LABELS}})

    assert codes(team.run()) == {"mine": "Deleted", "tidy": "Protected"}
    assert all(map(team.exists, outside))


def test_cleaners_of_one_name_never_mix(team, other):
    for each in (team, other):
        each.janitor()
        each.config_map(f"of-{each.name}")
    team.cleaner(name=team.name, rollback={})
    other.cleaner(name=team.name, resourceDeleteConditions={"occurrences": 5})
    team.create(cleaner_manifest(other.selector(), name=team.name, action="Scan"))
    of_cluster = Runner(team.cluster).run(team.key._replace(namespace=None, name=team.name))
    other.run(team.name), team.run(team.name), other.run(team.name)

    assert states(of_cluster.report) == {f"of-{other.name}": "Eligible"}
    assert states(team.report(team.name)) == {f"of-{team.name}": "Deleted"}
    assert [entry.occurrences for entry in other.report(team.name).entries] == [2]
    team.key, other.key = (each.key._replace(name=team.name) for each in (team, other))
    assert (acts(team), acts(other)) == ([("Delete", f"of-{team.name}")], [])


def test_the_api_server_refuses_the_fields_that_lead_out(team):
    for written in (
        namespaced_manifest(storeResourcePath="/tmp"),
        namespaced_manifest(serviceAccountRef={"namespace": "a", "name": "b"}),
        namespaced_manifest(MINE | {"namespaceSelector": "a=b"}),
        namespaced_manifest(name="cluster.previews"),
    ):
        with pytest.raises(ApiError, match=r"unknown field|reserved for copies"):
            team.create(written)


def test_a_script_cannot_move_an_object_or_choose_one_elsewhere(team, other):
    team.bind("cluster-admin", everywhere=True)
    team.config_map("same")
    theirs = other.config_map("same")
    moved = f'obj.metadata.namespace = "{other.name}"; obj.data = {{a = "b"}}'
    team.cleaner(action="Transform", transform=f"function transform() {moved}; return {{resource = obj}} end")
    choice = f"local obj = resources[1]; {moved}; return {{resources = {{{{resource = obj}}}}}}"
    team.cleaner(name="chosen", aggregated=f"function evaluate() {choice} end")

    assert codes(team.run()) == {"same": "RuleFailed"}
    assert "was not given" in str(team.run("chosen").error)
    assert other.get(theirs) == theirs


def test_a_binding_is_not_enough_without_its_account_and_the_operators_namespace_is_refused(team):
    team.janitor()
    safe = team.config_map("safe")
    team.cleaner()
    assert "is a protected namespace" in str(team.run(operator_namespace=team.name).error)
    team.remove(manifest("ServiceAccount", "janitor", namespace=team.name))
    assert "there is no ServiceAccount janitor" in str(team.run().error)
    assert team.exists(safe)


def test_it_reaches_only_listed_hosts_and_with_no_list_none(team):
    team.janitor(rule("secrets"))
    team.config_map("old")
    with Service() as service:
        team.create(manifest("Secret", "hook", stringData={"WEBHOOK_URL": service.url}))
        team.cleaner(notifications=[{"name": "a", "type": "Webhook", "notificationRef": {"name": "hook"}}])
        metrics = {"metricSource": {"url": service.url}, "metricQueries": [{"name": "a", "query": "1"}]}
        team.cleaner(MINE | metrics | {"evaluate": "function evaluate() return {matching = true} end"}, name="asks")
        for command in (["forecast", "-n", team.name], ["explain", "configmap/old", "-n", team.name]):
            team.command(*command)
        assert all("--allow-host does not list" in str(team.run(name).error) for name in ("tidy", "asks"))
        assert not service.requests

        team.run(restrictions=Restrictions(hosts=AllowedHosts.parse([service.place])))
        assert len(service.requests) == 1


def test_a_pause_holds_whatever_the_status_says_and_does_not_name_the_operator(team, other):
    team.janitor()
    safe = team.config_map("safe")
    forged = {"status": {"operatorNamespace": "default"}}
    team.patch(team.cleaner(), forged, subresource="status")
    for annotations in ({PAUSED: "true"}, {PAUSED: None, FREEZE: "2020-01-01/2999-01-01"}):
        other.annotate(manifest("Namespace", other.name), annotations)
        assert codes(team.run(operator_namespace=other.name)) == {"safe": "Paused"}
        assert other.name not in team.visible()
    assert team.exists(safe)

    team.patch(namespaced_manifest(namespace=team.name), {"status": {"operatorNamespace": other.name}}, "status")
    assert codes(team.run()) == {"safe": "Deleted"}  # The annotations of a Namespace of its choice are not read.


def test_a_kept_dependent_holds_and_is_named_only_if_the_account_and_view_read_it(team):
    team.janitor(rule("secrets services"))
    until = {KEEP_UNTIL: "2999-01-01"}
    for kind, more in (("Secret", {}), ("Pod", {"spec": pod_spec()}), ("Service", {"spec": {"ports": [{"port": 1}]}})):
        owner = team.config_map(f"over-{kind.lower()}")
        team.create(manifest(kind, f"the-{kind.lower()}", owners=[owner], annotations=until, **more))
    team.cleaner()

    assert set(codes(team.run()).values()) == {"Dependent"}
    assert [name in team.visible() for name in ("the-secret", "the-pod", "the-service")] == [False, False, True]


def test_a_release_with_a_member_elsewhere_is_kept_and_the_member_is_not_named(team, other):
    team.bind("cluster-admin", everywhere=True)
    members = {"near": team.create(owned(manifest("ConfigMap", "here"), "near", team.name))}
    members["far"] = other.create(owned(manifest("ConfigMap", "faraway"), "far", team.name))
    for name, member in members.items():
        team.create(record(name, team.name, member))
    team.cleaner(RELEASES)

    assert codes(team.run()) == {"near": "Deleted", "far": "OutsideNamespace"}
    assert other.exists(members["far"])
    assert not any(word in team.visible() for word in ("faraway", other.name))


def test_a_volume_and_an_application_hold_but_are_not_named(team):
    team.janitor(rule("persistentvolumeclaims"))
    claim = team.create(manifest("PersistentVolumeClaim", "data", labels=LABELS, spec=claim_spec()))
    bound = {"claimRef": {"namespace": team.name, "name": "data", "uid": claim["metadata"]["uid"]}}
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": "a.b", "volumeHandle": "1"},
    }
    spec |= bound | {"persistentVolumeReclaimPolicy": "Delete"}
    team.create(manifest("PersistentVolume", f"volume-{team.name}", annotations={KEEP: "true"}, spec=spec))
    team.config_map("synced", labels={"argocd.argoproj.io/instance": "gitops_storefront"})
    claims = MINE | {"kind": "PersistentVolumeClaim"}
    team.cleaner(MINE, claims, allowProtectedKinds=["PersistentVolumeClaim"], keepManaged=["ArgoCD"])

    assert codes(team.run()) == {"data": "Dependent", "synced": "Managed"}
    assert not any(word in team.visible() for word in ("volume-", "storefront", "gitops"))


def test_a_clusters_cleaner_that_comes_first_gives_the_date_but_not_its_name(team):
    team.janitor()
    team.config_map("old")
    name, daily = f"of-admins-{team.name}", {"schedule": "0 3 * * *"}
    team.create(cleaner_manifest(team.selector(), name=name, resourceDeleteConditions={"duration": "2d"}, **daily))
    (first,) = Runner(team.cluster).run(team.key._replace(namespace=None, name=name)).report.entries
    team.cleaner(resourceDeleteConditions={"duration": "9d"}, **daily)

    assert by_name(team.run().report)["old"].delete_after == first.delete_after
    assert "of-admins" not in team.visible()


def test_unused_tells_nothing_of_what_the_account_may_not_list_and_other_namespaces_still_keep(team, other):
    team.janitor(rule("roles rolebindings", "list", "rbac.authorization.k8s.io"), rule("serviceaccounts", "list"))
    for name in ("mounted", "idle", "named"):
        team.config_map(name)
    team.create(manifest("Pod", "web", spec=pod_spec(volumes=[{"name": "a", "configMap": {"name": "mounted"}}])))
    reader = {"name": "main", "image": "example.com/app", "args": [f"--configmap={team.name}/named"]}
    other.create(manifest("Pod", "outsider", spec={"containers": [reader]}))
    team.cleaner(MINE | {"unused": True}, action="Scan")

    blind = team.run()
    assert {(entry.state, entry.reason) for entry in blind.report.entries} == {
        ("Unknown", blind.report.entries[0].reason)
    }
    assert len(blind.report.entries) == 3
    assert "may not list pods" in blind.report.entries[0].reason

    role = manifest("Role", f"{team.name}-janitor", RBAC, namespace=team.name)
    team.patch(role, [{"op": "add", "path": "/rules/-", "value": rule("pods", "list")}])
    wait_for(lambda: codes(team.run()) == {"idle": "Due"}, "the new right")
    assert not any(word in team.visible() for word in ("outsider", other.name))


def test_nothing_of_what_view_does_not_read_gets_into_the_report_or_the_status(team):
    team.bind("cluster-admin")
    team.create(manifest("Secret", "token", labels=LABELS, stringData={"a": "b"}))
    team.create(manifest("Role", "reader", RBAC, labels=LABELS, rules=[rule("hiddenthings")]))
    team.create(manifest("Role", "part", RBAC, owners=[team.config_map("owner")], rules=[rule("hiddenthings")]))
    team.config_map("plain")
    team.cleaner(MINE, MINE | {"kind": "Secret"}, ROLES, rollback={})
    told = "function evaluate() return {matching = true, message = obj.rules[1].resources[1]} end"
    team.cleaner(ROLES | {"evaluate": told}, name="tells", action="Scan")
    team.cleaner(ROLES | {"evaluate": "function evaluate() error(obj.rules[1].resources[1]) end"}, name="fails")
    team.cleaner(ROLES, name="chooses", aggregated="function evaluate() error(resources[1].rules[1].resources[1]) end")
    broken = (
        'function transform() obj.metadata.labels.a = obj.rules[1].resources[1] .. "!"; return {resource = obj} end'
    )
    team.cleaner(ROLES, name="refused", action="Transform", transform=broken)

    assert codes(team.run()) == dict.fromkeys(("token", "reader", "owner"), "NoBackup") | {"plain": "Deleted"}
    assert [codes(team.run(name))["reader"] for name in ("tells", "fails", "refused")] == [
        "Due",
        "RuleFailed",
        "Refused",
    ]
    assert "aggregatedSelection failed" in str(team.run("chooses").error)
    assert "hiddenthings" not in team.visible()
    stored = objects(team.cluster, NAMESPACED_REPORT, team.name)
    copied = {
        one["resource"]["name"] for part in stored for one in part["spec"]["resourceInfo"] if "fullResource" in one
    }
    assert copied == {"plain"}


def test_the_kinds_that_count_as_viewable_are_read_by_the_servers_view_role(plane):
    rules = wait_for(
        lambda: plane.cluster.get(plane.cluster.kind(*RBAC.split("/")[:1], "ClusterRole"), None, "view")["rules"],
        "view",
    )
    read = {(group, name) for one in rules for group in one["apiGroups"] for name in one["resources"]}
    assert {(group, built_in().find(group, kind).plural) for group, kind in VIEWABLE} <= read


def test_a_forged_report_cannot_make_the_operator_look_elsewhere(team, other):
    team.janitor()
    theirs = other.create(manifest("Secret", "theirs", metadata={"finalizers": ["example.com/telling"]}))
    other.callback(other.patch, theirs, {"metadata": {"finalizers": None}})
    other.cluster.delete(SECRET, meta_of(theirs))
    team.cleaner()
    team.run()
    ref = {
        "apiVersion": "v1",
        "kind": "Secret",
        "name": "theirs",
        "namespace": other.name,
        "uid": theirs["metadata"]["uid"],
    }
    forged = {"spec": {"terminating": [{"resource": ref, "since": "2020-01-01T00:00:00Z"}]}}
    team.cluster.patch(NAMESPACED_REPORT, *team.key, forged)

    assert team.run().report.spec.terminating is None


@pytest.mark.parametrize(
    ("limits", "spec", "said"),
    [
        ({"max_matches": 1}, {}, "--namespace-max-matches"),
        ({"max_memory": 500}, {"action": "Transform", "patch": '{"data": null}'}, "--namespace-max-memory"),
        ({}, {"schedule": "* * * * *"}, "--namespace-min-interval is 5m"),
        ({"max_timeout": timedelta(minutes=1)}, {"timeout": "2m"}, "--namespace-max-timeout, 1m"),
        ({"rollback_budget": 100}, {"rollback": {}}, "--namespace-rollback-budget"),
    ],
)
def test_beyond_a_limit_nothing_is_done_and_the_status_names_the_flag(team, limits, spec, said):
    team.janitor()
    safe = [team.config_map(name, data={"a": "b"}) for name in "ab"]
    team.cleaner(**spec)
    team.run(restrictions=Restrictions(namespaces=NamespaceLimits(**limits)))
    assert said in team.status()["conditions"][0]["message"]
    assert [team.get(one) for one in safe] == safe


def test_a_forged_backup_cannot_use_the_rights_of_whoever_restores_it(team, other):
    team.janitor()
    team.config_map("old")
    team.cleaner(rollback={})
    team.run()
    planted = manifest("ConfigMap", "old", namespace=other.name)
    for part in objects(team.cluster, NAMESPACED_REPORT, team.name):
        for entry in part["spec"]["resourceInfo"]:
            entry["resource"]["namespace"], entry["fullResource"] = other.name, encoded(planted)
        team.cluster.update(NAMESPACED_REPORT, part)

    (result,) = restore(team.cluster, team.key, team.now)
    assert (result.code, other.get(planted)) == ("Failed", None)
