"""Tests the operator in each RBAC tier, with the Deployment's own arguments and its ServiceAccount's token."""

from cleaner.api.names import KEEP
from tests.support.build import by_name, manifest, pod_spec
from tests.support.history import acts
from tests.support.installing import install, start_pod
from tests.support.operating import events, run_now

DELETE_CONFIG_MAPS = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "delete"]}


def may(world, *request, suffix=""):
    account = f"system:serviceaccount:{world.name}-system:cleaner-{world.name}{suffix}"
    return world.plane.kubectl("auth", "can-i", "-A", *request, "--as", account, check=False).stdout.strip() == "yes"


def test_read_only_scans_and_its_deletes_fail_clearly(world):
    start_pod(world, install(world, {"rbac": {"tier": "read-only"}}))
    safe, cleaner = world.config_map("safe"), world.cleaner(action="Scan")

    status = run_now(world, cleaner)
    assert status["summary"]["eligible"] == 1
    assert not status.keys() & {"failureMessage", "uncheckedKinds"}

    world.patch(cleaner, {"spec": {"action": "Delete"}})

    assert 'cannot delete resource "configmaps"' in run_now(world, cleaner)["failureMessage"]
    assert world.exists(safe)
    assert not may(world, "impersonate", "serviceaccounts")
    assert not may(world, "get", "nodes", "--subresource=proxy")


def test_named_kinds_are_deleted_and_no_others(world):
    team = world.account(DELETE_CONFIG_MAPS)
    rbac = {
        "tier": "kinds",
        "kinds": [{"apiGroups": [""], "resources": ["configmaps"]}],
        "impersonate": [{"namespace": world.name, "names": [team["name"]]}],
    }
    start_pod(world, install(world, {"rbac": rbac}))
    doomed, owner = world.config_map("doomed"), world.config_map("owner")
    world.create(manifest("Pod", "kept", owners=[owner], annotations={KEEP: "true"}, spec=pod_spec()))
    cleaner = world.cleaner(rollback={"storage": "Report"})

    status = run_now(world, cleaner)

    assert acts(world) == [("Delete", "doomed")]
    assert not world.exists(doomed)
    assert by_name(world.report())["owner"].state == "Kept"
    assert "Secret" in status["uncheckedKinds"]
    assert not may(world, "delete", "pods")

    teams = world.config_map("teams")
    world.patch(cleaner, {"spec": {"serviceAccountRef": team}})
    run_now(world, cleaner)
    assert not world.exists(teams)

    world.patch(cleaner, {"spec": {"serviceAccountRef": team | {"name": "default"}}})
    assert "cannot impersonate" in run_now(world, cleaner)["failureMessage"]


def test_everything_evicts_transforms_and_impersonates_and_the_dashboard_only_reads(world):
    namespace = install(world, {"dashboard": {"enabled": True, "tokenSecret": "token"}})
    start_pod(world, namespace)
    pod = world.create(manifest("Pod", "evicted", labels={"test": "mine"}, spec=pod_spec()))
    changed = world.config_map("changed")
    evicting = world.cleaner(world.selector("Pod"), name=f"{world.name}-pods", deleteOptions={"evict": True})
    cleaner = world.cleaner(action="Transform", patch='{"data": {"a": "b"}}')

    assert "failureMessage" not in run_now(world, evicting) | run_now(world, cleaner)
    assert not world.exists(pod)
    assert world.get(changed)["data"] == {"a": "b"}

    team = world.account(DELETE_CONFIG_MAPS)
    world.patch(cleaner, {"spec": {"action": "Delete", "patch": None, "serviceAccountRef": team}})
    run_now(world, cleaner)
    assert not world.exists(changed)
    assert "RunCompleted" in events(world, cleaner)

    code, page = start_pod(world, namespace, "dashboard").get("/")
    assert code == 200
    assert evicting["metadata"]["name"] in page
    assert not may(world, "get", "secrets", suffix="-dashboard")
    assert not may(world, "patch", "cleaners", suffix="-dashboard")
