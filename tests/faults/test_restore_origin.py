"""A restore takes only this Cleaner's backups from this cluster, and a run expires no others."""

import base64
import json
import shutil
from datetime import timedelta

import pytest

from cleaner.api.catalog import REPORT
from cleaner.api.errors import CleanerError
from cleaner.api.names import API_VERSION
from cleaner.api.times import format_time
from cleaner.restore import Restoration, backed_up_runs, restore
from cleaner.store.backup.report_parts import BACKUP_LABEL, FORMAT_ANNOTATION, TIME_ANNOTATION
from tests.faults.two_clusters import cluster_uid, share_a_place
from tests.support.build import manifest
from tests.support.proxy import Proxy, refuse

ROLLBACK = {"rollback": {"storage": "Report"}}
KUBE_SYSTEM = "GET /api/v1/namespaces/kube-system$"


def names(world, cluster=None, **which):
    return [result.ref.name for result in restore(cluster or world.cluster, world.key, world.now, **which)]


def one_run(world, name="old", **spec):
    """Gives the Cleaner and the run's folder."""
    cleaner = world.cleaner(storeResourcePath=str(world.folder), **spec)
    world.config_map(name)
    world.run()
    return cleaner, max(world.folder.glob("*/_runs/*"))


def edit_index(run, **changes):
    (file,) = run.glob("_index-*")
    index = json.loads(file.read_text()) | changes
    file.write_text(json.dumps({key: value for key, value in index.items() if value is not None}))


def as_the_last_release_wrote_it(run):
    edit_index(run, cluster=None, cleanerUid=None)
    return run.rename(run.with_name(f"{run.name[:-12]}0123456789ab"))


def test_folder_that_two_clusters_share_keeps_their_runs_apart(world, workloads):
    share_a_place(world, workloads, str(world.folder))
    latest = (world.folder / world.name / world.name / "ConfigMap").iterdir()
    assert [file.name for file in latest] == ["theirs.yaml"]


def test_new_cluster_is_told_the_flag_and_recovers_with_it(world, workloads):
    one_run(world)
    workloads.create(manifest("Namespace", world.name))
    command = "restore", world.name, "--from", world.folder
    refused = workloads.cli(*command)
    assert (refused.returncode, f"--from-cluster {cluster_uid(world)}" in refused.stderr) == (1, True)
    assert workloads.cli(*command, "--from-cluster", cluster_uid(world)).returncode == 0
    assert workloads.get(manifest("ConfigMap", "old", namespace=world.name))


def test_caller_who_may_not_read_kube_system_goes_by_the_cleaners_uid(world):
    with Proxy(world.plane, world.folder) as proxy:
        proxy.on(KUBE_SYSTEM, refuse(403), times=99)
        cleaner, _ = one_run(world)
        assert names(world, proxy.cluster, dry_run=True) == ["old"]
        world.remove(cleaner)
        world.cleaner(storeResourcePath=str(world.folder), backupRetention="1d")
        assert names(world, dry_run=True) == ["old"]
        with pytest.raises(CleanerError, match=r"kube-system.*--from-cluster"):
            names(world, proxy.cluster)

        world.config_map("later")
        world.run(cluster=proxy.cluster)
    assert names(world, dry_run=True) == ["later"]
    world.run(after=timedelta(days=2))
    assert list(world.folder.glob("*/_runs/*")) == []


def test_run_that_names_no_cluster_opens_and_is_never_expired(world):
    run = as_the_last_release_wrote_it(one_run(world, backupRetention="1d")[1])
    (warning,) = world.run(after=timedelta(days=2)).warnings
    assert "name no cluster" in warning
    assert run.exists()
    assert names(world) == ["old"]


def test_run_that_names_no_cluster_is_not_mistaken_for_the_last(world):
    as_the_last_release_wrote_it(one_run(world)[1])
    time = world.now
    world.config_map("newer")
    world.run()
    edit_index(max(world.folder.glob("*/_runs/*")), cluster="lost", cleanerUid="lost-too")
    with pytest.raises(CleanerError, match=r"--run.*--from-cluster lost"):
        names(world)
    assert names(world, run=time.replace(microsecond=0)) == ["old"]


@pytest.mark.parametrize("forgery", ["future", "redated", "another Cleaner's"])
def test_folder_of_a_run_that_is_not_this_cleaners_or_is_from_the_future_is_passed_over(world, forgery):
    _, run = one_run(world)
    time = world.now + (timedelta(days=999) if forgery == "future" else timedelta(minutes=1))
    forged = shutil.copytree(run, run.with_name(f"{time:%Y%m%dT%H%M%S}Z-{run.name[-12:]}"))
    if forgery != "redated":
        edit_index(forged, runTime=format_time(time), cleaner=world.name if forgery == "future" else "another")
    restoration = Restoration(world.cluster, world.key, world.now)
    assert [format_time(chosen.run.time) for chosen in restoration.chosen] == [format_time(world.now)]
    assert [format_time(time) in warning for warning in restoration.warnings] == [True]


def hand_written(world, name, time, owners=()):
    account = manifest("ServiceAccount", "planted", namespace=world.name)
    resource = {"apiVersion": "v1", "kind": "ServiceAccount"} | account["metadata"]
    copy = base64.b64encode(json.dumps(account).encode()).decode()
    spec = {"action": "Delete", "resourceInfo": [{"resource": resource, "state": "Deleted", "fullResource": copy}]}
    marks = {"labels": {BACKUP_LABEL: world.name}, "annotations": {FORMAT_ANNOTATION: "1", TIME_ANNOTATION: time}}
    world.create(manifest("Report", name, API_VERSION, owners=owners, spec=spec | {"runTime": time}, **marks))


@pytest.mark.parametrize("forgery", ["future", "no owner", "another owner", "another name", "among real parts"])
def test_hand_written_backup_report_is_passed_over(world, forgery):
    cleaner = world.cleaner(**ROLLBACK)
    world.config_map("old")
    world.run()
    time = format_time(world.now + (timedelta(days=999) if forgery == "future" else timedelta(minutes=1)))
    name = f"{world.name}{'-x' * (forgery == 'another name')}.part-0123456789ab-1"
    if forgery == "among real parts":
        reports = (report["metadata"] for page in world.cluster.pages(REPORT, metadata_only=True) for report in page)
        (real,) = (meta for meta in reports if meta.get("labels") == {BACKUP_LABEL: world.name})
        name, time = real["name"] + "0", real["annotations"][TIME_ANNOTATION]
    other = [world.cleaner(name=f"{world.name}-other")] if forgery == "another owner" else []
    hand_written(world, name, time, [cleaner] if forgery in ("future", "another name") else other)
    assert names(world) == ["old"]


@pytest.mark.parametrize("forgery", ["future", "no owner"])
def test_hand_written_report_of_the_cleaners_own_name_is_passed_over(world, forgery):
    cleaner, future = world.cleaner(**ROLLBACK), forgery == "future"
    hand_written(world, world.name, format_time(world.now + timedelta(days=999 * future)), [cleaner] * future)
    with pytest.raises(CleanerError, match="passed over"):
        names(world)


def test_copies_expire_after_rollback_is_removed(world):
    cleaner = world.cleaner(**ROLLBACK)
    world.config_map("old")
    world.run()
    world.patch(cleaner, {"spec": {"rollback": None}})
    world.run(after=timedelta(days=29))
    assert len(backed_up_runs(world.cluster, world.key)) == 1
    world.run(after=timedelta(days=2))
    assert backed_up_runs(world.cluster, world.key) == []
