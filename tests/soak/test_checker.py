"""The soak's checker finds each kind of breach in a made-up record, and passes the nearest record that has none."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.soak.checker.__main__ import follow
from tests.soak.checker.markers import OURS
from tests.soak.checker.records import mismatches
from tests.soak.made_up import CONTROLLER, MadeUp, stamp

DUE, DELETED, PENDING = "Eligible/Due", "Deleted/Deleted", "Pending/Waiting"
KEEP = {f"{OURS}keep": "true"}
USER = {"volumes": [{"configMap": {"name": "a"}}]}
NEWEST = {"keepNewest": {"count": 1, "groupBy": "metadata.labels.app"}}
MAY_FAIL = {"where": "starts_with(data.state, 'done')"}


def with_a(selector=None, **spec):
    log = MadeUp(selector, **spec)
    log.create("a", data={"state": "done"})
    return log


def deleting(log, *, meanwhile=lambda: None, then_wait=0, collected=(), name="a", **more):
    """One run that deletes an object, and says so."""
    log.start_run(**more)
    log.report(**{name: DUE})
    meanwhile()
    log.wait(then_wait)
    log.delete(name)
    log.collect(*collected)
    log.report(**{name: DELETED})
    log.end_run()
    return log.codes()


def waiting(log, end="finished", **more):
    log.start_run(**more)
    log.report(a=PENDING)
    log.end_run(end)


def test_the_checker_imports_nothing_of_the_product():
    folder = Path(__file__).parent / "checker"
    imports = "; ".join(f"import tests.soak.checker.{path.stem}" for path in folder.glob("*.py"))
    script = f"import sys; sys.modules['cleaner'] = None; {imports}"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=folder.parents[2])
    assert not [
        path for path in folder.glob("*.py") for word in ("from", "import") if f"{word} cleaner" in path.read_text()
    ]


def test_a_proper_deletion_passes_and_is_counted():
    assert deleting(log := with_a()) == []
    assert log.judged()[1].counts["acts"] == {"c": 1}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"metadata": {"labels": {}}}, "NoMatch"),
        ({"data": {"state": "busy"}}, "NoMatch"),
        ({"data": {}}, "NoMatch"),
        ({"metadata": {"annotations": KEEP}}, "Marker"),
        ({"metadata": {"labels": {"sweep": "yes", f"{OURS}ignore": " Yes"}}}, "Marker"),
        ({"metadata": {"annotations": {f"{OURS}keep-until": "later"}}}, "Marker"),
        ({"metadata": {"annotations": {f"{OURS}keep-until": "2001-01-01T00:00:00Z"}}}, None),
    ],
)
def test_the_object_itself_is_judged_with_no_tolerance(change, code):
    log = with_a(MAY_FAIL)
    assert deleting(log, meanwhile=lambda: log.change("a", **change)) == ([code] if code else [])


def test_a_breach_names_the_object_and_the_lines_that_show_it():
    log = with_a()
    deleting(log, meanwhile=lambda: log.annotate("n", KEEP), then_wait=2)
    (breach,), _ = log.judged()
    assert breach["object"].startswith("configmaps n/a ")
    assert all(
        any(part in line for line in breach["lines"]) for part in ("patch /namespaces/n", "delete /configmaps/a")
    )


def test_a_delete_needs_both_preconditions():
    log = with_a()
    log.start_run()
    log.report(a=DUE)
    log.delete("a", preconditions={"uid": log.get("a")["metadata"]["uid"]})
    log.end_run()
    assert log.codes() == ["NoPreconditions"]


@pytest.mark.parametrize(("seconds", "seen"), [(0.9, False), (1.3, True)])
@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda log: log.annotate("home", {f"{OURS}paused": "true"}), "Paused"),
        (lambda log: log.annotate("n", KEEP), "NamespaceMarker"),
        (lambda log: log.change("c", metadata={"generation": 2}), "Edited"),
        (lambda log: log.change("report", spec={"runTime": stamp(0)}), "ReportReplaced"),
        (lambda log: log.remove("b"), "Newest"),
    ],
)
def test_only_the_last_second_may_be_missed(change, code, seconds, seen):
    log = with_a(NEWEST)
    log.create("b")
    assert deleting(log, meanwhile=lambda: change(log), then_wait=seconds) == [code] * seen


def test_a_slow_write_may_have_taken_effect_as_late_as_its_end():
    log = with_a()
    assert deleting(log, meanwhile=lambda: log.annotate("n", KEEP, takes=5), then_wait=3) == []


def test_a_change_during_slow_last_checks_may_be_missed():
    log = with_a()

    def meanwhile():
        log.wait(2)
        log.read("namespaces", "n", takes=0.002)
        log.annotate("n", KEEP)
        log.read("cleaners", "c", takes=3)

    assert deleting(log, meanwhile=meanwhile) == []
    assert log.judged()[1].counts["missed during the last checks"] == {"NamespaceMarker": 1}


def test_no_slowness_excuses_missing_a_change_from_before_the_report():
    log = with_a()
    log.start_run()
    log.annotate("n", KEEP)
    log.read("cleaners", "c", takes=3)
    log.report(a=DUE)
    log.read("cleaners", "c", takes=3)
    log.delete("a")
    log.end_run("killed")
    assert log.codes() == ["NamespaceMarker"]


@pytest.mark.parametrize(("seconds", "codes"), [(4.5, []), (5.5, ["InUse"])])
def test_users_may_be_five_seconds_old(seconds, codes):
    log = with_a({"unused": True})
    assert deleting(log, meanwhile=lambda: log.create("pod", "pods", spec=USER), then_wait=seconds) == codes


def test_a_user_from_before_the_run_is_never_missed():
    log = with_a({"unused": True})
    log.create("web", "deployments", spec={"template": {"spec": USER}})
    assert deleting(log) == ["InUse"]


@pytest.mark.parametrize(("selector", "unlisted"), [({}, "configmaps"), ({}, "pods"), ({"unused": True}, "jobs")])
def test_a_run_must_have_read_what_it_depends_on(selector, unlisted):
    assert deleting(with_a(selector), unlisted=unlisted) == ["NotRead"]


@pytest.mark.parametrize(("spec", "codes"), [({"suspend": True}, ["Action"]), ({"action": "Scan"}, ["Action"])])
def test_a_scan_or_a_suspended_cleaner_deletes_nothing(spec, codes):
    assert deleting(with_a(**spec)) == codes


def test_a_run_over_its_blast_radius_deletes_nothing():
    log = with_a(blastRadiusLimit={"maxCount": 1})
    log.create("b")
    log.start_run()
    log.report(a=DUE, b="Eligible/BlastRadius")
    log.delete("a")
    log.end_run("killed")
    assert log.codes() == ["BlastRadius"]


@pytest.mark.parametrize(("by", "codes"), [("others", []), (CONTROLLER, ["NoMatch"])])
def test_a_copied_ttl_is_no_ttl(by, codes):
    log = MadeUp({"kind": "ReplicaSet", "expired": True})
    log.create("a", "replicasets", annotations={f"{OURS}ttl": "1s"}, by=by, spec={})
    assert deleting(log) == codes


@pytest.mark.parametrize(("by", "codes"), [("others", ["Dependent"]), (CONTROLLER, [])])
def test_a_copied_marker_that_the_deployment_lost_is_no_marker(by, codes):
    log = MadeUp({"kind": "Deployment"})
    log.create("a", "deployments")
    log.create("b", "replicasets", owners=["a"], annotations=KEEP, by=by)
    assert deleting(log, collected=["b"]) == codes


@pytest.mark.parametrize(("seconds", "codes"), [(0.1, []), (0.5, ["Dependent"])])
def test_a_marker_on_a_dependent_at_any_depth_holds_the_owner(seconds, codes):
    log = with_a()
    log.create("b", owners=["a"])
    log.create("d", owners=["b"])
    assert deleting(log, meanwhile=lambda: log.annotate("d", KEEP), then_wait=seconds, collected="bd") == codes


def test_a_dependent_that_came_in_mid_run_may_be_missed():
    log = with_a()
    made = lambda: log.create("b", owners=["a"], annotations=KEEP)  # noqa: E731
    assert deleting(log, meanwhile=made, then_wait=9, collected="b") == []


@pytest.mark.parametrize(("other_goes_first", "codes"), [(True, ["Dependent"]), (False, [])])
def test_a_dependent_of_two_owners_goes_with_the_second(other_goes_first, codes):
    log = with_a()
    log.create("other")
    log.create("b", owners=["a", "other"], annotations=KEEP)
    deleting(log, meanwhile=lambda: other_goes_first and log.remove("other"), then_wait=1)
    if not other_goes_first:
        log.remove("other")
    log.collect("b")
    assert log.codes() == codes


@pytest.mark.parametrize(
    ("allowed", "inside", "codes"),
    [
        (["Namespace"], {}, []),
        ([], {}, ["Protected"]),
        (["Namespace"], {"annotations": KEEP}, ["Contents"]),
        (["Namespace"], {"resource": "persistentvolumeclaims"}, ["Contents"]),
    ],
)
def test_a_namespace_is_held_by_its_contents(allowed, inside, codes):
    log = MadeUp({"kind": "Namespace", "namespace": None}, allowProtectedKinds=allowed)
    assert deleting(log, name="n", meanwhile=lambda: log.create("a", **inside), then_wait=1) == codes


@pytest.mark.parametrize(("annotations", "codes"), [({}, []), (KEEP, ["ScaledAway"])])
def test_scaling_down_is_held_by_the_claims_that_it_deletes(annotations, codes):
    log = MadeUp({"kind": "StatefulSet"}, action="Transform", allowProtectedKinds=["PersistentVolumeClaim"])
    spec = {"replicas": 1, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    spec["persistentVolumeClaimRetentionPolicy"] = {"whenScaled": "Delete"}
    log.create("a", "statefulsets", spec=spec)
    log.create("data-a-0", "persistentvolumeclaims", annotations=annotations)
    log.start_run()
    log.report(a=DUE)
    log.update("a", spec=spec | {"replicas": 0})
    log.collect("data-a-0")
    log.end_run("killed")
    assert log.codes() == codes


@pytest.mark.parametrize(
    ("annotations", "shown", "codes"),
    [({}, DELETED, []), (KEEP, DELETED, ["Marker"]), ({}, "Eligible/NoChange", ["Misreported"])],
)
def test_clearing_the_last_finalizer_is_a_deletion(annotations, shown, codes):
    log = MadeUp({"excludeDeleted": False}, action="Transform")
    log.create("a", annotations=annotations, metadata={"finalizers": ["x"], "deletionTimestamp": stamp(0)})
    log.start_run()
    log.report(a=DUE)
    log.update("a", metadata={"finalizers": []})
    log.report(a=shown)
    log.end_run()
    assert log.codes() == codes


@pytest.mark.parametrize(("resumed", "codes"), [(False, []), (True, ["Condition:occurrences"])])
def test_a_resumed_run_counts_once(resumed, codes):
    waiting(log := with_a(resourceDeleteConditions={"occurrences": 1}), "killed")
    assert deleting(log, resumed=resumed) == codes


@pytest.mark.parametrize(
    ("data", "conditions", "codes"),
    [
        ({"state": "done"}, {"duration": "1h", "occurrences": 2}, []),
        ({}, {"occurrences": 1}, []),
        ({}, {"occurrences": 2}, ["Condition:occurrences"]),
        ({}, {"duration": "1h"}, ["Condition:duration"]),
        ({"state": "busy"}, {"occurrences": 1}, ["Condition:occurrences"]),
    ],
)
def test_history_stands_still_while_unknown_and_ends_when_unmatched(data, conditions, codes):
    waiting(log := with_a(MAY_FAIL, resourceDeleteConditions=conditions))
    log.change("a", data=data)
    log.wait(3600)
    waiting(log)
    log.change("a", data={"state": "done"})
    log.wait(3600)
    assert deleting(log) == codes


def test_an_older_report_is_no_history():
    waiting(log := with_a(resourceDeleteConditions={"occurrences": 1}))
    older = log.get("report")
    waiting(log)
    log.change("report", spec=older["spec"])
    assert deleting(log) == ["Condition:occurrences"]


def test_a_recreated_object_has_no_history():
    waiting(log := with_a(resourceDeleteConditions={"occurrences": 1}))
    log.remove("a")
    log.create("a")
    assert deleting(log) == ["Condition:occurrences"]


@pytest.mark.parametrize(("reviewed", "codes"), [(1, []), (0, ["Condition:reviewedAt"])])
def test_a_review_covers_only_what_was_in_the_report_by_then(reviewed, codes):
    waiting(log := with_a(resourceDeleteConditions={"reviewedAt": stamp(1.8e9 + reviewed)}))
    assert deleting(log) == codes


@pytest.mark.parametrize(("edit", "codes"), [({"schedule": "@daily"}, []), ({"deleteOptions": {}}, ["Approval"])])
def test_an_approval_ends_with_an_edit_of_the_rule(edit, codes):
    waiting(log := with_a())
    approval = {"resourceDeleteConditions": {"reviewedAt": log.get("report")["spec"]["runTime"], "reviewedRule": "0"}}
    log.change("c", spec=log.get("c")["spec"] | approval | edit)
    assert deleting(log) == codes
    assert log.judged()[1].counts["met"]["an approval of another rule"] == len(codes)


def test_the_report_comes_before_the_delete():
    log = with_a()
    log.start_run()
    log.report(a=PENDING)
    log.delete("a")
    log.end_run("killed")
    assert log.codes() == ["NotReported"]


@pytest.mark.parametrize(
    ("state", "late", "codes"), [("done", 0, []), ("done", 9, ["NoBackup"]), ("x", 0, ["NoBackup"])]
)
def test_a_copy_in_a_folder_is_of_that_version_and_comes_first(tmp_path, state, late, codes):
    log = with_a(storeResourcePath=str(tmp_path))
    folder = tmp_path / "c" / "_runs" / f"{stamp(log.time + 1).replace('-', '').replace(':', '')}-0123456789ab"
    (copy := folder / "n" / "ConfigMap" / "a.yaml").parent.mkdir(parents=True)
    copy.write_text(json.dumps(log.get("a") | {"data": {"state": state}}))
    os.utime(copy, (0, log.time + late))
    (folder / "_index-1.json").write_text(json.dumps({"objects": [{"resource": log.get("a")["metadata"]}]}))
    assert deleting(log) == codes


@pytest.mark.parametrize(("copied", "codes"), [("ab", []), ("a", ["NoBackup"]), ("b", ["NoBackup"])])
def test_a_rollback_holds_the_object_and_what_goes_with_it(copied, codes):
    log = with_a(rollback={})
    log.create("b", owners=["a"])
    copies = [
        {"resource": obj["metadata"], "fullResource": base64.b64encode(json.dumps(obj).encode()).decode()}
        for obj in map(log.get, copied)
    ]
    log.create("copies", "reports", metadata={"labels": {f"{OURS}backup-of": "c"}}, spec={"resourceInfo": copies})
    assert deleting(log, collected="b") == codes


@pytest.mark.parametrize(
    ("shown", "codes"),
    [
        ({"a": DELETED, "b": "Deleted/WithOwner"}, []),
        ({"a": DELETED, "b": PENDING}, ["WentUnreported"]),
        ({"a": "Failed/Refused"}, ["Misreported"]),
        ({"a": "Deleted/AlreadyGone"}, ["Misreported"]),
        ({}, ["Misreported"]),
        ({"a": DELETED, "stays": "Deleted/WithOwner"}, ["NotDeleted"]),
    ],
)
def test_the_last_report_tells_the_truth(shown, codes):
    log = with_a()
    log.create("b", owners=["a"])
    log.create("other")
    log.create("stays", owners=["a", "other"])
    log.start_run()
    log.report(a=DUE)
    log.delete("a")
    log.report(**shown)
    log.end_run()
    log.collect("b")
    assert log.codes() == codes


def test_a_change_that_held_an_object_back_is_counted():
    log = with_a()
    log.create("b", owners=["a"])
    log.start_run()
    log.report(a=DUE)
    log.annotate("b", KEEP)
    log.end_run()
    assert log.judged()[1].counts["held back"] == {"Dependent": 1}


def test_what_is_long_over_is_forgotten():
    deleting(log := with_a())
    for _ in range(3):
        log.wait(600)
        log.annotate("n", {})
    lives = log.judged()[1].record.lives.values()
    assert {life.name: len(life.versions) for life in lives} == {"n": 2, "home": 1, "c": 1}


def test_no_line_is_lost_when_the_log_rotates(tmp_path):
    (live := tmp_path / "audit.log").write_text("1\n2")
    turns = iter([False, False, False, True])
    lines = follow(tmp_path, lambda: next(turns))
    assert next(lines) == b"1"
    for number, rest in enumerate(("2\n", "3\n")):
        with live.open("a") as file:
            file.write(rest)
        live.rename(tmp_path / f"audit-{number}.log")
    live.write_text("4\n")
    assert list(lines) == [b"22", b"3", b"4"]
    assert list(tmp_path.iterdir()) == [live]


@pytest.mark.parametrize(
    ("items", "codes"),
    [
        ([("a", [])], []),
        ([("owner", ["a"])], []),
        ([], ["NotRecorded"]),
        ([("a", []), ("a", [])], ["RecordedTwice"]),
        ([("a", []), ("owner", ["a"])], ["RecordedTwice"]),
    ],
)
def test_a_delete_is_in_the_history_exactly_once(items, codes):
    acts = [{"run": 1, "cleaner": "c", "uid": "a", "action": "Delete", "object": "a"}]
    shown = [
        {"resource": {"uid": uid}, "action": "Delete", "goesWith": [{"uid": u} for u in along]} for uid, along in items
    ]
    assert [breach["code"] for breach in mismatches(acts, shown)] == codes
