"""Checks what must hold after any fault, from the proxy's log and the cluster. Every test here ends with it."""

import base64
import json
import re
from collections import Counter

from cleaner.api.names import PART_SUFFIX
from cleaner.api.report import summarise
from cleaner.policy.reasons import CODES
from cleaner.sandbox.processes import wait_for
from cleaner.store.backup.report_parts import BACKUP_LABEL

_OURS = re.compile(r"/apis/apps\.projectsveltos\.io/")


def target_of(exchange):
    """The UID and resourceVersion that guard a delete or an update of a user's object, or None for other requests."""
    if _OURS.match(exchange.target) or "/leases" in exchange.target or "dryRun" in exchange.target:
        return None
    if exchange.method == "PUT":
        guard = exchange.json["metadata"]
    elif exchange.method == "DELETE" or "/eviction" in exchange.target:
        guard = exchange.json.get("deleteOptions", exchange.json).get("preconditions", {})
    else:
        return None
    return guard.get("uid"), guard.get("resourceVersion")


def _acts(log):
    """Each delete and update with its target. Giving a replacement's fields back to their managers is no act."""

    def bare(obj):
        return obj | {"metadata": obj["metadata"] | {"managedFields": None}}

    creates = (e for e in log if e.method == "POST" and e.succeeded and not _OURS.match(e.target))
    created = [bare(obj) for e in creates if "metadata" in (obj := json.loads(e.real.body))]
    for exchange in log:
        if (target := target_of(exchange)) and not (exchange.method == "PUT" and bare(exchange.json) in created):
            yield exchange, target


def only_judged_objects_are_touched(log):
    listed = {}
    for exchange in log:
        if exchange.method == "GET" and exchange.succeeded and "limit=" in exchange.target:
            for item in json.loads(exchange.real.body)["items"] or ():
                listed.setdefault((item["metadata"].get("uid"), item["metadata"].get("resourceVersion")), exchange)
    for exchange, target in _acts(log):
        assert all(target), f"{exchange} has no preconditions"
        assert target in listed and listed[target].answered < exchange.arrived, f"{exchange} was not judged"


def every_act_is_recorded_first(log):
    stored, heads = _report_writes(log)
    for exchange, target in _acts(log):
        latest = {head.json["metadata"]["name"]: head for head in heads if head.answered < exchange.arrived}
        due = {
            entry["resource"]["uid"]
            for head in latest.values()
            for entry in _entries(head, stored)
            if (entry["state"], entry["code"]) == ("Eligible", "Due")
        }
        assert target[0] in due, f"{exchange} came before its record"


def every_stored_report_is_one_whole_run(log):
    stored, heads = _report_writes(log)
    last_time = {}
    for head in heads:
        name, spec, entries = head.json["metadata"]["name"], head.json["spec"], _entries(head, stored)
        assert len({entry["resource"]["uid"] for entry in entries}) == len(entries) == spec["summary"]["matched"]
        assert all(CODES[entry["code"]][0] == entry["state"] for entry in entries)
        assert all(spec["summary"][state.lower()] == n for state, n in Counter(e["state"] for e in entries).items())
        assert spec["runTime"] >= last_time.get(name, ""), "an earlier run wrote over a later one"
        last_time[name] = spec["runTime"]


def is_backed_up_in_folder(exchange, folder):
    """Asked as the request arrives."""
    if target := target_of(exchange):
        for pattern in ("*.yaml", "_index-*.json"):
            files = folder.glob(f"*/_runs/**/{pattern}")
            assert any(target[0] in file.read_text() for file in files), f"{exchange} came before its backup"


def every_act_is_backed_up_in_reports_first(log):
    stored, _ = _report_writes(log)
    copies = [
        (json.loads(base64.b64decode(entry["fullResource"]))["metadata"], write.answered)
        for write in stored.values()
        if BACKUP_LABEL in write.json["metadata"]["labels"]
        for entry in write.json["spec"]["resourceInfo"]
        if "fullResource" in entry
    ]
    for exchange, target in _acts(log):
        earlier = {(copy["uid"], copy["resourceVersion"]) for copy, tick in copies if tick < exchange.arrived}
        assert target in earlier, f"{exchange} came before the backup of that version"


def nothing_wanted_is_gone(world, wanted):
    for obj in wanted:
        assert world.exists(obj), f"{obj['kind']} {obj['metadata']['name']} was wrongly deleted"


def report_tells_the_truth(world, report, log):
    """Applies only to a run that could store its final Report."""
    done = {target[0] for exchange in log if exchange.succeeded and (target := target_of(exchange))}
    assert report.spec.summary == summarise(report.entries)
    for entry in report.entries:
        ref = entry.resource
        metadata = {"name": ref.name, "namespace": ref.namespace, "uid": ref.uid}
        if entry.code == "WithOwner":
            obj = {"apiVersion": ref.api_version, "kind": ref.kind, "metadata": metadata}
            wait_for(lambda obj=obj: not world.exists(obj), f"{ref} to go with its owner")
        elif entry.state == "Deleted":
            assert not world.exists({"apiVersion": ref.api_version, "kind": ref.kind, "metadata": metadata}), entry
        elif entry.state == "Transformed":
            assert ref.uid in done, entry
        elif report.spec.action == "Delete" and entry.code != "AnswerLost":
            assert ref.uid not in done, entry


def _report_writes(log):
    writes = [e for e in log if e.method in ("POST", "PUT") and "/reports" in e.target and e.succeeded]
    heads = [write for write in writes if not re.search(PART_SUFFIX, write.json["metadata"]["name"])]
    return {write.json["metadata"]["name"]: write for write in writes}, sorted(heads, key=_version)


def _version(write):
    return int(json.loads(write.real.body)["metadata"]["resourceVersion"])


def _entries(head, stored):
    entries = list(head.json["spec"]["resourceInfo"])
    for name in head.json["spec"].get("parts", ()):
        assert name in stored and stored[name].answered < head.arrived, f"the head names {name} before it is stored"
        entries += stored[name].json["spec"]["resourceInfo"]
    return entries
