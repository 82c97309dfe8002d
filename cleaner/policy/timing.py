"""Works out which scheduled run is due. It relies on status.nextScheduleTime, which survives a restart."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from cleaner.api.cleaner import Cleaner
from cleaner.api.namespaced_cleaner import confined_to
from cleaner.policy.namespace_limits import QUEUED

_SECOND = timedelta(seconds=1)


@dataclass(frozen=True)
class Timing:
    next: datetime | None  # The first time still to come.
    due: datetime | None = None  # The time to run for now. Missed times collapse into the last of them.
    late: bool = False  # Too late for that run, by startingDeadlineSeconds.


def timing(cleaner: Cleaner, now: datetime) -> Timing:
    """Times that passed while the Cleaner was suspended, invalid or on another schedule are not treated as missed."""
    if cleaner.spec.suspend:
        return Timing(None)
    status, schedule, anchor = cleaner.status, cleaner.schedule, cleaner.anchor(now)
    last, planned = status.last_schedule_time, status.next_schedule_time
    following = schedule.next(max(now, last or now), anchor)
    if planned and schedule.next(planned - _SECOND, anchor) == planned:
        since = planned - _SECOND
    elif planned is None and not _was_scheduled(cleaner):
        since = anchor  # No operator has seen it yet.
    else:
        return Timing(following)
    due = schedule.latest(max(since, last or since), now, anchor)
    deadline = cleaner.spec.starting_deadline_seconds
    return Timing(following, due, due is not None and deadline is not None and (now - due).total_seconds() > deadline)


def _was_scheduled(cleaner: Cleaner) -> bool:
    status = cleaner.status
    return status.reason not in (None, QUEUED) if confined_to(cleaner.spec) else bool(status.operator_namespace)
