"""The soak's Cleaners, each with the objects that others make for it."""

from dataclasses import dataclass

from tests.support.build import NEVER, claim_spec, pod_spec

OURS = "cleaner.projectsveltos.io/"
SWEPT = {"labelSelector": "sweep=yes"}
DONE = SWEPT | {"where": "data.state == 'done'"}
# This one fails on an object that has no state, which is then Unknown.
DONE_OR_UNKNOWN = SWEPT | {"where": "starts_with(data.state, 'done')"}
HOUR = 3600


@dataclass
class Scene:
    """`supply` names the methods of `Others` that make its objects, and `changes` those that are special to it.

    `aimed` are the changes that test its guards best when a run is about to act.
    The Cleaner's clock moves on by at least `step` seconds a run. Others keep about `size` objects in its namespace.
    """

    name: str
    selectors: list
    spec: dict
    supply: tuple = ("config_map",)
    changes: tuple = ()
    aimed: tuple = ("mark_dependent",)
    namespace: str | None = None
    step: int = 1
    size: int = 8
    kinds: tuple = ("ConfigMap",)

    def __post_init__(self):
        self.namespace, self.home = self.namespace or self.name, f"home-{self.name}"

    def cleaner(self):
        selectors = [s if s["kind"] == "Namespace" else s | {"namespace": self.namespace} for s in self.selectors]
        spec = {"schedule": NEVER, "action": "Delete", "keepAnnotations": ["example.com/hold"]} | self.spec
        spec["resourcePolicySet"] = {"resourceSelectors": selectors}
        return {"kind": "Cleaner", "metadata": {"name": self.name}, "spec": spec}


def scenes(backups):
    folder = {"storeResourcePath": str(backups), "backupRetention": "10m"}
    rollback = {"rollback": {"storage": "Report"}, "backupRetention": "30s"}
    claims, slowly = {"allowProtectedKinds": ["PersistentVolumeClaim"]}, {"maxDeletesPerSecond": 2}
    background = {"deleteOptions": {"propagationPolicy": "Background"}}
    maps, deployments = {"kind": "ConfigMap"}, {"group": "apps", "kind": "Deployment"}
    stateful_sets, running = {"group": "apps", "kind": "StatefulSet"}, SWEPT | {"where": "spec.replicas > `0`"}
    workloads = ("Deployment", "ReplicaSet", "StatefulSet", "Pod", "PersistentVolumeClaim")
    family = {"supply": ("family", "two_owners"), "changes": ("adopt", "disown"), "namespace": "owners", "size": 14}
    family["aimed"] = ("mark_dependent", "mark_dependent", "disown")
    history = {"changes": ("break_rule", "break_rule", "fix_rule", "put_report_back"), "size": 6}
    history["aimed"] = ("break_rule", "recreate")
    return [
        Scene("labels", [maps | DONE], folder, supply=("config_map", "config_map", "family")),
        Scene("owners", [maps | DONE], rollback | slowly | background, **family),
        Scene("owners-too", [maps | DONE], folder | {"resourceDeleteConditions": {"occurrences": 1}}, **family),
        Scene(
            "expired",
            [kind | {"expired": True} for kind in (maps, deployments, {"group": "apps", "kind": "ReplicaSet"})],
            background,
            supply=("expiring", "expiring", "expiring_deployment"),
            changes=("change_ttl", "change_ttl"),
            kinds=("ConfigMap", "Deployment", "ReplicaSet"),
        ),
        Scene(
            "unused",
            [maps | SWEPT | {"unused": True}],
            slowly,
            changes=("use",),
            aimed=("use",),
            kinds=("ConfigMap", "Pod"),
        ),
        Scene(
            "newest",
            [maps | SWEPT | {"keepNewest": {"count": 2, "groupBy": "metadata.labels.app"}}],
            slowly,
            changes=("remove_newest",),
            aimed=("remove_newest",),
            size=10,
        ),
        Scene(
            "namespaces",
            [{"kind": "Namespace"} | SWEPT],
            folder | {"allowProtectedKinds": ["Namespace"]},
            supply=("preview",),
            kinds=("Namespace",),
            size=3,
        ),
        Scene(
            "workloads",
            [kind | SWEPT for kind in (deployments, stateful_sets, {"group": "batch", "kind": "Job"})],
            claims | slowly | {"deleteOptions": {"propagationPolicy": "Foreground"}},
            supply=("deployment", "stateful_set", "job"),
            changes=("allow_claims",),
            kinds=(*workloads, "Job"),
            size=12,
        ),
        Scene("occurrences", [maps | DONE_OR_UNKNOWN], {"resourceDeleteConditions": {"occurrences": 2}}, **history),
        Scene(
            "duration",
            [maps | DONE_OR_UNKNOWN],
            {"resourceDeleteConditions": {"duration": "150m"}},
            step=HOUR,
            **history,
        ),
        Scene(
            "reviewed",
            [maps | DONE],
            {"resourceDeleteConditions": {"reviewedAt": "2001-01-01T00:00:00Z"}},
            changes=("approve", "approve", "approve_and_edit", "put_report_back"),
            step=HOUR,
        ),
        Scene("blast-radius", [maps | DONE], {"blastRadiusLimit": {"maxCount": 2}}, size=5),
        Scene(
            "scale-to-zero",
            [deployments | running, stateful_sets | running],
            claims | rollback | {"action": "Transform", "patch": '{"spec": {"replicas": 0}}'},
            supply=("deployment", "stateful_set", "stateful_set"),
            changes=("scale_up", "scale_up", "allow_claims"),
            kinds=workloads,
            size=10,
        ),
        Scene(
            "finalizers",
            [maps | SWEPT | {"excludeDeleted": False, "where": "metadata.deletionTimestamp"}],
            {"action": "Transform", "patch": '{"metadata": {"finalizers": null}}'},
            supply=("stuck",),
        ),
    ]


def pod_template(name, **spec):
    return {"metadata": {"labels": {"pod": name}}, "spec": pod_spec(**spec)}


def replicated(name, **spec):
    return {"replicas": 1, "selector": {"matchLabels": {"pod": name}}, "template": pod_template(name, **spec)}


def with_claims(name, when_deleted, when_scaled):
    return replicated(name) | {
        "serviceName": name,
        "podManagementPolicy": "Parallel",
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec()}],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted, "whenScaled": when_scaled},
    }
