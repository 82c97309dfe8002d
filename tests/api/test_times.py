"""Tests parsing and formatting times and durations."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cleaner.api.times import format_duration, format_time, parse_duration, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("1h30m", 5400),
        ("720h0m0s", 2_592_000),
        ("1.5h", 5400),
        ("1w2d", 777_600),
        ("500ms", 0.5),
        ("0s", 0),
    ],
)
def test_durations_are_gos_with_days_and_weeks(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    "text", ["", "30", "0", "-1h", "1h30", "1 h", "1y", "1M", "h", "1e3s", "\u0661h", "999999999w"]
)
def test_anything_else_is_no_duration(text):
    with pytest.raises(ValueError, match=r"duration|too long"):
        parse_duration(text)


@given(st.integers(0, 10**9))
def test_a_printed_duration_never_overstates(seconds):
    assert 0.95 * seconds <= parse_duration(format_duration(timedelta(seconds=seconds))).total_seconds() <= seconds


@pytest.mark.parametrize(
    "text", ["2027-04-30", "2027-04-30T00:00:00+0000", "2027-04-30t00:00:00.000z", " 2027-04-30 02:00:00+02:00 "]
)
def test_times_are_rfc_3339_or_a_date(text):
    assert parse_time(text) == datetime(2027, 4, 30, tzinfo=UTC)
    assert format_time(parse_time(text)) == "2027-04-30T00:00:00Z"


@pytest.mark.parametrize(
    "text", ["2027", "2027-04", "01/02/2027", "2027-04-31", "2027-04-30T10:00:00", "soon", "1700000000"]
)
def test_a_time_is_never_guessed(text):
    with pytest.raises(ValueError, match="is not a time"):
        parse_time(text)
