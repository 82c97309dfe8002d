"""Parses a manifest into a Cleaner, or reports every problem in it, each with the field and the fix."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cleaner.api import namespaced_cleaner
from cleaner.api.cleaner import Cleaner, CleanerSpec
from cleaner.api.errors import FieldPath, InvalidCleaner, Problem, did_you_mean, dotted
from cleaner.api.names import LAST_APPLIED
from cleaner.api.namespaced_cleaner import NamespacedCleaner
from cleaner.api.objects import Obj
from cleaner.api.resource_selector import check_namespace
from cleaner.api.status import CleanerStatus
from cleaner.api.tolerance import known_part, plausible

C = TypeVar("C", bound=Cleaner)
BLANK = "is blank; give it a value or remove it"
# These empty values mean the core group, or a feature with its defaults. None makes a Cleaner delete more.
_MAY_BE_BLANK: dict[str | int, object] = {"group": "", "rollback": {}, "logSource": {}}
_OBJECT_META = frozenset(
    {"name", "generateName", "namespace", "selfLink", "uid", "resourceVersion", "generation", "creationTimestamp"}
    | {"deletionTimestamp", "deletionGracePeriodSeconds", "labels", "annotations", "ownerReferences", "finalizers"}
    | {"managedFields"}
)
_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list",
    "model_type": "a map of fields",
    "dict_type": "a map",
}


def parse_cleaner(manifest: Obj) -> Cleaner:
    """A NamespacedCleaner comes back confined to its namespace."""
    if manifest.get("kind") != namespaced_cleaner.KIND:
        return _parse(manifest, Cleaner)
    namespace, problems = namespaced_cleaner.namespace_in(manifest), list(namespaced_cleaner.ways_out(manifest))
    try:
        check_namespace(namespace)
    except ValueError as error:
        raise InvalidCleaner([Problem(("metadata", "namespace"), str(error))]) from None
    if "spec" in manifest:
        manifest = manifest | {"spec": namespaced_cleaner.with_secret_namespaces(manifest["spec"], namespace)}
    try:
        cleaner = _parse(manifest, NamespacedCleaner)
    except InvalidCleaner as error:
        known = {problem.path for problem in problems}
        raise InvalidCleaner([*problems, *(one for one in error.problems if not _within(one.path, known))]) from None
    if problems:
        raise InvalidCleaner(problems)
    return namespaced_cleaner.confined(cleaner, namespace)


def _parse(manifest: Obj, model: type[C]) -> C:
    problems = [Problem(path, _blank_message(path)) for path in _blanks(manifest.get("spec", "absent"), ("spec",))]
    blank = {problem.path for problem in problems}
    problems += [problem for problem in _dropped_blanks(manifest) if not _within(problem.path, blank)]
    written = {key: value for key, value in manifest.items() if key != "status"}
    if isinstance(metadata := manifest.get("metadata"), dict):
        problems += _strays(metadata)
        written["metadata"] = {key: value for key, value in metadata.items() if value is not None}
    try:
        cleaner = model.model_validate(written | {"status": parse_status(manifest)})
    except ValidationError as error:
        problems += [field_problem(one, model) for one in error.errors() if not _within(one["loc"], blank)]
        raise InvalidCleaner(problems) from None
    if problems:
        raise InvalidCleaner(problems)
    return cleaner


def parse_status(manifest: Obj) -> CleanerStatus:
    """The status of any Cleaner, valid or not, without the values that this release cannot read."""
    status = known_part(CleanerStatus.model_validate, manifest.get("status") or {}) or CleanerStatus()
    status.last_run_time = plausible(status.last_run_time)
    status.last_schedule_time = plausible(status.last_schedule_time)
    status.next_schedule_time = plausible(status.next_schedule_time)
    return status


def _within(path: FieldPath, parents: set[FieldPath]) -> bool:
    return any(path[: len(parent)] == parent for parent in parents)


def _blank_message(path: FieldPath) -> str:
    return "is empty; add a selector with a kind" if path[-1] == "resourceSelectors" else BLANK


def _blanks(value: Any, path: FieldPath) -> Iterator[FieldPath]:
    if value is None or value in ([], {}) or (isinstance(value, str) and not value.strip()):
        if value != _MAY_BE_BLANK.get(path[-1], "never"):
            yield path
    elif isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _blanks(child, (*path, step))


def applied_blanks(manifest: Obj) -> list[str]:
    """Returns the fields that were blank in the applied file, and that the server dropped, for status.blankFields."""
    return [dotted(problem.path) for problem in _dropped_blanks(manifest)]


def _dropped_blanks(manifest: Obj) -> Iterator[Problem]:
    """Finds nulls that client-side apply dropped. They show only in kubectl's last-applied annotation.

    Exporting such a Cleaner and applying that replaces the annotation. The export's status then names the fields.
    """
    try:
        applied = json.loads(manifest["metadata"]["annotations"][LAST_APPLIED])
        nulls = [path for path in _blanks(applied["spec"], ("spec",)) if _at(applied, path) is None]
    except (KeyError, TypeError, ValueError, RecursionError):
        return
    found = dict.fromkeys(nulls, "is blank in the applied file; give it a value or remove it, and apply again")
    for field in parse_status(applied).blank_fields:
        path = tuple(int(step) if step.isdecimal() else step for step in re.findall(r"[^][.]{1,100}", field))
        found.setdefault(path, "was blank when this Cleaner was exported; give it a value, or apply it without status")
    for path, message in found.items():
        stored = _at(manifest, path)
        if stored is None or (path == ("spec", "action") and stored == "Delete"):
            yield Problem(path, message)


def _strays(metadata: Obj) -> Iterator[Problem]:
    """Finds unknown keys in metadata. The server drops them, so a condition misplaced there would have no effect."""
    ours = {field.alias for field in CleanerSpec.model_fields.values()}
    # A stored Cleaner may have a field from a newer server.
    strays = {key: "" for key in metadata if key in ours or not metadata.get("uid")}
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        applied = json.loads(metadata["annotations"][LAST_APPLIED])["metadata"]
        strays |= {key: " in the applied file" for key in applied if key not in metadata}
    for key, where in strays.items():
        if key not in _OBJECT_META:
            yield Problem(("metadata", key), f"unknown field{where}{_hint_for_field(('metadata', key), Cleaner)}")


def _at(value: Any, path: FieldPath) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def field_problem(details: ErrorDetails, model: type[BaseModel]) -> Problem:
    """Words one of the errors that pydantic found while validating `model`."""
    path, value, kind = details["loc"], details["input"], details["type"]
    if kind == "extra_forbidden":
        return Problem(path, f"unknown field{_hint_for_field(path, model)}")
    if kind == "missing":
        return Problem(path, "is required; add it")
    if kind == "too_short" and not value:
        return Problem(path, "is empty; add an entry")
    if kind == "literal_error":
        return Problem(path, f"must be {details['ctx']['expected']}, not {value!r}")
    if kind == "string_type" and path[-1] in ("duration", "objectAge", "notifiedFor", "backupRetention"):
        return Problem(path, f"{value!r} is not a duration; give it a unit (s, m, h, d, w), as in 7d")
    if kind in _EXPECTED:
        shown = "a list" if isinstance(value, list) else "a map" if isinstance(value, dict) else repr(value)
        quotes = "; put it in quotes" if kind == "string_type" and not isinstance(value, list | dict) else ""
        return Problem(path, f"must be {_EXPECTED[kind]}, not {shown}{quotes}")
    return Problem(path, details["msg"].removeprefix("Value error, ").replace("Input should be", "must be"))


def _hint_for_field(path: FieldPath, model: type[BaseModel]) -> str:
    known = list(_field_paths(model, ()))
    parent, name = tuple(step for step in path[:-1] if isinstance(step, str)), str(path[-1])
    siblings = [str(field[-1]) for field in known if field[:-1] == parent]
    homes = [field[:-1] for field in known if field[-1] == name and field[0] == "spec" and field[:-1]]
    if homes:
        return f"; it belongs under {dotted(min(homes, key=len))}"
    return did_you_mean(name, siblings) or f"; the fields here are {', '.join(siblings)}"


def _field_paths(annotation: Any, path: FieldPath) -> Iterator[FieldPath]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield (*path, field.alias or name)
            yield from _field_paths(field.annotation, (*path, field.alias or name))
    for argument in get_args(annotation):
        yield from _field_paths(argument, path)
