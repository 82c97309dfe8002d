"""The half of a run that only reads: select, merge with the Report, decide. A scan is this and no more."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from datetime import datetime

from cleaner.api.cleaner import Cleaner
from cleaner.api.names import OPERATOR_NAMESPACE
from cleaner.api.report import Entry, RecordedConditions, Report, ReportSpec, new_report, summarise
from cleaner.kube.paging import starting_over
from cleaner.policy.cascade import Fallout
from cleaner.policy.conditions import ConditionChecker
from cleaner.policy.decide import decide, settle
from cleaner.policy.history import merge, run_time
from cleaner.policy.keeping import governing_namespace
from cleaner.policy.limits import excess
from cleaner.policy.match import Match
from cleaner.policy.trigger import Trigger
from cleaner.progress import Progress, quietly
from cleaner.run.guards import Guards
from cleaner.run.immutable import foresee
from cleaner.run.transform import prepare
from cleaner.selection.rule import Reading
from cleaner.selection.select import Selection
from cleaner.validation import check_against, run_warnings


@dataclass(slots=True)
class Task:
    """An object that is due."""

    entry: Entry
    match: Match
    fallout: Fallout = field(default_factory=Fallout)


def operator_namespaces(cleaner: Cleaner, given: str | None) -> set[str]:
    return {name for name in (given, cleaner.status.operator_namespace) if name} or {OPERATOR_NAMESPACE}


class Plan:
    def __init__(
        self,
        reading: Reading,
        previous: Report | None,
        *,
        trigger: Trigger | None = None,
        operator_namespace: str | None = None,
        progress: Progress = quietly,
    ) -> None:
        self.reading = reading
        self.cleaner = cleaner = reading.cleaner
        self.operator_namespaces = operator_namespaces(cleaner, operator_namespace)
        self.guards = Guards(cleaner, reading.operator_client, reading.now, self.operator_namespaces)
        self.gate = ConditionChecker(cleaner, reading.now)
        self._lock = threading.Lock()

        check_against(cleaner, reading.operator_client)
        self.selection = starting_over(lambda: self._select(progress))
        self.matches = self.selection.matches
        prepare(self.matches, reading)
        self.report = _merged_report(cleaner, previous, self.matches, reading.now, trigger or Trigger())
        progress(f"Judging {len(self.matches):,} matches")
        self.tasks = self._decide()
        self.excess = excess(cleaner.spec.blast_radius_limit, len(self.tasks), self.selection.considered)
        if self.excess:
            self.hold_all(f"blastRadiusLimit: {self.excess}")
        self.summarise()

    @property
    def warnings(self) -> list[str]:
        notes = [*run_warnings(self.cleaner), *self.reading.warnings]
        if unchecked := self.guards.unchecked:
            notes.append(f"Namespaces and CRDs are held, since these cannot be listed: {', '.join(unchecked)}")
        if self.excess and self.cleaner.spec.action == "Scan":
            notes.append(f"blastRadiusLimit would stop this run: {self.excess}")
        return list(dict.fromkeys(notes))

    def summarise(self) -> None:
        self.report.spec.summary = summarise(self.report.entries)

    def hold_all(self, reason: str) -> None:
        for task in self.tasks:
            if task.entry.state == "Eligible":
                settle(task.entry, "Eligible", f"due, but not acted on: {reason}")
        self.tasks = []

    def judge_again(self, task: Task) -> bool:
        """After the object has changed: whether it is still due."""
        match = self.selection.again(task.match)
        if match is None:
            settle(task.entry, "Pending", "it changed, went or was created again during the run, and no longer matches")
            return False
        with self._lock:
            prepare([match], self.reading)
            task.match = match
            due = decide(task.entry, match, self.gate, self.guards.keeping)
        return due and self._clear(task, changed=True)

    def _select(self, progress: Progress) -> Selection:
        """Keeps nothing from an attempt whose list expired."""
        self.guards.surveyor.forget()
        self.reading.shared.clear()
        return Selection(self.reading, progress, self.guards.surveyor.witness)

    def _decide(self) -> list[Task]:
        guards = self.guards
        guards.read_namespaces({name for match in self.matches if (name := governing_namespace(match.meta.ref))})
        pairs = zip(self.report.entries, self.matches, strict=True)
        due = [Task(entry, match) for entry, match in pairs if decide(entry, match, self.gate, guards.keeping)]
        guards.due = [task.match.meta for task in due]
        return [task for task in due if self._clear(task)]

    def _clear(self, task: Task, *, changed: bool = False) -> bool:
        """Whether what would go with the object, and its backup, let it go."""
        spec = self.cleaner.spec
        if spec.transforms:
            task.fallout = foresee(task.entry, task.match, self.guards, changed=changed)
        else:
            task.fallout = self.guards.fallout(task.match, changed=changed)
        hold = task.fallout.hold
        if not hold and (spec.rollback or spec.store_resource_path):
            from cleaner.store.backup import obstacle

            hold = obstacle(spec, task.match, task.fallout)
        if hold:
            settle(task.entry, "Kept", hold)
        return not hold


def _merged_report(
    cleaner: Cleaner, previous: Report | None, matches: list[Match], now: datetime, trigger: Trigger
) -> Report:
    before = previous.spec if previous else ReportSpec()
    counted = trigger.counted_in(before.last_schedule_time, before.last_run_now)
    time = run_time(now, before.run_time, cleaner.status.last_run_time)
    conditions = cleaner.spec.resource_delete_conditions
    spec = ReportSpec(
        action=cleaner.spec.action,
        run_time=time,
        cleaner_generation=cleaner.metadata.generation,
        last_schedule_time=trigger.scheduled or before.last_schedule_time,
        last_run_now=trigger.run_now or before.last_run_now,
        resource_delete_conditions=RecordedConditions.model_validate(conditions.dump()) if conditions else None,
    )
    spec.resource_info = merge(before.resource_info, matches, time, counted=counted)
    return new_report(cleaner.name, spec)
