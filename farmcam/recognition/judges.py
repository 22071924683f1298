"""The two ways to put a name to a cow: by the gallery, or by the class that an identity detector gave her."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from farmcam.recognition.embedder import CoatPrint
from farmcam.recognition.gallery import Gallery, Match
from farmcam.recognition.glimpses import Glimpse

# The share of a track's score-weighted class votes that names her.
_SURE_VOTE = 2 / 3


class Judge(Protocol):
    def match(
        self, glimpses: Sequence[Glimpse], prints: Sequence[CoatPrint], taken: Collection[int] = ()
    ) -> Match:
        """Who she is. The prints are of one coat view, and `taken` are answers that cows beside her have."""

    def cow_of(self, coat_id: int) -> int:
        """The same number for all of one cow's coats."""


@dataclass(frozen=True)
class ByGallery:
    galleries: Mapping[str, Gallery]
    cow_of: Callable[[int], int]
    absent: Collection[int] = ()
    """The coats of cows who had left the farm by then."""

    def match(
        self, glimpses: Sequence[Glimpse], prints: Sequence[CoatPrint], taken: Collection[int] = ()
    ) -> Match:
        return self.galleries[prints[0].view].match(prints, {*self.absent, *taken} if taken else self.absent)


class ByClass:
    """A match's `coat_id` is here the detector's class."""

    def match(
        self, glimpses: Sequence[Glimpse], prints: Sequence[CoatPrint], taken: Collection[int] = ()
    ) -> Match:
        voters = [glimpse for glimpse in glimpses if glimpse.flaw is None] or glimpses
        votes: dict[int, float] = defaultdict(float)
        for glimpse in voters:
            votes[glimpse.class_id] += glimpse.score
        winner = max(votes, key=votes.__getitem__)
        sure = winner not in taken and votes[winner] >= _SURE_VOTE * sum(votes.values())
        return Match(winner, votes[winner] / len(voters), sure=sure, stranger=False, plain=False)

    def cow_of(self, coat_id: int) -> int:
        return coat_id


def only_a_guess(match: Match) -> Match:
    return replace(match, sure=False, stranger=False)


def compare(first: Sequence[CoatPrint], second: Sequence[CoatPrint]) -> Match | None:
    """One sighting against another, as if that were enrolled; None if they show no side in common."""
    for view in dict.fromkeys(one.view for one in first):
        if theirs := [one for one in second if one.view == view]:
            gallery = Gallery()
            gallery.add(0, [one.vector for one in first if one.view == view])
            return gallery.match(theirs)
    return None
