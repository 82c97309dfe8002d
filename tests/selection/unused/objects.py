"""Small manifests of every kind that unused deals with, valid on a real API server."""

from cleaner.selection.unused.kinds import GROUPS
from tests.support.build import claim_spec, crd_manifest, manifest, pod_spec

HERE, THERE = "shop", "elsewhere"
RBAC = "rbac.authorization.k8s.io"
EVERY_KIND = [{"group": group, "kind": kind, "unused": True} for kind, group in GROUPS.items()]
CUSTOM_KINDS = [
    crd_manifest("example.com", "Widget"),
    crd_manifest("example.com", "Fleet", scope="Cluster"),
    crd_manifest("argoproj.io", "Application"),
    crd_manifest("kustomize.toolkit.fluxcd.io", "Kustomization"),
    crd_manifest("wgpolicyk8s.io", "PolicyReport"),
    crd_manifest("external-secrets.io", "ExternalSecret"),
]
_VERSIONS = {"autoscaling": "v2"}
_OTHER_GROUPS = {"CronJob": "batch", "ControllerRevision": "apps", "EndpointSlice": "discovery.k8s.io"}
_OTHER_GROUPS |= {"IngressClass": "networking.k8s.io", "FlowSchema": "flowcontrol.apiserver.k8s.io"}
_OTHER_GROUPS |= {"CSIStorageCapacity": "storage.k8s.io", "APIService": "apiregistration.k8s.io"}
_OTHER_GROUPS |= dict.fromkeys(
    ("ValidatingWebhookConfiguration", "ValidatingAdmissionPolicyBinding"), "admissionregistration.k8s.io"
)
_OTHER_GROUPS |= {crd["spec"]["names"]["kind"]: crd["spec"]["group"] for crd in CUSTOM_KINDS}
_CLUSTER_SCOPED = {"PersistentVolume", "StorageClass", "PriorityClass", "ClusterRole", "ClusterRoleBinding", "Node"}
_CLUSTER_SCOPED |= {"Namespace", "VolumeAttachment", "Fleet", "IngressClass", "FlowSchema", "APIService"}
_CLUSTER_SCOPED |= {"ValidatingWebhookConfiguration", "ValidatingAdmissionPolicyBinding"}


def make(kind, name, namespace=HERE, **more):
    group = (GROUPS | _OTHER_GROUPS).get(kind, "")
    api_version = f"{group}/{_VERSIONS.get(group, 'v1')}" if group else "v1"
    return manifest(kind, name, api_version, namespace=None if kind in _CLUSTER_SCOPED else namespace, **more)


def secret(name, **more):
    return make("Secret", name, **more)


def config_map(name, **more):
    return make("ConfigMap", name, **more)


def account(name, **more):
    return make("ServiceAccount", name, **more)


def claim(name, annotations=None, **spec):
    return make("PersistentVolumeClaim", name, annotations=annotations, spec=claim_spec(**spec))


