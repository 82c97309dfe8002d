"""Tests cron schedules, time zones and missed runs."""

from datetime import timedelta
from itertools import islice, takewhile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cleaner.api.schedule import parse_schedule
from cleaner.api.times import format_time, parse_time
from tests.support.build import NOW


def times(text, after, count, zone=None):
    return [format_time(time)[5:16] for time in islice(parse_schedule(text, zone).times(parse_time(after), NOW), count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 3 * * *", ["03-03T03:00", "03-04T03:00"]),
        ("@daily", ["03-03T00:00", "03-04T00:00"]),
        ("@weekly", ["03-07T00:00", "03-14T00:00"]),
        ("0 0 ? * MON", ["03-08T00:00", "03-15T00:00"]),
        ("@every 90m", ["03-02T04:30", "03-02T06:00"]),
        ("CRON_TZ=Asia/Tokyo 0 9 * * *", ["03-03T00:00", "03-04T00:00"]),
        ("TZ=America/New_York @daily", ["03-02T05:00", "03-03T05:00"]),
    ],
)
def test_schedules_are_read_as_kubernetes_reads_them(text, expected):
    assert times(text, "2027-03-02T03:00:00Z", 2) == expected


def test_either_day_field_is_enough_when_both_are_restricted():
    assert times("0 0 */2 * MON", "2027-03-06", 3) == ["03-07T00:00", "03-08T00:00", "03-09T00:00"]


def test_a_time_that_daylight_saving_skips_runs_once():
    assert times("30 2 * * *", "2027-03-27", 3, "Europe/Berlin") == ["03-27T01:30", "03-28T01:00", "03-29T00:30"]


def test_a_time_that_daylight_saving_repeats_runs_once():
    assert times("30 2 * * *", "2027-10-30T12:00:00Z", 2, "Europe/Berlin") == ["10-31T00:30", "11-01T01:30"]
    assert times("30 2 * * *", "2027-10-31T01:10:00Z", 1, "Europe/Berlin") == ["11-01T01:30"]


@pytest.mark.parametrize(
    "text",
    ["daily", "* * * *", "0 0 3 * * *", "61 * * * *", "0 0 30 2 *", "@every 5", "@every 10ms", "@reboot", "TZ= @daily"],
)
def test_bad_schedules_are_refused(text):
    with pytest.raises(ValueError, match=r"schedule|fields|duration|1s|zone|never"):
        parse_schedule(text)


def test_two_zones_must_agree():
    with pytest.raises(ValueError, match="keep one"):
        parse_schedule("TZ=UTC @daily", "Europe/Berlin")


@given(
    st.sampled_from(["*/7 * * * *", "30 2 * * *", "@every 1h1s", "0 0 1 * 3"]),
    st.integers(0, 9999),
    st.integers(0, 3000),
)
def test_missed_times_collapse_into_the_last(text, start, gap):
    schedule = parse_schedule(text, "Europe/Berlin")
    after = NOW + timedelta(hours=start)
    now = after + timedelta(minutes=gap)
    missed = list(takewhile(lambda time: time <= now, schedule.times(after, NOW)))
    assert schedule.latest(after, now, NOW) == (missed[-1] if missed else None)
