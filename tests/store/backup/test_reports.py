"""Backups in the cluster, with `rollback`."""

import base64
import json
from datetime import timedelta

import pytest

from cleaner.api.catalog import REPORT
from cleaner.kube.source import objects
from cleaner.restore import backed_up_runs, restore
from cleaner.store.backup.report_parts import BACKUP_LABEL
from tests.support.build import by_name, cleaner_manifest, manifest, scan_objects, states
from tests.support.proxy import Proxy, refuse
from tests.support.world import MINE

ROLLBACK = {"storage": "Report"}
LARGE = {"text": "x" * 257 * 1024}


def backup_parts(world):
    reports = objects(world.cluster, REPORT, metadata_only=True)
    return [part for part in reports if part["metadata"].get("labels", {}).get(BACKUP_LABEL) == world.name]


def test_entry_has_its_full_resource_as_k8s_cleaner_writes_it(world):
    old = world.config_map("old", data={"a": "1"})
    world.cleaner(rollback=ROLLBACK)
    world.run()
    assert json.loads(base64.b64decode(by_name(world.report())["old"].full_resource)) == old


@pytest.mark.parametrize("name", ["secret", "large", "owner"])
def test_what_a_report_cannot_hold_is_kept_unless_there_is_a_folder(name):
    owner = manifest("ConfigMap", "owner", namespace="a")
    found = [owner, manifest("Secret", "secret", namespace="a", owners=[owner])]
    found.append(manifest("ConfigMap", "large", namespace="a", data=LARGE))
    selectors = {"kind": "ConfigMap"}, {"kind": "Secret"}
    entry = scan_objects(cleaner_manifest(*selectors, rollback=ROLLBACK), found)[name]
    assert entry.state == "Kept"
    assert "storeResourcePath" in entry.reason
    both = cleaner_manifest(*selectors, rollback=ROLLBACK, storeResourcePath="/backups")
    assert scan_objects(both, found)[name].state == "Eligible"


def test_owner_of_a_dependent_too_large_for_a_report_stays(world):
    owner = world.config_map("owner")
    world.create(manifest("ConfigMap", "large", owners=[owner], data=LARGE))
    world.cleaner(rollback=ROLLBACK)
    entry = by_name(world.run().report)["owner"]
    assert (entry.state, entry.code) == ("Kept", "NoBackup")
    assert "storeResourcePath" in entry.reason
    assert world.exists(owner)


def test_with_both_a_secret_is_in_the_folder_alone(world):
    secret = world.create(manifest("Secret", "key", labels=MINE, stringData={"password": "hunter2"}))
    world.cleaner(world.selector("Secret"), rollback=ROLLBACK, storeResourcePath=str(world.folder))
    assert states(world.run().report) == {"key": "Deleted"}
    mine = [report for report in objects(world.cluster, REPORT) if report["metadata"]["name"].startswith(world.name)]
    assert len(mine) == 2
    assert not any(word in json.dumps(mine) for word in ("fullResource", secret["data"]["password"]))
    restore(world.cluster, world.key, world.now)
    assert world.get(secret)["data"] == secret["data"]


def test_backup_larger_than_one_object_is_spread_over_several(world):
    made = [world.config_map(f"big-{number}", data={"text": str(number) * 250_000}) for number in range(7)]
    world.cleaner(rollback=ROLLBACK)
    assert set(states(world.run().report).values()) == {"Deleted"}
    world.run()
    assert len(backup_parts(world)) > 1
    restore(world.cluster, world.key, world.now)
    assert [world.get(obj)["data"] for obj in made] == [obj["data"] for obj in made]


def test_nothing_is_deleted_if_the_backup_is_refused(world):
    kept = world.config_map("kept")
    world.cleaner(rollback=ROLLBACK)
    with Proxy(world.plane, world.folder) as proxy:
        proxy.on("POST .*/reports", refuse(403))
        assert states(world.run(cluster=proxy.cluster).report) == {"kept": "Failed"}
    assert world.exists(kept)


def test_deletes_that_fail_in_every_run_pile_nothing_up(world):
    world.config_map("stuck")
    account = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]})
    world.cleaner(rollback=ROLLBACK, serviceAccountRef=account)
    assert states(world.run().report) == {"stuck": "Failed"}
    first = backup_parts(world)
    assert states(world.run().report) == {"stuck": "Failed"}
    assert backup_parts(world) == first
    assert backed_up_runs(world.cluster, world.key) == []


@pytest.mark.parametrize(("spec", "days"), [({}, 30), ({"backupRetention": "2d"}, 2)])
def test_backups_expire(world, spec, days):
    world.config_map("old")
    world.cleaner(rollback=ROLLBACK, **spec)
    world.run()
    world.run(after=timedelta(days=days, hours=-1))
    assert len(backed_up_runs(world.cluster, world.key)) == 1
    world.run(after=timedelta(hours=2))
    assert backup_parts(world) == []