def volume(name, status=None, csi=None, **spec):
    spec |= {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
    spec["csi"] = {"driver": "example.com", "volumeHandle": name} | (csi or {})
    return make("PersistentVolume", name, spec=spec, **({"status": status} if status else {}))


def storage_class(name, **more):
    return make("StorageClass", name, provisioner="example.com/disk", **more)


def priority_class(name, **more):
    return make("PriorityClass", name, **{"value": 0} | more)


def service(name, **spec):
    return make("Service", name, spec={"ports": [{"port": 80}], "selector": {"app": name}} | spec)


def pod(name, namespace=HERE, labels=None, status=None, **spec):
    return make("Pod", name, namespace, labels=labels, spec=pod_spec(**spec), **({"status": status} if status else {}))


def container(field="containers", **more):
    return {field: [{"name": field.lower(), "image": "example.com/app"} | more]}


def mount(**source):
    return {"volumes": [{"name": "v", **source}]}


def template(name, **spec):
    return {"metadata": {"labels": {"app": name}}, "spec": pod_spec(**spec)}


def workload(kind, name, pod=None, status=None, annotations=None, **spec):
    spec |= {"selector": {"matchLabels": {"app": name}}, "template": template(name, **pod or {})}
    return make(kind, name, annotations=annotations, spec=spec, **({"status": status} if status else {}))


def job(name, outcome=None, **spec):
    obj = make("Job", name, spec={"template": template(name, restartPolicy="Never", **spec)})
    if outcome:
        interim = {"Complete": "SuccessCriteriaMet", "Failed": "FailureTarget"}[outcome]
        conditions, time = [{"type": step, "status": "True"} for step in (interim, outcome)], "2024-01-01T00:00:00Z"
        obj["status"] = {"conditions": conditions, "startTime": time}
        obj["status"] |= {"completionTime": time} if outcome == "Complete" else {}
    return obj


def ingress(name, backend="website", annotations=None, **spec):
    backend = {"service": {"name": backend, "port": {"number": 80}}} if isinstance(backend, str) else backend
    rules = [{"http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}]
    return make("Ingress", name, annotations=annotations, spec={"rules": rules} | spec)


def binding(name, role="view", subjects=None, kind="RoleBinding", role_kind="ClusterRole"):
    subjects = [{"kind": "Group", "name": "developers"}] if subjects is None else subjects
    return make(kind, name, roleRef={"apiGroup": RBAC, "kind": role_kind, "name": role}, subjects=subjects)


def as_account(name):
    return [{"kind": "ServiceAccount", "namespace": HERE, "name": name}]


def granting(name, resource, group="", names=True):
    rule = {"apiGroups": [group], "resources": [resource], "verbs": ["get"]}
    role = make("Role", name, rules=[rule | ({"resourceNames": [name]} if names else {})])
    return [role, binding(name, name, role_kind="Role")]


def rule(verbs, resources, group=""):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


def controller(*rules, name="robot", namespace=HERE, bound_in=None, labels=None, **spec):
    """A Pod whose account has the rules in the namespace `bound_in`, by default its own, or with "*" in all."""
    subjects = [{"kind": "ServiceAccount", "namespace": namespace, "name": name}]
    bound = binding(name, name, subjects, "ClusterRoleBinding" if bound_in == "*" else "RoleBinding")
    if bound_in != "*":
        bound["metadata"]["namespace"] = bound_in or namespace
    running = pod(name, namespace, labels, serviceAccountName=name, **spec)
    return [account(name, namespace=namespace), make("ClusterRole", name, rules=list(rules)), bound, running]


def autoscaler(name, target, kind="Deployment", api_version="apps/v1"):
    target = {"apiVersion": api_version, "kind": kind, "name": target}
    return make("HorizontalPodAutoscaler", name, spec={"maxReplicas": 3, "scaleTargetRef": target})


def budget(name):
    return make("PodDisruptionBudget", name, spec={"minAvailable": 1, "selector": {"matchLabels": {"app": name}}})


def policy(name, selector=None):
    selector = {"matchLabels": {"app": name}} if selector is None else selector
    return make("NetworkPolicy", name, spec={"podSelector": selector})


def attachment(name, volume, node="node-1"):
    spec = {"attacher": "example.com", "nodeName": node, "source": {"persistentVolumeName": volume}}
    return make("VolumeAttachment", name, spec=spec)


def widget(name, namespace=HERE, **spec):
    return make("Widget", f"for-{name}", namespace, spec=spec)


def idle(name, **more):
    return workload("Deployment", name, replicas=0, **more)


def key_of(name):
    return {"name": name, "key": "k"}


def ref(name):
    return {"name": name, "namespace": HERE}


def reads(name):
    return container(envFrom=[{"configMapRef": {"name": name}}])


def stateful(name, claim, **spec):
    return workload(
        "StatefulSet", name, volumeClaimTemplates=[{"metadata": {"name": claim}, "spec": claim_spec(**spec)}]
    )


def labelled(build):
    return lambda name: build(name, labels={"chosen": name})
