"""Records which fields a Transform changes, so that a restore undoes those and leaves later edits alone."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from cleaner.api.objects import Obj, is_secret

Path = list[str]
_ABSENT = object()


def changed_paths(before: Obj, after: Obj) -> list[Path]:
    """A list counts as one field."""
    paths = [path for path in _differences(before, after, []) if path[0] != "status"]
    # The server files stringData under data.
    return [["data", *path[1:]] if path[0] == "stringData" and is_secret(before) else path for path in paths]


def undone(live: Obj, before: Obj, paths: Iterable[Path]) -> Obj:
    """`live`, with each of these fields as it is in `before`."""
    result = deepcopy(live)
    for path in filter(None, paths):
        _take_over(result, before, path)
    return result


def _differences(before: Obj, after: Obj, path: Path) -> Iterator[Path]:
    for key in {**before, **after}:
        old, new = before.get(key, _ABSENT), after.get(key, _ABSENT)
        if old == new:
            continue
        maps: list[Any] = [{} if side is _ABSENT else side for side in (old, new)]
        if all(isinstance(side, dict) for side in maps) and any(maps):
            yield from _differences(maps[0], maps[1], [*path, key])
        else:
            yield [*path, key]


def _take_over(target: Obj, source: Any, path: Path) -> None:
    key, *rest = path
    value = source.get(key, _ABSENT) if isinstance(source, dict) else _ABSENT
    if rest and isinstance(target.get(key), dict):
        _take_over(target[key], value, rest)
        if value is _ABSENT and not target[key]:
            del target[key]
    elif value is _ABSENT:
        target.pop(key, None)
    else:
        target[key] = deepcopy(value)
