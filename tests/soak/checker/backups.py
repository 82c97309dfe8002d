"""Finds the copies that were stored before an act, by the formats in docs/backups.md."""

import base64
from contextlib import suppress
from glob import glob
from pathlib import Path

import orjson
import yaml

from tests.soak.checker.markers import OURS
from tests.soak.checker.run import entries


def places(act):
    """For each backup that the Cleaner asks for, a function that gives the stored copies of an object."""
    ways = {"storeResourcePath": _in_folder, "rollback": _in_reports}
    return {name: way for name, way in ways.items() if name in act.run.spec}


def preserve(root, cleaner):
    """Links the newest copies elsewhere. A run writes a copy again if it goes with an owner that is backed up again."""
    for folder in sorted((root / cleaner / "_runs").glob("*"))[-2:]:
        for path in map(Path, glob(f"{folder}/**/*.yaml", recursive=True)):  # noqa: PTH207, a folder may go meanwhile
            with suppress(FileNotFoundError, FileExistsError):
                link = _preserved(folder) / f"{path.relative_to(folder)}.{path.stat().st_ino}"
                link.parent.mkdir(parents=True, exist_ok=True)
                link.hardlink_to(path)


def _preserved(folder):
    root, cleaner = folder.parents[2], folder.parents[1].name
    return root.with_name(f"{root.name}-preserved") / cleaner / folder.name


def _in_folder(act, life):
    stamp = act.run.reports[0].body["spec"]["runTime"].replace("-", "").replace(":", "")
    for folder in (Path(act.run.spec["storeResourcePath"]) / act.run.cleaner / "_runs").glob(f"{stamp}-*"):
        # A run replaces its index when it ends, so only a killed run shows that the index came first.
        indexes = [orjson.loads(path.read_bytes()) for path in folder.glob("_index-*.json")]
        if any(listed["resource"]["uid"] == life.uid for index in indexes for listed in index["objects"]):
            homes = (each / (life.namespace or "") for each in (folder, _preserved(folder)))
            for path in (path for home in homes for path in home.glob(f"*/{life.name}.yaml*")):
                if path.stat().st_mtime <= act.request.sent:
                    yield yaml.load(path.read_bytes(), yaml.CSafeLoader)


def _in_reports(act, life):
    for report in act.run.record.within(None, "reports"):
        for version in report.during(act.request.sent, act.request.sent):
            ours = version.obj["metadata"].get("labels", {}).get(f"{OURS}backup-of") == act.run.cleaner
            if ours and (copy := entries(version.obj).get(life.uid, {}).get("fullResource")):
                yield orjson.loads(base64.b64decode(copy))
