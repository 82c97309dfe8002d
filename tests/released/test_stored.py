"""What commit c3aa9fc stored opens whole, goes on counting and restores."""

import json
from datetime import timedelta

import pytest

from cleaner.api.catalog import CLEANER, REPORT
from cleaner.api.parsing import parse_cleaner
from cleaner.api.times import format_time, parse_time
from tests.notify.servers import Service
from tests.released.replay import RELEASE, missing_from
from tests.support.build import by_name, cli, manifest, states

ROLES = ["counting", "approved", "folder-delete", "folder-patch", "rollback-delete", "rollback-patch"]


@pytest.fixture
def hook(world):
    with Service() as service:
        world.create(manifest("Secret", "hook", stringData={"WEBHOOK_URL": service.url}))
        yield service


def live(world, kind, name):
    return world.get(manifest(kind, name, namespace=world.name))


@pytest.mark.parametrize("file", ["cleaners.json", "examples.json"])
def test_cleaners_are_valid_and_the_server_keeps_every_field(plane, file):
    done = cli("validate", "-f", RELEASE / file)
    assert done.returncode == 0, done.stderr
    for stored in json.loads((RELEASE / file).read_bytes()):
        written = {key: stored[key] for key in ("apiVersion", "kind", "spec")}
        created = plane.cluster.create(CLEANER, written | {"metadata": {"name": "released"}}, dry_run=True)
        assert missing_from(created, written) == []
        opened = parse_cleaner(stored)
        assert missing_from(opened.spec.dump(), stored["spec"]) == []
        assert missing_from(opened.status.dump(), stored.get("status", {})) == []


@pytest.mark.parametrize("role", ROLES)
def test_report_opens_whole_and_its_cleaner_can_be_edited(world, replay, role):
    name = replay.install(role)
    stored = {obj["metadata"]["name"]: obj["spec"] for obj in replay.reports.values()}
    spec = stored[name]
    parts = spec.pop("parts", [])
    spec["resourceInfo"] += [entry for part in parts for entry in stored[part]["resourceInfo"]]
    assert bool(parts) == (role == "counting") and len(spec["resourceInfo"]) == spec["summary"]["matched"]

    assert missing_from(json.loads(world.cli("report", name, "-o", "json").stdout)["spec"], spec) == []

    for recorded in replay.recorded("reports"):
        if created := replay.reports.get(recorded["metadata"]["name"]):
            lost = missing_from(world.get(created)["spec"], recorded["spec"])
            assert [path for path in lost if not path.endswith("fullResource")] == []
    assert world.patch(replay.cleaner, {"spec": {"schedule": "@daily"}})


def test_report_in_parts_goes_on_counting_until_its_objects_are_due(world, replay, hook):
    name = replay.install("counting")
    since = parse_time(replay.recorded("webhook")[0]["runTime"])

    entries = by_name(world.run(name).report)

    assert {key: (entry.occurrences, entry.first_occurrence) for key, entry in entries.items()} == dict.fromkeys(
        replay.objects, (3, since)
    )
    assert all(map(world.exists, replay.objects.values()))
    assert [part for part in replay.reports if part != name and world.cluster.get(REPORT, None, part)] == []
    assert states(world.run(name).report) == dict.fromkeys("abcd", "Deleted") | {"kept": "Kept"}


def test_approval_holds_for_what_was_reviewed_and_nothing_else(world, replay):
    name = replay.install("approved")
    world.config_map("newcomer", {"role": "approved"})
    assert states(world.run(name).report) == {"reviewed": "Deleted", "newcomer": "Pending"}


def test_webhook_gets_every_field_that_it_got_before(world, replay, hook):
    name = replay.install("counting")
    before = replay.recorded("webhook")[-1]
    world.run(name, after=timedelta(minutes=1))
    [after] = (request.json for request in hook.requests)

    assert after["runTime"] == format_time(world.now)
    for old, new in ((before, after), *zip(before["entries"], after["entries"], strict=True)):
        for key in old.keys() & {"id", "runTime", "text", "howToKeep", "reason", "deleteAfter"}:
            assert type(new[key]) is type(old.pop(key))
        if "occurrences" in old:
            old["occurrences"] += 1
    assert missing_from(after, before) == []


@pytest.mark.parametrize(
    ("place", "kind", "value"), [("folder", "Secret", "ZXhhbXBsZQ=="), ("rollback", "ConfigMap", "example")]
)
def test_deleted_owner_and_its_dependent_are_restored(world, replay, place, kind, value):
    done = world.cli("restore", replay.install(f"{place}-delete"))
    assert done.returncode == 0, done.stderr
    owner, child = live(world, "ConfigMap", f"{place}-owner"), live(world, kind, f"{place}-child")
    assert (owner["data"], child["data"]) == ({"greeting": "grüß dich\n", "on": "1e3"}, {"value": value})
    assert [reference["uid"] for reference in child["metadata"]["ownerReferences"]] == [owner["metadata"]["uid"]]


@pytest.mark.parametrize("place", ["folder", "rollback"])
def test_transform_is_undone_and_a_later_edit_stays(world, replay, place):
    name = replay.install(f"{place}-patch")
    patched = world.patch(replay.objects[f"{place}-patched"], {"data": {"colour": "blue"}})
    assert patched["data"]["size"] == "small"
    done = world.cli("restore", name)
    assert done.returncode == 0, done.stderr
    assert world.get(patched)["data"] == {"size": "large", "colour": "blue"}
