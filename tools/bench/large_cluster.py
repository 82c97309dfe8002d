"""Fills a control plane like a company's cluster: 300 namespaces with an application each, and 150 CRDs."""

import base64
import random
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from cleaner.api.objects import Obj
from cleaner.kube.cluster import Cluster
from tools.bench.rig import Rig

NAMESPACES = 300
CRDS = 150
_RBAC = "rbac.authorization.k8s.io"


def populate(rig: Rig) -> None:
    rig.install_crds([_definition(number) for number in range(CRDS)])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: _application(rig.cluster, number), range(NAMESPACES)))


def noise(count: int, size: int) -> Iterator[str]:
    """Texts of `size` random bytes in base64, which compress as badly as keys and Helm releases do."""
    return (base64.b64encode(random.Random(number).randbytes(size)).decode() for number in range(count))


def _group(number: int) -> str:
    return f"addon{number % 15}.example.com"


def _definition(number: int) -> Obj:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": _group(number),
        "scope": "Namespaced",
        "names": {"kind": f"Thing{number}", "plural": f"thing{number}s"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return {"metadata": {"name": f"thing{number}s.{_group(number)}"}, "spec": spec}


def _application(cluster: Cluster, number: int) -> None:
    """What controllers would make is made here. One application in ten has left something behind."""
    namespace, labels = f"team-{number}", {"app": "web"}

    def create(group: str, kind: str, name: str, owners: Iterable[Obj] = (), **body: object) -> Obj:
        found = cluster.kind(group, kind)
        identity = {"apiVersion": found.api_version, "kind": kind}
        metadata = {"name": name, "namespace": namespace, "labels": labels, "ownerReferences": list(owners)}
        made = cluster.create(found, identity | {"metadata": metadata} | body, brief=True)
        return identity | {"name": name, "uid": made["metadata"]["uid"], "controller": True}

    create("", "Namespace", namespace)
    for name in ("web", "left-behind") if number % 10 == 0 else ("web",):
        create("", "ConfigMap", name, data={"settings": "key = value\n" * 150})
        create("", "Secret", name, stringData={"password": f"{number:032}"})
        create("", "ServiceAccount", name)
        create(_RBAC, "Role", name, rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}])
    subjects = [{"kind": "ServiceAccount", "name": "web", "namespace": namespace}]
    create(_RBAC, "RoleBinding", "web", subjects=subjects, roleRef={"kind": "Role", "name": "web"})
    create("", "Service", "web", spec={"selector": labels, "ports": [{"port": 80}]})
    sources = [{"configMapRef": {"name": "web"}}, {"secretRef": {"name": "web"}}]
    pod = {"serviceAccountName": "web", "containers": [{"name": "web", "image": "web:2", "envFrom": sources}]}
    spec = {"replicas": 3, "selector": {"matchLabels": labels}}
    spec["template"] = {"metadata": {"labels": labels}, "spec": pod}
    deployment = create("apps", "Deployment", "web", spec=spec)
    create("apps", "ReplicaSet", "web-1", [deployment], spec=spec | {"replicas": 0})
    current = create("apps", "ReplicaSet", "web-2", [deployment], spec=spec)
    for replica in range(3):
        create("", "Pod", f"web-2-{replica}", [current], spec=pod)
    for name, thing in (("rare", number % CRDS), ("common", number % 7)):
        create(_group(thing), f"Thing{thing}", name, spec={"secretName": "web"})
