"""Finds the copies that were stored before an act, by the formats in docs/backups.md."""

import base64
from pathlib import Path

import orjson
import yaml

from tests.soak.checker.markers import OURS
from tests.soak.checker.run import entries


def places(act):
    """For each backup that the Cleaner asks for, a function that gives the stored copies of an object."""
    ways = {"storeResourcePath": _in_folder, "rollback": _in_reports}
    return {name: way for name, way in ways.items() if name in act.run.spec}


def _in_folder(act, life):
    stamp = act.run.reports[0].body["spec"]["runTime"].replace("-", "").replace(":", "")
    for folder in (Path(act.run.spec["storeResourcePath"]) / act.run.cleaner / "_runs").glob(f"{stamp}-*"):
        # A run replaces its index when it ends, so only a killed run shows that the index came first.
        indexes = [orjson.loads(path.read_bytes()) for path in folder.glob("_index-*.json")]
        if any(listed["resource"]["uid"] == life.uid for index in indexes for listed in index["objects"]):
            for path in (folder / (life.namespace or "")).glob(f"*/{life.name}.yaml"):
                if path.stat().st_mtime <= act.request.sent:
                    yield yaml.load(path.read_bytes(), yaml.CSafeLoader)


def _in_reports(act, life):
    for report in act.run.record.within(None, "reports"):
        for version in report.during(act.request.sent, act.request.sent):
            ours = version.obj["metadata"].get("labels", {}).get(f"{OURS}backup-of") == act.run.cleaner
            if ours and (copy := entries(version.obj).get(life.uid, {}).get("fullResource")):
                yield orjson.loads(base64.b64decode(copy))
