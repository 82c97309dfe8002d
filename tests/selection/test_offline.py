"""A scan of manifests judges as a cluster would, and warns where it cannot."""

import pytest

from cleaner.api.documents import to_yaml
from cleaner.kube.manifests import Manifests
from cleaner.selection.offline import offline_warnings
from cleaner.validation import load_cleaner
from tests.support.build import cleaner_manifest, cli, manifest, pod_spec, scan_objects

RBAC = "rbac.authorization.k8s.io/v1"
UNUSED_BINDINGS = cleaner_manifest({"group": "rbac.authorization.k8s.io", "kind": "RoleBinding", "unused": True})


def binding(name, account, its_namespace, **more):
    subjects = [{"kind": "ServiceAccount", "namespace": its_namespace, "name": account}]
    return manifest(
        "RoleBinding", name, RBAC, subjects=subjects, roleRef={"kind": "ClusterRole", "name": "view"}, **more
    )


def warnings_for(selector, *objects):
    return list(offline_warnings(load_cleaner(cleaner_manifest(selector)), Manifests(objects), None))


@pytest.mark.parametrize(
    "rule",
    [
        {"where": "metadata.namespace == 'default' && spec.restartPolicy == 'Always'"},
        {"fieldSelector": "metadata.namespace=default,spec.serviceAccountName=default"},
        {"evaluate": "function evaluate() return {matching = obj.metadata.namespace == 'default'} end"},
        {"namespaceSelector": "kubernetes.io/metadata.name=default"},
    ],
    ids=str,
)
def test_rules_see_the_namespace_and_the_defaults(rule):
    pods = [manifest("Pod", "bare", spec=pod_spec()), manifest("Pod", "other", namespace="shop", spec=pod_spec())]
    assert list(scan_objects(cleaner_manifest({"kind": "Pod"} | rule), pods)) == ["bare"]


def test_namespace_that_is_left_out_is_not_selected_by_a_label_that_it_may_have():
    selector = {"kind": "Pod", "namespaceSelector": "env!=prod"}
    pod = manifest("Pod", "a", namespace="shop")
    assert scan_objects(cleaner_manifest(selector), [pod]) == {}
    assert "(shop)" in warnings_for(selector, pod)[0]
    assert warnings_for(selector, pod, manifest("Namespace", "shop")) == []


def test_default_service_account_exists_in_every_known_namespace_and_is_not_selected():
    bindings = [binding(name, "default", name, namespace="shop") for name in ("shop", "gone")]
    assert list(scan_objects(UNUSED_BINDINGS, bindings)) == ["gone"]
    assert scan_objects(cleaner_manifest({"kind": "ServiceAccount"}), bindings) == {}


def test_binding_finds_its_account_once_the_namespace_is_given(tmp_path):
    (tmp_path / "chart.yaml").write_text(
        to_yaml([manifest("ServiceAccount", "bot"), binding("for-bot", "bot", "shop")])
    )
    command = "scan", "-f", "-", "--objects", tmp_path
    assert "scan -n" in cli(*command, stdin=to_yaml([UNUSED_BINDINGS])).stderr
    placed = cli(*command, "-n", "shop", stdin=to_yaml([UNUSED_BINDINGS]))
    assert (placed.returncode, "for-bot" in placed.stdout, "scan -n" in placed.stderr) == (0, False, False)


@pytest.mark.parametrize(
    ("rule", "field"),
    [
        ({"where": "status.phase != 'Running'"}, "status"),
        ({"fieldSelector": "status.phase!=Running"}, "status"),
        ({"evaluate": "function evaluate() return {matching = obj.status == nil} end"}, "status"),
        ({"where": "!(spec.nodeName)"}, "spec.nodeName"),
        ({"where": "!(metadata.creationTimestamp)"}, "metadata.creationTimestamp"),
    ],
    ids=str,
)
def test_field_that_only_a_cluster_sets_gets_a_warning_unless_the_objects_are_a_dump(rule, field):
    (warning,) = warnings_for({"kind": "Pod"} | rule, manifest("Pod", "a", spec=pod_spec()))
    assert f"reads {field}," in warning
    assert warnings_for({"kind": "Pod"} | rule, manifest("Pod", "a", metadata={"resourceVersion": "7"})) == []


def test_field_that_is_written_or_not_read_gets_no_warning():
    pod = manifest("Pod", "a", status={"phase": "Failed"})
    assert warnings_for({"kind": "Pod", "where": "status.reason || metadata.labels.uid"}, pod) == []


@pytest.mark.parametrize("what", [["--library"], ["-f", "-"]], ids=str)
def test_scan_prints_the_warning_once(tmp_path, what):
    (tmp_path / "pod.yaml").write_text(to_yaml([manifest("Pod", "a", namespace="shop", spec=pod_spec())]))
    cleaner = cleaner_manifest({"kind": "Pod", "where": "status.phase != 'Running'"})
    assert cli("scan", *what, "--objects", tmp_path, stdin=to_yaml([cleaner])).stderr.count("reads status,") == 1
