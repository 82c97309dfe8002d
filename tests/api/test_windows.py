"""Mistakes in `windows` are refused, or warned about, since a misread window could let a run act."""

import re

import pytest

from cleaner.api.errors import InvalidCleaner
from cleaner.notify.news import News
from cleaner.policy.window_warnings import window_problems
from cleaner.validation import load_cleaner
from tests.support.build import NOW, cleaner_manifest

DAY = {"from": "2027-12-20", "until": "2027-12-20"}


@pytest.mark.parametrize(
    ("windows", "error"),
    [
        (None, "windows: is blank"),
        ({}, "windows: is blank"),
        ({"allow": [], "deny": [DAY]}, "allow: is blank"),
        ({"allow": [" "]}, "allow[0]: is blank"),
        ({"alow": ["Mon"]}, "did you mean allow?"),
        ({"allow": "Mon"}, "must be a list"),
        ({"allow": ["Mon"] * 51}, "at most 50"),
        ({"allow": ["Mo-Fr"]}, "'Mo' is not a day"),
        ({"allow": ["Mon-"]}, "'' is not a day"),
        ({"allow": ["Mon Tue"]}, "is not a day"),
        ({"allow": ["Mon-Wed-Fri"]}, "is not a day"),
        ({"allow": ["Mon-Fri, 09:00-16:00"]}, "is not a day"),
        ({"allow": ["Mon 9-17"]}, "is not a window"),
        ({"allow": ["Mon 09:00"]}, "is not a window"),
        ({"allow": ["09:00-16:00 UTC"]}, "is not a window"),
        ({"allow": ["09:00-24:01"]}, "not a time of day"),
        ({"allow": ["09:60-16:00"]}, "not a time of day"),
        ({"allow": ["24:00-06:00"]}, "cannot start at 24:00"),
        ({"allow": ["09:00-09:00"]}, "for a whole day"),
        ({"allow": ["9:00-5:00"]}, "use the 24-hour clock"),
        ({"deny": [{"from": "2027-12-20"}]}, "until: is required"),
        ({"deny": [DAY | {"from": None}]}, "from: is blank"),
        ({"deny": [DAY | {"form": "x"}]}, "did you mean from?"),
        ({"deny": [{"start": "2027-12-20", "until": "2027-12-20"}]}, "from: is required"),
        ({"deny": [DAY | {"until": "03/01/2028"}]}, "is not a time"),
        ({"deny": [DAY, DAY | {"until": "2027-12-19"}]}, "deny[1]: it ends (2027-12-19) before it has begun"),
        ({"deny": [DAY] * 101}, "at most 100"),
    ],
)
def test_a_mistake_makes_the_cleaner_invalid(windows, error):
    with pytest.raises(InvalidCleaner, match=re.escape(error)):
        load_cleaner(cleaner_manifest(windows=windows))


@pytest.mark.parametrize(
    ("schedule", "windows", "warning"),
    [
        ("0 9 * * *", {"allow": ["Mon-Fri 09:00-16:00"]}, None),
        ("0 16 * * *", {"allow": ["Mon-Fri 09:00-16:00"]}, "no scheduled run falls in a window"),
        ("0 0 29 2 *", {"allow": ["Mon"]}, None),
        ("@daily", {"deny": [{"from": "2027-01-01", "until": "2040-01-01"}]}, None),
        ("@daily", {"deny": [{"from": "2027-01-01", "until": "9999-12-31"}]}, "never open again"),
        ("@every 1h", {"allow": ["09:00-16:00"]}, None),
        ("@every 24h", {"allow": ["09:00-16:00"]}, "it may be that no run falls"),
        ("@hourly", {"allow": ["Sat", "Sun 09:00-16:00"]}, "Sat is open all day"),
        ("@hourly", {"allow": ["Mon-Fri", "09:00-16:00"]}, "Mon-Fri is open all day"),
        ("@hourly", {"allow": ["Sat,Sun", "Mon-Fri 20:00-06:00"]}, None),
    ],
)
def test_windows_that_were_probably_not_meant_get_a_warning(schedule, windows, warning):
    cleaner = load_cleaner(cleaner_manifest(schedule=schedule, windows=windows, timeZone="Europe/Berlin"))
    messages = [problem.message for problem in window_problems(cleaner, NOW)]
    assert [warning in message for message in messages] == ([True] if warning else [])


def test_an_edit_of_the_windows_or_their_zone_is_a_change_for_notifications():
    def digest(**spec):
        cleaner = load_cleaner(cleaner_manifest(notifications=[{"name": "a", "type": "Event"}], **spec))
        return News(cleaner, None, None, NOW).digest(cleaner.spec.notifications[0])

    monday = {"windows": {"allow": ["Mon"]}}
    assert (
        len({digest(), digest(**monday), digest(**monday, timeZone="Asia/Tokyo"), digest(windows={"deny": [DAY]})}) == 4
    )
