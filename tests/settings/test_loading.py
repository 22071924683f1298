import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farmcam.home import Home
from farmcam.settings import SettingsError, load_settings, parse_settings
from farmcam.settings.listing import values_in_force
from farmcam.settings.windows import parse_window

# Only ever parsed: nothing here opens these devices.
BOTH_RIGS = """
timezone = "Europe/Amsterdam"

[stations.feed-rail]
kind = "rail"
windows = ["05:00-07:00", "15:00-17:00"]
every_nth_frame = 40
camera = { driver = "usb", device = "/dev/v4l/by-id/usb-MOKOSE-video-index0" }
rail = { driver = "grbl", port = "/dev/ttyACM0", length_m = 30, speed_m_s = 0.17 }
head = { driver = "pelco-d", port = "/dev/ttyUSB0", address = 1, pan_deg = 0, tilt_deg = 90 }

[stations.parlour-lane]
kind = "lane"
windows = ["08:30-09:30", "11:40-12:40", "17:30-18:30"]
camera = { driver = "helios", depth_address = "192.0.2.10", colour_address = "192.0.2.11", calibration = "orientation.yml" }
beams = { driver = "gpio", pins = [17, 27] }
"""  # noqa: E501
CCTV = (
    '[stations.a]\nkind = "fixed"\ncamera = { driver = "rtsp", url = "rtsp://me:hunter2@camera.invalid/1" }'
)


def test_the_two_rigs_validate():
    rail, lane = parse_settings(BOTH_RIGS).stations.values()
    assert (rail.view, rail.route[0].to_m, str(rail.windows[1])) == ("back", 30, "15:00-17:00")
    assert (lane.view, lane.beams.pins) == ("side", (17, 27))


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("length_m", "lenght_m", "stations.feed-rail.rail.lenght_m: unknown key; did you mean length_m?"),
        ("timezone", "zone", "zone: unknown key; did you mean timezone?"),
        (
            "every_nth_frame",
            "colour",
            "stations.feed-rail.colour: unknown key; remove it, or use one of camera,",
        ),
        ("05:00-", "5am-", "stations.feed-rail.windows[0]: '5am-07:00' is not a window; write 24-hour times"),
        ("-17:00", "-25:00", "stations.feed-rail.windows[1]: '15:00-25:00' is not a window"),
        ("-07:00", "-05:00", 'starts when it ends; for all day write "00:00-24:00"'),
        ('["05:00-07:00", "15:00-17:00"]', '"05:00-07:00"', "stations.feed-rail.windows: should be a list"),
        ("Europe/Amsterdam", "Europe", "timezone: 'Europe' is not a time zone; write one such as"),
        (
            "ttyUSB0",
            "ttyACM0",
            "feed-rail.head.port: /dev/ttyACM0 is also used by stations.feed-rail.rail.port",
        ),
        ('"usb"', '"webcam"', "stations.feed-rail.camera.driver: 'webcam' is unknown; use one of 'sim'"),
        ('kind = "lane"', "", "stations.parlour-lane.kind: missing"),
        ("length_m = 30,", "", "stations.feed-rail.rail.length_m: missing"),
        ("0.17", "170", "stations.feed-rail.rail.speed_m_s: should be less than or equal to 2"),
        (
            "every_nth_frame = 40",
            "stretches = [{ from_m = 5, to_m = 31 }]",
            "stretches[0] must have from_m <",
        ),
        (
            "every_nth_frame = 40",
            "stretches = [{ from_m = 5, to = 9 }]",
            "stretches[0].to: unknown key; did you",
        ),
        ("stations.feed-rail", 'stations."../rail"', "stations.../rail: name a station with"),
        ('"rail"\n', '"rail\n', "not valid TOML: Illegal character '\\n' (at line 5"),
    ],
)
def test_a_mistake_is_one_line_with_its_key_and_the_fix(right, wrong, message):
    with pytest.raises(SettingsError, match=re.escape(message)) as caught:
        parse_settings(BOTH_RIGS.replace(right, wrong))
    assert "\n" not in str(caught.value)


def test_two_names_for_one_port_are_found_out_unless_one_station_is_off(tmp_path):
    (tmp_path / "by-id").symlink_to("/dev/ttyACM0")
    text = BOTH_RIGS.replace('"gpio", pins = [17, 27]', f'"serial", port = "{tmp_path}/by-id"')
    with pytest.raises(SettingsError, match=r"parlour-lane\.beams\.port: .* is also used by"):
        parse_settings(text)
    assert not parse_settings(text + "enabled = false").stations["parlour-lane"].enabled


def test_a_password_is_in_no_error_and_no_listing():
    with pytest.raises(SettingsError) as caught:
        parse_settings(CCTV.replace("rtsp://", "http://"))
    listing = values_in_force(parse_settings(CCTV))
    assert listing["stations.a.every_nth_frame"] == 40
    assert "hunter2" not in f"{caught.value} {listing}"


def test_a_home_without_settings_has_the_defaults_and_a_wrong_file_is_named(tmp_path):
    home = Home(tmp_path)
    assert load_settings(home).stations == {}
    home.settings_file.write_text(CCTV, encoding="utf-8-sig")
    assert list(load_settings(home).stations) == ["a"]
    for content, cause in [(CCTV.encode("utf-16"), "not UTF-8"), (b"#" * 1_000_001, "larger than")]:
        home.settings_file.write_bytes(content)
        with pytest.raises(SettingsError, match=rf"farmcam\.toml: {cause}"):
            load_settings(home)


@given(st.text("0123456789:- ", max_size=12) | st.text() | st.from_regex(r"[0-2]\d:[0-5]\d-[0-2]\d:00"))
def test_any_text_is_refused_or_is_a_window_that_reads_back(text):
    with suppress(ValueError):
        window = parse_window(text)
        assert 0 <= window.start_minute < window.end_minute <= window.start_minute + 1440
        assert parse_window(str(window)) == window


@given(
    st.sampled_from([*re.finditer(r'(?<== )("[^"]*"|[\d.]+|\[.*?\]|\{.*\})', BOTH_RIGS)]),
    st.sampled_from(
        ['""', '"/\\u0000"', "-1", "nan", "1e999", "[]", "[[1]]", "{}", "{ driver = [] }", "07:00:00"]
    ),
)
def test_any_value_anywhere_is_taken_or_refused_in_one_line(place, value):
    try:
        settings = parse_settings(BOTH_RIGS[: place.start()] + value + BOTH_RIGS[place.end() :])
    except SettingsError as error:
        assert "\n" not in str(error)
    else:
        assert len(settings.stations) == 2
