"""Base classes for the API's models. A field's docstring becomes its description in the CRD and the reference page."""

import ast
import inspect
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainSerializer
from pydantic.alias_generators import to_camel

from cleaner.api.times import format_time, parse_duration, parse_time


def _describe(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """Copies field docstrings into the schema. pydantic's own option does so at import, which slows every command."""
    ours = (base for base in reversed(model.__mro__) if issubclass(base, Model))
    bodies = (getattr(ast.parse(inspect.getsource(base)).body[0], "body", ()) for base in ours)
    for field, following in (pair for body in bodies for pair in pairwise(body)):
        match field, following:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                schema["properties"][model.model_fields[name].alias]["description"] = inspect.cleandoc(text)


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, serialize_by_alias=True, json_schema_extra=_describe, defer_build=True
    )

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Written(Model):
    """A model that users write. It is strict: no value is converted, and no field is ignored."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Recorded(Model):
    """A model that we store. It ignores unknown fields, so that it can be read whichever release wrote it."""

    model_config = ConfigDict(extra="ignore", validate_by_name=True)


def readable_by(parse: Callable[[str], object]) -> AfterValidator:
    """Validates a field with `parse`, and keeps the user's text unchanged."""

    def check(text: str) -> str:
        parse(text)
        return text

    return AfterValidator(check)


def _zoned(time: datetime) -> datetime:
    if time.tzinfo is None:
        raise ValueError("the time has no zone")
    try:
        time.astimezone(UTC)
    except OverflowError:
        raise ValueError("in UTC, the time is outside the years 1 to 9999; write a real one") from None
    return time


DurationText = Annotated[str, readable_by(parse_duration)]
TimeText = Annotated[str, readable_by(parse_time)]
Time = Annotated[datetime, AfterValidator(_zoned), PlainSerializer(format_time, when_used="json")]
