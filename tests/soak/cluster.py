"""The soak's control plane, which keeps an audit log, and the client with which the soak itself talks to it."""

import json
import os
import secrets
import ssl

import aiohttp
import orjson

from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import Process
from cleaner.sandbox.programs import program

GROUPS = dict.fromkeys(["Deployment", "ReplicaSet", "StatefulSet"], "apps/v1") | {"Job": "batch/v1"}
GROUPS |= dict.fromkeys(["Cleaner", "Report"], "apps.projectsveltos.io/v1alpha1")
_RECORDED = {
    "": ["namespaces", "configmaps", "pods", "persistentvolumeclaims"],
    "apps": ["deployments", "replicasets", "statefulsets"],
    "batch": ["jobs"],
    "apps.projectsveltos.io": ["cleaners", "reports"],
}
_CONTROLLERS = (
    "garbagecollector,namespace,pvc-protection,serviceaccount,root-ca-cert-publisher,"
    "deployment,replicaset,statefulset,job"
)
# A run that has something to delete lists every kind, which is most of the soak's cost.
_NOT_SERVED = (
    *("autoscaling/v1", "autoscaling/v2", "events.k8s.io/v1", "policy/v1", "resource.k8s.io/v1"),
    *("certificates.k8s.io/v1", "flowcontrol.apiserver.k8s.io/v1", "rbac.authorization.k8s.io/v1"),
    *("apps/v1/daemonsets", "batch/v1/cronjobs", "/v1/podtemplates", "/v1/replicationcontrollers"),
    *(f"networking.k8s.io/v1/{name}" for name in ("ingresses", "networkpolicies")),
    *(f"storage.k8s.io/v1/{name}" for name in ("csistoragecapacities", "csidrivers", "csinodes", "volumeattachments")),
)
# Every write to a kind that the soak uses, whole, and every other request of a run.
_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "omitManagedFields": True,
    "rules": [
        {
            "level": "RequestResponse",
            "verbs": ["create", "update", "patch", "delete", "deletecollection"],
            "resources": [
                {"group": group, "resources": [*names, *(f"{name}/*" for name in names)]}
                for group, names in _RECORDED.items()
            ],
        },
        {"level": "Metadata", "users": ["runs"]},
    ],
}


class AuditedPlane(ControlPlane):
    """`audit` is the log's folder. Runs use `run_token`. etcd's history and Events are kept briefly."""

    def __init__(self):
        super().__init__(_CONTROLLERS)
        self.run_token = secrets.token_hex(16)

    def _spawn(self, name, *arguments):
        if name == "etcd":
            arguments += ("--snapshot-count=5000",) + ("--unsafe-no-fsync",) * (
                "ETCD_UNSAFE_NO_FSYNC" not in os.environ
            )
        if name == "kube-apiserver":
            self.audit = self.folder / "audit"
            self.audit.mkdir()
            (self.folder / "policy.json").write_text(json.dumps(_POLICY))
            with (self.folder / "tokens.csv").open("a") as tokens:
                tokens.write(f"{self.run_token},runs,runs,system:masters\n")
            # Both users may do everything anyway, and RBAC's own roles would be most of what a run lists.
            arguments = tuple(each.replace("mode=RBAC", "mode=AlwaysAllow") for each in arguments)
            arguments += (
                f"--audit-policy-file={self.folder}/policy.json",
                f"--audit-log-path={self.audit}/audit.log",
                "--audit-log-maxsize=16",
                "--etcd-compaction-interval=1m",
                "--event-ttl=30s",
                "--enable-priority-and-fairness=false",
                "--runtime-config=" + ",".join(f"{api}=false" for api in _NOT_SERVED),
            )
        log, environment = self.folder / f"{name}.log", os.environ | {"GOGC": "300"}
        self._processes[name] = Process([program(name), *arguments], log, environment)

    def session(self, token):
        trust = ssl.create_default_context(cafile=self.folder / "ca.pem")
        headers = {"Authorization": f"Bearer {token}", "User-Agent": "others"}
        connector = aiohttp.TCPConnector(ssl=trust)
        return aiohttp.ClientSession(connector=connector, headers=headers, skip_auto_headers=["Accept-Encoding"])


class Api:
    """A write gives None if it lost a race with a run or a controller. Any other refusal is the soak's own mistake."""

    def __init__(self, server, session):
        self._server, self._session = server, session
        self.writes = 0

    async def list(self, kind, namespace=None, labels=""):
        found = await self._send("GET", f"{_path(kind, namespace)}?labelSelector={labels}")
        return [item | {"kind": kind} for item in found.get("items") or ()]

    async def get(self, kind, name):
        return await self._send("GET", f"{_path(kind)}/{name}")

    async def create(self, obj):
        obj = obj | {"apiVersion": GROUPS.get(obj["kind"], "v1")}
        return await self._send("POST", _path(obj["kind"], obj["metadata"].get("namespace")), obj)

    async def replace(self, obj):
        return await self._send("PUT", _address(obj), obj)

    async def patch(self, obj, change):
        return await self._send("PATCH", _address(obj), change, "application/merge-patch+json")

    async def delete(self, obj):
        return await self._send("DELETE", _address(obj), {"propagationPolicy": "Background"})

    async def _send(self, method, path, body=None, content_type="application/json"):
        data, headers = body and orjson.dumps(body), {"Content-Type": content_type}
        async with self._session.request(method, self._server + path, data=data, headers=headers) as answer:
            text = await answer.read()
        if answer.status in (404, 409) or (answer.status == 403 and b"NamespaceTerminating" in text):
            return None
        if answer.status == 422 and b"if the object is being deleted" in text:
            return None
        if not answer.ok:
            raise RuntimeError(f"{method} {path}: {text.decode()}")
        self.writes += method != "GET"
        return orjson.loads(text)


def _path(kind, namespace=None):
    root = f"/apis/{GROUPS[kind]}" if kind in GROUPS else "/api/v1"
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{kind.lower()}s"


def _address(obj):
    return f"{_path(obj['kind'], obj['metadata'].get('namespace'))}/{obj['metadata']['name']}"
