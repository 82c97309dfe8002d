"""Puts what the release stored into a test's namespace. Only names and UIDs change, since the server gives new ones."""

import base64
import json
from pathlib import Path

from cleaner.api.times import parse_time

RELEASE = Path(__file__).with_name("c3aa9fc")
RECORDED_NAME = "r-c3aa9fc"


class Replay:
    def __init__(self, world):
        self.world, self.backups = world, world.folder / "backups"
        self._new = {RECORDED_NAME: world.name, '"/backups"': json.dumps(str(self.backups))}

    def install(self, role):
        """One Cleaner with its objects, Reports and backups. Gives its name."""
        world, name = self.world, f"{self.world.name}-{role}"
        self.objects = {
            obj["metadata"]["name"]: self._create(obj)
            for obj in self.recorded("objects")
            if obj["metadata"]["labels"]["role"] == role
        }
        [cleaner] = (obj for obj in self.recorded("cleaners") if obj["metadata"]["name"] == name)
        self.cleaner = world.patch(self._create(cleaner), {"status": cleaner["status"]}, "status")
        world.now = max(world.now, parse_time(cleaner["status"]["lastRunTime"]))
        reports = (obj for obj in self.recorded("reports") if obj["metadata"]["ownerReferences"][0]["name"] == name)
        self.reports = {obj["metadata"]["name"]: self._create(self._with_new_copies(obj)) for obj in reports}
        for file in filter(Path.is_file, (RELEASE / "backups").rglob("*")):
            copy = world.folder / self._renamed(str(file.relative_to(RELEASE)))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self._renamed(file.read_bytes().decode()).encode())
        return name

    def recorded(self, name):
        return json.loads(self._renamed((RELEASE / f"{name}.json").read_bytes().decode()))

    def _create(self, obj):
        servers_own = ("uid", "resourceVersion", "creationTimestamp", "generation")
        metadata = {key: value for key, value in obj["metadata"].items() if key not in servers_own}
        created = self.world.create(obj | {"metadata": metadata})
        self._new[obj["metadata"]["uid"]] = created["metadata"]["uid"]
        return created

    def _with_new_copies(self, report):
        for entry in report["spec"]["resourceInfo"]:
            if "fullResource" in entry:
                text = self._renamed(base64.b64decode(entry["fullResource"]).decode())
                entry["fullResource"] = base64.b64encode(text.encode()).decode()
        return report

    def _renamed(self, text):
        for old, new in self._new.items():
            text = text.replace(old, new)
        return text


def missing_from(new, old, path=""):
    """The paths at which `new` lacks something of `old`, or differs. Maps may have gained keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [found for key in old for found in missing_from(new.get(key, ...), old[key], f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [
            found for index in range(len(old)) for found in missing_from(new[index], old[index], f"{path}[{index}]")
        ]
    return [] if new == old else [path]
