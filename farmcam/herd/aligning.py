"""Lines an RFID reader's times up with lane passages, by their rhythm alone.

Who the camera took a cow for plays no part, so the pairs can both name cows and check the camera.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

Seconds = NDArray[np.float64]

# A reader that nobody moved to summer time is out by an hour, and by whatever it has drifted.
FURTHEST_OFFSET_S = 75 * 60.0
MOST_DRIFT = 0.005
# How much the time from camera to reader may vary between cows.
SPREADS_S = (0.7, 1.4, 2.8, 5.6, 11.0)
# Natural-log odds: of these times against unrelated ones, and of the best offset against any other.
LEAST_FIT = 3.0
LEAST_LEAD = 5.0

_STEP_S = 0.5
_NEARBY_S = 5.0
# The shares of cows that one side misses, and of cows that dawdle far beyond the usual spread.
_MISSED = 0.1
_DAWDLERS = 0.07
# A longer pause between cows says nothing of how busy the lane is.
_LONGEST_GAP_S = 120.0
# The reader may stand before the camera, beside it or after it: a cow who stops tells these apart.
_ANCHORS = (1.0, 0.5, 0.0)


@dataclass(frozen=True)
class Fit:
    """A read comes `offset_s` after her passage, mid-milking, and `drift` seconds more for each one since.

    `anchor` is the moment of the passage that this counts from: 0 its start, 1 its end.
    """

    offset_s: float
    drift: float
    spread_s: float
    anchor: float
    log_odds: float


@dataclass(frozen=True)
class Pair:
    """Indices of a read and a passage, and the chance that they are one cow."""

    read: int
    passage: int
    chance: float


def find_fit(reads_s: Seconds, passages_s: Seconds, around_s: float = 0.0) -> Fit | None:
    """The one offset that clearly fits, if there is one. `passages_s` has a start and an end in each row."""
    return _search(reads_s, passages_s, around_s, FURTHEST_OFFSET_S, LEAST_LEAD)


def confirm_fit(reads_s: Seconds, passages_s: Seconds, offset_s: float) -> Fit | None:
    """The fit within a few seconds of an offset that is known some other way, if the times bear it out."""
    return _search(reads_s, passages_s, offset_s, _NEARBY_S, -np.inf)


def pair_chances(reads_s: Seconds, passages_s: Seconds, fit: Fit) -> list[Pair]:
    """Every pair that is at all likely. No read's chances, nor any passage's, add up to more than 1."""
    moments_s = _moments(passages_s, fit.anchor)
    order = np.argsort(moments_s)
    due_s = _undrifted(reads_s, fit.drift) - fit.offset_s
    reach_s = _reach_s(fit.spread_s)
    first, last = np.searchsorted(moments_s[order], (due_s - reach_s, due_s + reach_s))
    read = np.repeat(np.arange(len(due_s)), last - first)
    passage = np.concatenate([order[a:b] for a, b in zip(first, last, strict=True)])
    odds = _density(due_s[read] - moments_s[passage], fit.spread_s) * _mean_gap_s(moments_s) / _MISSED**2

    # Sinkhorn's scaling, with "nobody" as one more partner. It errs towards doubt, as naming should.
    passage_free = np.ones(len(moments_s))
    for _ in range(200):
        read_free = 1 / (1 + np.bincount(read, odds * passage_free[passage], len(due_s)))
        passage_free = 1 / (1 + np.bincount(passage, odds * read_free[read], len(moments_s)))
    chances = odds * read_free[read] * passage_free[passage]
    return [Pair(int(read[i]), int(passage[i]), float(chances[i])) for i in np.flatnonzero(chances > 0.01)]


def _search(
    reads_s: Seconds, passages_s: Seconds, around_s: float, range_s: float, lead: float
) -> Fit | None:
    if len(reads_s) < 2 or len(passages_s) < 2:
        return None
    offsets_s = around_s + np.arange(-range_s, range_s + _STEP_S / 2, _STEP_S)
    curves = {
        (drift, spread_s, anchor): curve
        for anchor in _ANCHORS
        for drift, spread_s, curve in _curves(reads_s, _moments(passages_s, anchor), offsets_s, (0.0,))
    }
    anchor = max(curves, key=lambda key: curves[key].max())[2]
    # Steps that move the milking's ends by about a second.
    steps = int(np.clip(np.ptp(reads_s) * MOST_DRIFT / 2, 0, 18))
    drifts = tuple(sign * step * MOST_DRIFT / steps for step in range(1, steps + 1) for sign in (1, -1))
    for drift, spread_s, curve in _curves(reads_s, _moments(passages_s, anchor), offsets_s, drifts):
        # Most clocks keep time to a second through one milking, so a drift must earn its place.
        curves[drift, spread_s, anchor] = curve - np.log(len(drifts))

    (drift, spread_s, anchor), best = max(curves.items(), key=lambda item: item[1].max())
    offset_s, log_odds = float(offsets_s[best.argmax()]), float(best.max())
    elsewhere = np.abs(offsets_s - offset_s) > 3 * spread_s + 2
    rival = max(curve[elsewhere].max(initial=-np.inf) for key, curve in curves.items() if key[2] == anchor)
    if log_odds < LEAST_FIT or log_odds - rival < lead:
        return None
    return Fit(offset_s, drift, spread_s, anchor, log_odds)


def _curves(
    reads_s: Seconds, moments_s: Seconds, offsets_s: Seconds, drifts: tuple[float, ...]
) -> Iterator[tuple[float, float, Seconds]]:
    """For each drift and spread, the log odds of every offset: one correlation does them all."""
    pad_s = _reach_s(max(SPREADS_S)) + np.ptp(reads_s) * MOST_DRIFT
    start_s = reads_s.min() - pad_s
    size = 1 << int((np.ptp(reads_s) + np.ptp(offsets_s) + 2 * pad_s) / _STEP_S + 2).bit_length()

    def spectrum(times_s: Seconds) -> NDArray[np.complex128]:
        ticks = np.rint((times_s - start_s) / _STEP_S).astype(np.intp)
        return np.fft.rfft(np.bincount(ticks[(ticks >= 0) & (ticks < size)], minlength=size))

    passing = spectrum(moments_s + offsets_s[-1])
    lags_s = np.fft.fftfreq(size, 1 / (size * _STEP_S)).astype(np.float64)
    gap_s = _mean_gap_s(moments_s)
    worth = {}
    for spread_s in SPREADS_S:
        expected = np.fft.irfft(np.multiply(passing, np.fft.rfft(_density(lags_s, spread_s)))).clip(0)
        worth[spread_s] = np.fft.rfft(np.log(_MISSED + (1 - _MISSED) * expected * gap_s))
    reading = {drift: spectrum(_undrifted(reads_s, drift)).conj() for drift in drifts}
    for drift, spread_s in product(drifts, SPREADS_S):
        yield drift, spread_s, np.fft.irfft(worth[spread_s] * reading[drift])[len(offsets_s) - 1 :: -1].copy()


def _moments(passages_s: Seconds, anchor: float) -> Seconds:
    return passages_s[:, 0] + anchor * (passages_s[:, 1] - passages_s[:, 0])


def _undrifted(reads_s: Seconds, drift: float) -> Seconds:
    middle_s = float(reads_s.min() + reads_s.max()) / 2
    return reads_s - drift * (reads_s - middle_s)


def _mean_gap_s(moments_s: Seconds) -> float:
    return max(1.0, float(np.diff(np.sort(moments_s)).clip(0, _LONGEST_GAP_S).mean()))


def _tail_s(spread_s: float) -> float:
    return 3 + 3 * spread_s


def _reach_s(spread_s: float) -> float:
    return 5 * _tail_s(spread_s)


def _density(late_s: Seconds, spread_s: float) -> Seconds:
    """How likely a read is to come this much after it is due."""
    usual = np.exp(-0.5 * (late_s / spread_s) ** 2) / (spread_s * np.sqrt(2 * np.pi))
    dawdling = np.exp(-np.abs(late_s) / _tail_s(spread_s)) / (2 * _tail_s(spread_s))
    density: Seconds = (1 - _DAWDLERS) * usual + _DAWDLERS * dawdling
    return density
