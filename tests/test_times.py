from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farmcam.times import BadTime, ago, day_span, parse_day, parse_time

ZONE = ZoneInfo("Europe/Amsterdam")
# 03:30 on the farm, half an hour after the clocks went forward.
NOW = datetime(2026, 3, 29, 1, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "end", "utc"),
    [
        ("now", False, "2026-03-29 01:30"),
        ("Today", False, "2026-03-28 23:00"),
        ("today", True, "2026-03-29 22:00"),
        ("yesterday", True, "2026-03-28 23:00"),
        ("2h", False, "2026-03-28 23:30"),
        ("1.5 d ago", False, "2026-03-27 13:30"),
        ("90min", True, "2026-03-29 00:00"),
        ("6:30", False, "2026-03-29 04:30"),
        ("2026-01-05", False, "2026-01-04 23:00"),
        ("2026-01-05", True, "2026-01-05 23:00"),
        ("2026-01-05T06:30", True, "2026-01-05 05:30"),
        ("2026-01-05 06:30:00z", False, "2026-01-05 06:30"),
        ("2026-01-05T06:30-05:00", False, "2026-01-05 11:30"),
        ("1970-01-01T00:00:00Z", False, "1970-01-01 00:00"),
    ],
)
def test_times_as_people_type_them(text, end, utc):
    assert parse_time(text, ZONE, NOW, end=end) == datetime.fromisoformat(f"{utc}Z")


@pytest.mark.parametrize(
    "text", ["", "2", "soon", "25:00", "03/04/2026", "2026-02-30", "999999999w", "-2h", "0001-01-01"]
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(BadTime, match="write today"):
        parse_time(text, ZONE, NOW)


NEARLY_TIMES = st.text("0123456789-:TZW+. hdmw", max_size=30) | st.datetimes().map(datetime.isoformat)


@given(st.text() | NEARLY_TIMES, st.sampled_from(["Pacific/Kiritimati", "America/Adak"]), st.booleans())
def test_garbage_is_a_time_or_one_line(text, zone, end):
    try:
        moment = parse_time(text, ZoneInfo(zone), NOW, end=end)
    except BadTime as refusal:
        assert str(refusal).isprintable()
    else:
        assert moment.tzinfo is UTC


@given(
    st.dates(date(1980, 1, 1), date(2100, 1, 1)), st.sampled_from(["America/Santiago", "Australia/Lord_Howe"])
)
def test_days_leave_no_gap_even_where_clocks_change_at_midnight(day, name):
    zone = ZoneInfo(name)
    start, end = day_span(day, zone)
    assert (
        parse_day(start.isoformat(), zone) == parse_day((end - timedelta(seconds=1)).isoformat(), zone) == day
    )


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(59, "just now"), (5400, "90 min ago"), (90_000, "25 h ago"), (-300_000, "in 3 days")],
)
def test_how_long_ago(seconds, text):
    assert ago(NOW - timedelta(seconds=seconds), NOW) == text
