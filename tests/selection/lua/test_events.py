"""Tests the Events that `includeEvents` gives to a script."""

from cleaner.kube.cluster import Cluster
from tests.support.build import by_name, manifest
from tests.support.lua import function, said

SUMMARY = function("""
  local parts = {}
  for _, e in ipairs(events) do
    table.insert(parts, table.concat({e.reason, e.message, e.type, e.count, e.lastTimestamp}, " "))
  end
  return {matching = true, message = "[" .. table.concat(parts, "; ") .. "]"}""")


def reference(obj, **more):
    names = {key: obj["metadata"][key] for key in ("namespace", "name", "uid") if key in obj["metadata"]}
    return {"kind": obj["kind"]} | names | more


def event(name, about, **more):
    return manifest("Event", name, involvedObject=about, reason=name, message="words", type="Warning", **more)


def test_script_sees_its_own_objects_events_newest_first_from_one_list(world, monkeypatch):
    noisy, _ = world.config_map("noisy"), world.config_map("quiet")
    world.create(event("old", reference(noisy), count=7, lastTimestamp="2026-01-01T00:00:00Z"))
    world.create(event("predecessors", reference(noisy, uid="earlier")))
    world.create(event("namesakes", reference(noisy, kind="Secret")))
    modern = {
        "regarding": reference(noisy),
        "reason": "new",
        "note": "note",
        "type": "Normal",
        "action": "Test",
        "reportingController": "example.com/test",
        "reportingInstance": "test",
        "eventTime": "2025-01-01T00:00:00.000000Z",
        "series": {"count": 3, "lastObservedTime": "2026-02-01T00:00:00.500000Z"},
    }
    world.create(manifest("Event", "new", "events.k8s.io/v1", **modern))
    world.cleaner(
        *[world.selector(includeEvents=True, evaluate=SUMMARY)] * 2, resourceDeleteConditions={"occurrences": 9}
    )
    listed, pages = [], Cluster.pages
    monkeypatch.setattr(
        Cluster, "pages", lambda *a, **k: listed.append((a[1].kind, k.get("metadata_only"))) or pages(*a, **k)
    )
    entries = by_name(world.run().report)
    assert (
        entries["noisy"].message == "[new note Normal 3 2026-02-01T00:00:00Z; old words Warning 7 2026-01-01T00:00:00Z]"
    )
    assert entries["quiet"].message == "[]"
    assert listed.count(("Event", False)) == 1


def test_events_that_cannot_be_read_fail_the_run(world):
    obj = world.config_map("a")
    account = world.account({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]})
    silent = function("return {matching = #events == 0}")
    world.cleaner(world.selector(includeEvents=True, evaluate=silent), serviceAccountRef=account)
    assert "cannot list Event" in str(world.run().error)
    assert world.exists(obj)


def test_events_come_from_a_dump_and_only_when_asked_for():
    node = manifest("Node", "worker", metadata={"uid": "1"})
    objects = [node, event("Rebooted", reference(node, uid="worker"), namespace="default")]
    assert said("events[1].reason .. events[1].count", objects, includeEvents=True) == "Rebooted1"
    assert said("#events", objects) == "0"
