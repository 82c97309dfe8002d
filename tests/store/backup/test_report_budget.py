"""`rollback` cannot fill etcd: a copy is stored once, and only within a budget."""

import base64
import json
from datetime import timedelta

import pytest

from cleaner.api.catalog import REPORT
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import meta_of
from cleaner.api.parsing import parse_cleaner
from cleaner.kube.source import objects
from cleaner.restore import backed_up_runs, restore
from cleaner.run.restrictions import Restrictions
from cleaner.store.backup.report_parts import BACKUP_LABEL, list_parts, size_of
from tests.support.build import by_name, cleaner_manifest, manifest, states
from tests.support.proxy import Proxy, refuse

SIZE = 30_000
IN_BASE64 = SIZE * 4 // 3


def large(world, name, size=SIZE, **more):
    return world.config_map(name, data={"text": "x" * size}, **more)


def run(world, *, refusing=False, **more):
    """Returns the Report, and how many copies' worth of bytes the run wrote into Reports."""
    with Proxy(world.plane, world.folder) as proxy:
        if refusing:
            proxy.on("DELETE .*/configmaps/", refuse(403), times=1000)
        report = world.run(cluster=proxy.cluster, **more).report
    return report, sum(len(sent.body) for sent in proxy.log if "/reports" in sent.target) // IN_BASE64


def copies(world):
    return [part for part in list_parts(world.cluster, world.key) if not part.is_index]


def test_copy_is_written_once_to_the_backup_and_once_to_the_report(world):
    old = large(world, "old")
    world.cleaner(rollback={})
    report, written = run(world)
    assert (states(report), written) == ({"old": "Deleted"}, 2)
    assert json.loads(base64.b64decode(by_name(world.report())["old"].full_resource)) == old


def test_refused_delete_stores_nothing_again_and_the_first_copy_serves_the_deletion(world):
    old = large(world, "old")
    world.cleaner(rollback={}, backupRetention="10d")
    assert [run(world, refusing=True)[1] for _ in range(2)] == [1, 0]
    assert run(world, after=timedelta(days=9))[1] == 1  # The entry's fullResource.
    world.run(after=timedelta(days=9))  # The first run's part is now past its time, and still needed.
    restore(world.cluster, world.key, world.now)
    assert world.get(old)["data"] == old["data"]
    world.run(after=timedelta(days=2))
    assert list_parts(world.cluster, world.key) == []


def test_changed_object_is_copied_again_and_its_unused_copy_goes(world):
    old = large(world, "old")
    world.cleaner(rollback={})
    run(world, refusing=True)
    (first,) = copies(world)
    world.patch(old, {"data": {"more": "1"}})
    run(world)
    assert first.name not in {part.name for part in copies(world)}
    restore(world.cluster, world.key, world.now)
    assert world.get(old)["data"]["more"] == "1"


def test_earlier_copy_that_cannot_be_read_back_is_not_relied_on(world):
    old = large(world, "old")
    world.cleaner(rollback={})
    run(world, refusing=True)
    emptied = [{"op": "remove", "path": "/spec/resourceInfo/0/fullResource"}]
    world.cluster.patch(REPORT, None, copies(world)[0].name, emptied)
    run(world)
    restore(world.cluster, world.key, world.now)
    assert world.get(old)["data"] == old["data"]


def test_restore_names_the_report_that_someone_removed(world):
    large(world, "old")
    world.cleaner(rollback={})
    world.run()
    (part,) = copies(world)
    world.cluster.delete(REPORT, part.meta)
    (backup,) = backed_up_runs(world.cluster, world.key)
    with pytest.raises(CleanerError, match=f"{part.name}, which is gone"):
        backup.load(backup.copies[0])


def test_beyond_the_cleaners_budget_the_largest_are_kept_until_there_is_room(world):
    owner = large(world, "a-owner", 10)
    world.create(manifest("ConfigMap", "dependent", owners=[owner], data={"text": "x" * 2 * SIZE}))
    large(world, "b-small")
    world.cleaner(rollback={"maxSize": "100Ki"}, backupRetention="1d")
    outcome = world.run()
    kept = by_name(outcome.report)["a-owner"]
    assert (states(outcome.report)["b-small"], kept.state, kept.code) == ("Deleted", "Kept", "NoBackup")
    assert all(words in kept.reason for words in ("rollback.maxSize, 100Ki", "storeResourcePath"))
    assert any("1 object kept" in warning for warning in outcome.warnings)
    assert states(world.run().report) == {"a-owner": "Kept"}
    assert world.exists(owner)
    assert states(world.run(after=timedelta(days=2)).report) == {"a-owner": "Deleted"}


def test_all_cleaners_share_the_operators_budget(world):
    large(world, "first")
    world.cleaner(name=f"{world.name}-other", rollback={})
    world.run(f"{world.name}-other")
    second = large(world, "second")
    world.cleaner(rollback={})
    reports = map(meta_of, objects(world.cluster, REPORT, metadata_only=True))
    used = sum(size_of(meta) for meta in reports if BACKUP_LABEL in meta.labels)
    entry = by_name(world.run(restrictions=Restrictions(rollback_budget=used + SIZE)).report)["second"]
    assert (entry.code, "--rollback-budget" in entry.reason, world.exists(second)) == ("NoBackup", True, True)
    assert states(world.run(restrictions=Restrictions(rollback_budget=used + 2 * SIZE)).report) == {"second": "Deleted"}


def test_stated_size_covers_what_the_server_stores(world):
    for number in range(20):
        large(world, f"old-{number}", 100)
    world.cleaner(rollback={})
    world.run()
    for part in list_parts(world.cluster, world.key):
        assert size_of(part.meta) >= len(json.dumps(world.cluster.get(REPORT, None, part.name), separators=",:"))


@pytest.mark.parametrize("size", ["64", "64m", "64MB", "-1Gi", ""])
def test_size_that_cannot_be_meant_is_refused(size):
    with pytest.raises(BadInput, match=r"rollback\.maxSize"):
        parse_cleaner(cleaner_manifest({"kind": "ConfigMap"}, rollback={"maxSize": size}))


def test_listing_backups_takes_no_request_for_each(world, monkeypatch):
    monkeypatch.setattr("cleaner.store.backup.in_reports.LIST_FROM", 2)
    world.cleaner(rollback={})
    made = []
    for number in range(4):
        made.append(world.config_map(f"old-{number}"))
        world.run()
    with Proxy(world.plane, world.folder) as proxy:
        runs = backed_up_runs(proxy.cluster, world.key)
        assert sum(".part-" in sent.target for sent in proxy.log) == 1
        assert [run.load(run.copies[0]) for run in reversed(runs)] == made
