"""One object for each way of being used, and waste of every kind."""

from tests.selection.unused.objects import (
    HERE,
    RBAC,
    THERE,
    account,
    as_account,
    attachment,
    autoscaler,
    binding,
    budget,
    claim,
    config_map,
    container,
    granting,
    idle,
    ingress,
    job,
    key_of,
    labelled,
    make,
    mount,
    pod,
    policy,
    priority_class,
    reads,
    ref,
    secret,
    service,
    stateful,
    storage_class,
    template,
    volume,
    widget,
    workload,
)
from tests.support.build import claim_spec, cleaner_manifest, crd_manifest, manifest, pod_spec

_DRIVERS = {
    "cephfs": {"monitors": ["a"]},
    "cinder": {"volumeID": "a"},
    "flexVolume": {"driver": "a"},
    "iscsi": {"targetPortal": "a", "iqn": "iqn.2001-04.com.example:a", "lun": 0},
    "rbd": {"monitors": ["a"], "image": "a"},
    "scaleIO": {"gateway": "a", "system": "a", "volumeName": "a"},
    "storageos": {"volumeName": "a"},
}
_WEBHOOK = {"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
_FLOW = {"priorityLevelConfiguration": {"name": "catch-all"}}
_FLOW_RULE = {"nonResourceRules": [{"verbs": ["get"], "nonResourceURLs": ["/a"]}]}

# The name is the way. The first function builds what is used, and the second its users, both from that name.
_WAYS = {
    "env": (
        config_map,
        lambda n: pod(n, **container(env=[{"name": "A", "valueFrom": {"configMapKeyRef": key_of(n)}}])),
    ),
    "env-from": (config_map, lambda n: pod(n, **reads(n))),
    "init-container": (secret, lambda n: pod(n, **container("initContainers", envFrom=[{"secretRef": {"name": n}}]))),
    "debug-container": (
        secret,
        lambda n: pod(
            n, **container("ephemeralContainers", env=[{"name": "A", "valueFrom": {"secretKeyRef": key_of(n)}}])
        ),
    ),
    "mounted-config": (config_map, lambda n: pod(n, **mount(configMap={"name": n}))),
    "mounted-secret": (secret, lambda n: pod(n, **mount(secret={"secretName": n}))),
    "projected-config": (config_map, lambda n: pod(n, **mount(projected={"sources": [{"configMap": {"name": n}}]}))),
    "projected-secret": (secret, lambda n: pod(n, **mount(projected={"sources": [{"secret": {"name": n}}]}))),
    "pull-secret": (secret, lambda n: pod(n, imagePullSecrets=[{"name": n}])),
    "inline-csi": (secret, lambda n: pod(n, **mount(csi={"driver": "a", "nodePublishSecretRef": {"name": n}}))),
    "csi-attribute": (secret, lambda n: pod(n, **mount(csi={"driver": "a", "volumeAttributes": {"secretName": n}}))),
    "azure-file": (secret, lambda n: pod(n, **mount(azureFile={"secretName": n, "shareName": "a"}))),
    **{
        f"{d.lower()}-secret": (secret, lambda n, d=d: pod(n, **mount(**{d: _DRIVERS[d] | {"secretRef": {"name": n}}})))
        for d in _DRIVERS
    },
    "argument": (secret, lambda n: pod(n, THERE, **container(args=[f"--default-ssl-certificate={HERE}/{n}"]))),
    "argument-with-variable": (config_map, lambda n: pod(n, **container(args=[f"--configmap=$(POD_NAMESPACE)/{n}"]))),
    "pod-annotation": (
        config_map,
        lambda n: make("Pod", n, annotations={"vault.hashicorp.com/agent-configmap": n}, spec=pod_spec()),
    ),
    **{
        f"{k.lower()}-template": (config_map, lambda n, k=k: workload(k, n, reads(n)))
        for k in ("Deployment", "StatefulSet", "ReplicaSet")
    },
    "daemonset-template": (config_map, lambda n: workload("DaemonSet", n, reads(n))),
    "scaled-to-zero": (config_map, lambda n: [idle(n, pod=reads(n)), autoscaler(n, n)]),
    "job-template": (config_map, lambda n: job(n, **reads(n))),
    "suspended-cronjob": (
        config_map,
        lambda n: make(
            "CronJob",
            n,
            spec={"schedule": "@daily", "suspend": True, "jobTemplate": {"spec": job(n, **reads(n))["spec"]}},
        ),
    ),
    "pod-template": (config_map, lambda n: make("PodTemplate", n, template=template(n, **reads(n)))),
    "replication-controller": (
        config_map,
        lambda n: make("ReplicationController", n, spec={"replicas": 0, "template": template(n, **reads(n))}),
    ),
    "revision": (
        config_map,
        lambda n: make("ControllerRevision", n, revision=1, data={"spec": {"template": template(n, **reads(n))}}),
    ),
    "account-secret": (secret, lambda n: [account(n, secrets=[{"name": n}]), pod(n, serviceAccountName=n)]),
    "account-pull-secret": (
        secret,
        lambda n: [account(n, imagePullSecrets=[{"name": n}]), pod(n, serviceAccountName=n)],
    ),
    "ingress-tls": (secret, lambda n: ingress(n, tls=[{"secretName": n}])),
    "ingress-auth": (secret, lambda n: ingress(n, annotations={"nginx.ingress.kubernetes.io/auth-secret": n})),
    "ingress-client-ca": (
        lambda n: secret(n, namespace=THERE),
        lambda n: ingress(n, annotations={"nginx.ingress.kubernetes.io/auth-tls-secret": f"{THERE}/{n}"}),
    ),
    "ingress-headers": (
        config_map,
        lambda n: ingress(n, annotations={"nginx.ingress.kubernetes.io/custom-headers": n}),
    ),
    "ingress-resource": (config_map, lambda n: ingress(n, {"resource": {"kind": "ConfigMap", "name": n}})),
    "ingress-class": (
        config_map,
        lambda n: make(
            "IngressClass",
            n,
            spec={"controller": "example.com/a", "parameters": {"kind": "ConfigMap", "scope": "Namespace"} | ref(n)},
        ),
    ),
    **{
        f"{f.lower()}-secret": (secret, lambda n, f=f: volume(n, {"phase": "Bound"}, {f"{f}SecretRef": ref(n)}))
        for f in ("controllerExpand", "controllerPublish", "nodeExpand", "nodePublish", "nodeStage")
    },
    "class-secret": (
        secret,
        lambda n: [
            storage_class(
                n,
                parameters={
                    "csi.storage.k8s.io/provisioner-secret-name": n,
                    "csi.storage.k8s.io/provisioner-secret-namespace": "${pvc.namespace}",
                },
            ),
            stateful(n, "a", storageClassName=n),
        ],
    ),
    "secret-of-each-claim": (
        lambda n: secret(f"{n}-key"),
        lambda n: [
            storage_class(
                n,
                parameters={
                    "csi.storage.k8s.io/node-stage-secret-name": "${pvc.name}-key",
                    "csi.storage.k8s.io/node-stage-secret-namespace": "${pvc.namespace}",
                },
            ),
            claim(n, storageClassName=n),
            pod(n, **mount(persistentVolumeClaim={"claimName": n})),
        ],
    ),
    "in-settings": (secret, lambda n: [config_map(f"for-{n}", data={"a": f"tls: {n}"}), pod(n, **reads(f"for-{n}"))]),
    "granted-by-name": (config_map, lambda n: granting(n, "configmaps")),
    "injected-ca": (
        secret,
        lambda n: make(
            "ValidatingWebhookConfiguration", n, annotations={"cert-manager.io/inject-ca-from-secret": f"{HERE}/{n}"}
        ),
    ),
    "policy-parameter": (
        config_map,
        lambda n: make(
            "ValidatingAdmissionPolicyBinding",
            n,
            spec={
                "policyName": n,
                "validationActions": ["Audit"],
                "paramRef": {"name": n, "parameterNotFoundAction": "Allow"},
            },
        ),
    ),
    "policy-parameter-by-label": (
        labelled(config_map),
        lambda n: make(
            "ValidatingAdmissionPolicyBinding",
            n,
            spec={
                "policyName": n,
                "validationActions": ["Audit"],
                "paramRef": {"selector": {"matchLabels": {"chosen": n}}, "parameterNotFoundAction": "Allow"},
            },
        ),
    ),
    "notification": (
        secret,
        lambda n: cleaner_manifest(
            name=n, action="Scan", notifications=[{"name": "a", "type": "Slack", "notificationRef": ref(n)}]
        ),
    ),
    "metric-source": (
        secret,
        lambda n: cleaner_manifest(
            {
                "kind": "Pod",
                "evaluate": "function evaluate() end",
                "metricSource": {"url": "http://127.0.0.1:1", "secretRef": ref(n)},
                "metricQueries": [{"name": "a", "query": "up"}],
            },
            name=n,
            action="Scan",
        ),
    ),
    "cleaners-rights": (account, lambda n: cleaner_manifest(name=n, action="Scan", serviceAccountRef=ref(n))),
    "runs-a-pod": (account, lambda n: pod(n, serviceAccountName=n)),
    "bound-account": (account, lambda n: binding(n, subjects=as_account(n), kind="ClusterRoleBinding")),
    "bound-as-user": (
        account,
        lambda n: binding(n, subjects=[{"kind": "User", "name": f"system:serviceaccount:{HERE}:{n}"}]),
    ),
    "has-a-token": (
        account,
        lambda n: secret(
            n, type="kubernetes.io/service-account-token", annotations={"kubernetes.io/service-account.name": n}
        ),
    ),
    "flow-schema": (
        account,
        lambda n: make(
            "FlowSchema",
            n,
            spec=_FLOW | {"rules": [_FLOW_RULE | {"subjects": [{"kind": "ServiceAccount", "serviceAccount": ref(n)}]}]},
        ),
    ),
    "mounted-claim": (claim, lambda n: pod(n, **mount(persistentVolumeClaim={"claimName": n}))),
    "ephemeral-claim": (
        lambda n: claim(f"{n}-v"),
        lambda n: pod(n, **mount(ephemeral={"volumeClaimTemplate": {"spec": claim_spec()}})),
    ),
    "scaled-down-ordinal": (lambda n: claim(f"data-{n}-7"), lambda n: stateful(n, "data")),
    "cloned": (
        claim,
        lambda n: [
            claim(f"{n}-copy", dataSource={"kind": "PersistentVolumeClaim", "name": n}),
            widget(n, claim=f"{n}-copy"),
        ],
    ),
    "named-volume": (
        volume,
        lambda n: [claim(n, volumeName=n), pod(n, **mount(persistentVolumeClaim={"claimName": n}))],
    ),
    "attached-volume": (volume, lambda n: attachment(n, n)),
    "awaited-volume": (
        lambda n: volume(n, storageClassName=n),
        lambda n: [
            storage_class(n, volumeBindingMode="WaitForFirstConsumer"),
            claim(n, storageClassName=n),
            pod(n, **mount(persistentVolumeClaim={"claimName": n})),
        ],
    ),
    "class-of-volume": (storage_class, lambda n: volume(n, {"phase": "Bound"}, storageClassName=n)),
    "class-of-template": (storage_class, lambda n: stateful(n, "a", storageClassName=n)),
    "class-of-ephemeral": (
        storage_class,
        lambda n: pod(n, **mount(ephemeral={"volumeClaimTemplate": {"spec": claim_spec(storageClassName=n)}})),
    ),
    "class-by-annotation": (
        storage_class,
        lambda n: [
            claim(n, {"volume.beta.kubernetes.io/storage-class": n}),
            pod(n, **mount(persistentVolumeClaim={"claimName": n})),
        ],
    ),
    "class-in-quota": (
        storage_class,
        lambda n: make("ResourceQuota", n, spec={"hard": {f"{n}.storageclass.storage.k8s.io/requests.storage": "1Gi"}}),
    ),
    "class-with-capacity": (storage_class, lambda n: make("CSIStorageCapacity", n, storageClassName=n)),
    "priority": (priority_class, lambda n: workload("Deployment", n, {"priorityClassName": n})),
    "priority-in-quota": (
        priority_class,
        lambda n: make(
            "ResourceQuota",
            n,
            spec={
                "scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": [n]}]}
            },
        ),
    ),
    "bound-role": (lambda n: make("Role", n), lambda n: binding(n, n, role_kind="Role")),
    "cluster-role-bound-here": (lambda n: make("ClusterRole", n), lambda n: binding(n, n)),
    "aggregated": (
        lambda n: make("ClusterRole", n, labels={"chosen": n}),
        lambda n: make(
            "ClusterRole", f"{n}-all", aggregationRule={"clusterRoleSelectors": [{"matchLabels": {"chosen": n}}]}
        ),
    ),
    "one-living-subject": (lambda n: binding(n, subjects=as_account("gone") + as_account(n)), account),
    "selects-a-pod": (service, lambda n: pod(n, labels={"app": n})),
    "selects-a-template": (service, lambda n: [idle(n), autoscaler(n, n)]),
    "selects-a-future-pod": (
        lambda n: service(n, selector={"app": n, "apps.kubernetes.io/pod-index": "0"}),
        lambda n: workload("StatefulSet", n),
    ),
    "manual-endpoints": (
        lambda n: service(n, selector=None),
        lambda n: make("Endpoints", n, subsets=[{"addresses": [{"ip": "192.0.2.1"}]}]),
    ),
    "manual-slice": (
        lambda n: service(n, selector=None),
        lambda n: make(
            "EndpointSlice",
            f"{n}-1",
            labels={"kubernetes.io/service-name": n},
            addressType="IPv4",
            endpoints=[{"addresses": ["192.0.2.1"]}],
        ),
    ),
    "backend": (service, lambda n: ingress(n, n)),
    "governing": (service, lambda n: workload("StatefulSet", f"{n}-set", serviceName=n)),
    "webhook": (
        service,
        lambda n: make(
            "ValidatingWebhookConfiguration", n, webhooks=[_WEBHOOK | {"clientConfig": {"service": ref(n)}}]
        ),
    ),
    "alias": (
        service,
        lambda n: make(
            "Service",
            f"{n}-name",
            THERE,
            spec={"type": "ExternalName", "externalName": f"{n}.{HERE}.svc.cluster.local"},
        ),
    ),
    "has-a-backend": (lambda n: ingress(n, n), service),
    "has-a-target": (lambda n: autoscaler(n, n), lambda n: workload("Deployment", n)),
    "has-a-custom-target": (lambda n: autoscaler(n, f"for-{n}", "Widget", "example.com/v1"), widget),
    "guards-a-template": (budget, lambda n: workload("Deployment", n)),
    "guards-a-rollout": (budget, lambda n: widget(n, replicas=0, template=template(n))),
    "isolates-a-pod": (
        lambda n: policy(n, {"matchExpressions": [{"key": "tier", "operator": "In", "values": ["a", n]}]}),
        lambda n: pod(n, labels={"tier": n}),
    ),
    "autoscaled": (idle, lambda n: autoscaler(n, n)),
    "scaled-by-events": (idle, lambda n: widget(n, scaleTargetRef={"name": n})),
    "has-objects": (
        lambda n: crd_manifest("example.net", "Gadget"),
        lambda n: manifest("Gadget", n, "example.net/v1", namespace=HERE),
    ),
    "watched-kind": (
        lambda n: crd_manifest("example.com", "Order"),
        lambda n: granting(n, "orders", "example.com", names=False),
    ),
    "occupied": (lambda n: make("Namespace", n), lambda n: make("LimitRange", "limits", n)),
    "holds-a-custom-object": (lambda n: make("Namespace", n), lambda n: make("Widget", "a", n)),
    "destination": (
        lambda n: make("Namespace", n),
        lambda n: make("Application", "deploys", spec={"destination": {"namespace": n}}),
    ),
    "custom-field": (secret, lambda n: widget(n, a={"b": [[{"c": n}]]})),
    "custom-claim": (claim, lambda n: widget(n, storage=n)),
    "custom-account": (account, lambda n: widget(n, runAs=n)),
    "custom-route": (service, lambda n: widget(n, THERE, rules=[{"backendRefs": [ref(n)]}])),
    "custom-role": (lambda n: make("ClusterRole", f"team:{n}"), lambda n: widget(n, roles=f"a, team:{n}")),
    "custom-class": (storage_class, lambda n: widget(n, storage={"class": n})),
    "custom-status": (secret, lambda n: make("Widget", f"for-{n}", status={"binding": {"name": n}})),
    "custom-annotation": (secret, lambda n: make("Widget", f"for-{n}", annotations={"example.com/from": n})),
    "custom-map-key": (config_map, lambda n: widget(n, files={n: "/etc"})),
    "custom-slash": (secret, lambda n: widget(n, THERE, source=f"{HERE}/{n}")),
    "custom-far-namespace": (secret, lambda n: widget(n, THERE, targetNamespace=HERE, a={"b": n})),
    "custom-any-namespace": (secret, lambda n: widget(n, THERE, namespaceSelector={}, a=n)),
    "custom.dotted.name": (secret, lambda n: widget(n, path=f"/etc/{n}.crt")),
    "custom-yaml": (secret, lambda n: widget(n, values=f"auth:\n  existing: '{n}'\n")),
    "custom-json": (secret, lambda n: widget(n, values=f'{{"a":"b:\\n{n}"}}')),
    "custom-selector": (
        lambda n: config_map(n, labels={"team": "red"}),
        lambda n: widget(n, pick={"matchExpressions": [{"key": "team", "operator": "In", "values": ["red"]}]}),
    ),
    "custom-text-selector": (
        lambda n: secret(n, labels={"team": "blue"}),
        lambda n: widget(n, labelSelector="team=blue"),
    ),
    "custom-claim-template": (
        lambda n: claim(f"data-for-{n}-0"),
        lambda n: widget(n, volumeClaimTemplates=[{"metadata": {"name": "data"}}]),
    ),
    "beside-the-operator": (secret, lambda n: widget(n, THERE, credentialsSecret=n)),
    "cluster-wide": (secret, lambda n: make("Fleet", f"for-{n}", spec={"a": n})),
    "flux-spec": (secret, lambda n: make("Kustomization", f"for-{n}", spec={"decryption": {"secretRef": {"name": n}}})),
    "same-name": (secret, lambda n: make("ExternalSecret", n)),
}
WAYS = {
    name: (used(name), users if isinstance(users := using(name), list) else [users])
    for name, (used, using) in _WAYS.items()
}

