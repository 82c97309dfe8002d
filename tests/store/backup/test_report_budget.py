"""`rollback` cannot fill etcd: a copy is stored once, and only within a budget."""

import base64
import json
from datetime import timedelta

import pytest

from cleaner.api.catalog import REPORT
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import meta_of
from cleaner.api.parsing import parse_cleaner
from cleaner.explain import explain
from cleaner.forecast.cleaners import Question, forecast
from cleaner.forecast.lineup import Lineup
from cleaner.kube.source import objects
from cleaner.restore import backed_up_runs, restore
from cleaner.run.restrictions import Restrictions
from cleaner.scan import scan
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
            proxy.on(f"DELETE .*/configmaps/{'' if refusing is True else refusing}", refuse(403), times=1000)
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


def stored_bytes(world):
    return sum(size_of(part.meta) for part in copies(world))


def told(world):
    """The scan and the forecast."""
    lineup = Lineup.of_cluster(world.cluster, None)
    listed = lineup.cleaners[world.name]
    scanned = scan(listed.cleaner, world.cluster, world.now, previous=lineup.report(listed))
    return scanned, forecast(world.cluster, [listed], lineup.report, Question(world.now))


@pytest.mark.parametrize("refusing", [True, "changing"])
def test_small_copies_do_not_hold_on_to_outdated_large_ones(world, refusing):
    changing, small = large(world, "changing"), []
    world.cleaner(rollback={})
    for number in range(3):
        small.append(large(world, f"small-{number}", 10))
        world.annotate(changing, {"beat": str(number)})
        run(world, refusing=refusing)
        assert IN_BASE64 < stored_bytes(world) < 1.5 * IN_BASE64
    run(world)
    assert stored_bytes(world) < 1.5 * IN_BASE64
    loaded = [one.load(copy) for one in backed_up_runs(world.cluster, world.key) for copy in one.copies]
    assert {obj["metadata"]["name"]: obj["data"] for obj in loaded} == {
        obj["metadata"]["name"]: obj["data"] for obj in (changing, *small)
    }


def test_unchanged_copy_beside_a_changing_one_is_not_written_in_every_run(world):
    changing, _ = large(world, "changing"), large(world, "same")
    world.cleaner(rollback={})
    written = []
    for number in range(3):
        world.annotate(changing, {"beat": str(number)})
        written.append(run(world, refusing=True)[1])
    assert written == [2, 2, 1]


def test_copy_that_cannot_be_set_apart_stays_where_it_is(world):
    large(world, "refused")
    small = large(world, "small", 10)
    world.cleaner(rollback={})
    with Proxy(world.plane, world.folder) as proxy:
        proxy.on("DELETE .*/configmaps/refused", refuse(403), times=1000)
        proxy.on("GET .*/reports/.*part-.*-1$", refuse(403))
        assert any("nothing needs" in warning for warning in world.run(cluster=proxy.cluster).warnings)
    restore(world.cluster, world.key, world.now)
    assert world.get(small)["data"] == small["data"]


def test_copies_for_refused_deletes_do_not_stay_in_much_of_the_shared_budget(world):
    large(world, "refused")
    world.cleaner(rollback={})
    used = sum(size_of(meta_of(one)) for one in objects(world.cluster, REPORT, metadata_only=True))
    report, _ = run(world, refusing=True, restrictions=Restrictions(rollback_budget=used + IN_BASE64 + 8000))
    assert (states(report), copies(world)) == ({"refused": "Failed"}, [])


def test_object_that_can_never_fit_is_kept_in_every_answer(world):
    big = large(world, "big", 100_000)
    large(world, "small", 10)
    world.cleaner(rollback={"maxSize": "64Ki"})
    scanned, played = told(world)
    assert states(scanned.report) == {"big": "Kept", "small": "Eligible"}
    assert [(fate.resource.name, fate.assumes) for fate in played.going.values()] == [("small", None)]
    standings = explain(world.cluster, world.kind_of(big), world.name, "big", world.now).cleaners
    assert [one.code for one in standings if one.cleaner == world.name] == ["NoBackup"]
    outcome = world.run()
    assert states(outcome.report) == {"big": "Kept", "small": "Deleted"}
    assert any("rollback.maxSize, 64Ki" in warning for warning in outcome.warnings)


def test_short_room_is_a_warning_and_makes_dates_uncertain(world):
    large(world, "first"), large(world, "second")
    world.cleaner(rollback={"maxSize": "64Ki"})
    scanned, played = told(world)
    assert any("may keep" in warning and "rollback.maxSize" in warning for warning in scanned.warnings)
    assert ["room" in fate.assumes for fate in played.going.values()] == [True, True]


def test_budget_that_only_the_last_run_knew_is_a_warning_and_makes_dates_uncertain(world):
    large(world, "first")
    world.cleaner(rollback={})
    world.run(restrictions=Restrictions(rollback_budget=SIZE))
    large(world, "second")
    scanned, played = told(world)
    assert any("last run kept 1" in warning and "--rollback-budget" in warning for warning in scanned.warnings)
    assert [(fate.resource.name, "room" in fate.assumes) for fate in played.going.values()] == [("second", True)]
    assert [fate.hold.uncertain for fate in played.held.values()] == [True]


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
