from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farmcam.capture.schedule import next_span, open_span, spans_between
from farmcam.settings.windows import Window, parse_window

AMSTERDAM = ZoneInfo("Europe/Amsterdam")


def utc(text):
    return datetime.fromisoformat(f"2026-{text}Z")


@pytest.mark.parametrize(
    ("windows", "now", "expected"),
    [
        ("05:00-07:00", "01-10T04:00", ("01-10T04:00", "01-10T06:00")),
        ("05:00-07:00", "01-10T06:00", None),
        ("05:00-07:00", "07-10T04:00", ("07-10T03:00", "07-10T05:00")),
        ("22:00-01:00", "01-10T23:30", ("01-10T21:00", "01-11T00:00")),
        ("05:00-07:00 06:30-08:00 08:00-09:00", "01-10T05:00", ("01-10T04:00", "01-10T08:00")),
        ("22:00-24:00 00:00-02:00", "01-10T22:00", ("01-10T21:00", "01-11T01:00")),
        ("00:00-24:00", "01-10T23:00", ("01-10T23:00", "01-11T23:00")),
        ("06:00-18:00 17:00-06:00", "01-10T12:00", ("01-09T23:00", "01-10T23:00")),
        # In spring the clocks skip from 02:00 to 03:00, at 01:00 UTC.
        ("02:30-04:00", "03-29T01:00", ("03-29T01:00", "03-29T02:00")),
        ("01:00-02:30", "03-29T00:30", ("03-29T00:00", "03-29T01:00")),
        ("02:10-02:50", "03-29T01:20", None),
        # In autumn 02:00 to 03:00 comes twice, and a window in it opens once.
        ("02:10-02:50", "10-25T00:20", ("10-25T00:10", "10-25T00:50")),
        ("02:10-02:50", "10-25T01:20", None),
        ("02:30-04:00", "10-25T01:15", ("10-25T00:30", "10-25T03:00")),
    ],
)
def test_the_open_window_follows_from_the_clock(windows, now, expected):
    span = open_span([parse_window(text) for text in windows.split()], AMSTERDAM, utc(now))
    assert span == (expected and tuple(map(utc, expected)))


def test_the_next_window_is_the_first_to_start_after_now():
    windows = [parse_window("15:00-17:00"), parse_window("05:00-07:00")]
    assert next_span(windows, AMSTERDAM, utc("01-10T14:30")).start == utc("01-11T04:00")
    assert next_span([], AMSTERDAM, utc("01-10T14:30")) is None


@given(
    st.lists(
        st.builds(lambda a, b: Window(a, a + b), st.integers(0, 1439), st.integers(1, 1439)), max_size=4
    ),
    st.sampled_from(["Europe/Amsterdam", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"]),
    st.integers(0, 365 * 24 * 60),
)
def test_openings_never_overlap_and_agree_with_the_wall_clock(windows, zone_name, minutes):
    zone, now = ZoneInfo(zone_name), datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)
    spans = spans_between(windows, zone, now - timedelta(days=2), now + timedelta(days=2))
    assert all(one.end <= other.start for one, other in pairwise(spans))
    local = now.astimezone(zone)
    minute = local.hour * 60 + local.minute
    by_the_wall = any(w.start_minute <= minute + day < w.end_minute for w in windows for day in (0, 1440))
    assert local.fold or (open_span(windows, zone, now) is not None) == by_the_wall
