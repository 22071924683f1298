"""Who is in a simulated herd. Everything about a cow follows from the herd's seed and her index."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

# Herds from this seed upward train the shipped models; the demo and the tests stay below it.
FIRST_TRAINING_SEED = 1_000_000


class Breed(StrEnum):
    HOLSTEIN = "holstein"
    SIMMENTAL = "simmental"


class CoatClass(StrEnum):
    """The five kinds of back in the rail paper's Table 1."""

    DARK_SOLID = "dark-solid"
    LIGHT_SOLID = "light-solid"
    DARK_PATTERNED = "dark-patterned"
    LIGHT_PATTERNED = "light-patterned"
    COMPLEX = "complex"

    @property
    def is_plain(self) -> bool:
        return self in (CoatClass.DARK_SOLID, CoatClass.LIGHT_SOLID)


# Animals of each class in that table.
_CLASS_COUNTS = np.array([8, 7, 27, 23, 31])
_SIMMENTAL_SHARE = 0.3


@dataclass(frozen=True)
class SimCow:
    """One animal: one body and one coat, whichever camera sees her."""

    tag: str
    seed: tuple[int, int]
    breed: Breed
    coat_class: CoatClass
    height_m: float  # floor to the top of her back
    length_m: float  # rump to muzzle, in the default pose
    girth: float  # barrel width, relative to the average cow
    horn_m: float = 0.0

    @property
    def is_plain(self) -> bool:
        return self.coat_class.is_plain


def make_cow(seed: int, index: int) -> SimCow:
    rng = np.random.default_rng((seed, index, 0))
    breed = Breed.SIMMENTAL if rng.random() < _SIMMENTAL_SHARE else Breed.HOLSTEIN
    height_m = rng.uniform(1.33, 1.55)
    return SimCow(
        tag=f"{index + 101:04d}",
        seed=(seed, index),
        breed=breed,
        coat_class=list(CoatClass)[rng.choice(len(CoatClass), p=_CLASS_COUNTS / _CLASS_COUNTS.sum())],
        height_m=height_m,
        length_m=height_m * rng.uniform(1.58, 1.72),
        girth=rng.uniform(0.88, 1.08) + 0.06 * (breed is Breed.SIMMENTAL),
    )


def make_herd(seed: int, size: int) -> tuple[SimCow, ...]:
    """A larger herd of the same seed begins with the same cows."""
    return tuple(make_cow(seed, index) for index in range(size))
