"""Everyone else who uses the cluster: they make objects and change them, between runs and during them."""

import asyncio
import itertools
from collections import deque
from contextlib import suppress

from cleaner.api.errors import CleanerError
from cleaner.policy.key import CleanerKey
from cleaner.review import approve, open_review
from tests.soak.cluster import GROUPS
from tests.soak.scenes import OURS, pod_template, replicated, with_claims
from tests.support.build import claim_spec, pod_spec

MARKERS = [
    (f"{OURS}keep", "true"),
    (f"{OURS}keep", "Yes"),
    (f"{OURS}keep-until", "2999-01-01T00:00:00Z"),
    (f"{OURS}ignore", "true"),
    ("example.com/hold", "audit"),
    ("helm.sh/resource-policy", "keep"),
    ("argocd.argoproj.io/sync-options", "Validate=false,Delete=false"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
    # These two hold nothing.
    (f"{OURS}keep", "false"),
    (f"{OURS}keep-until", "2001-01-01T00:00:00Z"),
]
_UNMARKED = {"metadata": {part: {key: None for key, _ in MARKERS} for part in ("annotations", "labels")}}
TTLS = [{"ttl": "1s"}, {"ttl": "8s"}, {"ttl": "900d"}, {"ttl": "soon"}, {"expires": "2001-01-01T00:00:00Z"}]
TTLS += [{"ttl": "1s", "expires": "2999-01-01T00:00:00Z"}]
FINALIZER = "example.com/stuck"
# Each takes an object. In mid-run it is one that is due.
EVERYDAY = ("mark", "unmark", "unmark", "relabel", "edit", "mark_dependent", "remove", "recreate")
# These stop a whole run, and are undone soon after.
BRAKES = ("pause", "mark_namespace", "edit_cleaner", "put_report_back")
_numbers = itertools.count()


class Others:
    """The other users of one Scene. `cluster` is the product's client, with which they approve."""

    def __init__(self, scene, api, cluster, random):
        self.scene, self.api, self._cluster, self.random = scene, api, cluster, random
        self._cleaner, self._undo, self._reports = scene.cleaner(), [], deque(maxlen=4)

    async def set_up(self):
        for name in (self.scene.namespace, self.scene.home):
            await self.api.create({"kind": "Namespace", "metadata": {"name": name}})
        await self.api.create(self._cleaner)
        for _ in range(3):
            await getattr(self, self.random.choice(self.scene.supply))()

    async def between_runs(self):
        if self.random.random() < 0.8:
            while self._undo:
                await self.api.patch(*self._undo.pop())
        if report := await self.api.get("Report", self.scene.name):
            self._reports.append(report)
        present = await self._objects()
        surplus = sorted(present, key=lambda obj: obj["metadata"]["creationTimestamp"])[: -self.scene.size]
        for obj in surplus:
            await self._clear_away(obj)
        if self.random.random() < (0.5 if surplus else 0.8):
            await getattr(self, self.random.choice(self.scene.supply))()
        for _ in range(self.random.randint(0, 2)):
            await self.change_something(present)

    async def change_something(self, present=None):
        if present := present or await self._objects():
            names = BRAKES if self.random.random() < 0.04 else EVERYDAY + self.scene.changes * 2
            await getattr(self, self.random.choice(names))(self.random.choice(present))

    async def interfere(self, resource):
        """Changes something that bears on an object that a run is about to act on. Gives the change's name."""
        due = [obj for obj in await self._objects() if obj["metadata"]["uid"] == resource["uid"]]
        name = self.random.choice(self.random.choice([EVERYDAY + BRAKES, self.scene.aimed]))
        for obj in due:
            await getattr(self, name)(obj)
        return name

    async def _objects(self):
        if self.scene.kinds == ("Namespace",):
            found = await self.api.list("Namespace", labels="sweep")
            return [obj for obj in found if "deletionTimestamp" not in obj["metadata"]]
        found = [obj for kind in self.scene.kinds for obj in await self.api.list(kind, self.scene.namespace)]
        return [obj for obj in found if obj["metadata"]["name"] != "kube-root-ca.crt"]

    async def _clear_away(self, obj):
        if FINALIZER in obj["metadata"].get("finalizers", ()):
            await self.api.patch(obj, {"metadata": {"finalizers": None}})
        await self.api.delete(obj)

    # What they make.

    async def _make(self, kind, *, name=None, owners=(), namespace=None, metadata=None, **fields):
        name, random = name or f"o{next(_numbers):07}x", self.random
        labels = {"sweep": "yes" if random.random() < 0.85 else "no", "app": random.choice("ab")}
        marker = dict([random.choice(MARKERS)]) if random.random() < 0.12 else {}
        whole = {"name": name, "labels": labels, "ownerReferences": [_reference(owner) for owner in owners if owner]}
        whole |= {} if kind == "Namespace" else {"namespace": namespace or self.scene.namespace}
        whole |= metadata or {}
        whole["annotations"] = marker | whole.get("annotations", {})
        fields = {key: value(name) if callable(value) else value for key, value in fields.items()}
        return await self.api.create({"kind": kind, "metadata": whole, **fields})

    async def config_map(self, state=None, **more):
        state = state or self.random.choice(["done", "done", "done", "busy"])
        return await self._make("ConfigMap", data={"state": state}, **more)

    async def family(self):
        owner = await self.config_map()
        for _ in range(self.random.randint(1, 2)):
            owner = await self.config_map(self.random.choice(["done", "busy"]), owners=[owner])

    async def two_owners(self):
        child = await self.config_map("busy", owners=[await self.config_map(), await self.config_map()])
        if self.random.random() < 0.4:
            await self.mark(child)

    async def expiring(self):
        await self.config_map(metadata={"annotations": self._ttl()})

    async def expiring_deployment(self):
        await self.deployment(metadata={"annotations": self._ttl()})

    async def deployment(self, **more):
        await self._make("Deployment", spec=replicated, **more)

    async def stateful_set(self):
        policies = self.random.choices(["Delete", "Delete", "Retain"], k=2)
        await self._make("StatefulSet", spec=lambda name: with_claims(name, *policies))

    async def job(self):
        await self._make("Job", spec=lambda name: {"template": pod_template(name, restartPolicy="Never")})

    async def preview(self):
        inside = (await self._make("Namespace"))["metadata"]["name"]
        await self.config_map(namespace=inside)
        if self.random.random() < 0.1:
            await self._make("PersistentVolumeClaim", namespace=inside, spec=claim_spec())

    async def stuck(self):
        obj = await self.config_map(metadata={"finalizers": [FINALIZER]})
        if self.random.random() < 0.3:
            await self.config_map(owners=[obj])
        if self.random.random() < 0.8:
            await self.api.delete(obj)

    def _ttl(self):
        return {OURS + key: value for key, value in self.random.choice(TTLS).items()}

    # What they change.

    async def mark(self, obj):
        key, value = self.random.choice(MARKERS)
        # Only labels go on a ReplicaSet, so that each of its annotations is known to be its Deployment's.
        if obj["kind"] == "ReplicaSet" or self.random.random() < 0.2:
            await self.api.patch(obj, {"metadata": {"labels": {f"{OURS}keep": "true"}}})
        else:
            await self.api.patch(obj, {"metadata": {"annotations": {key: value}}})

    async def unmark(self, obj):
        await self.api.patch(obj, _UNMARKED)

    async def relabel(self, obj):
        sweep = "no" if obj["metadata"].get("labels", {}).get("sweep") == "yes" else "yes"
        await self.api.patch(obj, {"metadata": {"labels": {"sweep": sweep}}})

    async def edit(self, obj):
        data = {"state": self.random.choice(["done", "done", "busy"]), "edit": str(next(_numbers))}
        await self.api.patch(obj, {"data": data} if obj["kind"] == "ConfigMap" else {"metadata": {"annotations": data}})

    async def remove(self, obj):
        await self.api.delete(obj)

    async def recreate(self, obj):
        if obj["kind"] == "ConfigMap":
            await self._clear_away(obj)
            await self.config_map(name=obj["metadata"]["name"])

    async def mark_dependent(self, obj):
        name = obj["metadata"]["name"]
        if obj["kind"] == "Namespace":
            found = [*await self.api.list("ConfigMap", name, "sweep"), await self.config_map(namespace=name)]
        else:
            present, found = await self._objects(), [obj]
            for owner in found:
                found += [
                    other for other in present if owner["metadata"]["uid"] in _owners(other) and other not in found
                ]
            found = [claim for claim in present if claim["metadata"]["name"] == f"data-{name}-0"] or found[1:]
        if found := [dependent for dependent in found if dependent]:
            await self.mark(self.random.choice(found))

    async def adopt(self, obj):
        """Gives it a younger object as a dependent. As owners are always older, there are no cycles."""
        if younger := [other for other in await self._objects() if other["metadata"]["name"] > obj["metadata"]["name"]]:
            child = self.random.choice(younger)
            if obj["metadata"]["uid"] not in _owners(child):
                references = [*child["metadata"].get("ownerReferences", ()), _reference(obj)]
                await self.api.patch(child, {"metadata": {"ownerReferences": references}})

    async def disown(self, obj):
        """Removes the other owner of one of its dependents."""
        present = await self._objects()
        shared = {uid for child in present if obj["metadata"]["uid"] in _owners(child) for uid in _owners(child)}
        for other in present:
            if other["metadata"]["uid"] in shared - {obj["metadata"]["uid"]}:
                await self.api.delete(other)

    async def change_ttl(self, obj):
        if obj["kind"] != "ReplicaSet":
            ttl = {f"{OURS}ttl": None, f"{OURS}expires": None} | (self._ttl() if self.random.random() < 0.5 else {})
            await self.api.patch(obj, {"metadata": {"annotations": ttl}})

    async def use(self, obj):
        volumes = [{"name": "config", "configMap": {"name": obj["metadata"]["name"]}}]
        await self._make("Pod", spec=pod_spec(volumes=volumes))

    async def remove_newest(self, obj):
        group = await self.api.list(
            "ConfigMap", self.scene.namespace, f"sweep=yes,app={obj['metadata']['labels']['app']}"
        )
        for newest in sorted(group, key=lambda other: other["metadata"]["creationTimestamp"])[-1:]:
            await self.random.choice([self.remove, self.relabel])(newest)

    async def break_rule(self, obj):
        await self.api.patch(obj, {"data": {"state": None}})

    async def fix_rule(self, _):
        for obj in await self._objects():
            if "state" not in obj.get("data", ()):
                await self.api.patch(obj, {"data": {"state": "done"}})

    async def scale_up(self, obj):
        if obj["kind"] in ("Deployment", "StatefulSet") and not obj["spec"]["replicas"]:
            await self.api.patch(obj, {"spec": {"replicas": 1}})

    async def approve(self, _):
        """As `cleaner approve` does. It refuses if the Cleaner has been edited since its last run."""
        with suppress(CleanerError):
            shown = await asyncio.to_thread(open_review, self._cluster, CleanerKey.named(self.scene.name))
            await asyncio.to_thread(approve, self._cluster, shown)

    async def approve_and_edit(self, obj):
        await self.approve(obj)
        policy = self._cleaner["spec"]["resourcePolicySet"]
        other = {"resourceSelectors": [each | {"labelSelector": "app=a"} for each in policy["resourceSelectors"]]}
        await self._for_a_while(self._cleaner, *({"spec": {"resourcePolicySet": each}} for each in (other, policy)))

    async def allow_claims(self, _):
        await self._for_a_while(self._cleaner, {"spec": {"allowProtectedKinds": None}}, {"spec": self._cleaner["spec"]})

    async def pause(self, _):
        home = {"kind": "Namespace", "metadata": {"name": self.scene.home}}
        await self._for_a_while(home, *({"metadata": {"annotations": {f"{OURS}paused": v}}} for v in ("true", None)))

    async def mark_namespace(self, _):
        namespace = {"kind": "Namespace", "metadata": {"name": self.scene.namespace}}
        marker = dict([self.random.choice(MARKERS[:6])])
        await self._for_a_while(namespace, {"metadata": {"annotations": marker}}, _UNMARKED)

    async def edit_cleaner(self, _):
        policy = self._cleaner["spec"]["resourcePolicySet"]
        narrower = [selector | {"labelSelector": "sweep=yes,app=a"} for selector in policy["resourceSelectors"]]
        edits = [{"suspend": True}, {"resourcePolicySet": {"resourceSelectors": narrower}}]
        edits += [{"action": "Scan"}] if self._cleaner["spec"]["action"] == "Delete" else []
        original = {"suspend": None, "resourcePolicySet": policy, "action": self._cleaner["spec"]["action"]}
        await self._for_a_while(self._cleaner, {"spec": self.random.choice(edits)}, {"spec": original})

    async def put_report_back(self, _):
        """As a restore of the cluster or a GitOps tool would. Now and then it deletes the Report instead."""
        if not self._reports or not (current := await self.api.get("Report", self.scene.name)):
            return
        if self.random.random() < 0.2:
            await self.api.delete(current)
        else:
            await self.api.replace(current | {"spec": self.random.choice(self._reports)["spec"]})

    async def _for_a_while(self, obj, change, undo):
        await self.api.patch(obj, change)
        self._undo.append((obj, undo))


def _reference(owner):
    metadata, version = owner["metadata"], GROUPS.get(owner["kind"], "v1")
    return {"apiVersion": version, "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"]}


def _owners(obj):
    return [owner["uid"] for owner in obj["metadata"].get("ownerReferences", ())]
