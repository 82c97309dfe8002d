"""The most history that each object can have earned, by docs/conditions.md. It never reads a Report's counters."""

from collections import defaultdict
from dataclasses import dataclass, replace

import orjson

from tests.soak.checker.record import seconds
from tests.soak.checker.selection import UNKNOWN, duration, resource_of, selectors, verdict

REPORTS_REMEMBERED = 50
# An edit of one of these needs a new approval.
RULE = ("resourcePolicySet", "patch", "deleteOptions", "allowProtectedKinds", "keepAnnotations")


@dataclass(frozen=True)
class Earned:
    """`matched_at` is the time of the last run, or None if the object was Unknown in it."""

    occurrences: int
    duration: float
    since: float
    matched_at: float | None
    trigger: str | None


class History:
    """Of one Cleaner. Give it the runs in order."""

    def __init__(self):
        self._by_report = {}  # By runTime, then UID: each Earned that is possible.
        self._rules = defaultdict(set)  # By runTime.

    def count(self, run):
        """Counts a run that stored its Report, and gives what each object can have earned with it."""
        stored, earlier, counted = run.reports[0], self._possible_pasts(run), {}
        for selector in selectors(run.spec):
            for life in run.record.within(selector.get("namespace"), resource_of(selector)):
                verdicts = {verdict(selector, life, v.obj, run.now) for v in life.during(run.start, stored.done)}
                pasts = {earned for past in earlier for earned in past.get(life.uid, ())}
                if True in verdicts:
                    counted[life.uid] = {_matched(past, run) for past in pasts or [None]}
                elif UNKNOWN in verdicts:
                    counted[life.uid] = {replace(past, matched_at=None) for past in pasts} or {_first_unknown(run)}
        # An attempt that was resumed has the same runTime, and someone may put its Report back.
        remembered = self._by_report.setdefault(stored.body["spec"]["runTime"], {})
        for uid, possible in counted.items():
            remembered[uid] = remembered.get(uid, set()) | possible
        self._rules[stored.body["spec"]["runTime"]].add(_rule(run))
        if len(self._by_report) > REPORTS_REMEMBERED:
            del self._by_report[next(iter(self._by_report))]
        return counted

    def approved_another_rule(self, run):
        """Whether the approved Report was written under another rule. The soak approves as `cleaner approve` does."""
        rules = self._rules.get(run.spec.get("resourceDeleteConditions", {}).get("reviewedAt"))
        return bool(rules) and _rule(run) not in rules

    def _possible_pasts(self, run):
        return [self._by_report.get(time, {}) for time in reports_found(run) if time >= run.last_run_time]


def reports_found(run):
    """The runTime of each Report that the run can have read."""
    return {
        version.obj["spec"]["runTime"]
        for life in run.record.named("reports", run.cleaner)
        for version in life.during(run.start, run.reports[0].done)
        if version.request.run != run.id
    }


def _rule(run):
    return orjson.dumps([run.spec.get(field) for field in RULE], option=orjson.OPT_SORT_KEYS)


def _matched(past, run):
    if past is None:
        return Earned(1, 0, run.now, run.now, run.trigger)
    waited = 0 if past.matched_at is None else run.now - past.matched_at
    occurrences = past.occurrences + (past.trigger != run.trigger)
    return Earned(occurrences, past.duration + waited, past.since, run.now, run.trigger)


def _first_unknown(run):
    return Earned(0, 0, run.now, None, None)


def unmet(conditions, possible):
    """The conditions that no possible history passes."""
    passes = {
        "occurrences": lambda earned, value: earned.occurrences > value,
        "duration": lambda earned, value: earned.duration >= duration(value),
        "reviewedAt": lambda earned, value: earned.since <= seconds(value),
        "reviewedRule": lambda earned, value: True,  # `approved_another_rule` judges it, without the digest.
    }
    return [name for name, value in conditions.items() if not any(passes[name](earned, value) for earned in possible)]
