"""Lists the objects that Kubernetes or a common tool uses although nothing refers to them.

Patterns are separated by spaces and may contain `*`. A mark is a label or an annotation, as `key` or `key=value`.
"""

import re
from dataclasses import dataclass
from fnmatch import translate
from functools import cache

from cleaner.api.catalog import OWN_KINDS
from cleaner.api.names import GROUP, OPERATOR_NAMESPACE
from cleaner.api.objects import Obj
from cleaner.selection.unused.kinds import (
    ACCOUNT,
    BINDINGS,
    CLUSTER_ROLE,
    CONFIG_MAP,
    CRD,
    DATA,
    GROUPS,
    NAMESPACE,
    PRIORITY_CLASS,
    ROLES,
    SCALED,
    SECRET,
    SERVICE,
    STORAGE_CLASS,
    Place,
)
from cleaner.selection.unused.paths import each


@dataclass(frozen=True)
class Convention:
    """Applies to an object of one of `kinds` that has one of the names, marks, types or managers."""

    user: str
    kinds: tuple[str, ...]
    names: str = ""  # `name` in any namespace, or `namespace/name`.
    marks: str = ""
    types: str = ""  # Of Secrets.
    managers: str = ""  # The programs that wrote it, in metadata.managedFields.
    in_every_namespace: bool = False  # So it does not keep a Namespace from being empty.


_ALL, _RBAC = tuple(GROUPS), (*ROLES, *BINDINGS)
_MANAGED_NAMESPACES = (
    "gke-managed-* gke-gmp-system gke-system gmp-system gmp-public aks-command aks-istio-* app-routing-system "
    "amazon-guardduty openshift openshift-*"
)
_SYSTEM_CONFIG_MAPS = (
    "extension-apiserver-authentication kube-apiserver-* kubeadm-config kubelet-config* kube-proxy* coredns* kube-dns* "
    "kubedns-* cluster-autoscaler-* konnectivity-* aws-auth amazon-vpc-cni eks-* cp-vpc-resource-controller gke-* "
    "cluster-kubestore clustermetrics ingress-uid ingress-gce-lock ip-masq-agent metrics-server-config azure-* ama-* "
    "container-azm-* overlay-upgrade-data cluster-dns bootstrap cluster-config-v1 root-ca"
)
_SYSTEM_SECRETS = (
    "bootstrap-token-* kubeadm-certs kubeadmin kube-cloud-cfg azure-cloud-provider k3s-serving rke2-serving"
)
_SYSTEM_ACCOUNTS = (
    "*-controller *-garbage-collector *-cleaner *-publisher *-signer *-binder horizontal-pod-autoscaler "
    "*cloud-provider kube-* eks-* aws-* gke-*"
)


def _in(namespace: str, names: str) -> str:
    return " ".join(f"{namespace}/{name}" for name in names.split())


