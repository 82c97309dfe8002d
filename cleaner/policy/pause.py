"""Reads the pause and freeze annotations of one of the operator's Namespaces. They apply to every Cleaner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from cleaner.api.names import FREEZE, PAUSED
from cleaner.api.objects import Obj
from cleaner.api.windows import Period, parse_freeze

PauseCause = Literal["Paused", "Freeze", "UnreadableFreeze"]


def annotations_of(namespace: Obj | None) -> Mapping[str, str]:
    return (namespace["metadata"].get("annotations") if namespace else None) or {}


@dataclass(frozen=True)
class Pause:
    namespace: str
    paused: bool
    freezes: Sequence[Period] = ()
    unreadable: str | None = None  # What is wrong with the freeze annotation.

    @classmethod
    def read(cls, namespace: str, annotations: Mapping[str, str]) -> Self:
        paused = annotations.get(PAUSED, "false").strip().lower() != "false"
        try:
            return cls(namespace, paused, parse_freeze(annotations[FREEZE]) if FREEZE in annotations else ())
        except ValueError as error:
            return cls(namespace, paused, unreadable=str(error))

    @property
    def indefinite(self) -> str | None:
        """Why nothing is acted on until someone changes the Namespace."""
        if self.paused:
            return f"cleaning is paused; remove the annotation {PAUSED} from Namespace {self.namespace}"
        if self.unreadable:
            where = f"the annotation {FREEZE} on Namespace {self.namespace}"
            return f"cleaning is paused, since {where} cannot be read: {self.unreadable}"
        return None

    def causes(self, at: datetime) -> dict[PauseCause, bool]:
        frozen = any(start <= at < end for start, end in self.freezes)
        return {"Paused": self.paused, "Freeze": frozen, "UnreadableFreeze": self.unreadable is not None}
