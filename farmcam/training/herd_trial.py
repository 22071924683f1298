"""Measures naming on cows whose tags are known, with every cow once in the herd and once a stranger."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from farmcam.recognition.embedder import CoatPrint
from farmcam.recognition.gallery import Gallery, Match

_MOST_SMALL_HERDS = 10

PrintsByTag = Mapping[str, Sequence[CoatPrint]]


@dataclass(frozen=True)
class Answer:
    """What the gallery said about one sighting."""

    enrolled: bool
    right: bool  # the best guess was her
    match: Match


@dataclass(frozen=True)
class Tally:
    asked: int  # sightings of enrolled cows
    rank_1: int
    named: int
    wrong: int
    strangers: int
    strangers_named: int

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> "Tally":
        herd = [answer for answer in answers if answer.enrolled]
        strangers = [answer for answer in answers if not answer.enrolled]
        return cls(
            asked=len(herd),
            rank_1=sum(answer.right for answer in herd),
            named=sum(answer.right and answer.match.sure for answer in herd),
            wrong=sum(not answer.right and answer.match.sure for answer in herd),
            strangers=len(strangers),
            strangers_named=sum(answer.match.sure for answer in strangers),
        )


def halves(tags: Collection[str]) -> list[list[str]]:
    """The herds of the two folds: every other cow, then the rest."""
    return [sorted(tags)[start::2] for start in (0, 1)]


def ask(
    references: PrintsByTag, queries: PrintsByTag, herd: Sequence[str], together: int = 1
) -> Iterator[Answer]:
    """Enrol `herd`, then ask about every cow, `together` of her photos at a time."""
    for view in sorted({found.view for prints in queries.values() for found in prints}):
        gallery = Gallery()
        for coat_id, tag in enumerate(herd):
            gallery.add(coat_id, [found.vector for found in references[tag] if found.view == view])
        for tag, prints in queries.items():
            seen = [found for found in prints if found.view == view]
            # A flank that was never enrolled is as good as a stranger's.
            enrolled = tag in herd and herd.index(tag) in gallery
            for start in range(0, len(seen) - together + 1, together):
                match = gallery.match(seen[start : start + together])
                yield Answer(enrolled, match.coat_id is not None and herd[match.coat_id] == tag, match)


def two_folds(references: PrintsByTag, queries: PrintsByTag, together: int = 1) -> list[Answer]:
    return [answer for herd in halves(references) for answer in ask(references, queries, herd, together)]


def in_threes(references: PrintsByTag, queries: PrintsByTag) -> list[Answer]:
    """A farm's first hour, when few are enrolled and nearly every cow is a stranger."""
    tags = sorted(references)
    herds = [tags[start : start + 3] for start in range(0, len(tags), 3)][:_MOST_SMALL_HERDS]
    return [answer for herd in herds for answer in ask(references, queries, herd)]


def curve(answers: Sequence[Answer]) -> list[tuple[float, int, int]]:
    """Had the score alone decided: each threshold, the sightings rightly named, and the strangers named."""
    points, named, strangers = [], 0, 0
    for answer in sorted(answers, key=lambda answer: -answer.match.score):
        named += answer.right
        strangers += not answer.enrolled
        points.append((answer.match.score, named, strangers))
    return points
