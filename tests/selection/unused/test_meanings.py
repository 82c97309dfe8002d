"""What counts as a use, from manifests."""

import pytest

from cleaner.api.errors import InvalidCleaner
from cleaner.api.objects import ref_of
from cleaner.kube.manifests import Manifests
from cleaner.scan import scan
from cleaner.selection.unused import labels
from cleaner.selection.unused.kinds import GROUPS
from cleaner.validation import load_cleaner
from tests.selection.unused.objects import (
    HERE,
    THERE,
    account,
    autoscaler,
    binding,
    budget,
    config_map,
    idle,
    make,
    pod,
    reads,
    ref,
    secret,
    service,
    storage_class,
    widget,
    workload,
)
from tests.selection.unused.ways import WAYS
from tests.support.build import NOW, cleaner_manifest, crd_manifest, manifest


def scanned(kind, objects, **selector):
    cleaner = cleaner_manifest({"group": GROUPS[kind], "kind": kind, "unused": True} | selector, action="Scan")
    return scan(
        load_cleaner(cleaner),
        Manifests([make("ClusterRole", "view"), crd_manifest("example.com", "Widget"), *objects]),
        NOW,
    )


def unused(obj, *others, **selector):
    entries = [e for e in scanned(obj["kind"], [obj, *others], **selector).report.entries if e.resource == ref_of(obj)]
    assert all(entry.state != "Unknown" for entry in entries), entries
    return bool(entries)


@pytest.mark.parametrize("way", WAYS)
def test_each_way_alone_makes_the_difference(way):
    used, users = WAYS[way]
    assert unused(used)
    assert not unused(used, *users)


@pytest.mark.parametrize(
    ("group", "kind", "fix"),
    [
        ("", "Node", "remove it, or select one of ClusterRole"),
        ("", "*", "remove it"),
        ("batch", "CronJob", "remove it"),
        ("example.com", "Secret", 'did you mean group ""'),
        ("", "Deployment", 'did you mean group "apps"'),
        ("", "Pods", "did you mean Pod"),
    ],
)
def test_other_kinds_are_an_error(group, kind, fix):
    with pytest.raises(InvalidCleaner, match=rf"resourceSelectors\[0\].unused: .*{fix}"):
        load_cleaner(cleaner_manifest({"group": group, "kind": kind, "unused": True}))


def test_users_count_whatever_the_selector_filters():
    chosen = secret("tls", labels={"tier": "old"})
    filters = {"namespace": HERE, "labelSelector": "tier=old", "excludeNamespaces": [THERE]}
    assert unused(chosen, **filters)
    assert not unused(chosen, widget("a", THERE, certificateRefs=[ref("tls")]), **filters)


def test_a_name_that_resolves_at_home_keeps_no_object_of_that_name_elsewhere():
    assert unused(secret("tls"), secret("tls", namespace=THERE), widget("a", THERE, secretName="tls"))


def test_an_istio_credential_is_looked_for_in_every_namespace():
    assert not unused(secret("tls"), secret("tls", namespace=THERE), widget("a", THERE, tls={"credentialName": "tls"}))


def test_an_empty_selector_chooses_only_the_kind_that_its_key_names():
    user = widget("a", configMapSelector={})
    assert not unused(config_map("a"), user)
    assert unused(secret("a"), user)
    assert unused(config_map("a", namespace=THERE), user)


def test_a_pod_selector_chooses_no_secrets():
    assert unused(secret("a", labels={"app": "web"}), widget("b", podSelector={"matchLabels": {"app": "web"}}))


def test_what_a_custom_resource_once_named_is_no_use():
    applied = {"kubectl.kubernetes.io/last-applied-configuration": '{"spec": {"secretName": "old"}}'}
    assert unused(secret("old"), make("Widget", "a", annotations=applied))


def test_a_sleep_schedule_keeps_the_workloads_of_its_namespace():
    assert not unused(idle("web"), manifest("SleepInfo", "nights", "kube-green.com/v1alpha1", namespace=HERE))
    assert unused(idle("web"), manifest("SleepInfo", "nights", "kube-green.com/v1alpha1", namespace=THERE))


def test_policy_parameters_are_of_the_policys_kind():
    api = "admissionregistration.k8s.io/v1"
    rules = manifest("ValidatingAdmissionPolicy", "p", api, spec={"paramKind": {"apiVersion": "v1", "kind": "Secret"}})
    bound = make("ValidatingAdmissionPolicyBinding", "b", spec={"policyName": "p", "paramRef": {"selector": {}}})
    assert not unused(secret("a"), rules, bound)
    assert unused(config_map("a"), rules, bound)


