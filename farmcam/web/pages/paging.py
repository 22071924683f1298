"""Numbered pages of a list that is already in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    last_number: int
    total: int


def numbered_page(items: Sequence[T], number: int, size: int) -> Page[T]:
    """A number past the end gives the last page, as happens when its last cow has just been named."""
    last = max(1, math.ceil(len(items) / size))
    number = min(max(1, number), last)
    return Page(items[(number - 1) * size : number * size], number, last, len(items))
