"""Plays a test's Cleaners on its objects: all coming runs through the forecast, or one run through a scan."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from cleaner.actions import action_of
from cleaner.api.cleaner import Cleaner
from cleaner.api.report import Entry
from cleaner.forecast.cleaners import Question, forecast
from cleaner.forecast.fates import Forecast
from cleaner.forecast.lineup import Lineup
from cleaner.kube.deadline import Deadline
from cleaner.kube.source import Source
from cleaner.plan.context import RunContext
from cleaner.policy import time_limit
from cleaner.policy.key import CleanerKey
from cleaner.scan import Scan, scan
from cleaner.testing.case import Case

_BEYOND = timedelta(days=366)


@dataclass(frozen=True)
class Playing:
    case: Case
    written: list[Cleaner]
    _first_scans: dict[str, Scan] = field(default_factory=dict)

    @cached_property
    def cleaners(self) -> dict[str, Cleaner]:
        return {str(CleanerKey.of(one)): _acting(one) if self.case.test.play_scans else one for one in self.written}

    @cached_property
    def forecast(self) -> Forecast:
        return self._forecast(self.case.until)

    @cached_property
    def longer_forecast(self) -> Forecast:
        """Goes on after the test's end, to say when a missing deletion does come."""
        return self._forecast(self.case.until + _BEYOND)

    def first_scan(self, name: str) -> Scan:
        if name not in self._first_scans:
            self._first_scans[name] = scan(self.cleaners[name], self.case.manifests, self.case.now, dated=False)
        return self._first_scans[name]

    def entries(self, name: str, time: datetime | None = None, source: Source | None = None) -> dict[str, Entry]:
        """By key, what that Cleaner matches in a run with no history. By default, at the test's start."""
        if time or source:
            found = scan(self.cleaners[name], source or self.case.manifests, time or self.case.now, dated=False)
        else:
            found = self.first_scan(name)
        return {entry.resource.key: entry for entry in found.report.entries}

    def context(self, name: str) -> RunContext[Source]:
        cleaner = self.cleaners[name]
        deadline = Deadline(time_limit.time_limit(cleaner.spec), time_limit.NAME)
        return RunContext(cleaner, action_of(cleaner.spec), self.case.manifests, self.case.now, deadline=deadline)

    def _forecast(self, until: datetime) -> Forecast:
        source = self.case.manifests
        lineup = Lineup().with_files(list(self.cleaners.values()), source, None)
        question = Question(self.case.now, until, real_time=False, asked_for=self.cleaners)
        return forecast(source, lineup.cleaners.values(), lineup.report, question)


def _acting(cleaner: Cleaner) -> Cleaner:
    spec = cleaner.spec.model_copy(update={"action": action_of(cleaner.spec).name})
    return cleaner.model_copy(update={"spec": spec})
