"""Tests that what a run deleted is shown until it is gone."""

from datetime import timedelta

from cleaner.operator.metrics import Metrics
from cleaner.sandbox.processes import wait_for
from tests.support.build import by_name, manifest

HELD = {"finalizers": ["example.com/never"]}
FREED = {"metadata": {"finalizers": None}}


def test_an_object_is_listed_with_its_finalizer_until_it_is_gone(world):
    stuck = world.config_map("stuck", metadata=HELD)
    child = world.config_map("child", owners=[world.config_map("owner")], metadata=HELD)
    cleaner = world.cleaner()
    assert world.run().report.spec.terminating is None
    assert world.run().error is None
    assert "warnings" not in world.status()
    world.run(after=timedelta(hours=2))
    listed = world.report().spec.terminating
    assert sorted(one.resource.name for one in listed) == ["child", "stuck"]
    assert all("example.com/never" in one.reason for one in listed)
    assert world.status()["summary"]["terminating"] == 2
    assert "still terminating" in world.status()["warnings"][0]
    metrics = Metrics(lambda: True)
    metrics.saw(world.get(cleaner))
    assert (
        metrics.registry.get_sample_value("k8s_cleaner_longest_terminating_seconds", {"cleaner_instance": world.name})
        > 7000
    )
    world.patch(stuck, FREED)
    world.create(manifest("ConfigMap", "stuck"))
    assert [one.resource.name for one in world.run().report.spec.terminating] == ["child"]
    world.patch(child, FREED)
    assert world.run().report.spec.terminating is None
    assert (world.status()["summary"]["terminating"], world.status().get("terminatingSince")) == (0, None)


def test_a_namespace_is_deleted_calmly_and_then_names_the_object_that_holds_it(world):
    home = world.create(manifest("Namespace", f"{world.name}-pr", labels={"test": world.name}))
    name = home["metadata"]["name"]
    lock = world.create(manifest("ConfigMap", "lock", namespace=name, metadata=HELD))
    world.cleaner({"kind": "Namespace", "labelSelector": f"test={world.name}"}, allowProtectedKinds=["Namespace"])
    entry = by_name(world.run().report)[name]
    assert entry.state == "Deleted"
    assert "finalizer" not in entry.reason
    wait_for(lambda: "example.com/never" in str(world.get(home)["status"]), timeout=90)
    (listed,) = world.run().report.spec.terminating
    assert listed.reason == f"ConfigMap {name}/lock is left, and it is held by the finalizer example.com/never"
    world.patch(lock, FREED)