def test_an_owner_must_be_that_very_object():
    owner, successor = (make("Widget", "db", metadata={"uid": uid}) for uid in "12")
    child = secret("password", owners=[owner])
    assert not unused(child, owner)
    assert unused(child, successor)
    assert not unused(child), "the manifests have no Widgets, so they cannot tell"


def test_an_autoscaler_finds_a_target_that_has_changed_its_group():
    assert not unused(autoscaler("a", "web", api_version="extensions/v1beta1"), workload("Deployment", "web"))


def test_a_daemon_set_is_judged_by_nodes_until_its_controller_has_seen_it():
    daemons = workload("DaemonSet", "gpu", {"nodeSelector": {"gpu": "yes"}}, status={"desiredNumberScheduled": 0})
    assert unused(daemons, make("Node", "plain"))
    assert not unused(daemons, make("Node", "fast", labels={"gpu": "yes"}))


@pytest.mark.parametrize(
    "obj",
    [
        config_map("kubeadm-config", namespace="kube-system"),
        config_map("cluster-info", namespace="kube-public"),
        config_map("aws-auth", namespace="kube-system"),
        config_map("config-images", namespace="gmp-system"),
        config_map("anything", metadata={"managedFields": [{"manager": "eks"}]}),
        secret("bootstrap-token-abcdef", namespace="kube-system"),
        account("generic-garbage-collector", namespace="kube-system"),
        binding("kubeadm:get-nodes", "gone", kind="ClusterRoleBinding"),
        make("ClusterRole", "eks:addon-manager"),
        storage_class("azurefile", labels={"addonmanager.kubernetes.io/mode": "EnsureExists"}),
        idle("gke-metrics", annotations={"components.gke.io/component-name": "metrics"}),
        crd_manifest("vpcresources.k8s.aws", "CNINode"),
        make("Namespace", "gke-managed-system"),
    ],
    ids=lambda obj: obj["metadata"]["name"],
)
def test_what_distributions_install_is_in_use(obj):
    assert not unused(obj)


@pytest.mark.parametrize(("name", "gone"), [("horizontal-pod-autoscaler", False), ("dashboard", True)])
def test_manifests_need_not_have_the_control_planes_accounts(name, gone):
    subjects = [{"kind": "ServiceAccount", "namespace": "kube-system", "name": name}]
    assert unused(binding("a", subjects=subjects, kind="ClusterRoleBinding")) == gone


def test_a_convention_holds_only_where_it_applies():
    assert unused(config_map("aws-auth"))
    assert unused(config_map("left-over", namespace="kube-system"))
    assert unused(storage_class("a", annotations={"storageclass.kubernetes.io/is-default-class": "false"}))
    assert unused(idle("a", annotations={"note": "original-replicas=3"}))


def test_a_malformed_user_puts_what_it_could_name_in_doubt():
    (entry,) = scanned("ConfigMap", [config_map("a"), pod("broken", volumes="a")]).report.entries
    assert entry.state == "Unknown"
    assert f"Pod {HERE}/broken has a field of the wrong type" in entry.reason


def test_manifests_without_workloads_get_a_warning():
    assert "no Pods or workloads" in scanned("ConfigMap", [config_map("a")]).warnings[0]
    assert scanned("ConfigMap", [config_map("a"), pod("b")]).warnings == []


def test_deep_nesting_in_a_custom_resource_is_read():
    nested = "deep"
    for _ in range(5000):
        nested = {"a": [nested]}
    assert not unused(secret("deep"), widget("a", nested=nested))


def test_ten_thousand_pods_are_indexed_and_not_searched(monkeypatch):
    comparisons, match = [], labels.labels_match
    monkeypatch.setattr(labels, "labels_match", lambda *pair: comparisons.append(1) or match(*pair))
    names = [f"n{number}" for number in range(10_000)]
    pods = [pod(name, labels={"team": "a", "app": name}, **reads(name)) for name in names[1:]]
    services = [service(name, selector={"team": "a", "app": name}) for name in names]
    for kind, objects in ("ConfigMap", map(config_map, names)), ("Service", services):
        assert [entry.resource.name for entry in scanned(kind, [*pods, *objects]).report.entries] == ["n0"]
    assert len(comparisons) <= len(names)


def test_a_budget_with_no_selector_guards_nothing_and_an_empty_one_everything():
    assert unused(budget("a") | {"spec": {}}, pod("web"))
    assert not unused(budget("a") | {"spec": {"selector": {}}}, pod("web"))
