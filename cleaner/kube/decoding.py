"""Parses the API server's JSON, so that an object that is nested too deeply affects only itself.

The server accepts 10,000 levels. orjson reads 1,024 and writes 254, and Python recurses about 1,000 calls deep. So what
lies below `MAX_NESTING` is flattened to a list of its strings as it arrives, and the object is marked (see
`api.objects.flattened`). No later reader needs a limit of its own.
"""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from io import BytesIO
from typing import Any

import orjson

from cleaner.api.objects import FLATTENED, MAX_NESTING, Obj, nested_deeper

_ORJSON_WRITES = 254
_Event = tuple[str, Any]
_STEP = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def decode(data: bytes, *, above: int = 0) -> Any:
    """Raises ValueError if it is not JSON. `above` is how many levels enclose each object: two in a list."""
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        pass
    else:
        if _fits(value, MAX_NESTING + above):
            return value
        del value
    value = _read_flattening(data, MAX_NESTING + above)
    objects = [value]
    for _ in range(above):
        objects = [child for parent in objects for child in _children(parent)]
    for obj in objects:
        _mark(obj)
    return value


def _fits(value: Any, levels: int) -> bool:
    """Lets orjson's own limit do the measuring, which is many times faster than a walk in Python."""
    for _ in range(_ORJSON_WRITES - levels):
        value = [value]
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        return False
    return True


def _read_flattening(data: bytes, levels: int) -> Any:
    import ijson  # It does not recurse, but is slower, and is rarely needed.

    builder = ijson.ObjectBuilder()
    try:
        for name, value in _flattening(ijson.basic_parse(BytesIO(data), buf_size=1 << 20), levels):
            inexact = isinstance(value, Decimal) or (name == "number" and not -(2**63) <= value < 2**64)
            builder.event(name, float(Decimal(value)) if inexact else value)
    except ijson.JSONError:
        raise ValueError("not JSON") from None  # The parser's words quote the text, which may be a Secret's.
    return builder.value


def _flattening(events: Iterable[_Event], levels: int) -> Iterator[_Event]:
    """The strings stay, since `unused` takes any of them for the name of an object."""
    depth = 0
    for name, value in events:
        step = _STEP.get(name, 0)
        level, depth = max(depth, depth + step), depth + step
        if level <= levels:
            yield name, value
        elif step and level == levels + 1:
            yield "start_array" if step > 0 else "end_array", None
        elif isinstance(value, str):
            yield "string", value


def _children(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _mark(obj: Any) -> None:
    if isinstance(obj, dict) and isinstance(metadata := obj.get("metadata"), dict):
        deep: dict[str, Obj] = {"metadata": {"metadata": metadata}, "body": obj | {"metadata": None}}
        if parts := [part for part, value in deep.items() if nested_deeper(value, MAX_NESTING)]:
            metadata[FLATTENED] = parts