SURROUNDINGS = [
    make("Node", "node-1"),
    service("website"),
    pod("website", labels={"app": "website"}),
    pod("neighbour", THERE, labels={"app": "waste-budget"}, **reads("waste-named-next-door")),
]
# In use by their own state, or by convention.
SELF_EVIDENT = [
    workload("Deployment", "running", replicas=2),
    idle("draining", status={"replicas": 1}),
    idle("asleep", annotations={"downscaler/original-replicas": "3"}),
    workload("DaemonSet", "scheduled", status={"desiredNumberScheduled": 1, "observedGeneration": 1}),
    job("unfinished"),
    volume("bound", {"phase": "Bound"}),
    volume("reserved", claimRef=ref("yet-to-come")),
    policy("deny-all", {}),
    ingress("redirects", "none", {"nginx.ingress.kubernetes.io/permanent-redirect": "https://example.com"}),
    binding("for-people"),
    priority_class("everyday", globalDefault=True),
    storage_class("usual", annotations={"storageclass.kubernetes.io/is-default-class": "true"}),
    make("ClusterRole", "adds-to-view", labels={f"{RBAC}/aggregate-to-view": "true"}),
    secret("sh.helm.release.v1.shop.v1", type="helm.sh/release.v1"),
    secret("repository", labels={"argocd.argoproj.io/secret-type": "repository"}),
    config_map("dashboard", labels={"grafana_dashboard": "1"}),
    config_map("lock", annotations={"control-plane.alpha.kubernetes.io/leader": "{}"}),
]

