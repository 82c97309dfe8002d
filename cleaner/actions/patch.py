"""Applies a Transform's `patch`, a merge patch or a JSON Patch.

It is done locally so that a scan can show the result.
"""

from copy import deepcopy
from typing import Any

import orjson

from cleaner.api.documents import MIB, parse_documents
from cleaner.api.errors import BadInput
from cleaner.api.objects import Obj, is_secret
from cleaner.api.text import plain

MAX_BYTES = 3 * MIB  # The largest request that the API server takes.


def parse_patch(text: str) -> Obj | list[Obj]:
    import jsonpatch

    values = [document.value for document in parse_documents(text, "line", lines=False)]
    if len(values) != 1 or not values[0] or not isinstance(values[0], dict | list):
        raise BadInput('must be one merge patch, such as {"spec": {"replicas": 0}}, or one list of JSON Patch steps')
    patch: Obj | list[Obj] = values[0]
    if not _is_json(patch):
        raise BadInput("has a value that JSON cannot hold, such as .nan or a huge number; put it in quotes")
    if isinstance(patch, list):
        try:
            jsonpatch.JsonPatch(patch)
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError) as error:
            raise BadInput(f"is not a JSON Patch: {error}") from None
        needs = {"add": "value", "replace": "value", "test": "value", "move": "from", "copy": "from"}
        if step := next((step for step in patch if needs.get(step["op"], "path") not in step), None):
            raise BadInput(f"is not a JSON Patch: its {step['op']} step needs {needs[step['op']]}")
        if any(not isinstance(source := step.get("from", ""), str) or source[:1] not in "/" for step in patch):
            raise BadInput("is not a JSON Patch: from must be a path such as /spec/replicas")
    return patch


def _is_json(value: Any) -> bool:
    try:
        return bool(orjson.loads(orjson.dumps(value)) == value)
    except TypeError:
        return False


def patched(obj: Obj, patch: Obj | list[Obj]) -> tuple[Obj | None, str | None, str | None]:
    """Returns the patched object, a message and an error, in the same form as a Lua transform."""
    import jsonpatch

    if isinstance(patch, dict):
        return _merged(obj, patch), None, None
    result = deepcopy(obj)
    for step in patch:
        try:
            result = jsonpatch.apply_patch(result, [deepcopy(step)], in_place=True)
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError) as error:
            # The library's message quotes the object.
            cause = "" if is_secret(obj) else f": {plain(str(error), 200)}"
            return None, None, f"patch: the step {step['op']} {step['path']} does not fit this object{cause}"
        # Each copy can double the object.
        if step["op"] == "copy" and not (_is_json(result) and len(orjson.dumps(result)) <= MAX_BYTES):
            return None, None, f"patch: the result is larger than {MAX_BYTES // MIB} MiB, or nested too deeply"
    return result, None, None


def _merged(value: Any, patch: Any) -> Any:
    """RFC 7386, except that removing from a map that is not there does not create it."""
    if not isinstance(patch, dict):
        return patch
    result = dict(value) if isinstance(value, dict) else {}
    for key, change in patch.items():
        merged = _merged(result.get(key), change)
        if change is None or (change and merged == {} and key not in result):
            result.pop(key, None)
        else:
            result[key] = merged
    return result
