"""Records what a release stores and offers. README.md says how to run it on the release's own code."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from cleaner.api.catalog import CLEANER, NAMESPACE, REPORT
from cleaner.api.documents import read_documents
from cleaner.api.names import KEEP
from cleaner.kube.source import objects
from cleaner.run import reports
from cleaner.sandbox.control_plane import ControlPlane
from tests.notify.servers import Service
from tests.released import surface
from tests.support.build import manifest
from tests.support.world import World

NAME = "r-c3aa9fc"


def record(world, folder):
    def selector(role):
        return world.selector(labelSelector=f"role={role}")

    def run(role):
        done = world.cli("run", f"{NAME}-{role}")
        assert done.returncode == 0, done.stderr

    def save(name, values):
        lines = ",\n".join(json.dumps(value, ensure_ascii=False, separators=(",", ":")) for value in values)
        (folder / f"{name}.json").write_text(f"[\n{lines}\n]\n")

    with Service() as hook:
        world.create(manifest("Secret", "hook", stringData={"WEBHOOK_URL": hook.url}))
        for name in "abcd":
            world.config_map(name, {"role": "counting"})
        world.config_map("kept", {"role": "counting"}, annotations={KEEP: "true"})
        notification = {"name": "hook", "type": "Webhook", "notificationRef": {"namespace": NAME, "name": "hook"}}
        spec = {"resourceDeleteConditions": {"occurrences": 3}, "notifications": [notification]}
        world.cleaner(selector("counting"), name=f"{NAME}-counting", **spec)
        reports.PART_BYTES = 700  # In place of 1 MB, to keep the files small.
        world.run(f"{NAME}-counting")
        world.run(f"{NAME}-counting")
        save("webhook", [request.json for request in hook.requests])

    world.config_map("reviewed", {"role": "approved"})
    world.cleaner(selector("approved"), name=f"{NAME}-approved", action="Scan")
    run("approved")
    done = world.cli("approve", f"{NAME}-approved", "--yes")
    assert done.returncode == 0, done.stderr

    places = {
        "folder": {"storeResourcePath": str(world.folder / "backups")},
        "rollback": {"rollback": {"storage": "Report"}},
    }
    (world.folder / "backups").mkdir()
    for place, spec in places.items():
        owner = world.config_map(
            f"{place}-owner", {"role": f"{place}-delete"}, data={"greeting": "grüß dich\n", "on": "1e3"}
        )
        kind, data = ("Secret", "ZXhhbXBsZQ==") if place == "folder" else ("ConfigMap", "example")
        world.create(manifest(kind, f"{place}-child", owners=[owner], data={"value": data}))
        world.cleaner(selector(f"{place}-delete"), name=f"{NAME}-{place}-delete", **spec)
        run(f"{place}-delete")
        world.config_map(f"{place}-patched", {"role": f"{place}-patch"}, data={"size": "large", "colour": "red"})
        patch = {"action": "Transform", "patch": '{"data": {"size": "small"}}'}
        world.cleaner(selector(f"{place}-patch"), name=f"{NAME}-{place}-patch", **patch, **spec)
        run(f"{place}-patch")

    living = objects(world.cluster, world.cluster.kind("", "ConfigMap"), NAME)
    save("objects", [obj for obj in map(_unmanaged, living) if "role" in obj["metadata"].get("labels", {})])
    cleaners = json.dumps([_unmanaged(obj) for obj in objects(world.cluster, CLEANER)])
    save("cleaners", json.loads(cleaners.replace(str(world.folder), "")))
    save("reports", map(_unmanaged, objects(world.cluster, REPORT)))
    shutil.copytree(world.folder / "backups", folder / "backups")
    examples = (document.value for document in read_documents(surface.ROOT / "examples"))
    save("examples", (_unmanaged(world.cluster.create(CLEANER, example, dry_run=True)) for example in examples))


def _unmanaged(obj):
    return obj | {"metadata": {key: value for key, value in obj["metadata"].items() if key != "managedFields"}}


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    target.mkdir()
    with ControlPlane() as plane, tempfile.TemporaryDirectory() as scratch:
        plane.install_crds()
        with World(plane, Path(scratch)) as world:
            world.name = NAME
            plane.cluster.create(NAMESPACE, manifest("Namespace", NAME))
            record(world, target)
        with World(plane, Path(scratch)) as world:
            lines = {*surface.api(imported=False), *surface.commands(), *surface.resources(), *surface.chart()}
            lines |= {*surface.routes(world), *surface.operator(world)}
            (target / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))
