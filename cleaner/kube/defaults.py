"""Gives a manifest the defaults that the API server would give it, so that a rule judges both alike.

Only values that are the same on every cluster are here. A test compares them with a real server's.
"""

import base64
from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any

from cleaner.api.objects import GroupKind, Obj, ref_of
from cleaner.api.quantity import canonical_quantity

NAME_LABEL = "kubernetes.io/metadata.name"
_RBAC = "rbac.authorization.k8s.io"

# A path, and what to do to each map there: add these fields, or call this function. A path goes into every list item.
Step = tuple[str, Obj | Callable[[Obj], None]]


def with_defaults(obj: Obj, schema: Obj | None = None) -> Obj:
    """`schema` is the OpenAPI schema of a custom resource. The object that is passed in stays as it is."""
    obj = obj | {"metadata": dict(obj["metadata"])}
    _drop_empty(obj["metadata"], "labels", "annotations", "finalizers", "ownerReferences")
    for path, change in _STEPS.get(ref_of(obj).group_kind, ()):
        for found in _maps_at(obj, path.split(".") if path else []):
            if callable(change):
                change(found)
            else:
                _fill(found, change)
    return dict(_with_schema_defaults(obj, schema))


def _maps_at(parent: Obj, steps: list[str]) -> list[Obj]:
    """Returns the maps at a path. They are copied on the way, since YAML aliases share values and callers edit them.

    A field of the wrong type is skipped here, and left for the rule that reads it to report.
    """
    if not steps:
        return [parent]
    child = parent.get(steps[0])
    if not isinstance(child, dict | list):
        return []
    children = [copy(item) for item in child] if isinstance(child, list) else [dict(child)]
    parent[steps[0]] = children if isinstance(child, list) else children[0]
    return [found for item in children if isinstance(item, dict) for found in _maps_at(item, steps[1:])]


def _fill(target: Obj, defaults: Obj) -> None:
    for key, default in defaults.items():
        if target.get(key) in (None, ""):
            target[key] = deepcopy(default)


def _drop_empty(target: Obj, *keys: str) -> None:
    for key in keys:
        if key in target and target[key] in (None, {}, []):
            del target[key]


def _with_schema_defaults(value: Any, schema: Any) -> Any:
    if not isinstance(schema, dict) or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_with_schema_defaults(item, schema.get("items")) for item in value]
    properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
    defaults = {
        key: field["default"]
        for key, field in properties.items()
        if isinstance(field, dict) and "default" in field
        if value.get(key) is None and not (key in value and field.get("nullable"))
    }
    others = schema.get("additionalProperties")
    return {key: _with_schema_defaults(child, properties.get(key, others)) for key, child in (value | defaults).items()}


def _under(prefix: str, steps: list[Step]) -> list[Step]:
    return [(f"{prefix}.{path}".rstrip("."), change) for path, change in steps]


def _quantities(amounts: Obj) -> None:
    amounts |= {name: canonical_quantity(str(value)) or value for name, value in amounts.items()}


def _pull_policy(container: Obj) -> None:
    name, _, digest = str(container.get("image")).partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    _fill(container, {"imagePullPolicy": "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"})


def _requests_from_limits(resources: Obj) -> None:
    limits, requests = resources.get("limits"), resources.get("requests") or {}
    if limits and isinstance(limits, dict) and isinstance(requests, dict):
        resources["requests"] = limits | requests


def _account(spec: Obj) -> None:
    """`serviceAccount` is the deprecated name of the same field."""
    if name := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = name


def _volume(volume: Obj) -> None:
    if set(volume) == {"name"}:
        volume["emptyDir"] = {}


def _namespace(obj: Obj) -> None:
    metadata = obj["metadata"]
    metadata["labels"] = metadata.get("labels", {}) | {NAME_LABEL: metadata["name"]}
    _fill(obj, {"status": {"phase": "Terminating" if metadata.get("deletionTimestamp") else "Active"}})


def _secret(obj: Obj) -> None:
    texts, data = obj.get("stringData") or {}, obj.get("data") or {}
    if isinstance(texts, dict) and isinstance(data, dict):
        encoded = {key: str("" if text is None else text).encode(errors="replace") for key, text in texts.items()}
        obj["data"] = data | {key: base64.b64encode(value).decode() for key, value in encoded.items()}
        obj.pop("stringData", None)
    _drop_empty(obj, "data")


def _service(spec: Obj) -> None:
    if spec["type"] != "ExternalName":
        _fill(spec, {"internalTrafficPolicy": "Cluster"})
    if spec["type"] in ("NodePort", "LoadBalancer"):
        _fill(spec, {"externalTrafficPolicy": "Cluster"})
    for port in _maps_at(spec, ["ports"]):
        _fill(port, {"protocol": "TCP", "targetPort": port.get("port")})


def _rolling_update(defaults: Obj) -> Callable[[Obj], None]:
    def change(strategy: Obj) -> None:
        _fill(strategy, {"type": "RollingUpdate"})
        if strategy["type"] == "RollingUpdate":
            _fill(strategy, {"rollingUpdate": {}})
            for found in _maps_at(strategy, ["rollingUpdate"]):
                _fill(found, defaults)

    return change


def _labels_from_template(obj: Obj) -> None:
    for labels in _maps_at(obj, ["spec", "template", "metadata", "labels"]):
        _fill(obj["metadata"], {"labels": labels})


def _replication_controller(spec: Obj) -> None:
    for labels in _maps_at(spec, ["template", "metadata", "labels"]):
        _fill(spec, {"selector": labels})


