"""The readers of `explain` and `forecast`, whose user may have fewer rights than the operator.

A run keeps an object when it cannot read something that might protect it. Saying "kept" here could be wrong, since the
operator may be able to read it, so the answer gets a note instead.
"""

from collections.abc import Sequence
from functools import cached_property

from cleaner.api.errors import CleanerError
from cleaner.api.text import counted
from cleaner.kube.source import Source
from cleaner.plan.context import RunContext
from cleaner.plan.namespaces import NamespaceReader
from cleaner.plan.survey import Surveyor
from cleaner.policy.ties import Survey


class CallersNamespaces(NamespaceReader):
    def __init__(self, source: Source) -> None:
        self.hidden: list[str] = []
        super().__init__(source)

    def _unreadable(self, name: str, error: CleanerError) -> None:
        self.hidden.append(name)


class CallersSurveyor(Surveyor):
    hidden: frozenset[str] = frozenset()  # The kinds that the operator could list and the caller cannot.
    failed: frozenset[str] = frozenset()  # The lists that failed just now.

    def survey(self, namespaces: Sequence[str] | None) -> Survey:
        found = super().survey(namespaces)
        self.hidden |= set(found.forbidden) - set(self._status.unchecked_kinds)
        self.failed |= {fault.what for fault in found.faults}
        found.unchecked = [kind for kind in found.unchecked if kind not in self.hidden]
        return found


class CallersContext(RunContext[Source]):
    among_others = True

    @cached_property
    def namespaces(self) -> CallersNamespaces:
        return CallersNamespaces(self.operator_client)

    @cached_property
    def surveyor(self) -> CallersSurveyor:
        return CallersSurveyor(self.operator_client, self.keeping.markers.keys, self.cleaner.status)

    @property
    def notes(self) -> list[str]:
        return gaps(self.namespaces, self.surveyor)


def gaps(namespaces: CallersNamespaces, surveyor: CallersSurveyor) -> list[str]:
    notes = [f"you cannot read Namespace {name}, so a marker on it may be missed" for name in namespaces.hidden[:3]]
    if hidden := surveyor.hidden:
        kinds = counted(len(hidden), "kind")
        notes.append(f"you cannot list {kinds}, so a kept object that would go with it may be missed")
    if failed := surveyor.failed:
        notes.append(f"listing {', '.join(sorted(failed))} failed, so what would go with it is not known")
    return notes
