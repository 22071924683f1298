"""What every emulator can do: come, go and misbehave."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import Self


class Fault(Enum):
    NONE = auto()
    SILENT = auto()  # It still hears and obeys.
    BABBLING = auto()  # As at the wrong baud rate.


class Pluggable(ABC):
    """It is plugged in for the length of a `with` block, and may come and go within it."""

    @abstractmethod
    def plug_in(self) -> None: ...

    @abstractmethod
    def unplug(self) -> None:
        """Does nothing if it is not plugged in."""

    def __enter__(self) -> Self:
        self.plug_in()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()
