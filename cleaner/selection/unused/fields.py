"""Lists every field of the built-in API, and of a Cleaner, that can refer to an object.

A test compares this table with the API server's schema.
"""

from collections.abc import Iterable
from typing import NamedTuple

from cleaner.selection.unused import config_words, doubts, storage
from cleaner.selection.unused import readers as read
from cleaner.selection.unused.kinds import (
    ACCOUNT,
    CLAIM,
    CLASSES,
    CLUSTER_ROLE,
    CONFIG_MAP,
    CRD,
    DATA,
    NAMEABLE,
    NAMESPACE,
    POD_SELECTING,
    PRIORITY_CLASS,
    ROLES,
    SCALED,
    SECRET,
    SERVICE,
    STORAGE_CLASS,
    VOLUME,
)


class Field(NamedTuple):
    path: str
    targets: tuple[str, ...]  # It is read only if one of these kinds is being judged.
    reader: read.Reader


def _at(paths: str, *targets: str, by: read.Reader = read.name) -> list[Field]:
    return [Field(path, targets, by) for path in paths.split()]


def _under(prefixes: str, fields: Iterable[Field]) -> list[Field]:
    return [row._replace(path=f"{prefix}.{row.path}".rstrip(".")) for row in fields for prefix in prefixes.split()]


_ANNOTATED = _at("metadata.annotations", *DATA, by=read.annotations)
_CLASS_ANNOTATED = _at("metadata.annotations", STORAGE_CLASS, by=read.annotation(storage.CLASS_ANNOTATION))
_CLAIM = [
    *_ANNOTATED,
    *_CLASS_ANNOTATED,
    *_at("spec.storageClassName", STORAGE_CLASS),
    *_at("spec.volumeName", VOLUME),
    *_at("spec.dataSource spec.dataSourceRef", CLAIM, by=read.typed),
]
_DRIVER = [
    *_at("cephfs.secretRef cinder.secretRef flexVolume.secretRef iscsi.secretRef rbd.secretRef", SECRET),
    *_at("scaleIO.secretRef storageos.secretRef csi.nodePublishSecretRef", SECRET),
    *_at("azureFile", SECRET, by=read.azure_secret),
    *_at("csi.volumeAttributes flexVolume.options", *DATA, by=read.text),
]
_VOLUME_SPEC = [
    *_DRIVER,
    *_at("csi.controllerExpandSecretRef csi.controllerPublishSecretRef", SECRET),
    *_at("csi.nodeExpandSecretRef csi.nodeStageSecretRef", SECRET),
    *_at("storageClassName", STORAGE_CLASS),
    *_at("glusterfs.endpoints", SERVICE),
]
_POD_VOLUME = [
    *_DRIVER,
    *_at("configMap projected.sources.configMap", CONFIG_MAP),
    *_at("secret.secretName projected.sources.secret", SECRET),
    *_at("persistentVolumeClaim.claimName", CLAIM),
    *_at("glusterfs.endpoints", SERVICE),
    *_under("ephemeral.volumeClaimTemplate", _CLAIM),
]
_CONTAINER = [
    *_at("env.valueFrom.configMapKeyRef envFrom.configMapRef", CONFIG_MAP),
    *_at("env.valueFrom.secretKeyRef envFrom.secretRef", SECRET),
    Field("", (*DATA, ACCOUNT, CLAIM, SERVICE, *CLASSES), read.arguments),
]
_POD = [
    Field("", POD_SELECTING, read.pod_labels),
    Field("", doubts.TARGETS, read.workload),
    *_at("metadata.annotations", *DATA, CLAIM, ACCOUNT, by=read.all_annotations),
    *_under("spec.containers spec.initContainers spec.ephemeralContainers", _CONTAINER),
    *_under("spec.volumes", _POD_VOLUME),
    *_at("spec.imagePullSecrets", SECRET),
    *_at("spec.serviceAccountName spec.serviceAccount", ACCOUNT),
    *_at("spec.priorityClassName", PRIORITY_CLASS),
    *_at("spec.subdomain", SERVICE),
]
_WORKLOAD = [*_ANNOTATED, *_under("spec.template", _POD)]
_BACKEND = [*_at("service", SERVICE), *_at("resource", *DATA, SERVICE, by=read.typed)]
_BINDING = [
    *_at("roleRef", *ROLES, by=read.typed),
    *_at("subjects", ACCOUNT, NAMESPACE, by=read.subject),
    Field("", doubts.TARGETS, read.binding_rights),
]
_RULES = [*_at("rules", *NAMEABLE, by=read.rule), Field("", doubts.TARGETS, read.role_rights)]
_CA_INJECTED = _at("metadata.annotations", SECRET, by=read.annotations)
_WEBHOOKS = [*_CA_INJECTED, *_at("webhooks.clientConfig.service", SERVICE)]
_DEVICE_CONFIG = _at("config.opaque.parameters", *DATA, by=read.text)

