"""The values that make up a backup, wherever it is stored."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from cleaner.api.cleaner import Action
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj, Ref
from cleaner.api.text import plain
from cleaner.store.backup.changed_fields import Path, undone
from cleaner.store.backup.origin import Origin

FORMAT = 1


@dataclass(slots=True, kw_only=True)
class Copy:
    """One object as it was before a run acted."""

    __pydantic_config__ = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    resource: Ref
    # Due means that the run was about to act, and has not recorded that it did. An unknown state from a later release
    # is read as Due, which makes a restore check the live object.
    state: Annotated[
        Literal["Due", "Deleted", "Transformed"],
        BeforeValidator(lambda state: state if state in ("Deleted", "Transformed") else "Due"),
    ] = "Due"
    matched: bool = True
    # The UIDs of the matches whose deletion takes it.
    goes_with: list[str] = field(default_factory=list)
    # The fields that a Transform changes.
    changes: list[Path] | None = None
    # For a Secret whose copy is in a Report: the Secret beside it that holds its values.
    values_in: str | None = None
    obj: Annotated[Obj | None, Field(exclude=True)] = None

    @property
    def key(self) -> str:
        return self.resource.key

    def untouched(self, live: Obj | None) -> bool:
        """Whether the object is still as if the run had not acted on it."""
        if live is None or live["metadata"].get("uid") != self.resource.uid:
            return False
        if live["metadata"].get("deletionTimestamp"):
            return False
        return not self.changes or (self.obj is not None and undone(live, self.obj, self.changes) == live)


@dataclass(frozen=True)
class RunId:
    """Identifies a run's backup. A run that was killed early can have the same time as the next, but not its batch."""

    time: datetime
    batch: str


@dataclass(frozen=True)
class Contents:
    """What one run's backup in one place lists."""

    action: Action = "Delete"
    copies: list[Copy] = field(default_factory=list)
    origin: Origin | None = None  # None for a backup that is stored in the cluster itself.
    flaw: str | None = None  # Why it is not this Cleaner's backup, as the end of a sentence about it.


@dataclass(frozen=True)
class Stored:
    """One run's backup in one place. Nothing is read until it is asked for."""

    id: RunId
    index: Callable[[], Contents]
    # Reads an object that the index does not bring along.
    fetch: Callable[[Ref], Obj | None] = lambda ref: None


def check_format(version: object, where: str, latest: int = FORMAT) -> None:
    if str(version) not in (known := [str(number) for number in range(1, latest + 1)]):
        found, read = plain(str(version), 20), " and ".join(known)
        raise CleanerError(f"{where} has backup format {found}, and this release reads {read}; use a later release")


def stored_action(stored: object) -> Action:
    """A later release's action is read as Delete, whose restore creates what is gone and reverts nothing."""
    return "Transform" if stored == "Transform" else "Delete"


def latest_of(copies: Iterable[Copy]) -> list[Copy]:
    """Returns the last copy of each object. One that changed during the run was copied more than once.

    A dependent that in the end went with nothing is dropped.
    """
    return [copy for copy in {copy.key: copy for copy in copies}.values() if copy.matched or copy.goes_with]
