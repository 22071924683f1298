"""How alike one sighting's photos and one coat's are.

Each photo is a coat plus the noise of its light and pose. Averaging photos cancels noise and so shortens the
vector; giving some of that length back credits a sighting whose photos differ and still agree on one cow.
"""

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


def likeness(ways: Vectors, references: Vectors) -> float:
    """The score of a sighting's vectors, `both_ways`, against a coat's, `one_way_round`.

    Each photo is compared with a blend of the references, weighted toward those most like it.
    """
    scores = ways @ references.T
    way, photo = scores.max(2).argmax(0), np.arange(ways.shape[1])
    scores, photos = scores[way, photo], ways[way, photo]
    weights = np.exp(scores / _TEMPERATURE)
    weights /= weights.sum(1, keepdims=True)
    shortening = (weights @ _lengths(references)) / _lengths(weights @ references)
    each = (weights * scores).sum(1) * shortening**_COAT_CREDIT
    if len(each) == 1 or each.min() < _LEAST_AGREEING:
        return float(each.mean())
    return float(each.mean() * (_lengths(photos).mean() / _lengths(photos.mean(0))) ** _SIGHTING_CREDIT)


def _lengths(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.sqrt(np.vecdot(vectors, vectors) + 1e-12)
    return lengths
