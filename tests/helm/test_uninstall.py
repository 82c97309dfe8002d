"""Releases that real Helm installs, and Kubernetes' own controllers fill with dependents."""

import json
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from cleaner import marking
from cleaner.api.catalog import CLEANER, RELEASE
from cleaner.api.names import KEEP, PREFIX
from cleaner.cli.app import build_app
from cleaner.explain import explain
from cleaner.restore import restore
from cleaner.run import workers
from cleaner.sandbox.processes import wait_for
from cleaner.web.app import create_app
from cleaner.web.settings import Settings
from tests.support.build import by_name, crd_manifest, manifest, pod_spec
from tests.support.history import items as history
from tests.support.pages import confirm, link, text
from tests.support.proxy import Proxy, reply
from tests.support.releases import RELEASES, owned, record
from tests.support.workloads import pod_template, replicated
from tests.support.world import RBAC

PASSWORD = "correct-horse-battery"
POLICY = "helm.sh/resource-policy"
KINDS = ("ConfigMap", "Secret", "Service", "Deployment", "ReplicaSet", "Job", "Pod")
FORBIDDEN = reply(403, {"kind": "Status", "code": 403, "message": "not today"})


def config_map(name, **more):
    return manifest("ConfigMap", name, data={"password": PASSWORD}, **more)


def releases(world, **more):
    return RELEASES | {"namespace": world.name} | more


def left_of(world, release):
    """What is left of a release whose objects have its name in theirs, with that name taken out."""
    found = [obj for kind in KINDS for obj in world.listed(kind)]
    found += filter(None, [world.get(manifest("ClusterRole", f"{world.name}-{release}", RBAC))])
    names = ((obj["kind"], obj["metadata"]["name"]) for obj in found)
    return {f"{kind}/{name.replace(release, 'X')}" for kind, name in names if release in name}


def command(world, *arguments):
    arguments = [*map(str, arguments), "--kubeconfig", str(world.plane.kubeconfig)]
    return CliRunner().invoke(build_app(arguments[0]), arguments, catch_exceptions=False)


def entry(world, name):
    return by_name(world.report())[name]


@pytest.fixture
def proxy(workloads):
    with Proxy(workloads.plane, workloads.folder) as proxy:
        yield proxy


def shop(world, name, image="one"):
    hook = {"helm.sh/hook": "pre-install"}
    role = manifest("ClusterRole", f"{world.name}-{name}", RBAC)
    world.callback(world.remove, role)
    template = pod_template(name) | {"spec": pod_spec(containers=[{"name": "main", "image": image}])}
    return [
        replicated("Deployment", name, template=template, spec={"strategy": {"type": "Recreate"}}),
        manifest("Job", f"{name}-job", "batch/v1", spec={"template": pod_template("job", restartPolicy="Never")}),
        manifest("Service", name, spec={"ports": [{"port": 80}]}),
        manifest("Secret", name, stringData={"password": PASSWORD}),
        manifest("List", "", items=[config_map(f"{name}-in-list")]),
        config_map(f"{name}-kept", annotations={POLICY: "keep"}),
        config_map(f"{name}-hook", annotations=hook),
        config_map(f"{name}-given-away"),
        role,
    ]


def test_cluster_is_left_as_by_helm_uninstall_and_the_release_comes_back_whole(workloads, caplog):
    world = workloads
    caplog.set_level("DEBUG", "cleaner")
    for name in ("ours", "helms"):
        world.release(name, *shop(world, name), flags=["--set", f"password={PASSWORD}"])
        given_away = config_map(f"{name}-given-away", namespace=world.name)
        world.annotate(given_away, {"meta.helm.sh/release-name": "another"})
    wait_for(lambda: len(world.listed("Pod")) == 4, "the Pods")
    where = "metadata.name == 'ours' && status.chart == 'ours-1.0.0' && status.phase == 'deployed'"
    world.cleaner(releases(world, where=where), storeResourcePath=str(world.folder))
    named = {one for one in left_of(world, "ours") if not one.startswith(("Pod", "ReplicaSet"))}

    world.run()
    assert entry(world, "ours").code == "Deleted", entry(world, "ours").reason
    world.helm("uninstall", "helms")
    wait_for(lambda: not (world.listed("Pod") or world.listed("ReplicaSet")), "the garbage collector")

    assert left_of(world, "ours") == {f"ConfigMap/X-{name}" for name in ("kept", "hook", "given-away")}
    assert left_of(world, "helms") | {"ConfigMap/X-given-away"} == left_of(world, "ours")  # Only recent Helm spares it.
    (only,) = world.report().entries
    assert (only.resource.kind, only.code) == ("Release", "Deleted")
    assert f"stays behind: ConfigMap {world.name}/ours-kept" in only.reason
    assert PASSWORD not in f"{world.report()!r} {caplog.text}"

    assert all(one.ok for one in restore(world.cluster, world.key, world.now, dry_run=True))
    results = restore(world.cluster, world.key, world.now)
    assert {one.code for one in results} == {"Restored"}
    assert results[-1].ref == only.resource
    assert named <= left_of(world, "ours")
    world.run()
    assert (entry(world, "ours").code, entry(world, "ours").resource) == ("Marker", only.resource)
    world.release("ours", *(obj for obj in shop(world, "ours", "two") if "given" not in obj["metadata"]["name"]))
    assert world.revisions("ours") == {1: "superseded", 2: "deployed"}
    assert world.listed("Deployment")[0]["spec"]["template"]["spec"]["containers"][0]["image"] == "two"
    assert {one.code for one in restore(world.cluster, world.key, world.now)} == {"Untouched"}


