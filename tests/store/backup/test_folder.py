"""Backups under a storeResourcePath that is a folder."""

import json
import stat
from datetime import timedelta

import pytest
import yaml

from cleaner.api.objects import Ref
from cleaner.api.times import format_time
from cleaner.store.backup import Backups, layout
from tests.support.build import by_name, manifest, pod_spec, states
from tests.support.world import RBAC


@pytest.fixture
def folder(world):
    (world.folder / "backups").mkdir()
    return world.folder / "backups"


def runs_in(folder):
    return sorted(folder.glob("*/_runs/*"))


def index_of(run):
    (index,) = run.glob("_index-*.json")
    return json.loads(index.read_text())


def load(path):
    return yaml.safe_load(path.read_text())


def after_storing(monkeypatch, change):
    """Makes `change` once, between the backup and the first write."""
    store, changes = Backups.store, [change]

    def store_then_change(self, *arguments):
        stored = store(self, *arguments)
        while changes:
            changes.pop()()
        return stored

    monkeypatch.setattr(Backups, "store", store_then_change)


def test_deleted_object_is_private_yaml_where_k8s_cleaner_puts_it_and_in_a_versioned_run(world, folder):
    old = world.config_map("old", data={"yes": "no", "text": "größe\n\tx \n"})
    world.cleaner(storeResourcePath=str(folder))
    report = world.run().report
    assert states(report) == {"old": "Deleted"}
    del old["metadata"]["resourceVersion"]
    (run,) = runs_in(folder)
    assert load(folder / world.name / world.name / "ConfigMap/old.yaml") == old
    assert load(run / world.name / "ConfigMap/old.yaml") == old
    index = index_of(run)
    assert (index["format"], index["runTime"]) == (1, format_time(report.spec.run_time))
    assert [(item["resource"]["name"], item["state"]) for item in index["objects"]] == [("old", "Deleted")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*")} == {0o600, 0o700}


def test_runs_do_not_overwrite_each_other(world, folder):
    world.cleaner(storeResourcePath=str(folder))
    for value in "12":
        world.config_map("again", data={"value": value})
        world.run()
    copies = [load(run / world.name / "ConfigMap/again.yaml") for run in runs_in(folder)]
    assert [copy["data"]["value"] for copy in copies] == ["1", "2"]
    assert load(folder / world.name / world.name / "ConfigMap/again.yaml")["data"] == {"value": "2"}


def test_scan_writes_its_matches_but_no_run(world, folder):
    world.config_map("seen")
    world.cleaner(action="Scan", storeResourcePath=str(folder))
    world.run()
    assert [path.name for path in folder.rglob("*.*")] == ["seen.yaml"]


def test_nothing_is_deleted_while_the_folder_is_missing(world):
    kept, missing = world.config_map("kept"), world.folder / "unmounted"
    world.cleaner(storeResourcePath=str(missing))
    entry = by_name(world.run().report)["kept"]
    assert entry.state == "Failed"
    assert f"{missing} does not exist" in entry.reason
    assert world.exists(kept)
    assert not missing.exists()


def test_one_file_that_cannot_be_written_holds_only_its_object(world, folder):
    blocked = world.config_map("blocked")
    world.config_map("free")
    (folder / world.name / world.name / "ConfigMap/blocked.yaml").mkdir(parents=True)
    world.cleaner(storeResourcePath=str(folder))
    assert states(world.run().report) == {"blocked": "Failed", "free": "Deleted"}
    assert world.exists(blocked)
    assert [path.name for path in runs_in(folder)[0].rglob("*.yaml")] == ["free.yaml"]


def test_odd_and_long_names_each_get_a_file(world, folder):
    names = [f"{world.name}{end}" for end in (":a b", "\\..\\ü", "-A", "-a", "x" * 300, "x" * 301)]
    for name in names:
        world.create(manifest("ClusterRole", name, RBAC, labels={"test": world.name}))
    selector = {"group": RBAC.partition("/")[0], "kind": "ClusterRole", "labelSelector": f"test={world.name}"}
    world.cleaner(selector, storeResourcePath=str(folder))
    assert set(states(world.run().report).values()) == {"Deleted"}
    for files in (folder.glob(f"{world.name}/ClusterRole/*"), runs_in(folder)[0].glob("ClusterRole.rbac*/*")):
        assert sorted(load(file)["metadata"]["name"] for file in files) == sorted(names)


@pytest.mark.parametrize("name", ["..", ".", "../../etc/x", "/root", "_runs", "a\0b"])
def test_no_name_leads_out_of_its_folder(name):
    parts = layout.latest_file(name, Ref(api_version="v1", kind=name, namespace=name, name=name)).split("/")
    assert len(parts) == 4
    assert not any(part[0] in "._" or "\0" in part for part in parts)


def test_object_that_changed_after_its_backup_is_copied_again(world, folder, monkeypatch):
    busy = world.config_map("busy", data={"value": "1"})
    world.cleaner(storeResourcePath=str(folder))
    after_storing(monkeypatch, lambda: world.patch(busy, {"data": {"value": "2"}}))
    assert states(world.run().report) == {"busy": "Deleted"}
    assert [load(path)["data"] for path in folder.rglob("busy.yaml")] == [{"value": "2"}] * 2


def test_run_that_did_nothing_leaves_no_run_behind(world, folder, monkeypatch):
    saved = world.config_map("saved")
    world.cleaner(storeResourcePath=str(folder))
    after_storing(monkeypatch, lambda: world.annotate(saved, {"cleaner.projectsveltos.io/keep": "true"}))
    assert states(world.run().report) == {"saved": "Kept"}
    assert runs_in(folder) == []


def test_cascade_is_copied_except_what_a_controller_surely_makes_again(workloads):
    world = workloads
    app = world.deployment("app")
    (history,) = world.dependents(app, "ReplicaSet")
    current = world.roll_out(app, "example.com/new")
    password = manifest("Secret", "password", owners=[app])
    password["metadata"]["ownerReferences"][0]["controller"] = True
    world.create(password)
    world.create(manifest("Pod", "debug", owners=[current], spec=pod_spec()))
    world.cleaner(world.selector("Deployment", group="apps"), storeResourcePath=str(world.folder))
    world.run()
    copied = {path.stem for path in runs_in(world.folder)[0].rglob("*.yaml")}
    assert copied == {"app", history["metadata"]["name"], "password", "debug"}


def test_backup_never_holds_what_the_service_account_may_not_read(world, folder):
    owner = world.config_map("owner")
    world.create(manifest("Secret", "private", owners=[owner]))
    account = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]})
    world.cleaner(storeResourcePath=str(folder), serviceAccountRef=account)
    entry = by_name(world.run().report)["owner"]
    assert entry.state == "Failed"
    assert f"cannot read Secret {world.name}/private" in entry.reason
    assert world.exists(owner)
    assert list(folder.rglob("*.yaml")) == []


def test_retention_removes_old_runs_and_their_latest_copies_and_nothing_else(world, folder):
    world.cleaner(storeResourcePath=str(folder), backupRetention="7d")
    for names in (("first", "both"), ("second", "both")):
        for name in names:
            world.config_map(name)
        world.run(after=timedelta(days=5))
    (folder / world.name / "_runs/notes.txt").write_text("mine")
    second = runs_in(folder)[1]
    assert world.run(after=timedelta(days=5)).warnings == []
    assert runs_in(folder) == [second, folder / world.name / "_runs/notes.txt"]
    assert {path.stem for path in (folder / world.name / world.name).rglob("*.yaml")} == {"second", "both"}
