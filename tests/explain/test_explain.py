"""Tests what `cleaner explain` says about live, kept and deleted objects."""

import json
import shlex
from datetime import timedelta

import pytest

from cleaner.api import names
from cleaner.api.times import format_time
from cleaner.explain import explain
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from tests.support.build import claim_spec, manifest

DAILY = "0 3 * * *"
READ_OURS = {"apiGroups": [names.GROUP], "resources": ["cleaners", "reports"], "verbs": ["get", "list"]}


def ask(world, obj, cluster=None, **more):
    metadata = obj["metadata"]
    kind, cluster = world.kind_of(obj), cluster or world.cluster
    return explain(cluster, kind, metadata.get("namespace"), metadata["name"], world.now, **more)


def standing(world, obj, **more):
    (found,) = (each for each in ask(world, obj, **more).cleaners if each.cleaner == world.name)
    return found


def limited(world, *rules):
    return connect(Target(str(world.kubeconfig_of(world.account(*rules, cluster_wide=True)))))


def test_names_each_condition_what_is_missing_and_the_reports_own_forecast(world):
    obj = world.config_map("old")
    conditions = {"occurrences": 4, "duration": "1d", "timestamp": "2020-01-01"}
    world.cleaner(schedule=DAILY, resourceDeleteConditions=conditions)
    world.run(), world.run()
    found = ask(world, obj)
    assert found.outlook == "Going"
    assert found.delete_after == world.report().entries[0].delete_after
    occurrences, duration, timestamp = found.cleaners[0].conditions
    assert (occurrences.words, occurrences.missing) == ("seen 2 times, deleted after 4", "3 more runs")
    assert (duration.passes, duration.missing, timestamp.passes) == (False, "23h59m more", True)


def test_a_new_match_is_forecast_from_the_next_run(world):
    world.cleaner(schedule="@every 1h", resourceDeleteConditions={"occurrences": 2})
    found = standing(world, world.config_map("new"))
    assert (found.state, found.occurrences, found.first_occurrence) == ("Pending", 0, None)
    assert timedelta(hours=2) < found.delete_after - world.now < timedelta(hours=4)


def test_an_object_created_again_does_not_inherit_history(world):
    world.cleaner(resourceDeleteConditions={"occurrences": 5})
    first = world.config_map("same")
    world.run()
    world.remove(first)
    assert standing(world, world.config_map("same")).occurrences == 0


def test_a_marker_set_since_the_last_run_counts(world):
    obj = world.config_map("old")
    world.cleaner(resourceDeleteConditions={"occurrences": 5})
    world.run()
    world.annotate(obj, {"helm.sh/resource-policy": "keep"})
    found = ask(world, obj)
    assert (found.outlook, found.delete_after, found.commands) == ("Staying", None, [])
    assert "helm.sh/resource-policy=keep" in found.cleaners[0].reason


def test_a_kept_dependent_counts_before_the_conditions_pass(world):
    owner = world.config_map("owner")
    world.create(manifest("Secret", "child", owners=[owner], annotations={names.KEEP: "true"}))
    world.cleaner(resourceDeleteConditions={"occurrences": 5})
    found = standing(world, owner)
    assert found.state == "Kept"
    assert f"Secret {world.name}/child" in found.reason


@pytest.mark.parametrize(("policy", "outlook"), [("Background", "Going"), ("Orphan", "Staying")])
def test_an_object_goes_with_its_owners_owner_unless_it_is_orphaned(world, policy, outlook):
    child = world.create(manifest("Secret", "child", owners=[world.config_map("owner")]))
    grandchild = world.create(manifest("Secret", "grandchild", owners=[child]))
    world.cleaner(deleteOptions={"propagationPolicy": policy})
    found = ask(world, grandchild)
    assert found.outlook == outlook
    assert (f"with ConfigMap {world.name}/owner" in found.answer) == (outlook == "Going")


def test_an_object_goes_with_its_namespace(world):
    obj = world.create(manifest("Secret", "inside"))
    world.cleaner({"kind": "Namespace", "namespace": world.name}, allowProtectedKinds=["Namespace"])
    assert f"will be deleted with Namespace {world.name}" in ask(world, obj).answer


def test_a_protected_kind_is_kept(world):
    claim = world.create(manifest("PersistentVolumeClaim", "data", spec=claim_spec()))
    world.cleaner({"kind": "PersistentVolumeClaim", "namespace": world.name})
    assert "allowProtectedKinds" in standing(world, claim).reason


@pytest.mark.parametrize(
    ("selector", "words"),
    [
        ({"namespace": "elsewhere"}, "namespace: it looks only at elsewhere"),
        ({"namespaceSelector": "env=none"}, "namespaceSelector: Namespace t-"),
        ({"excludeNamespaces": ["t-*"]}, "excludeNamespaces: t-* leaves out"),
        ({"labelSelector": "test=other"}, "labelSelector: it needs test in (other), and has test=mine"),
        ({"labelFilters": [{"key": "app", "operation": "Has"}]}, "labelFilters: it needs app, and has no label app"),
        ({"fieldSelector": "metadata.name!=mine"}, "fieldSelector: it does not match metadata.name!=mine"),
        ({"where": "metadata.name == 'other'"}, "where: metadata.name == 'other' is not true"),
        ({"expired": True}, "expired: it has no TTL"),
        ({"evaluate": "function evaluate() return {matching = false} end"}, "evaluate: the script does not match"),
        ({"labelSelector": "test=mine", "keepNewest": {"count": 1}}, "keepNewest: it is among the newest 1"),
    ],
)
def test_names_the_filter_that_ruled_it_out(world, selector, words):
    obj = world.config_map("mine")
    world.cleaner({"kind": "ConfigMap"} | selector)
    found = standing(world, obj)
    assert found.state == "NoMatch"
    assert found.reason.startswith(words)