def test_history_and_keep_marker_survive_upgrades_but_not_a_new_install(workloads):
    world, target = workloads, ("release/web", "-n", workloads.name)
    world.release("web", config_map("web"), flags=["--labels", f"{PREFIX}/ttl=1h"])
    world.cleaner(releases(world, expired=True), schedule="@hourly", resourceDeleteConditions={"duration": "2d"})
    world.run()
    assert not world.report().entries
    world.run(after=timedelta(hours=2))
    first = entry(world, "web")
    assert first.state == "Pending"

    for kind, name in ((RELEASE, "web"), (world.cluster.kind("", "ConfigMap"), "web")):
        assert explain(world.cluster, kind, world.name, name, world.now).delete_after == first.delete_after
    later = f"{world.name}-later"
    conditions = {"resourceDeleteConditions": {"duration": "9d"}, "schedule": "@hourly"}
    world.cleaner({"kind": "ConfigMap", "namespace": world.name}, name=later, **conditions)
    world.run(later)
    member = by_name(world.report(later))["web"]
    assert (member.delete_after, member.goes_with, member.deleted_by) == (
        first.delete_after,
        first.resource,
        world.name,
    )
    world.remove(world.cluster.get(CLEANER, None, later))
    items = json.loads(command(world, "forecast", world.name, "-o", "json").stdout)["items"]
    assert {one["resource"]["kind"] for one in items} == {"Release", "ConfigMap", "Secret"}
    dashboard = create_app(world.cluster, Settings()).test_client()
    for page in (f"/explain?group=helm.sh&kind=Release&namespace={world.name}&name=web", f"/cleaners/{world.name}"):
        answer = dashboard.get(page)
        assert (answer.status_code, "web" in answer.text, PASSWORD in answer.text) == (200, True, False)

    world.release("web", config_map("web"), config_map("more"))
    assert command(world, "keep", *target).exit_code == 0
    world.helm("rollback", "web", "1")
    world.release("web", config_map("web"))
    world.run(after=timedelta(days=3))
    kept = entry(world, "web")
    assert (kept.code, kept.resource, kept.first_occurrence) == ("Marker", first.resource, first.first_occurrence)
    assert KEEP in command(world, "unkeep", *target).stdout
    assert not any(KEEP in secret["metadata"]["labels"] for secret in world.listed("Secret"))

    world.helm("uninstall", "web")
    world.release("web", config_map("web"), flags=["--labels", f"{PREFIX}/ttl=1h"])
    world.run()
    assert (entry(world, "web").state, entry(world, "web").occurrences) == ("Pending", 1)
    assert entry(world, "web").resource.uid != first.resource.uid


def test_hooks_markers_and_refusals_keep_all_of_a_release(workloads):
    world = workloads
    world.release("hooked", config_map("hooked"), config_map("hook", annotations={"helm.sh/hook": "pre-delete"}))
    world.release("marked", config_map("marked"), replicated("Deployment", "marked"))
    world.release("refused", config_map("refused"), manifest("Service", "refused", spec={"ports": [{"port": 80}]}))
    world.release("history", config_map("history"))
    world.helm("uninstall", "history", "--keep-history")
    (pod,) = world.pods(world.listed("Deployment")[0])
    world.annotate(pod, {KEEP: "true"})
    rules = [{"apiGroups": [""], "resources": ["secrets", "services"], "verbs": ["list", "delete"]}]
    cleaner = world.cleaner(releases(world), serviceAccountRef=world.account(*rules))
    before = {name: left_of(world, name) for name in ("hooked", "marked", "refused")}

    world.run()

    codes = {name: one.code for name, one in by_name(world.report()).items()}
    assert codes == {"hooked": "HelmHooks", "marked": "Dependent", "refused": "Refused", "history": "Deleted"}
    assert pod["metadata"]["name"] in entry(world, "marked").reason
    assert {name: left_of(world, name) for name in before} == before
    assert not left_of(world, "history")

    world.patch(cleaner, {"spec": {"serviceAccountRef": None, "deleteOptions": {"skipHelmHooks": True}}})
    world.run()
    assert not left_of(world, "hooked") | left_of(world, "refused")
    assert not left_of(world, "hook")


