"""After a restore or a replace, the tools that manage an object can change and drop its fields as before."""

import json

import pytest

from cleaner.api.documents import to_yaml
from cleaner.api.names import IGNORE_UNTIL
from cleaner.restore import restore
from cleaner.sandbox.processes import wait_for
from tests.support.build import manifest, states
from tests.support.proxy import Proxy, refuse
from tests.support.workloads import pod_template, replicated
from tests.support.world import MINE

ROLLBACK = {"rollback": {"storage": "Report"}}


def apply(world, obj, *flags):
    (file := world.folder / "applied.yaml").write_text(to_yaml([obj]))
    done = world.plane.kubectl("apply", "-n", world.name, "-f", str(file), *flags)
    assert done.returncode == 0, done.stderr


TOOLS = {
    "helm": lambda world, obj: world.release("shop", obj),
    "server-side": lambda world, obj: apply(world, obj, "--server-side"),
    "client-side": apply,
}


def app(version, label="app"):
    """Version 2 changes two fields, sets one that the server had defaulted, and drops a container and an annotation."""
    main = {"name": "main", "image": f"example.com/app:{version}"}
    containers = [main, {"name": "side", "image": "side"}] if version == 1 else [main | {"imagePullPolicy": "Never"}]
    template, notes = pod_template(label, containers=containers), {"dropped": "1"} if version == 1 else None
    return replicated("Deployment", "app", version, template=template, annotations=notes)


def live(world, kind="Deployment", name="app", version="apps/v1"):
    return world.get(manifest(kind, name, version, namespace=world.name))


def run(world, **spec):
    """Waits for the controller first, whose writes would have the run judge the object again and again."""
    wait_for(lambda: live(world)["status"].get("unavailableReplicas"), "the Deployment's status")
    world.cleaner(world.selector("Deployment", group="apps"), **ROLLBACK, **spec)
    return world.run().report.entries[0].code


def put_back(world):
    assert {result.code for result in restore(world.cluster, world.key, world.now)} == {"Restored"}


def assert_upgrades(world, tool, label="app"):
    TOOLS[tool](world, app(2, label))
    after = live(world)
    containers = after["spec"]["template"]["spec"]["containers"]
    assert [(each["image"], each["imagePullPolicy"]) for each in containers] == [("example.com/app:2", "Never")]
    assert (after["spec"]["replicas"], "dropped" in after["metadata"]["annotations"]) == (2, False)
    return after


def relabelled(label):
    labels = {"app": label}
    patch = {"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}}
    return {"action": "Transform", "patch": json.dumps(patch), "forceReplace": True}


@pytest.mark.parametrize("tool", TOOLS)
def test_after_restoring_a_deletion(workloads, tool):
    TOOLS[tool](workloads, app(1))
    assert run(workloads) == "Deleted"
    put_back(workloads)
    assert IGNORE_UNTIL in assert_upgrades(workloads, tool)["metadata"]["annotations"]


@pytest.mark.parametrize("tool", TOOLS)
def test_after_undoing_a_transform(workloads, tool):
    TOOLS[tool](workloads, app(1))
    patch = '{"spec": {"replicas": 0}, "metadata": {"annotations": {"dropped": null}}}'
    assert run(workloads, action="Transform", patch=patch) == "Transformed"
    put_back(workloads)
    assert_upgrades(workloads, tool)


@pytest.mark.parametrize("tool", TOOLS)
def test_after_a_replace(workloads, tool):
    TOOLS[tool](workloads, app(1))
    assert run(workloads, **relabelled("new")) == "Replaced"
    assert_upgrades(workloads, tool, "new")


def test_after_undoing_a_replace(workloads):
    TOOLS["helm"](workloads, app(1))
    assert run(workloads, **relabelled("new")) == "Replaced"
    put_back(workloads)
    assert_upgrades(workloads, "helm")


def test_transform_that_is_not_undone_conflicts_as_kubectl_scale_does(workloads):
    TOOLS["helm"](workloads, app(1))
    run(workloads, action="Transform", patch='{"spec": {"replicas": 0}}')
    with pytest.raises(AssertionError, match='conflict with "cleaner-transform"'):
        TOOLS["helm"](workloads, app(1))


def settings(**data):
    return manifest("ConfigMap", "settings", labels=MINE, data=data)


def test_field_that_another_manager_took_since_stays_with_it(world):
    apply(world, settings(a="1", b="1"), "--server-side")
    world.cleaner(action="Transform", patch='{"data": {"a": "2"}}', **ROLLBACK)
    world.run()
    taking = manifest("ConfigMap", "settings", data={"b": "2"})
    apply(world, taking, "--server-side", "--field-manager=other", "--force-conflicts")
    put_back(world)
    entries = live(world, "ConfigMap", "settings", "v1")["metadata"]["managedFields"]
    owned = {entry["manager"]: list(entry["fieldsV1"].get("f:data", ())) for entry in entries}
    assert owned == {"kubectl": ["f:a"], "other": ["f:b"], "cleaner": []}


def test_restore_that_could_not_give_fields_back_says_so_and_the_next_one_does_it(world):
    apply(world, settings(a="1", b="1"), "--server-side")
    world.cleaner(**ROLLBACK)
    assert states(world.run().report) == {"settings": "Deleted"}
    with Proxy(world.plane, world.folder) as proxy:
        proxy.on("(PUT|PATCH) .*/configmaps/", refuse(403), times=2)
        (result,) = restore(proxy.cluster, world.key, world.now)
    assert (result.code, result.ok) == ("Partly", False)
    put_back(world)
    apply(world, settings(a="2"), "--server-side")
    assert live(world, "ConfigMap", "settings", "v1")["data"] == {"a": "2"}
