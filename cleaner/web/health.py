"""Sums up a Cleaner's health in a word and a sentence."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from cleaner.api.times import format_duration
from cleaner.installed import Listed
from cleaner.policy.reviewed_rule import lapsed_approval

LATE_AFTER = timedelta(minutes=5)


class Health(NamedTuple):
    tone: Literal["good", "idle", "warn", "bad"]
    word: str
    detail: str | None = None


def health(listed: Listed, now: datetime) -> Health:
    status, cleaner = listed.status, listed.cleaner
    if cleaner is None or listed.ready_reason == "InvalidSpec":
        return Health("bad", "Invalid", listed.problem or status.failure_message)
    if listed.switched_off:
        return Health("warn", "Not running", status.failure_message)
    if status.failure_message:
        return Health("bad", "Failing", status.failure_message)
    if cleaner.spec.suspend:
        return Health("idle", "Suspended")
    if listed.pause:
        return Health("warn", "Paused", listed.pause)
    if status.waiting_since:
        waited = format_duration(max(now - status.waiting_since, timedelta()))
        return Health("warn", "Waiting", f"it has waited {waited} for other NamespacedCleaners' runs to end")
    if not listed.running(now) and status.next_schedule_time and (late := now - status.next_schedule_time) > LATE_AFTER:
        check = "check that the operator is up" + ", and has --namespaced-cleaners" * bool(listed.key.namespace)
        return Health("warn", "Overdue", f"its run is {format_duration(late)} late; {check}")
    held = listed.brakes.hold(now) if listed.brakes else None
    if held and held.reason == "Paused":
        return Health("warn", "Frozen", str(held))
    if listed.running(now):
        return Health("good", "Running")
    if lapsed := lapsed_approval(cleaner):
        return Health("warn", "Unapproved", lapsed)
    if held:
        return Health("idle", "Outside window", str(held))
    if listed.key.namespace and not status.conditions:
        return Health("idle", "Unscheduled", "no operator has seen it yet; one needs --namespaced-cleaners")
    if status.operator_namespace is None and not listed.key.namespace:
        return Health("idle", "Unscheduled", "no operator has seen it yet, so it runs only with cleaner run")
    return Health("good", "Healthy" if status.last_run_time else "Scheduled")
