"""From tracks to animals: each is decided once, from her best few views."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from farmcam.recognition.embedder import CoatPrint
from farmcam.recognition.gallery import Match
from farmcam.recognition.glimpses import Glimpse
from farmcam.recognition.judges import Judge, compare, only_a_guess
from farmcam.recognition.tracking import Track

# Three views name nearly as well as all. A long track gets more, to show whether it stayed on one cow.
_FEWEST_VIEWS, _MOST_VIEWS, _GLIMPSES_A_VIEW = 3, 6, 12
_LEAST_MERIT_SHARE = 0.6
_SHORTEST_SPELL = 3
# Across links that all cost less than this she stayed one cow, and it is a view's name that is wrong.
_LEAST_SLIDE_DOUBT = 0.3
# Smaller than this, a cow can look a stranger to herself.
_LEAST_TELLING_PX = 80
# Side-on, real spines slope by up to 20 degrees in the picture.
_MOST_SLOPE_DEG = 24
# How many of the animals before her a newcomer is compared with, so that hours of video stay linear.
_RECENT_ANIMALS = 40

Embed = Callable[[Sequence[Glimpse]], Sequence[CoatPrint]]


@dataclass(eq=False)
class Animal:
    """One cow in one capture."""

    glimpses: list[Glimpse]
    prints: dict[Glimpse, CoatPrint]
    """Of her best views."""
    best: Glimpse
    """The best view of the side by which she was matched."""
    match: Match

    @property
    def usable(self) -> bool:
        """Whether any view was good enough to name her by."""
        return self.best.flaw is None

    @property
    def may_mislead(self) -> bool:
        """Whether she may look a stranger to herself: seen from far round, or taken for her other flank."""
        best = self.prints[self.best]
        slope_deg = abs((best.heading_deg + 90) % 180 - 90)
        return best.flank_in_doubt or (self.view != "back" and slope_deg > _MOST_SLOPE_DEG)

    @property
    def view(self) -> str:
        return self.prints[self.best].view

    @cached_property
    def frames(self) -> frozenset[int]:
        return frozenset(glimpse.frame for glimpse in self.glimpses)


def best_views(glimpses: Sequence[Glimpse]) -> list[Glimpse]:
    """The best flawless view in each stretch of her time in sight; failing any, the least bad one."""
    clear = [glimpse for glimpse in glimpses if glimpse.flaw is None]
    if not clear:
        return [max(glimpses, key=lambda glimpse: glimpse.merit)]
    least = _LEAST_MERIT_SHARE * max(glimpse.merit for glimpse in clear)
    good = [glimpse for glimpse in clear if glimpse.merit >= least]
    count = min(len(good), _MOST_VIEWS, max(_FEWEST_VIEWS, len(good) // _GLIMPSES_A_VIEW))
    edges = [len(good) * part // count for part in range(count + 1)]
    return [max(good[start:end], key=lambda glimpse: glimpse.merit) for start, end in pairwise(edges)]


def decide(
    judge: Judge, glimpses: list[Glimpse], prints: dict[Glimpse, CoatPrint], taken: Collection[int] = ()
) -> Animal:
    """Match each side that she showed, and go by the one that names her, or else the one seen most."""
    sides: dict[str, list[Glimpse]] = {}
    for glimpse, coat_print in prints.items():
        sides.setdefault(coat_print.view, []).append(glimpse)
    verdicts = [
        (judge.match(glimpses, [prints[one] for one in side], taken), side) for side in sides.values()
    ]
    match, side = max(verdicts, key=lambda pair: (pair[0].sure, len(pair[1]), pair[0].score))
    best = max(side, key=lambda glimpse: (not prints[glimpse].flank_in_doubt, glimpse.merit))
    named = {judge.cow_of(one.coat_id) for one, _ in verdicts if one.sure and one.coat_id is not None}
    return Animal(
        glimpses, prints, best, match if best.flaw is None and len(named) < 2 else only_a_guess(match)
    )


def one_place_each(judge: Judge, animals: list[Animal], rivals: Callable[[Animal, Animal], bool]) -> None:
    """Where two `rivals` claim one cow, the better match keeps her and the other is matched without her."""
    holders: dict[int, list[Animal]] = {}
    for animal in sorted(animals, key=lambda animal: -animal.match.score):
        taken: set[int] = set()
        while animal.match.sure and (coat_id := animal.match.coat_id) is not None:
            others = holders.setdefault(judge.cow_of(coat_id), [])
            if not any(rivals(animal, other) for other in others):
                others.append(animal)
                break
            taken.add(coat_id)
            again = decide(judge, animal.glimpses, animal.prints, taken)
            animal.best = again.best
            # She passed for a cow of the herd, so she must not found a new one as a clear stranger would.
            animal.match = replace(again.match, stranger=False)


def seen_together(first: Animal, second: Animal) -> bool:
    return not first.frames.isdisjoint(second.frames)


class Namer:
    """`embed` is asked for each view once. `may_return` says whether two spells in sight can be one cow's."""

    def __init__(
        self,
        judge: Judge,
        embed: Embed,
        may_return: Callable[[Animal, Animal], bool],
        *,
        is_film: bool = True,
    ) -> None:
        self._is_film = is_film
        self._judge, self._embed, self._may_return = judge, embed, may_return
        self._prints: dict[Glimpse, CoatPrint] = {}

    def animals(self, tracks: Sequence[Track]) -> list[Animal]:
        """In the order of their first appearance."""
        self._embed_new([view for track in tracks for part in _parts(track) for view in best_views(part)])
        pieces = [animal for track in tracks for animal in self._untangled(track)]
        animals = self._reunited(sorted(pieces, key=lambda animal: animal.glimpses[0].frame))
        one_place_each(self._judge, animals, lambda first, second: True)
        return animals

    def _embed_new(self, views: Sequence[Glimpse]) -> None:
        if new := [glimpse for glimpse in views if glimpse not in self._prints]:
            self._prints.update(zip(new, self._embed(new), strict=True))

    def _animal(self, glimpses: list[Glimpse]) -> Animal:
        views = best_views(glimpses)
        self._embed_new(views)
        return decide(self._judge, glimpses, {view: self._prints[view] for view in views})

    def _joined(self, first: Animal, second: Animal) -> Animal:
        views = best_views(sorted([*first.prints, *second.prints], key=lambda glimpse: glimpse.frame))
        glimpses = sorted(first.glimpses + second.glimpses, key=lambda glimpse: glimpse.frame)
        joined = decide(self._judge, glimpses, {view: self._prints[view] for view in views})
        if joined.match.sure or not (named := [one for one in (first, second) if one.match.sure]):
            return joined
        # A spell of poor views, as when she lies down, does not take away a name that good ones earned.
        return replace(max(named, key=lambda one: one.match.score), glimpses=glimpses)

    def _cow(self, match: Match) -> int | None:
        return self._judge.cow_of(match.coat_id) if match.sure and match.coat_id is not None else None

    def _untangled(self, track: Track) -> list[Animal]:
        """One animal, or more if the track slid from one cow onto another."""
        doubts = dict(zip(track.glimpses, track.doubts, strict=True))
        animals: list[Animal] = []
        for animal in (one for part in _parts(track) for one in self._split(part, doubts)):
            if animals and not self._differ(animals[-1], animal):
                animal = self._joined(animals.pop(), animal)
            animals.append(animal)
        return animals

    def _split(self, glimpses: list[Glimpse], doubts: dict[Glimpse, float]) -> list[Animal]:
        """Where two views name two cows, cut at the weakest link between them."""
        animal = self._animal(glimpses)
        # Among so few, another cow's view would have pulled the score below the bar.
        if len(animal.prints) < 2 or (animal.match.sure and len(animal.prints) <= _FEWEST_VIEWS):
            return [animal]
        votes = [(view, self._cow(self._judge.match([view], [one]))) for view, one in animal.prints.items()]
        for (before, one), (after, other) in pairwise(vote for vote in votes if vote[1] is not None):
            if one != other:
                between = range(glimpses.index(before) + 1, glimpses.index(after) + 1)
                cut = max(between, key=lambda index: doubts[glimpses[index]])
                if doubts[glimpses[cut]] >= _LEAST_SLIDE_DOUBT or not self._is_film:
                    return self._split(glimpses[:cut], doubts) + self._split(glimpses[cut:], doubts)
        return [animal]

    def _differ(self, first: Animal, second: Animal) -> bool:
        cows = self._cow(first.match), self._cow(second.match)
        if None not in cows:
            return cows[0] != cows[1]
        # In film, a frame or two that look odd are more likely a bad box than another cow.
        if self._is_film and min(len(first.glimpses), len(second.glimpses)) < _SHORTEST_SPELL:
            return False
        if (
            min(np.ptp(one.best.xyxy.reshape(2, 2), axis=0).max() for one in (first, second))
            < _LEAST_TELLING_PX
        ):
            return False
        likeness = _likeness(first, second)
        return likeness is not None and likeness.stranger and not likeness.plain

    def _reunited(self, pieces: list[Animal]) -> list[Animal]:
        """A cow who left the picture and came back is still one cow."""
        animals: list[Animal] = []
        for piece in pieces:
            cow = self._cow(piece.match)
            likely: list[tuple[float, int]] = []
            for index, earlier in enumerate(animals):
                other = self._cow(earlier.match)
                is_named_alike = cow is not None and cow == other
                if not is_named_alike and (
                    None not in (cow, other) or index < len(animals) - _RECENT_ANIMALS
                ):
                    continue
                if seen_together(earlier, piece) or not self._may_return(earlier, piece):
                    continue
                if is_named_alike:
                    likely.append((np.inf, index))
                elif (likeness := _likeness(earlier, piece)) is not None and likeness.sure:
                    likely.append((likeness.score, index))
            if likely:
                index = max(likely)[1]
                animals[index] = self._joined(animals[index], piece)
            else:
                animals.append(piece)
        return animals


def _parts(track: Track) -> list[list[Glimpse]]:
    return [track.glimpses[start:end] for start, end in pairwise([0, *track.jumps, len(track.glimpses)])]


def _likeness(first: Animal, second: Animal) -> Match | None:
    if not (first.usable and second.usable):
        return None
    return compare(list(first.prints.values()), list(second.prints.values()))
