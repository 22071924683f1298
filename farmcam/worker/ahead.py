"""Working on the next pictures on another thread, while this one deals with the last."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 2


def ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[tuple[Item, Future[Result]]]:
    """Each item in order, with its work begun. An item's error comes out of its own `result()`."""
    begun: deque[tuple[Item, Future[Result]]] = deque()
    with ThreadPoolExecutor(1, "ahead") as pool:
        for item in items:
            begun.append((item, pool.submit(work, item)))
            if len(begun) > _AHEAD:
                yield begun.popleft()
        yield from begun
