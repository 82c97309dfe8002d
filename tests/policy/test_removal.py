"""Tests which Transforms count as deletions, with no cluster."""

import json

import pytest

from cleaner.api.names import KEEP
from tests.support.build import cleaner_manifest, manifest, scan_objects

KEPT = {KEEP: "true"}
OWNER = manifest("ServiceAccount", "owner", namespace="a", metadata={"uid": "1"})
REFERENCE = {"apiVersion": "v1", "kind": "ServiceAccount", "name": "owner", "uid": "1"}
DANGLING = REFERENCE | {"name": "gone", "uid": "2"}
TERMINATING = {"deletionTimestamp": "2027-01-01T00:00:00Z"}


def code(obj, patch, *others, **spec):
    selector = {"group": obj["apiVersion"].rpartition("/")[0], "kind": obj["kind"], "excludeDeleted": False}
    cleaner = cleaner_manifest(selector, action="Transform", patch=json.dumps(patch), **spec)
    return scan_objects(cleaner, [obj, *others])[obj["metadata"]["name"]].code


def kept(kind, api_version="v1", **more):
    return manifest(kind, "it", api_version, annotations=KEPT, **{"namespace": "a"} | more)


def volume(phase):
    spec = {"persistentVolumeReclaimPolicy": "Retain", "claimRef": {"namespace": "a", "name": "data"}}
    return manifest("PersistentVolume", "it", spec=spec, status={"phase": phase})


def owners(*references):
    return {"metadata": {"ownerReferences": list(references)}}


@pytest.mark.parametrize(
    ("obj", "patch", "expected"),
    [
        (kept("ConfigMap", metadata={"finalizers": ["a.io/b"]}), {"metadata": {"finalizers": None}}, "Due"),
        (kept("ConfigMap", metadata=TERMINATING | {"finalizers": ["a.io/b"]}), {"data": {"a": "b"}}, "Due"),
        (
            kept("ConfigMap", metadata=TERMINATING | {"finalizers": ["a.io/b"]}),
            {"metadata": {"finalizers": 3}},
            "Marker",
        ),
        (kept("ConfigMap"), owners(REFERENCE), "Due"),
        (kept("ConfigMap"), owners(DANGLING), "Marker"),
        (kept("ConfigMap"), owners(REFERENCE | {"name": "misspelt"}), "Marker"),
        (kept("ConfigMap"), owners("nonsense", {"uid": []}), "Marker"),
        (kept("ConfigMap", **owners(REFERENCE, DANGLING)), owners(DANGLING), "Marker"),
        (kept("ConfigMap", **owners(REFERENCE)), owners(), "Due"),
        (kept("Job", "batch/v1"), {"spec": {"ttlSecondsAfterFinished": 60}}, "Marker"),
        (
            kept("Job", "batch/v1", spec={"ttlSecondsAfterFinished": 5}),
            {"spec": {"ttlSecondsAfterFinished": 60}},
            "Due",
        ),
        (volume("Released"), {"spec": {"persistentVolumeReclaimPolicy": "Delete"}}, "Protected"),
        (volume("Bound"), {"spec": {"persistentVolumeReclaimPolicy": "Delete"}}, "Due"),
    ],
)
def test_update_that_makes_kubernetes_delete_the_object_is_judged_as_a_deletion(obj, patch, expected):
    assert code(obj, patch, OWNER) == expected


@pytest.mark.parametrize(("finalizer", "expected"), [("a.io/b", "Due"), ("orphan", "Dependent")])
def test_protected_dependents_of_a_terminating_object_go_unless_they_were_to_be_orphaned(finalizer, expected):
    obj = manifest("ConfigMap", "it", namespace="a", metadata=TERMINATING | {"finalizers": [finalizer], "uid": "3"})
    claim = manifest("PersistentVolumeClaim", "data", namespace="a", owners=[obj])
    assert code(obj, {"metadata": {"finalizers": None}}, claim) == expected


@pytest.mark.parametrize(
    ("policy", "change", "expected"),
    [
        ("Delete", {"replicas": 1}, "Dependent"),
        ("Delete", {"replicas": None}, "Dependent"),
        ("Delete", {"ordinals": {"start": 1}}, "Dependent"),
        ("Delete", {"replicas": 3}, "Due"),
        ("Delete", {"replicas": 0, "persistentVolumeClaimRetentionPolicy": None}, "Due"),
        ("Retain", {"replicas": 0}, "Due"),
        ("Retain", {"replicas": 0, "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}, "Dependent"),
    ],
)
def test_stateful_set_is_held_by_the_claims_of_the_ordinals_that_it_loses(policy, change, expected):
    spec = {"replicas": 2, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    spec["persistentVolumeClaimRetentionPolicy"] = {"whenScaled": policy}
    claims = (manifest("PersistentVolumeClaim", f"data-it-{number}", namespace="a") for number in (0, 1))
    assert (
        code(manifest("StatefulSet", "it", "apps/v1", namespace="a", spec=spec), {"spec": change}, *claims) == expected
    )
