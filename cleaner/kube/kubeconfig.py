"""Reads kubeconfig files by kubectl's rules.

The Python client lets the last file choose the context, while kubectl takes the first. That could be another cluster.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import yaml

from cleaner.api.errors import BadInput, did_you_mean
from cleaner.api.objects import Obj

MAX_BYTES = 16 << 20
_SECTIONS = ("cluster", "context", "user")
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True)
class Context:
    name: str
    namespace: str
    cluster: Obj
    user: Obj
    user_name: str = ""
    user_file: Path | None = None  # Where renewed tokens are written.


def read_context(files: str, name: str | None) -> Context:
    """`files` is as in KUBECONFIG. The first file to set something wins, and missing files are skipped."""
    # `Path.expanduser` raises for a user with no HOME and no passwd entry.
    expanded = (Path(os.path.expanduser(part)) for part in files.split(os.pathsep) if part)  # noqa: PTH111
    paths = [path for path in expanded if path.exists()]
    if not paths:
        raise BadInput("there is no such file")
    found: dict[str, dict[str, Obj]] = {section: {} for section in _SECTIONS}
    user_files: dict[str, Path] = {}
    for path in paths:
        try:
            config = _parse(path)
            name = name or config.get("current-context")
            for section in _SECTIONS:
                for item in config.get(f"{section}s") or ():
                    found[section].setdefault(item["name"], _anchored(item.get(section) or {}, path.absolute().parent))
            user_files = dict.fromkeys(found["user"], path.absolute()) | user_files
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None
        except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError, RecursionError):
            # A parser's message would quote the file, and with it a token.
            raise BadInput(f"{path} is not a valid kubeconfig") from None
    if not name:
        raise BadInput("it has no current-context")
    context = _named(found, "context", name)
    user_name = str(context.get("user") or "")
    user = _named(found, "user", user_name) if user_name else {}
    cluster = _named(found, "cluster", context.get("cluster"))
    return Context(name, context.get("namespace") or "default", cluster, user, user_name, user_files.get(user_name))


def _parse(path: Path) -> Obj:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BadInput(f"{path} is larger than {MAX_BYTES >> 20} MiB")
    return yaml.safe_load(data) or {}


def _named(found: dict[str, dict[str, Obj]], section: str, name: object) -> Obj:
    if str(name) not in found[section]:
        raise BadInput(f"it has no {section} named {name}{did_you_mean(str(name), map(str, found[section]))}")
    return found[section][str(name)]


def _anchored(fields: Obj, folder: Path) -> Obj:
    """Resolves paths relative to the kubeconfig that holds them, and drops blank fields."""
    fields = {key: value for key, value in fields.items() if value not in (None, "")}
    fields |= {key: str(folder / fields[key]) for key in _PATHS if key in fields}
    if os.sep in fields.get("exec", {}).get("command", ""):
        fields["exec"] = fields["exec"] | {"command": str(folder / fields["exec"]["command"])}
    return fields