CONVENTIONS = (
    # Kubernetes
    Convention("every Pod", (CONFIG_MAP,), "kube-root-ca.crt", in_every_namespace=True),
    Convention("every Pod", (ACCOUNT,), "default", in_every_namespace=True),
    Convention("every Pod", (SERVICE,), "default/kubernetes kube-system/kube-dns"),
    Convention("Kubernetes", (NAMESPACE,), "default kube-system kube-public kube-node-lease"),
    Convention("Kubernetes", (PRIORITY_CLASS,), "system-*"),
    Convention("Kubernetes", _RBAC, "system:*", "kubernetes.io/bootstrapping"),
    Convention("role aggregation", (CLUSTER_ROLE,), marks="*/aggregate-to-*"),
    Convention("PVCs with no class", (STORAGE_CLASS,), marks="storageclass*.kubernetes.io/is-default-class=true"),
    Convention("the holder of the token", (SECRET,), types="kubernetes.io/service-account-token"),
    Convention("joining nodes", (SECRET,), types="bootstrap.kubernetes.io/token"),
    Convention("leader election", (CONFIG_MAP,), marks="control-plane.alpha.kubernetes.io/leader"),
    Convention("kubectl apply --prune", DATA, marks="applyset.kubernetes.io/id cli-utils.sigs.k8s.io/inventory-id"),
    Convention("the control plane", (CONFIG_MAP,), _in("kube-system", _SYSTEM_CONFIG_MAPS)),
    Convention("the control plane", (CONFIG_MAP,), _in("kube-public", "cluster-info local-registry-hosting")),
    Convention("the control plane", (SECRET,), _in("kube-system", f"{_SYSTEM_SECRETS} *.node-password.*")),
    Convention("the control plane", (ACCOUNT,), _in("kube-system", _SYSTEM_ACCOUNTS)),
    Convention("cleaner", (CRD,), " ".join(f"{kind.plural}.{GROUP}" for kind in OWN_KINDS)),
    Convention("cleaner", (NAMESPACE,), OPERATOR_NAMESPACE),
    # Our chart's view and edit roles are there to be bound to people.
    Convention("cleaner", ROLES, marks="app.kubernetes.io/name=cleaner"),
    # Distributions
    Convention("the add-on manager", _ALL, marks="addonmanager.kubernetes.io/mode kubernetes.io/cluster-service=true"),
    Convention("the distribution", _ALL, " ".join(f"{name}/*" for name in _MANAGED_NAMESPACES.split())),
    Convention("the distribution", (NAMESPACE,), _MANAGED_NAMESPACES),
    Convention("the distribution", _ALL, managers="kubeadm eks eks-* kube-addon-manager"),
    Convention("the distribution", _RBAC, "kubeadm:* eks:* gce:* gke:* aks-* cloud-provider"),
    Convention("EKS", _ALL, marks="eks.amazonaws.com/component"),
    Convention("EKS", (CRD,), "*.k8s.aws *.k8s.amazonaws.com *.eks.amazonaws.com"),
    Convention("EKS", ("DaemonSet",), _in("kube-system", "aws-node kube-proxy *-windows")),
    Convention("GKE", _ALL, marks="components.gke.io/*"),
    Convention("GKE", (CRD,), "*.gke.io *.cloud.google.com *.googleapis.com"),
    Convention("AKS", _ALL, marks="kubernetes.azure.com/managedby"),
    Convention("k3s", _ALL, marks="objectset.rio.cattle.io/owner-gvk=k3s.cattle.io/*"),
    Convention("OpenShift", _ALL, marks="include.release.openshift.io/*"),
    Convention("OpenShift", (CONFIG_MAP,), "openshift-service-ca.crt", in_every_namespace=True),
    Convention("CSI drivers", (CRD,), "*.storage.k8s.io"),
    # Tools. A row is the last resort: doubts.py covers what a workload in the cluster may read, whatever its name.
    # These four run outside the cluster, so no workload or role shows that they read their records.
    Convention("Helm", DATA, "sh.helm.release.v1.*", "owner=helm OWNER=TILLER", "helm.sh/release*"),
    Convention("Terraform", (SECRET,), marks="tfstate=true"),
    Convention("kapp", (CONFIG_MAP,), marks="kapp.k14s.io/is-app kapp.k14s.io/is-app-change"),
    Convention("Argo CD in core mode", (SECRET,), marks="argocd.argoproj.io/secret-type"),
    # Keys that cannot be made again. They must outlast a time when their controller is not installed.
    Convention("Sealed Secrets", (SECRET,), marks="sealedsecrets.bitnami.com/sealed-secrets-key"),
    Convention("Velero", (SECRET,), "velero-repo-credentials velero-restic-credentials"),
    Convention("Rook", (SECRET,), types="kubernetes.io/rook"),
    # Read in any namespace, by a name or a mark that is only in the reader's code.
    Convention("Argo Workflows", (CONFIG_MAP,), "artifact-repositories", "workflows.argoproj.io/*"),
    Convention("Open Policy Agent", DATA, marks="openpolicyagent.org/*"),
    Convention(
        "a replicator", DATA, marks="reflector.v1.k8s.emberstack.com/* replicator.v1.mittwald.de/* kubed.*/sync"
    ),
    # Charts ship these by the dozen. While the sidecar runs they would only be in doubt, and would bury the rest.
    Convention("Grafana", DATA, marks="grafana_* grafana-dashboard* loki_rule"),
    # A mesh can cover too few namespaces for its CA bundle to be recognised as the platform's.
    Convention("Istio", (CONFIG_MAP,), "istio-ca-root-cert istio-ca-crl", in_every_namespace=True),
    # A downscaler has rights in every namespace, and only its label or annotation ties it to a workload.
    Convention(
        "whatever scaled it down and will scale it up again",
        SCALED,
        marks="*original-replicas *previous-replicas *previous-scale *paused-replicas *replicas-before-* "
        "*wake-replicas downscaler/* sablier.enable=true",
    ),
)


@cache
def _patterns(kind: str, only_ubiquitous: bool) -> dict[str, re.Pattern[str]]:
    rows = [row for row in CONVENTIONS if kind in row.kinds and (row.in_every_namespace or not only_ubiquitous)]
    globs = {
        "names": [name if "/" in name else f"*/{name}" for row in rows for name in row.names.split()],
        "marks": [mark if "=" in mark else f"{mark}=*" for row in rows for mark in row.marks.split()],
        "types": [name for row in rows for name in row.types.split()],
        "managers": [name for row in rows for name in row.managers.split()],
    }
    return {aspect: re.compile("|".join(map(translate, found))) for aspect, found in globs.items() if found}


def is_conventional(place: Place, obj: Obj, *, in_every_namespace: bool = False) -> bool:
    metadata = obj["metadata"]
    marks = (*(metadata.get("labels") or {}).items(), *(metadata.get("annotations") or {}).items())
    facts = {
        "names": [f"{place.namespace}/{place.name}"],
        # Cut a value at its first `=`, so that text in an embedded document is not mistaken for a key.
        "marks": [f"{key}={value[:100].partition('=')[0]}" for key, value in marks],
        "types": each(obj, "type"),
        "managers": each(metadata, "managedFields.manager"),
    }
    patterns = _patterns(place.kind, in_every_namespace)
    return any(pattern.match(fact) for aspect, pattern in patterns.items() for fact in facts[aspect])
