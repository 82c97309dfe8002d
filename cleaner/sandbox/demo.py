"""Runs `cleaner demo` on a local control plane, where objects are reported, kept and deleted, and owners warned."""

import os
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from textwrap import indent

from cleaner.api.catalog import CLEANER, NAMESPACE
from cleaner.api.documents import to_yaml
from cleaner.api.errors import CleanerError
from cleaner.api.names import API_VERSION, KEEP, OPERATOR_NAMESPACE, RUN_NOW
from cleaner.api.objects import Obj
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.inbox import Inbox
from cleaner.sandbox.processes import Process, free_ports, wait_for
from cleaner.sandbox.programs import program

NAME = "old-previews"
_COMMAND = (sys.executable, "-m", "cleaner")
_SELECTOR = {"group": "apps", "kind": "Deployment", "namespace": "previews", "where": "spec.replicas == `0`"}
_CLEANER = {
    "apiVersion": API_VERSION,
    "kind": "Cleaner",
    "metadata": {"name": NAME},
    "spec": {
        "schedule": "0 3 * * *",
        "action": "Delete",
        "resourcePolicySet": {"resourceSelectors": [_SELECTOR]},
        "resourceDeleteConditions": {"occurrences": 2},
        "rollback": {"storage": "Report"},
    },
}
_WARNING = {
    "apiVersion": API_VERSION,
    "kind": "Cleaner",
    "metadata": {"name": "idle-staging"},
    "spec": {
        "schedule": "0 3 * * *",
        "action": "Delete",
        "resourcePolicySet": {"resourceSelectors": [_SELECTOR | {"namespace": "staging"}]},
        "resourceDeleteConditions": {"notifiedFor": "2d"},
        "ownerKeys": ["team"],
        "notifications": [
            {
                "name": "teams",
                "type": "Webhook",
                "notificationRef": {"namespace": OPERATOR_NAMESPACE, "name": "chat"},
                "perOwner": {"secretName": "chat-{owner}"},
            }
        ],
    },
}
_COLUMNS = '{range .spec.resourceInfo[*]}{.resource.name}{"\\t"}{.state}{"\\t"}{.reason}{"\\n"}{end}'


