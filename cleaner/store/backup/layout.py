"""Names a backup's files. Names are escaped, so that every file is inside the Cleaner's folder."""

import re
from datetime import UTC, datetime
from hashlib import sha256
from urllib.parse import quote

from cleaner.api.objects import Ref
from cleaner.store.backup.copies import RunId

# No namespace or kind begins with an underscore.
RUNS = "_runs"
INDEX = re.compile(r"_index-(\d+)\.json")
_RUN = re.compile(r"(\d{8}T\d{6}Z)-([0-9a-f]{12})")
_STAMP = "%Y%m%dT%H%M%S"
_LONGEST = 255  # Bytes in a file's name.


def runs_folder(cleaner: str) -> str:
    return f"{_segment(cleaner)}/{RUNS}"


def run_folder(cleaner: str, run: RunId) -> str:
    return f"{runs_folder(cleaner)}/{run.time.astimezone(UTC):{_STAMP}}Z-{run.batch}"


def run_named(name: str) -> RunId | None:
    found = _RUN.fullmatch(name)
    try:
        return RunId(datetime.strptime(found[1], f"{_STAMP}%z"), found[2]) if found else None
    except ValueError:
        return None


def index_file(cleaner: str, run: RunId, number: int) -> str:
    return f"{run_folder(cleaner, run)}/_index-{number}.json"


def latest_file(cleaner: str, ref: Ref) -> str:
    """As k8s-cleaner names it: a cluster-scoped object has no folder for its namespace."""
    return _joined(_segment(cleaner), ref, ref.kind, _segment(ref.name, ".yaml"))


def run_file(cleaner: str, run: RunId, ref: Ref) -> str:
    """Returns a path that is unique to the object, even if kinds share a name or the disk ignores letter case."""
    kind = ".".join(filter(None, reversed(ref.group_kind)))
    return _joined(run_folder(cleaner, run), ref, kind, _segment(ref.name, ".yaml", ref.name != ref.name.lower()))


def _joined(folder: str, ref: Ref, kind: str, file: str) -> str:
    return "/".join([folder, *(_segment(part) for part in (ref.namespace, kind) if part), file])


def _segment(name: str, suffix: str = "", hashed: bool = False) -> str:
    text = re.sub(r"^[._]|~", lambda found: f"%{ord(found[0]):02X}", quote(name, safe=":@+=,", errors="replace"))
    if hashed or len(text + suffix) > _LONGEST:
        text = f"{text[:200]}~{sha256(name.encode(errors='replace')).hexdigest()[:16]}"
    return text + suffix