def _job(obj: Obj) -> None:
    for spec in _maps_at(obj, ["spec"]):
        if spec.get("parallelism") is None:
            _fill(spec, {"completions": 1, "parallelism": 1})
        if spec.get("backoffLimitPerIndex") is None:
            _fill(spec, {"backoffLimit": 6})
        for template in () if spec.get("manualSelector") else _maps_at(spec, ["template"]):
            _fill(template, {"metadata": {}})
            for metadata in _maps_at(template, ["metadata"]):
                _fill(metadata, {"labels": {}})
                for labels in _maps_at(metadata, ["labels"]):
                    _fill(labels, dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), obj["metadata"]["name"]))


def _policy_types(spec: Obj) -> None:
    if not spec.get("policyTypes"):
        spec["policyTypes"] = ["Ingress", "Egress"] if spec.get("egress") else ["Ingress"]
    _drop_empty(spec, "ingress", "egress")


def _subject(subject: Obj) -> None:
    if subject.get("kind") in ("User", "Group"):
        _fill(subject, {"apiGroup": _RBAC})


_RESOURCES: list[Step] = [("resources.limits", _quantities), ("resources.requests", _quantities)]
_CONTAINER: list[Step] = [("", _pull_policy), ("", {"resources": {}}), ("ports", {"protocol": "TCP"}), *_RESOURCES]
_POD_SPEC: list[Step] = [
    ("", {"restartPolicy": "Always", "dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler"}),
    ("", {"securityContext": {}, "terminationGracePeriodSeconds": 30}),
    ("", _account),
    ("volumes", _volume),
    *_under("containers", _CONTAINER),
    *_under("initContainers", _CONTAINER),
]
_TEMPLATE = _under("spec.template.spec", _POD_SPEC)
_CLAIM: list[Step] = [("spec", {"volumeMode": "Filesystem"}), *_under("spec", _RESOURCES)]
_BINDING: list[Step] = [("roleRef", {"apiGroup": _RBAC}), ("subjects", _subject)]

_STEPS: dict[GroupKind, list[Step]] = {
    ("", "Namespace"): [("", _namespace)],
    ("", "Secret"): [("", {"type": "Opaque"}), ("", _secret)],
    ("", "ConfigMap"): [("", lambda obj: _drop_empty(obj, "data", "binaryData"))],
    ("", "Pod"): [
        *_under("spec", _POD_SPEC),
        ("spec", {"serviceAccountName": "default", "serviceAccount": "default", "enableServiceLinks": True}),
        ("spec.containers.resources", _requests_from_limits),
        ("spec.initContainers.resources", _requests_from_limits),
    ],
    ("", "Service"): [("spec", {"type": "ClusterIP", "sessionAffinity": "None"}), ("spec", _service)],
    ("", "PersistentVolumeClaim"): _CLAIM,
    ("", "PersistentVolume"): [
        ("spec", {"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"}),
        ("spec.capacity", _quantities),
    ],
    ("", "ResourceQuota"): [("spec.hard", _quantities)],
    ("", "ReplicationController"): [
        ("spec", {"replicas": 1}),
        ("spec", _replication_controller),
        ("", _labels_from_template),
        *_TEMPLATE,
    ],
    ("apps", "Deployment"): [
        ("spec", {"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600, "strategy": {}}),
        ("spec.strategy", _rolling_update({"maxSurge": "25%", "maxUnavailable": "25%"})),
        *_TEMPLATE,
    ],
    ("apps", "ReplicaSet"): [("spec", {"replicas": 1}), *_TEMPLATE],
    ("apps", "StatefulSet"): [
        ("spec", {"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady"}),
        ("spec", {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}}),
        ("spec", {"persistentVolumeClaimRetentionPolicy": {}}),
        ("spec.persistentVolumeClaimRetentionPolicy", {"whenDeleted": "Retain", "whenScaled": "Retain"}),
        *_under("spec.volumeClaimTemplates", _CLAIM),
        *_TEMPLATE,
    ],
    ("apps", "DaemonSet"): [
        ("spec", {"revisionHistoryLimit": 10, "updateStrategy": {}}),
        ("spec.updateStrategy", _rolling_update({"maxSurge": 0, "maxUnavailable": 1})),
        *_TEMPLATE,
    ],
    ("batch", "Job"): [
        ("spec", {"suspend": False, "completionMode": "NonIndexed"}),
        ("", _job),
        ("", _labels_from_template),
        *_TEMPLATE,
    ],
    ("batch", "CronJob"): [
        ("spec", {"suspend": False, "concurrencyPolicy": "Allow"}),
        ("spec", {"successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1}),
        *_under("spec.jobTemplate", _TEMPLATE),
    ],
    ("autoscaling", "HorizontalPodAutoscaler"): [("spec", {"minReplicas": 1})],
    ("networking.k8s.io", "NetworkPolicy"): [
        ("spec", {"podSelector": {}}),
        ("spec", _policy_types),
        ("spec.ingress.ports", {"protocol": "TCP"}),
        ("spec.egress.ports", {"protocol": "TCP"}),
    ],
    ("storage.k8s.io", "StorageClass"): [("", {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"})],
    ("scheduling.k8s.io", "PriorityClass"): [("", {"preemptionPolicy": "PreemptLowerPriority"})],
    (_RBAC, "RoleBinding"): _BINDING,
    (_RBAC, "ClusterRoleBinding"): _BINDING,
}
