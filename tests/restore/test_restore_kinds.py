"""Tests restoring kinds that the API server would refuse, or mishandle, if they were created as they were read."""

import json

from cleaner.api.objects import ref_of
from cleaner.restore import restore
from cleaner.restore.order import waves
from cleaner.sandbox.processes import wait_for
from tests.support.build import claim_spec, crd_manifest, manifest, pod_spec, states
from tests.support.world import MINE


def delete(world, *selectors, **spec):
    world.cleaner(*selectors, storeResourcePath=str(world.folder), **spec)
    assert set(states(world.run().report).values()) == {"Deleted"}


def put_back(world, **more):
    results = restore(world.cluster, world.key, world.now, **more)
    assert [result for result in results if not result.ok] == []
    return {result.ref.name: result.words for result in results}


def test_namespace_comes_back_with_its_contents_while_it_is_still_terminating(world):
    namespace = world.annotate(manifest("Namespace", world.name), {"team": "a"})
    account = wait_for(lambda: world.get(manifest("ServiceAccount", "default", namespace=world.name)))
    world.patch(account, {"imagePullSecrets": [{"name": "registry"}]})
    owner = world.create(manifest("Service", "owner", spec={"ports": [{"port": 80}]}))
    child = world.create(manifest("Secret", "child", owners=[owner], stringData={"a": "1"}))
    grandchild = world.create(manifest("ServiceAccount", "grandchild", owners=[child]))
    delete(world, {"kind": "Namespace", "namespace": world.name}, allowProtectedKinds=["Namespace"])
    order = list(put_back(world))
    assert order[0] == world.name
    assert "kube-root-ca.crt" not in order
    assert world.get(namespace)["metadata"]["annotations"]["team"] == "a"
    assert world.get(account)["imagePullSecrets"] == [{"name": "registry"}]
    assert world.get(child)["data"] == child["data"]
    for dependent, parent in ((child, owner), (grandchild, child)):
        (reference,) = world.get(dependent)["metadata"]["ownerReferences"]
        assert reference["uid"] == ref_of(world.get(parent)).uid != ref_of(parent).uid


def test_custom_resource_brings_its_crd_back_first(world):
    crd = crd_manifest(f"{world.name}.example.com", "Widget")
    crd["metadata"]["labels"] = {"test": world.name}
    world.plane.install_crds([crd])
    world.callback(world.remove, crd)
    widget = world.create(manifest("Widget", "w", f"{world.name}.example.com/v1", spec={"size": 3}))
    selector = {"group": "apiextensions.k8s.io", "kind": crd["kind"], "labelSelector": f"test={world.name}"}
    delete(world, selector, allowProtectedKinds=[crd["kind"]])
    wait_for(lambda: world.get(crd) is None)
    assert put_back(world, dry_run=True) == {crd["metadata"]["name"]: "would be created", "w": "would be created"}
    assert world.get(crd) is None
    put_back(world, only=["widget/w"])
    assert world.get(widget)["spec"] == {"size": 3}


def test_job_gets_a_selector_of_its_own_and_a_finished_one_does_not_run_again(workloads):
    world = workloads
    waiting, done = world.job("a"), world.finish(world.job("b"))
    delete(world, world.selector("Job", group="batch"), deleteOptions={"propagationPolicy": "Background"})
    wait_for(lambda: not world.listed("Pod"), "the Pods to go")
    put_back(world)
    back = world.get(waiting)
    assert list(back["spec"]["selector"]["matchLabels"].values()) == [back["metadata"]["uid"]]
    world.pods(back)
    conditions = wait_for(lambda: world.get(done)["status"].get("conditions"), "the controller to see the Job")
    assert [condition["type"] for condition in conditions] == ["Suspended"]
    assert len(world.listed("Pod")) == 1


