"""Makes up audit logs, in the API server's format, for the checker's own tests."""

import copy
import itertools
from datetime import UTC, datetime
from urllib.parse import urlencode

from tests.soak.checker.judge import Judge
from tests.soak.checker.promise import DEPENDENTS
from tests.soak.checker.record import TAG
from tests.soak.checker.selection import USERS

CONTROLLER = "kube-controller-manager/v1.34.3 (linux/amd64) kubernetes/abcdef0/some-controller"
CLUSTER_SCOPED = ("namespaces", "cleaners", "reports")


def stamp(time, precision="seconds"):
    return datetime.fromtimestamp(time, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


class MadeUp:
    """A cluster with the Cleaner `c`, its namespace `home`, and the namespace `n`. Objects are known by name."""

    def __init__(self, selector=None, **spec):
        self.time, self.events, self._objects, self._numbers = 1.8e9, [], {}, itertools.count(1)
        self._tag = None
        selector = {"kind": "ConfigMap", "namespace": "n", "labelSelector": "sweep=yes"} | (selector or {})
        spec = {"action": "Delete", "resourcePolicySet": {"resourceSelectors": [selector]}} | spec
        self.create("n", "namespaces")
        self.create("home", "namespaces")
        self.create("c", "cleaners", spec=spec, metadata={"generation": 1})

    def wait(self, seconds):
        self.time += seconds

    def create(self, name, resource="configmaps", *, owners=(), annotations=None, metadata=None, by="others", **fields):
        whole = {"name": name, "uid": f"{name}-{next(self._numbers)}", "creationTimestamp": stamp(self.time)}
        whole |= {"labels": {"sweep": "yes", "app": "a"}, "annotations": annotations or {}}
        whole |= {"ownerReferences": [{"uid": self.get(owner)["metadata"]["uid"]} for owner in owners]}
        self._store("create", name, resource, {"metadata": whole | (metadata or {}), **fields}, by)

    def get(self, name):
        return copy.deepcopy(self._objects[name][1])

    def change(self, name, *, by="others", takes=0.002, metadata=None, **fields):
        obj = self.get(name) | fields
        obj["metadata"] |= metadata or {}
        self._store("patch", name, self._objects[name][0], obj, by, takes)

    def annotate(self, name, annotations, **more):
        self.change(name, metadata={"annotations": annotations}, **more)

    def remove(self, name, by="others", body=None):
        details = {"name": name, "uid": self.get(name)["metadata"]["uid"]}
        self._log("delete", self._objects[name][0], name, by, body, {"kind": "Status", "details": details})

    def collect(self, *names):
        for name in names:
            self.remove(name, CONTROLLER)

    def start_run(self, *, resumed=False, unlisted=None):
        self.wait(1)
        trigger = self._tag["trigger"] if resumed else self.time
        self._tag = {"run": next(self._numbers), "cleaner": "c", "home": "home", "now": int(self.time)}
        self._tag["trigger"] = trigger
        self.change("c", by=None)
        for resource in {*DEPENDENTS, *USERS, "namespaces"} - {unlisted}:
            self._log("list", resource, None, None)

    def read(self, resource, name, takes):
        self._log("get", resource, name, None, takes=takes)

    def report(self, **states):
        """Each state is written as in `a="Eligible/Due"`."""
        entries = [
            {"resource": {"uid": self.get(name)["metadata"]["uid"]}}
            | dict(zip(("state", "code"), state.split("/"), strict=True))
            for name, state in states.items()
        ]
        spec = {"runTime": stamp(self._tag["now"]), "resourceInfo": entries}
        self._store("update", "report", "reports", {"metadata": {"name": "c", "uid": "report"}, "spec": spec}, None)

    def delete(self, name, **body):
        metadata = self.get(name)["metadata"]
        preconditions = {key: metadata[key] for key in ("uid", "resourceVersion")}
        self.remove(name, None, {"preconditions": preconditions} | body)

    def update(self, name, *, metadata=None, **fields):
        obj = self.get(name) | fields
        obj["metadata"] |= metadata or {}
        self._store("update", name, self._objects[name][0], obj, None)

    def end_run(self, end="finished"):
        if end != "killed":
            self.change("c", by=None, status={"lastRunTime": stamp(self._tag["now"])})
        self._log("get", None, None, TAG + urlencode(self._tag | {"end": end}))

    def _store(self, verb, key, resource, obj, by, takes=0.002):
        answer = copy.deepcopy(obj)
        answer["metadata"]["resourceVersion"] = str(next(self._numbers))
        self._objects[key] = resource, answer
        self._log(verb, resource, obj["metadata"]["name"], by, obj, answer, takes)

    def _log(self, verb, resource, name, by, body=None, answer=None, takes=0.002):
        """Without `by`, it is the run's request. Nobody waits for a slow write of someone else's."""
        namespace = "n" if name and resource not in CLUSTER_SCOPED else None
        event = {
            "auditID": f"line-{len(self.events)}",
            "verb": verb,
            "requestURI": f"/{resource}/{name}",
            "userAgent": by or TAG + urlencode(self._tag | {"sent": self.time}),
            "objectRef": {"resource": resource, "namespace": namespace, "name": name},
            "responseStatus": {"code": 200},
            "requestObject": body,
            "responseObject": answer,
            "requestReceivedTimestamp": stamp(self.time, "microseconds"),
            "stageTimestamp": stamp(self.time + takes, "microseconds"),
        }
        self.events.append(event)
        self.wait(0.004 if by else takes + 0.002)

    def judged(self):
        breaches = []
        judge = Judge(breaches.append)
        for event in sorted(self.events, key=lambda event: event["stageTimestamp"]):
            judge.add(event)
        judge.finish()
        return breaches, judge

    def codes(self):
        return [breach["code"] for breach in self.judged()[0]]
