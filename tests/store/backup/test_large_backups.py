"""A run holds only some objects whole. The others are read again for their backup, which must not differ for it."""

import pytest
import yaml

from cleaner.api.objects import meta_of
from cleaner.policy import backups as policy
from cleaner.policy.placeholders import facts_of, placeholder, template_digest
from cleaner.restore import restore
from cleaner.selection.holding import VARIABLE
from cleaner.store.backup import Backups, object_file
from cleaner.store.backup.report_parts import decoded, encoded
from tests.support.build import by_name, manifest

ALL = "function evaluate() return {resources = {}} end"


def place(world, storage):
    return {"storeResourcePath": str(world.folder)} if storage == "folder" else {"rollback": {"storage": "Report"}}


@pytest.mark.parametrize("storage", ["folder", "rollback"])
def test_objects_that_were_not_held_come_back_as_they_last_were(world, monkeypatch, storage):
    monkeypatch.setattr(policy, "HELD_BYTES", 0)
    made = {name: world.config_map(name, data={"a": name}) for name in ("plain", "edited", "recreated", "kept")}
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "plain", "uid": made["plain"]["metadata"]["uid"]}
    dependent = manifest("ConfigMap", "dependent", data={"a": "dependent"})
    dependent["metadata"]["ownerReferences"] = [owner]
    dependent = world.create(dependent)
    world.cleaner(**place(world, storage), deleteOptions={"propagationPolicy": "Background"})
    store, held = Backups.store, []

    def meddle(self, due, *more):
        if not held:
            held.extend(decision.match.obj for decision in due)
            world.patch(made["edited"], {"data": {"a": "later"}})
            world.annotate(made["kept"], {"cleaner.projectsveltos.io/keep": "true"})
            world.remove(made["recreated"])
            made["recreated"] = world.config_map("recreated")
        return store(self, due, *more)

    monkeypatch.setattr(Backups, "store", meddle)
    entries = by_name(world.run().report)
    assert len(held) == 4 and all(facts_of(obj) and "data" not in obj for obj in held)
    codes = {"plain": "Deleted", "edited": "Deleted", "recreated": "Changed", "kept": "Marker"}
    assert {name: entry.code for name, entry in entries.items()} == codes and world.exists(made["recreated"])
    if storage == "rollback":
        assert decoded(entries["plain"])["data"] == {"a": "plain"}
    world.remove(dependent)
    restore(world.cluster, world.key, world.now)
    back = [world.get(obj)["data"]["a"] for obj in (made["plain"], made["edited"], dependent)]
    assert back == ["plain", "later", "dependent"]


def test_what_no_backup_can_hold_is_kept_without_being_held_and_list_rights_are_enough(world, monkeypatch):
    monkeypatch.setattr(policy, "HELD_BYTES", 0)
    world.config_map("large", data={"a": "x" * 300_000})
    world.config_map("small")
    account = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "delete"]})
    world.cleaner(rollback={"storage": "Report"}, serviceAccountRef=account)
    codes = {name: entry.code for name, entry in by_name(world.run().report).items()}
    assert codes == {"large": "NoBackup", "small": "Deleted"}


def test_placeholder_is_never_written_and_tells_what_controllers_make_again():
    template = {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": []}}
    deployment = manifest("Deployment", "a", "apps/v1", spec={"template": template})
    short = placeholder(deployment, None)
    with pytest.raises(yaml.YAMLError):
        object_file.written(short)
    with pytest.raises(TypeError):
        encoded(short)
    assert template_digest(short) == template_digest(deployment) and meta_of(short) == meta_of(deployment)
    for containers, current in (([], True), ([{"name": "old"}], False)):
        own = {"metadata": {"labels": {"pod-template-hash": "1", "app": "a"}}, "spec": {"containers": containers}}
        replicas = manifest("ReplicaSet", "a-1", "apps/v1", spec={"replicas": 1, "template": own})
        owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a", "controller": True}
        replicas["metadata"]["ownerReferences"] = [owner]
        assert policy.Remade([short], ()).surely(placeholder(replicas, None)) == current


@pytest.mark.parametrize("spec", [{"aggregated": ALL}, {"action": "Transform", "patch": '{"data": {"b": "c"}}'}])
def test_run_that_needs_all_matches_at_once_is_refused_beyond_the_limit(world, monkeypatch, spec):
    made = [world.config_map(name, data={"a": "x" * 600_000}) for name in "ab"]
    world.cleaner(world.selector(), world.selector(where="data"), **spec)
    monkeypatch.setenv(VARIABLE, "1")
    assert "more than 1 MiB" in (said := str(world.run().error)) and VARIABLE in said
    monkeypatch.setenv(VARIABLE, "2Gi")
    assert "must be a number of MiB" in str(world.run().error)
    assert [world.get(obj) for obj in made] == made
    monkeypatch.setenv(VARIABLE, "2")  # An object that two selectors match counts once.
    assert world.run().error is None


def test_long_annotations_are_not_held_but_long_markers_still_keep(world):
    padded = " " * 2000 + "Delete=false"
    world.config_map("marked", annotations={"argocd.argoproj.io/sync-options": padded, "note": padded})
    world.config_map("odd", annotations={"cleaner.projectsveltos.io/propagation-policy": " " * 2000 + "Other"})
    world.cleaner()
    assert {entry.code for entry in world.run().report.entries} == {"Marker"}
    meta = meta_of(manifest("ConfigMap", "a", annotations={"mark": padded, "note": padded}), marks=frozenset({"mark"}))
    assert meta.annotations["mark"] == padded and len(meta.annotations["note"]) < 200
