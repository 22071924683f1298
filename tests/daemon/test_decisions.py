"""The supervisor's decisions."""

import logging
import socket
import sys
import time
import uuid
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from farmcam.capture import notes
from farmcam.capture.pause import pause
from farmcam.capture.schedule import Span
from farmcam.clock import Clock
from farmcam.daemon.housekeeping import CHORES, due_at
from farmcam.daemon.ledger import Ledger
from farmcam.daemon.logs import LineFormatter
from farmcam.daemon.notify import Notifier
from farmcam.daemon.openings import opening_at
from farmcam.daemon.station_keeper import StationKeeper
from farmcam.home import Home
from farmcam.settings import parse_settings
from tests.capture.fakes import VirtualClock, station

ZONE = ZoneInfo("UTC")
LANE = station("""kind = "lane"
windows = ["08:00-09:00", "17:00-18:00"]
camera = { driver = "sim" }
beams = { driver = "sim" }""")


def at(text):
    return text and datetime.fromisoformat(f"2026-03-01T{text}Z")


@pytest.mark.parametrize(
    ("now", "last_cow", "end"),
    [
        ("08:30", "08:29", "09:00"),
        ("09:00", "08:45", None),
        ("09:00", "08:55", "09:05"),
        ("09:40", "09:35", "09:45"),
        ("09:59", "09:58", "10:00"),
        ("10:00", "09:59", None),
        ("07:00", "08:55", None),
        ("09:01", None, None),
    ],
)
def test_a_lane_stays_open_while_cows_pass_up_to_a_cap(now, last_cow, end):
    times = {"planned_start": at("08:00"), "planned_end": at("09:00"), "started_at": at("08:00")}
    run = notes.WindowRun(station="a", kind="lane", **times)
    opening = opening_at(at(now), LANE, ZONE, None, run, at(last_cow))
    assert (opening and opening.end) == at(end)


def test_a_request_opens_a_window_only_between_the_planned_ones():
    request = Span(at("07:50"), at("08:10"))
    assert opening_at(at("07:55"), LANE, ZONE, request).manual
    assert not opening_at(at("08:05"), LANE, ZONE, request).manual
    assert opening_at(at("07:55"), LANE.model_copy(update={"enabled": False}), ZONE, request) is None


class Keeping:
    """A keeper whose station is paused, so that it keeps the record and starts nothing."""

    def __init__(self, home, now):
        self.ledger, clock = Ledger(home), VirtualClock()
        clock.seconds = (at(now) - clock.now()).total_seconds()
        pause(home, "a")
        self.keeper = StationKeeper(home, "a", LANE, ZONE, self.ledger, clock)
        self.tend(now)

    def tend(self, now, stepped=False):
        if stepped:
            self.keeper.account_for_step(at(now))
        self.keeper.tend(at(now), None, 45)
        self.ledger.save(at(now), force=True)


def record(home, kind):
    latest = {note.id: note for _, note in notes.pending(home) if note.note == kind}
    return sorted(
        (
            getattr(note, "cause", "run"),
            f"{note.started_at:%H:%M}",
            note.ended_at and f"{note.ended_at:%H:%M}",
        )
        for note in latest.values()
    )


@pytest.mark.parametrize(
    ("last_alive", "restart", "gaps", "runs"),
    [
        ("06:00", "07:00", [], []),
        ("07:00", "12:00", [("08:00", "09:00")], []),
        ("08:20", "12:00", [("08:20", "09:00")], [("08:20", "08:20")]),
        ("08:20", "08:40", [("08:20", "08:40")], [("08:20", None)]),
        ("07:00", "17:30", [("08:00", "17:30")], [("17:30", None)]),
    ],
)
def test_windows_missed_in_a_power_cut_are_an_outage(tmp_path, last_alive, restart, gaps, runs):
    home = Home(tmp_path)
    Keeping(home, last_alive)
    Keeping(home, restart)
    assert [times[1:] for times in record(home, "outage") if times[0] == "daemon"] == gaps
    assert [times[1:] for times in record(home, "window_run")] == runs