def test_uninstall_that_is_cut_short_is_finished_by_the_next_run_and_restored_whole(workloads, proxy):
    world = workloads
    world.release("web", *map(config_map, ("web-a", "web-b", "web-c")))
    before, conditions = left_of(world, "web"), {"duration": "1h"}
    world.cleaner(releases(world), storeResourcePath=str(world.folder), resourceDeleteConditions=conditions)
    world.run()
    proxy.on("DELETE .*/web-b", FORBIDDEN, skip=1)  # The dry run passes.

    world.run(after=timedelta(hours=2), cluster=proxy.cluster)
    assert entry(world, "web").code == "Unfinished"
    assert before - left_of(world, "web") == {"ConfigMap/X-a"}
    would = restore(world.cluster, world.key, world.now, dry_run=True)
    assert {one.ref.name for one in would if one.code == "Restored"} == {"web-a", "web"}

    world.run()
    assert (entry(world, "web").code, left_of(world, "web")) == ("Deleted", set())
    went = {one["code"]: [ref["name"] for ref in one["goesWith"]] for one in history(world)}
    assert went == {"Unfinished": ["web-a"], "Deleted": ["web-b", "web-c", "sh.helm.release.v1.web.v1"]}
    for _ in range(2):
        assert all(one.ok for one in restore(world.cluster, world.key, world.now, only=["release/web"]))
    assert left_of(world, "web") == before
    assert sum(one["action"] == "Restore" and one["resource"]["kind"] == "Release" for one in history(world)) == 1

    world.helm("uninstall", "web")
    world.release("web", config_map("web-new"))
    assert {one.code for one in restore(world.cluster, world.key, world.now)} == {"Failed"}
    assert left_of(world, "web") == {"ConfigMap/X-new", "Secret/sh.helm.release.v1.X.v1"}


def forged(world, name, *names, **more):
    """A release of ConfigMaps, made without Helm, which is quicker."""
    members = [world.create(owned(config_map(one), name, world.name)) for one in names]
    world.create(record(name, world.name, *map(config_map, names), **more))
    return members


@pytest.mark.parametrize("sent", [0, 1], ids=["during the dry runs", "after the first delete"])
@pytest.mark.parametrize("change", ["marker", "keep", "upgrade", "handover"])
def test_change_during_the_run_is_seen_before_the_next_delete(world, change, sent):
    first, second = forged(world, "web", "web-a", "web-b")
    changes = {
        "marker": lambda: world.annotate(second, {KEEP: "true"}),
        "keep": lambda: marking.keep(world.cluster, RELEASE, world.name, "web", None, world.now),
        "upgrade": lambda: world.create(record("web", world.name, version=2, status="pending-upgrade")),
        "handover": lambda: world.annotate(second, {"meta.helm.sh/release-name": "another"}),
    }
    world.cleaner(releases(world))
    with Proxy(world.plane, world.folder) as proxy:
        proxy.on("DELETE .*/web-a", lambda exchange: changes[change]() and exchange.pass_on(), skip=sent)
        world.run(cluster=proxy.cluster)

    goes = change == "handover"
    assert (world.exists(first), world.exists(second)) == (not (goes or sent), True)
    assert entry(world, "web").state == ("Deleted" if goes else "Failed" if sent else "Kept")
    assert (world.cluster.get(RELEASE, world.name, "web") is None) == goes


def test_each_delete_of_an_uninstall_counts_toward_the_rate_and_the_time_limit(world, monkeypatch):
    forged(world, "web", "web-a", "web-b")
    counts, slots, limit = [], [], workers.time_limit
    monkeypatch.setattr(workers, "time_limit", lambda spec, count: counts.append(count) or limit(spec, count))
    monkeypatch.setattr(workers._Worker, "wait_for_slot", lambda self: slots.append(self))
    world.cleaner(releases(world), maxDeletesPerSecond=1)
    world.run()
    assert (counts, len(slots)) == ([3], 3)