class Demo(ExitStack):
    """Leaving its `with` block ends every process that it started."""

    def tell_story(self) -> None:
        _heading("Starting etcd, kube-apiserver, the controller manager and the operator, on loopback")
        self.plane = self.enter_context(ControlPlane())
        self.plane.install_crds()
        for name in (OPERATOR_NAMESPACE, "previews", "staging"):
            self.plane.cluster.create(NAMESPACE, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self._operator = self._start("operator", "--cluster-name", "demo")

        _heading("Five previews. Four are scaled to zero, and Helm is told to keep one of those")
        helm = {"helm.sh/resource-policy": "keep"}
        previews = [_preview("pr-41"), _preview("pr-42"), _preview("pr-43"), _preview("pr-44", replicas=1)]
        self.plane.kubectl("apply", "-f", "-", stdin=to_yaml([*previews, _preview("showroom", annotations=helm)]))
        self._kubectl("get", "deployments", "-n", "previews")

        _heading("A Cleaner deletes the idle ones after two nightly runs. We ask for the runs instead of waiting")
        print(to_yaml([_CLEANER]))
        self.plane.kubectl("apply", "-f", "-", stdin=to_yaml([_CLEANER]))
        self._run(NAME, 1, "the idle previews are reported, and nothing is deleted")

        _heading("One team marks its preview as kept. Another scales its own up again")
        self._kubectl("annotate", "deployment/pr-42", "-n", "previews", f"{KEEP}=true")
        self._kubectl("scale", "deployment/pr-43", "-n", "previews", "--replicas=1")
        self._run(NAME, 2, "the counters go up")
        self._run(NAME, 3, "what is still idle and not kept is deleted")

        _heading("What is left")
        self._kubectl("get", "deployments", "-n", "previews")
        self._kubectl("get", "cleaners")
        self._kubectl("get", "reports", NAME)

        _heading("What went is on record, with the command that brings it back")
        print("$ cleaner history", flush=True)
        subprocess.run([*_COMMAND, "history", "--kubeconfig", str(self.plane.kubeconfig)], check=False)
        self._warn_owners()

    def _warn_owners(self) -> None:
        _heading(
            "Another Cleaner deletes only what its owner was warned of two days before. One team's webhook is gone"
        )
        inbox = self.enter_context(Inbox("platform", "shop"))
        channels = {"chat": "platform", "chat-shop": "shop", "chat-search": "removed"}
        secrets = [_secret(name, inbox.url(channel)) for name, channel in channels.items()]
        idle = [_preview(name, 0, {"team": team}, "staging") for name, team in (("cart", "shop"), ("index", "search"))]
        print(to_yaml([_WARNING]))
        self.plane.kubectl("apply", "-f", "-", stdin=to_yaml([*secrets, *idle, _WARNING]))
        self._run("idle-staging", 1, "one team is warned, and the other's Deployment waits", "NotificationFailed")
        _heading("This has arrived in the chat of the team shop")
        print(indent("\n\n".join(inbox.messages["shop"]), "    "), flush=True)

    def stay_up(self) -> None:
        (port,) = free_ports(1)
        dashboard = self._start("dashboard", "--port", str(port), "--allow-changes")
        dashboard.wait_to_say(f":{port}")
        folders = os.pathsep.join((str(program("kubectl").parent), str(Path(sys.executable).parent)))
        _heading("The cluster stays up until you press Ctrl-C")
        print(f"Dashboard: http://127.0.0.1:{port}/\n\nIn another terminal:\n")
        print(f"    export KUBECONFIG={shlex.quote(str(self.plane.kubeconfig))} PATH={shlex.quote(folders)}:$PATH")
        for line in (
            f"kubectl get report {NAME} -o yaml",
            "cleaner explain deployment/pr-42 -n previews",
            f"cleaner restore {NAME}",
            "cleaner scan --library",
        ):
            print(f"    {line}", flush=True)
        self._operator.child.wait()
        self._operator.check()

    def _start(self, *arguments: str) -> Process:
        command = [*_COMMAND, *arguments, "--kubeconfig", str(self.plane.kubeconfig)]
        # The demo's messages go to loopback, and not through the user's proxy.
        direct = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        process = Process(command, self.plane.folder / f"{arguments[0]}.log", direct)
        self.callback(process.stop)
        return process

    def _kubectl(self, *arguments: str) -> None:
        print(f"$ kubectl {shlex.join(arguments)}\n{self.plane.kubectl(*arguments).stdout}", flush=True)

    def _run(self, name: str, number: int, what: str, ending: str = "Succeeded") -> None:
        _heading(f"Run {number}: {what}")
        self.plane.kubectl("annotate", "--overwrite", "cleaner", name, f"{RUN_NOW}={number}")

        def ended() -> Obj | None:
            self._operator.check()
            status: Obj = (self.plane.cluster.get(CLEANER, None, name) or {}).get("status", {})
            return status if status.get("lastRunNow") == str(number) else None

        status = wait_for(ended, "the run")
        if (failure := status.get("failureMessage")) and status["conditions"][0]["reason"] != ending:
            raise CleanerError(failure)
        for line in self.plane.kubectl("get", "report", name, "-o", f"jsonpath={_COLUMNS}").stdout.splitlines():
            print("    {:<10} {:<9} {}".format(*line.split("\t")), flush=True)


def _heading(text: str) -> None:
    print(f"\n\033[1m== {text}\033[0m\n" if sys.stdout.isatty() else f"\n== {text}\n", flush=True)


def _secret(name: str, url: str) -> Obj:
    metadata = {"name": name, "namespace": OPERATOR_NAMESPACE}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"WEBHOOK_URL": url}}


def _preview(name: str, replicas: int = 0, annotations: Obj | None = None, namespace: str = "previews") -> Obj:
    labels, containers = {"app": name}, [{"name": "shop", "image": "example.com/shop"}]
    template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace, "annotations": annotations or {}},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    }
