"""The CleanerTest file. The schema for editors and the validation errors both come from this model."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, WithJsonSchema, field_validator, model_validator

from cleaner.api.catalog import split_target
from cleaner.api.errors import BadInput, Problem
from cleaner.api.model import TimeText, Written, readable_by
from cleaner.api.objects import Obj
from cleaner.api.parsing import BLANK, field_problem
from cleaner.api.resource_selector import NamespaceName
from cleaner.api.times import parse_time


def _check_target(text: str) -> None:
    try:
        split_target(text)
    except BadInput as error:
        raise ValueError(str(error)) from None


def _check_now(text: str) -> None:
    # Adding a duration or stepping through a schedule must not leave the range of datetime.
    if not 1970 <= (year := parse_time(text).year) <= 7000:
        raise ValueError(f"the year {year} is out of range; give one from 1970 to 7000")


def _check_path(text: str) -> None:
    if not text.strip():
        raise ValueError(BLANK)


def _path_or_manifest(value: object) -> object:
    if isinstance(value, str):
        _check_path(value)
    elif not isinstance(value, dict):
        raise ValueError("must be the path of a file or a folder, or a manifest")
    return value


_TEXT = {"type": "string"}
Target = Annotated[str, readable_by(_check_target)]
Times = Annotated[
    list[TimeText],
    Field(min_length=1),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    WithJsonSchema({"anyOf": [_TEXT, {"type": "array", "items": _TEXT, "minItems": 1}]}),
]
PathOrManifest = Annotated[
    Any,
    BeforeValidator(_path_or_manifest),
    WithJsonSchema({"anyOf": [_TEXT, {"type": "object", "required": ["apiVersion", "kind", "metadata"]}]}),
]


class Expectation(Written):
    """What must happen to one object."""

    object: Target
    """KIND/NAME, with the kind spelt in any way that kubectl takes."""
    namespace: NamespaceName | None = None
    """The object's namespace. Default: the test's."""
    goes_at: TimeText | None = None
    """The time of the run that deletes it."""
    goes_with: Target | None = None
    """With goesAt: the KIND/NAME that the Cleaner deletes, and that takes this object with it."""
    transformed_at: Times | None = None
    """The time of the run that first transforms it. If several Cleaners do, a list with each one's first run."""
    stays: Annotated[bool, WithJsonSchema({"const": True})] | None = None
    """It is not deleted before the test ends."""

    @field_validator("stays")
    @classmethod
    def _is_true(cls, stays: bool | None) -> bool | None:
        if stays is False:
            raise ValueError("can only be true; for an object that goes, replace it with goesAt and the run's time")
        return stays

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.goes_at and self.stays:
            raise ValueError("has both goesAt and stays; keep one")
        if self.goes_with and not self.goes_at:
            raise ValueError("goesWith needs goesAt; add the run's time")
        if not (self.goes_at or self.stays or self.transformed_at):
            raise ValueError("expects nothing; add goesAt, transformedAt or stays: true")
        return self

    @property
    def deletion(self) -> datetime | None:
        return parse_time(self.goes_at) if self.goes_at else None

    @property
    def transforms(self) -> list[datetime]:
        return sorted(set(map(parse_time, self.transformed_at or ())))


class Metadata(Written):
    name: str
    """Tells apart the tests in one file."""


class CleanerTest(Written):
    """Says what some Cleaners must do to some objects. `cleaner test` checks it, with no cluster."""

    api_version: Literal["apps.projectsveltos.io/v1alpha1"]
    kind: Literal["CleanerTest"]
    metadata: Metadata | None = None
    cleaners: list[Annotated[str, readable_by(_check_path)]] = Field(min_length=1)
    """Files or folders with the Cleaners, relative to this file."""
    objects: list[PathOrManifest] = Field(min_length=1)
    """What the cluster holds: files or folders of manifests, relative to this file, or the manifests themselves."""
    namespace: NamespaceName = "default"
    """The namespace of the manifests and expectations that have none."""
    now: Annotated[str, readable_by(_check_now)]
    """When the Cleaners are applied. Each starts with no history, in its first run after this time."""
    days: int = Field(default=14, ge=1, le=3660)
    """How many days are played."""
    play_scans: bool = False
    """Play each Scan as the action that it shows: Transform if it has transform or patch, else Delete."""
    expect: list[Expectation]
    """What must happen. An object that is not listed must be neither deleted nor transformed."""


def parse_test(value: Obj) -> CleanerTest | list[Problem]:
    """Returns the test, or every problem in it."""
    # A null would pass for an absent field, and so drop a check unnoticed.
    entries = value["expect"] if isinstance(value.get("expect"), list) else []
    blanks = [Problem((key,), BLANK) for key in value if value[key] is None]
    for index, entry in enumerate(entries):
        if isinstance(entry, dict):
            blanks += (Problem(("expect", index, key), BLANK) for key in entry if entry[key] is None)
    try:
        test = CleanerTest.model_validate(value)
    except ValidationError as error:
        return blanks or [field_problem(details, CleanerTest) for details in error.errors()]
    return blanks or test
