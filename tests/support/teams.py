"""People who have a built-in role in the test's namespace, and no right anywhere else."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import yaml

from cleaner.api.catalog import CONFIG_MAP, NAMESPACED_REPORT
from cleaner.api.errors import BadInput, CleanerError
from cleaner.cli.app import build_app
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.kube.source import objects
from cleaner.sandbox.processes import wait_for
from tests.support.build import manifest
from tests.support.world import RBAC

COPIES = [{"name": "local", "type": "NamespacedReport"}]
OURS = {"apiGroups": [NAMESPACED_REPORT.group], "resources": ["namespacedreports", "namespacedcleaners"]}


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def data(self):
        return yaml.safe_load(self.out)


class Person:
    def __init__(self, kubeconfig):
        self.kubeconfig, self.cluster = str(kubeconfig), connect(Target(str(kubeconfig)))

    def cli(self, name, *arguments):
        """Runs the command in this process."""
        out, err = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
        try:
            with redirect_stdout(out), redirect_stderr(err):
                status = build_app(name)([name, *arguments, "--kubeconfig", self.kubeconfig], standalone_mode=False)
        except CleanerError as error:
            status = 2 if isinstance(error, BadInput) else 1
            err.write(f"error: {error}")
        return Done(status or 0, out.buffer.getvalue().decode(), err.getvalue())


def admin(world):
    return Person(world.plane.kubeconfig)


def member(world, role):
    """Also has what the chart adds to the built-in roles, which are shared by all tests and so left as they are."""
    account = world.account(OURS | {"verbs": ["get", "list"]}, name=role)
    reference = {"apiGroup": RBAC.partition("/")[0], "kind": "ClusterRole", "name": role}
    world.create(
        manifest("RoleBinding", role, RBAC, subjects=[{"kind": "ServiceAccount"} | account], roleRef=reference)
    )
    path = f"/api/v1/namespaces/{world.name}/serviceaccounts/{role}/token"
    request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}}
    answer = world.cluster.connection.request("POST", path, world.cluster.request_policy, body=request)
    user = {"token": yaml.safe_load(answer)["status"]["token"]}
    person = Person(world.plane.write_kubeconfig(world.folder / f"{role}.kubeconfig", user=user))

    def authorized():
        try:
            return [list(objects(person.cluster, kind, world.name)) for kind in (NAMESPACED_REPORT, CONFIG_MAP)]
        except CleanerError:
            return None

    wait_for(authorized, "the RoleBindings")
    return person


def own_namespace(world):
    """A selector for the test's Namespace."""
    return {"kind": "Namespace", "namespace": world.name}


def previews(world, **spec):
    """A Cleaner that deletes the test's Namespace two days after it first matches, and publishes copies."""
    conditions = {"resourceDeleteConditions": {"duration": "2d"}, "allowProtectedKinds": ["Namespace"]}
    return world.cleaner(own_namespace(world), **{"schedule": "0 3 * * *", "notifications": COPIES} | conditions | spec)
