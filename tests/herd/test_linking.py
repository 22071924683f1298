from datetime import UTC, datetime

import pytest

from farmcam.herd.linking import Passage, align, clear_links, milkings_of
from farmcam.herd.rfid_log import RfidRead
from farmcam.sim.barn import lane, rfid
from farmcam.sim.barn.habits import Routine
from farmcam.sim.herd import make_herd

COWS = make_herd(4, 60)
EVERYONE = range(1000)
START_S = 1_772_352_000


def milked(milkings=3, day=0, cows=COWS):
    routine = Routine(4, cows)
    lanes = [
        lane.milking((day, n), routine.milking_order(day, n), START_S + n * 15_000) for n in range(milkings)
    ]
    return [passage for one in lanes for passage in one.passages if passage.direction > 0]


def as_reads(log):
    return [RfidRead(datetime.fromtimestamp(at_s, UTC), tag, 0) for at_s, tag in log]


def as_seen(passages):
    return [Passage(n, one.started_s, one.ended_s, int(one.cow.tag)) for n, one in enumerate(passages)]


def aligned(passages, reader, seen=None):
    return align(milkings_of(as_reads(rfid.reads(4, passages, reader))), seen or as_seen(passages))


@pytest.mark.parametrize(
    "reader",
    [
        rfid.Reader(),
        rfid.Reader(offset_s=-3650),
        rfid.Reader(drift_s_a_day=300),
        rfid.Reader(repeated=0.7),
    ],
)
def test_three_milkings_name_nearly_all_and_nobody_wrongly(reader):
    milkings = aligned(milked(), reader)
    links = clear_links(milkings, EVERYONE)
    assert milkings[0].fit.offset_s == pytest.approx(reader.offset_s + 3, abs=2)
    assert len(links) >= 0.95 * len(COWS)
    assert all(link.cow_id == int(link.tag) for link in links)


def test_a_reader_far_from_the_camera_names_fewer_and_still_nobody_wrongly():
    links = clear_links(aligned(milked(5), rfid.Reader(walk_s=(5, 15))), EVERYONE)
    assert len(links) > len(COWS) / 2
    assert all(link.cow_id == int(link.tag) for link in links)


def test_one_milking_names_nobody():
    milkings = aligned(milked(1), rfid.Reader())
    assert milkings[0].fit and clear_links(milkings, EVERYONE) == []


def test_another_days_log_does_not_line_up():
    assert [milking.fit for milking in aligned(milked(), rfid.Reader(), as_seen(milked(day=1)))] == [None] * 3


def test_a_group_that_is_really_two_cows_is_not_named():
    passages = milked()
    seen = [Passage(p.sighting_id, p.started_s, p.ended_s, max(p.cow_id, 102)) for p in as_seen(passages)]
    named = {link.cow_id for link in clear_links(aligned(passages, rfid.Reader(missed=0), seen), EVERYONE)}
    assert 102 not in named and len(named) > 50


def test_cows_in_perfect_step_need_the_offset_given():
    times_s = [(START_S + milking * 15_000 + 12 * n, n) for milking in range(2) for n in range(30)]
    seen = [Passage(index, at_s - 2, at_s, n) for index, (at_s, n) in enumerate(times_s)]
    runs = milkings_of(as_reads((at_s + 90, str(n)) for at_s, n in times_s if n))
    assert clear_links(align(runs, seen), EVERYONE) == []
    links = clear_links(align(runs, seen, offset_s=88), EVERYONE)
    assert [(link.cow_id, link.tag) for link in links] == [(n, str(n)) for n in range(1, 30)]


def test_a_parlour_that_never_stops_is_cut_into_pieces_and_repeats_are_dropped():
    log = [(START_S + 30 * n + again, str(n)) for n in range(1000) for again in (0, 5)]
    assert [len(run) for run in milkings_of(as_reads(log))] == [200] * 5
