"""Tests the annotations that Kubernetes' controllers copy from a workload to its ReplicaSets and revisions."""

from datetime import timedelta

import pytest

from cleaner import marking
from cleaner.api.names import KEEP, PREFIX
from cleaner.sandbox.processes import wait_for
from tests.faults.scene import CREATE_REPORT
from tests.faults.test_stale_guards import KEPT, codes
from tests.support.build import cleaner_manifest, manifest, scan_objects
from tests.support.proxy import after
from tests.support.workloads import replicated

TTL = f"{PREFIX}/ttl"
LATER = timedelta(days=4)
COPIES = {"Deployment": "ReplicaSet", "StatefulSet": "ControllerRevision"}


def with_copy(workloads, kind, name, annotations):
    """A workload, and the dependent that has a copy of its annotations."""
    owner = workloads.create(replicated(kind, name, 0, annotations=annotations))
    (copy,) = workloads.dependents(owner, COPIES[kind])
    assert annotations.items() <= copy["metadata"]["annotations"].items()
    return owner, copy


def names(*objects):
    return [obj["metadata"]["name"] for obj in objects]


def test_ttl_expires_a_replica_set_only_if_someone_put_it_there(workload_scene, workloads):
    for kind in COPIES:
        owner, copy = with_copy(workloads, kind, kind.lower(), {TTL: "3d"})
        workload_scene.wanted(copy)
        workloads.annotate(owner, {TTL: None})
    marked = workloads.annotate(with_copy(workloads, "Deployment", "marked", {"a": "b"})[1], {TTL: "3d"})
    workloads.cleaner({"kind": "*", "group": "apps", "namespace": workloads.name, "expired": True})
    workload_scene.run(after=LATER)
    assert list(codes(workload_scene)) == names(marked)


def test_marker_that_was_taken_off_a_workload_no_longer_holds_it(workload_scene, workloads):
    for kind in COPIES:
        owner, _ = with_copy(workloads, kind, kind.lower(), KEPT)
        workloads.annotate(owner, {KEEP: None})
    owner, copy = with_copy(workloads, "Deployment", "kept-below", KEPT)
    marking.keep(workloads.cluster, workloads.kind_of(copy), workloads.name, *names(copy), None, workloads.now)
    done = workloads.cli("unkeep", "deploy/kept-below", "-n", workloads.name)
    assert (done.returncode, done.stdout) == (0, f"Deployment kept-below is no longer marked with {KEEP}=true\n")
    workloads.cleaner(*(workloads.selector(kind, group="apps") for kind in COPIES))
    workload_scene.run()
    assert codes(workload_scene) == {"deployment": "Deleted", "statefulset": "Deleted", "kept-below": "Dependent"}


def test_copied_marker_holds_a_replica_set_while_its_deployment_is_kept(workload_scene, workloads):
    pairs = {name: with_copy(workloads, "Deployment", name, KEPT) for name in ("kept", "unkept", "kept-again")}
    for name in ("unkept", "kept-again"):
        workloads.annotate(pairs[name][0], {KEEP: None})
    workload_scene.on(CREATE_REPORT, after(lambda: workloads.annotate(pairs["kept-again"][0], KEPT)))
    for owner, _ in pairs.values():
        wait_for(
            lambda owner=owner: (
                (live := workloads.get(owner))["status"].get("observedGeneration") == live["metadata"]["generation"]
            )
        )
    workloads.cleaner({"kind": "ReplicaSet", "group": "apps", "namespace": workloads.name})
    workload_scene.run()
    found = codes(workload_scene)
    assert [found[name] for name in names(*(copy for _, copy in pairs.values()))] == ["Marker", "Deleted", "Marker"]


@pytest.mark.parametrize(
    ("annotations", "selector", "expected"),
    [
        ({TTL: "3d"}, {"kind": "*", "expired": True}, {}),
        (KEPT, {"group": "apps", "kind": "Deployment"}, {"web": "Dependent"}),
    ],
    ids=["no TTL", "still a keep"],
)
def test_what_may_be_a_copy_is_taken_the_safe_way(annotations, selector, expected):
    born = {"creationTimestamp": "2027-01-01T00:00:00Z"}
    owner = manifest("Deployment", "web", "apps/v1", namespace="a", metadata=born | {"uid": "1"})
    copy = manifest(
        "ReplicaSet", "web-1", "apps/v1", namespace="a", annotations=annotations, owners=[owner], metadata=born
    )
    assert {
        name: entry.code for name, entry in scan_objects(cleaner_manifest(selector), [owner, copy]).items()
    } == expected