def test_steps_of_the_clock_open_and_close_windows_and_leave_no_time_running_backwards(tmp_path):
    home = Home(tmp_path)
    keeping = Keeping(home, "08:30")
    for now, is_open in [
        ("06:00", False),
        ("12:00", False),
        ("17:10", True),
        ("17:05", True),
        ("20:00", False),
    ]:
        keeping.tend(now, stepped=True)
        assert (keeping.keeper.opening is not None) == is_open
    everything = record(home, "outage") + record(home, "window_run")
    assert all(started <= ended for _, started, ended in everything)
    assert ("daemon", "08:00", "09:00") in everything and len(record(home, "window_run")) == 2


def test_the_record_waits_in_memory_for_a_disk_that_refuses_it(tmp_path):
    home = Home(tmp_path)
    home.queue.touch()
    keeping = Keeping(home, "08:30")
    keeping.tend("09:00")
    home.queue.unlink()
    keeping.tend("09:10")
    assert record(home, "outage") == [("paused", "08:30", "09:00")]


@pytest.mark.parametrize("day", ["2026-03-28", "2026-10-24"])
def test_the_backup_is_due_once_a_night_in_the_farms_zone_and_is_caught_up(day):
    settings = parse_settings('timezone = "Europe/Amsterdam"')
    backup = next(chore for chore in CHORES if chore.name == "backup")
    noon = datetime.fromisoformat(f"{day}T12:00Z")
    first = due_at(backup, settings, noon, noon)
    second = due_at(backup, settings, first, first)
    assert [moment.astimezone(settings.zone).hour for moment in (first, second)] == [3, 3]
    assert second.astimezone(UTC) - first.astimezone(UTC) == timedelta(days=1)
    assert due_at(backup, settings, noon, noon + timedelta(days=9)) == first
    assert due_at(backup, settings, noon + timedelta(days=900), noon) == noon


def test_the_watchdog_is_fed_on_an_abstract_socket_and_only_by_its_own_process():
    name = uuid.uuid4().hex
    environment = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "60000000"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        Notifier({**environment, "WATCHDOG_PID": "0"}).feed_watchdog(100)
        notifier = Notifier(environment)
        for now_s in (100, 101, 130):
            notifier.feed_watchdog(now_s)
        notifier.send("STOPPING=1")
        assert [systemd.recv(99) for _ in range(3)] == [b"WATCHDOG=1", b"WATCHDOG=1", b"STOPPING=1"]


def test_every_journal_line_has_its_priority_and_none_has_a_password_or_an_escape():
    try:
        raise OSError("rtsp://admin:p@ss@camera.invalid/1 said \x1b[2J")
    except OSError:
        entry = logging.LogRecord("farmcam", logging.ERROR, "", 0, "failed", (), sys.exc_info())
    text = LineFormatter("worker", for_journal=True).format(entry)
    assert all(line.startswith("<3>worker: ") for line in text.split("\n"))
    assert "camera.invalid" in text and "p@ss" not in text and "\x1b" not in text


def test_a_real_lane_that_sees_cows_pushes_its_windows_end_back(tmp_path):
    home, now = Home(tmp_path), datetime.now(UTC)
    ledger, start = Ledger(home), now - timedelta(hours=1)
    times = {"planned_start": start, "planned_end": now, "started_at": start}
    ledger.set_run(notes.WindowRun(station="a", kind="lane", **times))
    ledger.page("a").last_cow = now
    keeper = StationKeeper(home, "a", LANE.model_copy(update={"windows": ()}), ZONE, ledger, Clock())
    try:
        while keeper.opening is None or keeper.opening.end == now + timedelta(minutes=10):
            keeper.tend(datetime.now(UTC), None, 45)
            assert keeper.opening is not None and datetime.now(UTC) < now + timedelta(seconds=90)
            time.sleep(0.05)
    finally:
        keeper.leave(datetime.now(UTC))
        while not keeper.has_left():
            time.sleep(0.05)
    assert keeper.opening.end > now + timedelta(minutes=10)
