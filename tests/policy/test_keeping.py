"""Tests the markers and protections that keep an object."""

import pytest

from cleaner.api import names
from tests.support.build import cleaner_manifest, manifest, scan_objects

PATCH = {"action": "Transform", "patch": '{"data": {"a": "b"}}'}
KEEPS = [
    (names.KEEP, "true"),
    (names.KEEP, ""),
    (names.KEEP, "no"),
    (names.KEEP_UNTIL, "2027-03-02T03:00:01Z"),
    (names.KEEP_UNTIL, "next week"),
    ("helm.sh/resource-policy", " Keep "),
    *(("argocd.argoproj.io/sync-options", f"Replace=true, {option}") for option in ("Delete=false", "Prune=false")),
    *(("argocd.argoproj.io/sync-options", option) for option in ("Delete=confirm", "Prune=confirm")),
    ("fluxcd.io/ignore", "sync_only"),
    ("flux.weave.works/ignore", "sync_only"),
    ("fluxcd.io/garbage-collection", "false"),
    ("fluxcd.io/gc", "false"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("kapp.k14s.io/delete-strategy", "orphan"),
    ("cli-utils.sigs.k8s.io/on-remove", "keep"),
    ("client.lifecycle.config.k8s.io/deletion", "detach"),
    ("janitor/ttl", "forever"),
    ("kor/used", "true"),
    ("example.com/hold", "anything"),
    ("example.com/tier", "GOLD"),
]
IGNORES = [
    (names.IGNORE, "true"),
    (names.IGNORE_UNTIL, "2027-03-03"),
    ("fluxcd.io/ignore", "true"),
    ("flux.weave.works/ignore", "true"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
    ("kustomize.toolkit.fluxcd.io/ssa", "Ignore"),
]
NEAR_MISSES = [
    (names.KEEP, " FALSE "),
    (names.IGNORE, "false"),
    (names.KEEP_UNTIL, "2027-03-02T03:00:00Z"),
    (names.IGNORE_UNTIL, "2027-03-01"),
    ("argocd.argoproj.io/sync-options", "PruneLast=false"),
    ("kustomize.toolkit.fluxcd.io/prune", "enabled"),
    ("janitor/ttl", "1d"),
    ("kor/used", "false"),
    ("example.com/tier", "silver"),
]
OWN = {"keepAnnotations": ["example.com/hold", "example.com/tier=gold"]}


def entry(obj, *others, selector=None, **spec):
    selector = {"group": obj["apiVersion"].rpartition("/")[0], "kind": obj["kind"]} | (selector or {})
    return scan_objects(cleaner_manifest(selector, **OWN, **spec), [obj, *others])[obj["metadata"]["name"]]


@pytest.mark.parametrize("place", ["annotations", "labels"])
@pytest.mark.parametrize(("key", "value"), KEEPS + IGNORES + NEAR_MISSES)
def test_a_keep_marker_blocks_deletion_and_an_ignore_marker_transform_too(place, key, value):
    obj = manifest("ConfigMap", "x", namespace="a", **{place: {key: value}})
    deleted = entry(obj)
    assert deleted.state == ("Eligible" if (key, value) in NEAR_MISSES else "Kept")
    assert (key in deleted.reason) == (deleted.state == "Kept")
    assert entry(obj, **PATCH).state == ("Kept" if (key, value) in IGNORES else "Eligible")


@pytest.mark.parametrize(
    ("key", "value", "state"),
    [
        (names.KEEP, "true", "Kept"),
        (names.KEEP_UNTIL, "2028-01-01", "Kept"),
        (names.IGNORE, "true", "Kept"),
        ("example.com/hold", "x", "Kept"),
        ("kustomize.toolkit.fluxcd.io/prune", "disabled", "Eligible"),
    ],
)
def test_our_markers_on_a_namespace_keep_everything_in_it(key, value, state):
    namespace = manifest("Namespace", "a", annotations={key: value})
    assert entry(manifest("ConfigMap", "x", namespace="a"), namespace).state == state
    assert entry(manifest("ConfigMap", "x", namespace="b"), namespace).state == "Eligible"


@pytest.mark.parametrize(
    "obj",
    [
        manifest("Namespace", "x"),
        manifest("PersistentVolume", "x"),
        manifest("PersistentVolumeClaim", "x", namespace="a"),
        manifest("CustomResourceDefinition", "x", "apiextensions.k8s.io/v1"),
    ],
    ids=lambda obj: obj["kind"],
)
def test_a_protected_kind_is_kept_until_it_is_allowed(obj):
    assert f"add {obj['kind']} to allowProtectedKinds" in entry(obj).reason
    assert entry(obj, allowProtectedKinds=[obj["kind"]]).state == "Eligible"
    assert entry(obj, **PATCH).state == "Eligible"


@pytest.mark.parametrize("namespace", ["kube-system", "kube-public", "kube-node-lease", "cleaner-system"])
def test_a_system_namespace_must_be_named(namespace):
    obj, home = manifest("ConfigMap", "x", namespace=namespace), manifest("Namespace", namespace, labels={"a": "b"})
    assert entry(obj).state == entry(obj, **PATCH).state == "Kept"
    assert entry(obj, home, selector={"namespaceSelector": "a=b", "namespace": "other"}).state == "Kept"
    assert entry(obj, selector={"namespace": namespace}).state == "Eligible"
    assert entry(home, selector={"namespace": namespace}, allowProtectedKinds=["Namespace"]).state == "Kept"


@pytest.mark.parametrize(
    "obj",
    [
        manifest("Cleaner", "x", names.API_VERSION),
        manifest("Report", "x", names.API_VERSION),
        manifest("CustomResourceDefinition", f"historychunks.{names.GROUP}", "apiextensions.k8s.io/v1"),
        manifest("CustomResourceDefinition", f"reports.{names.GROUP}", "apiextensions.k8s.io/v1"),
    ],
    ids=lambda obj: obj["kind"],
)
def test_our_own_objects_are_never_deleted(obj):
    assert "never deleted" in entry(obj, allowProtectedKinds=["CustomResourceDefinition"]).reason


def test_an_unknown_propagation_policy_keeps_the_object():
    found = entry(manifest("ConfigMap", "x", namespace="a", annotations={names.PROPAGATION_POLICY: "orfan"}))
    assert found.state == "Kept"
    assert "orfan" in found.reason