def test_service_gets_its_address_and_port_back_unless_they_are_taken(world):
    def service(name, labels=MINE, **spec):
        return world.create(manifest("Service", name, labels=labels, spec={"ports": [{"port": 80}]} | spec))

    free, taken = service("free", type="NodePort"), service("taken", type="NodePort")
    headless = service("headless", clusterIP="None")
    delete(world, world.selector("Service"))
    wait_for(lambda: not any(map(world.get, (free, taken))))
    service("thief", None, **{key: taken["spec"][key] for key in ("type", "clusterIP", "ports")})
    words = put_back(world)
    assert [world.get(obj)["spec"] for obj in (free, headless)] == [free["spec"], headless["spec"]]
    assert world.get(taken)["spec"]["clusterIP"] != taken["spec"]["clusterIP"]
    assert (words["free"], "taken" in words["taken"]) == ("created", True)


def test_pod_is_scheduled_anew_unless_a_person_chose_its_node(world):
    pinned = world.create(manifest("Pod", "pinned", labels=MINE, spec=pod_spec(nodeName="n1")))
    placed = world.create(manifest("Pod", "placed", labels=MINE, spec=pod_spec()))
    binding = manifest("Binding", "placed", target={"kind": "Node", "name": "n2"})
    path = f"/api/v1/namespaces/{world.name}/pods/placed/binding"
    world.cluster.connection.request("POST", path, world.cluster.request_policy, body=binding)
    delete(world, world.selector("Pod"), deleteOptions={"gracePeriodSeconds": 0})
    put_back(world)
    assert [world.get(pod)["spec"].get("nodeName") for pod in (pinned, placed)] == ["n1", None]


def test_pvc_finds_its_retained_volume_and_forgets_one_that_is_gone(world):
    def claim(name):
        spec = claim_spec(volumeName=f"{world.name}-{name}")
        bound = {"pv.kubernetes.io/bind-completed": "yes"}
        return world.create(manifest("PersistentVolumeClaim", name, labels=MINE, annotations=bound, spec=spec))

    retained, reclaimed = claim("retained"), claim("reclaimed")
    place = {"namespace": world.name, "name": "retained"}
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/tmp/data"}}
    spec["claimRef"] = place | {"uid": ref_of(retained).uid}
    volume = world.create(manifest("PersistentVolume", f"{world.name}-retained", spec=spec))
    delete(world, world.selector("PersistentVolumeClaim"), allowProtectedKinds=["PersistentVolumeClaim"])
    for _ in range(2):
        codes = {result.ref.name: result.code for result in restore(world.cluster, world.key, world.now)}
        assert codes == {"retained": "Restored", "reclaimed": "Partly"}
    assert world.get(volume)["spec"]["claimRef"] == place
    assert world.get(retained)["spec"]["volumeName"] == ref_of(volume).name
    assert "volumeName" not in world.get(reclaimed)["spec"]
    assert "bind-completed" not in json.dumps(world.get(reclaimed))


def test_change_that_made_the_server_fill_in_other_fields_is_undone_too(world):
    template = {"metadata": {"labels": MINE}, "spec": pod_spec()}
    spec = {"selector": {"matchLabels": MINE}, "template": template, "strategy": {"type": "Recreate"}}
    app = world.create(manifest("Deployment", "app", "apps/v1", labels=MINE, spec=spec))
    change = {"action": "Transform", "patch": '{"spec": {"strategy": {"type": "RollingUpdate"}}}'}
    world.cleaner(world.selector("Deployment", group="apps"), rollback={"storage": "Report"}, **change)
    world.run()
    put_back(world)
    assert world.get(app)["spec"] == app["spec"]


def test_objects_that_own_each_other_still_get_their_turn():
    first, second = (manifest("ConfigMap", name, metadata={"uid": name}) for name in "ab")
    cycle = [manifest("ConfigMap", n, owners=[o], metadata={"uid": n}) for n, o in (("a", second), ("b", first))]
    assert list(waves(cycle)) == [[0], [1]]
