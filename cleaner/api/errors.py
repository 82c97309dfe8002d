"""The two kinds of error. Commands exit with status 2 for BadInput, and with 1 for any other CleanerError."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

FieldPath = tuple[str | int, ...]


class CleanerError(Exception):
    """The work failed. The message is for a person, and holds no Secret's value."""

    transient = False  # Whether the same work may succeed a moment later.


class BadInput(CleanerError):
    """The user's input is wrong, and the message says how to fix it."""


@dataclass(frozen=True, slots=True)
class Problem:
    """An error or a warning about one field of a Cleaner."""

    path: FieldPath
    message: str

    def __str__(self) -> str:
        return f"{dotted(self.path)}: {self.message}" if self.path else self.message


class InvalidCleaner(BadInput):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("; ".join(map(str, self.problems)))


def dotted(path: FieldPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to append to a message, or nothing when no known word is near."""
    by_lower = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), by_lower, n=1, cutoff=0.7)
    return f"; did you mean {by_lower[near[0]]}?" if near else ""
