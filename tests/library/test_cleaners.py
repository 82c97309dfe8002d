"""Each ready-made Cleaner, with objects named `waste…` that it must find, and near misses that it must leave."""

from datetime import timedelta
from pathlib import Path

import pytest

from cleaner.api.times import format_time, parse_duration
from cleaner.library import shelf
from cleaner.validation import check_against, load_cleaner, warnings
from tests.support.build import NOW, claim_spec, crd_manifest, manifest, pod_spec, scan_objects

RBAC, NETWORKING, STORAGE = "rbac.authorization.k8s.io/v1", "networking.k8s.io/v1", "storage.k8s.io/v1"
CLAIM, VOLUME = "PersistentVolumeClaim", "PersistentVolume"
APP = {"app": "shop"}
LOOPING = [{"name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]


def cluster_wide(kind, name, api_version="v1", *, age="60d", **more):
    metadata = {"creationTimestamp": format_time(NOW - parse_duration(age)), "uid": f"{kind}-{name}"}
    return manifest(kind, name, api_version, metadata=metadata, **more)


def made(kind, name, api_version="v1", *, namespace="shop", **more):
    return cluster_wide(kind, name, api_version, namespace=namespace, **more)


def pair(kind, api_version="v1", build=made):
    return [build(kind, name, api_version) for name in ("waste", "used")]


def pod(**spec):
    return made("Pod", "user", labels=APP, spec=pod_spec(**spec), status={"phase": "Running"})


def binding(kind, name, role, account="default"):
    reference = {"apiGroup": RBAC[:-3], "kind": kind.removesuffix("Binding"), "name": role}
    subjects = [{"kind": "ServiceAccount", "namespace": "shop", "name": account}]
    return (made if kind == "RoleBinding" else cluster_wide)(kind, name, RBAC, roleRef=reference, subjects=subjects)


def bindings(role, build):
    kind = f"{role}Binding"
    present = [build(role, "reader", RBAC), made("ServiceAccount", "bot")]
    return [*present, binding(kind, "waste", "reader", "gone"), binding(kind, "used", "reader", "bot")]


def selecting(kind, api_version, spec):
    wanted = {"waste": {"app": "gone"}, "used": APP}
    return [pod(), *(made(kind, name, api_version, spec=spec(labels)) for name, labels in wanted.items())]


def scaled(kind, name, replicas, **more):
    return made(kind, name, "apps/v1", spec={"replicas": replicas}, **more)


def job(name, condition, status="True", **more):
    return made("Job", name, "batch/v1", status={"conditions": [{"type": condition, "status": status}]}, **more)


def volume(name, phase, policy="Retain"):
    claim = {"namespace": "shop", "name": f"for-{name}", "uid": "1"}
    spec = {"claimRef": claim, "persistentVolumeReclaimPolicy": policy}
    return cluster_wide(VOLUME, name, spec=spec, status={"phase": phase})


def revision(name, release, age, status="superseded", secret_type="helm.sh/release.v1"):
    return made("Secret", name, age=age, labels={"owner": "helm", "name": release, "status": status}, type=secret_type)


def autoscaler(name, target):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}}
    return made("HorizontalPodAutoscaler", name, "autoscaling/v2", spec=spec)


def daemon_set(name, nodes):
    return made("DaemonSet", name, "apps/v1", status={"desiredNumberScheduled": nodes, "observedGeneration": 1})


