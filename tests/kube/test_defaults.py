"""Manifests get the defaults that a real API server gives them."""

from copy import deepcopy

import pytest

from cleaner.api.objects import ref_of
from cleaner.kube.defaults import with_defaults
from cleaner.kube.manifests import Manifests
from cleaner.sandbox.processes import wait_for
from tests.support.build import claim_spec, crd_manifest, manifest, pod_spec

RBAC = "rbac.authorization.k8s.io/v1"
AMOUNTS = [0.5, 1, "1000m", "1500m", "1024Mi", "1.5Gi", "0.5Ki", "1.5Ki", "1000Ki", "2000", "1000M", "1.5G", "0Gi"]
IMAGES = ["a", "a:latest", "a:1", "example.com:5000/a", f"a@sha256:{'0' * 64}", f"a:latest@sha256:{'0' * 64}"]
POD = {
    "containers": [{"name": f"c{number}", "image": image} for number, image in enumerate(IMAGES)],
    "initContainers": [
        {"name": "init", "image": "a", "ports": [{"containerPort": 80}], "resources": {"limits": {"cpu": 2}}}
    ],
    "volumes": [{"name": "scratch"}],
    "serviceAccount": "default",
}
TEMPLATE = {"metadata": {"labels": {"app": "a"}}, "spec": POD}
WORKLOAD = {"selector": {"matchLabels": {"app": "a"}}, "template": TEMPLATE}
JOB = {"template": {"spec": pod_spec(restartPolicy="Never")}}
PORTS = {"ports": [{"port": 80}]}
TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}
VOLUME = {"capacity": {"storage": "1024Mi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
WRITTEN = [
    manifest("Namespace", "a"),
    manifest("Secret", "a", data={"a": "YQ==", "b": "YQ=="}, stringData={"b": "süß"}),
    manifest("ConfigMap", "a", data={}, metadata={"labels": {}, "finalizers": []}),
    manifest("Pod", "a", spec=POD),
    manifest("Service", "a", spec=PORTS),
    manifest("Service", "a", spec=PORTS | {"type": "NodePort"}),
    manifest("Service", "a", spec={"type": "ExternalName", "externalName": "example.com"}),
    manifest("PersistentVolumeClaim", "a", spec=claim_spec()),
    manifest("PersistentVolume", "a", spec=VOLUME),
    manifest("ResourceQuota", "a", spec={"hard": {f"requests.hugepages-{n}Mi": a for n, a in enumerate(AMOUNTS, 1)}}),
    manifest("ReplicationController", "a", spec={"template": TEMPLATE}),
    *(
        manifest(kind, "a", "apps/v1", spec=WORKLOAD)
        for kind in ("Deployment", "ReplicaSet", "DaemonSet", "StatefulSet")
    ),
    manifest("Deployment", "a", "apps/v1", spec=WORKLOAD | {"replicas": 0, "strategy": {"type": "Recreate"}}),
    manifest("Job", "a", "batch/v1", spec=JOB),
    manifest("Job", "a", "batch/v1", labels={"own": "label"}, spec=JOB | {"parallelism": 2}),
    manifest("CronJob", "a", "batch/v1", spec={"schedule": "@daily", "jobTemplate": {"spec": JOB}}),
    manifest("HorizontalPodAutoscaler", "a", "autoscaling/v2", spec={"maxReplicas": 2, "scaleTargetRef": TARGET}),
    manifest("NetworkPolicy", "a", "networking.k8s.io/v1", spec={"egress": [{"ports": [{"port": 53}]}]}),
    manifest("NetworkPolicy", "a", "networking.k8s.io/v1", spec={"egress": []}),
    manifest("StorageClass", "a", "storage.k8s.io/v1", provisioner="example.com/disk"),
    manifest("PriorityClass", "a", "scheduling.k8s.io/v1", value=1),
    manifest("RoleBinding", "a", RBAC, roleRef={"kind": "Role", "name": "a"}, subjects=[{"kind": "User", "name": "a"}]),
    manifest("ClusterRole", "a", RBAC, namespace="dropped"),
]


def leaves(value, path=()):
    if isinstance(value, dict | list):
        yield path, type(value)
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, (*path, key))
    else:
        yield path, value


def offline(world, obj, *others):
    found = Manifests([obj, *others], world.name)
    return next(found.pages(found.kind(*ref_of(obj).group_kind)))[0]


def stored(world, obj):
    kind = world.kind_of(obj)
    obj = obj | {"metadata": obj["metadata"] | {"namespace": world.name}} if kind.namespaced else obj
    return world.cluster.create(kind, obj, dry_run=True)


@pytest.mark.parametrize("written", WRITTEN, ids=lambda obj: obj["kind"])
def test_every_value_is_the_one_that_the_server_stores(world, written):
    before = deepcopy(written)
    supplied = offline(world, written)
    assert set(leaves(supplied)) - set(leaves(stored(world, written))) == set()
    assert supplied != written | {"metadata": written["metadata"] | {"namespace": world.name}}
    assert written == before


def test_values_that_yaml_aliases_share_stay_apart():
    labels = {"app": "a"}
    job = manifest("Job", "a", "batch/v1", labels=labels, spec={"template": {"metadata": {"labels": labels}}})
    assert with_defaults(job)["metadata"]["labels"] == labels == {"app": "a"}


def test_custom_resource_gets_the_defaults_of_its_crd(world):
    port = {"type": "object", "properties": {"number": {"type": "integer", "default": 80}}}
    fields = {
        "size": {"type": "integer", "default": 1},
        "given": {"type": "integer", "default": 1},
        "blank": {"type": "integer", "default": 1},
        "optional": {"type": "integer", "default": 1, "nullable": True},
        "port": port | {"default": {}},
        "absent": port,
        "list": {"type": "array", "items": port},
        "map": {"type": "object", "additionalProperties": port},
    }
    group, schema = (
        f"{world.name}.example.com",
        {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}},
    )
    crd = crd_manifest(group, "Widget", schema=schema)
    world.create(crd)
    wait_for(lambda: world.cluster.catalog().get(group, "Widget"))
    spec = {"given": 0, "blank": None, "optional": None, "list": [{}], "map": {"a": {}}}
    widget = manifest("Widget", "a", f"{group}/v1", spec=spec)
    assert offline(world, widget, crd)["spec"] == stored(world, widget)["spec"] != spec


@pytest.mark.parametrize("wrong", [None, "text", 1, [], [None], {"a": None}], ids=str)
def test_a_field_of_the_wrong_type_is_passed_over(wrong):
    for written in WRITTEN:
        for path in (path for path, _ in leaves(written) if path and path[0] not in ("apiVersion", "kind", "metadata")):
            obj = parent = deepcopy(written)
            for step in path[:-1]:
                parent = parent[step]
            parent[path[-1]] = wrong
            assert with_defaults(obj)["metadata"]["name"] == "a"
