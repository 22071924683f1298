"""Keeps a device's blocking calls on a thread of their own, so that its user can wait with a deadline."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Generic, TypeVar

from farmcam.hardware.errors import DeviceError

T = TypeVar("T")


class Reader(Generic[T]):
    """Runs a generator and keeps its last `keep` items. It yields None to show life, or to let us stop it.

    The generator opens and closes the device, so that both happen on the thread that reads it.
    """

    def __init__(self, name: str, source: Callable[[], Generator[T | None]], keep: int) -> None:
        self._name = name
        self._items: deque[T] = deque(maxlen=keep)
        self._failure: DeviceError | None = None
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(source,), name="device-reader", daemon=True)
        self._thread.start()

    def put(self, item: T) -> None:
        with self._changed:
            self._items.append(item)
            self._changed.notify_all()

    def take(self, timeout_s: float) -> T | None:
        """The oldest item kept, or None after `timeout_s`. Raises what ended the generator."""
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._failure, timeout_s)
            if self._items:
                return self._items.popleft()
            if self._failure:
                raise self._failure
            return None

    def stop(self, timeout_s: float) -> None:
        """A thread that is stuck for longer frees the device once its call returns."""
        self._stopping.set()
        self._thread.join(timeout_s)

    def _run(self, source: Callable[[], Generator[T | None]]) -> None:
        failure = DeviceError(f"{self._name}: its stream ended")
        try:
            with closing(source()) as items:
                for item in items:
                    if self._stopping.is_set():
                        break
                    if item is not None:
                        self.put(item)
        except DeviceError as error:
            failure = error
        except Exception as error:  # Each library has errors of its own, and this thread has no caller.
            failure = DeviceError(f"{self._name}: {type(error).__name__}: {error}")
        with self._changed:
            self._failure = failure
            self._changed.notify_all()
