"""How alike one sighting's photos and one coat's are.

Each photo is a coat plus the noise of its light and pose. Averaging photos cancels noise and so shortens the
vector; giving some of that length back credits a sighting whose photos differ and still agree on one cow.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from farmcam.recognition.embedder import turned

Vectors = NDArray[np.float32]

# A reference photo that scores this much less than the nearest counts 1/e as much.
_TEMPERATURE = 0.1
# The powers to which the lost length is given back, for a coat's photos and for a sighting's.
_COAT_CREDIT, _SIGHTING_CREDIT = 0.5, 0.5
# A photo that scores less may be of another cow, and then the sighting earns no credit.
_LEAST_AGREEING = 0.55
_FAR_BELOW_ANY = -20


def both_ways(vectors: Vectors) -> Vectors:
    """From (photos, length) to (2, photos, length): as they are, and turned."""
    return np.array([vectors, turned(vectors)])


def one_way_round(vectors: Vectors) -> Vectors:
    """One coat's vectors, each turned if it then looks more like the most typical of them."""
    ways = both_ways(vectors)
    scores = ways @ vectors.T
    typical = scores.max(0).sum(0).argmax()
    chosen: Vectors = ways[scores[:, :, typical].argmax(0), np.arange(len(vectors))]
    return chosen


def likenesses(ways: Vectors, coats: Sequence[Vectors]) -> list[float]:
    """The scores of a sighting's vectors, `both_ways`, against each coat's, `one_way_round`.

    Each photo is compared with a blend of a coat's references, weighted toward those most like it.
    """
    if not coats:
        return []
    counts = np.array([len(vectors) for vectors in coats])
    is_there = np.arange(counts.max()) < counts[:, None]
    references = np.zeros((*is_there.shape, ways.shape[2]), np.float32)
    references[is_there] = np.concatenate(coats)
    # The axes are way, coat, photo and reference.
    scores = np.where(is_there[:, None], ways[:, None] @ references.mT, _FAR_BELOW_ANY)
    is_turned = scores.max(3).argmax(0)[..., None]
    scores, photos = np.where(is_turned, scores[1], scores[0]), np.where(is_turned, ways[1], ways[0])
    weights = np.exp(scores / _TEMPERATURE)
    weights /= weights.sum(2, keepdims=True)
    shortening = np.vecdot(weights, _lengths(references)[:, None]) / _lengths(weights @ references)
    each = np.vecdot(weights, scores) * shortening**_COAT_CREDIT
    credit = (_lengths(ways[0]).mean() / _lengths(photos.mean(1))) ** _SIGHTING_CREDIT
    found: list[float] = (each.mean(1) * np.where(each.min(1) < _LEAST_AGREEING, 1, credit)).tolist()
    return found


def _lengths(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.sqrt(np.vecdot(vectors, vectors) + 1e-12)
    return lengths
