"""What a later release may store: fields and values that this one does not know.

Our CRDs refuse to store those, so a proxy puts them into the server's answers.
"""

import json
from dataclasses import replace
from math import inf

import pytest

from cleaner.api.parsing import parse_status
from tests.support.build import by_name, manifest
from tests.support.proxy import Proxy

LATER_ENTRY = {
    "state": {"state": "Archived"},
    "state of another type": {"state": {"phase": "Archived"}},
    "field": {"futureField": {"a": 1}, "code": "SomethingNew"},
    "other types": {"reason": {"text": "x"}, "message": ["x"], "code": 7, "fullResource": {}, "deleteAfter": "never"},
}
NONSENSE = {
    "count": {"occurrences": "many"},
    "time": {"firstOccurrence": "long ago"},
    "time without a zone": {"firstOccurrence": "2020-01-01T00:00:00"},
}


@pytest.fixture
def rewritten(world):
    """Gives a proxy that applies `change` to the spec of each Report that is read."""
    with Proxy(world.plane, world.folder) as proxy:

        def rewritten(change):
            def fault(exchange):
                answer = exchange.pass_on()
                if "spec" in (report := json.loads(answer.body)):
                    change(report["spec"])
                return replace(answer, body=json.dumps(report).encode())

            proxy.on("GET .*/reports/", fault, times=inf)
            return proxy

        yield rewritten


def each_entry(fields):
    return lambda spec: [entry.update(fields) for entry in spec["resourceInfo"]]


def counts(world, name, proxy):
    return {entry.occurrences for entry in by_name(world.run(name, cluster=proxy.cluster).report).values()}


@pytest.mark.parametrize("fields", LATER_ENTRY.values(), ids=LATER_ENTRY)
def test_entry_keeps_its_history(world, replay, rewritten, fields):
    assert counts(world, replay.install("counting"), rewritten(each_entry(fields))) == {3}


@pytest.mark.parametrize("fields", NONSENSE.values(), ids=NONSENSE)
def test_history_that_cannot_be_read_starts_again(world, replay, rewritten, fields):
    assert counts(world, replay.install("counting"), rewritten(each_entry(fields))) == {1}


def test_entry_whose_uid_cannot_be_read_is_not_matched_by_name(world, replay, rewritten):
    def change(spec):
        for entry in spec["resourceInfo"]:
            entry["resource"]["uid"], entry["firstOccurrence"] = 7, "8000-01-01T00:00:00Z"

    assert counts(world, replay.install("counting"), rewritten(change)) == {1}


def test_report_shows_an_unknown_state_as_unknown_and_keeps_the_rest_of_its_header(world, replay, rewritten):
    def change(spec):
        each_entry({"state": "Archived"})(spec)
        if "parts" in spec:
            spec |= {"action": "Archive", "parts": [{"bucket": "x"}, *spec["parts"]], "futureField": 1}
            spec["summary"] |= {"kept": {"byMarker": 1}, "archived": 5}

    name = replay.install("counting")
    spec = json.loads(world.cli("report", name, "-o", "json", kubeconfig=rewritten(change).kubeconfig).stdout)["spec"]
    assert [(entry["state"], entry["occurrences"]) for entry in spec["resourceInfo"]] == [("Unknown", 2)] * 5
    assert (spec["runTime"], spec["summary"]["pending"]) == (replay.reports[name]["spec"]["runTime"], 4)


@pytest.mark.parametrize("action", ["Delete", "Archive"])
@pytest.mark.parametrize("place", ["folder", "rollback"])
def test_backup_is_restored(world, replay, rewritten, place, action):
    def change(spec):
        spec["action"] = action
        for entry in spec["resourceInfo"]:
            notes = json.loads(entry.get("message", "{}")) | {"futureField": 1}
            entry |= {"state": "Archived", "message": json.dumps(notes), "futureField": 1}

    name = replay.install(f"{place}-delete")
    for file in replay.backups.rglob("_index-*.json"):
        index = json.loads(file.read_text())
        copies = [copy | {"state": "Archived", "futureField": 1} for copy in index["objects"]]
        file.write_text(json.dumps(index | {"action": action, "objects": copies, "futureField": 1}))

    done = world.cli("restore", name, kubeconfig=rewritten(change).kubeconfig)

    assert done.returncode == 0, done.stderr
    assert world.get(manifest("ConfigMap", f"{place}-owner", namespace=world.name))


def test_status_loses_only_what_cannot_be_read():
    ready = {"type": "Ready", "status": "True", "reason": "Succeeded", "message": ""}
    known = {
        "lastRunTime": "2027-03-02T03:00:00Z",
        "lastRunNow": "abc",
        "operatorNamespace": "ops",
        "activeRun": {"holder": "another", "renewals": 4},
        "conditions": [ready],
        "warnings": ["a", "b"],
        "notifications": [{"name": "hook", "digest": "d"}],
    }
    later = known | {
        "conditions": [{"type": "Drained", "status": "Partly", "reason": "X"}, ready, {"type": "Bare"}],
        "warnings": [{"code": "X"}, "a", 7, "b"],
        "notifications": [{"name": "hook", "digest": "d", "lastSentTime": "never", "futureField": 1}],
        "summary": "many",
        "lastScheduleTime": "9999-12-31T23:59:59Z",
        "futureField": 1,
    }
    assert parse_status({"status": later}) == parse_status({"status": known})
    assert known.items() <= parse_status({"status": known}).dump().items()


@pytest.mark.parametrize("status", [None, "text", [1], 7])
def test_status_that_is_no_map_is_empty(status):
    assert parse_status({"status": status}) == parse_status({})
