"""Tests reading manifests and dumps in place of a cluster."""

import pytest

from cleaner.api.catalog import POD
from cleaner.api.errors import BadInput
from cleaner.api.names import KEEP
from cleaner.kube.manifests import Manifests
from tests.support.build import cleaner_manifest, manifest, scan_objects

POD_TEXT = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"


def read(folder, text):
    (folder / "objects.yaml").write_text(text)
    return Manifests.read(folder)


def test_a_folder_is_read_with_markers_as_text_and_without_its_kustomization(tmp_path):
    (tmp_path / "kustomization.yaml").write_text("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n")
    source = read(tmp_path, POD_TEXT + "  labels: {kor/used: true}\n")
    assert source.get(POD, "default", "a")["metadata"]["labels"] == {"kor/used": "true"}


@pytest.mark.parametrize(
    ("text", "words"), [("", "no objects"), (POD_TEXT.replace("Pod", "PODS"), "not taken for Pod")]
)
def test_a_dump_that_looks_wrong_gets_a_warning(tmp_path, caplog, text, words):
    assert list(read(tmp_path, text).pages(POD)) == []
    assert words in caplog.text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("just words", "object 1 needs apiVersion"),
        (POD_TEXT + "  labels: [a]\n", "labels must be a map"),
        (POD_TEXT + "  creationTimestamp: 01/02/2027\n", "is not a time"),
    ],
)
def test_what_no_server_would_store_is_refused(tmp_path, text, words):
    with pytest.raises(BadInput, match=words):
        read(tmp_path, text)


def test_marker_on_default_keeps_namespaced_manifests_that_name_no_namespace():
    objects = [
        manifest("Namespace", "default", annotations={KEEP: "true"}),
        manifest("ConfigMap", "a"),
        manifest("Node", "n"),
    ]
    entries = scan_objects(cleaner_manifest({"kind": "ConfigMap"}, {"kind": "Node"}), objects)
    assert (entries["a"].state, entries["a"].resource.namespace, entries["n"].state) == ("Kept", None, "Eligible")


def test_nulls_in_owners_and_claim_templates_are_passed_over():
    owners = {"ownerReferences": [{"apiVersion": None, "kind": None, "name": None}]}
    templates = [None, {"metadata": None}, {"metadata": {"name": None}}]
    spec = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}, "volumeClaimTemplates": templates}
    objects = [manifest("ConfigMap", "a", metadata=owners), manifest("StatefulSet", "s", "apps/v1", spec=spec)]
    assert list(scan_objects(cleaner_manifest(), objects)) == ["a"]
