"""The log of a parlour's ear-tag reader, which stands a few steps past the lane's camera."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path

from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.lane import Passage


@dataclass(frozen=True)
class Reader:
    """Its clock is `offset_s` ahead at the first passage, and gains `drift_s_a_day`.

    `walk_s` is the range of times from the beams to the reader. A share of cows, `dawdles`, take up to
    `dawdle_s` longer, and are overtaken.
    """

    offset_s: float = 90.0
    drift_s_a_day: float = 20.0
    missed: float = 0.05
    repeated: float = 0.1
    walk_s: tuple[float, float] = (2.0, 4.0)
    dawdles: float = 0.04
    dawdle_s: float = 12.0


def reads(seed: int, passages: Iterable[Passage], reader: Reader) -> list[tuple[float, str]]:
    """Time on the reader's clock, in whole seconds, and tag. Cows going back do not pass the reader."""
    draw = dice(seed, "rfid")
    onward = [passage for passage in passages if passage.direction > 0]
    log = []
    for passage in onward:
        at_s = passage.ended_s + draw.uniform(*reader.walk_s)
        if draw.random() < reader.dawdles:
            at_s += draw.uniform(0, reader.dawdle_s)
        at_s += reader.offset_s + reader.drift_s_a_day * (at_s - onward[0].ended_s) / 86400
        if draw.random() < reader.missed:
            continue
        log.append((at_s // 1, passage.cow.tag))
        while draw.random() < reader.repeated:
            at_s += draw.uniform(1, 15)
            log.append((at_s // 1, passage.cow.tag))
    return sorted(log)


def write_log(path: Path, log: Iterable[tuple[float, str]], zone: tzinfo) -> None:
    """Save `log`, whose times count from the epoch, in local time with semicolons."""
    lines = [f"{datetime.fromtimestamp(at_s, zone):%Y-%m-%d %H:%M:%S};{tag}\n" for at_s, tag in log]
    path.write_text("Time;Tag\n" + "".join(lines))
