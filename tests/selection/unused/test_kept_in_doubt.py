"""What becomes of an object in doubt in real runs, in `explain`, and for a user with rights in one namespace."""

import json
from datetime import timedelta

import pytest

from cleaner.api.names import UNUSED
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from tests.selection.unused.objects import make, pod, reads, rule
from tests.support.build import by_name, claim_spec, crd_manifest, states
from tests.support.world import MINE

GROUPS = "", "apps", "batch", "autoscaling", "policy", "networking.k8s.io"


@pytest.fixture(scope="module")
def plane():
    """What other tests leave in the cluster could name these objects."""
    with ControlPlane() as plane:
        plane.install_crds()
        plane.install_crds([crd_manifest("example.com", "Fleet", scope="Cluster")])
        yield plane


def start_reader(world):
    account = world.account(rule("get", "configmaps"), name="robot")
    return world.create(pod("robot", world.name, serviceAccountName=account["name"]))


def explained(world, name):
    done = world.cli("explain", f"configmap/{name}", "-n", world.name, "-o", "json")
    return json.loads(done.stdout)


def test_a_delete_run_keeps_it_until_a_person_has_checked(world):
    start_reader(world)
    settings = world.config_map("settings")
    world.cleaner(world.selector(unused=True))
    world.run()
    entry = by_name(world.report())["settings"]
    assert (entry.state, entry.code, entry.delete_after, world.exists(settings)) == ("Kept", "MayBeInUse", None, True)
    answer = explained(world, "settings")
    assert (answer["outlook"], answer["cleaners"][0]["reason"]) == ("Staying", entry.reason)

    world.annotate(settings, {UNUSED: "true"})
    assert explained(world, "settings")["outlook"] == "Going"
    world.run()
    entry = by_name(world.report())["settings"]
    assert (entry.state, entry.code == "MayBeInUse", world.exists(settings)) == ("Deleted", False, False)


def test_a_reader_that_is_gone_for_one_run_does_not_cost_the_object(world):
    reader, settings = start_reader(world), world.config_map("settings")
    checked = world.config_map("checked")
    world.cleaner(world.selector(unused=True), resourceDeleteConditions={"duration": "14d"})
    world.run()
    world.run(after=timedelta(days=20))
    world.remove(reader)
    world.annotate(checked, {UNUSED: "true"})
    world.run()
    assert states(world.report()) == {"settings": "Pending", "checked": "Deleted"}
    world.run(after=timedelta(days=15))
    assert not world.exists(settings)


def test_taking_the_annotation_off_during_the_run_brings_the_doubt_back(world):
    start_reader(world)
    settings = world.config_map("settings", annotations={UNUSED: "true"})
    world.cleaner(world.selector(unused=True))
    world.run(progress=lambda step: step == "Storing the Report" and world.annotate(settings, {UNUSED: None}))
    assert (by_name(world.report())["settings"].code, world.exists(settings)) == ("MayBeInUse", True)


@pytest.mark.parametrize("order", [1, -1])
def test_only_a_selector_that_does_not_ask_for_unused_overrules_the_doubt(world, order):
    start_reader(world)
    world.config_map("doubted")
    world.config_map("chosen")
    selectors = world.selector(unused=True), world.selector(where="metadata.name == 'chosen'")
    world.cleaner(*(*selectors, world.selector(unused=True, where="metadata.name"))[::order])
    assert [explained(world, name)["outlook"] for name in ("doubted", "chosen")] == ["Staying", "Going"]
    world.run()
    assert states(world.report()) == {"doubted": "Kept", "chosen": "Deleted"}


