"""From a parlour's RFID reads and the lane's passages to names for unnamed cows. Pure: see `link_log`."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from farmcam.herd.aligning import FURTHEST_OFFSET_S, Fit, Seconds, confirm_fit, find_fit, pair_chances
from farmcam.herd.rfid_log import RfidRead

# A tag read again this soon after its last read is still at the antenna.
REPEAT = timedelta(seconds=60)
MILKING_GAP = timedelta(minutes=20)
# A parlour that never stops is aligned in pieces of at most this length.
LONGEST_MILKING = timedelta(hours=2)
CLEAR_CHANCE = 0.8
# Support is a sum of chances. One passage can give at most 1, so a name always rests on two or more.
LEAST_SUPPORT = 1.2
SUPPORT_RATIO = 2.5


@dataclass(frozen=True)
class Passage:
    """A lane sighting. `cow_id` is None if she is unknown."""

    sighting_id: int
    started_s: float
    ended_s: float
    cow_id: int | None


@dataclass(frozen=True)
class Pairing:
    read: RfidRead
    passage: Passage
    chance: float

    @property
    def is_clear(self) -> bool:
        return self.chance >= CLEAR_CHANCE


@dataclass(frozen=True)
class Milking:
    """One run of reads. With no `fit` it has no pairings, and `passages` are all those anywhere near."""

    reads: Sequence[RfidRead]
    passages: Sequence[Passage]
    fit: Fit | None = None
    pairings: Sequence[Pairing] = ()


@dataclass(frozen=True)
class Link:
    cow_id: int
    tag: str
    passages: int
    """How many of hers more likely than not went with that tag."""
    last_read: RfidRead


def milkings_of(reads: Iterable[RfidRead]) -> list[list[RfidRead]]:
    """Reads in time order, less their repeats, split where the parlour fell quiet."""
    runs: list[list[RfidRead]] = []
    last: dict[str, RfidRead] = {}
    for read in reads:
        if read.tag not in last or read.at - last[read.tag].at > REPEAT:
            if not runs or read.at - runs[-1][-1].at > MILKING_GAP:
                runs.append([])
            runs[-1].append(read)
        last[read.tag] = read
    pieces = []
    for run in runs:
        count = max(1, math.ceil((run[-1].at - run[0].at) / LONGEST_MILKING))
        size = math.ceil(len(run) / count)
        pieces += [run[start : start + size] for start in range(0, len(run), size)]
    return pieces


def align(
    runs: Iterable[Sequence[RfidRead]], passages: Sequence[Passage], offset_s: float | None = None
) -> list[Milking]:
    """Pair each run of reads with `passages`, which are in time order.

    A milking too short or too regular to fix its own offset borrows the nearest one's, or else `offset_s`.
    """
    times_s = np.array([(passage.started_s, passage.ended_s) for passage in passages]).reshape(-1, 2)

    def near(reads_s: Seconds, offset_s: float, slack_s: float) -> slice:
        ends_s = (reads_s[0] - offset_s - slack_s, reads_s[-1] - offset_s + slack_s)
        return slice(*np.searchsorted(times_s[:, 0], ends_s))

    tried = []
    for run in runs:
        reads_s = np.array([read.at.timestamp() for read in run])
        within = near(reads_s, offset_s or 0.0, FURTHEST_OFFSET_S)
        tried.append((run, reads_s, within, find_fit(reads_s, times_s[within], offset_s or 0.0)))
    known = [(reads_s[0], fit.offset_s) for _, reads_s, _, fit in tried if fit]

    milkings = []
    for run, reads_s, within, fit in tried:
        hint_s = min(known, key=lambda found: abs(found[0] - reads_s[0]))[1] if known else offset_s
        if fit is None and hint_s is not None:
            fit = confirm_fit(reads_s, times_s[within], hint_s)
        if fit is None:
            milkings.append(Milking(run, passages[within]))
            continue
        own = near(reads_s, fit.offset_s, 120)
        nearby = passages[own]
        pairs = pair_chances(reads_s, times_s[own], fit) if len(nearby) > 1 else []
        pairings = [Pairing(run[pair.read], nearby[pair.passage], pair.chance) for pair in pairs]
        milkings.append(Milking(run, nearby, fit, pairings))
    return milkings


def clear_links(milkings: Iterable[Milking], unnamed: Collection[int]) -> list[Link]:
    """The unnamed cows whose passages keep going with one tag, and with no other."""
    by_cow: dict[int, list[Pairing]] = defaultdict(list)
    for milking in milkings:
        for pairing in milking.pairings:
            if pairing.passage.cow_id is not None and pairing.passage.cow_id in unnamed:
                by_cow[pairing.passage.cow_id].append(pairing)
    links = []
    for cow_id, pairings in sorted(by_cow.items()):
        support: dict[str, float] = defaultdict(float)
        for pairing in pairings:
            support[pairing.read.tag] += pairing.chance
        tag = max(support, key=support.__getitem__)
        best = support.pop(tag)
        if best >= LEAST_SUPPORT and best >= SUPPORT_RATIO * max(support.values(), default=0):
            hers = [pairing for pairing in pairings if pairing.read.tag == tag]
            links.append(Link(cow_id, tag, sum(pairing.chance > 0.5 for pairing in hers), hers[-1].read))
    return links


class Company:
    """Who passed at the same milkings. A cow is milked once, so two who keep doing so are two."""

    def __init__(self, milkings: Iterable[Milking]) -> None:
        self._attended: dict[int | None, set[int]] = defaultdict(set)
        for number, milking in enumerate(milkings):
            for passage in milking.passages if milking.fit else ():
                self._attended[passage.cow_id].add(number)

    def are_two(self, cow_id: int, other_id: int) -> bool:
        hers, others = self._attended[cow_id], self._attended[other_id]
        return 2 * len(hers & others) > len(hers)