def test_a_cleaner_of_another_kind_is_not_mentioned(world):
    world.cleaner(world.selector("Secret"))
    assert world.name not in [each.cleaner for each in ask(world, world.config_map("mine")).cleaners]


@pytest.mark.parametrize(("spec", "words"), [({"action": "Scan"}, "Scan"), ({"suspend": True}, "suspended")])
def test_a_cleaner_that_does_not_act_promises_no_deletion(world, spec, words):
    world.cleaner(**spec)
    found = ask(world, world.config_map("old"))
    assert (found.outlook, found.delete_after) == ("Staying", None)
    assert words in found.answer


def test_a_pause_promises_no_deletion(world):
    world.cleaner()
    system = world.create(manifest("Namespace", f"{world.name}-system", annotations={names.PAUSED: "true"}))
    found = ask(world, world.config_map("old"), operator_namespace=system["metadata"]["name"])
    assert found.outlook == "Staying"
    assert "paused" in found.answer


def test_an_unreviewed_object_has_no_date(world):
    world.cleaner(resourceDeleteConditions={"reviewedAt": "2020-01-01"})
    found = ask(world, world.config_map("new"))
    assert (found.outlook, found.cleaners[0].conditions[0].missing) == ("Waiting", "an approval")


def test_a_transform_is_stopped_by_ignore_and_not_by_keep(world):
    obj = world.config_map("mine", annotations={names.KEEP: "true"})
    world.cleaner(action="Transform", patch='{"data": {"a": "b"}}')
    found = ask(world, obj)
    assert "will be transformed" in found.answer
    world.plane.kubectl(*shlex.split(found.commands[0])[1:])
    assert standing(world, obj).state == "Kept"


def test_an_invalid_cleaner_does_not_hide_the_others(world):
    world.cleaner(world.selector(where="metadata.("), name=f"{world.name}-broken")
    world.cleaner()
    found = ask(world, world.config_map("old"))
    assert found.outlook == "Going"
    assert {each.cleaner: each.state for each in found.cleaners}[f"{world.name}-broken"] == "Invalid"


def test_what_the_caller_cannot_read_is_a_note_and_never_a_reason_to_feel_safe(world):
    obj = world.config_map("old")
    world.cleaner(resourceDeleteConditions={"occurrences": 1})
    world.run()
    cluster = limited(world, READ_OURS, {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]})
    found = ask(world, obj, cluster)
    assert found.outlook == "Going"
    assert any("cannot read Namespace" in note for note in found.cleaners[0].notes)
    assert ask(world, world.config_map("newer"), cluster).outlook == "Uncertain"


def test_an_object_that_may_not_be_read_is_explained_from_the_report(world):
    obj = world.config_map("old")
    world.cleaner(resourceDeleteConditions={"occurrences": 1})
    world.run()
    found = ask(world, obj, cluster := limited(world, READ_OURS))
    assert found.outlook == "Going"
    assert "Reports alone" in found.notes[0]
    world.run()
    assert ask(world, obj, cluster).outlook == "Gone"


def test_a_dependent_that_the_caller_cannot_list_does_not_count_as_spared(world):
    child = world.create(manifest("Secret", "child", owners=[world.config_map("owner")]))
    world.cleaner()
    owners = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]}
    cluster = limited(world, READ_OURS, owners, {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]})
    assert ask(world, child, cluster).outlook == "Uncertain"


def test_says_who_deleted_it(world):
    obj = world.config_map("old")
    world.cleaner()
    world.run()
    found = ask(world, obj)
    assert f"deleted by Cleaner {world.name} in its run of {format_time(world.now)}" in found.answer
    assert found.traces[0].restore is None


def test_does_not_blame_a_cleaner_for_what_someone_else_deleted(world):
    obj = world.config_map("old")
    world.cleaner(resourceDeleteConditions={"occurrences": 5})
    world.run()
    world.remove(obj)
    assert "no Report or backup says that a Cleaner deleted it" in ask(world, obj).answer


def test_a_backup_outlives_the_entry_and_its_command_restores_the_object(world):
    obj = world.config_map("old", data={"a": "b"})
    world.cleaner(rollback={"storage": "Report"})
    world.run(), world.run()
    found = ask(world, obj)
    assert f"deleted by Cleaner {world.name}" in found.answer
    assert world.cli(*shlex.split(found.traces[0].restore)[1:]).returncode == 0
    assert world.get(obj)["data"] == {"a": "b"}


def test_the_command_writes_nothing_and_prints_the_line_that_saves_the_object(world):
    obj = world.config_map("old")
    cleaner = world.cleaner(resourceDeleteConditions={"occurrences": 30})
    world.run()
    before = world.get(obj), world.get(cleaner), world.report()
    done = world.cli("explain", "cm/old", "-n", world.name)
    assert done.returncode == 0, done.stderr
    assert "not yet: seen 1 time, deleted after 30; needs 30 more runs" in done.stdout
    assert (world.get(obj), world.get(cleaner), world.report()) == before
    assert world.cli(*shlex.split(done.stdout.splitlines()[-1])[1:]).returncode == 0
    printed = json.loads(world.cli("explain", "cm/old", "-n", world.name, "-o", "json").stdout)
    assert (printed["outlook"], printed["cleaners"][0]["state"]) == ("Staying", "Kept")


def test_a_name_that_nothing_knows_does_not_count_as_safe(world):
    done = world.cli("explain", "cm/misspelt", "-n", world.name)
    assert done.returncode == 1
    assert "does not exist" in done.stdout
