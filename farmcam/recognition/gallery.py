"""Names a sighting from one view's reference photos, or says that it cannot."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farmcam.recognition.embedder import CoatPrint

SURE_SCORE = 0.8
SURE_MARGIN = 0.08
STRANGER_SCORE = 0.68
PLAIN_LENGTH = 0.75
_SHORTLIST = 24


@dataclass(frozen=True)
class Match:
    """`coat_id` is only the best guess: it is her name when `sure`."""

    coat_id: int | None
    score: float
    sure: bool
    stranger: bool  # she is clearly none of the gallery's coats
    plain: bool  # her coat has too little pattern to tell her from others
    runner_up: tuple[int, float] | None = None


class Gallery:
    """The vectors of one view, in memory."""

    def __init__(self) -> None:
        self._vectors: dict[int, NDArray[np.float32]] = {}
        self._means: tuple[NDArray[np.int64], NDArray[np.float32]] | None = None

    def __len__(self) -> int:
        return len(self._vectors)

    def __contains__(self, coat_id: int) -> bool:
        return coat_id in self._vectors

    def add(self, coat_id: int, vectors: ArrayLike) -> None:
        """Add to those she already has."""
        new = np.atleast_2d(np.asarray(vectors, np.float32))
        if new.size:
            self._vectors[coat_id] = np.concatenate([self._vectors.get(coat_id, new[:0]), new])
            self._means = None

    def remove(self, coat_id: int) -> None:
        self._vectors.pop(coat_id, None)
        self._means = None

    def match(self, prints: Sequence[CoatPrint], exclude: Collection[int] = ()) -> Match:
        """Decide once from all the photos of one sighting. She cannot be any coat in `exclude`."""
        if not prints:
            return Match(None, 0.0, sure=False, stranger=False, plain=False)
        ways = np.array([(p.vector, p.vector if p.turned is None else p.turned) for p in prints])
        plain = bool(np.linalg.norm(ways[:, 0], axis=1).mean() < PLAIN_LENGTH)
        ranked = self._ranked(ways, exclude)
        if not ranked:
            return Match(None, 0.0, sure=False, stranger=True, plain=plain)
        (coat_id, score), runner_up = ranked[0], ranked[1] if len(ranked) > 1 else None
        clear = runner_up is None or score - runner_up[1] >= SURE_MARGIN
        return Match(
            coat_id,
            score,
            score >= SURE_SCORE and clear and not plain,
            score < STRANGER_SCORE,
            plain,
            runner_up,
        )

    def lookalikes(self) -> list[tuple[int, int, float]]:
        """Pairs of coats whose photos would pass for each other's, and their score, most alike first."""
        pairs = {}
        for coat_id, vectors in self._vectors.items():
            for other, score in self._ranked(vectors[:, None], {coat_id}):
                if score >= SURE_SCORE:
                    pairs[min(coat_id, other), max(coat_id, other)] = score
        return sorted(((*pair, score) for pair, score in pairs.items()), key=lambda pair: -pair[2])

    def _ranked(self, ways: NDArray[np.float32], exclude: Collection[int]) -> list[tuple[int, float]]:
        """The likeliest coats and their scores, best first, for (photos, ways round, length) vectors."""
        if not self._vectors:
            return []
        if self._means is None:
            self._means = np.array(list(self._vectors)), np.array([v.mean(0) for v in self._vectors.values()])
        coat_ids, means = self._means
        rough = (ways @ means.T).max(1).sum(0)
        shortlist = coat_ids[np.argsort(-rough)[: _SHORTLIST + len(exclude)]].tolist()
        scores = [
            (coat_id, likeness(ways, self._vectors[coat_id]))
            for coat_id in shortlist
            if coat_id not in exclude
        ]
        return sorted(scores, key=lambda pair: -pair[1])


def likeness(ways: NDArray[np.float32], references: NDArray[np.float32]) -> float:
    """The score of one sighting's (photos, ways round, length) vectors against one coat's."""
    nearest = np.sort((ways @ references.T).max(1), axis=1)[:, -2:]
    return float(nearest.mean())
