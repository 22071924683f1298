"""How long jobs show progress without knowing of the terminal."""

from collections.abc import Callable, Iterable
from typing import Any

Bar = Callable[[Any, str], Iterable[Any]]
"""Passes items through, given them and a description."""


def no_bar(items: Iterable[Any], description: str) -> Iterable[Any]:
    return items