@pytest.mark.parametrize(
    ("selector", "script", "expected"),
    [
        ({"keepNewest": {"count": 1}}, None, {"a": "Kept", "b": "Deleted"}),
        (
            {"evaluate": "function evaluate() return {matching = true} end"},
            None,
            {"a": "Kept", "b": "Deleted", "c": "Kept"},
        ),
        (
            {},
            "function evaluate() local all = {} for i, r in ipairs(resources) do all[i] = {resource = r} end "
            "return {resources = all} end",
            {"a": "Kept", "b": "Deleted", "c": "Kept"},
        ),
    ],
    ids=["keepNewest", "evaluate", "aggregatedSelection"],
)
def test_later_steps_of_the_selection_keep_the_doubt(world, selector, script, expected):
    start_reader(world)
    for name in "abc":
        world.config_map(name, annotations={UNUSED: "true"} if name == "b" else None)
    world.cleaner(world.selector(unused=True, **selector), aggregated=script)
    world.run()
    assert states(world.report()) == expected
    assert explained(world, "a")["outlook"] == "Staying"


def test_a_namespace_does_not_take_an_object_that_the_same_cleaner_keeps_in_doubt(world):
    start_reader(world)
    settings = world.config_map("settings")
    namespace = {"kind": "Namespace", "fieldSelector": f"metadata.name={world.name}"}
    world.cleaner(world.selector(unused=True), namespace, allowProtectedKinds=["Namespace"])
    world.run()
    assert states(world.report()) == {"settings": "Kept", world.name: "Kept"}
    assert world.exists(settings)
    assert explained(world, "settings")["outlook"] == "Staying"
    assert json.loads(world.cli("explain", f"namespace/{world.name}", "-o", "json").stdout)["outlook"] == "Staying"


def test_a_user_with_rights_in_one_namespace_gets_doubt_where_they_cannot_see(world):
    for name in "mounted", "named-by-a-fleet", "waste":
        world.config_map(name, annotations={UNUSED: "true"})
    world.create(make("Fleet", world.name, spec={"config": "named-by-a-fleet"}))
    world.create(make("PersistentVolumeClaim", "data", world.name, spec=claim_spec()))
    world.create(
        make("Service", "brief", world.name, annotations={"janitor/expires": "2020-01-01"}, spec={"clusterIP": "None"})
    )
    ended = world.create(pod("ended", world.name, MINE, **reads("mounted")))
    world.patch(ended, {"status": {"phase": "Succeeded"}}, "status")
    kubeconfig = world.kubeconfig_of(world.account(*(rule("get list", "*", group) for group in GROUPS)))
    probe = "auth", "can-i", "list", "pods", "-n", world.name, f"--as=system:serviceaccount:{world.name}:team"
    wait_for(lambda: world.plane.kubectl(*probe, check=False).returncode == 0, "the rights")

    def scanned(**more):
        done = world.cli("scan", "--library", "-n", world.name, "-o", "json", **more)
        assert done.returncode == 0, done.stderr
        printed = json.loads(done.stdout)
        found = [entry for report in printed["items"] for entry in report["spec"].get("resourceInfo") or ()]
        sure = {entry["resource"]["name"] for entry in found if entry["state"] != "Kept"}
        doubted = {entry["resource"]["name"] for entry in found if entry.get("code") == "MayBeInUse"}
        return sure, doubted - sure, printed["summary"]

    sure, doubted, summary = scanned(kubeconfig=kubeconfig)
    assert (sure, doubted) == ({"ended", "brief"}, {"named-by-a-fleet", "waste", "data", "team"})
    assert summary == {
        "wasted": 2,
        "wastedBytes": 0,
        "mayBeInUse": 4,
        "mayBeInUseBytes": 1 << 30,
        "kept": 0,
        "unknown": 0,
    }
    assert scanned()[:2] == ({"ended", "brief", "waste", "data"}, set())


def test_a_user_with_no_rights_in_the_namespace_gets_an_error_and_not_an_empty_result(world):
    done = world.cli("scan", "--library", "-n", world.name, kubeconfig=world.kubeconfig_of(world.account()))
    assert (done.returncode, done.stdout) == (1, "")
