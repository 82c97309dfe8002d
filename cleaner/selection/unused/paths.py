"""Reads values at dotted paths such as `spec.volumes.name`. A list gives each item, and a missing field nothing."""

from collections.abc import Iterator
from typing import Any


def each(value: Any, path: str) -> list[Any]:
    found = [value]
    for step in path.split("."):
        children = [item.get(step) for item in found if isinstance(item, dict)]
        found = [item for child in children for item in (child if isinstance(child, list) else [child])]
    return [item for item in found if item is not None]


def one(value: Any, path: str, default: Any = None) -> Any:
    return next(iter(each(value, path)), default)


def texts(value: Any) -> Iterator[str]:
    """Every string in it, at any depth, map keys too."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            pending += item.keys()
            pending += item.values()
        elif isinstance(item, list):
            pending += item
