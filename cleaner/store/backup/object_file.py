"""Turns an object into the bytes of its file, and back. Nothing is written that would be read differently."""

from contextlib import suppress

import orjson

from cleaner.api.documents import parse_documents, to_yaml
from cleaner.api.errors import BadInput, CleanerError
from cleaner.api.objects import Obj, ref_of
from cleaner.policy.backups import too_deep


class Unfit(CleanerError):
    """A backup cannot hold the object, however often that is tried."""


def written(obj: Obj) -> bytes:
    """Returns YAML, or else JSON, which every reader of YAML takes too and which has no ambiguous values."""
    if why := too_deep(obj):
        raise Unfit(f"{ref_of(obj)} {why}")
    # Drop the resourceVersion, so that `kubectl create -f` accepts the file.
    obj = obj | {"metadata": {key: value for key, value in obj["metadata"].items() if key != "resourceVersion"}}
    for write in (_as_yaml, _as_json):
        with suppress(ValueError, TypeError):
            data = write(obj)
            # Compared as JSON, since Python finds 1, 1.0 and True equal.
            if orjson.dumps(read(data)) == orjson.dumps(obj):
                return data
    raise Unfit(f"{ref_of(obj)} has a value that would be read back differently")


def read(data: bytes) -> Obj | None:
    """None if the file is damaged. The parser's words are dropped, since they could quote a Secret."""
    with suppress(BadInput, ValueError):
        (document,) = parse_documents(data.decode(), "", lines=False)
        if isinstance(document.value, dict):
            return document.value
    return None


def _as_yaml(obj: Obj) -> bytes:
    return to_yaml([obj]).encode()


def _as_json(obj: Obj) -> bytes:
    return orjson.dumps(obj, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
