"""Tests which scheduled run is due."""

import pytest

from cleaner.api.parsing import parse_cleaner
from cleaner.api.times import parse_time
from cleaner.policy.timing import Timing, timing
from tests.support.build import cleaner_manifest


def at(clock):
    return clock and f"2027-03-02T{clock}:00Z"


@pytest.mark.parametrize(
    ("planned", "last", "now", "spec", "due", "following", "late"),
    [
        pytest.param("04:00", "03:00", "03:30", {}, None, "04:00", False, id="not yet"),
        pytest.param("04:00", "03:00", "04:00", {}, "04:00", "05:00", False, id="on time"),
        pytest.param("04:00", "04:00", "04:00", {}, None, "05:00", False, id="just done"),
        pytest.param("04:00", "03:00", "09:20", {}, "09:00", "10:00", False, id="missed times collapse"),
        pytest.param("04:00", "03:00", "04:11", {"startingDeadlineSeconds": 600}, "04:00", "05:00", True, id="late"),
        pytest.param(
            "04:00", "03:00", "04:10", {"startingDeadlineSeconds": 600}, "04:00", "05:00", False, id="in time"
        ),
        pytest.param("04:00", "03:00", "09:20", {"suspend": True}, None, None, False, id="suspended"),
        pytest.param(None, "03:00", "09:20", {}, None, "10:00", False, id="resumed"),
        pytest.param("23:30", "03:00", "09:20", {}, None, "10:00", False, id="another schedule"),
        pytest.param("23:00", "03:00", "09:20", {}, None, "10:00", False, id="a denser schedule"),
        pytest.param("06:00", "05:00", "02:00", {}, None, "06:00", False, id="the clock stepped back"),
    ],
)
def test_which_time_is_due(planned, last, now, spec, due, following, late):
    status = {"nextScheduleTime": at(planned), "lastScheduleTime": at(last), "operatorNamespace": "a"}
    cleaner = parse_cleaner(cleaner_manifest(schedule="@hourly", **spec) | {"status": status})
    expected = Timing(following and parse_time(at(following)), due and parse_time(at(due)), late)
    assert timing(cleaner, parse_time(at(now))) == expected


def test_a_cleaner_that_no_operator_has_seen_counts_from_its_creation():
    written = cleaner_manifest(schedule="@hourly")
    written["metadata"]["creationTimestamp"] = at("03:10")
    assert timing(parse_cleaner(written), parse_time(at("03:50"))).due is None
    assert timing(parse_cleaner(written), parse_time(at("04:50"))).due == parse_time(at("04:00"))
