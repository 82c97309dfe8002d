"""Workloads whose dependents are made by Kubernetes' own controllers, and releases that are made by Helm."""

import json

from cleaner.api.documents import to_yaml
from cleaner.kube.source import objects
from cleaner.sandbox.processes import wait_for
from tests.support.build import claim_spec, manifest, pod_spec
from tests.support.installing import helm
from tests.support.world import MINE, World

GROUPS = dict.fromkeys(["Deployment", "ReplicaSet", "StatefulSet", "ControllerRevision"], "apps")
GROUPS |= {"Job": "batch", "CronJob": "batch", "EndpointSlice": "discovery.k8s.io"}


def pod_template(name, annotations=None, **spec):
    return {"metadata": {"labels": {"app": name}, "annotations": annotations or {}}, "spec": pod_spec(**spec)}


def replicated(kind, name, replicas=1, *, template=None, spec=None, **more):
    """The manifest of a Deployment, ReplicaSet or StatefulSet that `World.selector` selects."""
    template = template or pod_template(name)
    whole = {"replicas": replicas, "selector": {"matchLabels": template["metadata"]["labels"]}, "template": template}
    return manifest(kind, name, "apps/v1", labels=MINE, spec=whole | (spec or {}), **more)


class Workloads(World):
    """There is no kubelet or scheduler, so a Pod stays Pending until `set_phase` moves it on."""

    def deployment(self, name, replicas=1, **more):
        """Returns once it has its ReplicaSet and its Pods."""
        created = self.create(replicated("Deployment", name, replicas, **more))
        self.pods(created, replicas)
        return self.get(created)

    def roll_out(self, deployment, image):
        """Gives the new ReplicaSet of a Deployment of one replica, once it has the Pod and the older ones have none."""
        template = {"spec": {"containers": [{"name": "main", "image": image}]}}
        # No Pod becomes ready here, so a rolling update would never end.
        self.patch(
            deployment, {"spec": {"template": template, "strategy": {"type": "Recreate", "rollingUpdate": None}}}
        )
        return self.serving(deployment, image)

    def serving(self, deployment, image):
        """Waits until the Deployment's only Pod has this image, and gives its ReplicaSet."""
        selected = deployment["spec"]["selector"]["matchLabels"].items()

        def replica_set():
            match [pod for pod in self.listed("Pod") if selected <= pod["metadata"].get("labels", {}).items()]:
                case [pod] if pod["spec"]["containers"][0]["image"] == image:
                    name = pod["metadata"]["ownerReferences"][0]["name"]
                    return self.get(manifest("ReplicaSet", name, "apps/v1", namespace=self.name))

        return wait_for(replica_set, f"a Pod with {image}")

    def stateful_set(self, name, replicas=1, *, when_deleted="Retain", **more):
        """Returns once it has its Pods, each with a PVC named data-NAME-N."""
        spec = {
            "serviceName": name,
            "podManagementPolicy": "Parallel",
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec()}],
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted},
        }
        created = self.create(replicated("StatefulSet", name, replicas, spec=spec, **more))
        self.pods(created, replicas)
        if when_deleted == "Delete":
            self.dependents(created, "PersistentVolumeClaim", replicas)
        return self.get(created)

    def job(self, name, **more):
        """Returns once it has its Pod."""
        created = self.create(manifest("Job", name, "batch/v1", labels=MINE, spec=_job_spec(name), **more))
        self.pods(created)
        return self.get(created)

    def cron_job(self, name, schedule="@yearly", **more):
        spec = {"schedule": schedule, "jobTemplate": {"spec": _job_spec(name)}}
        return self.create(manifest("CronJob", name, "batch/v1", labels=MINE, spec=spec, **more))

    def start_job(self, cron_job):
        """Has the controller start a Job at once, by making it look as if a scheduled time had been missed."""
        self.patch(cron_job, {"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}, "status")
        return self.dependents(cron_job, "Job")[0]

    def finish(self, job, phase="Succeeded"):
        """Ends the Job's Pod, and returns the Job once its controller has found it complete or failed."""
        self.set_phase(*self.pods(job), phase)

        def ended():
            live = self.get(job)
            return any(c["type"] in ("Complete", "Failed") for c in live["status"].get("conditions", ())) and live

        return wait_for(ended, "the Job to end")

    def set_phase(self, pod, phase):
        ready = {"type": "Ready", "status": str(phase == "Running")}
        return self.patch(pod, {"status": {"phase": phase, "conditions": [ready]}}, "status")

    def listed(self, kind):
        """The objects of a kind in the test's namespace."""
        return list(objects(self.cluster, self.cluster.kind(GROUPS.get(kind, ""), kind), namespace=self.name))

    def dependents(self, owner, kind, count=1):
        """Waits until the owner has this many direct dependents of the kind, and gives them."""
        found = []

        def made():
            uid = owner["metadata"]["uid"]
            owned = (
                o for o in self.listed(kind) if uid in [r["uid"] for r in o["metadata"].get("ownerReferences", ())]
            )
            found[:] = owned
            return len(found) == count

        wait_for(made, f"{count} of {kind} under {owner['metadata']['name']}")
        return found

    def pods(self, workload, count=1):
        """Of a Deployment that has one ReplicaSet, or of a direct owner."""
        (owner,) = self.dependents(workload, "ReplicaSet") if workload["kind"] == "Deployment" else [workload]
        return self.dependents(owner, "Pod", count)

    def helm(self, *arguments, **more):
        return helm(*arguments, "--namespace", self.name, plane=self.plane, **more)

    def release(self, name, *manifests, flags=()):
        """Installs or upgrades a release of a chart that holds these objects. Gives what `helm status` says of it."""
        chart = self.folder / "charts" / name
        (chart / "templates").mkdir(parents=True, exist_ok=True)
        (chart / "Chart.yaml").write_text(to_yaml([{"apiVersion": "v2", "name": name, "version": "1.0.0"}]))
        (chart / "templates" / "objects.yaml").write_text(to_yaml(manifests))
        return json.loads(self.helm("upgrade", "--install", name, chart, "--output=json", *flags).stdout)

    def revisions(self, release):
        """The status of each revision that Helm still has, by its number."""
        history = json.loads(self.helm("history", release, "--output=json").stdout)
        return {revision["revision"]: revision["status"] for revision in history}


def _job_spec(name):
    return {"backoffLimit": 0, "template": pod_template(name, restartPolicy="Never")}
