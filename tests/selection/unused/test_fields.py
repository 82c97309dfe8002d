"""Holds the table of fields to the real API server's schema, in both directions."""

import re

import pytest

from cleaner.api.catalog import CLEANER, built_in
from cleaner.sandbox.processes import wait_for
from cleaner.selection.unused.custom import is_inventory
from cleaner.selection.unused.fields import FIELDS
from cleaner.selection.unused.readers import arguments, node_labels, pod_labels, workload
from cleaner.selection.unused.storage import claim_variables, ephemeral_claim, unbound_claim

REFERENCE_LIKE = re.compile(
    r"(?i:secret|configmap|claim|account|class|service|role|subject|volume|param|target)|Refs?$|Names?$|^name$|Object$"
)
# These read one aspect of a large field, so they vouch for nothing below it.
PARTIAL = {arguments, node_labels, pod_labels, workload, claim_variables, ephemeral_claim, unbound_claim}
# Patterns for the end of `Kind.path`, for text that looks like a reference and keeps nothing.
EXCEPTIONS = {
    "an object's own name, or that of an item in a list": (
        r"metadata\.(name|generateName)",
        r"(\w*[cC]ontainers|\w+Statuses|env|ports|httpHeaders|sysctls|options|volumes|schedulingGates|webhooks)\.name",
        r"(variables|matchConditions|requests|firstAvailable|drivers|runtimeHandlers|notifications)\.name",
        r"(metricQueries|metric|resource|containerResource|port|devices|sharedCounters|versions)\.name",
        r"(additionalPrinterColumns|allocatedResourcesStatus)\.name",
        r"(names|acceptedNames)\.shortNames",
    ),
    "a part of the same Pod": (
        r"(volumeMounts|volumeDevices|claims|os)\.name",
        r"(containerName|targetContainerName|fileKeyRef\.\w+|\w*[fF]ieldRef\.\w+|requestName|resourceName|grpc\.service)",
    ),
    "an owner, which uses the object and not the other way round": (r"ownerReferences\.name",),
    "a kind that cannot be unused": (
        r"(runtimeClassName|ingressClassName|deviceClassName|\w*[vV]olumeAttributesClassName|\w*[nN]odeName|policyName)",
        r"(resourceClaims\.name|resourceClaimName|resourceClaimTemplateName|priorityLevelConfiguration\.name)",
        r"(clusterTrustBundle\.name|subjects\.group\.name)",
    ),
    "something outside the API": (
        r"(schedulerName|signerName|driverName|loadBalancerClass|secretFile|shareName|diskName|pdName|datasetName)",
        r"(targetPortal|targetWWNs|initiatorName|storagePolicyName|volumeID|volumeHandle|volumePath|volumeNamespace)",
        r"((scaleIO|storageos)\.volumeName|quobyte\.volume|seLinuxOptions\.role|gmsaCredentialSpecName|runAsUserName)",
        r"(pool\.name|interfaceName|for(Zones|Nodes)\.name|volumesAttached\.name|volumesInUse)",
    ),
    "a setting or a state": (
        r"(volumeMode|persistentVolumeReclaimPolicy|qosClass|volumeLifecycleModes|targetPort|maximumVolumeSize)",
        r"(allowProtectedKinds|reclaimPolicy|extendedResourceName)",
    ),
    "a record of what a controller has done or seen": (
        r"(targetRef|parentRef|status\.reservedFor|status\.active|status\.currentMetrics[\w.]*)\.\w+",
        r"status\.typeChecking\.expressionWarnings\.fieldRef",
    ),
    "a volume does not use its claim; the volume's meaning reads it": (r"claimRef\.\w+",),
    "the rest of a NamespacedCleaner's reference, of which only the name counts": (
        r"(notificationRef|metricSource\.secretRef)\.(?!name$)\w+",
    ),
    "a filter on requests, which needs nothing to exist": (r"\w*[rR]esourceRules\.resourceNames",),
}
EXCEPTED = re.compile("|".join(rf".*\.{pattern}" for patterns in EXCEPTIONS.values() for pattern in patterns))


def leaves(schema, path=""):
    """The paths at which there can be text."""
    if schema.type == "array":
        yield from leaves(schema.items, path)
    elif schema.fields and not path.endswith(("openAPIV3Schema", "managedFields")):
        for name in schema.fields:
            yield from leaves(schema.field(name), f"{path}.{name}".lstrip("."))
    elif schema.type not in ("boolean", "integer", "number"):
        yield path


@pytest.fixture(scope="module")
def paths(plane):
    kinds = [kind for kind in plane.cluster.catalog().stored() if not is_inventory(*kind.group_kind)]
    known = [kind for kind in kinds if built_in().get(*kind.group_kind) or kind.group == CLEANER.group]
    wait_for(lambda: all(map(plane.cluster.schema, known)), "the schemas")
    return {kind.kind: list(leaves(plane.cluster.schema(kind))) for kind in known}


def is_within(path, field):
    return f"{path}.".startswith(f"{field.path}.")


def test_every_field_that_looks_like_a_reference_is_read_or_excused(paths):
    missed = [
        f"{kind}.{path}"
        for kind, found in paths.items()
        for path in found
        if (REFERENCE_LIKE.search(path.rpartition(".")[2]) or re.search(r"Refs?\.\w+$", path))
        and not any(is_within(path, field) for field in FIELDS.get(kind, ()) if field.reader not in PARTIAL)
        and not EXCEPTED.fullmatch(f"{kind}.{path}")
    ]
    assert missed == []


def test_every_field_in_the_table_is_in_the_schema(paths):
    unknown = [
        f"{kind}.{field.path}"
        for kind, fields in FIELDS.items()
        for field in fields
        # A revision's data has no schema.
        if kind != "ControllerRevision" and field.path and not any(is_within(path, field) for path in paths[kind])
    ]
    assert unknown == []
