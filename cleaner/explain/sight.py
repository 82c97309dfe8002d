"""The guards, for a caller who may see less than the operator.

In a run, what cannot be read keeps the object. Here that would be false comfort, so it becomes a note.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime

from cleaner.api.cleaner import Cleaner
from cleaner.api.text import counted
from cleaner.kube.source import Source
from cleaner.policy.cascade import Survey
from cleaner.policy.keeping import Keeping
from cleaner.run.guards import Guards
from cleaner.run.survey import Surveyor


class CallersGuards(Guards):
    def __init__(
        self, cleaner: Cleaner, source: Source, now: datetime, operator_namespaces: Iterable[str], notes: list[str]
    ) -> None:
        super().__init__(cleaner, source, now, operator_namespaces)
        self.surveyor = self._surveyor = _CallersSurveyor(source, self.keeping, cleaner.status.unchecked_kinds, notes)
        self._notes = notes

    @property
    def saw_all(self) -> bool:
        return not self._surveyor.hidden

    def read_namespace(self, name: str) -> None:
        super().read_namespace(name)
        if isinstance(self.keeping.namespaces[name], str):
            self.keeping.namespaces[name] = None
            self._notes.append(f"you cannot read Namespace {name}, so a marker on it may be missed")


class _CallersSurveyor(Surveyor):
    def __init__(self, source: Source, keeping: Keeping, hidden_from_operator: list[str], notes: list[str]) -> None:
        super().__init__(source, keeping, hidden_from_operator)
        self._hidden_from_operator, self._notes = hidden_from_operator, notes
        self.hidden: set[str] = set()

    def survey(self, namespaces: Sequence[str] | None) -> Survey:
        found = super().survey(namespaces)
        if hidden := set(found.unchecked) - set(self._hidden_from_operator):
            self.hidden |= hidden
            kinds = counted(len(hidden), "kind")
            self._notes.append(f"you cannot list {kinds}, so a kept object that would go with it may be missed")
        found.unchecked = [kind for kind in found.unchecked if kind not in hidden]
        found.faults = [fault for fault in found.faults if fault.what not in hidden]
        return found
