"""When windows, freezes and the pause let a run act."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cleaner.api.names import FREEZE, PAUSED
from cleaner.api.parsing import parse_cleaner
from cleaner.api.times import parse_time
from cleaner.policy.brakes import Brakes
from tests.support.build import NOW, cleaner_manifest

MINUTE, SECOND = timedelta(minutes=1), timedelta(seconds=1)
DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
BERLIN = {"timeZone": "Europe/Berlin"}
YEAR_END = {"from": "2027-12-20", "until": "2028-01-03", "reason": "year-end freeze"}
# Both directions: by an hour, at midnight, and by half an hour.
CLOCK_CHANGES = [
    ("Europe/Berlin", "2027-03-28T01:00:00Z"),
    ("Europe/Berlin", "2027-10-31T01:00:00Z"),
    ("America/Santiago", "2024-04-07T03:00:00Z"),
    ("America/Santiago", "2024-09-08T04:00:00Z"),
    ("Australia/Lord_Howe", "2024-04-06T15:00:00Z"),
    ("Australia/Lord_Howe", "2024-10-05T15:30:00Z"),
]


def brakes(*allow, deny=(), annotations=None, **spec):
    windows = {key: list(value) for key, value in (("allow", allow), ("deny", deny)) if value}
    cleaner = parse_cleaner(cleaner_manifest(**spec | ({"windows": windows} if windows else {})))
    return Brakes(cleaner, {"home": annotations or {}})


def at(text):
    return parse_time(f"{text}:00Z")


def clock(minute):
    return f"{minute // 60:02}:{minute % 60:02}"


def shows(local, first, last, start, end):
    """Whether the wall clock is inside the window."""
    days = (list(range(7)) * 2)[first : (last if last >= first else last + 7) + 1]
    minute, today = local.hour * 60 + local.minute, local.weekday()
    if start < end:
        return today in days and start <= minute < end
    return (today in days and minute >= start) or ((today - 1) % 7 in days and minute < end)


_minutes = st.one_of(st.sampled_from([0, 30, 60, 90, 105, 120, 135, 150, 180, 210, 1380, 1410]), st.integers(0, 1439))
_windows = st.tuples(st.integers(0, 6), st.integers(0, 6), _minutes, _minutes | st.just(1440))
_periods = st.lists(st.tuples(st.integers(-1500, 1500), st.integers(1, 900)), max_size=2)


@settings(max_examples=60)
@given(
    st.sampled_from(CLOCK_CHANGES),
    st.lists(_windows.filter(lambda window: window[2] != window[3]), max_size=3),
    _periods,
    _periods,
)
def test_answers_agree_with_reading_the_clock_every_minute(change, windows, denials, freezes):
    zone, middle = ZoneInfo(change[0]), parse_time(change[1])

    def bounds(start, length):
        return [(middle + minute * MINUTE).isoformat() for minute in (start, start + length)]

    subject = brakes(
        *(f"{DAYS[first]}-{DAYS[last]} {clock(start)}-{clock(end)}" for first, last, start, end in windows),
        deny=[dict(zip(("from", "until"), bounds(*period), strict=True)) for period in denials],
        annotations={FREEZE: ", ".join("/".join(bounds(*period)) for period in freezes)} if freezes else {},
        timeZone=change[0],
    )

    def cause_at(minute):
        local = (middle + minute * MINUTE).astimezone(zone)
        frozen, denied = (any(0 <= minute - start < length for start, length in each) for each in (freezes, denials))
        allowed = not windows or any(shows(local, *window) for window in windows)
        return "Paused" if frozen else "OutsideWindow" if denied or not allowed else None

    following = {}  # The first minute from here on that is open (True), and the first that is not (False).
    for minute in range(600, 10 * 1440 if windows else 2401):
        following.setdefault(cause_at(minute) is None, middle + minute * MINUTE)
        if len(following) == 2:
            break
    for minute in range(599, -1500, -1):
        time, cause = middle + minute * MINUTE, cause_at(minute)
        following[cause is None] = time
        if minute % 30 in (0, 29) or minute % 47 == 0:
            for asked in (time, time + timedelta(seconds=59.5)):
                expected = [following.get(state) and max(asked, following[state]) for state in (True, False)]
                assert [subject.opens(asked), subject.closes(asked)] == expected
                assert getattr(subject.hold(asked), "reason", None) == cause


@pytest.mark.parametrize(
    ("window", "opens", "closes"),  # From Tuesday 2 March, 03:00.
    [
        ("Mon-Fri 09:00-16:00", "03-02T09:00", "03-02T16:00"),
        ("Sat,Sun", "03-06T00:00", "03-08T00:00"),
        ("Fri-Mon", "03-05T00:00", "03-09T00:00"),
        (" wednesday - THURS , sat  9:00 \u2013 17:30 ", "03-03T09:00", "03-03T17:30"),
        ("22:00-24:00", "03-02T22:00", "03-03T00:00"),
        ("22:00-00:00", "03-02T22:00", "03-03T00:00"),
        ("Mon 22:00-6:00", "03-02T03:00", "03-02T06:00"),
        ("Sun 22:00-06:00", "03-07T22:00", "03-08T06:00"),
    ],
)
def test_a_window_opens_and_closes_as_written(window, opens, closes):
    subject = brakes(window)
    assert subject.opens(NOW) == at(f"2027-{opens}")
    assert subject.closes(subject.opens(NOW)) == at(f"2027-{closes}")


@pytest.mark.parametrize("allow", [(), ("Mon-Sun",), ("00:00-24:00",), ("06:00-18:00", "18:00-06:00")])
def test_windows_that_cover_the_week_never_close(allow):
    subject = brakes(*allow)
    assert (subject.hold(NOW), subject.opens(NOW), subject.closes(NOW)) == (None, NOW, None)


def test_a_skipped_hour_never_opens_and_a_repeated_one_opens_twice():
    subject = brakes("Sun 02:00-02:30", **BERLIN)
    assert subject.opens(at("2027-03-27T00:00")) == at("2027-04-04T00:00")
    assert subject.opens(at("2027-10-30T00:00")) == at("2027-10-31T00:00")
    assert subject.opens(at("2027-10-31T00:30")) == at("2027-10-31T01:00")


@pytest.mark.parametrize("zone", [BERLIN, {"schedule": "CRON_TZ=Europe/Berlin 0 3 * * *"}])
def test_denied_dates_are_whole_days_in_the_cleaners_zone(zone):
    subject = brakes(deny=[YEAR_END], **zone)
    assert subject.closes(NOW) == at("2027-12-19T23:00")
    held = subject.hold(at("2028-01-03T22:59"))
    assert held.reason == "OutsideWindow"
    assert "(year-end freeze); nothing is acted on until 2028-01-03T23:00:00Z" in str(held)


def test_a_denial_of_a_repeated_hour_covers_both():
    subject = brakes(deny=[{"from": "2027-10-31T02:15", "until": "2027-10-31 02:45"}], **BERLIN)
    assert subject.closes(NOW) == at("2027-10-31T00:15")
    assert subject.opens(at("2027-10-31T00:15")) == at("2027-10-31T01:45")


def test_a_freeze_has_whole_days_in_utc_whatever_the_cleaners_zone():
    subject = brakes(annotations={FREEZE: "2027-03-01/2027-03-02, 2027-03-03/2027-03-03,\n"}, **BERLIN)
    assert subject.closes(at("2027-01-01T00:00")) == at("2027-03-01T00:00")
    assert subject.hold(NOW).reason == "Paused"
    assert "Namespace home pauses cleaning; nothing is acted on until 2027-03-04T00:00:00Z" in str(subject.hold(NOW))


@pytest.mark.parametrize(
    ("freeze", "why"),
    [
        ("", "is not a period"),
        ("2020-12-20", "is not a period"),
        ("2020-01-01/2020-01-02, 2020-12-20/", "is not a time"),
        ("2020-02-30/2020-03-01", "'2020-02-30' is not a time"),
        ("2020-12-20/2020-01-03", "before it has begun"),
    ],
)
def test_an_unreadable_freeze_pauses_and_says_why(freeze, why):
    subject = brakes(annotations={FREEZE: freeze})
    assert (subject.hold(NOW).reason, subject.opens(NOW), subject.closes(NOW)) == ("Paused", None, NOW)
    assert why in str(subject.hold(NOW))


def test_a_pause_or_an_endless_denial_never_opens():
    endless = brakes("Mon", deny=[{"from": "0001-01-01", "until": "9999-12-31"}], **BERLIN)
    for subject in (brakes(annotations={PAUSED: "true"}), endless):
        assert subject.hold(NOW)
        assert (subject.opens(NOW), subject.first_open_run(lambda time: time, NOW)) == (None, None)


def test_the_first_open_run_passes_over_closed_ones_and_gives_up_if_all_are():
    cleaner = parse_cleaner(cleaner_manifest(schedule="0 3 * * *"))

    def times_from(time):
        return cleaner.next_run(time - SECOND)

    subject = brakes("Sat", deny=[{"from": "2027-03-06", "until": "2027-03-06"}])
    for asked, day in ((NOW, 13), (at("2027-03-13T03:00"), 13), (at("2027-03-13T03:01"), 20), (NOW, 13)):
        assert subject.first_open_run(times_from, asked) == datetime(2027, 3, day, 3, tzinfo=UTC)
    assert subject.first_open_run(lambda time: None, NOW) is None
    assert brakes("09:00-16:00").first_open_run(times_from, NOW) is None