DEPLOYMENT, CRON_JOB = scaled("Deployment", "shop", 1), made("CronJob", "nightly", "batch/v1")
CASES = {
    "crash-looping-pods": [
        made("Pod", "waste", status={"containerStatuses": LOOPING}),
        made("Pod", "waste-init", status={"initContainerStatuses": LOOPING}),
        made("Pod", "recovered", status={"containerStatuses": [{"restartCount": 40, "state": {"running": {}}}]}),
    ],
    "empty-namespaces": [
        *pair("Namespace", build=cluster_wide),
        made("ServiceAccount", "default", namespace="waste"),
        made("ConfigMap", "settings", namespace="used"),
    ],
    "evicted-pods": [
        made("Pod", "waste", status={"phase": "Failed", "reason": "Evicted"}),
        made("Pod", "failed", status={"phase": "Failed", "reason": "DeadlineExceeded"}),
    ],
    "expired-objects": [
        made("Secret", "waste", annotations={"cleaner.projectsveltos.io/ttl": "59d"}),
        cluster_wide("Namespace", "waste-namespace", annotations={"janitor/ttl": "1w"}),
        made("Secret", "young", annotations={"cleaner.projectsveltos.io/ttl": "61d"}),
    ],
    "finished-jobs": [
        job("waste", "Complete"),
        job("waste-failed", "Failed"),
        job("running", "Complete", "False"),
        job("history", "Complete", owners=[CRON_JOB]),
        CRON_JOB,
    ],
    "finished-pods": [made("Pod", "waste", status={"phase": "Succeeded"}), pod()],
    "long-pending-pods": [
        made("Pod", "waste", age="2h", status={"phase": "Pending"}),
        made("Pod", "starting", age="10m", status={"phase": "Pending"}),
        pod(),
    ],
    "old-helm-revisions": [
        revision("waste", "shop", "9d"),
        *(revision(f"shop-{days}", "shop", f"{days}d") for days in (8, 7, 6)),
        revision("rolled-back-to", "shop", "20d", status="deployed"),
        revision("look-alike", "shop", "20d", secret_type="Opaque"),
        revision("other-release", "blog", "30d"),
    ],
    "preview-namespaces": [
        cluster_wide("Namespace", "waste", labels={"env": "preview"}),
        *(cluster_wide("Namespace", name) for name in ("pr-41", "preview-cart", "pr-agency", "pr-2go", "previews")),
        cluster_wide("Namespace", "pr-42", age="6d"),
    ],
    "released-volumes": [volume("waste", "Released"), volume("bound", "Bound"), volume("going", "Released", "Delete")],
    "scale-to-zero-at-night": [
        cluster_wide("Namespace", "shop", labels={"sleep-at-night": "true"}),
        scaled("Deployment", "waste", 2),
        scaled("StatefulSet", "waste-db", 1),
        scaled("Deployment", "asleep", 0),
        scaled("Deployment", "elsewhere", 2, namespace="prod"),
    ],
    "unused-clusterrolebindings": bindings("ClusterRole", cluster_wide),
    "unused-clusterroles": [*pair("ClusterRole", RBAC, cluster_wide), binding("ClusterRoleBinding", "b", "used")],
    "unused-configmaps": [*pair("ConfigMap"), pod(volumes=[{"name": "v", "configMap": {"name": "used"}}])],
    "unused-crds": [
        crd_manifest("example.org", "Waste"),
        crd_manifest("example.com", "Widget"),
        made("Widget", "one", "example.com/v1"),
    ],
    "unused-daemonsets": [daemon_set("waste", 0), daemon_set("used", 1)],
    "unused-deployments": [scaled("Deployment", "waste", 0), scaled("Deployment", "idle", 0), autoscaler("a", "idle")],
    "unused-horizontalpodautoscalers": [autoscaler("waste", "gone"), autoscaler("used", "shop"), DEPLOYMENT],
    "unused-ingresses": [
        made("Service", "used"),
        *(made("Ingress", n, NETWORKING, spec={"defaultBackend": {"service": {"name": n}}}) for n in ("waste", "used")),
    ],
    "unused-networkpolicies": selecting("NetworkPolicy", NETWORKING, lambda app: {"podSelector": {"matchLabels": app}}),
    "unused-persistentvolumeclaims": [
        *pair(CLAIM),
        pod(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "used"}}]),
    ],
    "unused-persistentvolumes": [volume("waste", "Released"), volume("used", "Bound")],
    "unused-poddisruptionbudgets": selecting(
        "PodDisruptionBudget", "policy/v1", lambda app: {"selector": {"matchLabels": app}}
    ),
    "unused-priorityclasses": [
        *pair("PriorityClass", "scheduling.k8s.io/v1", cluster_wide),
        pod(priorityClassName="used"),
    ],
    "unused-replicasets": [
        scaled("ReplicaSet", "waste", 0),
        scaled("ReplicaSet", "for-rollback", 0, owners=[DEPLOYMENT]),
        DEPLOYMENT,
    ],
    "unused-rolebindings": bindings("Role", made),
    "unused-roles": [*pair("Role", RBAC), binding("RoleBinding", "b", "used")],
    "unused-secrets": [*pair("Secret"), pod(imagePullSecrets=[{"name": "used"}])],
    "unused-serviceaccounts": [*pair("ServiceAccount"), pod(serviceAccountName="used")],
    "unused-services": selecting("Service", "v1", lambda app: {"selector": app}),
    "unused-statefulsets": [scaled("StatefulSet", "waste", 0), scaled("StatefulSet", "used", 1)],
    "unused-storageclasses": [
        *pair("StorageClass", STORAGE, cluster_wide),
        made(CLAIM, "data", spec=claim_spec(storageClassName="used")),
    ],
    "unused-volumeattachments": [
        cluster_wide("Node", "used"),
        *(cluster_wide("VolumeAttachment", name, STORAGE, spec={"nodeName": name}) for name in ("waste", "used")),
    ],
    "wake-in-the-morning": [
        scaled("Deployment", "waste", 0, labels={"cleaner.projectsveltos.io/wake-replicas": "2"}),
        scaled("StatefulSet", "waste-db", 0, labels={"cleaner.projectsveltos.io/wake-replicas": "1"}),
        scaled("Deployment", "switched-off", 0),
    ],
}
FOUND_BY_NAME = {"preview-namespaces": {"pr-41", "preview-cart"}}


