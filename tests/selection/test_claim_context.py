"""Tests kube-janitor's `_context` for PVCs."""

import pytest

from cleaner.api.errors import CleanerError, InvalidCleaner
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.scan import scan
from cleaner.validation import load_cleaner
from tests.support.build import NOW, claim_spec, cleaner_manifest, manifest, pod_spec, scan_objects, states

CLAIM = "PersistentVolumeClaim"
MOUNTING = pod_spec(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data-db-0"}}])
TEMPLATE = {"template": {"spec": MOUNTING}}
CLAIM_TEMPLATES = {"replicas": 0, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}


@pytest.mark.parametrize(
    ("user", "mounted", "referenced"),
    [
        (manifest("Pod", "p", spec=MOUNTING, status={"phase": "Succeeded"}), True, True),
        (manifest("Pod", "data-db", spec=pod_spec(volumes=[{"name": "0", "ephemeral": {}}])), True, True),
        (manifest("Pod", "p", namespace="elsewhere", spec=MOUNTING), False, False),
        (manifest("Pod", "p", spec=pod_spec()), False, False),
        (manifest("PodTemplate", "p", **TEMPLATE), False, True),
        (manifest("ReplicationController", "p", spec=TEMPLATE), False, True),
        (manifest("Deployment", "p", "apps/v1", spec=TEMPLATE), False, True),
        (manifest("DaemonSet", "p", "apps/v1", spec=TEMPLATE), False, True),
        (manifest("ReplicaSet", "p", "apps/v1", spec=TEMPLATE), False, True),
        (manifest("StatefulSet", "p", "apps/v1", spec=TEMPLATE), False, True),
        (manifest("StatefulSet", "db", "apps/v1", spec=CLAIM_TEMPLATES), False, True),
        (manifest("StatefulSet", "d", "apps/v1", spec=CLAIM_TEMPLATES), False, False),
        (manifest("Job", "p", "batch/v1", spec=TEMPLATE), False, True),
        (manifest("CronJob", "p", "batch/v1", spec={"jobTemplate": {"spec": TEMPLATE}}), False, True),
    ],
)
def test_context_says_whether_a_pvc_is_mounted_or_referenced(user, mounted, referenced):
    def holds(key):
        cleaner = cleaner_manifest({"kind": CLAIM, "where": f"_context.{key}"})
        return bool(scan_objects(cleaner, [manifest(CLAIM, "data-db-0"), user]))

    assert (holds("pvc_is_not_mounted"), holds("pvc_is_not_referenced")) == (not mounted, not referenced)


def test_other_kinds_have_an_empty_context_and_cannot_bring_their_own():
    forged = manifest("Widget", "forged", "example.com/v1", _context={"pvc_is_not_mounted": True})
    cleaner = cleaner_manifest({"kind": "*", "where": "_context.pvc_is_not_mounted"})
    assert list(scan_objects(cleaner, [forged, manifest(CLAIM, "idle")])) == ["idle"]


@pytest.mark.parametrize("where", ["!(_context.pvc_is_mounted)", "@._context.pvc_is_mounted != `true`"])
def test_misspelt_key_is_an_error_without_a_cluster(where):
    with pytest.raises(InvalidCleaner, match="_context has no key pvc_is_mounted; it has pvc_is_not_mounted and"):
        load_cleaner(cleaner_manifest({"kind": CLAIM, "where": where}))


def test_pods_are_read_with_the_operators_rights_and_a_refused_list_fails_the_run(world):
    account = world.account({"apiGroups": [""], "resources": ["persistentvolumeclaims"], "verbs": ["list"]})
    for name in ("data-db-0", "idle"):
        world.create(manifest(CLAIM, name, spec=claim_spec()))
    world.create(manifest("Pod", "p", spec=MOUNTING | {"serviceAccountName": account["name"]}))
    selector = {"kind": CLAIM, "namespace": world.name, "where": "_context.pvc_is_not_mounted"}
    as_team = load_cleaner(cleaner_manifest(selector, serviceAccountRef=account))
    assert list(states(scan(as_team, world.cluster, NOW).report)) == ["idle"]
    team = connect(Target(str(world.kubeconfig_of(account)), None))
    with pytest.raises(CleanerError, match="cannot list Pod"):
        scan(load_cleaner(cleaner_manifest(selector)), team, NOW)