FIELDS: dict[str, list[Field]] = {
    "Pod": [*_POD, *_at("spec.volumes", CLAIM, by=storage.ephemeral_claim)],
    "PodTemplate": _under("template", _POD),
    "ReplicationController": _WORKLOAD,
    "Deployment": _WORKLOAD,
    "ReplicaSet": _WORKLOAD,
    "DaemonSet": _WORKLOAD,
    "Job": _WORKLOAD,
    "CronJob": [*_ANNOTATED, *_under("spec.jobTemplate", _WORKLOAD)],
    "StatefulSet": [
        *_WORKLOAD,
        *_under("spec.volumeClaimTemplates", _CLAIM),
        *_at("spec.volumeClaimTemplates.metadata.name", CLAIM, by=storage.claim_template),
        *_at("spec.serviceName", SERVICE),
    ],
    # What a StatefulSet or a DaemonSet can be rolled back to.
    "ControllerRevision": _under("data.spec.template", _POD),
    "HorizontalPodAutoscaler": [
        *_at("spec.scaleTargetRef", *SCALED, by=read.typed),
        *_at("spec.metrics.object.describedObject", SERVICE, *SCALED, by=read.typed),
    ],
    "ConfigMap": [
        *_at("metadata.annotations", CONFIG_MAP, by=read.annotations),
        *_at("data", *config_words.TARGETS, by=config_words.note),
    ],
    "Secret": [
        *_at("metadata.annotations", SECRET, by=read.annotations),
        *_at("metadata.annotations", ACCOUNT, by=read.annotation("kubernetes.io/service-account.name")),
    ],
    "ServiceAccount": [*_ANNOTATED, *_at("secrets imagePullSecrets", SECRET)],
    "Namespace": _ANNOTATED,
    "Node": [
        *_at("spec.configSource.configMap", CONFIG_MAP),
        *_under("status.config", _at("active.configMap assigned.configMap lastKnownGood.configMap", CONFIG_MAP)),
        *_at("metadata", "DaemonSet", by=read.node_labels),
    ],
    "ResourceQuota": [
        *_at("spec.hard", STORAGE_CLASS, by=read.quota_limits),
        *_at("spec.scopeSelector.matchExpressions", PRIORITY_CLASS, by=read.quota_scope),
    ],
    "PersistentVolumeClaim": [
        *_CLAIM,
        *_at("spec", VOLUME, by=storage.unbound_claim),
        *_at("spec", SECRET, by=storage.claim_variables),
    ],
    "PersistentVolume": [*_ANNOTATED, *_CLASS_ANNOTATED, *_under("spec", _VOLUME_SPEC)],
    "StorageClass": [
        *_at("parameters", *DATA, by=storage.class_parameters),
        *_at("volumeBindingMode", VOLUME, by=storage.binding_mode),
    ],
    "VolumeAttributesClass": _at("parameters", *DATA, by=read.text),
    "VolumeAttachment": [
        *_at("spec.source.persistentVolumeName", VOLUME),
        *_under("spec.source.inlineVolumeSpec", _VOLUME_SPEC),
    ],
    "CSIStorageCapacity": _at("storageClassName", STORAGE_CLASS),
    "Service": [
        *_at("metadata.annotations", *DATA, by=read.all_annotations),
        *_at("spec.externalName", SERVICE, by=read.text),
    ],
    "Endpoints": _at("subsets.addresses subsets.notReadyAddresses", SERVICE, by=read.endpoints),
    "EndpointSlice": _at("endpoints", SERVICE, by=read.endpoint_slice),
    "Ingress": [
        *_at("metadata.annotations", *DATA, SERVICE, by=read.all_annotations),
        *_at("spec.tls.secretName", SECRET),
        *_under("spec.defaultBackend spec.rules.http.paths.backend", _BACKEND),
    ],
    "IngressClass": [*_ANNOTATED, *_at("spec.parameters", *DATA, by=read.typed)],
    "Role": _RULES,
    "ClusterRole": [*_RULES, *_at("aggregationRule.clusterRoleSelectors", CLUSTER_ROLE, by=read.selector)],
    "RoleBinding": _BINDING,
    "ClusterRoleBinding": _BINDING,
    "FlowSchema": [
        *_at("spec.rules.subjects.serviceAccount", ACCOUNT, by=read.one_account),
        *_at("spec.rules.subjects.user", ACCOUNT, by=read.user),
    ],
    "MutatingWebhookConfiguration": _WEBHOOKS,
    "ValidatingWebhookConfiguration": _WEBHOOKS,
    "ValidatingAdmissionPolicy": _at("spec.paramKind", *NAMEABLE, by=read.parameter_kind),
    "ValidatingAdmissionPolicyBinding": _at("spec.paramRef", *NAMEABLE, by=read.parameters),
    "APIService": [*_CA_INJECTED, *_at("spec.service", SERVICE)],
    CRD: [*_CA_INJECTED, *_at("spec.conversion.webhook.clientConfig.service", SERVICE)],
    "DeviceClass": _under("spec", _DEVICE_CONFIG),
    "ResourceClaim": _under("spec.devices status.allocation.devices", _DEVICE_CONFIG),
    "ResourceClaimTemplate": _under("spec.spec.devices", _DEVICE_CONFIG),
    # Its selectors and scripts name what is to be removed, so only these fields count.
    "Cleaner": [
        *_at("spec.notifications.notificationRef", SECRET),
        *_at("spec.notifications", SECRET, by=read.owner_secrets),
        *_at("spec.resourcePolicySet.resourceSelectors.metricSource.secretRef", SECRET),
        *_at("spec.resourcePolicySet.resourceSelectors.metricSource.url", SERVICE, by=read.text),
        *_at("spec.serviceAccountRef", ACCOUNT),
    ],
    # Only the names are read, so that an invalid one keeps nothing in another namespace.
    "NamespacedCleaner": [
        *_at("spec.notifications.notificationRef.name", SECRET),
        *_at("spec.notifications", SECRET, by=read.owner_secrets),
        *_at("spec.resourcePolicySet.resourceSelectors.metricSource.secretRef.name", SECRET),
        *_at("spec.resourcePolicySet.resourceSelectors.metricSource.url", SERVICE, by=read.text),
        *_at("spec.serviceAccountName", ACCOUNT),
    ],
}
