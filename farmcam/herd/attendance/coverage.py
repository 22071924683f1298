"""Whether a window can be believed. A dirty lens is one station's trouble, and no cow's absence."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from farmcam.capture.spool import Spool, SpoolError
from farmcam.herd.attendance.findings import Coverage
from farmcam.herd.attendance.tally import Tally
from farmcam.herd.attendance.windows import Window
from farmcam.home import Home

FEWEST_SIGHTINGS = 20
# How far the share of sightings named may fall below the station's usual, before chance is allowed for.
NAMED_SHARE_DROP = 0.15
NAMED_SHARE_DEVIATIONS = 4
# With no usual share yet: the least that a camera names of a herd that it knows.
LEAST_NAMED_SHARE = 0.25
MOST_ASIDE_READ = 200
NOTHING_CAPTURED = "nothing was captured"


@dataclass(frozen=True)
class Backlog:
    """When the captures that the worker has yet to record began."""

    oldest_waiting: dict[str, datetime]
    aside: list[tuple[str, datetime]]

    def holds_up(self, window: Window) -> str | None:
        if self.oldest_waiting.get(window.station, window.ended_at) < window.ended_at:
            return "its captures are still in the queue"
        # A rail passes a cow again; a lane does not.
        aside = (at for station, at in self.aside if station == window.station and window.kind == "lane")
        if any(window.started_at <= at < window.ended_at for at in aside):
            return "a capture was set aside; see `farmcam queue`"
        return None


def read_backlog(home: Home) -> Backlog:
    spool, backlog = Spool(home), Backlog({}, [])
    for capture in spool.oldest_waiting():
        with suppress(SpoolError):  # The worker may have taken it meanwhile.
            if capture.manifest.dated:
                backlog.oldest_waiting[capture.manifest.station] = capture.manifest.started_at
    for capture in spool.aside()[-MOST_ASIDE_READ:]:
        with suppress(SpoolError):
            backlog.aside.append((capture.manifest.station, capture.manifest.started_at))
    return backlog


def usual_named_share(earlier: Sequence[Tally]) -> float | None:
    """The upper quartile, so that a lens left dirty for a week does not become the norm."""
    shares = sorted(one.named_share for one in earlier if one.nameable >= FEWEST_SIGHTINGS)
    return shares[len(shares) * 3 // 4] if shares else None


def judge(
    tally: Tally, backlog: Backlog, usual_share: float | None, knows_the_herd: bool = False
) -> tuple[Coverage, str | None]:
    record, window = tally.record, tally.record.window
    if window.is_open:
        return Coverage.OPEN, "the window is still open"
    if waiting := backlog.holds_up(window):
        return Coverage.PROCESSING, waiting
    if window.down:
        return Coverage.DOWN, window.down
    if window.unreliable:
        return Coverage.UNRELIABLE, window.unreliable
    if not record.captures:
        return Coverage.DOWN, NOTHING_CAPTURED
    if record.bad_pictures * 2 > record.captures:
        return Coverage.UNRELIABLE, "most pictures were unfit; check the lens and the light"
    if window.routine and (reason := names_too_few(tally, usual_share, knows_the_herd)):
        return Coverage.UNRELIABLE, reason
    return Coverage.WATCHED, None


def names_too_few(tally: Tally, usual: float | None, knows_the_herd: bool) -> str | None:
    if tally.nameable < FEWEST_SIGHTINGS:
        return None
    if usual is None:
        least, against = (LEAST_NAMED_SHARE if knows_the_herd else 0), ""
    else:
        by_chance = NAMED_SHARE_DEVIATIONS * (usual * (1 - usual) / tally.nameable) ** 0.5
        least, against = usual - max(NAMED_SHARE_DROP, by_chance), f" (usually {usual:.0%})"
    if tally.named_share >= least:
        return None
    return f"only {tally.named_share:.0%} of sightings were named{against}; check the lens and the light"
