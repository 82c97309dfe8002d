"""Reads what another release stored. A value that this release does not know is dropped, and the rest is kept."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any, TypeVar

from pydantic import ValidationError

# Other years are treated as corrupt: a zero time would pass every duration, and adding to the largest would overflow.
_YEARS = range(1971, 9000)
T = TypeVar("T")
_Path = Sequence[str | int]


def known_part(validate: Callable[[Any], T], stored: Any, *, vital: Collection[str] = ()) -> T | None:
    """Validates `stored`, dropping the values that fail.

    Returns None if one of them is in a `vital` field, or if what remains is not valid.
    """
    while True:
        try:
            return validate(stored)
        except ValidationError as error:
            # A map that lacks a required field is dropped whole.
            paths = [found["loc"][:-1] if found["type"] == "missing" else found["loc"] for found in error.errors()]
        if any(not path or path[0] in vital for path in paths) or (rest := _without(stored, paths)) == stored:
            return None
        stored = rest


def plausible(time: datetime | None) -> datetime | None:
    return time if time and time.year in _YEARS else None


def _without(value: Any, paths: list[Any]) -> Any:
    """Returns a copy without the values at `paths`.

    If a path goes on with a key that the value lacks, as it does for a member of a union, the value itself is dropped.
    """
    children = dict(enumerate(value)) if isinstance(value, list) else dict(value)
    below: dict[str | int, list[_Path]] = {}
    for step, *rest in paths:
        below.setdefault(step, []).append(rest)
    for step in below.keys() & children.keys():
        if all(path and _has(children[step], path[0]) for path in below[step]):
            children[step] = _without(children[step], below[step])
        else:
            del children[step]
    return list(children.values()) if isinstance(value, list) else children


def _has(value: Any, step: str | int) -> bool:
    return step in value if isinstance(value, dict) else isinstance(value, list) and isinstance(step, int)
