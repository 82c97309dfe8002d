"""Sets up a team's namespace with a NamespacedCleaner, and runs it in this process."""

import json
import secrets
from datetime import timedelta

from typer.testing import CliRunner

from cleaner.api.catalog import NAMESPACED_CLEANER, NAMESPACED_REPORT
from cleaner.api.errors import CleanerError
from cleaner.api.times import utc_now
from cleaner.cli.app import build_app
from cleaner.kube.source import objects
from cleaner.policy.key import CleanerKey
from cleaner.run.runner import Runner
from cleaner.sandbox.processes import wait_for
from cleaner.store.reports import load_report
from tests.support.build import cleaner_manifest, manifest
from tests.support.world import RBAC, World

MINE = {"kind": "ConfigMap", "labelSelector": "test=mine"}


def namespaced_manifest(*selectors, name="tidy", namespace=None, **spec):
    written = cleaner_manifest(*selectors or [MINE], name=name, **({"serviceAccountName": "janitor"} | spec))
    written["metadata"] |= {"namespace": namespace} if namespace else {}
    return written | {"kind": "NamespacedCleaner"}


def rule(resources, verbs="get list delete", group=""):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


class Team(World):
    """Its NamespacedCleaners are removed afterwards, so that other tests' forecasts do not play them."""

    def __init__(self, plane, folder):
        super().__init__(plane, folder)
        self.key = CleanerKey(self.name, "tidy")

    def bind(self, role, name="janitor", *, everywhere=False):
        """A ServiceAccount that is bound to a ClusterRole."""
        self.create(manifest("ServiceAccount", name))
        subjects = [{"kind": "ServiceAccount", "namespace": self.name, "name": name}]
        reference = {"apiGroup": RBAC.partition("/")[0], "kind": "ClusterRole", "name": role}
        kind = "ClusterRoleBinding" if everywhere else "RoleBinding"
        self.create(manifest(kind, f"{self.name}-{name}", RBAC, subjects=subjects, roleRef=reference))
        return self._once_bound(name)

    def janitor(self, *rules):
        self.account(rule("configmaps"), *rules, name="janitor")
        return self._once_bound("janitor")

    def _once_bound(self, name):
        client = self.cluster.as_account(self.name, name)
        wait_for(lambda: allowed(lambda: client.get(client.kind("", "ConfigMap"), self.name, "none")), "the binding")
        return {"namespace": self.name, "name": name}

    def cleaner(self, *selectors, **spec):
        created = self.create(namespaced_manifest(*selectors, **spec))
        self.callback(self.remove, created)
        return created

    def run(self, name="tidy", **more):
        self.now = max(self.now + timedelta(seconds=1), utc_now())
        return Runner(self.cluster, clock=lambda: self.now, **more).run(CleanerKey(self.name, name))

    def report(self, name="tidy"):
        return load_report(self.cluster, CleanerKey(self.name, name))

    def status(self, name="tidy"):
        return self.cluster.get(NAMESPACED_CLEANER, self.name, name).get("status", {})

    def visible(self):
        """All that cleaner has written where the view role reads it, as text."""
        kinds = NAMESPACED_REPORT, self.cluster.kind("", "Event")
        statuses = [one.get("status") for one in objects(self.cluster, NAMESPACED_CLEANER, self.name)]
        return json.dumps([statuses, *(list(objects(self.cluster, kind, self.name)) for kind in kinds)])

    def command(self, *arguments, account=None):
        """A command in this process, as an admin or as that ServiceAccount. Returns its status and output."""
        kubeconfig = self.plane.kubeconfig
        if account:
            user = {"token": self._token(account)}
            kubeconfig = self.plane.write_kubeconfig(self.folder / secrets.token_hex(4), user=user)
        done = CliRunner().invoke(build_app(), [*map(str, arguments), "--kubeconfig", str(kubeconfig)])
        if isinstance(done.exception, CleanerError):
            return 1, f"{done.output}{done.exception}"
        assert done.exception is None or isinstance(done.exception, SystemExit), done.exc_info
        return done.exit_code, done.output

    def _token(self, account):
        path = f"/api/v1/namespaces/{self.name}/serviceaccounts/{account['name']}/token"
        answer = self.cluster.connection.request("POST", path, self.cluster.request_policy, body={"spec": {}})
        return json.loads(answer)["status"]["token"]


def allowed(request):
    try:
        request()
    except CleanerError as error:
        assert getattr(error, "code", None) == 403, error
        return False
    return True
