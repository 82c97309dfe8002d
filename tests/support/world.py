"""Gives one test its own namespace and Cleaner on the shared control plane."""

import secrets
from contextlib import ExitStack, suppress
from datetime import timedelta

from cleaner.api.catalog import CLEANER, NAMESPACE
from cleaner.api.errors import CleanerError
from cleaner.api.objects import ref_of
from cleaner.api.times import utc_now
from cleaner.policy.key import CleanerKey
from cleaner.run.runner import Runner
from cleaner.sandbox.processes import Process
from cleaner.store.reports import load_report
from tests.support.build import CLEANER_COMMAND, cleaner_manifest, cli, manifest

RBAC = "rbac.authorization.k8s.io/v1"
MINE = {"test": "mine"}


class World(ExitStack):
    """`name` is its namespace and its Cleaner's name. What it creates outside a namespace is removed afterwards."""

    def __init__(self, plane, folder):
        super().__init__()
        self.plane, self.cluster, self.folder = plane, plane.cluster, folder
        self.name = f"t-{secrets.token_hex(4)}"
        self.key, self.now = CleanerKey.named(self.name), utc_now()
        self.cluster.create(NAMESPACE, manifest("Namespace", self.name))

    def kind_of(self, obj):
        return self.cluster.kind(*ref_of(obj).group_kind, obj["apiVersion"].rpartition("/")[2])

    def create(self, obj):
        kind = self.kind_of(obj)
        if kind.namespaced:
            obj = obj | {"metadata": {"namespace": self.name} | obj["metadata"]}
        created = self.cluster.create(kind, obj)
        if not kind.namespaced or obj["metadata"]["namespace"] in ("default", "kube-system"):
            self.callback(self.remove, created)
        return created

    def config_map(self, name, labels=None, **more):
        """One that the default Cleaner selects."""
        return self.create(manifest("ConfigMap", name, labels=MINE | (labels or {}), **more))

    def cleaner(self, *selectors, name=None, **spec):
        """By default a Delete of `config_map`s that its schedule never runs."""
        return self.create(cleaner_manifest(*selectors or [self.selector()], name=name or self.name, **spec))

    def selector(self, kind="ConfigMap", **more):
        return {"kind": kind, "namespace": self.name, "labelSelector": "test=mine"} | more

    def account(self, *rules, name="team", cluster_wide=False):
        """A ServiceAccount with these RBAC rules, as a serviceAccountRef."""
        self.create(manifest("ServiceAccount", name))
        role, role_name = "ClusterRole" if cluster_wide else "Role", f"{self.name}-{name}"
        self.create(manifest(role, role_name, RBAC, rules=list(rules)))
        subjects = [{"kind": "ServiceAccount", "namespace": self.name, "name": name}]
        reference = {"apiGroup": RBAC.partition("/")[0], "kind": role, "name": role_name}
        self.create(manifest(f"{role}Binding", role_name, RBAC, subjects=subjects, roleRef=reference))
        return {"namespace": self.name, "name": name}

    def kubeconfig_of(self, account):
        token = self.plane.kubectl("create", "token", account["name"], "-n", account["namespace"]).stdout.strip()
        return self.plane.write_kubeconfig(self.folder / f"{account['name']}.kubeconfig", user={"token": token})

    def get(self, obj):
        return self.cluster.get(self.kind_of(obj), obj["metadata"].get("namespace"), obj["metadata"]["name"])

    def exists(self, obj):
        """That very object, and not on its way out."""
        live = self.get(obj)
        return bool(live) and ref_of(live).uid == ref_of(obj).uid and "deletionTimestamp" not in live["metadata"]

    def patch(self, obj, change, subresource=None):
        ref = ref_of(obj)
        return self.cluster.patch(self.kind_of(obj), ref.namespace, ref.name, change, subresource=subresource)

    def annotate(self, obj, annotations):
        return self.patch(obj, {"metadata": {"annotations": annotations}})

    def remove(self, obj):
        ref = ref_of(obj)
        with suppress(CleanerError):
            kind = self.kind_of(obj)
            path = f"/apis/{kind.api_version}" if kind.group else "/api/v1"
            path += f"/namespaces/{ref.namespace}" if ref.namespace else ""
            self.cluster.connection.request("DELETE", f"{path}/{kind.plural}/{ref.name}", self.cluster.request_policy)

    def run(self, name=None, *, after=timedelta(seconds=1), cluster=None, trigger=None, **more):
        """One run in this process, on a clock that moves on by `after` from the last run."""
        self.now = max(self.now + after, utc_now()) if after > timedelta() else self.now + after
        return Runner(cluster or self.cluster, clock=lambda: self.now, **more).run(
            CleanerKey.named(name or self.name), trigger
        )

    def report(self, name=None):
        return load_report(self.cluster, CleanerKey.named(name or self.name))

    def status(self, name=None):
        return self.cluster.get(CLEANER, None, name or self.name).get("status", {})

    def cli(self, *arguments, kubeconfig=None, **more):
        return cli(*arguments, "--kubeconfig", kubeconfig or self.plane.kubeconfig, **more)

    def start(self, *arguments, kubeconfig=None):
        """A `cleaner` command in the background, which ends with the test."""
        command = [*CLEANER_COMMAND, *arguments, "--kubeconfig", str(kubeconfig or self.plane.kubeconfig)]
        process = Process(command, self.folder / f"{arguments[0]}-{secrets.token_hex(2)}.log")
        self.callback(process.stop)
        return process

    def operator(self, *arguments, **more):
        """The real operator process, with the test's namespace plus `-system` as its own."""
        namespace = manifest("Namespace", f"{self.name}-system")
        if not self.get(namespace):
            self.cluster.create(NAMESPACE, namespace)
        return self.start("operator", "--namespace", f"{self.name}-system", *arguments, **more)
