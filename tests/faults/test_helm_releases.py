"""An uninstall that is killed, or whose answers are lost, still ends with all of the release gone and on record."""

import signal

from cleaner.restore import restore
from tests.support.build import NOW, manifest
from tests.support.history import items
from tests.support.proxy import Proxy, after, cut, lose_answer
from tests.support.releases import RELEASES, owned, record


def test_killed_uninstall_is_finished_recorded_and_restored(world, victims):
    members = [world.create(owned(manifest("ConfigMap", name), "web", world.name)) for name in "abc"]
    parts = [*members, world.create(record("web", world.name, *members))]
    world.cleaner(RELEASES | {"namespace": world.name}, storeResourcePath=str(world.folder))
    with Proxy(world.plane, world.folder) as proxy:
        proxy.on("DELETE .*/configmaps/a", after(victims.kill, cut), skip=1)  # The first is the dry run.
        victims.start(world.name, proxy.kubeconfig, scheduled=NOW)
        assert victims.wait() == -signal.SIGKILL
        proxy.settle()
        assert list(map(world.exists, parts)) == [False, True, True, True]

        for name in ("configmaps/b", "secrets/sh.helm"):
            proxy.on(f"DELETE .*/{name}", lose_answer, skip=1)
        world.patch(
            manifest("Cleaner", world.name, "apps.projectsveltos.io/v1alpha1"),
            {"status": {"activeRun": None}},
            "status",
        )
        (entry,) = world.run(cluster=proxy.cluster).report.entries

    assert (entry.code, any(map(world.exists, parts))) == ("Deleted", False)
    recorded = sorted(ref["uid"] for item in items(world) for ref in item["goesWith"])
    assert recorded == sorted(part["metadata"]["uid"] for part in parts)
    assert all(one.ok for one in restore(world.cluster, world.key, world.now))
    assert all(map(world.get, parts))
