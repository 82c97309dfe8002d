"""Compares what `cleaner history` shows at the end with the acts in the audit log."""

from collections import Counter


def outline(act):
    """What is kept of an act until the end. Deleting what is already terminating changes nothing."""
    repeated = act.result is None and "deletionTimestamp" in act.obj["metadata"]
    action = None if repeated else "Delete" if act.removes else "Transform"
    return {
        "run": act.run.id,
        "cleaner": act.run.cleaner,
        "uid": act.life.uid,
        "action": action,
        "object": str(act.life),
    }


def mismatches(acts, items):
    """Yields breaches. A record that is marked uncertain may be of someone else's act."""
    done = Counter((act["uid"], act["action"]) for act in acts)
    recorded = Counter((item["resource"]["uid"], item["action"]) for item in items)
    certain = Counter((item["resource"]["uid"], item["action"]) for item in items if not item.get("uncertain"))
    along = Counter((ref["uid"], "Delete") for item in items for ref in item["goesWith"])
    for key, act in {(act["uid"], act["action"]): act for act in acts if act["action"]}.items():
        found = recorded[key] + along[key]
        if found < done[key]:
            yield _breach(act, "NotRecorded", f"it had {done[key]} of {key[1]}, and the history shows {found}")
        elif certain[key] > done[key] or (key[1] == "Delete" and found > 1):
            yield _breach(act, "RecordedTwice", f"it had {done[key]} of {key[1]}, and the history shows {found}")


def _breach(act, code, text):
    return {key: act[key] for key in ("run", "cleaner", "object")} | {"code": code, "text": text, "lines": []}