def test_dashboard_keeps_a_release_for_a_while_and_undoes_that(world):
    (member,) = forged(world, "web", "web")
    world.cleaner(releases(world), resourceDeleteConditions={"occurrences": 1})
    world.run()
    dashboard = create_app(world.cluster, Settings(allow_changes=True)).test_client()
    address = link(dashboard.get(f"/cleaners/{world.name}"), "Keep")
    assert "kept by its label" in text(confirm(dashboard, address, **{"for": "7d"}))
    world.run()
    assert entry(world, "web").kept_until > world.now + timedelta(days=6)
    confirm(dashboard, address.replace("/keep", "/unkeep"))
    world.run()
    assert not world.exists(member)


def test_release_with_a_crd_and_its_own_namespace_goes_only_if_both_are_allowed(world):
    crd = world.create(owned(crd_manifest(f"{world.name}.example.com", "Widget"), "web", world.name))
    wait_for(lambda: world.cluster.catalog().get(f"{world.name}.example.com", "Widget"), "the CRD")
    widget = world.create(owned(manifest("Widget", "one", f"{world.name}.example.com/v1"), "web", world.name))
    home = owned(manifest("Namespace", world.name), "web", world.name)
    members = [world.patch(home, {"metadata": home["metadata"]}), crd, widget]
    world.create(record("web", world.name, *members))
    cleaner = world.cleaner(releases(world), allowProtectedKinds=["Namespace"])
    world.run()
    assert (entry(world, "web").code, all(map(world.exists, members))) == ("Dependent", True)

    world.patch(cleaner, {"spec": {"allowProtectedKinds": ["Namespace", "CustomResourceDefinition"]}})
    world.run()
    assert entry(world, "web").code == "Deleted", entry(world, "web").reason
    assert not any(map(world.exists, members[:2]))


def test_forged_record_deletes_nothing_that_its_release_does_not_own(world):
    other = world.create(manifest("Namespace", f"{world.name}-other"))
    there = other["metadata"]["name"]
    victims = [
        other,
        world.create(config_map("plain")),
        world.create(owned(config_map("of-another-release"), "api", world.name)),
        world.create(owned(config_map("of-a-namesake", namespace=there), "web", there)),
        world.create(owned(manifest("ClusterRole", world.name, RBAC), "web", there)),
    ]
    mine = world.create(owned(config_map("mine", namespace=there), "web", world.name))
    world.create(record("web", world.name, *victims, mine))
    claims_to_be_there = record("web", there, *victims)
    world.create(manifest("Namespace", f"{world.name}-third"))
    world.create(
        claims_to_be_there | {"metadata": claims_to_be_there["metadata"] | {"namespace": f"{world.name}-third"}}
    )
    world.cleaner(releases(world), RELEASES | {"namespace": f"{world.name}-third"}, allowProtectedKinds=["Namespace"])

    world.run()

    assert [one.code for one in world.report().entries] == ["Deleted", "Managed"]
    assert all(map(world.exists, victims))
    assert not world.exists(mine)


def test_any_kind_holds_the_record_and_a_namespace_names_what_its_releases_leave(workloads):
    world, role = workloads, manifest("ClusterRole", workloads.name, RBAC)
    world.callback(world.remove, role)
    world.release("web", config_map("web"), role, flags=["--labels", "cleanup.kyverno.io/ttl=1h"])
    cleaner = world.cleaner({"kind": "*", "group": "", "namespace": world.name, "expired": True})
    world.run(after=timedelta(hours=2))
    (held,) = world.report().entries
    assert (held.code, "kind: Release" in held.reason, world.revisions("web")) == ("Managed", True, {1: "deployed"})

    policy = {"resourceSelectors": [{"kind": "Namespace", "namespace": world.name}]}
    spec = {"resourcePolicySet": policy, "allowProtectedKinds": ["Namespace"], "schedule": "@hourly"}
    world.patch(cleaner, {"spec": spec | {"resourceDeleteConditions": {"duration": "1h"}}})
    for state in ("Pending", "Deleted"):
        world.run(after=timedelta(hours=2))
        (only,) = world.report().entries
        assert (only.state, only.reason.partition("stays behind: ")[2]) == (state, f"ClusterRole {world.name}")
        if state == "Pending":
            assert explain(world.cluster, RELEASE, world.name, "web", world.now).delete_after == only.delete_after