@pytest.mark.parametrize("name", shelf.names())
def test_cleaner_finds_its_waste_and_leaves_the_near_misses(name):
    names = {obj["metadata"]["name"] for obj in CASES[name]}
    expected = {one for one in names if one.startswith("waste")} | FOUND_BY_NAME.get(name, set())
    entries = scan_objects(shelf.manifest_of(name), CASES[name])
    assert set(entries) == expected != set()
    assert {entry.state for entry in entries.values()} <= {"Pending", "Eligible"}


@pytest.mark.parametrize("name", shelf.names())
def test_cleaner_is_a_scan_with_a_grace_period_that_a_real_cluster_accepts(plane, name):
    cleaner = load_cleaner(shelf.manifest_of(name))
    check_against(cleaner, plane.cluster)
    plane.cluster.create(plane.cluster.kind("apps.projectsveltos.io", "Cleaner"), shelf.manifest_of(name), dry_run=True)
    assert (cleaner.name, cleaner.spec.action, list(warnings(cleaner, NOW))) == (name, "Scan", [])
    assert cleaner.spec.conditions.duration or (cleaner.spec.transforms and cleaner.spec.conditions.object_age)


@pytest.mark.parametrize("name", shelf.names())
def test_objects_without_optional_fields_are_not_unknown(name):
    kinds = {(obj["kind"], obj["apiVersion"]) for obj in CASES[name]}
    bare = [manifest(kind, "pr-1", version) for kind, version in kinds if kind != "CustomResourceDefinition"]
    bare.append(manifest("Pod", "no-time", status={"phase": "Pending"}))
    assert "Unknown" not in {entry.state for entry in scan_objects(shelf.manifest_of(name), bare).values()}


def test_released_volume_stays_reserved_for_its_pvcs_name(world):
    claim = {"namespace": world.name, "name": "data", "uid": "1", "resourceVersion": "1"}
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    released = world.create(manifest(VOLUME, world.name, labels={"t": world.name}, spec=spec | {"claimRef": claim}))
    world.patch(released, {"status": {"phase": "Released"}}, "status")
    spec = shelf.manifest_of("released-volumes")["spec"]
    selector = spec["resourcePolicySet"]["resourceSelectors"][0] | {"labelSelector": f"t={world.name}"}
    world.cleaner(selector, action="Transform", **{key: spec[key] for key in ("patch", "resourceDeleteConditions")})
    world.run()
    assert world.get(released)["spec"]["claimRef"] == claim
    world.run(after=timedelta(days=1))
    assert world.get(released)["spec"]["claimRef"] == {"namespace": world.name, "name": "data"}


def test_examples_and_the_docs_show_every_cleaner():
    root = Path(__file__).parents[2]
    assert sorted(path.stem for path in (root / "examples/library").glob("*.yaml")) == shelf.names()
    page = (root / "docs/library.md").read_text()
    assert [name for name in shelf.names() if f"| `{name}` |" not in page] == []
