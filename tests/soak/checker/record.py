"""Rebuilds every version of every object from the API server's audit log.

A write took effect at some moment between the server's receiving it and its finishing. So the record does not say what
an object was at a moment, but what it can have been. A breach is reported only if every possibility is one.
"""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import parse_qsl, unquote

import orjson

# The soak's proxy starts the User-Agent with this, and goes on with a query string that says whose request it is.
TAG = "soak?"
WRITES = ("create", "update", "patch", "delete", "deletecollection")


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


class Request:
    """One line of the audit log. `begun` and `done` are the server's times."""

    def __init__(self, event):
        self.id, self.verb, self.uri = event["auditID"], event["verb"], event["requestURI"]
        self.agent, self.code = event.get("userAgent", ""), event.get("responseStatus", {}).get("code", 0)
        target = event.get("objectRef", {})
        self.resource, self.name = target.get("resource"), target.get("name")
        self.subresource = target.get("subresource")
        self.namespace = None if self.resource == "namespaces" else target.get("namespace")
        self.begun, self.done = seconds(event["requestReceivedTimestamp"]), seconds(event["stageTimestamp"])
        self.body, self.answer = event.get("requestObject") or {}, event.get("responseObject") or {}
        self.tag = dict(parse_qsl(self.agent.removeprefix(TAG))) if self.agent.startswith(TAG) else {}
        self.run = self.tag.get("run")
        self.sent, self.held = float(self.tag.get("sent", self.begun)), float(self.tag.get("held", 0))
        self.ok = 200 <= self.code < 300
        self.wrote = self.ok and self.verb in WRITES and "dryRun" not in self.uri

    @property
    def by_controller(self):
        return self.agent.startswith("kube-controller-manager")

    def __str__(self):
        who = f"run {self.run}" if self.run else self.agent.rpartition("/")[2]
        text = f"{self.begun:.3f}..{self.done:.3f} {self.id} {who}: {self.verb} {unquote(self.uri)} {self.code}"
        if self.verb in ("patch", "delete"):
            text += f" {orjson.dumps(self.body).decode()[:240]}"
        if version := self.answer.get("metadata", {}).get("resourceVersion"):
            text += f" -> resourceVersion {version}"
        return text + (f" [{self.tag['fault']}]" if "fault" in self.tag else "")


@dataclass(eq=False)
class Version:
    number: int
    obj: dict
    request: Request
    begun: float
    done: float
    metadata_only: bool


@dataclass(eq=False)
class Life:
    """One UID. `removal` is the first request to delete it, and `end` the one after which it was gone."""

    uid: str
    resource: str
    namespace: str | None
    name: str
    versions: list = field(default_factory=list)
    removal: Request | None = None
    end: Request | None = None
    first_annotated: dict = field(default_factory=dict)  # The first Version with each annotation's key.

    def __str__(self):
        return f"{self.resource} {self.namespace + '/' if self.namespace else ''}{self.name} ({self.uid})"

    def add(self, version):
        place = bisect_left(self.versions, version.number, key=lambda known: known.number)
        if place < len(self.versions) and (same := self.versions[place]).number == version.number:
            same.begun, same.done = min(same.begun, version.begun), min(same.done, version.done)
            return
        self.versions.insert(place, version)
        for index in range(max(place, 1), len(self.versions)):
            if (later := self.versions[index]).metadata_only:
                later.obj = self.versions[index - 1].obj | {"metadata": later.obj["metadata"]}
        for key in version.obj["metadata"].get("annotations", ()):
            if self.first_annotated.setdefault(key, version).number > version.number:
                self.first_annotated[key] = version

    def version(self, number):
        return next((version for version in self.versions if str(version.number) == number), None)

    def during(self, start, end):
        """The Versions that it can have had at some moment of this time."""
        possible, replaced = [], self.end.done if self.end else float("inf")
        for version in reversed(self.versions):
            if replaced < start:
                break
            if version.begun <= end:
                possible.append(version)
            replaced = version.done
        return possible[::-1]

    def throughout(self, start, end, test=lambda obj: True):
        """Whether it certainly existed for all of this time, was not being deleted, and passed the test."""
        if not self.versions or self.versions[0].done > start or self.maybe_going(end):
            return False
        return all(test(version.obj) for version in self.during(start, end))

    def maybe_going(self, time):
        return bool(self.removal) and self.removal.begun <= time

    def surely_going(self, time):
        return bool(self.removal) and self.removal.done <= time

    def lines(self, start, end):
        return [version.request for version in self.during(start, end)] + ([self.removal] if self.removal else [])


class Record:
    def __init__(self):
        self.lives, self._places = {}, defaultdict(dict)

    def add(self, request):
        if not request.wrote:
            return
        answer = request.answer
        if request.verb == "deletecollection":
            for item in answer.get("items") or ():
                self._removed(self._life(request, item["metadata"]), request, not item["metadata"].get("finalizers"))
        elif answer.get("kind") == "Status":
            if request.verb == "delete":
                self._removed(self._life(request, answer["details"]), request, True)
        elif "uid" in answer.get("metadata", ()):
            self._written(request, answer["metadata"])

    def _written(self, request, metadata):
        life, terminating = self._life(request, metadata), "deletionTimestamp" in metadata
        if request.resource == "namespaces":
            gone = request.subresource == "finalize"
        else:
            gone = (terminating or request.verb == "delete") and not metadata.get("finalizers")
        if request.verb == "delete":
            self._removed(life, request, gone)
        if gone:
            life.removal, life.end = life.removal or request, life.end or request
            return
        obj, metadata_only = request.answer, request.answer.get("kind") == "PartialObjectMetadata"
        if metadata_only and request.verb in ("create", "update"):
            obj, metadata_only = request.body | {"metadata": metadata}, False
        life.add(Version(int(metadata["resourceVersion"]), obj, request, request.begun, request.done, metadata_only))

    def _removed(self, life, request, gone):
        if not life.removal or request.begun < life.removal.begun:
            life.removal = request
        if gone:
            life.end = life.end or request

    def _life(self, request, metadata):
        if (uid := metadata["uid"]) not in self.lives:
            life = self.lives[uid] = Life(uid, request.resource, request.namespace, metadata["name"])
            self._places[life.namespace][uid] = life
        return self.lives[uid]

    def within(self, namespace, resource=None):
        """With no namespace, the cluster-scoped objects."""
        return [life for life in self._places.get(namespace, {}).values() if resource in (None, life.resource)]

    def named(self, resource, name):
        """The cluster-scoped objects that have had this name."""
        return [life for life in self.within(None, resource) if life.name == name]

    def forget(self, before):
        """Drops what was over by this time, so that memory stays bounded."""
        gone = {life.name for life in self.within(None, "namespaces") if life.end and life.end.done < before}
        for life in list(self.lives.values()):
            if life.namespace in gone or (life.end and life.end.done < before):
                del self.lives[life.uid], self._places[life.namespace][life.uid]
            while len(life.versions) > 1 and life.versions[1].done < before:
                del life.versions[0]
        for namespace in gone:
            self._places.pop(namespace, None)
