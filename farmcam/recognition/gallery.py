"""Names a sighting from one view's reference photos, or says that it cannot."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike, NDArray

from farmcam.recognition.embedder import CoatPrint
from farmcam.recognition.likeness import both_ways, likenesses, one_way_round

# These belong to the shipped embedding. They were chosen on real backs and on simulated herds.
SURE_SCORE = 0.745  # names a cow in a small herd
SURE_MARGIN = 0.06  # over the runner-up
PLAIN_LENGTH = 0.965  # a vector is shorter the commoner its pattern
# The more coats there are, the better the best of them fits a stranger, so the bar rises with them.
_COATS, _BARS = (24, 100, 10_000), (SURE_SCORE, 0.81, 0.92)
_DOUBT = 0.05  # this far under the bar she is neither named nor a stranger
# In simulated herds, 1 stranger in 100 scores this far above what 1 in 5 reaches.
_FIFTH_TO_HUNDREDTH = 0.075
_FEWEST_PROBES, _MOST_PROBES = 30, 100
_SHORTLIST = 10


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
        # A row of `_means` for each coat ever added, so that a change touches one row.
        self._rows: dict[int, int] = {}
        self._coat_ids: list[int] = []
        self._means = np.zeros((0, 0), np.float32)
        self._probed_size, self._probed_bar = 0, 0.0

    def __len__(self) -> int:
        return len(self._vectors)

    def __contains__(self, coat_id: int) -> bool:
        return coat_id in self._vectors

    def add(self, coat_id: int, vectors: ArrayLike) -> None:
        """Add to those she already has."""
        new = np.atleast_2d(np.asarray(vectors, np.float32))
        if not new.size:
            return
        self._vectors[coat_id] = one_way_round(np.concatenate([self._vectors.get(coat_id, new[:0]), new]))
        if coat_id not in self._rows:
            self._rows[coat_id] = len(self._coat_ids)
            self._coat_ids.append(coat_id)
        if len(self._coat_ids) > len(self._means):
            self._means = np.resize(self._means, (2 * len(self._coat_ids), new.shape[1]))
        total = self._vectors[coat_id].sum(0)
        self._means[self._rows[coat_id]] = total / max(np.linalg.norm(total), 1e-6)

    def remove(self, coat_id: int) -> None:
        if self._vectors.pop(coat_id, None) is not None:
            self._means[self._rows[coat_id]] = 0

    @property
    def bar(self) -> float:
        """The score that names a cow. It rises with the herd's size, and where coats are very alike."""
        size = len(self)
        if abs(size - self._probed_size) > self._probed_size / 10:
            self._probed_size, self._probed_bar = size, self._herds_own_bar()
        return max(float(np.interp(math.log1p(size), np.log1p(_COATS), _BARS)), self._probed_bar)

    def match(self, prints: Sequence[CoatPrint], exclude: Collection[int] = ()) -> Match:
        """Decide once from all the photos of one sighting. She cannot be any coat in `exclude`."""
        if not prints:
            return Match(None, 0.0, sure=False, stranger=False, plain=False)
        vectors = np.array([one.vector for one in prints])
        plain = _is_plain(vectors)
        ranked = self._ranked(vectors, exclude)
        if not ranked:
            return Match(None, 0.0, sure=False, stranger=True, plain=plain)
        (coat_id, score), runner_up = ranked[0], ranked[1] if len(ranked) > 1 else None
        clear = runner_up is None or score - runner_up[1] >= SURE_MARGIN
        bar = self.bar
        # Dirt or glare can give a plain stranger some pattern, so a plain coat names nobody.
        sure = score >= bar and clear and not plain and not _is_plain(self._vectors[coat_id])
        return Match(coat_id, score, sure, score < bar - _DOUBT, plain, runner_up)

    def plainness(self) -> dict[int, bool]:
        """For each coat, whether it has too little pattern to name anybody."""
        return {coat_id: _is_plain(vectors) for coat_id, vectors in self._vectors.items()}

    def lookalikes(self) -> list[tuple[int, int, float]]:
        """Pairs of coats, not both plain, that would pass for each other, with scores, most alike first."""
        pairs = {}
        for coat_id, vectors in self._vectors.items():
            for other, score in self._ranked(vectors, {coat_id}):
                if score >= self.bar and not (_is_plain(vectors) and _is_plain(self._vectors[other])):
                    pairs[min(coat_id, other), max(coat_id, other)] = score
        return sorted(((*pair, score) for pair, score in pairs.items()), key=lambda pair: -pair[2])

    def _herds_own_bar(self) -> float:
        """Each cow is a stranger to the rest, so the herd's own photos show how well strangers will score."""
        patterned = [coat_id for coat_id, vectors in self._vectors.items() if not _is_plain(vectors)]
        if len(patterned) < _FEWEST_PROBES:
            return 0.0
        probes = patterned[:: math.ceil(len(patterned) / _MOST_PROBES)]
        nearest = [self._ranked(self._vectors[coat_id][:1], {coat_id})[0][1] for coat_id in probes]
        # One animal can be there twice, once unnamed; a likeness that would name her is no stranger's.
        strangers = [score for score in nearest if score < SURE_SCORE + SURE_MARGIN]
        return float(np.quantile(strangers, 0.8)) + _FIFTH_TO_HUNDREDTH if strangers else 0.0

    def _ranked(self, vectors: NDArray[np.float32], exclude: Collection[int]) -> list[tuple[int, float]]:
        """The likeliest coats for one sighting's vectors, and their scores, best first."""
        if not self._vectors:
            return []
        ways = both_ways(vectors)
        rough = ways.reshape(-1, ways.shape[2]) @ self._means[: len(self._coat_ids)].T
        order = np.argsort(-rough.reshape(*ways.shape[:2], -1).max(0).sum(0))
        candidates = (self._coat_ids[row] for row in order)
        shortlist = list(
            islice((one for one in candidates if one in self and one not in exclude), _SHORTLIST)
        )
        scores = likenesses(ways, [self._vectors[coat_id] for coat_id in shortlist])
        return sorted(zip(shortlist, scores, strict=True), key=lambda pair: -pair[1])


def _is_plain(vectors: NDArray[np.float32]) -> bool:
    return bool(np.linalg.norm(vectors, axis=1).mean() < PLAIN_LENGTH)
