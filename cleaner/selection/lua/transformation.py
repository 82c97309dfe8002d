"""Runs a `transform` script, then restores what Lua cannot represent: nulls, empty lists and large integers."""

from collections.abc import Callable, Iterator
from typing import Any

from cleaner.api.objects import Obj
from cleaner.selection.lua.script import CallResult, Script
from cleaner.selection.rule import Reading

EXACT_INTEGERS = 2**53  # Beyond this, Lua's numbers skip some.
Transformed = tuple[Obj | None, str | None, str | None]  # The resource, the message and the error.


def transform(
    script: str, objects: list[Obj], reading: Reading, arrived: Callable[[int, Transformed], None] | None = None
) -> list[Transformed]:
    """`arrived` gets each object's index and its result, as Lua wrote it, before the next is read."""

    def tell(index: int, outcome: CallResult) -> None:
        resource, message = outcome.value or (None, None)
        if arrived:
            arrived(index, (resource, message, outcome.error))

    outcomes = Script("transform", script, reading).each([{"obj": obj} for obj in objects], tell)
    return [
        (None, None, error) if error else (_restored(value[0], obj, dict(_large_integers(obj))), value[1], None)
        for obj, (value, error) in zip(objects, outcomes, strict=True)
    ]


def _restored(new: Any, old: Any, large: dict[float, int]) -> Any:
    """`old` is the value that was at this position. None in `new` stands for an empty table that the script made."""
    if new is None:
        return [] if isinstance(old, list) else {}
    if isinstance(new, dict):
        old = old if isinstance(old, dict) else {}
        kept = {key: None for key, value in old.items() if value is None or key in new}
        return kept | {key: _restored(value, old.get(key), large) for key, value in new.items()}
    if isinstance(new, list):
        return _restored_list(new, old if isinstance(old, list) else [], large)
    if _is_number(new):
        return old if _is_number(old) and float(old) == float(new) else large.get(float(new), new)
    return new


def _restored_list(new: list[Any], old: list[Any], large: dict[float, int]) -> list[Any]:
    seen = [item for item in old if item is not None]
    by_name = {name: item for item in seen if (name := _name(item))}
    by_name = by_name if len(by_name) == len(seen) else {}
    in_place = len(new) == len(seen)
    items = [
        _restored(item, by_name.get(_name(item) or "", seen[index] if in_place else None), large)
        for index, item in enumerate(new)
    ]
    if not in_place:
        return items
    remaining = iter(items)
    return [None if item is None else next(remaining) for item in old]


def _name(item: Any) -> str | None:
    return item["name"] if isinstance(item, dict) and isinstance(item.get("name"), str) else None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _large_integers(value: Any) -> Iterator[tuple[float, int]]:
    """Maps each large integer's float to its exact value, so that it survives if the script moves it."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _large_integers(item)
    elif isinstance(value, int) and abs(value) >= EXACT_INTEGERS:
        yield float(value), value
