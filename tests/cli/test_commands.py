"""Tests `cleaner validate`, `cleaner scan` and shell completion."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cleaner.api.documents import to_yaml
from tests.support.build import cleaner_manifest, cli, manifest

MISSPELT = """\
apiVersion: v1
kind: Namespace
metadata: {name: other}
---
apiVersion: apps.projectsveltos.io/v1alpha1
kind: Cleaner
metadata:
  name: old
spec:
  schedule: "@daily"
  resourcePolicySet:
    resourceSelectors:
    - kind: Pod
      namespace:
  resourceDeleteConditions:
    ocurrences: 3
"""


def saved(path, *documents):
    path.write_text(to_yaml(documents))
    return path


@pytest.mark.parametrize("command", ["validate", "scan"])
def test_every_error_has_its_file_and_line(tmp_path, command):
    (tmp_path / "old.yaml").write_text(MISSPELT)
    done = cli(command, "-f", "old.yaml", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.splitlines() == [
        "error: old.yaml:14 spec.resourcePolicySet.resourceSelectors[0].namespace: is blank; "
        "give it a value or remove it",
        "error: old.yaml:16 spec.resourceDeleteConditions.ocurrences: unknown field; did you mean occurrences?",
    ]


def test_validate_warns_of_what_is_legal_and_likely_unmeant():
    cleaner = cleaner_manifest(
        {"group": "batch", "kind": "Job"},
        {"kind": "Namespace", "includeEvents": True, "labelFilters": [{"key": "a", "operation": "Has", "value": "b"}]},
        schedule="* 0 * * *",
    )
    del cleaner["spec"]["action"]
    cleaner["metadata"]["namespace"] = "team"
    done = cli("validate", "-f", "-", stdin=to_yaml([cleaner]))
    assert (done.returncode, done.stdout.count("T00:")) == (0, 3)
    for words in (
        "means Delete",
        "confines nothing",
        "60 times",
        "no filter",
        "leaves its Pods",
        "allowProtectedKinds",
        "only the key",
        "add an evaluate",
    ):
        assert words in done.stdout + done.stderr


def test_validate_refuses_a_plural_kind():
    done = cli("validate", "-f", "-", stdin=to_yaml([cleaner_manifest({"kind": "Pods"})]))
    assert (done.returncode, "did you mean kind Pod" in done.stderr) == (2, True)


def test_validate_refuses_typos_and_only_warns_of_kinds_behind_a_feature_gate():
    gated = [
        {"group": "admissionregistration.k8s.io", "kind": "MutatingAdmissionPolicy"},
        {"group": "admissionregistration.k8s.io", "kind": "MutatingAdmissionPolicyBinding"},
        {"group": "certificates.k8s.io", "kind": "PodCertificateRequest"},
    ]
    slips = [{"kind": kind} for kind in ("ConfigMpa", "cm", "configmap", "Deployment")]
    cleaners = [cleaner_manifest(*gated, name="gated"), cleaner_manifest(*slips)]
    done = cli("validate", "-f", "-", stdin=to_yaml(cleaners))
    assert ("gated: valid" in done.stdout, done.stderr.count("error: ")) == (True, len(slips))


def test_scan_refuses_a_time_at_the_end_of_the_calendar():
    done = cli("scan", "-f", "-", "--now", "9999-12-31", stdin=to_yaml([cleaner_manifest()]))
    assert (done.returncode, "--now: the year" in done.stderr) == (2, True)


def test_several_cleaners_scan_to_a_list_and_cluster_text_stays_text(tmp_path):
    objects = saved(
        tmp_path / "objects.yaml", manifest("ClusterRole", "[red]\x1b[2J\nx", "rbac.authorization.k8s.io/v1beta1")
    )
    roles = {"group": "rbac.authorization.k8s.io", "version": "v1", "kind": "ClusterRole"}
    cleaners = saved(tmp_path / "cleaners.yaml", cleaner_manifest(roles, name="a"), cleaner_manifest(name="b"))
    listed = yaml.safe_load(cli("scan", "-f", cleaners, "--objects", objects, "-o", "yaml").stdout)
    assert (listed["kind"], [item["spec"]["summary"]["eligible"] for item in listed["items"]]) == ("List", [1, 0])
    assert "[red]\\x1b[2J x" in cli("scan", "-f", cleaners, "--objects", objects).stdout


def test_scan_writes_nothing_and_shows_what_run_then_takes(world):
    old = world.config_map("old")
    cleaner = world.cleaner(resourceDeleteConditions={"occurrences": 1})
    assert world.cli("report", world.name).returncode == 1
    world.run()
    stored = world.report(), world.get(cleaner)
    (entry,) = json.loads(world.cli("scan", world.name, "-o", "json").stdout)["spec"]["resourceInfo"]
    assert (entry["state"], entry["occurrences"], entry["resource"]["apiVersion"]) == ("Eligible", 2, "v1")
    assert (world.report(), world.get(cleaner)) == stored
    ran = cli("--kubeconfig", world.plane.kubeconfig, "run", world.name, "-o", "json")
    assert (ran.returncode, world.exists(old)) == (0, False)
    assert json.loads(ran.stdout) == json.loads(world.cli("report", world.name, "-o", "json").stdout)
    assert json.loads(ran.stdout)["spec"]["resourceInfo"][0]["firstOccurrence"] == entry["firstOccurrence"]


def test_no_kubeconfig_and_no_such_cleaner_are_bad_input(world):
    for done, words in ((cli("run", "a"), "--kubeconfig"), (world.cli("run", "absent"), "no Cleaner named absent")):
        assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_the_shell_completes_cleaner_names(world):
    world.cleaner()
    asking = {
        "_CLEANER_COMPLETE": "complete_bash",
        "COMP_WORDS": f"cleaner report {world.name[:-1]}",
        "COMP_CWORD": "2",
    }
    env = os.environ | asking | {"KUBECONFIG": str(world.plane.kubeconfig)}
    assert subprocess.check_output([Path(sys.executable).with_name("cleaner")], env=env, text=True).split() == [
        world.name
    ]


def test_strict_fails_on_a_warning_and_on_nothing_else():
    def validate(schedule, *flags):
        selector, windows = {"kind": "Pod", "namespace": "a"}, {"allow": ["09:00-16:00"]}
        written = cleaner_manifest(selector, schedule=schedule, windows=windows)
        return cli("validate", "-f", "-", *flags, stdin=to_yaml([written]))

    lenient, strict, good = validate("@daily"), validate("@daily", "--strict"), validate("@hourly", "--strict")
    assert (lenient.returncode, strict.returncode, good.returncode) == (0, 2, 0)
    assert "spec.windows: no scheduled run falls in a window" in lenient.stderr
    assert strict.stderr == f"{lenient.stderr}error: 1 warning, and --strict allows none\n"
    assert "the first in a window: " in good.stdout