WASTE = [
    config_map("waste-config"),
    config_map("waste-named-next-door"),
    config_map("waste-in-inventories"),
    config_map("waste-namesake", labels={"app": "waste-namesake"}),
    secret("waste-secret", annotations={"cert-manager.io/certificate-name": "waste-secret"}),
    secret("env-from"),  # Only a ConfigMap of this name is used.
    account("waste-account"),
    claim("waste-claim"),
    claim("data-scaled-down-ordinal-copy"),
    volume("waste-volume"),
    volume("waste-released", {"phase": "Released"}, claimRef=ref("mounted-claim") | {"uid": "of-an-earlier-claim"}),
    storage_class("waste-class"),
    priority_class("waste-priority"),
    make("Role", "waste-role"),
    make("ClusterRole", "waste-cluster-role"),
    binding("waste-no-role", "gone", role_kind="Role"),
    binding("waste-no-subjects", subjects=[]),
    binding("waste-no-account", subjects=as_account("gone"), kind="ClusterRoleBinding"),
    service("waste-service"),
    service("waste-no-endpoints", selector=None),
    ingress("waste-ingress", "gone", {"nginx.ingress.kubernetes.io/ssl-redirect": "true"}),
    autoscaler("waste-autoscaler", "gone"),
    budget("waste-budget"),
    policy("waste-policy"),
    *(workload(kind, f"waste-{kind.lower()}", replicas=0) for kind in ("Deployment", "StatefulSet", "ReplicaSet")),
    workload("DaemonSet", "waste-daemons", status={"desiredNumberScheduled": 0, "observedGeneration": 1}),
    job("waste-complete", "Complete"),
    job("waste-failed", "Failed"),
    pod("waste-pod", status={"phase": "Succeeded"}),
    attachment("waste-no-node", "bound", "gone"),
    attachment("waste-no-volume", "gone"),
    crd_manifest("example.org", "Relic"),
    make("Namespace", "waste-namespace"),
]
_LISTED = {"kind": "ConfigMap", **ref("waste-in-inventories")}
# They speak of waste without using it.
NEAR_MISSES = [
    make("Application", "lists", status={"resources": [_LISTED | {"kind": "Secret"}]}),
    make("Kustomization", "lists", status={"inventory": {"entries": [{"id": f"{HERE}_waste-in-inventories__Secret"}]}}),
    make("PolicyReport", "lists", scope=_LISTED),
    make("Event", "lists", involvedObject=_LISTED),
    make("Event", "lingers", "waste-namespace", involvedObject={"kind": "Pod", "namespace": "waste-namespace"}),
    make("Widget", "waste-namesake", labels={"app": "waste-namesake"}, spec={"ruleSelector": {}}),
    widget("another-namespace", THERE, note="waste-config"),
    widget("longer-name", secretName="waste-secret-2"),
    cleaner_manifest(
        {"kind": "ConfigMap", "namespace": HERE, "fieldSelector": "metadata.name=waste-config"}, name="aims"
    ),
]
