"""Hides a Secret's values wherever a tool or a Transform has copied them within the Secret, as into an annotation."""

from collections.abc import Iterator
from typing import Any

from cleaner import redaction
from cleaner.api.objects import REDACTED, VALUE_FIELDS, Obj, is_secret, redacted

SHORTEST = redaction.SHORTEST
# A Transform cannot change these, so it cannot put a value there.
_IDENTITY = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp")


def redacted_pair(before: Obj, after: Obj) -> tuple[Obj, Obj]:
    """Returns an object before and after a Transform. For a Secret, the values of both are hidden in both."""
    if not is_secret(before):
        return before, after
    held = (leaf for obj in (before, after) for field in VALUE_FIELDS for leaf in _leaves(obj.get(field)))
    redactor = redaction.Redactor(redaction.with_decoded(held))
    copies = [f'"{field}":' for field in VALUE_FIELDS]  # A tool's copy of the Secret may hold earlier values.
    old_keys = {*_keys(before), *VALUE_FIELDS, "labels", "annotations"}

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {key if key in old_keys else clean(key): clean(child) for key, child in value.items()}
        if isinstance(value, list):
            return list(map(clean, value))
        tells = isinstance(value, str) and (redactor.finds(value) or any(sign in value for sign in copies))
        return REDACTED if tells else value

    def shown(obj: Obj) -> Obj:
        result: Obj = clean(redacted(obj))
        result["metadata"] |= {key: before["metadata"][key] for key in _IDENTITY if key in before["metadata"]}
        return result | {key: obj[key] for key in ("apiVersion", "kind", "type") if obj.get(key, ()) == before.get(key)}

    return shown(before), shown(after)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _leaves(child)
    elif value is not None:
        yield str(value)


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        yield from value if isinstance(value, dict) else ()
        for child in value.values() if isinstance(value, dict) else value:
            yield from _keys(child)
