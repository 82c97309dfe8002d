"""A cluster as k8s-cleaner leaves it, with our CRDs applied over its own and our operator started."""

import json
from types import SimpleNamespace

import pytest

from cleaner.api.catalog import CLEANER
from cleaner.api.names import API_VERSION, GROUP, KEEP, RUN_NOW, VERSION
from cleaner.sandbox.control_plane import ControlPlane
from cleaner.sandbox.processes import wait_for
from cleaner.sandbox.programs import KUBERNETES_VERSION
from tests.support.build import by_name, claim_spec, cleaner_manifest, cli, crd_manifest, manifest, states
from tests.support.lua import function
from tests.support.world import MINE, World

FINALIZER, EARLIER_FINALIZER = "projectsveltos.io/cleaner-finalizer", "cleanerfinalizer.projectsveltos.io"
STALE = function("hs = {}\nhs.matching = obj.data ~= nil and obj.data.stale == 'yes'\nreturn hs")


def their_crds():
    """Under its names, and without its checks, so that whatever any release of it accepted can be stored."""
    crds = [crd_manifest(GROUP, kind, scope="Cluster") for kind in ("Cleaner", "Report")]
    crds[0]["spec"]["versions"][0]["subresources"] = {"status": {}}
    for crd in crds:
        crd["spec"]["versions"][0]["name"] = VERSION
    return crds


def their_cleaner(world, name, kind="ConfigMap", *, selector=None, finalizers=(FINALIZER,), **spec):
    """With the defaults that its CRD fills in."""
    filters = [{"key": "test", "operation": "Equal", "value": "mine"}]
    fields = {"group": "", "version": "v1", "kind": kind, "namespace": world.name, "labelFilters": filters}
    fields |= {"excludeDeleted": True, "includeEvents": False} | (selector or {})
    stored = cleaner_manifest(fields, name=name, **{"occurrenceThreshold": 1} | spec)
    stored["metadata"]["finalizers"] = list(finalizers)
    return world.create(stored)


def their_report(world, name, obj):
    resource = {"apiVersion": "v1", "kind": obj["kind"], "namespace": world.name, "name": obj["metadata"]["name"]}
    entries = [{"resource": resource, "message": "found by k8s-cleaner"}]
    return world.create(manifest("Report", name, API_VERSION, spec={"action": "Scan", "resourceInfo": entries}))


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    with ControlPlane() as plane:
        plane.install_crds(their_crds())
        with World(plane, tmp_path_factory.mktemp("upgrade")) as world:
            found = SimpleNamespace(
                world=world,
                stale=world.config_map("stale", data={"stale": "yes"}),
                fresh=world.config_map("fresh"),
                marked=world.config_map("marked", data={"stale": "yes"}, annotations={KEEP: "true"}),
                claim=world.create(manifest("PersistentVolumeClaim", "data", labels=MINE, spec=claim_spec())),
                secret=world.create(manifest("Secret", "old", labels=MINE)),
            )
            scripted = their_cleaner(world, "scripted", selector={"evaluate": STALE})
            status = {"lastRunTime": "2024-02-28T00:00:00Z", "nextScheduleTime": "2024-02-29T00:00:00Z"}
            world.patch(scripted, {"status": status}, "status")
            their_cleaner(world, "counting", "Secret", occurrenceThreshold=2)
            their_report(world, "counting", found.secret)
            their_cleaner(world, "idle", "Secret", action="Scan", finalizers=[EARLIER_FINALIZER, "example.com/own"])
            their_report(world, "idle", found.secret)
            their_cleaner(world, "claims", "PersistentVolumeClaim")
            their_cleaner(world, "blank", "Secret", selector={"namespace": ""})
            their_cleaner(world, "out-of-range", "Pod", selector={"logSource": {"tailLines": 0}})
            world.remove(their_cleaner(world, "half-deleted", "Secret"))
            world.remove(their_cleaner(world, "half-deleted-earlier", "Secret", finalizers=[EARLIER_FINALIZER]))
            plane.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=cli("crds").stdout)
            wait_for(lambda: "MATCHED" in plane.kubectl("get", "cleaners").stdout, "our CRDs")
            world.operator()
            yield found


