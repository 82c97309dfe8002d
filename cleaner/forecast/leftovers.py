"""Finds the fields of a stored Cleaner that an apply may leave in place, although the file does not have them."""

from collections.abc import Iterator

from cleaner.api.cleaner import Cleaner
from cleaner.api.objects import Obj


def leftovers(stored: Obj, cleaner: Cleaner) -> list[str]:
    """`kubectl apply` removes only what it has applied, so these are the fields that someone else has set."""
    owned = [(one.get("fieldsV1") or {}).get("f:spec") or {} for one in stored["metadata"].get("managedFields") or ()]
    others = [fields for fields in owned if "f:schedule" not in fields or "f:resourcePolicySet" not in fields]
    written = cleaner.spec.model_dump(by_alias=True, exclude_unset=True)
    return sorted({path for fields in others for path in _missing(fields, written, "spec")})


def _missing(fields: Obj, written: object, path: str) -> Iterator[str]:
    for key, below in fields.items():
        if key.startswith("f:") and isinstance(written, dict):
            name = key.removeprefix("f:")
            yield from _missing(below, written[name], f"{path}.{name}") if name in written else [f"{path}.{name}"]
