"""Tests `cleaner forecast` and `cleaner diff`."""

import json
from datetime import timedelta

from cleaner.api import names
from cleaner.api.times import format_time
from cleaner.validation import load_cleaner
from tests.cli.test_commands import saved
from tests.support.build import NOW, cleaner_manifest, cli, manifest

DAILY, DAY = "0 3 * * *", timedelta(days=1)


def test_forecast_of_files_names_each_object_once_with_what_it_goes_with(tmp_path):
    def made(kind, name, **more):
        return manifest(kind, name, metadata={"creationTimestamp": format_time(NOW)}, **more)

    objects = [made("Namespace", "pr-1", annotations={f"{names.PREFIX}/ttl": "50h"})]
    objects += [
        made(kind, name, namespace=home)
        for kind, name, home in (("ConfigMap", "a", "pr-1"), ("Event", "e", "pr-1"), ("ConfigMap", "b", "shop"))
    ]
    late = cleaner_manifest(name="late", schedule=DAILY, resourceDeleteConditions={"objectAge": "20d"})
    ttl = cleaner_manifest(
        {"kind": "Namespace", "expired": True}, name="ttl", schedule=DAILY, allowProtectedKinds=["Namespace"]
    )
    scan = cleaner_manifest(name="scan", schedule=DAILY, action="Scan")
    given = [
        "-f",
        saved(tmp_path / "c.yaml", late, ttl, scan),
        "--objects",
        saved(tmp_path / "o.yaml", *objects),
        "--now",
        format_time(NOW),
    ]
    found = json.loads(cli("forecast", *given, "-o", "json").stdout)
    rows = [
        (one["resource"]["name"], one["cleaner"], one["at"], one["goesWith"] and one["goesWith"]["name"])
        for one in found["items"]
    ]
    assert rows == [("pr-1", "ttl", format_time(NOW + 3 * DAY), None), ("a", "ttl", format_time(NOW + 3 * DAY), "pr-1")]
    assert [(one["resource"]["name"], one["code"], one["at"]) for one in found["held"]] == [("b", "Scan", None)]
    table = cli("forecast", *given, "--days", "30", "-n", "shop").stdout.splitlines()
    assert table[0] == f"1 object will go by {format_time(NOW + 30 * DAY)}:"
    assert table[2].split() == [format_time(NOW + 20 * DAY), "ConfigMap", "shop", "b", "late"]


def test_forecast_refuses_an_unknown_name(world):
    world.cleaner()
    done = world.cli("forecast", f"{world.name}x")
    assert (done.returncode, done.stdout, f"did you mean {world.name}" in done.stderr.replace("'", "")) == (1, "", True)


def test_diff_uses_the_history_and_shows_both_directions(world, tmp_path):
    world.config_map("old", labels={"team": "a"}), world.config_map("spared", labels={"team": "b"})
    spec = {"name": world.name, "schedule": DAILY, "resourceDeleteConditions": {"occurrences": 2}}
    run = load_cleaner(world.cleaner(**spec)).next_run(world.now + timedelta(seconds=30))
    world.run()
    world.create(manifest("ConfigMap", "new", labels={"team": "a"}))
    same = saved(tmp_path / "same.yaml", cleaner_manifest(world.selector(), **spec))
    done = world.cli("diff", "-f", same, "--exit-code")
    assert (done.returncode, "change nothing" in done.stdout) == (0, True)
    spec["resourceDeleteConditions"] = {"occurrences": 1}
    edited = saved(tmp_path / "edited.yaml", cleaner_manifest(world.selector(labelSelector="team=a"), **spec))
    done = world.cli(
        "diff", "-f", edited, "--exit-code", "-o", "json", "--now", format_time(run - timedelta(seconds=1))
    )
    first, second = format_time(run), format_time(run + DAY)
    found = {one["resource"]["name"]: (one["before"], one["after"]) for one in json.loads(done.stdout)["items"]}
    assert (done.returncode, found) == (3, {"old": (second, first), "new": (None, second), "spared": (second, None)})


def test_diff_does_not_call_a_file_harmless_that_it_could_not_play(world, tmp_path):
    world.config_map("old"), world.cleaner(action="Scan", schedule=DAILY), world.run()
    ours = {"apiGroups": [names.GROUP], "resources": ["cleaners", "reports"], "verbs": ["get", "list"]}
    reader = world.kubeconfig_of(world.account(ours, cluster_wide=True))
    wider = saved(
        tmp_path / "c.yaml", cleaner_manifest(world.selector(labelSelector="a!=b"), name=world.name, schedule=DAILY)
    )
    done = world.cli("diff", "-f", wider, kubeconfig=reader)
    assert (done.returncode, done.stdout, "could not be played" in done.stderr) == (1, "", True)


def test_diff_does_not_pass_a_file_that_may_delete_more_than_it_can_show(world, tmp_path):
    world.config_map("old")

    def diff(selector=None, annotations=None, **spec):
        cleaner = cleaner_manifest(world.selector(**selector or {}), name=world.name, **spec)
        cleaner["metadata"]["annotations"] = annotations or {}
        done = world.cli("diff", "-f", saved(tmp_path / "c.yaml", cleaner), "--exit-code")
        return done.returncode, done.stdout + done.stderr

    status, said = diff(annotations={names.RUN_NOW: "1"})
    assert (status, "1 object would go" in said) == (3, True)
    status, said = diff({"where": "floor(age(metadata.creationTimestamp)) > duration('2d')"}, schedule=DAILY)
    assert (status, "may delete or change more than is shown" in said) == (3, True)
    status, said = diff(schedule=DAILY, resourceDeleteConditions={"duration": "14d"})
    assert (status, "after these 14 days, 1 more object would go" in said) == (0, True)
    world.cleaner()
    world.plane.kubectl(
        "patch", "cleaner", world.name, "--type=merge", '-p={"spec":{"allowProtectedKinds":["Namespace"]}}'
    )
    status, said = diff()
    assert (status, "without spec.allowProtectedKinds" in said) == (3, True)


def test_approve_names_the_first_run_that_acts(world):
    world.config_map("old")
    world.cleaner(action="Scan", schedule=DAILY, resourceDeleteConditions={"occurrences": 5})
    (entry,) = world.run().report.entries
    done = world.cli("approve", world.name, "-y")
    assert f"The first run that acts is that of {format_time(entry.delete_after)}" in done.stdout + done.stderr
