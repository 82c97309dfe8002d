"""Checks policy against a simple model of the safety promise, with seeded random histories of objects."""

from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from cleaner.api.catalog import POD
from cleaner.api.names import KEEP
from cleaner.api.objects import Meta, Ref
from cleaner.api.parsing import parse_cleaner
from cleaner.api.times import format_time
from cleaner.policy.conditions import ConditionChecker
from cleaner.policy.history import merge, run_time
from cleaner.policy.judge import judge as judge_one
from cleaner.policy.keeping import Keeping
from cleaner.policy.match import Match
from tests.support.build import NOW, cleaner_manifest

HOUR = timedelta(hours=1)
NAMES = ("occurrences", "occurrenceThreshold", "duration", "objectAge", "timestamp", "reviewedAt")
conditions = st.dictionaries(st.sampled_from(NAMES), st.integers(0, 8))
fates = st.sampled_from(["matches"] * 5 + ["absent", "recreated", "marked", "fails"])


def cleaner_with(numbers, schedule="@hourly"):
    spelt = dict(numbers)
    spelt |= {name: f"{spelt[name]}h" for name in ("duration", "objectAge") if name in spelt}
    spelt |= {name: format_time(NOW + spelt[name] * HOUR) for name in ("timestamp", "reviewedAt") if name in spelt}
    spec = {"occurrenceThreshold": spelt.pop("occurrenceThreshold")} if "occurrenceThreshold" in spelt else {}
    spec |= {"resourceDeleteConditions": spelt} if spelt else {}
    return parse_cleaner(cleaner_manifest(schedule=schedule, **spec))


def match(uid, created, fate="matches"):
    ref = Ref(api_version="v1", kind="Pod", namespace="a", name="same-name", uid=uid)
    meta = Meta(ref, "1", created, annotations={KEEP: "true"} if fate == "marked" else {})
    return Match(POD, meta, error="failed" if fate == "fails" else None)


def judge(cleaner, previous, matches, now, time=None, last=None):
    keeping, checker = Keeping(cleaner.spec, now, (), {"a": None}), ConditionChecker(cleaner, now, "deleted")
    candidates = merge(previous, matches, time or now, last)
    decisions = [judge_one(each, checker, keeping, deleting=True) for each in candidates]
    return [decision.entry() for decision in decisions], [decision.due for decision in decisions]


@given(conditions, st.lists(st.tuples(fates, st.integers(1, 3)), max_size=14))
def test_an_object_is_due_exactly_when_every_condition_passes_and_nothing_keeps_it(numbers, runs):
    cleaner = cleaner_with(numbers)
    entries, hour, born, seen, matched_hours, before = [], 0, 0, [], 0, "absent"
    for fate, step in runs:
        hour += step
        born = hour if fate == "recreated" else born
        seen = [] if fate in ("absent", "recreated") else seen
        unbroken = "fails" not in (before, fate)
        matched_hours, before = matched_hours + step * unbroken if seen else 0, fate
        seen += [] if fate in ("absent", "fails") else [hour]
        matches = [] if fate == "absent" else [match(f"uid-{born}", NOW + born * HOUR, fate)]
        entries, due = judge(cleaner, entries, matches, NOW + hour * HOUR, last=NOW + (hour - step) * HOUR)
        if fate == "absent":
            assert entries == []
            continue
        (entry,) = entries
        assert (entry.occurrences, entry.first_occurrence) == (len(seen), NOW + seen[0] * HOUR if seen else None)
        if fate in ("fails", "marked"):
            assert (entry.state, due) == ("Unknown" if fate == "fails" else "Kept", [False])
            continue
        slack = {"occurrences": len(seen) - 1, "occurrenceThreshold": len(seen), "duration": matched_hours}
        slack |= {"objectAge": hour - born, "timestamp": hour}
        failing = {name for name, n in numbers.items() if (seen[0] > n if name == "reviewedAt" else slack[name] < n)}
        assert (entry.state, due) == (("Pending", [False]) if failing else ("Eligible", [True]))
        assert {name for name in NAMES if f"{name}:" in entry.reason} == failing


@given(conditions, st.sampled_from(["@hourly", "0 */3 * * *", "*/25 * * * *", "CRON_TZ=Asia/Kolkata 0 1,9 * * *"]))
def test_the_forecast_is_the_run_in_which_the_object_is_due(numbers, schedule):
    cleaner = cleaner_with(numbers, schedule)
    entries, forecasts, now = [], set(), NOW
    while not (judged := judge(cleaner, entries, [match("uid", NOW - HOUR)], now))[1][0]:
        entries = judged[0]
        forecasts.add(entries[0].delete_after)
        now = cleaner.next_run(now)
    assert forecasts <= {now}


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=8))
def test_no_new_match_passes_a_review_however_the_clock_jumps(jumps):
    cleaner, entries, last = cleaner_with({"reviewedAt": 0}), [], NOW
    for jump in jumps:
        now = NOW + jump * HOUR
        time = run_time(now, last)
        assert time > last
        entries, due = judge(cleaner, entries, [match("newcomer", NOW - 9 * HOUR)], now, time)
        assert due == [False]
        assert entries[0].delete_after is None
        last = time
