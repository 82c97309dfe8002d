"""The control plane's workload controllers and Helm make what they make on a real cluster."""

from tests.support.build import manifest


def test_controllers_make_the_dependents(workloads):
    assert [pod["kind"] for pod in workloads.pods(workloads.deployment("web", 2), 2)] == ["Pod", "Pod"]
    database = workloads.stateful_set("db", when_deleted="Delete")
    assert workloads.dependents(database, "PersistentVolumeClaim")[0]["metadata"]["name"] == "data-db-0"
    assert workloads.finish(workloads.job("good"))["status"]["succeeded"] == 1
    assert workloads.finish(workloads.job("bad"), "Failed")["status"]["failed"] == 1


def test_helm_makes_the_revisions(workloads):
    for value in "ab":
        workloads.release("shop", manifest("ConfigMap", "settings", data={"a": value}))
    assert workloads.revisions("shop") == {1: "superseded", 2: "deployed"}
