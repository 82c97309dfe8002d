"""The result of a test, as `-o json` prints it. Programs read the codes, since the messages can be reworded."""

from typing import Literal

from pydantic import Field

from cleaner.api.model import Recorded, Time
from cleaner.api.objects import Ref

Code = Literal[
    "Goes",
    "Stays",
    "WrongTime",
    "WrongOwner",
    "Transformed",
    "NotTransformed",
    "NoCreationTimestamp",
    "RuleFailed",
    "Uncertain",
    "NotPlayed",
]


class Course(Recorded):
    """What happens to an object, or is expected to. With no field set, it is left alone."""

    goes_at: Time | None = None
    goes_with: Ref | None = None
    transformed_at: list[Time] | None = None


class Failure(Recorded):
    code: Code
    location: str  # The file and line of the expectation, or of the manifest if the object is not listed.
    message: str
    resource: Ref | None = None
    expected: Course | None = None  # None if the object is not listed.
    actual: Course | None = None  # None if it is not known.


class Result(Recorded):
    file: str
    name: str | None = None
    result: Literal["Passed", "Failed", "Invalid"]
    expectations: int = 0
    failures: list[Failure] = Field(default=[])
    errors: list[str] = Field(default=[])  # Why it is invalid.
    warnings: list[str] = Field(default=[])
