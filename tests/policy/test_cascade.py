"""Checks the cascade rules against a simple model of the garbage collector."""

from hypothesis import given
from hypothesis import strategies as st

from cleaner.api.names import KEEP
from tests.support.build import cleaner_manifest, manifest, scan_objects

SIZE = 7
nodes = st.tuples(st.sets(st.integers(0, SIZE - 1), max_size=2), st.sampled_from(["plain", "plain", "due", "kept"]))


def config_map(number, owners, role):
    def bare(n):
        return manifest("ConfigMap", str(n), namespace="a", metadata={"uid": f"uid-{n}"})

    marks = {"labels": {"role": role}, "annotations": {KEEP: "true"} if role == "kept" else None}
    return manifest("ConfigMap", str(number), owners=map(bare, owners), metadata=bare(number)["metadata"], **marks)


def collected(graph, deleted):
    """The garbage collector: an object goes when it has owners and all of them are gone."""
    gone = set(deleted)
    while more := {n for n, (owners, _) in enumerate(graph) if owners and owners <= gone} - gone:
        gone |= more
    return gone


@given(st.lists(nodes, min_size=SIZE, max_size=SIZE))
def test_deleting_all_that_is_eligible_takes_nothing_kept_and_nothing_is_held_without_cause(graph):
    objects = [config_map(number, *node) for number, node in enumerate(graph)]
    entries = scan_objects(cleaner_manifest({"kind": "ConfigMap", "labelSelector": "role=due"}), objects)
    eligible = {int(name) for name, entry in entries.items() if entry.state == "Eligible"}
    kept = {number for number, (_, role) in enumerate(graph) if role == "kept"}
    assert not collected(graph, eligible) & kept
    if not collected(graph, map(int, entries)) & kept:
        assert len(eligible) == len(entries)


def test_manifests_without_uids_are_tied_by_name():
    owner = manifest("Deployment", "web", "apps/v1", namespace="a")
    child = manifest("ConfigMap", "precious", namespace="a", owners=[owner], annotations={KEEP: "true"})
    entries = scan_objects(cleaner_manifest({"group": "apps", "kind": "Deployment"}), [owner, child])
    assert "ConfigMap a/precious" in entries["web"].reason