def stored(world, name):
    return world.cluster.get(CLEANER, None, name)


def run_now(world, name, request):
    world.annotate(stored(world, name), {RUN_NOW: request})
    wait_for(lambda: world.status(name).get("lastRunNow") == request and "activeRun" not in world.status(name))
    return world.report(name)


def test_its_cleaner_runs_unchanged_and_now_honours_markers(upgraded):
    world = upgraded.world
    wait_for(lambda: world.status("scripted").get("summary"), "the run that was due during the upgrade")
    assert states(world.report("scripted")) == {"stale": "Deleted", "marked": "Kept"}
    assert [world.exists(obj) for obj in (upgraded.stale, upgraded.fresh, upgraded.marked)] == [False, True, True]
    assert stored(world, "scripted")["metadata"]["generation"] == 1


def test_its_report_opens_before_any_run_of_ours(upgraded):
    table, as_json = upgraded.world.cli("report", "idle"), upgraded.world.cli("report", "idle", "-o", "json")
    assert (table.returncode, "old" in table.stdout) == (0, True)
    assert json.loads(as_json.stdout)["spec"]["resourceInfo"][0]["message"] == "found by k8s-cleaner"


def test_its_report_is_taken_over_and_counting_starts_at_one(upgraded):
    world = upgraded.world
    entry = by_name(run_now(world, "counting", "1"))["old"]
    assert (entry.state, entry.occurrences, entry.resource.uid) == ("Pending", 1, upgraded.secret["metadata"]["uid"])
    assert states(run_now(world, "counting", "2")) == {"old": "Deleted"}


@pytest.mark.parametrize("name", ["half-deleted", "half-deleted-earlier"])
def test_cleaner_that_waited_for_its_finalizer_goes(upgraded, name):
    wait_for(lambda: stored(upgraded.world, name) is None, "the deletion")


@pytest.mark.parametrize(("name", "left"), [("idle", ["example.com/own"]), ("blank", []), ("out-of-range", [])])
def test_its_finalizers_and_no_others_are_removed_even_from_invalid_cleaners(upgraded, name, left):
    if (name, KUBERNETES_VERSION) == ("out-of-range", "1.29"):
        pytest.skip("1.29 refuses every edit of an object that breaks the schema")
    wait_for(lambda: stored(upgraded.world, name)["metadata"].get("finalizers", []) == left, "the finalizer's removal")


@pytest.mark.parametrize(("name", "field"), [("blank", "namespace"), ("out-of-range", "tailLines")])
def test_cleaner_that_is_now_invalid_says_why_and_does_not_run(upgraded, name, field):
    assert field in wait_for(lambda: upgraded.world.status(name).get("failureMessage"), "the status")
    assert upgraded.world.report(name) is None


def test_protected_kind_is_held_and_status_and_validate_say_so(upgraded):
    world = upgraded.world
    assert "allowProtectedKinds" in wait_for(lambda: world.status("claims").get("warnings"), "the status")[0]
    export = world.folder / "claims.yaml"
    export.write_text(world.plane.kubectl("get", "cleaner", "claims", "-o", "yaml").stdout)
    done = cli("validate", "-f", export)
    assert (done.returncode, "allowProtectedKinds" in done.stdout + done.stderr) == (0, True)
    assert states(run_now(world, "claims", "1")) == {"data": "Kept"}
    assert world.exists(upgraded.claim)
    world.patch(stored(world, "claims"), {"spec": {"allowProtectedKinds": ["PersistentVolumeClaim"]}})
    run_now(world, "claims", "2")
    assert not world.exists(upgraded.claim)
